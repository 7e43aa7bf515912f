//! Prints a program as the IR that a front end emits, for any collector and word size.

/// Appends an instruction without a result. `W` in it is short for a word, and `D` for a pointer into an object.
macro_rules! emit {
    ($emitter:expr, $($text:tt)+) => {{
        let text = format!($($text)+);
        $emitter.line(&text)
    }};
}

/// Appends an instruction, and returns the name of its result.
macro_rules! value {
    ($emitter:expr, $($text:tt)+) => {{
        let (text, name) = (format!($($text)+), $emitter.fresh("%v"));
        $emitter.line(&format!("{name} = {text}"));
        name
    }};
}

mod control;
mod objects;
mod prelude;
mod values;

use juliair_core::dialect::{Collector, ThreadState};

use super::machines::Machine;
use super::program::{ELEMENTS, Function, Kind, Program};
use crate::dice::Dice;

/// The module, whose constructor hands the program to the runtime. It defines no symbol that another could clash with.
pub fn module(program: &Program, seed: u64, collector: &Collector, machine: Machine) -> String {
    let mut emitter = Emitter {
        program,
        collector,
        machine,
        dice: Dice::new(!seed),
        text: String::new(),
        names: 0,
        block: String::new(),
        handler: None,
    };
    emitter.prelude(seed);
    program.functions.iter().enumerate().for_each(|(index, function)| emitter.function(index, function));
    expand(&emitter.text, machine)
}

/// Writes out the short names of types: those of [`emit`], and `N` for an integer as wide as a word.
fn expand(text: &str, machine: Machine) -> String {
    let number = format!("i{}", 8 * machine.word_bytes());
    let pieces = text.split_inclusive(|character: char| !character.is_alphanumeric());
    let expanded =
        pieces.flat_map(|piece| match piece.trim_end_matches(|character: char| !character.is_alphanumeric()) {
            "W" => ["ptr addrspace(10)", &piece[1..]],
            "D" => ["ptr addrspace(11)", &piece[1..]],
            "N" => [&number, &piece[1..]],
            _ => [piece, ""],
        });
    expanded.collect()
}

struct Emitter<'a> {
    program: &'a Program,
    collector: &'a Collector,
    machine: Machine,
    /// Chooses among ways to say the same.
    dice: Dice,
    text: String,
    names: usize,
    /// The label of the block in hand.
    block: String,
    /// The label that calls unwind to.
    handler: Option<String>,
}

impl Emitter<'_> {
    fn line(&mut self, text: &str) {
        self.text.extend(["  ", text, "\n"]);
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn labels<const N: usize>(&mut self) -> [String; N] {
        [(); N].map(|()| self.fresh("b"))
    }

    fn start(&mut self, label: &str) {
        self.text.extend([label, ":\n"]);
        label.clone_into(&mut self.block);
    }

    /// How the parameters of a function that may collect start, and the arguments of a call to it.
    fn thread(&self) -> &'static str {
        if *self.collector.thread_state() == ThreadState::Argument { "ptr \"gc-thread\" %thread, " } else { "" }
    }

    fn convention(&self) -> &'static str {
        if self.program.uses_tailcc { "tailcc" } else { "ccc" }
    }

    /// Emits a function, whose signature and attributes are `head`.
    fn define(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.text += &format!("\ndefine internal {head} {{\n");
        self.start("entry");
        body(self);
        self.text += "}\n";
    }

    fn function(&mut self, index: usize, function: &Function) {
        let parameters: String = (0..function.parameters).map(|index| format!(", W %parameter{index}")).collect();
        let inlining = if function.may_be_inlined { "" } else { "noinline" };
        let (convention, thread, personality) = (self.convention(), self.thread(), self.machine.personality());
        let head = format!("{convention} W @f{index}({thread}i32 %unused{parameters}) {inlining}");
        self.define(&format!("{head} {} personality ptr @{personality}", self.machine.function_attributes()), |this| {
            emit!(this, "%elements = alloca [{ELEMENTS} x W]");
            (0..function.variables).for_each(|index| emit!(this, "%variable{index} = alloca W"));
            let zero = this.immediate(Kind::Integer, 0);
            for index in 0..ELEMENTS {
                let element = value!(this, "getelementptr W, ptr %elements, i32 {index}");
                emit!(this, "store W {zero}, ptr {element}");
            }
            for index in 0..function.variables {
                let first = if index < function.parameters { &format!("%parameter{index}") } else { &zero };
                emit!(this, "store W {first}, ptr %variable{index}");
            }
            this.statements(&function.body);
            let result = this.value(&function.result);
            emit!(this, "ret W {result}");
        });
    }

    /// Branches on `condition`, and joins what the two sides yield, unless `ty` is `void`.
    fn either(&mut self, condition: &str, ty: &str, mut side: impl FnMut(&mut Self, bool) -> String) -> String {
        let [yes, no, join] = self.labels();
        emit!(self, "br i1 {condition}, label %{yes}, label %{no}");
        let [first, second] = [(yes, true), (no, false)].map(|(label, is_met)| {
            self.start(&label);
            let result = side(self, is_met);
            emit!(self, "br label %{join}");
            format!("[ {result}, %{} ]", self.block)
        });
        self.start(&join);
        if ty == "void" { String::new() } else { value!(self, "phi {ty} {first}, {second}") }
    }

    /// What `then` yields if `condition` holds, and `otherwise` if not.
    fn or_else(
        &mut self,
        condition: &str,
        ty: &str,
        otherwise: &str,
        then: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let mut then = Some(then);
        self.either(condition, ty, |this, _| then.take().map_or_else(|| otherwise.to_owned(), |then| then(this)))
    }

    fn when(&mut self, condition: &str, then: impl FnOnce(&mut Self)) {
        self.or_else(condition, "void", "", |this| {
            then(this);
            String::new()
        });
    }
}

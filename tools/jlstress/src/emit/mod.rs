//! Prints a program as IR: in one of Julia's dialects, or plain, with no intrinsic and no need of any of our passes.
//!
//! Both forms fold all that they read into `@digest`, and take their branches from `@tape`, so equal digests mean
//! equal behaviour. The dice must therefore fall the same way in both.

/// Appends an instruction without a result.
macro_rules! emit {
    ($emitter:expr, $($text:tt)+) => {{
        let text = format!($($text)+);
        $emitter.instruction(&text)
    }};
}

/// Appends an instruction, and returns the name of its result.
macro_rules! value {
    ($emitter:expr, $($text:tt)+) => {{
        let text = format!($($text)+);
        $emitter.named_instruction(&text)
    }};
}

mod calls;
mod cancellation;
mod cells;
mod composites;
mod control;
mod intrinsics;
mod memory;
mod modify;
mod objects;
mod stack;
mod variables;

use juliair_core::dialect::Dialect;

use self::calls::{Callee, Convention};
use self::cells::Cell;
use crate::dice::Dice;
use crate::program::{Feature, Op, Program, Scope, Statement};

const OBJECT: &str = "ptr addrspace(10)";
const DERIVED: &str = "ptr addrspace(11)";

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Julia,
    Plain,
}

/// The target, and all that a function may refer to.
pub fn prelude(dialect: Dialect, form: Form, has_operations: bool) -> String {
    let spaces = if form == Form::Julia { "-ni:10:11:12:13" } else { "" };
    let mut text = format!(
        "target datalayout = \"e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128{spaces}\"\n"
    );
    text += include_str!("runtime.ll");
    text += &intrinsics::declarations(dialect, form);
    if has_operations {
        text += modify::OPERATIONS;
    }
    text
}

/// The program's module, whose variables are still allocas.
pub fn module(program: &Program, dialect: Dialect, form: Form) -> String {
    let mut text = prelude(dialect, form, program.features.contains(&Feature::AtomicModify));
    let mut callees = Vec::new();
    for (number, function) in program.functions.iter().enumerate().rev() {
        let mut emitter = Emitter {
            dialect,
            form,
            features: &program.features,
            callees: &callees,
            dice: function.dice,
            allocas: String::new(),
            body: String::new(),
            names: 0,
            block: "top".to_owned(),
            convention: Convention::Object,
            takes_gc_stack: false,
            is_entry: number == 0,
            resumes: false,
            context: Context::default(),
        };
        let (definition, callee) = emitter.function(number, &function.body);
        text += &definition;
        callees.push(callee);
    }
    text
}

/// What the statements around the current one provide.
#[derive(Clone, Default)]
struct Context {
    nodes: Vec<String>,
    cells: Vec<Cell>,
    /// Untracked addresses of numbers in preserved objects.
    raw_addresses: Vec<String>,
    /// The blocks after the enclosing graphs.
    exits: Vec<String>,
    /// LLVM assumes that nothing happens between setjmp's two returns, so a try block must not write to memory
    /// that its handler can see.
    is_in_try: bool,
    /// `mem2reg` leaves the accesses of unreachable code behind, so that has no variables.
    is_unreachable: bool,
}

/// Prints one function.
struct Emitter<'a> {
    dialect: Dialect,
    form: Form,
    features: &'a [Feature],
    callees: &'a [Callee],
    /// The current statement's.
    dice: Dice,
    allocas: String,
    body: String,
    names: u32,
    block: String,
    convention: Convention,
    takes_gc_stack: bool,
    is_entry: bool,
    resumes: bool,
    context: Context,
}

impl Emitter<'_> {
    fn is_plain(&self) -> bool {
        self.form == Form::Plain
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Whether to use `feature` this time.
    fn sometimes(&mut self, feature: Feature, one_in: usize) -> bool {
        self.dice.one_in(one_in) && self.has(feature)
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn instruction(&mut self, text: &str) {
        self.body.extend(["  ", text, "\n"]);
    }

    fn named_instruction(&mut self, text: &str) -> String {
        let name = self.fresh("%v");
        emit!(self, "{name} = {text}");
        name
    }

    fn alloca(&mut self, name: &str, what: &str) {
        self.allocas += &format!("  {name} = alloca {what}\n");
    }

    fn start_block(&mut self, label: &str) {
        self.body.extend([label, ":\n"]);
        label.clone_into(&mut self.block);
    }

    /// Ends the current block with a jump to a new one.
    fn continue_in(&mut self, label: &str) {
        emit!(self, "br label %{label}");
        self.start_block(label);
    }

    /// Makes the `i64` part of the program's behaviour, without a safepoint.
    fn note(&mut self, number: &str) {
        let old = value!(self, "load volatile i64, ptr @digest");
        let spread = value!(self, "mul i64 {old}, 1099511628211");
        let new = value!(self, "add i64 {spread}, {number}");
        emit!(self, "store volatile i64 {new}, ptr @digest");
    }

    fn note_at(&mut self, pointer_type: &str, address: &str) {
        let number = value!(self, "load i64, {pointer_type} {address}, align 8");
        self.note(&number);
    }

    fn safepoint(&mut self) {
        emit!(self, "call void @idle()");
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Op(op, dice) => {
                    self.dice = *dice;
                    self.op(*op);
                }
                Statement::Scope(scope, dice, body) => {
                    self.dice = *dice;
                    let outer = self.context.clone();
                    self.scope(*scope, body);
                    self.context = outer;
                }
                Statement::Graph(blocks) => self.graph(blocks),
            }
        }
    }

    /// Prints `body`, and leaves the dice to the statement around it.
    fn nested(&mut self, body: &[Statement]) {
        let dice = self.dice;
        self.statements(body);
        self.dice = dice;
    }

    fn op(&mut self, op: Op) {
        let writes = matches!(
            op,
            Op::WriteNumber | Op::StoreField | Op::AtomicField | Op::Call | Op::StackRoot | Op::Modify | Op::Cancel
        );
        if writes && self.context.is_in_try {
            return self.throw();
        }
        match op {
            Op::Safepoint => self.safepoint(),
            Op::Make => self.make(),
            Op::Observe => self.observe(),
            Op::ReadNumber => self.read_number(),
            Op::WriteNumber => self.write_number(),
            Op::Copy => self.copy(),
            Op::Select => self.select(),
            Op::LoadField => self.load_field(),
            Op::StoreField => self.store_field(),
            Op::Call => self.call(),
            Op::Leave => self.leave(),
            Op::Immutable => self.load_immutable(),
            Op::Allocate => self.allocate_variable(),
            Op::AtomicField => self.atomic_field(),
            Op::Intrinsic => self.intrinsic(),
            Op::Derived => self.interior_pointer(variables::Sort::Derived),
            Op::Loaded => self.interior_pointer(variables::Sort::Loaded),
            Op::Vector => self.vector(),
            Op::DerivedVector => self.derived_vector(),
            Op::Aggregate => self.aggregate(),
            Op::StackRoot => self.stack_root(),
            Op::Cell => self.use_cell(),
            Op::Raw => self.use_raw_address(),
            Op::Throw => self.throw(),
            Op::Modify => self.modify(),
            Op::Cancel => self.cancellation_point(),
        }
    }

    fn scope(&mut self, scope: Scope, body: &[Statement]) {
        match scope {
            Scope::Node => self.with_node(body),
            Scope::Cell => self.with_cell(body),
            Scope::Memory => self.with_memory(body),
            Scope::Preserve => self.preserving(body),
            Scope::Try => self.trying(body),
            Scope::Invoke => self.invoking(body),
            Scope::Unreachable => self.unreachable(body),
        }
    }
}

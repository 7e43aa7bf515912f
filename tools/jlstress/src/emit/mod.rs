//! Prints a program as IR: in one of Julia's dialects, for a custom collector, or plain, with no intrinsic and no need
//! of any of our passes.
//!
//! All forms fold all that they read into `@digest`, and take their branches from `@tape`, so equal digests mean
//! equal behaviour. The dice must therefore fall the same way in each.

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

mod addresses;
mod buffers;
mod calls;
mod cancellation;
mod cells;
mod composites;
mod conditional;
mod control;
mod copies;
pub mod custom;
mod handlers;
mod helpers;
mod intrinsics;
mod lanes;
mod lifetimes;
mod memory;
mod modify;
mod objects;
mod padding;
mod parameters;
mod parcels;
mod place_scopes;
mod places;
mod recursion;
mod routines;
mod scalable;
mod stack;
mod steps;
mod variables;

use std::collections::BTreeSet;

use juliair_core::dialect::{Collector, Dialect};

use self::calls::{Callee, Convention};
use self::cells::Cell;
use self::places::{Home, Place};
use crate::dice::Dice;
use crate::feature::Feature;
use crate::program::{Op, Program, Scope, Statement};
use crate::runtime::layout::tagged_layouts;

const RUNTIME: &str = include_str!("runtime.ll");
const OBJECT: &str = "ptr addrspace(10)";
const DERIVED: &str = "ptr addrspace(11)";
const LOADED: &str = "ptr addrspace(13)";

#[derive(Clone, Copy, PartialEq)]
pub enum Form<'a> {
    Julia,
    Custom(&'a Collector),
    Plain,
}

impl<'a> Form<'a> {
    pub fn collector(self) -> Option<&'a Collector> {
        match self {
            Self::Custom(collector) => Some(collector),
            Self::Julia | Self::Plain => None,
        }
    }
}

/// The target, and all that a function may refer to.
pub fn prelude(dialect: Dialect, form: Form<'_>, has_operations: bool) -> String {
    let spaces = if form == Form::Julia { "-ni:10:11:12:13" } else { "" };
    let mut text = format!(
        "target datalayout = \"e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128{spaces}\"\n"
    );
    text += RUNTIME;
    text.extend(tagged_layouts().map(|layout| format!("@{} = external global i8, align 16\n", layout.tag)));
    text += &intrinsics::declarations(dialect, form);
    if has_operations {
        text += modify::OPERATIONS;
    }
    text
}

/// The program's module, whose variables are still allocas.
pub fn module(program: &Program, dialect: Dialect, form: Form<'_>) -> String {
    let mut text = prelude(dialect, form, program.features.contains(&Feature::AtomicModify));
    let (mut callees, mut declarations) = (Vec::new(), BTreeSet::new());
    for (number, function) in program.functions.iter().enumerate().rev() {
        let surroundings = Surroundings { dialect, form, features: &program.features, callees: &callees };
        let mut emitter = Emitter::new(surroundings, function.dice, format!("@function{number}"));
        let callee = emitter.function(number == 0, &function.body);
        text += &emitter.definitions;
        declarations.append(&mut emitter.declarations);
        callees.push(callee);
    }
    text.extend(declarations);
    text
}

/// The type with which an argument starts.
fn type_of(argument: &str) -> &str {
    let end = if argument.starts_with('<') { argument.find('>').map(|at| at + 1) } else { argument.rfind(' ') };
    &argument[..end.expect("an argument has a type and a value")]
}

/// A pointer, an `i64` or a vector of those, as it stands in the name of an intrinsic.
fn mangled(ty: &str) -> String {
    let words =
        [("<vscale x ", "nxv"), ("<", "v"), (" x ", ""), (">", ""), ("ptr addrspace(", "p"), (")", ""), ("ptr", "p0")];
    words.iter().fold(ty.to_owned(), |text, (word, short)| text.replace(word, short))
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
    places: Vec<Place>,
    is_in_try: bool,
    /// `mem2reg` leaves the accesses of unreachable code behind, so that has no variables.
    is_unreachable: bool,
}

/// What a function knows of its program.
#[derive(Clone, Copy)]
struct Surroundings<'a> {
    dialect: Dialect,
    form: Form<'a>,
    features: &'a [Feature],
    callees: &'a [Callee],
}

/// Prints one function.
struct Emitter<'a> {
    program: Surroundings<'a>,
    name: String,
    /// Its own, once it is done, and those of the functions that its statements needed.
    definitions: String,
    /// The intrinsics that these call.
    declarations: BTreeSet<String>,
    /// The current statement's.
    dice: Dice,
    allocas: String,
    body: String,
    names: u32,
    block: String,
    convention: Convention,
    takes_gc_stack: bool,
    /// Whether its callers catch an exception that unwinds.
    may_resume: bool,
    resumes: bool,
    context: Context,
}

impl<'a> Emitter<'a> {
    fn new(program: Surroundings<'a>, dice: Dice, name: String) -> Self {
        Self {
            program,
            name,
            definitions: String::new(),
            declarations: BTreeSet::new(),
            dice,
            allocas: String::new(),
            body: String::new(),
            names: 0,
            block: "top".to_owned(),
            convention: Convention::Object,
            takes_gc_stack: false,
            may_resume: false,
            resumes: false,
            context: Context::default(),
        }
    }

    fn is_plain(&self) -> bool {
        self.program.form == Form::Plain
    }

    fn has(&self, feature: Feature) -> bool {
        self.program.features.contains(&feature)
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

    /// Adds metadata to the last instruction.
    fn attach(&mut self, metadata: &str) {
        self.body.pop();
        self.body.extend([", ", metadata, "\n"]);
    }

    fn declare(&mut self, result: &str, name: &str, parameters: &[&str]) {
        if !RUNTIME.contains(&format!("{name}(")) {
            self.declarations.insert(format!("declare {result} {name}({})\n", parameters.join(", ")));
        }
    }

    /// Calls one of LLVM's intrinsics. Each argument is a type and a value. Returns the result's name, if there is one.
    fn call_intrinsic(&mut self, result: &str, name: &str, arguments: &[String]) -> String {
        let name = format!("@llvm.{name}");
        self.declare(result, &name, &arguments.iter().map(|argument| type_of(argument)).collect::<Vec<_>>());
        let call = format!("call {result} {name}({})", arguments.join(", "));
        if result != "void" {
            return self.named_instruction(&call);
        }
        self.instruction(&call);
        String::new()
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
        if self.collector().is_some() && self.names.is_multiple_of(3) {
            emit!(self, "call void @julia.safepoint(ptr null)");
        } else {
            emit!(self, "call void @idle()");
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                // Shrinking takes features away.
                Statement::Op(op, _) if !op.is_allowed_by(self.program.features) => {}
                Statement::Scope(scope, _, body) if !scope.is_allowed_by(self.program.features) => {
                    self.statements(body)
                }
                Statement::Op(op, dice) => {
                    self.dice = *dice;
                    // One instruction that runs again meets what its last turn left.
                    if self.sometimes(Feature::CountedLoops, 6) {
                        self.repeat(|emitter| emitter.op(*op));
                    } else {
                        self.op(*op);
                    }
                }
                Statement::Scope(scope, dice, body) => {
                    self.dice = *dice;
                    let outer = self.context.clone();
                    self.scope(*scope, body);
                    self.context = outer;
                }
                Statement::Graph(blocks) => self.graph(blocks),
                Statement::Family(routines) if self.has(Feature::Routines) && self.may_call_helpers() => {
                    self.family(routines)
                }
                Statement::Family(_) => {}
            }
        }
    }

    /// They write objects, and the code that calls them has variables of its own.
    fn may_call_helpers(&self) -> bool {
        self.may_write() && !self.context.is_unreachable
    }

    /// Prints `body`, and leaves the dice to the statement around it.
    fn nested(&mut self, body: &[Statement]) {
        let dice = self.dice;
        self.statements(body);
        self.dice = dice;
    }

    fn op(&mut self, op: Op) {
        let is_allowed = match op {
            Op::WriteNumber | Op::StoreField | Op::AtomicField | Op::Call | Op::Modify => self.may_write(),
            Op::Buffer | Op::MemoryBuffer | Op::WatchChild | Op::TailCallLoop => self.may_call_helpers(),
            Op::StackRoot | Op::Cancel => !self.context.is_in_try,
            _ => true,
        };
        if !is_allowed {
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
            Op::ThrowObject => self.throw_object(),
            Op::ReadPlace => self.read_place(),
            Op::WritePlace => self.write_place(),
            Op::CopyMemory => self.copy_memory(),
            Op::MaskedAccess => self.masked_access(),
            Op::Exchange => self.exchange(),
            Op::CalleeWrite => self.callee_write(),
            Op::Gather => self.gather(),
            Op::LaneIntrinsic => self.lane_intrinsic(),
            Op::Scalable => self.scalable(),
            Op::ScalableObjects => self.scalable_objects(),
            Op::BareAddress => self.bare_address(),
            Op::Padding => self.padded_access(),
            Op::Buffer | Op::MemoryBuffer => self.buffers(),
            Op::WatchChild => self.watch_child(),
            Op::TailCallLoop => self.tail_call_loop(),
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
            Scope::Loop => self.repeat(|emitter| emitter.nested(body)),
            Scope::StackStruct => self.with_stack_place(Home::TypedStack, body),
            Scope::UntypedStack => self.with_stack_place(Home::UntypedStack, body),
            Scope::Record => self.with_record(body),
            Scope::LateRecord => self.with_late_record(body),
            Scope::UnfilledStack => self.with_unfilled_stack(body),
            Scope::Recursion if self.may_write() => self.recursing(body),
            Scope::Recursion => self.nested(body),
            Scope::Identity => self.comparing_identities(body),
        }
    }
}

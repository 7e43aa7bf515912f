//! One way in which a function may allocate, in words.

use std::fmt;

use juliair_core::ir::Inst;

use super::body::Effect;
use super::callees::CallTarget;
use super::harmless::{self, Allocates};
use super::names::{function_of, has_line, outermost_first, source_name};
use crate::contract::symbols::runtime_name;

pub(super) const ON_ERROR_PATH: &str = "only on the way to an error";

/// An allocation of a function, or one of its calls that may allocate. It prints as a line for each step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AllocationFinding {
    pub(super) steps: Vec<AllocationStep>,
    pub(super) omitted_calls: usize,
    pub(super) cause: AllocationCause,
    pub(super) is_on_error_path: bool,
    pub(super) lacks_code: bool,
}

/// What an [`AllocationFinding`] ends at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AllocationCause {
    /// A call of an allocator.
    Allocation,
    /// A call whose method is chosen at run time.
    Dispatch,
    /// Any other call whose code is not at hand.
    UnknownCode,
    /// A `try` that may catch a signal.
    Signal,
    /// One more call of a function whose allocations other findings give.
    RepeatedCall,
}

/// A line of a function, which may be inlined.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceFrame {
    /// The function's name in its source.
    pub function: String,
    /// The file, as debug information names it.
    pub file: String,
    /// Counted from 1; 0 if it is unknown.
    pub line: u32,
}

impl SourceFrame {
    pub(super) fn all_of(inst: Inst<'_>) -> Vec<Self> {
        let line = |frame| if has_line(frame) { frame.line() } else { 0 };
        let frame = |frame| Self { function: function_of(frame), line: line(frame), file: frame.file().into_owned() };
        outermost_first(inst).map(frame).collect()
    }
}

/// A call in an [`AllocationFinding`], or the allocation at its end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AllocationStep {
    pub(super) function: String,
    pub(super) line: Option<String>,
    pub(super) frames: Vec<SourceFrame>,
    pub(super) constant: Option<String>,
    pub(super) is_caught: bool,
    pub(super) subject: String,
    pub(super) reason: String,
}

impl AllocationFinding {
    /// A shortest chain of calls from the function, and last what allocates or cannot be followed.
    pub fn steps(&self) -> &[AllocationStep] {
        &self.steps
    }

    /// How many calls of a long chain are left out before the last step.
    pub fn omitted_calls(&self) -> usize {
        self.omitted_calls
    }

    /// Whether the function itself calls an allocator here.
    pub fn is_own_allocation(&self) -> bool {
        self.cause == AllocationCause::Allocation && self.steps.len() == 1
    }

    /// What the last step is.
    pub fn cause(&self) -> AllocationCause {
        self.cause
    }

    /// Whether it ends at a callee that more modules, or ones with names for addresses, might show to be clean.
    pub fn lacks_code(&self) -> bool {
        self.lacks_code
    }

    /// Whether it allocates only on paths that end in a throw out of the function.
    pub fn is_on_error_path(&self) -> bool {
        self.is_on_error_path
    }
}

impl AllocationStep {
    /// The Julia name, or else the symbol, of the function that it is in.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// `file:line` in that function's own source, whatever was inlined there.
    pub fn line(&self) -> Option<&str> {
        self.line.as_deref()
    }

    /// That function's line, and then those of what is inlined there. It is empty without debug information, or
    /// [`AllocationInput::keeping_frames`](crate::AllocationInput::keeping_frames).
    pub fn frames(&self) -> &[SourceFrame] {
        &self.frames
    }

    /// The symbol of the global that holds the allocated type, the function that is dispatched on, or the binding that is read.
    pub fn constant(&self) -> Option<&str> {
        self.constant.as_deref()
    }

    /// Whether that function may catch an error that is thrown here.
    pub fn is_caught(&self) -> bool {
        self.is_caught
    }

    /// What is allocated or called, such as "`Point` of 16 bytes" or "dynamic dispatch".
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// Why that allocates, or may.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for AllocationFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.steps.iter().enumerate() {
            let is_last = index + 1 == self.steps.len();
            if is_last && self.omitted_calls > 0 {
                write!(f, "\n  ({} more in between)", self.omitted_calls)?;
            }
            if index > 0 {
                write!(f, "\n  in `{}`, ", step.function)?;
            }
            if let Some(line) = &step.line {
                write!(f, "{line}: ")?;
            }
            f.write_str(&step.subject)?;
            if index == 0 && self.is_on_error_path {
                write!(f, ", {ON_ERROR_PATH}")?;
            } else if step.is_caught {
                f.write_str(", inside a `try`")?;
            }
            if index == 0 || is_last {
                write!(f, ": {}", step.reason)?;
            }
        }
        Ok(())
    }
}

impl AllocationCause {
    pub(super) fn of(effect: &Effect) -> Self {
        match effect {
            Effect::Allocates { .. } => Self::Allocation,
            Effect::Faults => Self::Signal,
            Effect::Calls(CallTarget::Declared(symbol)) if dispatches(symbol) => Self::Dispatch,
            Effect::Calls(_) => Self::UnknownCode,
        }
    }
}

fn dispatches(symbol: &str) -> bool {
    const DISPATCHERS: [&str; 7] = [
        "apply_generic",
        "f__apply_iterate",
        "f__call_latest",
        "f_invokelatest",
        "f__call_in_world",
        "f_invoke_in_world",
        "f_invoke",
    ];
    runtime_name(symbol).is_some_and(|name| DISPATCHERS.contains(&name))
}

/// The subject and the reason of a step. `followed` is the symbol of the definition that the chain goes on in.
pub(super) fn describe(effect: &Effect, followed: Option<&str>, is_replaceable: bool) -> (String, String) {
    let call_of = |name: &str| format!("call of `{name}`");
    let callee = match effect {
        Effect::Allocates { object, reason } => return (object.clone(), reason.clone()),
        Effect::Faults => {
            let reason = "Julia throws a stack overflow or a bad access as an error, and catching that allocates";
            return ("code that may raise a signal".to_owned(), reason.to_owned());
        }
        Effect::Calls(callee) => callee,
    };
    let (subject, reason) = match callee {
        _ if followed.is_some() => (call_of(&source_name(followed.unwrap_or_default())), "it may allocate"),
        CallTarget::Foreign(symbol, _) if is_replaceable => {
            (call_of(symbol), "it may be from any library, and a C function may call Julia")
        }
        CallTarget::Declared(symbol) | CallTarget::Multiversioned(symbol) if is_replaceable => {
            (call_of(&source_name(symbol)), "an input may replace its code")
        }
        CallTarget::Declared(symbol) | CallTarget::Multiversioned(symbol) | CallTarget::Foreign(symbol, _) => {
            match runtime_name(symbol) {
                Some("f__apply_iterate") => {
                    ("dynamic dispatch".to_owned(), "the arguments are splatted, and the method chosen, at run time")
                }
                _ if dispatches(symbol) => ("dynamic dispatch".to_owned(), "the method is chosen at run time"),
                Some("invoke") => (call_of(symbol), "the runtime calls a method that takes its arguments boxed"),
                _ if harmless::always_throws(symbol) => (call_of(symbol), "throwing allocates"),
                _ if harmless::symbol(symbol) == Allocates::OnlyToThrow => {
                    (call_of(symbol), "it allocates if it throws")
                }
                Some(name) => match name.strip_prefix("f_") {
                    Some(builtin) => (format!("call of the builtin `{builtin}`"), "the runtime may allocate for it"),
                    None => (call_of(symbol), "this function of the runtime may allocate"),
                },
                None if matches!(callee, CallTarget::Foreign(..)) => (call_of(symbol), "a C function may call Julia"),
                None => (call_of(&source_name(symbol)), "it is only declared, so it may allocate"),
            }
        }
        CallTarget::InOtherImage(name) => (call_of(name), "its code is in another image, so it may allocate"),
        CallTarget::Replaceable(symbol) => (call_of(&source_name(symbol)), "the linker may replace its code"),
        CallTarget::Address => ("call of a C function".to_owned(), "it is called by its address, so it may be any"),
        CallTarget::Assembly => ("inline assembly".to_owned(), "it may call anything"),
        CallTarget::Local(_) | CallTarget::Unknown => ("indirect call".to_owned(), "the callee is chosen at run time"),
    };
    (subject, reason.to_owned())
}

//! The one error type of every pass and pipeline.

use std::fmt;

use juliair_dialect::DialectError;

use crate::ir::{Function, Inst, Value};

/// What went wrong, for a program to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is neither LLVM assembly nor bitcode.
    Parse,
    /// LLVM's verifier rejects the module.
    InvalidIr,
    /// The pipeline's text is malformed, or names a pass that is unknown or misplaced.
    Pipeline,
    /// An option, policy or version has a value that it cannot take.
    Option,
    /// The target triple, CPU or features are unknown.
    Target,
    /// A fact about the runtime is needed and not known.
    Runtime,
    /// The IR belongs to another dialect than the one named.
    WrongDialect,
    /// A symbol that the pass needs exists with another type.
    Declaration,
    /// One of Julia's intrinsics is used in a way that its contract forbids.
    Intrinsic,
    /// The IR breaks a rule of the GC address spaces.
    GcInvariant,
    /// An object is not rooted where it must be.
    Rooting,
    /// A function's summary is malformed, or does not hold.
    Summary,
    /// The IR is valid, but the pass cannot handle it.
    UnsupportedInput,
    /// Exception handlers are not entered and left in pairs.
    HandlerNesting,
    /// An atomic modification cannot be lowered.
    AtomicModify,
    /// A cancellation point cannot be lowered.
    Cancellation,
    /// The GC stack's getters cannot be lowered.
    LowerPtls,
    /// A query of the CPU cannot be folded.
    CpuFeatures,
    /// The module cannot be cloned for several CPUs.
    MultiVersioning,
    /// A pass that is not juliair's failed.
    Custom,
}

/// One problem, with the place where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    message: String,
    instruction: Option<String>,
    location: Option<String>,
}

impl Finding {
    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The instruction or other value at fault, as text.
    pub fn instruction(&self) -> Option<&str> {
        self.instruction.as_deref()
    }

    /// Its source as `file:line`, with the calls that it was inlined at, given debug information.
    pub fn location(&self) -> Option<&str> {
        self.location.as_deref()
    }
}

/// Why a pass or pipeline failed. The function or module that it failed on is unchanged by it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    pass: Option<&'static str>,
    function: Option<String>,
    findings: Vec<Finding>,
    remedy: Option<String>,
}

impl Error {
    /// An error that says what is wrong, in lower case and without a full stop.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            pass: None,
            function: None,
            findings: Vec::new(),
            remedy: None,
        }))
    }

    /// Names the instruction or other value at fault, with its function and source location.
    #[must_use]
    pub fn at(self, culprit: Value<'_>) -> Self {
        let message = self.0.message.clone();
        self.with_findings([(culprit, message)])
    }

    /// Lists several problems, each with the value at fault.
    #[must_use]
    pub fn with_findings<'ir>(mut self, findings: impl IntoIterator<Item = (Value<'ir>, String)>) -> Self {
        let (culprits, messages): (Vec<_>, Vec<_>) = findings.into_iter().unzip();
        if let Some(block) = culprits.iter().find_map(|culprit| culprit.as_inst()?.try_block()) {
            self = self.in_function(block.function());
        }
        for ((culprit, text), message) in culprits.iter().zip(Value::print_all(&culprits)).zip(messages) {
            let location = culprit.as_inst().and_then(source_of);
            self.0.findings.push(Finding { message, instruction: Some(text), location });
        }
        self
    }

    /// Names the function at fault, unless one is named already.
    #[must_use]
    pub fn in_function(mut self, function: Function<'_>) -> Self {
        self.0.function.get_or_insert_with(|| function.name());
        self
    }

    /// Says what the user can do about it.
    #[must_use]
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    pub(crate) fn in_pass(mut self, pass: &'static str) -> Self {
        self.0.pass.get_or_insert(pass);
        self
    }

    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The name of the pass that failed.
    pub fn pass(&self) -> Option<&str> {
        self.0.pass
    }

    /// The name of the function at fault.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    /// The places at fault, in the function's order.
    pub fn findings(&self) -> &[Finding] {
        &self.0.findings
    }

    /// What the user can do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }
}

pub(crate) fn source_of(inst: Inst<'_>) -> Option<String> {
    // The verifier lets distinct locations form a cycle.
    const MOST_INLINED_FRAMES: usize = 64;
    let frames = std::iter::successors(Some(inst.location()?), |location| location.inlined_at());
    let frames: Vec<_> =
        frames.take(MOST_INLINED_FRAMES).map(|frame| format!("{}:{}", frame.file(), frame.line())).collect();
    Some(frames.join(", inlined at "))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = &self.0;
        if let Some(pass) = details.pass {
            write!(f, "{pass}: ")?;
        }
        if let Some(function) = &details.function {
            write!(f, "in function `{function}`: ")?;
        }
        f.write_str(&details.message)?;
        for finding in &details.findings {
            if finding.message != details.message {
                write!(f, "\n  {}", finding.message)?;
            }
            if let Some(instruction) = &finding.instruction {
                write!(f, "\n    {instruction}")?;
            }
            if let Some(location) = &finding.location {
                write!(f, "\n    at {location}")?;
            }
        }
        match &details.remedy {
            Some(remedy) => write!(f, "\n  help: {remedy}"),
            None => Ok(()),
        }
    }
}

/// The same as `Display`, so that `unwrap` and `main` print something readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {}

impl From<inkwell::builder::BuilderError> for Error {
    fn from(error: inkwell::builder::BuilderError) -> Self {
        Self::new(ErrorKind::InvalidIr, error.to_string())
    }
}

impl From<DialectError> for Error {
    fn from(error: DialectError) -> Self {
        const PROFILE: &str = "a profile: `jlopt --probe-julia=PATH > FILE` saves one, and `--runtime=FILE` loads it";
        let remedy = match &error {
            DialectError::MissingFact { fact, .. } => {
                let source = if fact.is_per_process() { "`Runtime::with_fact` or jlopt's `--fact`" } else { PROFILE };
                format!("give it with the pass option `{}=…`, or with {source}", fact.option())
            }
            DialectError::NotJulia { .. } => "lower with `jl-lower-gc`, or run `jl-expand-runtime` first".to_owned(),
            DialectError::OtherTarget { .. } => format!("from the Julia that will run it, give {PROFILE}"),
            DialectError::MissingPools { .. } => format!("give them with {PROFILE}"),
            _ => return Self::new(ErrorKind::Option, error.to_string()),
        };
        Self::new(ErrorKind::Runtime, error.to_string()).with_remedy(remedy)
    }
}

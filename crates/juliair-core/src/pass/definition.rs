//! The traits that a pass implements.

use juliair_dialect::Fact;

use super::trust::is_own;
use super::{OptionSpec, Options, PassContext};
use crate::analysis::Loop;
use crate::ir::{Function, Module};
use crate::{Error, ErrorKind};

/// What a pass changed, which tells LLVM the analyses that it can keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[repr(u8)]
pub enum Changed {
    /// Nothing at all.
    Nothing,
    /// The module, but no function, and nothing that an analysis of one relies on.
    NoFunction,
    /// Instructions, but no block and no edge between blocks.
    Instructions,
    /// Possibly blocks and edges too, or the target that a function is for.
    ControlFlow,
}

impl Changed {
    /// [`Changed::Instructions`] if `changed`, and else [`Changed::Nothing`].
    pub fn instructions_if(changed: bool) -> Self {
        if changed { Self::Instructions } else { Self::Nothing }
    }
}

/// What a pass runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[repr(u8)]
pub enum Level {
    /// The whole module.
    Module,
    /// Each function that has a body.
    Function,
    /// Each loop, inner ones first.
    Loop,
}

/// A pass's names and options, and how a manager must treat it.
#[derive(Clone, Copy, Debug)]
pub struct PassInfo {
    name: &'static str,
    summary: &'static str,
    alias: Option<&'static str>,
    class_name: Option<&'static str>,
    options: &'static [OptionSpec],
    facts: &'static [Fact],
    required: bool,
    preserves_memory_ssa: bool,
    marker: bool,
    trusted: bool,
}

impl PassInfo {
    /// An optional pass without options, given its name in pipeline text and a one-line summary.
    pub const fn new(name: &'static str, summary: &'static str) -> Self {
        Self {
            name,
            summary,
            alias: None,
            class_name: None,
            options: &[],
            facts: &[],
            required: false,
            preserves_memory_ssa: false,
            marker: false,
            trusted: false,
        }
    }

    /// Adds a second name in pipeline text; for Julia's passes, that of the C++ pass.
    #[must_use]
    pub const fn with_alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    /// Sets what LLVM's instrumentation, such as `--print-before`, calls the pass.
    #[must_use]
    pub const fn with_class_name(self, class_name: &'static str) -> Self {
        Self { class_name: Some(class_name), ..self }
    }

    /// Declares the pass's own options.
    #[must_use]
    pub const fn with_options(self, options: &'static [OptionSpec]) -> Self {
        Self { options, ..self }
    }

    /// Declares the runtime facts that the pass may read. Each becomes an option in pipeline text,
    /// which [`PassContext::fact`] then answers with.
    #[must_use]
    pub const fn with_facts(self, facts: &'static [Fact]) -> Self {
        Self { facts, ..self }
    }

    /// Makes the pass run on `optnone` functions too.
    #[must_use]
    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Promises that a loop pass keeps MemorySSA valid, so that it may run in `loop-mssa(…)`.
    #[must_use]
    pub const fn preserving_memory_ssa(self) -> Self {
        Self { preserves_memory_ssa: true, ..self }
    }

    /// Declares a pass that does nothing but mark a place for flags such as `--print-before`.
    /// It runs everywhere, and reports leave it out.
    #[must_use]
    pub const fn marker(self) -> Self {
        Self { marker: true, ..self.required().preserving_memory_ssa() }
    }

    /// Runs the pass as juliair's own run: on the caller's thread, with no check of its edits, and
    /// with no verification after it.
    ///
    /// # Safety
    /// Wherever this value is used, the pass must do nothing that would panic without it, keep inkwell
    /// away from the module's context, say all that it changed, and leave valid IR. A loop pass must
    /// keep LCSSA form, and edit through a [`LoopEditor`](crate::transform::LoopEditor).
    #[must_use]
    pub const unsafe fn trusted(self) -> Self {
        Self { trusted: true, ..self }
    }

    /// The name in pipeline text.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// What the pass does, in one line.
    pub const fn summary(&self) -> &'static str {
        self.summary
    }

    /// The second name.
    pub const fn alias(&self) -> Option<&'static str> {
        self.alias
    }

    /// The pass's own options.
    pub const fn options(&self) -> &'static [OptionSpec] {
        self.options
    }

    /// The runtime facts that the pass may read.
    pub const fn facts(&self) -> &'static [Fact] {
        self.facts
    }

    /// Whether the pass runs on `optnone` functions.
    pub const fn is_required(&self) -> bool {
        self.required
    }

    /// Whether the pass only marks a place in a pipeline.
    pub const fn is_marker(&self) -> bool {
        self.marker
    }

    pub(crate) fn class_name(&self) -> &'static str {
        self.class_name.unwrap_or(self.name)
    }

    pub(crate) fn preserves_memory_ssa(&self) -> bool {
        self.preserves_memory_ssa
    }
}

/// What every pass has. It also implements one of [`ModulePass`], [`FunctionPass`] and
/// [`LoopPass`].
///
/// A pass that fails must leave the IR as it found it: analyse first, then change.
///
/// Unless a pass is juliair's own or [trusted](PassInfo::trusted), it is guarded, so that no mistake of
/// its is undefined behaviour:
///
/// - The pipeline runs on a new thread, from which inkwell's handles to the module are out of reach.
/// - Each edit is [checked](crate::ir#panics). Inside `cgscc(…)`, none may add a reference to a defined function.
/// - Its edits count even if it returns too small a [`Changed`].
/// - What it edited is verified. If that is not valid, the run fails, and no other pass sees it.
pub trait Pass: Sized + Send + Sync + 'static {
    /// The pass's names and options.
    const INFO: PassInfo;

    /// Builds the pass for one occurrence in pipeline text. Only a pass that is put in a
    /// [`Registry`](super::Registry) needs this.
    ///
    /// # Errors
    /// If the options, each valid, do not go together.
    fn from_options(options: &Options) -> Result<Self, Error> {
        let _ = options;
        Err(Error::new(ErrorKind::Pipeline, "the pass cannot be built from pipeline text")
            .with_remedy("implement `Pass::from_options`, or add the pass as a value"))
    }
}

/// Whether a pass's edits are checked; see `bridge/guard.h`.
pub(super) fn is_guarded<P: Pass>() -> bool {
    !P::INFO.trusted && !is_own::<P>()
}

/// A pass over a whole module.
pub trait ModulePass: Pass {
    /// Runs on the module.
    ///
    /// # Errors
    /// If the pass cannot handle it.
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error>;
}

/// A pass over each function that has a body. It may add globals, but erases none and changes no other body.
pub trait FunctionPass: Pass {
    /// Runs on one function.
    ///
    /// # Errors
    /// If the pass cannot handle it.
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error>;
}

/// A pass over each loop, inner ones first. LLVM has given loops a preheader, one latch and exits
/// of their own where it can, and put them in LCSSA form. The pass changes no block or edge.
pub trait LoopPass: Pass {
    /// Runs on one loop.
    ///
    /// # Errors
    /// If the pass cannot handle it.
    fn run<'ir>(&self, the_loop: Loop<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error>;
}

/// Any module, function or loop pass. `L` is inferred.
pub trait AnyPass<L>: Pass + sealed::Erase<L> {}

impl<L, P: Pass + sealed::Erase<L>> AnyPass<L> for P {}

pub(crate) use sealed::{Body, Erase};

mod sealed {
    use std::sync::Arc;

    use super::*;

    type Run<F> = Arc<F>;
    type Outcome = Result<Changed, Error>;

    /// A pass without its type.
    #[derive(Clone)]
    #[allow(clippy::type_complexity)] // The three signatures read best in full.
    pub enum Body {
        Module(Run<dyn for<'ir> Fn(Module<'ir>, &PassContext<'ir>) -> Outcome + Send + Sync>),
        Function(Run<dyn for<'ir> Fn(Function<'ir>, &PassContext<'ir>) -> Outcome + Send + Sync>),
        Loop(Run<dyn for<'ir> Fn(Loop<'ir>, &PassContext<'ir>) -> Outcome + Send + Sync>),
    }

    impl Body {
        pub(crate) fn level(&self) -> Level {
            match self {
                Self::Module(_) => Level::Module,
                Self::Function(_) => Level::Function,
                Self::Loop(_) => Level::Loop,
            }
        }
    }

    pub trait Erase<L> {
        const LEVEL: Level;
        fn erase(self) -> Body;
    }

    macro_rules! erase {
        ($marker:ident, $pass:ident, $level:ident) => {
            pub enum $marker {}

            impl<P: $pass> Erase<$marker> for P {
                const LEVEL: Level = Level::$level;

                fn erase(self) -> Body {
                    Body::$level(Arc::new(move |unit, cx| self.run(unit, cx)))
                }
            }
        };
    }

    erase!(OnModules, ModulePass, Module);
    erase!(OnFunctions, FunctionPass, Function);
    erase!(OnLoops, LoopPass, Loop);
}

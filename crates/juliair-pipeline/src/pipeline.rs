//! Julia's pipeline as a value: its level and options, and the ways to use it.

use std::collections::BTreeMap;
use std::fmt;
use std::num::IntErrorKind;

use juliair_core::dialect::Dialect;
use juliair_core::{Error, ErrorKind, PassManager, Runtime};

use crate::Switch;
use crate::recipe::Recipe;

/// What pipeline text calls Julia's passes. juliair reads both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Names {
    /// juliair's names, such as `jl-alloc-opt`.
    #[default]
    Ports,
    /// The names of Julia's C++ passes, such as `AllocOpt`.
    Cpp,
}

/// A part of the pipeline, between two markers. They run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Tidies what the code generator emitted.
    EarlySimplification,
    /// Removes allocations, clones functions for an image's CPUs, and folds queries of the CPU.
    EarlyOptimization,
    /// Hoists from, unswitches and simplifies loops.
    LoopOptimization,
    /// Removes redundant computations, stores and allocations.
    ScalarOptimization,
    /// Vectorises and unrolls. The whole pipeline has it from level 2 on.
    Vectorization,
    /// Places GC roots, and lowers Julia's intrinsics and address spaces.
    IntrinsicLowering,
    /// Demotes 16-bit arithmetic, and prepares for the back end.
    Cleanup,
}

/// Julia's optimisation pipeline, which `julia<…>` stands for in pipeline text.
///
/// ```
/// use juliair_core::Runtime;
/// use juliair_pipeline::{JuliaPipeline, Switch};
///
/// let pipeline = JuliaPipeline::new(3).with(Switch::DumpNative, true).with(Switch::Cleanup, false);
/// assert_eq!(pipeline, JuliaPipeline::parse("level=3;dump_native;no_cleanup")?);
/// assert!(pipeline.text(Runtime::julia("1.12")?.dialect())?.contains("jl-multiversioning"));
/// // Julia 1.10 cannot leave out stages.
/// assert!(pipeline.text(Runtime::julia("1.10")?.dialect()).is_err());
/// # Ok::<(), juliair_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct JuliaPipeline {
    level: u8,
    given: BTreeMap<Switch, bool>,
    names: Names,
}

/// Level 2, as in Julia.
impl Default for JuliaPipeline {
    fn default() -> Self {
        Self::new(2)
    }
}

impl JuliaPipeline {
    /// The pipeline of an optimisation level, which is clamped to 0 to 3.
    pub fn new(level: i64) -> Self {
        Self { level: level.clamp(0, 3) as u8, given: BTreeMap::new(), names: Names::default() }
    }

    /// Parses the text between the `<` and `>` of `julia<…>`, such as `level=3;no_always_inline`.
    /// Of an option that is given twice, the last counts.
    ///
    /// # Errors
    /// If an option is unknown, or the level is not an integer.
    pub fn parse(options: &str) -> Result<Self, Error> {
        let mut pipeline = Self::default();
        for option in options.split(';').map(str::trim).filter(|option| !option.is_empty()) {
            if let Some(level) = option.strip_prefix("level=") {
                pipeline.level = Self::new(parse_level(level)?).level;
                continue;
            }
            let (name, on) = option.strip_prefix("no_").map_or((option, true), |name| (name, false));
            let switch = Switch::ALL.iter().find(|switch| switch.name() == name).ok_or_else(|| {
                invalid(format!("Julia's pipeline has no option `{option}`")).with_remedy(list(|_| true))
            })?;
            pipeline = pipeline.with(*switch, on);
        }
        Ok(pipeline)
    }

    /// Turns an option on or off.
    pub fn with(mut self, switch: Switch, on: bool) -> Self {
        self.given.insert(switch, on);
        self
    }

    /// Chooses the names in the pipeline's text.
    pub fn with_names(self, names: Names) -> Self {
        Self { names, ..self }
    }

    /// The optimisation level.
    pub fn level(&self) -> u8 {
        self.level
    }

    /// Whether an option is on.
    pub fn is_on(&self, switch: Switch) -> bool {
        self.given.get(&switch).copied().unwrap_or(switch.is_on_by_default())
    }

    /// The alias analyses that Julia uses at this level, for
    /// [`PassManager::with_alias_analyses`]. Pipeline text cannot state them.
    pub fn alias_analyses(&self) -> &'static str {
        if self.level >= 2 { "basic-aa,scoped-noalias-aa,tbaa" } else { "" }
    }

    /// The pipeline of `dialect`, as text for a manager that has [`registry`](crate::registry).
    ///
    /// # Errors
    /// If the dialect lacks an option that was given, or the options contradict each other.
    pub fn text(&self, dialect: Dialect) -> Result<String, Error> {
        Ok(self.recipe(dialect)?.whole())
    }

    /// The text of one stage with its markers: a function pipeline for the loop, scalar and vector
    /// stages, and a module pipeline for the others.
    ///
    /// # Errors
    /// As [`JuliaPipeline::text`].
    pub fn stage(&self, stage: Stage, dialect: Dialect) -> Result<String, Error> {
        Ok(self.recipe(dialect)?.stage(stage))
    }

    /// A manager that optimises as Julia does: with this pipeline and Julia's alias analyses. It
    /// refuses IR of another dialect. It has the [`registry`](crate::registry), and more passes may
    /// be added to it.
    ///
    /// # Errors
    /// As [`JuliaPipeline::text`], and if the runtime is not Julia's.
    pub fn manager(&self, runtime: &Runtime) -> Result<PassManager, Error> {
        let manager = PassManager::new(runtime).with_registry(crate::registry()).checking_dialect();
        Ok(manager.with_alias_analyses(self.alias_analyses()).add_text(&self.text_for(runtime)?))
    }

    /// LLVM's passes in it would infer attributes that a collector's lowering makes false.
    pub(crate) fn text_for(&self, runtime: &Runtime) -> Result<String, Error> {
        if runtime.collector().is_some() {
            return Err(Error::new(ErrorKind::Pipeline, "Julia's pipeline is not for a collector of your own")
                .with_remedy("run `jl-lower-gc`, and then any of LLVM's, such as `default<O2>`"));
        }
        self.text(runtime.dialect())
    }

    fn recipe(&self, dialect: Dialect) -> Result<Recipe<'_>, Error> {
        if let Some(absent) = self.given.keys().find(|switch| !switch.exists_in(dialect)) {
            let (version, name) = (dialect.version(), absent.name());
            return Err(invalid(format!("the pipeline of Julia {version} has no option `{name}`"))
                .with_remedy(list(|switch| switch.exists_in(dialect))));
        }
        let sanitizers = [Switch::SanitizeMemory, Switch::SanitizeThread, Switch::SanitizeAddress];
        if let Some(sanitizer) = sanitizers.into_iter().find(|&switch| self.is_on(switch)) {
            return Err(invalid(format!("`{}` needs a sanitized build of Julia", sanitizer.name()))
                .with_remedy("leave it off; only stock builds are supported"));
        }
        if self.is_on(Switch::LowerIntrinsics) && !self.is_on(Switch::RemoveNi) {
            return Err(invalid("`remove_ni` cannot be off while intrinsics are lowered".to_owned())
                .with_remedy("add `no_lower_intrinsics`, or drop `no_remove_ni`"));
        }
        Ok(Recipe::new(self, dialect, self.names))
    }
}

/// The pipeline as the element `julia<…>`.
impl fmt::Display for JuliaPipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "julia<level={}", self.level)?;
        for (switch, on) in &self.given {
            write!(f, ";{}{}", if *on { "" } else { "no_" }, switch.name())?;
        }
        f.write_str(">")
    }
}

fn parse_level(text: &str) -> Result<i64, Error> {
    text.trim().parse().or_else(|error: std::num::ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow => Ok(i64::MAX),
        IntErrorKind::NegOverflow => Ok(i64::MIN),
        _ => Err(invalid(format!("`{text}` is not a valid level; it must be an integer, from 0 to 3"))),
    })
}

fn list(is_listed: impl Fn(Switch) -> bool) -> String {
    let names: Vec<_> = Switch::ALL.iter().filter(|&&switch| is_listed(switch)).map(|switch| switch.name()).collect();
    format!("the options are level=N, and these, which `no_` turns off: {}", names.join(", "))
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Option, message)
}

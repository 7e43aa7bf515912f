//! Cloning a module's functions for several CPUs, with the tables by which Julia's loader picks one.
//!
//! Target 0 keeps the original functions. It, and each target that clones everything, leads a
//! *group*; any other target joins its base's group and clones only some functions. Within a group,
//! the leader's code must find such a function through a *slot*, which the loader fills.
//!
//! [`annotation`] and [`plan`] only read, and report every problem. What follows them cannot fail.

mod annotation;
mod cloning;
mod marks;
mod plan;
mod relocations;
mod slots;
mod tables;
mod target;

use juliair_core::ir::Module;
use juliair_core::{Changed, Error, ErrorKind, ModulePass, OptionSpec, Options, Pass, PassContext, PassInfo};

use self::annotation::Annotation;
use self::plan::Plan;
use self::tables::ImageTables;
pub use self::target::{CloneReasons, CloneTarget, target_specs};

/// Clones functions for several CPUs, and emits the tables from which Julia's image loader picks
/// the versions for the CPU that it runs on (`jl-multiversioning`).
///
/// It acts only on a module with the flag `julia.mv.enable`. The targets come from the flag
/// `julia.mv.specs`, or else from [`MultiVersioning::with_targets`].
///
/// ```
/// # use juliair_core::{PassManager, Runtime, inkwell::context::Context, parse_module};
/// use juliair_multiversion::{CloneReasons, CloneTarget, MultiVersioning};
///
/// let context = Context::create();
/// let module = parse_module(&context, r#"
///     @jl_fvars = global [1 x ptr] [ptr @square]
///     @jl_fvar_idxs = hidden constant [1 x i32] [i32 0]
///     define double @square(double %x) {
///       %y = fmul fast double %x, %x
///       ret double %y
///     }
///     !llvm.module.flags = !{!0}
///     !0 = !{i32 1, !"julia.mv.enable", i32 1}"#, "example")?;
/// let pass = MultiVersioning::default().with_targets([
///     CloneTarget::new("x86-64", "-fma"),
///     CloneTarget::new("haswell", "+fma").cloning(CloneReasons::MATH),
/// ]);
/// PassManager::new(&Runtime::julia("1.12")?).add(pass).run(&module)?;
/// assert!(module.get_function("square.1").is_some());
/// # Ok::<(), juliair_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct MultiVersioning {
    external: bool,
    targets: Option<Vec<CloneTarget>>,
}

impl MultiVersioning {
    /// Sets whether a reduced test case is tolerated: without a `jl_fvars` table the module is only
    /// annotated, and entries that are not function definitions are left out.
    #[must_use]
    pub fn with_external(self, external: bool) -> Self {
        Self { external, ..self }
    }

    /// Gives the targets, which the pass records in the module. If that lists others, it fails.
    #[must_use]
    pub fn with_targets(self, targets: impl IntoIterator<Item = CloneTarget>) -> Self {
        Self { targets: Some(targets.into_iter().collect()), ..self }
    }
}

impl Pass for MultiVersioning {
    const INFO: PassInfo = PassInfo::new("jl-multiversioning", "Clone functions for several CPUs, for an image")
        .with_alias("JuliaMultiVersioning")
        .with_class_name("MultiVersioningPass")
        .with_options(&[OptionSpec::flag("external", "Tolerate a missing or malformed jl_fvars table")])
        .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self::default().with_external(options.flag("external").unwrap_or_default()))
    }
}

impl ModulePass for MultiVersioning {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if module.flag("julia.mv.enable").is_none() {
            return Ok(Changed::Nothing);
        }
        let targets = target::resolve(self.targets.as_deref(), cx)?;
        let mut functions = marks::read(module, targets.len())?;
        let annotation = Annotation::of(module, &mut functions, &targets)?;
        let wants_clones = module.flag("julia.mv.skipcloning").is_none();
        let tables = if wants_clones { ImageTables::read(self.external, cx)? } else { None };
        let plan = tables.map(|tables| Plan::new(&functions, &targets, tables, cx)).transpose()?;

        target::record(&targets, cx);
        if let Some(annotation) = annotation {
            annotation.write(module, &functions);
        }
        if let Some(plan) = plan {
            apply(&plan, cx);
        }
        Ok(Changed::ControlFlow)
    }
}

/// Trampolines come before the originals get their target, whose attributes they must not copy.
fn apply<'ir>(plan: &Plan<'_, 'ir>, cx: &PassContext<'ir>) {
    let slots = slots::create(plan, cx);
    let versions = cloning::clone_functions(plan, cx);
    slots.replace_aliases(plan, cx);
    slots.load_in_group_leaders(plan, &versions, cx);
    cloning::assign_targets(plan, &versions, cx.module());
    plan.relocations.blank_initializers();
    tables::emit(plan, &versions, &slots, cx);
}

fn problem(message: impl Into<String>, remedy: impl Into<String>) -> Error {
    Error::new(ErrorKind::MultiVersioning, message).with_remedy(remedy)
}

/// Checks a name that the loader, or another part of the image, will look for.
fn require_free_name(module: Module<'_>, name: &str) -> Result<(), Error> {
    match module.global(name) {
        None => Ok(()),
        Some(_) => Err(problem(
            format!("the module already has a symbol `{name}`, which multiversioning must create"),
            "run the pass only once on a module, or rename that symbol",
        )),
    }
}

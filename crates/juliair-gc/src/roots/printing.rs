//! The pass that shows root plans.

use juliair_core::ir::Function;
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo, RemarkKind};

use super::RootPlan;

/// Emits each function's [`RootPlan`] as the analysis remark `Plan` of `gc-roots`, and changes nothing
/// (`jl-print-root-plan`).
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{PassManager, PrintRootPlan, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, "define void @f() { ret void }", "example")?;
/// let manager = PassManager::new(&Runtime::julia("1.12")?).add(PrintRootPlan::default());
/// let report = manager.keeping_remarks("gc-roots").run(&module)?;
/// assert_eq!(report.kept_remarks()[0].field("Plan"), Some("roots of @f\n"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PrintRootPlan {}

impl Pass for PrintRootPlan {
    const INFO: PassInfo = PassInfo::new("jl-print-root-plan", "Say what must survive each safepoint").required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl FunctionPass for PrintRootPlan {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if let Some((plan, entry)) = RootPlan::of(function, cx)?.zip(function.entry()) {
            let at = entry.terminator();
            cx.remark(RemarkKind::Analysis, c"gc-roots", "Plan", at, |remark| remark.field("Plan", plan.to_string()));
        }
        Ok(Changed::Nothing)
    }
}

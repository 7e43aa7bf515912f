//! The pass that does late lowering's rewrites, and places no roots.

use juliair_core::ir::Function;
use juliair_core::{Changed, Error, ErrorKind, FunctionPass, Options, Pass, PassContext, PassInfo};

use super::needs;
use crate::contract::calls::is_thunk;
use crate::roots::analysis::scan::Scan;
use crate::roots::policy::Policy;
use crate::roots::rewrite::Rewrites;

/// [`LateLowerGcFrame`](crate::LateLowerGcFrame) for functions without a GC frame, as GPU back-ends
/// emit them. It lowers preserve regions, raw addresses, reads of type tags, generic calls and Julia's
/// operand bundles, and forgets that objects are constant. A function that needs the collector gets one
/// error that lists every reason.
///
/// In pipeline text it is `jl-late-gc-cleanup`.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{LateGcCleanup, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, r#"
///     declare ptr @julia.pointer_from_objref(ptr addrspace(11))
///     define ptr @address(ptr addrspace(11) %object) {
///       %address = call ptr @julia.pointer_from_objref(ptr addrspace(11) %object)
///       ret ptr %address
///     }"#, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(LateGcCleanup::default()).run(&module)?;
/// assert!(module.to_string().contains("%address = addrspacecast"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LateGcCleanup {}

impl Pass for LateGcCleanup {
    const INFO: PassInfo = PassInfo::new("jl-late-gc-cleanup", "Lower GC intrinsics in code that needs no GC frame")
        .with_class_name("LateGCCleanupPass")
        .required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self {})
    }
}

impl FunctionPass for LateGcCleanup {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if is_thunk(function) {
            return Ok(Changed::Nothing);
        }
        let parameter = function.gc_stack_parameter(cx).map(|parameter| (parameter, needs::GC_STACK));
        let calls = function.instructions().filter_map(|inst| inst.as_call());
        let reasons = calls.filter_map(|call| Some((call.value(), needs::of_collector(call)?)));
        let findings: Vec<_> =
            parameter.into_iter().chain(reasons).map(|(culprit, reason)| (culprit, format!("it {reason}"))).collect();
        if !findings.is_empty() {
            return Err(Error::new(ErrorKind::UnsupportedInput, "the function needs Julia's collector")
                .in_function(function)
                .with_findings(findings)
                .with_remedy(
                    "remove these first, as `jl-specialize`, `jl-sink-allocs` and `jl-drop-runtime` can, or use \
                     `jl-late-lower-gc-frame`",
                ));
        }
        let scan = Scan::new(function)?;
        Ok(Rewrites::new(&scan, Policy::of_dialect(cx), cx)?.apply(&scan, cx, None, &mut Vec::new()))
    }
}

//! Keeping LLVM's optimisers from what is right for plain memory, and wrong beside a collector or a `longjmp`.

mod chosen_addresses;
mod jumps;
mod masked_loads;
mod reference_types;
mod single_lanes;
mod word_copies;

use juliair_core::ir::{Function, List};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo};

/// Prepares a function for LLVM's optimisers (`jl-protect-objects`), which would otherwise make numbers of references
/// that `memcpy` copies, and delete the writes to an object that only a handler reads after `longjmp`. Run it before
/// them, and again before each `sroa` that precedes root placement, as the pipelines here do. Julia has no such pass.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{ProtectObjects, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, "
///     declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
///     define void @copy(ptr %from, ptr %to) {
///       %pair = alloca { i64, ptr addrspace(10) }
///       call void @llvm.memcpy.p0.p0.i64(ptr %pair, ptr %from, i64 16, i1 false)
///       call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %pair, i64 16, i1 false)
///       ret void
///     }", "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(ProtectObjects::default()).add_llvm("sroa").run(&module)?;
/// assert!(module.to_string().contains("load ptr addrspace(10)"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ProtectObjects {}

impl Pass for ProtectObjects {
    const INFO: PassInfo =
        PassInfo::new("jl-protect-objects", "Keep LLVM from losing copied references, and writes before a longjmp");

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl FunctionPass for ProtectObjects {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let (mut calls, mut single_lanes) = (List::new(), List::new());
        for inst in function.instructions() {
            match inst.as_call() {
                Some(call) => calls.push(call),
                None => single_lanes.extend(single_lanes::is_access(inst).then_some(inst)),
            }
        }
        single_lanes.iter().for_each(|&access| single_lanes::make_scalar(access, cx));
        let has_pinned = word_copies::pin(&calls, cx);
        let has_published = jumps::publish_new_objects(function, &calls, cx);
        let has_gathered = masked_loads::make_gathers(&calls, cx);
        let has_typed = reference_types::keep(function, cx);
        let has_kept = chosen_addresses::keep(function, cx);
        Ok(Changed::instructions_if(
            !single_lanes.is_empty() || has_kept || has_pinned || has_published || has_gathered || has_typed,
        ))
    }
}

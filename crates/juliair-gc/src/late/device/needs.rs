//! The constructs that cannot run without Julia's runtime, each with what to tell the user.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Inst, Kind, MetadataKind};

use crate::late::calls::GC_TRANSITION;
use crate::late::rewrite::{POINTER_OFFSETS, ZEROED, is_foreign, is_jlcall};
use crate::late::shapes::is_special;

/// The prefixes of the runtime's own symbols, and of Julia's stubs for calling C.
const RUNTIME_PREFIXES: [&str; 4] = ["jl_", "ijl_", "jlplt_", "ccall_"];
/// The prefixes that Julia's code generator gives to compiled methods.
const METHOD_PREFIXES: [&str; 7] = ["j_", "j1_", "j3_", "jlsys_", "julia_", "japi1_", "japi3_"];

pub(super) const GC_STACK: &str = "uses the task's GC stack";

pub(super) fn is_getter(call: Call<'_>) -> bool {
    matches!(call.intrinsic(), Some(Intrinsic::GetPgcstack | Intrinsic::GetPgcstackOrNew))
}

/// Why `call` can be lowered only for a collector, if it can.
pub(super) fn of_collector(call: Call<'_>) -> Option<&'static str> {
    use Intrinsic::*;
    let has_bundle = |is_wanted: fn(&str) -> bool| call.bundles().any(|bundle| is_wanted(bundle.tag()));
    Some(match call.intrinsic() {
        Some(GcAllocObj | GcAllocMemory | GcAllocBytes) => "allocates an object",
        Some(barrier) if barrier.is_write_barrier() || barrier == QueueGcRoot => "stores a reference into an object",
        Some(GetPgcstack | GetPgcstackOrNew) => GC_STACK,
        Some(NewGcFrame | PushGcFrame | PopGcFrame | GetGcFrameSlot) => "uses a GC frame",
        Some(Typeof) => "reads the type of an object",
        Some(Blackbox) => "hides a value from the optimiser",
        _ if has_bundle(|tag| tag == GC_TRANSITION) => "switches the thread's GC state",
        _ if has_bundle(|tag| tag == POINTER_OFFSETS || tag == ZEROED) => "initialises a new object",
        intrinsic if call.kind() != Kind::Call && (intrinsic.is_some() || has_bundle(|tag| !is_foreign(tag))) => {
            "invokes one of Julia's intrinsics, or has one of its operand bundles"
        }
        _ => return None,
    })
}

/// Why `inst` needs any part of the runtime, if it does. `object_address` marks the variables that
/// hold the address of a Julia object.
pub(super) fn of_runtime(inst: Inst<'_>, object_address: MetadataKind) -> Option<String> {
    if let Some(call) = inst.as_call() {
        let reason = of_collector(call).or(match call.intrinsic() {
            Some(intrinsic) if is_jlcall(intrinsic) => Some("makes a call with boxed arguments, such as a dynamic one"),
            Some(Intrinsic::Safepoint) => Some("polls for a collection"),
            Some(Intrinsic::ExceptEnter) => Some("catches exceptions"),
            Some(Intrinsic::CancellationPoint) => Some("checks for cancellation"),
            _ => None,
        });
        if let Some(reason) = reason {
            return Some(reason.to_owned());
        }
    }
    inst.operands().filter(|operand| operand.ty().is_pointer() && operand.kind().is_constant()).find_map(|operand| {
        let base = operand.strip_inbounds_offsets();
        let Some(global) = base.as_global() else {
            let is_object = is_special(operand.ty()) && base.operator() == Kind::IntToPtr;
            return is_object.then(|| "refers to a Julia object".to_owned());
        };
        // JIT code names an object by an alias of its address.
        let is_address = global.kind() == Kind::GlobalAlias && global.operand(0).operator() == Kind::IntToPtr;
        let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|prefix| global.name_starts_with(prefix));
        let name = || global.name();
        if is_address || global.metadata(object_address).is_some() {
            Some(format!("refers to the Julia object `{}`", name()))
        } else if has_prefix(&RUNTIME_PREFIXES) && (global.is_declaration() || global.as_function().is_none()) {
            Some(format!("uses `{}` of the runtime", name()))
        } else if has_prefix(&METHOD_PREFIXES) && global.is_declaration() {
            Some(format!("calls the method `{}`, which is not in the module", name()))
        } else {
            None
        }
    })
}

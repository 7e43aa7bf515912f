//! The constructs that cannot run without Julia's runtime, each with what to tell the user.

use juliair_atomics::ExpandAtomicModify;
use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, HandleSet, Inst, Kind, MetadataKind, Value};

use crate::contract::calls::{GC_TRANSITION, is_thunk};
use crate::contract::references::is_gc_pointer;
use crate::roots::rewrite::{POINTER_OFFSETS, ZEROED, is_foreign, is_jlcall};

/// The prefixes of the runtime's own symbols, and of Julia's stubs for calling C.
const RUNTIME_PREFIXES: [&str; 4] = ["jl_", "ijl_", "jlplt_", "ccall_"];
/// The prefixes that Julia's code generator gives to compiled methods.
const METHOD_PREFIXES: [&str; 7] = ["j_", "j1_", "j3_", "jlsys_", "julia_", "japi1_", "japi3_"];
const INTRINSIC_PREFIXES: [&str; 2] = ["julia.", "llvm.julia."];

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
        Some(Blackbox) => "hides a value from the optimiser",
        _ if has_bundle(|tag| tag == GC_TRANSITION) => "switches the thread's GC state",
        _ if has_bundle(|tag| tag == POINTER_OFFSETS || tag == ZEROED) => "initialises a new object",
        intrinsic if call.kind() != Kind::Call && (intrinsic.is_some() || has_bundle(|tag| !is_foreign(tag))) => {
            "invokes one of Julia's intrinsics, or has one of its operand bundles"
        }
        _ => return None,
    })
}

/// Each reason why `inst` needs some part of the runtime. `object_address` marks the variables that
/// hold the address of a Julia object.
pub(super) fn of_runtime<'ir>(cx: &PassContext<'ir>, inst: Inst<'ir>, object_address: MetadataKind) -> Vec<String> {
    if let Some(reason) = inst.as_call().and_then(of_call) {
        return vec![reason.to_owned()];
    }
    let (mut reasons, mut seen) = (Vec::new(), HandleSet::default());
    let call = inst.as_call();
    // A call's last operand is its target, which is examined first unless it will be lowered.
    let others = inst.operand_count() - u32::from(call.is_some());
    let mut pending: Vec<Value<'_>> = (0..others).rev().map(|index| inst.operand(index)).collect();
    pending.extend(call.filter(|&call| !is_lowered_for_device(cx, call)).map(Call::target));
    while let Some(value) = pending.pop() {
        if !value.kind().is_constant() || !seen.insert(value) {
            continue;
        }
        match (of_constant(value, object_address), value.as_global()) {
            (Some(reason), _) if reasons.contains(&reason) => {}
            (Some(reason), _) => reasons.push(reason),
            (None, Some(global)) if global.kind() == Kind::GlobalAlias => pending.push(global.operand(0)),
            (None, Some(global)) => pending.extend(global.initializer()),
            (None, None) => pending.extend(value.operands()),
        }
    }
    reasons
}

/// Whether `call` is of an intrinsic that goes without a trace of the runtime.
fn is_lowered_for_device<'ir>(cx: &PassContext<'ir>, call: Call<'ir>) -> bool {
    use Intrinsic::*;
    match call.intrinsic() {
        Some(PointerFromObjref | Typeof | GcLoaded | GcPreserveBegin | GcPreserveEnd | GcRootFlush) => {
            !is_thunk(call.function())
        }
        Some(_) => false,
        None => call.callee().is_some_and(|callee| ExpandAtomicModify::lowers(callee, cx)),
    }
}

fn of_call(call: Call<'_>) -> Option<&'static str> {
    of_collector(call).or(match call.intrinsic() {
        Some(intrinsic) if is_jlcall(intrinsic) => Some("makes a call with boxed arguments, such as a dynamic one"),
        Some(Intrinsic::Safepoint) => Some("polls for a collection"),
        Some(Intrinsic::ExceptEnter) => Some("catches exceptions"),
        Some(Intrinsic::CancellationPoint) => Some("checks for cancellation"),
        _ => None,
    })
}

fn of_constant(constant: Value<'_>, object_address: MetadataKind) -> Option<String> {
    let Some(global) = constant.as_global() else {
        let is_object = constant.ty().is_pointer()
            && is_gc_pointer(constant.ty())
            && constant.strip_inbounds_offsets().operator() == Kind::IntToPtr;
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
    } else if has_prefix(&INTRINSIC_PREFIXES) && global.is_declaration() {
        Some(format!("uses the intrinsic `{}`, which nothing would lower", name()))
    } else if has_prefix(&METHOD_PREFIXES) && global.is_declaration() {
        Some(format!("calls the method `{}`, which is not in the module", name()))
    } else {
        None
    }
}

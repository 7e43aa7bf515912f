//! Which functions can have a map, and which calls lead to code that the walk knows.

use juliair_core::dialect::{Intrinsic, ThreadState};
use juliair_core::ir::{Attr, Call, Function, HandleMap, Inst, Kind, Place, TypeKind};
use juliair_core::{Error, ErrorKind, PassContext};

use super::live::Slots;
use super::unknown_pop;
use crate::contract::calls::{is_required_tail_call, is_safepoint, is_thunk, returns_twice};
use crate::contract::conventions::{Target, is_llvms_own, is_returned_in_registers, realigns_stack};
use crate::contract::frames::LINKED;
use crate::runtime::custom::thread::marked_parameter;

/// How the features start that make indirect calls in another way, which LLVM cannot record.
const HARDENING: [&str; 4] = ["+retpoline", "+lvi-", "+seses", "+harden-sls"];
/// The intrinsics that make a back end address the frame in another way, or write records of their own.
const FRAME_INTRINSICS: [&str; 10] = [
    "llvm.experimental.stackmap",
    "llvm.experimental.patchpoint",
    "llvm.experimental.gc.",
    "llvm.frameaddress",
    "llvm.returnaddress",
    "llvm.eh.",
    "llvm.localescape",
    "llvm.write_register",
    "llvm.x86.flags.",
    "llvm.call.preallocated.",
];

pub(super) enum Frame<'ir> {
    Mapped(Slots<'ir>),
    Linked,
    Foreign,
}

/// A function that has a safepoint.
pub(super) struct Classified<'ir> {
    pub(super) function: Function<'ir>,
    pub(super) frame: Frame<'ir>,
    /// Its safepoints but for the tail calls, each with whether it needs a thunk if the function is mapped.
    pub(super) safepoints: Vec<(Call<'ir>, bool)>,
    pub(super) popped_bytes: u32,
}

/// # Errors
/// If the walk could not get past one of `functions`.
pub(super) fn classify<'ir>(
    functions: &[Function<'ir>],
    target: Target,
    cx: &PassContext<'ir>,
) -> Result<Vec<Classified<'ir>>, Error> {
    let takes_thread = cx.runtime().collector().is_some_and(|it| *it.thread_state() == ThreadState::Argument);
    let safepoints_of = |function: Function<'ir>| {
        let calls = function.instructions().filter(|&inst| is_safepoint(inst)).filter_map(|inst| inst.as_call());
        (function, calls.collect::<Vec<_>>())
    };
    let safepoints: Vec<_> = functions.iter().copied().map(safepoints_of).filter(|it| !it.1.is_empty()).collect();
    let mut is_foreign: HandleMap<_, _> =
        safepoints.iter().map(|it| (it.0, must_be_foreign(it.0) || may_lack_thread(it.0))).collect();
    // What takes the place of a frame that the walk knows must be one too.
    let mut pending: Vec<_> = safepoints.iter().map(|it| it.0).filter(|function| !is_foreign[function]).collect();
    while let Some(function) = pending.pop() {
        for (_, callee) in
            function.calls_made().filter(|it| is_required_tail_call(it.0.inst()) && !must_be_foreign(it.1))
        {
            if is_foreign.get_mut(&callee).is_some_and(std::mem::take) {
                pending.push(callee);
            }
        }
    }
    let leaves_maps = |call: Call<'ir>| match call.callee().filter(|callee| callee.is_exact()) {
        Some(callee) => is_foreign.get(&callee) == Some(&true),
        None => !is_llvms_own(call.calling_convention()),
    };

    let mut classified = Vec::new();
    for (function, calls) in safepoints {
        if is_foreign[&function] {
            if is_llvms_own(function.calling_convention()) {
                return Err(refuse("a coroutine, a thunk or a naked function needs C's calling convention")
                    .in_function(function)
                    .with_remedy("give it the default one"));
            }
            classified.push(Classified { function, frame: Frame::Foreign, safepoints: Vec::new(), popped_bytes: 0 });
            continue;
        }
        let popped_bytes =
            target.popped_bytes(function.calling_convention(), function.signature(), function.attributes(), cx);
        let popped_bytes = popped_bytes.ok_or_else(|| unknown_pop().in_function(function))?;
        let (jumps, calls): (Vec<_>, Vec<_>) = calls.into_iter().partition(|call| is_required_tail_call(call.inst()));
        if let Some(jump) = jumps.into_iter().find(|&jump| leaves_maps(jump)) {
            return Err(refuse("a guaranteed tail call may lead to code that has no maps, such as C's")
                .at(jump.value())
                .with_remedy("give both functions `tailcc` or `fastcc`, or make it a plain call"));
        }
        let can_map = !cx.machine().is_some_and(|machine| is_hardened(machine.features()))
            && !has_odd_frame(function)
            && function.is_exact()
            && calls.iter().all(|&it| can_record(it, target, cx));
        let frame = can_map.then(|| Slots::of(function, &calls)).flatten().map_or(Frame::Linked, Frame::Mapped);
        let safepoints: Vec<_> = calls.into_iter().map(|call| (call, leaves_maps(call))).collect();
        let needs_chain = matches!(frame, Frame::Linked) || safepoints.iter().any(|safepoint| safepoint.1);
        if needs_chain && takes_thread && marked_parameter(function).is_none() {
            return Err(refuse("a function that calls code without maps needs the thread's state")
                .in_function(function)
                .with_remedy("give it a `ptr` parameter with the attribute `\"gc-thread\"`"));
        }
        classified.push(Classified { function, frame, safepoints, popped_bytes });
    }
    Ok(classified)
}

fn refuse(problem: &str) -> Error {
    Error::new(ErrorKind::UnsupportedInput, format!("with stack maps, {problem}"))
}

fn must_be_foreign(function: Function<'_>) -> bool {
    is_thunk(function) || [Attr::Naked, Attr::PresplitCoroutine].into_iter().any(|attr| function.has_attribute(attr))
}

/// A function that has no use for the thread's state may run where there is none, as `main` does.
fn may_lack_thread(function: Function<'_>) -> bool {
    let mentions_chain = || function.calls_made().any(|(_, callee)| callee.intrinsic() == Some(Intrinsic::GetPgcstack));
    !is_llvms_own(function.calling_convention()) && marked_parameter(function).is_none() && !mentions_chain()
}

/// Whether the places in its frame may not lie at fixed distances from the stack pointer, or it has a strategy of LLVM's.
pub(super) fn has_odd_frame<'ir>(function: Function<'ir>) -> bool {
    use Attr::*;
    let is_odd = |inst: Inst<'ir>| match (inst.kind(), inst.as_call()) {
        (Kind::Alloca, _) => {
            let is_sized = inst.allocated_type().and_then(|ty| function.module().alloc_size(ty)).is_some();
            !inst.is_static_alloca() || !is_sized
        }
        (Kind::CatchSwitch | Kind::CatchPad | Kind::CleanupPad | Kind::CallBr, _) => true,
        _ if inst.ty().kind() == TypeKind::ScalableVector => true,
        (_, Some(call)) => {
            let is_frame_intrinsic = || FRAME_INTRINSICS.into_iter().any(|name| call.target().name_starts_with(name));
            returns_twice(call)
                || call.target().kind() == Kind::InlineAsm
                || call.bundles().any(|bundle| bundle.tag() == "deopt")
                || call.llvm_intrinsic().is_some() && is_frame_intrinsic()
        }
        _ => false,
    };
    [SafeStack, SanitizeAddress, SanitizeHwAddress, SpeculativeLoadHardening, VscaleRange]
        .into_iter()
        .any(|attr| function.has_attribute(attr))
        || [LINKED, "split-stack"].into_iter().any(|key| function.string_attribute(key).is_some())
        || function.string_attribute("target-features").is_some_and(is_hardened)
        || realigns_stack(function)
        || function.has_gc_strategy()
        || function.instructions().any(is_odd)
}

fn is_hardened(features: &str) -> bool {
    features.split(',').any(|feature| HARDENING.into_iter().any(|start| feature.starts_with(start)))
}

/// Whether LLVM can record `call`, and a thunk can make it.
fn can_record(call: Call<'_>, target: Target, cx: &PassContext<'_>) -> bool {
    let is_placed = |index| {
        let mut attributes = [Attr::InAlloca, Attr::Preallocated, Attr::SwiftError].into_iter();
        attributes.any(|attr| call.attribute(Place::Parameter(index), attr).is_some())
    };
    call.llvm_intrinsic().is_none()
        && call.bundle_count() == 0
        && is_returned_in_registers(call.ty())
        && !(0..call.argument_count()).any(is_placed)
        && target.popped_bytes(call.calling_convention(), call.signature(), call.attributes(), cx).is_some()
}

//! Where a new allocation may go.
//!
//! An allocation is a safepoint. Between two existing ones, a fresh object may be half initialised,
//! a store may await its barrier, and a raw address may outlive its object. So a new one goes only
//! where the heap is as the collector would find it at the next safepoint, or at the return.

use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{
    Attr, Call, Function, HandleSet, Inst, Kind, List, LlvmIntrinsic, MemoryEffects, MetadataKind, Ordering, Place,
    TailKind, Value,
};

use crate::optimize::budget::Budget;
use crate::optimize::escape::{holds_reference, is_reference};

const MOST_QUIET_INSTRUCTIONS: usize = 256;
const SWIFT_CONVENTION: u32 = 16;
const STATE_SWITCHES: [&str; 4] =
    ["jl_gc_safe_enter", "ijl_gc_safe_enter", "jl_gc_unsafe_enter", "ijl_gc_unsafe_enter"];

/// The latest instruction, up to `limit` in its block, before which an allocation may go.
/// `floor` is an instruction that it must follow.
pub(super) fn latest<'ir>(limit: Inst<'ir>, floor: Inst<'ir>, budget: &mut Budget) -> Option<Inst<'ir>> {
    // Nothing may come between a `musttail` call and its return.
    let follows_tail_call =
        limit.previous().and_then(|inst| inst.as_call()).is_some_and(|call| call.tail_kind() == TailKind::MustTail);
    if limit != floor && !follows_tail_call && limit.block().insertion_point().is_some() && is_quiet_from(limit, budget)
    {
        return Some(limit);
    }
    let earlier = std::iter::successors(limit.previous(), |inst| inst.previous());
    earlier
        .take_while(|&inst| limit != floor && inst != floor && budget.spend(1).is_some())
        .find(|inst| inst.as_call().is_some_and(surely_expects_collection))
}

/// Whether every path from `start` reaches a safepoint or return with the heap untouched.
fn is_quiet_from(start: Inst<'_>, budget: &mut Budget) -> bool {
    let mut entered = HandleSet::default();
    let mut pending = List::from_slice(&[start]);
    for _ in 0..MOST_QUIET_INSTRUCTIONS {
        let Some(inst) = pending.pop() else { return true };
        if inst.as_call().is_some_and(surely_expects_collection) {
            continue;
        }
        if !is_quiet(inst) || budget.spend(1).is_none() {
            return false;
        }
        match inst.next() {
            Some(next) => pending.push(next),
            None => pending.extend(
                inst.block()
                    .successors()
                    .into_iter()
                    .filter(|&next| entered.insert(next))
                    .filter_map(|next| next.first()),
            ),
        }
    }
    false
}

fn is_quiet(inst: Inst<'_>) -> bool {
    let is_private = |address: Value<'_>| {
        address.ty().address_space().is_some_and(|space| !address_space::is_special(space))
            && matches!(address.underlying_object().kind(), Kind::Alloca | Kind::Argument | Kind::GlobalVariable)
    };
    // Reading through a tracked pointer keeps its object alive.
    let is_readable = |address: Value<'_>| holds_reference(address.ty()) || is_private(address);
    let Some(call) = inst.as_call() else {
        return match inst.kind() {
            Kind::Load => is_readable(inst.operand(0)) || inst.metadata(MetadataKind::INVARIANT_LOAD).is_some(),
            Kind::Store => is_private(inst.operand(1)),
            Kind::LandingPad | Kind::CatchPad | Kind::CleanupPad | Kind::CatchSwitch => false,
            _ => !inst.may_read_memory() && !inst.may_write_memory(),
        };
    };
    match (call.intrinsic(), call.llvm_intrinsic()) {
        (Some(intrinsic), _) => {
            matches!(intrinsic, Intrinsic::Typeof | Intrinsic::GcPreserveBegin | Intrinsic::GcPreserveEnd)
        }
        (
            _,
            Some(
                LlvmIntrinsic::LifetimeStart | LlvmIntrinsic::LifetimeEnd | LlvmIntrinsic::Assume | LlvmIntrinsic::Trap,
            ),
        ) => true,
        (_, Some(LlvmIntrinsic::Memset)) => is_private(call.operand(0)),
        (_, Some(LlvmIntrinsic::Memcpy | LlvmIntrinsic::Memmove)) => {
            is_private(call.operand(0)) && is_readable(call.operand(1))
        }
        (_, Some(_)) => call.memory_effects().is_empty(),
        _ => false,
    }
}

/// Root placement takes any unknown call for a safepoint, but a front end may know better. This
/// accepts only calls that it must expect to collect.
fn surely_expects_collection(call: Call<'_>) -> bool {
    use Intrinsic::*;
    if let Some(intrinsic) = call.intrinsic() {
        return matches!(intrinsic, GcAllocObj | GcAllocMemory | Call | Call2 | Call3 | Safepoint);
    }
    let effects = call.memory_effects();
    let is_opaque = !MemoryEffects::READ.contains(effects) && !MemoryEffects::ARGUMENTS.contains(effects);
    let is_runtime_helper =
        |callee: Function<'_>| ["llvm.", "jl_", "ijl_"].iter().any(|prefix| callee.name_starts_with(prefix));
    is_opaque
        && call.callee().is_none_or(|callee| callee.string_attribute(crate::own::LEAF).is_none())
        && (is_reference(call.ty())
            || call.calling_convention() == SWIFT_CONVENTION
            || call.attribute(Place::Function, Attr::NoReturn).is_some()
            || call.callee().is_some_and(|callee| !is_runtime_helper(callee))
                && call.arguments().any(|argument| is_reference(argument.ty())))
}

/// Whether the thread may be in a state in which it must not allocate, for part of the function, or
/// a fence may be what publishes an object's fields to other threads.
pub(super) fn pins_allocations(function: Function<'_>) -> bool {
    function.instructions().any(|inst| match inst.as_call() {
        Some(call) => call.callee().is_some_and(|callee| STATE_SWITCHES.iter().any(|name| callee.is_named(name))),
        None if inst.kind() == Kind::Fence => !inst.is_single_threaded() && inst.ordering() != Ordering::Acquire,
        // Julia's inline switch is an atomic store of one byte of the thread's state.
        None => {
            inst.kind() == Kind::Store
                && inst.ordering() != Ordering::NotAtomic
                && inst.operand(0).ty().int_width() == Some(8)
                && !holds_reference(inst.operand(1).ty())
        }
    })
}

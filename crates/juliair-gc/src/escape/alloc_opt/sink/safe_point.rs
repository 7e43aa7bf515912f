//! Where a new allocation may go.
//!
//! An allocation is a safepoint. Between two existing ones, a fresh object may be half initialised,
//! a store may await its barrier, and a raw address may outlive its object. So a new one goes only
//! where the heap is as the collector would find it at the next safepoint, or at the return.
//!
//! Neither a return nor a call collects at once, so each counts only if it hands on nothing that
//! a collection would spoil: a raw address, or a reference in memory that has no root yet.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{
    Attr, Call, Function, HandleSet, Inst, Kind, List, LlvmIntrinsic, MetadataKind, Ordering, Place, Value,
};

use crate::contract::calls::{Callee, Collects, PINS_ALLOCATIONS, is_required_tail_call};
use crate::contract::parameters::may_write_callers_references;
use crate::contract::references::{holds_gc_pointer, holds_reference, is_gc_pointer, is_reference};
use crate::contract::words::WordOp;
use crate::escape::addresses::AddressUses;
use crate::escape::budget::Budget;

const MOST_QUIET_INSTRUCTIONS: usize = 256;
const SWIFT_CONVENTION: u32 = 16;
const STATE_SWITCHES: [&str; 4] =
    ["jl_gc_safe_enter", "ijl_gc_safe_enter", "jl_gc_unsafe_enter", "ijl_gc_unsafe_enter"];

/// What a function hands on that the collector does not see.
pub(in crate::escape) struct SafePoints<'ir> {
    /// The calls and returns that are given an object's raw address.
    given_addresses: HandleSet<Inst<'ir>>,
    /// The address of an object that no region preserves is in memory.
    has_stored_address: bool,
    writes_callers_references: bool,
    /// No allocation may move at all.
    pub(in crate::escape) pins_allocations: bool,
}

impl<'ir> SafePoints<'ir> {
    pub(in crate::escape) fn new(function: Function<'ir>, cx: &PassContext<'ir>) -> Self {
        let mut points = Self {
            given_addresses: HandleSet::default(),
            has_stored_address: false,
            writes_callers_references: may_write_callers_references(function, cx),
            pins_allocations: function.string_attribute(PINS_ALLOCATIONS).is_some()
                || pins_allocations(function)
                || may_skip_handler(function, cx),
        };
        let getters = [Intrinsic::PointerFromObjref.name(), WordOp::BitsOf.name()];
        let getter: List<_> = getters.into_iter().filter_map(|name| cx.module().function(name)).collect();
        for address in function.calls_to(&getter) {
            let object = address.try_operand(0).map(Value::underlying_object);
            if let Some(object) = object.filter(|object| object.kind().is_instruction() || cx.runtime().reloads_roots())
            {
                let uses = AddressUses::of(address.inst());
                let preserves =
                    |user: Value<'ir>| user.as_call().and_then(Call::intrinsic) == Some(Intrinsic::GcPreserveBegin);
                points.has_stored_address |=
                    uses.is_stored_alone && !points.has_stored_address && !object.users().any(preserves);
                points.given_addresses.extend(uses.users);
            }
        }
        points
    }

    /// Whether a raw address may be in use when `inst`, a call or a return, hands control to another function.
    pub(in crate::escape) fn hands_on_address(&self, inst: Inst<'ir>) -> bool {
        self.has_stored_address || self.given_addresses.contains(&inst)
    }

    /// Follows a call that was rebuilt.
    pub(in crate::escape) fn replace_call(&mut self, old: Call<'ir>, new: Call<'ir>) {
        if self.given_addresses.remove(&old.inst()) {
            self.given_addresses.insert(new.inst());
        }
    }

    /// The latest instruction, up to `limit` in its block, before which an allocation may go.
    /// `floor` is an instruction that it must follow.
    pub(in crate::escape) fn latest(
        &self,
        limit: Inst<'ir>,
        floor: Inst<'ir>,
        budget: &mut Budget,
    ) -> Option<Inst<'ir>> {
        // Nothing may come between a required tail call and its return.
        let follows_tail_call = limit.previous().is_some_and(is_required_tail_call);
        let can_insert = limit != floor && !follows_tail_call && limit.block().insertion_point().is_some();
        if can_insert && self.is_quiet_from(limit, budget) {
            return Some(limit);
        }
        let earlier = std::iter::successors(limit.previous(), |inst| inst.previous());
        earlier
            .take_while(|&inst| limit != floor && inst != floor && budget.spend(1).is_some())
            .find(|inst| inst.as_call().is_some_and(|call| self.expects_collection(call)))
    }

    /// Whether every path from `start` reaches a safepoint or return with the heap untouched.
    fn is_quiet_from(&self, start: Inst<'ir>, budget: &mut Budget) -> bool {
        let mut entered = HandleSet::default();
        let mut pending = List::from_slice(&[start]);
        for _ in 0..MOST_QUIET_INSTRUCTIONS {
            let Some(inst) = pending.pop() else { return true };
            if inst.as_call().is_some_and(|call| self.expects_collection(call)) {
                continue;
            }
            if !self.is_quiet(inst) || budget.spend(1).is_none() {
                return false;
            }
            match inst.next() {
                Some(next) => pending.push(next),
                None => {
                    let successors = inst.block().successors().into_iter();
                    pending.extend(successors.filter(|&next| entered.insert(next)).filter_map(|next| next.first()));
                }
            }
        }
        false
    }

    fn is_quiet(&self, inst: Inst<'ir>) -> bool {
        let is_private = |address: Value<'_>| {
            !is_gc_pointer(address.ty())
                && matches!(address.underlying_object().kind(), Kind::Alloca | Kind::Argument | Kind::GlobalVariable)
        };
        // Reading through a tracked pointer keeps its object alive.
        let is_readable = |address: Value<'_>| is_gc_pointer(address.ty()) || is_private(address);
        let Some(call) = inst.as_call() else {
            return match inst.kind() {
                Kind::Load if inst.metadata(MetadataKind::INVARIANT_LOAD).is_some() => true,
                Kind::Load if holds_reference(inst.ty()) && !self.is_rooted_memory(inst.operand(0)) => false,
                Kind::Load => is_readable(inst.operand(0)),
                Kind::Store => is_private(inst.operand(1)),
                Kind::Ret | Kind::Resume => !self.writes_callers_references && !self.is_given_address(inst),
                Kind::LandingPad | Kind::CatchPad | Kind::CleanupPad | Kind::CatchSwitch => false,
                _ => !inst.may_read_memory() && !inst.may_write_memory(),
            };
        };
        use LlvmIntrinsic::*;
        match Callee::of(call) {
            Callee::Julia(Intrinsic::Typeof | Intrinsic::GcPreserveBegin | Intrinsic::GcPreserveEnd) => true,
            Callee::Llvm(LifetimeStart | LifetimeEnd | Assume | Trap) => true,
            Callee::Llvm(Memset) => is_private(call.operand(0)),
            Callee::Llvm(Memcpy | Memmove) => is_private(call.operand(0)) && is_readable(call.operand(1)),
            Callee::Llvm(_) => call.memory_effects().is_empty(),
            _ => WordOp::of(call.value()).is_some_and(|it| !matches!(it, WordOp::BitsOf | WordOp::WordOf)),
        }
    }

    /// Whether the references at `address` have roots as soon as they are there.
    fn is_rooted_memory(&self, address: Value<'ir>) -> bool {
        let origin = address.underlying_object();
        match origin.as_inst().and_then(Inst::allocated_type) {
            Some(ty) => holds_reference(ty),
            None => origin.kind() != Kind::Argument || is_gc_pointer(origin.ty()) || !self.writes_callers_references,
        }
    }

    /// Whether a call or return may get a plain pointer into an object, or to memory that one owns.
    fn is_given_address(&self, inst: Inst<'ir>) -> bool {
        let may_be_owned = |pointer: Value<'ir>| {
            let origin = pointer.underlying_object();
            match origin.kind() {
                Kind::Load => !origin.operand(0).underlying_object().kind().is_constant(),
                Kind::Call => origin.as_call().and_then(Call::intrinsic) != Some(Intrinsic::GetPgcstack),
                kind => kind.is_instruction() && kind != Kind::Alloca,
            }
        };
        let count = inst.as_call().map_or(inst.operand_count(), Call::argument_count);
        let mut pointers =
            inst.operands().take(count as usize).filter(|it| it.ty().is_pointer() && !is_gc_pointer(it.ty()));
        self.hands_on_address(inst) || pointers.any(may_be_owned)
    }

    /// Root placement takes any unknown call for a safepoint, but a front end may know better. This
    /// accepts only calls that it must expect to collect.
    fn expects_collection(&self, call: Call<'ir>) -> bool {
        let callee = Callee::of(call);
        let is_runtime_helper =
            |callee: Function<'_>| ["llvm.", "jl_", "ijl_"].iter().any(|prefix| callee.name_starts_with(prefix));
        let looks_managed = || {
            is_reference(call.ty())
                || call.calling_convention() == SWIFT_CONVENTION
                || call.attribute(Place::Function, Attr::NoReturn).is_some()
                || call.callee().is_some_and(|callee| !is_runtime_helper(callee))
                    && call.arguments().any(|argument| is_reference(argument.ty()))
        };
        match (callee.collects(call), callee) {
            (Collects::Never, _) => false,
            (Collects::Surely, Callee::Julia(_)) => true,
            (_, Callee::Julia(intrinsic)) => intrinsic.is_generic_call() && !self.has_stored_address,
            _ => looks_managed() && !self.is_given_address(call.inst()),
        }
    }
}

/// An allocation that sank among the calls that have a handler would unwind past that, if it failed.
fn may_skip_handler(function: Function<'_>, cx: &PassContext<'_>) -> bool {
    cx.runtime().collector().is_some_and(|collector| collector.allocator_unwinds())
        && function.blocks().any(|block| block.terminator().kind() == Kind::Invoke)
}

/// Whether the thread may be in a state in which it must not allocate, for part of the function, or
/// a fence may be what publishes an object's fields to other threads.
fn pins_allocations(function: Function<'_>) -> bool {
    function.instructions().any(|inst| match inst.as_call() {
        Some(call) => call.callee().is_some_and(|callee| STATE_SWITCHES.iter().any(|name| callee.is_named(name))),
        None if inst.kind() == Kind::Fence => !inst.is_single_threaded() && inst.ordering() != Ordering::Acquire,
        // Julia's inline switch is an atomic store of one byte of the thread's state.
        None => {
            inst.kind() == Kind::Store
                && inst.ordering() != Ordering::NotAtomic
                && inst.operand(0).ty().int_width() == Some(8)
                && !holds_gc_pointer(inst.operand(1).ty())
        }
    })
}

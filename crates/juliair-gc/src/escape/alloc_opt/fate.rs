//! Deciding what becomes of one allocation.

use juliair_core::{PassContext, RemarkKind};

use super::REMARKS;
use super::facts::Facts;
use super::plain_data::may_keep_copied_references;
use crate::contract::parameters::may_get_references;
use crate::escape::allocation::Allocation;
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Role};
use crate::escape::fields::Layout;
use crate::escape::remarks::{leaves_function, line};

pub(super) enum Fate<'ir> {
    Stay(Obstacle),
    /// Nothing reads the object.
    Remove,
    /// Every access is to a known field, so each field gets its own slot.
    Split(Layout<'ir>),
    /// The object keeps its layout: that of an array of references, or of plain bytes.
    Move {
        as_references: bool,
    },
}

/// Why an object stays on the heap.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    Escapes(EscapeReason),
    UnusualReference,
    /// The collector finds references on the stack by type, so a slot holds those alone or none.
    MixedContents,
    /// A `musttail` call, which pops the stack first, may be given its address.
    TailCall,
    /// It is given bytes that may be references and gives them back, and the stack would keep them as numbers.
    CopiedReferences,
    /// It would take more of the stack than a function may that can be called recursively.
    TooLarge,
}

impl Obstacle {
    /// Whether removing another object could take the obstacle away.
    pub(super) fn is_store(self) -> bool {
        matches!(self, Self::Escapes(EscapeReason::Stored))
    }
}

impl<'ir> Fate<'ir> {
    pub(super) fn report(&self, allocation: Allocation<'ir>, cx: &PassContext<'ir>) {
        let ((kind, name, text), call) = (self.remark(), allocation.call.inst());
        cx.remark(kind, REMARKS, name, call, |remark| remark.text(text).field("GC Allocation", line(call)));
    }

    /// The kind, name and opening words of Julia's remark.
    fn remark(&self) -> (RemarkKind, &'static str, &'static str) {
        let missed = |text| (RemarkKind::Missed, "Escaped", text);
        match self {
            Self::Remove => (RemarkKind::Passed, "Dead Allocation", "GC allocation removed "),
            Self::Split(_) => (RemarkKind::Passed, "Stack Split Allocation", "GC allocation split on stack "),
            Self::Move { .. } => (RemarkKind::Passed, "Stack Move Allocation", "GC allocation moved to stack "),
            Self::Stay(Obstacle::Escapes(EscapeReason::Thrown | EscapeReason::Returned)) => {
                missed("GC allocation has error or was returned ")
            }
            Self::Stay(Obstacle::Escapes(_) | Obstacle::TailCall | Obstacle::TooLarge) => {
                missed("GC allocation escaped ")
            }
            Self::Stay(Obstacle::UnusualReference | Obstacle::CopiedReferences) => {
                missed("GC allocation has unusual object reference, unable to move to stack ")
            }
            Self::Stay(Obstacle::MixedContents) => missed(
                "GC allocation could not be split since it contains both boxed and unboxed values, \
                 unable to move to stack ",
            ),
        }
    }

    pub(super) fn of(
        allocation: Allocation<'ir>,
        uses: &EscapeAnalysis<'ir>,
        exact_fields: bool,
        facts: &mut Facts<'_, 'ir>,
    ) -> Self {
        if let Some(reason) = uses.escapes().map(|(_, reason)| reason).min_by_key(|&reason| leaves_function(reason)) {
            return Self::Stay(Obstacle::Escapes(reason));
        }
        // The elements of a `Memory` are reached through a pointer that is loaded from it.
        let is_exposed = uses.exposes_address() || allocation.is_memory && uses.is_read();
        let keeps_others_alive = uses.is_preserved() && uses.holds_references();
        if !(is_exposed || uses.is_read() || keeps_others_alive) {
            return Self::Remove;
        }
        let layout = Layout::of(uses.sites.iter(), facts.cx.module(), exact_fields);
        if layout.has_unusual_reference {
            return Self::Stay(Obstacle::UnusualReference);
        }
        if may_keep_copied_references(allocation, uses, facts.cx) {
            return Self::Stay(Obstacle::CopiedReferences);
        }
        if !is_exposed && !layout.has_unknown_access && super::split::keeps_atomics_aligned(uses, &layout) {
            let fits = facts.room.fits(layout.slot_bytes(), facts.function);
            return if fits { Self::Split(layout) } else { Self::Stay(Obstacle::TooLarge) };
        }
        // References that are copied in as bytes show only in the barrier or bundle that goes with them.
        let may_hold_references = layout.has_references
            || uses.with_role(Role::Barrier).any(|barrier| barrier.operand == 0)
            || allocation.call.bundles().any(|bundle| bundle.tag() == "julia.gc_alloc_ptr_offsets");
        if may_hold_references && is_exposed || layout.has_references && layout.has_bits {
            return Self::Stay(Obstacle::MixedContents);
        }
        if uses.with_role(Role::Address).any(|address| may_get_references(address.inst.value(), facts.cx)) {
            return Self::Stay(Obstacle::CopiedReferences);
        }
        if is_exposed && facts.limits().has_required_tail_call {
            return Self::Stay(Obstacle::TailCall);
        }
        if !facts.room.fits(allocation.stack_size().map_or(u64::MAX, u64::from), facts.function) {
            return Self::Stay(Obstacle::TooLarge);
        }
        Self::Move { as_references: layout.has_references }
    }
}

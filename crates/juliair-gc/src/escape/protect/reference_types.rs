//! Keeping LLVM from forgetting where stack memory has references.
//!
//! SROA cuts an `alloca` at the bounds of its accesses, and may make bytes of a piece that is only copied:
//! `{ i64, [2 x ref] }` between two `memcpy`s becomes `[24 x i8]`, which root placement takes for numbers. A store of
//! null to each reference is an access with a type, so the pieces keep theirs.

use juliair_core::PassContext;
use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::ir::{Builder, Function, Inst, List};

use crate::contract::copies::{Bytes, copied_from, is_poison_for_reference, is_word_copy};
use crate::contract::pointers::PointerUse;
use crate::contract::references::{holds_reference, reference_offsets};

/// An `alloca` with more references is kept in one piece.
const MOST_STORES: usize = 64;

/// Returns whether the function changed.
pub(super) fn keep<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> bool {
    // SROA looks no further than the entry block.
    let entry = function.entry().into_iter().flat_map(|entry| entry.instructions());
    let allocas: List<_> = entry.filter(|inst| inst.allocated_type().is_some_and(holds_reference)).collect();
    let mut has_changed = false;
    for alloca in allocas {
        if let Some(copies) = Copies::of(alloca, cx) {
            has_changed |= copies.keep_types(alloca, cx);
        }
    }
    has_changed
}

/// How an `alloca` gets and gives references without their type.
#[derive(Default)]
struct Copies<'ir> {
    /// Each with its offset, if that is constant.
    incoming: List<(Inst<'ir>, Option<i64>)>,
    has_outgoing: bool,
    /// Whether a copy is volatile or of a variable length, so that SROA does not cut it at the references.
    has_indivisible: bool,
    /// Whether a call gets the address. That stops SROA, unless the call is inlined.
    is_passed: bool,
}

impl<'ir> Copies<'ir> {
    /// `None` if the places of the references may hold garbage, as they do in the data of a struct that Julia has split.
    fn of(alloca: Inst<'ir>, cx: &PassContext<'ir>) -> Option<Self> {
        let mut copies = Self::default();
        let mut pending = List::from_slice(&[(alloca.value(), Some(0_i64))]);
        while let Some((pointer, offset)) = pending.pop() {
            for site in pointer.uses() {
                let user = site.user().as_inst()?;
                let used = PointerUse::of(user, site.index(), cx.module());
                match used {
                    // A value has one such operand, so none is met twice.
                    PointerUse::Offsets(step) => {
                        pending.push((user.value(), offset.zip(step).and_then(|(offset, by)| offset.checked_add(by))));
                    }
                    PointerUse::CopiesTo => match copied_from(user.operand(1), user.function(), cx) {
                        Bytes::Harmless => {}
                        Bytes::ReferencesIfLoaded => return None,
                        _ => copies.incoming.push((user, offset)),
                    },
                    // What it is merged with may be copied from.
                    PointerUse::CopiesFrom | PointerUse::Merges => copies.has_outgoing = true,
                    PointerUse::Writes { value, .. } if is_poison_for_reference(user.operand(value), cx) => {
                        let bytes = used.bytes(user, offset, cx.module())?;
                        if references_in(alloca, cx).is_some_and(|all| all.iter().any(|it| bytes.contains(it))) {
                            return None;
                        }
                    }
                    PointerUse::Passes { .. } => copies.is_passed = true,
                    _ => {}
                }
                let is_copy = matches!(used, PointerUse::CopiesTo | PointerUse::CopiesFrom);
                copies.has_indivisible |= is_copy && (user.is_volatile() || user.operand(2).as_u64().is_none());
            }
        }
        Some(copies)
    }

    fn keep_types(&self, alloca: Inst<'ir>, cx: &PassContext<'ir>) -> bool {
        let is_at_risk = match cx.has(Behaviour::INLINES_LATE) {
            false => !self.incoming.is_empty() && self.has_outgoing && !self.is_passed,
            true => !self.incoming.is_empty() || self.is_passed,
        };
        if !is_at_risk && self.incoming.is_empty() {
            return false;
        }
        let (module, references) = (cx.module(), references_in(alloca, cx));
        let mut has_changed = is_at_risk;
        for &(copy, offset) in &self.incoming {
            let is_reference = references.as_ref().zip(offset).is_some_and(|(all, offset)| all.contains(&offset));
            has_changed |= is_reference && retype_word(copy, cx);
        }
        if !is_at_risk {
            return has_changed;
        }
        let at = Builder::after(alloca).with_location(None);
        match references.filter(|_| !self.has_indivisible) {
            Some(references) => {
                let null = module.pointer_type(address_space::TRACKED).null();
                for offset in references {
                    let alignment = alloca.alignment().min(1 << offset.trailing_zeros().min(32));
                    at.store(null, at.offset_bytes(alloca.value(), offset), alignment);
                }
            }
            // A write of a length that SROA does not know covers the whole, and `instcombine` deletes this one.
            None => _ = at.memset(alloca.value(), module.int(8, 0), at.freeze(module.size_type().null()), 1),
        }
        true
    }
}

fn references_in<'ir>(alloca: Inst<'ir>, cx: &PassContext<'ir>) -> Option<Vec<i64>> {
    reference_offsets(alloca.allocated_type()?, alloca.operand(0).as_u64()?, cx.module(), MOST_STORES)
}

/// Replaces a copy of one reference by a load and a store. LLVM would give those an integer's type.
fn retype_word<'ir>(copy: Inst<'ir>, cx: &PassContext<'ir>) -> bool {
    let module = cx.module();
    if !is_word_copy(copy, module) {
        return false;
    }
    let at = Builder::before(copy);
    at.store(at.load(module.pointer_type(address_space::TRACKED), copy.operand(1), 1).value(), copy.operand(0), 1);
    cx.erase(copy);
    true
}

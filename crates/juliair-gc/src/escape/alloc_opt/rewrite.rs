//! What every rewrite does with the uses that only concern the collector, and plain removal.

use crate::contract::barriers::is_slot;
use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attributes, Builder, Call, Inst, Place, Value};

use super::Optimiser;
use crate::escape::allocation::Allocation;
use crate::escape::analysis::{EscapeAnalysis, Role, Site, Via, preserve_ends};

impl<'ir> Optimiser<'_, 'ir> {
    pub(super) fn remove(&mut self, allocation: Allocation<'ir>, uses: &EscapeAnalysis<'ir>) {
        for site in &uses.sites {
            match site.role {
                Role::Store => {
                    self.release(site.inst.operand(0));
                    self.cx.erase(site.inst);
                }
                Role::Fill => self.cx.erase(site.inst),
                _ => self.detach(site, allocation.tag()),
            }
        }
        erase_derived_pointers(uses.sites.iter(), self.cx);
    }

    /// Takes an object that the collector will no longer see out of a use that does not access it.
    pub(super) fn detach(&mut self, site: &Site<'ir>, tag: Value<'ir>) {
        let cx = self.cx;
        let Some(call) = site.inst.as_call().filter(|call| !call.is_erased()) else { return };
        match site.role {
            Role::Hint => cx.erase(site.inst),
            Role::Typeof => replace_by_pointer(site.inst, tag, cx),
            Role::Barrier => detach_from_barrier(call, site.operand, cx),
            Role::Roots | Role::Owner => clear_operand(call, site.operand),
            Role::Preserve => {
                call.set_attributes(Attributes::default());
                clear_operand(call, site.operand);
                if is_wide(call) {
                    self.thinned.insert(call);
                } else {
                    erase_if_idle(call, cx);
                }
            }
            _ => {}
        }
    }
}

/// Whether a call has so many operands that going through them for each one that goes would be quadratic.
pub(super) fn is_wide(call: Call<'_>) -> bool {
    call.operand_count() > 64
}

/// Makes an operand null, without the attributes that it would then break.
pub(super) fn clear_operand(call: Call<'_>, index: u32) {
    call.set_operand(index, call.operand(index).ty().null());
    let place = Place::Parameter(index);
    for attribute in call.attributes().at(place) {
        call.set_attributes(call.attributes().without(call.function().module(), place, attribute));
    }
}

/// Deletes a preserve region that has only constants left.
pub(super) fn erase_if_idle<'ir>(begin: Call<'ir>, cx: &PassContext<'ir>) {
    if begin.arguments().all(|argument| argument.kind().is_constant()) {
        preserve_ends(begin.value()).for_each(|end| cx.erase(end));
        if !begin.is_used() {
            cx.erase(begin.inst());
        }
    }
}

/// A barrier goes with its parent. Where the object is a child, the other children still need it.
fn detach_from_barrier<'ir>(barrier: Call<'ir>, operand: u32, cx: &PassContext<'ir>) {
    let Some(intrinsic) = barrier.intrinsic() else { return };
    let takes_null = intrinsic != Intrinsic::WriteBarrier;
    if operand == 0 || is_slot(intrinsic, operand) || !takes_null && barrier.argument_count() == 2 {
        cx.erase(barrier.inst());
    } else if takes_null || barrier.operand(0).ty() != barrier.operand(operand).ty() {
        clear_operand(barrier, operand);
    } else {
        // An object is never younger than itself.
        barrier.set_operand(operand, barrier.operand(0));
    }
}

/// Replaces an instruction that yields a pointer, whatever its address space.
pub(super) fn replace_by_pointer<'ir>(inst: Inst<'ir>, pointer: Value<'ir>, cx: &PassContext<'ir>) {
    let space = inst.ty().address_space().unwrap_or_default();
    inst.replace_uses_with(Builder::before(inst).to_address_space(pointer, space));
    cx.erase(inst);
}

/// Erases the casts and GEPs of the object, once nothing else uses them.
pub(super) fn erase_derived_pointers<'a, 'ir: 'a>(
    sites: impl DoubleEndedIterator<Item = &'a Site<'ir>>,
    cx: &PassContext<'ir>,
) {
    for site in sites.rev().filter(|site| site.role == Role::Derives && site.via == Via::Object) {
        cx.erase(site.inst);
    }
}

//! Keeping the writes to an object that a `longjmp` may jump over.
//!
//! LLVM sees no edge from a call back to `setjmp`. If it knows that nothing else has an object's address, it deletes a
//! store that only the handler reads, and forwards an older one there. So the address is made known: any call may then
//! read and write the object, `setjmp` among them.

use juliair_core::ir::{Attr, Builder, Call, Inst, Kind, Place};

use super::Optimiser;
use super::stack::prologue;
use crate::contract::references::is_reference;
use crate::optimize::escape::{EscapeAnalysis, EscapeReason, Role, Site};
use crate::optimize::regions::Regions;

impl<'ir> Optimiser<'_, 'ir> {
    /// Gives each new object that needs it an empty preserve region, which LLVM takes for a call that may keep the
    /// address, and which our passes see through. Returns whether there was any.
    pub(super) fn publish_heap_objects(&mut self) -> bool {
        if !self.limits().returns_twice() {
            return false;
        }
        let is_new = |call: &Call<'ir>| {
            call.kind() == Kind::Call
                && is_reference(call.ty())
                && call.attribute(Place::Return, Attr::NoAlias).is_some()
        };
        let mut objects: Vec<_> =
            self.function.instructions().filter_map(|inst| inst.as_call()).filter(is_new).collect();
        objects.retain(|object| self.may_be_written_and_jumped_over(object.inst()));
        let Some(regions) = Regions::new(self.cx.module()) else { return false };
        for object in &objects {
            let at = Builder::after(object.inst()).with_location(object.location());
            regions.end(at, regions.begin(at, &[object.value()]));
        }
        !objects.is_empty()
    }

    fn may_be_written_and_jumped_over(&mut self, object: Inst<'ir>) -> bool {
        let limits = self.limits.as_ref().expect("the limits are known");
        if !limits.may_precede_second_return(object, &mut self.order) {
            return false;
        }
        let uses = EscapeAnalysis::of(object);
        let start = self.order.position(object);
        let mut is_early = |site: &Site<'ir>| {
            site.inst.block() == object.block()
                && !limits.returns_twice_in(object.block(), start..self.order.position(site.inst), &mut self.order)
        };
        let mut may_write_late = false;
        for site in &uses.sites {
            match site.role {
                Role::Preserve if is_early(site) => return false,
                Role::Address | Role::Escapes(EscapeReason::Stored | EscapeReason::Merged | EscapeReason::Other) => {
                    may_write_late = true;
                }
                Role::Escapes(EscapeReason::Passed | EscapeReason::Thrown) => may_write_late |= !is_early(site),
                _ => may_write_late |= site.writes() && !is_early(site),
            }
        }
        may_write_late
    }

    /// Does the same for a stack slot, whose writes through a raw address cannot be made volatile.
    pub(super) fn publish_slot(&mut self, slot: Inst<'ir>, allocation: Inst<'ir>) {
        let limits = self.limits.as_ref().expect("the slot's lifetime has been found");
        if limits.may_precede_second_return(allocation, &mut self.order) {
            let scratch = prologue(self.function).alloca(slot.ty(), None);
            Builder::before(allocation).store(slot.value(), scratch.value(), 0).set_volatile(true);
        }
    }
}

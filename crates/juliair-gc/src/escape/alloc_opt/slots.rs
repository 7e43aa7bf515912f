//! Stack slots that stand for single fields, and sending an object's accesses to them.

use juliair_core::ir::{Attr, Builder, Inst, Place, Type, Value};

use super::rewrite::Rewriter;
use super::stack::{assumed_alignment, make_volatile, redeclare};
use crate::escape::analysis::{Role, Site};
use crate::escape::fields::{Field, covered_range};

pub(super) struct Slot<'ir> {
    pub(super) field: Field<'ir>,
    pub(super) alloca: Inst<'ir>,
    pub(super) ty: Type<'ir>,
}

impl<'ir> Slot<'ir> {
    /// The address of a value of type `ty`, at an offset in the object.
    fn address(&self, offset: u32, ty: Type<'ir>, here: Builder<'ir>) -> Value<'ir> {
        let (module, bytes) = (here.module(), u64::from(offset - self.field.start));
        let index = |number: u64| [module.int(32, number.cast_signed())];
        match module.alloc_size(ty) {
            _ if bytes == 0 => self.alloca.value(),
            Some(stride) if bytes.is_multiple_of(stride) => {
                here.inbounds_gep(ty, self.alloca.value(), &index(bytes / stride))
            }
            _ => here.inbounds_gep(module.int_type(8), self.alloca.value(), &index(bytes)),
        }
    }

    /// The same access, to this slot. No other thread can see that, so a load or store needs no ordering.
    fn access(&self, site: &Site<'ir>) -> Inst<'ir> {
        let (here, offset) = (Builder::before(site.inst), offset_of(site));
        let module = here.module();
        let ty = site.accessed_type().unwrap_or(module.int_type(8));
        let address = self.address(offset, ty, here);
        let alignment = kept_alignment(offset - self.field.start, assumed_alignment(site));
        self.alloca.set_alignment(alignment.max(self.alloca.alignment()));
        match site.role {
            Role::Load => {
                let load = here.load(ty, address, alignment);
                site.inst.replace_uses_with(load.value());
                load
            }
            Role::Store => here.store(site.inst.operand(0), address, alignment),
            _ => {
                site.inst.set_operand(site.operand, address);
                if let Some(copy) = site.inst.as_call() {
                    copy.add_attributes(
                        Place::Parameter(site.operand),
                        &[module.number_attribute(Attr::Align, alignment)],
                    );
                    redeclare(copy);
                }
                site.inst
            }
        }
    }

    /// The part of a fill that lies in this slot. A reference is filled whole, with zeros.
    fn fill(&self, site: &Site<'ir>, start: u32, end: u32) -> Inst<'ir> {
        let here = Builder::before(site.inst);
        if self.field.has_reference {
            return here.store(self.ty.null(), self.alloca.value(), 0);
        }
        let (module, start, end) = (here.module(), start.max(self.field.start), end.min(self.field.end));
        let address = self.address(start, module.int_type(8), here);
        here.memset(address, site.inst.operand(1), module.int(64, (end - start).into()), 0).inst()
    }
}

/// How much of an access's alignment it still has in a slot that is aligned to suit it.
pub(in crate::escape) fn kept_alignment(offset_in_slot: u32, assumed: u64) -> u64 {
    if offset_in_slot == 0 { assumed } else { assumed.min(1 << offset_in_slot.trailing_zeros()) }
}

/// The offset of an access that has a field.
pub(super) fn offset_of(site: &Site<'_>) -> u32 {
    site.offset.unwrap_or_default().cast_unsigned()
}

impl<'ir> Rewriter<'_, 'ir> {
    /// Sends an access to `slots`, which ascend. A write to a field that has no slot is dropped.
    pub(super) fn redirect(&mut self, site: &Site<'ir>, slots: &[Slot<'ir>], is_volatile: impl Fn(&Slot<'ir>) -> bool) {
        let range = covered_range(site, self.cx.module()).unwrap_or_default();
        let from = slots.partition_point(|slot| slot.field.end <= range.start);
        if site.role == Role::Store {
            self.worklist.release(site.inst.operand(0));
        }
        let mut is_kept = false;
        for slot in slots[from..].iter().take_while(|slot| slot.field.start < range.end) {
            let access =
                if site.role == Role::Fill { slot.fill(site, range.start, range.end) } else { slot.access(site) };
            is_kept = access == site.inst;
            if is_volatile(slot) {
                make_volatile(access);
            }
        }
        if !is_kept {
            self.cx.erase(site.inst);
        }
    }
}

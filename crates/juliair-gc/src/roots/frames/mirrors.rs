//! Emitting the reloads of a mirror, and the clearing of memory that the collector may read.

use juliair_core::PassContext;
use juliair_core::dialect::address_space;
use juliair_core::ir::{Builder, Kind, List};

use super::frame::Frame;
use crate::contract::calls::returns_twice;
use crate::roots::analysis::stack::{Clearing, Mirror};

impl<'ir> Mirror<'ir> {
    pub(super) fn emit(&self, frame: &Frame<'_, 'ir>, first_slot: u32) {
        // A refresh may follow a write to another area of the group, which this one need not dominate.
        if let Some(alloca) = self.base.as_inst() {
            let clearing = alloca.next().expect("the memory has been cleared");
            alloca.move_before(frame.creation.inst());
            clearing.move_before(frame.creation.inst());
        }
        for (write, lanes) in &self.refreshes {
            let places: List<Builder<'ir>> = match write.kind() {
                Kind::Invoke => write.block().successors().into_iter().map(Builder::at_start).collect(),
                _ => List::from_slice(&[Builder::after(*write)]),
            };
            for at in places {
                let at = at.with_location(None);
                for lane in lanes.clone() {
                    let reference = at.module().pointer_type(address_space::TRACKED);
                    let object = at.load(reference, at.offset_bytes(self.base, self.offsets[lane]), 1);
                    // LLVM would take the memory to hold what it did at the first return.
                    object.set_volatile(write.as_call().is_some_and(returns_twice));
                    frame.store(at, first_slot + lane as u32, || object.value());
                }
            }
        }
    }
}

impl<'ir> Clearing<'ir> {
    pub(super) fn emit(&self, cx: &PassContext<'ir>) {
        let (module, alloca) = (cx.module(), self.area.base.as_inst().expect("a parameter is not cleared"));
        for &marker in self.lifetime_markers.iter().filter(|marker| !marker.is_erased()) {
            cx.erase(marker);
        }
        let at = Builder::after(alloca).with_location(None);
        let element = module.size_type().constant(module.alloc_size(self.area.ty).unwrap_or(0).cast_signed());
        let bytes = at.binary(Kind::Mul, at.resize_unsigned(alloca.operand(0), element.ty()), element);
        at.memset(alloca.value(), module.int(8, 0), bytes, alloca.alignment());
    }
}

//! Slots that repeat the references among other data on the stack, and are refreshed after each write there.
//!
//! The collector may read a mirror at any time, so the memory starts as zeros and loses its lifetime markers.

use std::ops::Range;

use juliair_core::PassContext;
use juliair_core::dialect::address_space;
use juliair_core::ir::{Builder, Inst, Kind, List, Value};

use super::areas::Area;
use crate::contract::calls::returns_twice;
use crate::late::frame::Frame;

pub(in crate::late) struct Mirror<'ir> {
    pub(super) base: Value<'ir>,
    /// The offset of each reference, ascending.
    pub(in crate::late) offsets: Vec<i64>,
    /// The instructions after which some of them may have changed, with their indices.
    pub(in crate::late) refreshes: Vec<(Inst<'ir>, Range<usize>)>,
}

impl<'ir> Mirror<'ir> {
    pub(in crate::late) fn emit(&self, frame: &Frame<'_, 'ir>, first_slot: u32) {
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

/// An `alloca` that must start as zeros, since what lay on the stack before could otherwise become a root.
pub(in crate::late) struct Clearing<'ir> {
    pub(super) area: Area<'ir>,
    pub(super) lifetime_markers: Vec<Inst<'ir>>,
}

impl<'ir> Clearing<'ir> {
    pub(in crate::late) fn emit(&self, cx: &PassContext<'ir>) {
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

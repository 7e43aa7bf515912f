//! The first slots of a frame, which tell the collector of exposed stack memory and of pinned objects.
//!
//! Each object of each preserve region has a slot of its own, from the region's start to an end. So nothing here needs a
//! dataflow, and a region that does not end on some path keeps its objects until the function returns.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::dialect::address_space::TRACKED;
use juliair_core::ir::{Builder, Call, Inst, Kind, List, Value};

use super::frame::Frame;
use crate::contract::frames::PREFIX_COUNTS;
use crate::roots::analysis::preserve::regions_with_safepoints;
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::stack::{Exposed, References};

pub(super) struct Prefix<'ir> {
    ranges: u64,
    /// The start of each region that has a safepoint in it, with the indices of the arguments that are objects.
    regions: Vec<(Call<'ir>, List<u32>)>,
    /// Whether the collector is told which those are. One that moves nothing, or cannot pin, only keeps them alive.
    pins: bool,
}

impl<'ir> Prefix<'ir> {
    pub(super) fn new(scan: &Scan<'ir>, exposed: &[Exposed<'ir>], cx: &PassContext<'ir>) -> Self {
        let count = |memory: &Exposed<'ir>| match &memory.references {
            References::Runs(runs) => runs.len() as u64,
            References::Dynamic { .. } => 1,
        };
        let is_object = |value| !scan.objects.known_bases(value).is_empty();
        let with_objects = |begin: Call<'ir>| {
            (begin, (0..begin.argument_count()).filter(|&index| is_object(begin.operand(index))).collect())
        };
        let regions: Vec<_> =
            regions_with_safepoints(scan, |_| true, cx).into_iter().map(|it| with_objects(it.0)).collect();
        let pins = !regions.is_empty() && cx.runtime().moves_objects() && cx.runtime().can_pin();
        Self { ranges: exposed.iter().map(count).sum(), regions, pins }
    }

    /// Whether the collector must read it otherwise than as plain slots.
    pub(super) fn is_marked(&self) -> bool {
        self.ranges > 0 || self.pins
    }

    fn first_preserved(&self) -> u64 {
        if self.is_marked() { u64::from(PREFIX_COUNTS) + 2 * self.ranges } else { 0 }
    }

    pub(super) fn slots(&self) -> u64 {
        self.first_preserved() + self.regions.iter().map(|region| region.1.len() as u64).sum::<u64>()
    }

    /// The memory has been cleared, and the operands of regions reloaded.
    pub(super) fn emit(&self, scan: &Scan<'ir>, exposed: &[Exposed<'ir>], frame: &Frame<'_, 'ir>) {
        let is_fixed = |memory: &&Exposed<'ir>| matches!(memory.references, References::Runs(_));
        for alloca in exposed.iter().filter(is_fixed).filter_map(|memory| memory.base.as_inst()) {
            [alloca, clearing_of(alloca)].into_iter().for_each(|inst| inst.move_before(frame.creation.inst()));
        }
        let start = Builder::after(frame.creation.inst());
        let (module, mut slot) = (start.module(), PREFIX_COUNTS);
        let number = |count: u64| module.size_type().constant(count.cast_signed());
        if self.is_marked() {
            frame.store(start, 0, || number(self.ranges));
            frame.store(start, 1, || number(if self.pins { self.slots() - self.first_preserved() } else { 0 }));
        }
        let mut describe = |at: Builder<'ir>, address: Value<'ir>, count: Value<'ir>| {
            frame.store(at, slot, || at.to_address_space(address, 0));
            frame.store(at, slot + 1, || count);
            slot += 2;
            slot - 1
        };
        for Exposed { base, references } in exposed {
            match references {
                References::Runs(runs) => {
                    for &(offset, count) in runs {
                        describe(start, start.offset_bytes(*base, offset), number(count));
                    }
                }
                References::Dynamic { per_element, ends } => {
                    let at = Builder::after(clearing_of(base.as_inst().expect("only an `alloca` is dynamic")));
                    let elements = at.resize_unsigned(base.operand(0), module.size_type());
                    let length = describe(at, *base, at.binary(Kind::Mul, elements, number(*per_element)));
                    ends.iter().for_each(|&end| frame.store(Builder::before(end), length, || number(0)));
                }
            }
        }
        self.hold_preserved(scan, frame);
    }

    fn hold_preserved(&self, scan: &Scan<'ir>, frame: &Frame<'_, 'ir>) {
        let mut slots = self.first_preserved() as u32..;
        for (begin, objects) in &self.regions {
            // A jump may come back into a region that has ended.
            let is_end = |user: &Call<'ir>| {
                user.intrinsic() == Some(Intrinsic::GcPreserveEnd) && scan.first_returning_twice.is_none()
            };
            let ends: List<_> = begin.users().filter_map(Value::as_call).filter(is_end).collect();
            for (&index, slot) in objects.iter().zip(&mut slots) {
                let at = Builder::before(begin.inst());
                frame.store(at, slot, || begin.operand(index));
                for end in ends.iter().filter(|end| scan.cfg.id(end.block()).is_some()) {
                    frame.store(Builder::before(end.inst()), slot, || at.module().pointer_type(TRACKED).null());
                }
            }
        }
    }
}

/// The `memset` that follows an exposed `alloca`, after any arithmetic on its size.
fn clearing_of(alloca: Inst<'_>) -> Inst<'_> {
    let mut later = std::iter::successors(alloca.next(), |inst| inst.next());
    later
        .find(|inst| inst.kind() == Kind::Call && inst.operand(0) == alloca.value())
        .expect("the memory has been cleared")
}

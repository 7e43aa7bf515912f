//! Which slots of a frame are live where.
//!
//! Every root that is needed after a safepoint is loaded from its slot, so a slot is live exactly where a load of it can
//! come before the next store. It then holds a reference on every path, and has been live at each safepoint since it was
//! stored. So a map names no slot that holds garbage, and nothing needs to be cleared. A function that keeps an object
//! alive without using it again, as in a preserve region, [stays linked](crate::contract::frames::LINKED).

use std::collections::BTreeSet;

use juliair_core::analysis::Cfg;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Function, HandleMap, Inst, Kind, Place};

use crate::contract::frames::ZEROED_WHEN_PUSHED;

/// A larger frame stays linked, which keeps the time and the table linear.
const MOST_SLOTS: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct SlotSet([u64; MOST_SLOTS / 64]);

impl SlotSet {
    pub(super) fn contains(self, slot: usize) -> bool {
        self.0[slot / 64] >> (slot % 64) & 1 == 1
    }

    fn set(&mut self, slot: usize, is_member: bool) {
        self.0[slot / 64] = self.0[slot / 64] & !(1 << (slot % 64)) | u64::from(is_member) << (slot % 64);
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub(super) fn iter(self) -> impl Iterator<Item = usize> {
        let in_word = move |index: usize| {
            let rests = std::iter::successors(Some(self.0[index]), |bits| Some(bits & bits.wrapping_sub(1)));
            rests.take_while(|&bits| bits != 0).map(move |bits| index * 64 + bits.trailing_zeros() as usize)
        };
        (0..self.0.len()).flat_map(in_word)
    }
}

#[derive(Clone, Copy)]
enum Event {
    Load(usize),
    Store(usize),
    Zeroing,
    Safepoint,
}

/// A function's frame, and what is live in it.
#[derive(Default)]
pub(super) struct Slots<'ir> {
    pub(super) count: usize,
    /// The calls that create, link and unlink it.
    pub(super) upkeep: Vec<Call<'ir>>,
    /// The calls that give a slot's address.
    pub(super) addresses: Vec<(Call<'ir>, usize)>,
    pub(super) dead_stores: Vec<Inst<'ir>>,
    /// Where it is zeroed, with the slots that may be loaded before they are stored to.
    pub(super) zeroings: Vec<(Inst<'ir>, SlotSet)>,
    pub(super) live_at: HandleMap<Inst<'ir>, SlotSet>,
}

impl<'ir> Slots<'ir> {
    /// `None` if the frame is too large, or more is done with it than loading and storing single slots.
    pub(super) fn of(function: Function<'ir>, safepoints: &[Call<'ir>]) -> Option<Self> {
        let mut slots = Self::default();
        let mut events: HandleMap<_, _> = safepoints.iter().map(|call| (call.inst(), Event::Safepoint)).collect();
        for (call, callee) in function.calls_made() {
            let has = |key| call.string_attribute(Place::Function, key).is_some();
            match callee.intrinsic() {
                Some(Intrinsic::GetGcFrameSlot) => {
                    let slot = call.operand(1).as_u64().filter(|&slot| slot < MOST_SLOTS as u64)? as usize;
                    for site in call.uses() {
                        let user = site.user().as_inst()?;
                        let event = match (user.kind(), site.index()) {
                            (Kind::Load, _) if user.ty().is_pointer() => Event::Load(slot),
                            (Kind::Store, 1) if user.operand(0).ty().is_pointer() => Event::Store(slot),
                            _ => return None,
                        };
                        events.insert(user, event);
                    }
                    slots.count = slots.count.max(slot + 1);
                    slots.addresses.push((call, slot));
                }
                Some(intrinsic @ (Intrinsic::NewGcFrame | Intrinsic::PushGcFrame | Intrinsic::PopGcFrame)) => {
                    if has(ZEROED_WHEN_PUSHED) != (intrinsic == Intrinsic::NewGcFrame) {
                        events.insert(call.inst(), Event::Zeroing);
                    }
                    slots.upkeep.push(call);
                }
                _ => {}
            }
        }
        slots.solve(&Cfg::new(function), &events);
        Some(slots)
    }

    fn solve(&mut self, cfg: &Cfg<'ir>, events: &HandleMap<Inst<'ir>, Event>) {
        let in_block = |id| cfg.block(id).instructions().filter_map(|inst| Some((inst, *events.get(&inst)?))).collect();
        let events: Vec<Vec<_>> = cfg.ids().map(in_block).collect();
        let step = |live: &mut SlotSet, event| match event {
            Event::Load(slot) => live.set(slot, true),
            Event::Store(slot) => live.set(slot, false),
            Event::Zeroing => *live = SlotSet::default(),
            Event::Safepoint => {}
        };
        let mut at_start = vec![SlotSet::default(); cfg.len()];
        let at_end = |at_start: &[SlotSet], id| {
            cfg.successors(id).iter().fold(SlotSet::default(), |live, next| live.union(at_start[next.index()]))
        };
        let mut pending: BTreeSet<_> = cfg.ids().collect();
        while let Some(id) = pending.pop_last() {
            let mut live = at_end(&at_start, id);
            events[id.index()].iter().rev().for_each(|&(_, event)| step(&mut live, event));
            if std::mem::replace(&mut at_start[id.index()], live) != live {
                pending.extend(cfg.predecessors(id));
            }
        }
        for id in cfg.ids() {
            let mut live = at_end(&at_start, id);
            for &(inst, event) in events[id.index()].iter().rev() {
                match event {
                    Event::Store(slot) if !live.contains(slot) => self.dead_stores.push(inst),
                    Event::Zeroing => self.zeroings.push((inst, live)),
                    Event::Safepoint => _ = self.live_at.insert(inst, live),
                    _ => {}
                }
                step(&mut live, event);
            }
        }
    }
}

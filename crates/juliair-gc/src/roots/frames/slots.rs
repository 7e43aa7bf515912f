//! Giving each demanded object a frame slot. Two share one if no safepoint demands both.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::roots::analysis::demand::Demand;
use crate::roots::analysis::lists::Lists;
use crate::roots::analysis::objects::ObjectId;
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::sets::Set;

/// How many slots with a gap one object tries. Giving up costs only a slot.
const GAPS_TRIED: usize = 64;
const NO_SLOT: u32 = u32::MAX;

pub(crate) struct Slots {
    of_object: Vec<u32>,
    pub(crate) count: u32,
    /// The first slots each belong to one object, and are never cleared: a resident, or one that is demanded at a call
    /// that returns twice. The second return comes from any later call, where the object may look dead.
    pub(crate) reserved: u32,
}

impl Slots {
    pub(crate) fn new(scan: &Scan<'_>, demand: &Demand, residents: &[ObjectId]) -> Self {
        let mut slots = Self { of_object: vec![NO_SLOT; scan.objects.len()], count: 0, reserved: 0 };
        for id in residents {
            slots.of_object[id.index()] = slots.reserved;
            slots.reserved += 1;
        }
        let mut seen = Set::EMPTY;
        for (_, &demanded) in std::iter::zip(&scan.safepoints, &demand.at_safepoint).filter(|pair| pair.0.returns_twice)
        {
            demand.sets.each_not_in(demanded, seen, |id| {
                if slots.of_object[id as usize] == NO_SLOT {
                    slots.of_object[id as usize] = slots.reserved;
                    slots.reserved += 1;
                }
            });
            seen = demanded;
        }
        slots.count = slots.reserved;
        slots.share_the_rest(demand);
        slots
    }

    fn of(&self, id: ObjectId) -> Option<u32> {
        Some(self.of_object[id.index()]).filter(|&slot| slot != NO_SLOT)
    }

    /// The slot of a member of a demand.
    pub(crate) fn of_demanded(&self, id: u32) -> u32 {
        self.of_object[id as usize]
    }

    /// Sweeps the safepoints in order, and books each object when it is first demanded.
    fn share_the_rest(&mut self, demand: &Demand) {
        let runs = runs_of_demand(demand, self.of_object.len());
        let mut assignment = Assignment::default();
        let mut previous = Set::EMPTY;
        let mut newcomers = Vec::new();
        for (position, &demanded) in (0..).zip(&demand.at_safepoint) {
            let shared_slot =
                |slots: &Self, id| slots.of(ObjectId(id)).and_then(|slot| slot.checked_sub(slots.reserved));
            demand.sets.each_not_in(previous, demanded, |id| {
                if let Some(slot) = shared_slot(self, id) {
                    assignment.vacate(slot, position);
                }
            });
            demand.sets.each_not_in(demanded, previous, |id| match shared_slot(self, id) {
                Some(slot) => assignment.occupy(slot),
                None if self.of(ObjectId(id)).is_none() => newcomers.push(id as usize),
                None => {}
            });
            for id in newcomers.drain(..).rev() {
                self.of_object[id] = self.reserved + assignment.book(runs.get(id));
            }
            previous = demanded;
        }
        self.count += assignment.bookings.len() as u32;
    }
}

/// For each object, the runs of consecutive safepoints that demand it.
pub(super) fn runs_of_demand(demand: &Demand, objects: usize) -> Lists<Range<u32>> {
    let mut starts = vec![0; objects];
    let mut runs = Vec::new();
    let mut previous = Set::EMPTY;
    for (position, &demanded) in (0..).zip(demand.at_safepoint.iter().chain([&Set::EMPTY])) {
        demand.sets.each_not_in(previous, demanded, |id| runs.push((id, starts[id as usize]..position)));
        demand.sets.each_not_in(demanded, previous, |id| starts[id as usize] = position);
        previous = demanded;
    }
    Lists::new(objects, runs)
}

/// The shared slots at one position of the sweep.
#[derive(Default)]
struct Assignment {
    /// For each slot, the runs that start after they were booked, from start to end.
    bookings: Vec<BTreeMap<u32, u32>>,
    /// Empty now and from now on.
    free: BTreeSet<u32>,
    /// Empty now, and booked for later.
    in_gap: BTreeSet<u32>,
}

impl Assignment {
    fn vacate(&mut self, slot: u32, position: u32) {
        let is_booked = self.bookings[slot as usize].range(position..).next().is_some();
        if is_booked { &mut self.in_gap } else { &mut self.free }.insert(slot);
    }

    fn occupy(&mut self, slot: u32) {
        self.in_gap.remove(&slot);
    }

    /// The lowest slot that is empty during `runs`, of which the first starts now.
    fn book(&mut self, runs: &[Range<u32>]) -> u32 {
        let fallback = self.free.first().copied().unwrap_or(self.bookings.len() as u32);
        let fits = |slot: &u32| {
            let booked = &self.bookings[*slot as usize];
            runs.iter().all(|run| booked.range(..run.end).next_back().is_none_or(|(_, &end)| end <= run.start))
        };
        let slot = self.in_gap.range(..fallback).copied().take(GAPS_TRIED).find(fits).unwrap_or(fallback);
        if !self.in_gap.remove(&slot) && !self.free.remove(&slot) {
            self.bookings.push(BTreeMap::new());
        }
        self.bookings[slot as usize].extend(runs[1..].iter().map(|run| (run.start, run.end)));
        slot
    }
}

//! Which objects need a root at each safepoint: the live and the preserved, less those
//! that the callee roots or that others among them keep alive.

use juliair_core::PassContext;

use super::holders::Holders;
use super::liveness::live_at_safepoints;
use super::objects::{Lifetime, ObjectId};
use super::plan::PreservePolicy;
use super::preserve::OpenRegions;
use super::scan::Scan;
use super::sets::{Draft, Set, Sets};

pub(crate) struct Demand {
    pub(crate) sets: Sets,
    pub(crate) at_safepoint: Vec<Set>,
    /// The local objects that are used during or after each safepoint.
    pub(crate) live: Vec<Set>,
}

impl Demand {
    pub(super) fn nothing(scan: &Scan<'_>) -> Self {
        let nothing = vec![Set::EMPTY; scan.safepoints.len()];
        Self { sets: Sets::new(scan.objects.len()), at_safepoint: nothing.clone(), live: nothing }
    }

    /// Every live object, as where nothing holds another.
    pub(super) fn of_live(scan: &Scan<'_>) -> Self {
        let mut sets = Sets::new(scan.objects.len());
        let live = live_at_safepoints(scan, &mut sets, &[]);
        Self { sets, at_safepoint: live.clone(), live }
    }

    pub(super) fn new<'ir>(scan: &Scan<'ir>, cx: &PassContext<'ir>, preserved: PreservePolicy) -> Self {
        if scan.region_count() == 0 && scan.objects.defined().all(|id| scan.objects[id].lifetime != Lifetime::Local) {
            return Self::nothing(scan);
        }
        let (mut sets, trusts_holders) = (Sets::new(scan.objects.len()), preserved == PreservePolicy::RootedUnlessHeld);
        let regions = OpenRegions::new(scan, cx);
        let live = live_at_safepoints(scan, &mut sets, &regions.revived);
        if scan.region_count() == 0 && live.iter().all(|set| set.is_empty()) {
            return Self { sets, at_safepoint: live.clone(), live };
        }
        let holders = Holders::new(scan, cx);
        let mut cursor = Cursor::new(scan, &holders, trusts_holders);
        let (mut was_live, mut was_open, mut demanded) = (Set::EMPTY, Set::EMPTY, Draft::default());
        let mut at_safepoint = Vec::with_capacity(live.len());
        for (index, (&live, &open)) in std::iter::zip(&live, &regions.at_safepoint).enumerate() {
            // Adding before removing keeps a long chain of holders from being let go and taken again.
            sets.each_not_in(live, was_live, |id| cursor.update(ObjectId(id), |state| state.is_live = true));
            regions.sets.each_not_in(open, was_open, |region| cursor.preserve(region, 1));
            regions.sets.each_not_in(was_open, open, |region| cursor.preserve(region, -1));
            sets.each_not_in(was_live, live, |id| cursor.update(ObjectId(id), |state| state.is_live = false));
            for id in cursor.touched.drain(..) {
                sets.set(&mut demanded, id.0, cursor.states[id.index()].is_demanded(trusts_holders));
            }
            let rooted = scan.callee_rooted(index).iter().filter(|id| cursor.states[id.index()].preservers == 0);
            let all = sets.keep(&demanded);
            at_safepoint.push(sets.without(all, rooted.map(|id| id.0)));
            (was_live, was_open) = (live, open);
        }
        Self { sets, at_safepoint, live }
    }
}

#[derive(Clone, Copy)]
struct ObjectState {
    is_live: bool,
    /// The open regions that name it.
    preservers: u32,
    /// How many of its holders are not alive; never 0 if it has none.
    missing_holders: u32,
}

impl ObjectState {
    fn is_alive(self) -> bool {
        self.is_live || self.preservers > 0 || self.missing_holders == 0
    }

    fn is_demanded(self, trusts_holders: bool) -> bool {
        if self.missing_holders > 0 {
            self.is_live || self.preservers > 0
        } else {
            self.preservers > 0 && !trusts_holders
        }
    }
}

/// The state of every object at one safepoint. Moving it costs as much as changes.
struct Cursor<'a, 'ir> {
    scan: &'a Scan<'ir>,
    holders: &'a Holders,
    trusts_holders: bool,
    states: Vec<ObjectState>,
    /// Objects for which [`ObjectState::is_demanded`] has changed.
    touched: Vec<ObjectId>,
    flipped: Vec<ObjectId>,
}

impl<'a, 'ir> Cursor<'a, 'ir> {
    fn new(scan: &'a Scan<'ir>, holders: &'a Holders, trusts_holders: bool) -> Self {
        let state = |id| ObjectState {
            is_live: false,
            preservers: 0,
            missing_holders: holders.holders.get(id).len().max(1) as u32,
        };
        let states = (0..scan.objects.len()).map(state).collect();
        Self { scan, holders, trusts_holders, states, touched: Vec::new(), flipped: Vec::new() }
    }

    fn preserve(&mut self, region: u32, change: i32) {
        for &id in self.scan.preserved_by(region) {
            if self.scan.objects[id].lifetime < if self.trusts_holders { Lifetime::Call } else { Lifetime::Permanent } {
                self.update(id, |state| state.preservers = state.preservers.wrapping_add_signed(change));
            }
        }
    }

    fn update(&mut self, id: ObjectId, change: impl Fn(&mut ObjectState)) {
        self.change(id, change);
        while let Some(holder) = self.flipped.pop() {
            let step = if self.states[holder.index()].is_alive() { -1 } else { 1 };
            for &held in self.holders.held.get(holder.index()) {
                self.change(held, |state| state.missing_holders = state.missing_holders.wrapping_add_signed(step));
            }
        }
    }

    fn change(&mut self, id: ObjectId, change: impl Fn(&mut ObjectState)) {
        let state = &mut self.states[id.index()];
        let before = *state;
        change(state);
        if before.is_demanded(self.trusts_holders) != state.is_demanded(self.trusts_holders) {
            self.touched.push(id);
        }
        if before.is_alive() != state.is_alive() {
            self.flipped.push(id);
        }
    }
}

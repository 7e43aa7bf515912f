//! Objects that stay in their slots from their definitions on.
//!
//! A safepoint on a side path, such as the slow path of an allocation, stores what it demands by itself, so that the
//! usual path stores nothing. With N objects live across N such paths that is quadratic. Past a budget, an object that
//! many safepoints demand is therefore stored once, in a slot of its own.

use juliair_core::ir::{Inst, Kind};

use super::slots::{Slots, runs_of_demand};
use super::updates::{SlotValue, Update, UpdateSite};
use crate::roots::analysis::demand::Demand;
use crate::roots::analysis::objects::ObjectId;
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::sets::{Draft, Set};

/// How many safepoints may demand an object that is no resident, once the budget is spent.
const MOST_DEMANDS: usize = 8;

/// The budget.
pub(super) fn most_updates(scan: &Scan<'_>) -> usize {
    (1 << 14) + MOST_DEMANDS * (scan.objects.len() + scan.safepoints.len())
}

pub(super) struct Residents<'ir> {
    pub(super) objects: Vec<ObjectId>,
    /// For each, the instruction before which it is stored.
    sites: Vec<Inst<'ir>>,
}

impl<'ir> Residents<'ir> {
    /// Chooses them, and takes them out of `demand`.
    pub(super) fn take_from(demand: &mut Demand, scan: &Scan<'ir>) -> Self {
        let runs = runs_of_demand(demand, scan.objects.len());
        let is_much_demanded =
            |id: &ObjectId| runs.get(id.index()).iter().flat_map(Clone::clone).nth(MOST_DEMANDS).is_some();
        let with_site = |id| Some((id, after_definition(scan, id)?));
        let (objects, sites): (Vec<_>, _) =
            scan.objects.defined().filter(is_much_demanded).filter_map(with_site).unzip();

        let (mut previous, mut others, mut changes) = (Set::EMPTY, Draft::default(), Vec::new());
        for demanded in &mut demand.at_safepoint {
            demand.sets.each_not_in(*demanded, previous, |id| changes.push((id, true)));
            demand.sets.each_not_in(previous, *demanded, |id| changes.push((id, false)));
            for (id, is_member) in
                changes.drain(..).filter(|change| objects.binary_search(&ObjectId(change.0)).is_err())
            {
                demand.sets.set(&mut others, id, is_member);
            }
            previous = std::mem::replace(demanded, demand.sets.keep(&others));
        }
        Self { objects, sites }
    }

    pub(super) fn updates(&self, slots: &Slots) -> impl Iterator<Item = Update<'ir>> {
        std::iter::zip(&self.objects, &self.sites).map(|(&id, &site)| Update {
            site: UpdateSite::Before(site),
            slot: slots.of_demanded(id.0),
            contents: SlotValue::Object(id),
        })
    }
}

/// The first instruction before which the object is there on every path; none for the result of an `invoke` that shares
/// its next block.
fn after_definition<'ir>(scan: &Scan<'ir>, id: ObjectId) -> Option<Inst<'ir>> {
    let definition = scan.objects[id].value.as_inst()?;
    match definition.kind() {
        Kind::Phi => definition.block().insertion_point(),
        Kind::Invoke => {
            let next = scan.cfg.successors(scan.objects[id].block)[0];
            scan.cfg.block(next).insertion_point().filter(|_| scan.cfg.predecessors(next).len() == 1)
        }
        _ => definition.next(),
    }
}

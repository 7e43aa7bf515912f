//! Objects that stay in their slots from their definitions on.
//!
//! A safepoint on a side path, such as the slow path of an allocation, stores what it demands by itself, so that the
//! usual path stores nothing. With N objects live across N such paths that is quadratic. Past a budget, an object that
//! many safepoints demand is therefore stored once, in a slot of its own.

use juliair_core::ir::Kind;

use super::slots::runs_of_demand;
use crate::roots::analysis::demand::Demand;
use crate::roots::analysis::objects::ObjectId;
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::sets::{Draft, Set};

/// How many safepoints may demand an object that is no resident, once the budget is spent.
pub(super) const MOST_DEMANDS: usize = 8;

/// The budget.
pub(super) fn most_updates(scan: &Scan<'_>) -> usize {
    (1 << 14) + MOST_DEMANDS * (scan.objects.len() + scan.safepoints.len())
}

/// Takes the objects that over `most` safepoints demand out of `demand`, and returns them in ascending order.
pub(super) fn take_residents(demand: &mut Demand, scan: &Scan<'_>, most: usize) -> Vec<ObjectId> {
    let runs = runs_of_demand(demand, scan.objects.len());
    let is_much_demanded = |id: ObjectId| runs.get(id.index()).iter().flat_map(Clone::clone).nth(most).is_some();
    let residents: Vec<_> = scan.objects.defined().filter(|&id| is_much_demanded(id) && has_place(scan, id)).collect();

    let (mut previous, mut others, mut changes) = (Set::EMPTY, Draft::default(), Vec::new());
    for demanded in &mut demand.at_safepoint {
        demand.sets.each_not_in(*demanded, previous, |id| changes.push((id, true)));
        demand.sets.each_not_in(previous, *demanded, |id| changes.push((id, false)));
        for (id, is_member) in changes.drain(..) {
            demand.sets.set(&mut others, id, is_member && residents.binary_search(&ObjectId(id)).is_err());
        }
        previous = std::mem::replace(demanded, demand.sets.keep(&others));
    }
    residents
}

/// Whether code can go right after the object's definition, and nowhere else.
fn has_place(scan: &Scan<'_>, id: ObjectId) -> bool {
    let object = &scan.objects[id];
    match object.value.kind() {
        Kind::Phi => scan.cfg.block(object.block).insertion_point().is_some(),
        Kind::Invoke => scan.cfg.predecessors(scan.cfg.successors(object.block)[0]).len() == 1,
        kind => kind != Kind::CallBr,
    }
}

//! When slots are written: before a safepoint, where its demand differs from the previous ones'.

use juliair_core::analysis::BlockId;
use juliair_core::ir::Inst;

use super::demand::Demand;
use super::objects::ObjectId;
use super::scan::Scan;
use super::sets::{Set, Sets};
use super::slots::Slots;

/// A store to the frame.
#[derive(Clone, Copy)]
pub(super) struct Update<'ir> {
    pub(super) before: Inst<'ir>,
    pub(super) slot: u32,
    /// What to store; null if there is none.
    pub(super) object: Option<ObjectId>,
}

/// Stores each object as late as possible. With `clears`, empties a slot once its object is no
/// longer demanded.
pub(super) fn plan_updates<'ir>(
    scan: &Scan<'ir>,
    demand: &mut Demand,
    slots: &Slots,
    clears: bool,
) -> Vec<Update<'ir>> {
    let at_start = stored_at_block_starts(scan, &mut demand.sets, &demand.at_safepoint);
    let slot_of = |id| slots.of(ObjectId(id)).expect("a demanded object has a slot");
    let mut last_stored_at = vec![usize::MAX; slots.count as usize];
    let mut updates = Vec::new();
    for block in scan.cfg.ids() {
        let mut stored = at_start[block.index()];
        for index in scan.safepoints_in(block) {
            let (before, demanded) = (scan.safepoints[index].call.inst(), demand.at_safepoint[index]);
            if clears {
                demand.sets.each_not_in(demanded, stored, |id| last_stored_at[slot_of(id) as usize] = index);
                demand.sets.each_not_in(stored, demanded, |id| {
                    let slot = slot_of(id);
                    if slot >= slots.pinned && last_stored_at[slot as usize] != index {
                        updates.push(Update { before, slot, object: None });
                    }
                });
            }
            demand.sets.each_not_in(demanded, stored, |id| {
                updates.push(Update { before, slot: slot_of(id), object: Some(ObjectId(id)) });
            });
            stored = demanded;
        }
    }
    updates
}

/// For each block, the objects that the last safepoint on every path to it demands.
fn stored_at_block_starts(scan: &Scan<'_>, sets: &mut Sets, demanded: &[Set]) -> Vec<Set> {
    let cfg = &scan.cfg;
    let last_demand = |block: BlockId| scan.safepoints_in(block).last().map(|index| demanded[index]);
    let mut at_start = vec![Set::EMPTY; cfg.len()];
    // A block that has no safepoint and has not been visited constrains nothing yet.
    let mut at_end: Vec<Option<Set>> = cfg.ids().map(last_demand).collect();
    let mut revisits = std::collections::BTreeSet::new();
    let mut unvisited = cfg.ids();
    let mut visited = 0;
    while let Some(block) = unvisited.next().inspect(|_| visited += 1).or_else(|| revisits.pop_first()) {
        let known = cfg.predecessors(block).iter().filter_map(|predecessor| at_end[predecessor.index()]);
        let stored = known.reduce(|all, set| sets.intersection(all, set)).unwrap_or_default();
        at_start[block.index()] = sets.keep(stored);
        if last_demand(block).is_none() && !at_end[block.index()].is_some_and(|old| sets.are_equal(old, stored)) {
            at_end[block.index()] = Some(stored);
            revisits.extend(cfg.successors(block).iter().filter(|successor| successor.index() < visited));
        }
    }
    at_start
}

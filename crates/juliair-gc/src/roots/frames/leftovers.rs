//! Clearing each slot that may still hold a dead object, so that an object dies at its last use.
//!
//! [`plan_updates`](super::updates::plan_updates) clears only what is sure to be in its slot. That leaves behind what
//! was stored before a loop, such as the head of a stream that the loop walks.

use std::collections::BTreeSet;

use super::extent::FrameExtent;
use super::slots::Slots;
use super::updates::{SlotValue, Update, UpdateSite};
use crate::contract::calls::is_required_tail_call;
use crate::roots::analysis::demand::Demand;
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::sets::{Draft, Set, Sets};

/// The clears of a function are at most this many for each object and safepoint. Past that, dead objects stay longer.
const CLEARS_PER_SITE: usize = 8;

/// `is_cleared` says whether a block's safepoints are worth it.
pub(super) fn clear_leftovers<'ir>(
    scan: &Scan<'ir>,
    demand: &Demand,
    slots: &Slots,
    extent: &FrameExtent<'ir>,
    is_cleared: impl Fn(usize) -> bool,
) -> Vec<Update<'ir>> {
    let mut sets = Sets::new(slots.count as usize);
    let in_use = slots_in_use(demand, slots, &mut sets);
    let at_start = filled_at_block_starts(scan, extent, &in_use, &mut sets);
    let (mut clears, mut left) = (Vec::new(), CLEARS_PER_SITE * (scan.objects.len() + scan.safepoints.len()));
    for block in scan.cfg.ids().filter(|block| extent.has_frame[block.index()] && is_cleared(block.index())) {
        let mut filled = at_start[block.index()];
        for index in scan.safepoints_in(block) {
            let call = scan.safepoints[index].call.inst();
            let Some(count) = sets.count_not_in(filled, in_use[index], left) else { return clears };
            if !is_required_tail_call(call) {
                left -= count;
                let clear = |slot| Update { site: UpdateSite::Before(call), slot, contents: SlotValue::Null };
                sets.each_not_in(filled, in_use[index], |slot| clears.push(clear(slot)));
            }
            filled = in_use[index];
        }
    }
    clears
}

/// For each safepoint, the shared slots of what it demands.
fn slots_in_use(demand: &Demand, slots: &Slots, sets: &mut Sets) -> Vec<Set> {
    let (mut previous, mut in_use) = (Set::EMPTY, Draft::default());
    let advance = |&demanded: &Set| {
        for (set, other, is_used) in [(previous, demanded, false), (demanded, previous, true)] {
            demand.sets.each_not_in(set, other, |id| {
                let slot = slots.of_demanded(id);
                sets.set(&mut in_use, slot, is_used && slot >= slots.reserved);
            });
        }
        previous = demanded;
        sets.keep(&in_use)
    };
    demand.at_safepoint.iter().map(advance).collect()
}

/// For each block, the slots that the last safepoint on some path to it has left filled.
fn filled_at_block_starts(scan: &Scan<'_>, extent: &FrameExtent<'_>, in_use: &[Set], sets: &mut Sets) -> Vec<Set> {
    let cfg = &scan.cfg;
    let mut at_start = vec![Set::EMPTY; cfg.len()];
    let mut pending: BTreeSet<_> = cfg.ids().filter(|block| extent.has_frame[block.index()]).collect();
    while let Some(block) = pending.pop_first() {
        let at_end = scan.safepoints_in(block).last().map_or(at_start[block.index()], |index| in_use[index]);
        for &next in cfg.successors(block).iter().filter(|next| extent.has_frame[next.index()]) {
            let mut filled = Draft::from(at_start[next.index()]);
            sets.unite(&mut filled, at_end);
            let filled = sets.keep(&filled);
            if !sets.are_equal(filled, std::mem::replace(&mut at_start[next.index()], filled)) {
                pending.insert(next);
            }
        }
    }
    at_start
}

//! Which objects the next safepoint is sure to demand. Storing one early costs no path anything,
//! and serves several safepoints or every turn of a loop at once.

use std::collections::BTreeSet;

use juliair_core::analysis::BlockId;

use crate::roots::analysis::demand::Demand;
use crate::roots::analysis::scan::{Event, Scan};
use crate::roots::analysis::sets::{Set, Sets};

/// For each block, what the next safepoint demands on every path, of what is defined by then.
/// Paths that throw count only where there is no other.
pub(crate) struct Anticipation {
    pub(crate) at_start: Vec<Set>,
    pub(crate) at_end: Vec<Set>,
}

impl Anticipation {
    pub(crate) fn new(scan: &Scan<'_>, demand: &mut Demand, never_returns: &[bool]) -> Self {
        let (cfg, sets) = (&scan.cfg, &mut demand.sets);
        // `None` constrains nothing: no path from there has been seen to reach a safepoint or an exit.
        let mut at_start: Vec<Option<Set>> = vec![None; cfg.len()];
        for block in cfg.ids() {
            let first = scan.safepoints_in(block).next();
            at_start[block.index()] = first.map(|index| defined_before(scan, sets, block, demand.at_safepoint[index]));
        }
        let mut at_end = vec![Set::EMPTY; cfg.len()];
        let (mut unvisited, mut revisits) = (cfg.ids().rev(), BTreeSet::new());
        while let Some(block) = unvisited.next().or_else(|| revisits.pop_last()) {
            let index = block.index();
            let counted =
                cfg.successors(block).iter().filter(|next| never_returns[index] || !never_returns[next.index()]);
            let common = sets.common(counted.filter_map(|next| at_start[next.index()]));
            let Some(common) = common.or(cfg.successors(block).is_empty().then_some(Set::EMPTY)) else { continue };
            at_end[index] = common;
            if scan.safepoints_in(block).is_empty() {
                let known = defined_before(scan, sets, block, common);
                if !at_start[index].is_some_and(|old| sets.are_equal(old, known)) {
                    at_start[index] = Some(known);
                    revisits.extend(cfg.predecessors(block).iter().filter(|from| from.index() >= unvisited.len()));
                }
            }
        }
        Self { at_start: at_start.into_iter().map(Option::unwrap_or_default).collect(), at_end }
    }
}

/// `objects` less those that `block` defines.
fn defined_before(scan: &Scan<'_>, sets: &mut Sets, block: BlockId, objects: Set) -> Set {
    let defined = scan.events(block).iter().filter_map(|event| match *event {
        Event::Define(id) => Some(id.0),
        _ => None,
    });
    sets.without(objects, defined)
}

//! Which preserve regions are open at each safepoint.
//!
//! A region is open where its beginning dominates and some path has not yet ended it. A region need
//! not end at all: Julia emits no end on a path that throws or leaves early.

use juliair_core::PassContext;
use juliair_core::analysis::BlockId;
use juliair_core::ir::Call;

use super::objects::ObjectId;
use super::scan::{Event, Scan};
use super::sets::{Draft, Set, Sets};
use crate::contract::calls::is_required_tail_call;

pub(crate) struct OpenRegions {
    pub(crate) sets: Sets,
    pub(crate) at_safepoint: Vec<Set>,
    /// Objects that must live to the end of a block: it has ended their region, and joins a path
    /// that has not. Were they freed between, a dangling pointer would be stored after the join.
    pub(crate) revived: Vec<(BlockId, ObjectId)>,
}

impl OpenRegions {
    pub(crate) fn new<'ir>(scan: &Scan<'ir>, cx: &PassContext<'ir>) -> Self {
        let mut open = Self {
            sets: Sets::new(scan.region_count()),
            at_safepoint: vec![Set::EMPTY; scan.safepoints.len()],
            revived: Vec::new(),
        };
        if scan.region_count() > 0 {
            open.fill(scan, cx);
        }
        open
    }

    fn fill<'ir>(&mut self, scan: &Scan<'ir>, cx: &PassContext<'ir>) {
        let (cfg, sets) = (&scan.cfg, &mut self.sets);
        let (mut at_start, mut at_end) = (Vec::with_capacity(cfg.len()), Vec::<Set>::with_capacity(cfg.len()));
        for block in cfg.ids() {
            let predecessors = cfg.predecessors(block);
            let earlier = predecessors.iter().filter_map(|predecessor| at_end.get(predecessor.index()));
            let mut open = Draft::default();
            earlier.for_each(|&set| sets.unite(&mut open, set));
            let later = || predecessors.iter().filter(|predecessor| predecessor.index() >= block.index());
            if predecessors.len() > 1 && (!sets.keep(&open).is_empty() || later().next().is_some()) {
                let dominators = cx.dominators(scan.function);
                let dominator = dominators.immediate_dominator(cfg.block(block)).and_then(|found| cfg.id(found));
                let dominating = dominator.map_or(Set::EMPTY, |dominator| at_end[dominator.index()]);
                let is_reducible = later().all(|&latch| dominators.block_dominates(cfg.block(block), cfg.block(latch)));
                if is_reducible {
                    sets.intersect(&mut open, dominating);
                } else {
                    open = dominating.into();
                }
            }
            at_start.push(sets.keep(&open));
            for event in scan.events(block) {
                match *event {
                    Event::BeginPreserve(region) => sets.set(&mut open, region, true),
                    Event::EndPreserve(region) => sets.set(&mut open, region, false),
                    // The function has returned by then, and so ended every region.
                    Event::Safepoint(index) if is_required_tail_call(scan.safepoints[index as usize].call.inst()) => {}
                    Event::Safepoint(index) => self.at_safepoint[index as usize] = sets.keep(&open),
                    _ => {}
                }
            }
            at_end.push(sets.keep(&open));
        }
        for block in cfg.ids() {
            for &predecessor in cfg.predecessors(block) {
                sets.each_not_in(at_start[block.index()], at_end[predecessor.index()], |region| {
                    self.revived.extend(scan.preserved_by(region).iter().map(|&object| (predecessor, object)));
                });
            }
        }
    }
}

/// The start of each region that is open at a safepoint whose index `counts`, with the first such safepoint.
pub(crate) fn regions_with_safepoints<'ir>(
    scan: &Scan<'ir>,
    counts: impl Fn(usize) -> bool,
    cx: &PassContext<'ir>,
) -> Vec<(Call<'ir>, Call<'ir>)> {
    let open = OpenRegions::new(scan, cx);
    let (mut first_safepoints, mut previous) = (vec![None; scan.region_count()], Set::EMPTY);
    for index in (0..scan.safepoints.len()).filter(|&index| counts(index)) {
        let (safepoint, regions) = (&scan.safepoints[index], open.at_safepoint[index]);
        open.sets.each_not_in(regions, previous, |region| {
            _ = first_safepoints[region as usize].get_or_insert(safepoint.call)
        });
        previous = regions;
    }
    std::iter::zip(&scan.region_starts, first_safepoints)
        .filter_map(|(&begin, safepoint)| Some((begin, safepoint?)))
        .collect()
}

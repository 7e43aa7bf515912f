//! Which local objects are used after each safepoint.

use std::collections::BinaryHeap;

use juliair_core::analysis::BlockId;

use super::lists::Lists;
use super::objects::{Lifetime, ObjectId};
use super::scan::{Event, Scan};
use super::sets::{Draft, Set, Sets};

/// The live objects at each safepoint of `scan`, as sets in `sets`. `used_at_end` adds uses.
pub(crate) fn live_at_safepoints(scan: &Scan<'_>, sets: &mut Sets, used_at_end: &[(BlockId, ObjectId)]) -> Vec<Set> {
    let cfg = &scan.cfg;
    let is_local = |id: ObjectId| scan.objects[id].lifetime == Lifetime::Local;
    let edge_uses = used_at_end.iter().copied().chain(phi_uses(scan)).filter(|&(_, id)| is_local(id));
    let edge_uses = Lists::new(cfg.len(), edge_uses.map(|(block, id)| (block.index() as u32, id)).collect());

    let mut at_safepoint = vec![Set::EMPTY; scan.safepoints.len()];
    let mut at_start = vec![Set::EMPTY; cfg.len()];
    let mut pending = Sweeps::new(cfg.ids().collect());
    while let Some(block) = pending.next() {
        let mut live = Draft::default();
        for successor in cfg.successors(block) {
            sets.unite(&mut live, at_start[successor.index()]);
        }
        for id in edge_uses.get(block.index()) {
            sets.set(&mut live, id.0, true);
        }
        for event in scan.events(block).iter().rev() {
            match *event {
                Event::Define(id) => sets.set(&mut live, id.0, false),
                Event::Use(id) if is_local(id) => sets.set(&mut live, id.0, true),
                Event::Compare(left, right) if is_local(left) && is_local(right) => {
                    sets.set(&mut live, left.0, true);
                    sets.set(&mut live, right.0, true);
                }
                Event::Safepoint(index) => at_safepoint[index as usize] = sets.keep(&live),
                _ => {}
            }
        }
        let live = sets.keep(&live);
        if !sets.are_equal(live, at_start[block.index()]) {
            at_start[block.index()] = live;
            cfg.predecessors(block).iter().for_each(|&predecessor| pending.add(predecessor, block));
        }
    }
    at_safepoint
}

/// A phi uses each input at the end of the block that it comes from.
fn phi_uses(scan: &Scan<'_>) -> impl Iterator<Item = (BlockId, ObjectId)> {
    let objects = &scan.objects;
    let phis =
        objects.defined().filter(|&id| objects[id].is_merge).filter_map(|id| Some((id, objects[id].value.as_phi()?)));
    phis.flat_map(|(id, phi)| phi.incoming().zip(objects.inputs(id)))
        .filter_map(|((_, from), input)| Some((scan.cfg.id(from)?, input.object)))
}

/// Blocks to visit, in sweeps from the last to the first.
struct Sweeps {
    /// What is left of the first sweep, which visits every block.
    first: Vec<BlockId>,
    current: BinaryHeap<BlockId>,
    following: BinaryHeap<BlockId>,
    is_pending: Vec<bool>,
}

impl Sweeps {
    fn new(first: Vec<BlockId>) -> Self {
        Self { is_pending: vec![true; first.len()], first, current: BinaryHeap::new(), following: BinaryHeap::new() }
    }

    fn next(&mut self) -> Option<BlockId> {
        if self.first.is_empty() && self.current.is_empty() {
            std::mem::swap(&mut self.current, &mut self.following);
        }
        let block = self.first.pop().or_else(|| self.current.pop())?;
        self.is_pending[block.index()] = false;
        Some(block)
    }

    fn add(&mut self, block: BlockId, visiting: BlockId) {
        if !std::mem::replace(&mut self.is_pending[block.index()], true) {
            if block < visiting { &mut self.current } else { &mut self.following }.push(block);
        }
    }
}

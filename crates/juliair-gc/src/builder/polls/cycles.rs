//! The ways to run for ever without a poll: the cycles that are left of a function once the blocks that poll are gone.
//!
//! A tail call counts as an edge to the entry, since a chain of them may come back there.

use juliair_core::analysis::{BlockId, Cfg};

/// The strongly connected components of that graph.
pub(super) struct Cycles {
    /// By block: its component, if it is on a cycle.
    components: Vec<Option<usize>>,
}

impl Cycles {
    /// `polls` and `calls_on` are by block. `is_bounded` picks edges that are taken only so often in a row.
    pub(super) fn new(
        cfg: &Cfg<'_>,
        polls: &[bool],
        calls_on: &[bool],
        is_bounded: impl Fn(BlockId, BlockId) -> bool,
    ) -> Self {
        let (mut forward, mut backward) = (vec![Vec::new(); cfg.len()], vec![Vec::new(); cfg.len()]);
        for from in cfg.ids().filter(|from| !polls[from.index()]) {
            let targets = cfg.successors(from).iter().copied().filter(|&to| !is_bounded(from, to));
            for to in targets.chain(calls_on[from.index()].then_some(BlockId::ENTRY)).filter(|to| !polls[to.index()]) {
                forward[from.index()].push(to.index());
                backward[to.index()].push(from.index());
            }
        }

        // Kosaraju's algorithm. A root is on a cycle only if the walk comes back to it.
        let (mut components, mut is_done) = (vec![None; cfg.len()], vec![false; cfg.len()]);
        for root in postorder(&forward).into_iter().rev() {
            if is_done[root] {
                continue;
            }
            let mut pending = backward[root].clone();
            while let Some(block) = pending.pop() {
                if !std::mem::replace(&mut is_done[block], true) {
                    components[block] = Some(root);
                    pending.extend(&backward[block]);
                }
            }
            is_done[root] = true;
        }
        Self { components }
    }

    pub(super) fn contains(&self, block: BlockId) -> bool {
        self.components[block.index()].is_some()
    }

    pub(super) fn contains_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.contains(from) && self.components[from.index()] == self.components[to.index()]
    }
}

fn postorder(edges: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen, mut path) = (Vec::new(), vec![false; edges.len()], Vec::new());
    for root in 0..edges.len() {
        if !std::mem::replace(&mut is_seen[root], true) {
            path.push((root, edges[root].iter()));
        }
        while let Some((block, targets)) = path.last_mut() {
            match targets.find(|&&target| !is_seen[target]) {
                Some(&target) => {
                    is_seen[target] = true;
                    path.push((target, edges[target].iter()));
                }
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
    }
    order
}

//! Dominance between the blocks of the lowered function, whose cached tree lowering makes stale.

use juliair_core::analysis::{BlockId, Cfg};

/// Each block's interval in a preorder walk of the dominator tree.
pub(super) struct Dominance {
    position: Vec<u32>,
    size: Vec<u32>,
}

impl Dominance {
    /// The iteration of Cooper, Harvey and Kennedy.
    pub(super) fn new(cfg: &Cfg<'_>) -> Self {
        const UNKNOWN: usize = usize::MAX;
        let mut parent = vec![UNKNOWN; cfg.len()];
        parent[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in cfg.ids().skip(1) {
                // With the deepest first, many branches to one block climb the tree only once.
                let known = cfg.predecessors(block).iter().rev().map(|from| from.index());
                let common = known.filter(|&from| parent[from] != UNKNOWN).reduce(|mut a, mut b| {
                    while a != b {
                        (a, b) = (parent[a.max(b)], a.min(b));
                    }
                    a
                });
                let common = common.expect("a block follows one of its predecessors");
                changed |= std::mem::replace(&mut parent[block.index()], common) != common;
            }
        }

        let mut size = vec![1; cfg.len()];
        for block in (1..cfg.len()).rev() {
            size[parent[block]] += size[block];
        }
        let (mut position, mut next_child) = (vec![0; cfg.len()], vec![1; cfg.len()]);
        for block in 1..cfg.len() {
            position[block] = next_child[parent[block]];
            next_child[parent[block]] += size[block];
            next_child[block] = position[block] + 1;
        }
        Self { position, size }
    }

    pub(super) fn strictly_dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (start, position) = (self.position[above.index()], self.position[below.index()]);
        start < position && position < start + self.size[above.index()]
    }
}

//! The dominator tree over dense indices, with dominance frontiers.

use juliair_core::PassContext;
use juliair_core::analysis::{BlockId, Cfg, Dominators};
use juliair_core::ir::Function;
use smallvec::SmallVec;

/// A function's dominator tree as intervals, with its dominance frontiers.
pub(crate) struct Dominance<'ir> {
    pub(super) cfg: Cfg<'ir>,
    parents: Vec<BlockId>,
    /// Each block's number in a preorder of the tree, and the number after its last descendant's.
    intervals: Vec<(u32, u32)>,
    frontiers: Vec<SmallVec<[BlockId; 2]>>,
}

impl<'ir> Dominance<'ir> {
    pub(crate) fn new(function: Function<'ir>, cx: &PassContext<'ir>) -> Self {
        Self::from_tree(function, cx.dominators(function))
    }

    pub(super) fn from_tree(function: Function<'ir>, dominators: Dominators<'ir>) -> Self {
        let cfg = Cfg::new(function);
        let parent_of = |id| dominators.immediate_dominator(cfg.block(id)).and_then(|block| cfg.id(block));
        let parents: Vec<BlockId> = cfg.ids().map(|id| parent_of(id).unwrap_or(BlockId::ENTRY)).collect();

        let mut sizes = vec![1; cfg.len()];
        for id in cfg.ids().skip(1).rev() {
            sizes[parents[id.index()].index()] += sizes[id.index()];
        }
        // While a block's children are numbered, its end is the next free number.
        let mut intervals = vec![(0, 1); cfg.len()];
        for id in cfg.ids().skip(1) {
            let start = intervals[parents[id.index()].index()].1;
            intervals[parents[id.index()].index()].1 += sizes[id.index()];
            intervals[id.index()] = (start, start + 1);
        }

        let mut frontiers = vec![SmallVec::new(); cfg.len()];
        for join in cfg.ids() {
            for mut runner in cfg.predecessors(join).iter().copied() {
                while runner != parents[join.index()] && frontiers[runner.index()].last() != Some(&join) {
                    frontiers[runner.index()].push(join);
                    runner = parents[runner.index()];
                }
            }
        }
        Self { cfg, parents, intervals, frontiers }
    }

    pub(super) fn dominates(&self, first: BlockId, second: BlockId) -> bool {
        let (start, end) = self.intervals[first.index()];
        (start..end).contains(&self.intervals[second.index()].0)
    }

    /// The immediate dominator; the entry is its own.
    pub(super) fn parent(&self, block: BlockId) -> BlockId {
        self.parents[block.index()]
    }

    pub(super) fn preorder(&self, block: BlockId) -> u32 {
        self.intervals[block.index()].0
    }

    /// The first blocks, on the paths from `block`, that other paths reach too.
    pub(crate) fn frontier(&self, block: BlockId) -> &[BlockId] {
        &self.frontiers[block.index()]
    }
}

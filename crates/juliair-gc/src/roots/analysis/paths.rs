//! Which blocks lie on which kinds of path.

use juliair_core::analysis::{BlockId, Cfg};

/// For each block, the first block of its cycles, reducible or not, if it lies on any.
pub(crate) fn cycle_heads(cfg: &Cfg<'_>) -> Vec<Option<BlockId>> {
    // Taken in reverse postorder, what reaches a block and is not yet claimed is its component.
    let mut is_claimed = vec![false; cfg.len()];
    let mut heads = vec![None; cfg.len()];
    let mut pending: Vec<BlockId> = Vec::new();
    for head in cfg.ids() {
        if !std::mem::replace(&mut is_claimed[head.index()], true) {
            heads[head.index()] = cfg.predecessors(head).contains(&head).then_some(head);
            pending.push(head);
        }
        while let Some(block) = pending.pop() {
            for &predecessor in cfg.predecessors(block) {
                if !std::mem::replace(&mut is_claimed[predecessor.index()], true) {
                    (heads[head.index()], heads[predecessor.index()]) = (Some(head), Some(head));
                    pending.push(predecessor);
                }
            }
        }
    }
    heads
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

/// The blocks that a walk from those that are `start` reaches, through those that are `open`.
pub(crate) fn reached(
    cfg: &Cfg<'_>,
    direction: Direction,
    start: impl Fn(usize) -> bool,
    open: impl Fn(usize) -> bool,
) -> Vec<bool> {
    let mut is_reached: Vec<bool> = (0..cfg.len()).map(|block| start(block) && open(block)).collect();
    let mut pending: Vec<BlockId> = cfg.ids().filter(|block| is_reached[block.index()]).collect();
    while let Some(block) = pending.pop() {
        let neighbours = match direction {
            Direction::Forward => cfg.successors(block),
            Direction::Backward => cfg.predecessors(block),
        };
        let is_new = |next: &&BlockId| open(next.index()) && !std::mem::replace(&mut is_reached[next.index()], true);
        pending.extend(neighbours.iter().filter(is_new));
    }
    is_reached
}

/// The blocks on a path from one that is `member` to another, those included.
pub(crate) fn between(cfg: &Cfg<'_>, member: impl Fn(usize) -> bool) -> Vec<bool> {
    let after = reached(cfg, Direction::Forward, &member, |_| true);
    reached(cfg, Direction::Backward, &member, |block| after[block])
}

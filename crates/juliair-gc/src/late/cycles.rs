//! Which blocks can run more than once in one call.

use juliair_core::analysis::{BlockId, Cfg};

/// For each block, whether it lies on a cycle, reducible or not.
pub(super) fn blocks_on_cycles(cfg: &Cfg<'_>) -> Vec<bool> {
    // Taken in reverse postorder, what reaches a block and is not yet claimed is its component.
    let mut is_claimed = vec![false; cfg.len()];
    let mut is_on_cycle = vec![false; cfg.len()];
    let mut pending: Vec<BlockId> = Vec::new();
    for head in cfg.ids() {
        if !std::mem::replace(&mut is_claimed[head.index()], true) {
            is_on_cycle[head.index()] = cfg.predecessors(head).contains(&head);
            pending.push(head);
        }
        while let Some(block) = pending.pop() {
            for &predecessor in cfg.predecessors(block) {
                if !std::mem::replace(&mut is_claimed[predecessor.index()], true) {
                    (is_on_cycle[head.index()], is_on_cycle[predecessor.index()]) = (true, true);
                    pending.push(predecessor);
                }
            }
        }
    }
    is_on_cycle
}

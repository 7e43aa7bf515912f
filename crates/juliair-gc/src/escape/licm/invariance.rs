//! What can be computed before a loop, and what the loop is sure to run.

use juliair_core::ir::{Block, HandleSet, Inst, List, Value};

use super::Hoister;

pub(super) struct Exits<'ir> {
    /// The first instruction of each exit block that can take new ones.
    pub(super) starts: List<Inst<'ir>>,
    /// The blocks that lie on every path from the header to an exit or back to the header.
    unavoidable: HandleSet<Block<'ir>>,
}

impl<'ir> Hoister<'_, 'ir> {
    pub(super) fn exits(&mut self) -> &Exits<'ir> {
        let (the_loop, cx) = (self.the_loop, self.cx);
        self.exits.get_or_insert_with(|| {
            let dominators = cx.dominators(the_loop.function());
            let blocks = the_loop.exit_blocks();
            let header = the_loop.header();
            let last_blocks = blocks.iter().chain([&header]).flat_map(|block| block.predecessors());
            let mut common = None;
            for last in last_blocks.filter(|&block| the_loop.contains(block)) {
                let mut candidates =
                    std::iter::successors(common.or(Some(last)), |&block| dominators.immediate_dominator(block));
                common = candidates.find(|&block| dominators.block_dominates(block, last));
            }
            let above = std::iter::successors(common, |&block| dominators.immediate_dominator(block));
            Exits {
                starts: blocks.iter().filter_map(|exit| exit.insertion_point()).collect(),
                unavoidable: above.take_while(|&block| the_loop.contains(block)).collect(),
            }
        })
    }

    /// Whether no branch of the first iteration can avoid an instruction.
    pub(super) fn always_runs(&mut self, inst: Inst<'ir>) -> bool {
        inst.block() == self.the_loop.header() || self.exits().unavoidable.contains(&inst.block())
    }

    /// Hoists what computes `values`, up to the first part that cannot move, and says whether all could.
    pub(super) fn make_invariant(&mut self, mut values: impl Iterator<Item = Value<'ir>>) -> bool {
        values.all(|value| self.hoist_computation(value))
    }

    fn hoist_computation(&mut self, value: Value<'ir>) -> bool {
        // The path to the operand in hand, with the next operand of each instruction on it.
        let mut path: List<(Inst<'ir>, u32)> = List::new();
        let mut next = Some(value);
        loop {
            if let Some(inst) = next.filter(|&value| !self.the_loop.is_invariant(value)).and_then(Value::as_inst) {
                // Phis are not speculatable, so there is no cycle.
                if self.varying.contains(&inst) || inst.may_read_memory() || !inst.is_speculatable() {
                    self.varying.extend(path.into_iter().map(|(user, _)| user));
                    return false;
                }
                path.push((inst, 0));
            }
            let Some((inst, operand)) = path.last_mut() else { return true };
            next = inst.try_operand(*operand);
            *operand += 1;
            if next.is_none() {
                self.editor.move_before(*inst, self.before_loop);
                // Metadata may hold only under a branch that is left behind.
                inst.drop_metadata();
                self.changed = true;
                path.pop();
            }
        }
    }
}

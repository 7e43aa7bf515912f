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

    /// The instructions that must leave the loop, in order, for `values` to be invariant.
    pub(super) fn plan_invariance(&mut self, values: impl Iterator<Item = Value<'ir>>) -> Option<List<Inst<'ir>>> {
        let mut plan = List::new();
        let mut planned = HandleSet::default();
        // The path to the operand in hand, with the next operand of each instruction on it.
        let mut path: List<(Inst<'ir>, u32)> = List::new();
        for root in values {
            let mut next = Some(root);
            loop {
                if let Some(inst) = next.filter(|&value| !self.the_loop.is_invariant(value)).and_then(Value::as_inst)
                    && !planned.contains(&inst)
                {
                    // Phis are not speculatable, so there is no cycle.
                    if self.varying.contains(&inst) || inst.may_read_memory() || !inst.is_speculatable() {
                        self.varying.extend(path.into_iter().map(|(user, _)| user));
                        return None;
                    }
                    path.push((inst, 0));
                }
                let Some((inst, operand)) = path.last_mut() else { break };
                next = inst.try_operand(*operand);
                *operand += 1;
                if next.is_none() {
                    plan.push(*inst);
                    planned.insert(*inst);
                    path.pop();
                }
            }
        }
        Some(plan)
    }

    /// Carries out a plan. Metadata may hold only under a branch that is left behind.
    pub(super) fn make_invariant(&mut self, plan: &[Inst<'ir>]) {
        for &inst in plan {
            self.editor.move_before(inst, self.before_loop);
            inst.drop_metadata();
        }
    }
}

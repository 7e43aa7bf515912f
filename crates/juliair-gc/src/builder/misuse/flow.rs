//! A function reduced to its accesses and calls, and searches along its paths.

use std::cell::Cell;
use std::ops::Range;

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Function, HandleMap, HandleSet, Inst, Kind, List, Module};

use crate::contract::calls::{Callee, Callees, Collects};

const INITIAL_STEPS: usize = 1 << 20;
const STEPS_PER_INSTRUCTION: usize = 64;

/// An instruction that accesses memory, calls, or ends its block.
#[derive(Clone, Copy)]
pub(super) struct Step<'ir> {
    pub(super) inst: Inst<'ir>,
    pub(super) block: BlockId,
    pub(super) intrinsic: Option<Intrinsic>,
    pub(super) is_safepoint: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

/// What a search does at a step.
pub(super) enum Verdict {
    GoOn,
    EndPath,
    Found,
}

pub(super) struct Flow<'ir> {
    pub(super) module: Module<'ir>,
    pub(super) cfg: Cfg<'ir>,
    /// Of the reachable blocks, in reverse postorder.
    pub(super) steps: Vec<Step<'ir>>,
    starts: Vec<usize>,
    indices: HandleMap<Inst<'ir>, usize>,
    steps_left: Cell<usize>,
}

impl<'ir> Flow<'ir> {
    pub(super) fn new(function: Function<'ir>, leaves: &HandleSet<Function<'ir>>, module: Module<'ir>) -> Self {
        let (cfg, mut callees) = (Cfg::new(function), Callees::default());
        let (mut steps, mut starts, mut indices) = (Vec::new(), Vec::new(), HandleMap::default());
        for block in cfg.ids() {
            starts.push(steps.len());
            for inst in cfg.block(block).instructions() {
                let kind = inst.kind();
                let is_access = matches!(kind, Kind::Load | Kind::Store | Kind::AtomicRmw | Kind::CmpXchg);
                // Whatever else yields an object is a step too, since a path through it means another object.
                let may_define =
                    matches!(kind, Kind::Phi | Kind::Select | Kind::ExtractValue) && inst.ty().is_pointer();
                if is_access || may_define || kind.is_call() || inst.is_terminator() {
                    let call = inst.as_call().map(|call| (call, callees.of(call)));
                    let intrinsic = if let Some((_, Callee::Julia(intrinsic))) = call { Some(intrinsic) } else { None };
                    let is_safepoint = call.is_some_and(|(call, callee)| match callee.collects(call) {
                        Collects::Maybe => call.callee().is_none_or(|callee| !leaves.contains(&callee)),
                        collects => collects == Collects::Surely,
                    });
                    indices.insert(inst, steps.len());
                    steps.push(Step { inst, block, intrinsic, is_safepoint });
                }
            }
        }
        starts.push(steps.len());
        let steps_left = Cell::new(INITIAL_STEPS + STEPS_PER_INSTRUCTION * steps.len());
        Self { module, cfg, steps, starts, indices, steps_left }
    }

    pub(super) fn index(&self, inst: Inst<'ir>) -> Option<usize> {
        self.indices.get(&inst).copied()
    }

    pub(super) fn range(&self, block: BlockId) -> Range<usize> {
        self.starts[block.index()]..self.starts[block.index() + 1]
    }

    /// Gives the searches that follow a whole budget of their own.
    pub(super) fn renew_budget(&self) {
        self.steps_left.set(INITIAL_STEPS + STEPS_PER_INSTRUCTION * self.steps.len());
    }

    /// `None` once the budget is spent.
    pub(super) fn spend(&self, steps: usize) -> Option<()> {
        self.steps_left.set(self.steps_left.get().saturating_sub(steps));
        (self.steps_left.get() > 0).then_some(())
    }

    /// Visits the steps on the paths from `start`, which is not itself visited unless a path comes round to it. Returns
    /// the first that is found, if any is; `None` if the budget is spent.
    pub(super) fn search(
        &self,
        start: usize,
        direction: Direction,
        mut visit: impl FnMut(usize, &Step<'ir>) -> Verdict,
    ) -> Option<Option<usize>> {
        let (home, mut entered) = (self.steps[start].block, HandleSet::default());
        let mut pending = List::from_slice(&[match direction {
            Direction::Forward => (home, start + 1, self.range(home).end),
            Direction::Backward => (home, self.range(home).start, start),
        }]);
        'paths: while let Some((block, first, end)) = pending.pop() {
            for count in 0..end - first {
                let index = if direction == Direction::Forward { first + count } else { end - 1 - count };
                self.spend(1)?;
                match visit(index, &self.steps[index]) {
                    Verdict::GoOn => {}
                    Verdict::EndPath => continue 'paths,
                    Verdict::Found => return Some(Some(index)),
                }
            }
            let neighbours = match direction {
                Direction::Forward => self.cfg.successors(block),
                Direction::Backward => self.cfg.predecessors(block),
            };
            self.spend(neighbours.len())?;
            for &next in neighbours.iter().filter(|&&next| entered.insert(next)) {
                pending.push((next, self.range(next).start, self.range(next).end));
            }
        }
        Some(None)
    }
}

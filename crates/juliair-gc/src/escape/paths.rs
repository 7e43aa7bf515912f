//! Which code of a function can only throw, and which may run after which.

use juliair_core::analysis::Cfg;
use juliair_core::ir::{Block, Call, Function, HandleMap, HandleSet, Inst, Kind};

use super::budget::Budget;
use super::order::{Order, Position};
use crate::contract::calls::returns_twice;

/// The blocks of a function from which it cannot return.
pub(super) struct ThrowingPaths<'ir> {
    may_return: HandleSet<Block<'ir>>,
    /// Whether any call may come back to a `setjmp` of this function.
    pub(super) has_setjmp: bool,
}

impl<'ir> ThrowingPaths<'ir> {
    pub(super) fn of(function: Function<'ir>) -> Self {
        let cfg = Cfg::new(function);
        let never_returns = cfg.blocks_that_never_return();
        Self {
            may_return: cfg.ids().filter(|id| !never_returns[id.index()]).map(|id| cfg.block(id)).collect(),
            has_setjmp: function.stack_sensitive_calls().into_iter().any(returns_twice),
        }
    }

    /// Whether the function never returns once it is in `block`.
    pub(super) fn contains(&self, block: Block<'ir>) -> bool {
        !self.has_setjmp && !self.may_return.contains(&block)
    }

    /// Whether the function may go on after `call` has thrown.
    pub(super) fn may_catch(&self, call: Call<'ir>) -> bool {
        self.has_setjmp || call.kind() != Kind::Call
    }
}

/// The code that may run after any of some instructions, in a function without `setjmp`.
pub(super) struct Aftermath<'ir> {
    entered: HandleSet<Block<'ir>>,
    firsts: HandleMap<Block<'ir>, Inst<'ir>>,
}

impl<'ir> Aftermath<'ir> {
    /// No path is followed into `home`, the block that defines a value anew.
    pub(super) fn of(
        starts: impl IntoIterator<Item = Inst<'ir>>,
        home: Option<Block<'ir>>,
        order: &mut Order<'ir>,
        budget: &mut Budget,
    ) -> Option<Self> {
        let (mut firsts, mut pending) = (HandleMap::<_, Inst<'ir>>::default(), Vec::new());
        for start in starts {
            let first = firsts.entry(start.block()).or_insert_with(|| {
                pending.push(start.block());
                start
            });
            if order.position(start) < order.position(*first) {
                *first = start;
            }
        }
        let mut entered = HandleSet::default();
        while let Some(block) = pending.pop() {
            let successors = block.successors();
            budget.spend(1 + successors.len())?;
            pending.extend(successors.into_iter().filter(|&next| Some(next) != home && entered.insert(next)));
        }
        Some(Self { entered, firsts })
    }

    pub(super) fn contains(&self, inst: Inst<'ir>, order: &mut Order<'ir>) -> bool {
        let first = self.firsts.get(&inst.block()).map_or(Position::END, |&first| order.position(first));
        self.entered.contains(&inst.block()) || first != Position::END && first < order.position(inst)
    }
}

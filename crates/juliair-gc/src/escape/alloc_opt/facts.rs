//! What is known of the function in which allocations are optimised. What only a rewrite needs is computed when one
//! first does.

use std::cell::OnceCell;
use std::rc::Rc;

use juliair_core::PassContext;
use juliair_core::analysis::Dominators;
use juliair_core::ir::Function;

use super::lifetime::Lifetime;
use super::stack_room::StackRoom;
use crate::escape::allocation::Allocation;
use crate::escape::analysis::EscapeAnalysis;
use crate::escape::budget::Budget;
use crate::escape::dominance::Dominance;
use crate::escape::handlers::StackLimits;
use crate::escape::order::Order;

/// The budget of searches through blocks, which is far above what real functions take.
const INITIAL_STEPS: usize = 1 << 19;
pub(super) const STEPS_PER_USE: usize = 16;

pub(super) struct Facts<'a, 'ir> {
    pub(super) function: Function<'ir>,
    pub(super) cx: &'a PassContext<'ir>,
    pub(super) order: Order<'ir>,
    pub(super) budget: Budget,
    pub(super) room: StackRoom,
    limits: Option<StackLimits<'ir>>,
    /// A module pass would get a new tree each time that it asked.
    dominators: OnceCell<Dominators<'ir>>,
    dominance: Option<Rc<Dominance<'ir>>>,
}

impl<'a, 'ir> Facts<'a, 'ir> {
    pub(super) fn new(function: Function<'ir>, cx: &'a PassContext<'ir>) -> Self {
        let (order, room, limits, dominators, dominance) = Default::default();
        Self { function, cx, order, budget: Budget::new(INITIAL_STEPS), room, limits, dominators, dominance }
    }

    pub(super) fn limits(&mut self) -> &mut StackLimits<'ir> {
        self.limits_and_order().0
    }

    pub(super) fn limits_and_order(&mut self) -> (&mut StackLimits<'ir>, &mut Order<'ir>) {
        (self.limits.get_or_insert_with(|| StackLimits::of(self.function)), &mut self.order)
    }

    pub(super) fn dominance(&mut self) -> Rc<Dominance<'ir>> {
        let dominators = self.dominators();
        Rc::clone(self.dominance.get_or_insert_with(|| Rc::new(Dominance::from_tree(self.function, dominators))))
    }

    pub(super) fn dominators(&self) -> Dominators<'ir> {
        *self.dominators.get_or_init(|| self.cx.dominators(self.function))
    }

    pub(super) fn lifetime(&mut self, allocation: Allocation<'ir>, uses: &EscapeAnalysis<'ir>) -> Lifetime<'ir> {
        let dominators = self.dominators();
        let limits = self.limits.get_or_insert_with(|| StackLimits::of(self.function));
        Lifetime::of(allocation.call.inst(), uses, dominators, limits, &mut self.order, &mut self.budget)
    }

    /// Whether the object may be read after a `longjmp` that follows a write to it.
    pub(super) fn must_be_volatile(&mut self, allocation: Allocation<'ir>, uses: &EscapeAnalysis<'ir>) -> bool {
        self.limits().returns_twice() && {
            let dominators = self.dominators();
            let (limits, order) = self.limits_and_order();
            let mut writes = uses.sites.iter().filter(|site| site.writes());
            writes.any(|write| limits.may_jump_over(write.inst, allocation.call.inst(), order, dominators))
        }
    }
}

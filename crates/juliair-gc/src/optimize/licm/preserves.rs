//! Widening preserve regions, so that they hold a whole loop.
//!
//! A region that lasts longer is always safe. So an end goes only to those exits at which it had
//! already run, and is left out wherever its token cannot be used.

use juliair_core::ir::{Block, Builder, Call, HandleSet, Inst, List, Value};

use super::Hoister;
use crate::optimize::escape::preserve_ends;

/// Each region gets an end at each exit, which is quadratic, so a loop has a budget of steps.
pub(super) struct Regions<'ir> {
    budget: usize,
    handled: HandleSet<Value<'ir>>,
}

impl Regions<'_> {
    pub(super) fn new(call_count: usize) -> Self {
        Self { budget: (1 << 14) + 8 * call_count, handled: HandleSet::default() }
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        let left = self.budget.checked_sub(steps);
        self.budget = left.unwrap_or(0);
        left.map(drop)
    }
}

/// The ends of one region that lie in the loop, and the places where they go instead.
struct Sinking<'ir> {
    ends: List<Inst<'ir>>,
    exits: List<Block<'ir>>,
}

impl<'ir> Hoister<'_, 'ir> {
    pub(super) fn hoist_region(&mut self, begin: Call<'ir>) {
        self.regions.handled.insert(begin.value());
        let only_ends_use_it = || begin.users().count() == preserve_ends(begin.value()).count();
        if !(begin.operands().all(|operand| self.the_loop.is_invariant(operand)) && only_ends_use_it()) {
            return;
        }
        let Some(sinking) = self.plan_sinking(begin.inst(), self.before_loop.block()) else { return };
        self.editor.move_before(begin.inst(), self.before_loop);
        self.report("preserve regions hoisted", "Hoisted", "hoisting preserve begin ", "PreserveBegin", begin);
        self.sink(&sinking);
    }

    /// Handles the region of `end`, if that began before the loop.
    pub(super) fn sink_ends_with(&mut self, end: Call<'ir>) {
        if let Some(begin) = end.try_operand(0).and_then(Value::as_inst)
            && self.the_loop.is_invariant(begin.value())
            && self.regions.handled.insert(begin.value())
            && let Some(sinking) = self.plan_sinking(begin, begin.block())
        {
            self.sink(&sinking);
        }
    }

    /// `home` is the block that will hold `begin`.
    fn plan_sinking(&mut self, begin: Inst<'ir>, home: Block<'ir>) -> Option<Sinking<'ir>> {
        let (the_loop, function) = (self.the_loop, self.the_loop.function());
        let ends: List<_> = preserve_ends(begin.value()).filter(|end| the_loop.contains(end.block())).collect();
        if ends.is_empty() {
            return Some(Sinking { ends, exits: List::new() });
        }
        let exit_count = self.exits().blocks.len();
        self.regions.spend(exit_count)?;
        let still_open = self.blocks_entered_while_open(begin, &ends)?;
        // LCSSA form has no phis of tokens, so one cannot be used outside its loop.
        let token_loop = self.cx.loops(function).innermost(home);
        let dominators = self.cx.dominators(function);
        let exits = self.exits().blocks.iter().copied().filter(|exit| {
            !still_open.contains(exit)
                && token_loop.is_none_or(|token_loop| token_loop.contains(*exit))
                && *exit != home
                && dominators.block_dominates(home, *exit)
        });
        Some(Sinking { ends, exits: exits.collect() })
    }

    fn blocks_entered_while_open(&mut self, begin: Inst<'ir>, ends: &[Inst<'ir>]) -> Option<HandleSet<Block<'ir>>> {
        let closing: HandleSet<Block<'ir>> = ends.iter().map(|end| end.block()).collect();
        let first = if self.the_loop.contains(begin.block()) { begin.block() } else { self.the_loop.header() };
        let mut entered = HandleSet::default();
        let mut pending = List::from_slice(&[first]);
        while let Some(block) = pending.pop() {
            if self.the_loop.contains(block) && !closing.contains(&block) {
                let successors = block.successors();
                self.regions.spend(successors.len())?;
                pending.extend(successors.into_iter().filter(|&next| entered.insert(next)));
            }
        }
        Some(entered)
    }

    fn sink(&mut self, sinking: &Sinking<'ir>) {
        let Some(end) = sinking.ends.first().and_then(|end| end.as_call()) else { return };
        self.changed = true;
        sinking.ends[1..].iter().for_each(|&other| self.editor.erase(other));
        let mut places = sinking.exits.iter().filter_map(|exit| exit.insertion_point());
        let Some(first) = places.next().filter(|_| end.operand_count() == 2) else { return self.editor.erase(end.inst()) };
        self.editor.move_before(end.inst(), first);
        self.report("preserve ends sunk", "Sunk", "sinking preserve end ", "PreserveEnd", end);
        for place in places {
            let copy = Builder::before(place).with_location(None).call_indirect(end.signature(), end.target(), &[end.operand(0)]);
            self.editor.add(copy.inst());
            self.report("preserve ends sunk", "Sunk", "cloning and sinking preserve end", "PreserveEnd", copy);
        }
    }
}

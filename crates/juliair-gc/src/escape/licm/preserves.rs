//! Widening preserve regions, so that they hold a whole loop.
//!
//! A region that lasts longer is always safe. So an end goes only to those exits at which it had
//! already run or is about to, and is left out wherever its token cannot be used.

use juliair_core::ir::{Block, Builder, Call, HandleMap, HandleSet, Inst, Kind, List, Value};

use super::Hoister;
use crate::contract::calls::is_safepoint;
use crate::escape::analysis::preserve_ends;
use crate::escape::budget::Budget;

/// Each region gets an end at each exit, which is quadratic, so a loop has a budget of steps.
pub(super) struct Regions<'ir> {
    budget: Budget,
    /// For each token met so far: where its next end goes, or `None` if its ends stay.
    places: HandleMap<Value<'ir>, Option<List<Inst<'ir>>>>,
}

impl Regions<'_> {
    pub(super) fn new(call_count: usize) -> Self {
        Self { budget: Budget::new((1 << 14) + 8 * call_count), places: HandleMap::default() }
    }
}

impl<'ir> Hoister<'_, 'ir> {
    pub(super) fn hoist_region(&mut self, begin: Call<'ir>) {
        let only_ends_use_it = || begin.users().count() == preserve_ends(begin.value()).count();
        if begin.operands().all(|operand| self.the_loop.is_invariant(operand))
            && only_ends_use_it()
            && let Some(places) = self.places_for_ends(begin.inst(), self.before_loop.block())
        {
            self.regions.places.insert(begin.value(), Some(places));
            self.editor.move_before(begin.inst(), self.before_loop);
            self.report("preserve regions hoisted", "Hoisted", "hoisting preserve begin ", "PreserveBegin", begin);
        }
    }

    /// Moves an end to the exits, if its region begins before the loop.
    pub(super) fn sink_end(&mut self, end: Call<'ir>) {
        let Some(begin) = end.operand(0).as_inst().filter(|begin| self.the_loop.is_invariant(begin.value())) else {
            return;
        };
        let places = match self.regions.places.remove(&begin.value()) {
            Some(places) => places,
            None => self.places_for_ends(begin, begin.block()),
        };
        // Like Julia, repeat the region's other ends at the exits, though they add nothing there.
        let repeated = places.as_ref().map(|places| self.regions.budget.spend(places.len()).map(|()| places.clone()));
        self.regions.places.insert(begin.value(), repeated.map(Option::unwrap_or_default));
        let Some(places) = places else { return };
        self.changed = true;
        let Some((&first, others)) = places.split_first().filter(|_| end.bundle_count() == 0) else {
            return self.editor.erase(end.inst());
        };
        self.editor.move_before(end.inst(), first);
        self.report("preserve ends sunk", "Sunk", "sinking preserve end ", "PreserveEnd", end);
        for &place in others {
            let copy = Builder::before(place).with_location(end.location()).call_indirect(
                end.signature(),
                end.target(),
                &[begin.value()],
            );
            self.editor.add(copy.inst());
            self.report("preserve ends sunk", "Sunk", "cloning and sinking preserve end", "PreserveEnd", copy);
        }
    }

    /// `home` is the block that will hold `begin`.
    fn places_for_ends(&mut self, begin: Inst<'ir>, home: Block<'ir>) -> Option<List<Inst<'ir>>> {
        let (the_loop, function) = (self.the_loop, self.the_loop.function());
        let ends: List<_> = preserve_ends(begin.value()).filter(|end| the_loop.contains(end.block())).collect();
        if ends.is_empty() {
            return Some(List::new());
        }
        let exit_count = self.exits().starts.len();
        self.regions.budget.spend(exit_count)?;
        let still_open = self.blocks_entered_while_open(begin, &ends)?;
        // LCSSA form has no phis of tokens, so one cannot be used outside its loop.
        let token_loop = self.cx.loops(function).innermost(home);
        let dominators = self.cx.dominators(function);
        let places = self.exits().starts.iter().copied().filter(|start| {
            let exit = start.block();
            (!still_open.contains(&exit) || closes_at_once(*start, begin.value()))
                && token_loop.is_none_or(|token_loop| token_loop.contains(exit))
                && exit != home
                && dominators.block_dominates(home, exit)
        });
        Some(places.collect())
    }

    fn blocks_entered_while_open(&mut self, begin: Inst<'ir>, ends: &[Inst<'ir>]) -> Option<HandleSet<Block<'ir>>> {
        let closing: HandleSet<Block<'ir>> = ends.iter().map(|end| end.block()).collect();
        let first = if self.the_loop.contains(begin.block()) { begin.block() } else { self.the_loop.header() };
        let mut entered = HandleSet::default();
        let mut pending = List::from_slice(&[first]);
        while let Some(block) = pending.pop() {
            if self.the_loop.contains(block) && !closing.contains(&block) {
                let successors = block.successors();
                self.regions.budget.spend(successors.len())?;
                pending.extend(successors.into_iter().filter(|&next| entered.insert(next)));
            }
        }
        Some(entered)
    }
}

/// Whether a region that is open at `start` is left before the collector can run.
fn closes_at_once<'ir>(start: Inst<'ir>, token: Value<'ir>) -> bool {
    const MOST_INSTRUCTIONS: usize = 32;
    let following = std::iter::successors(Some(start), |inst| inst.next()).take(MOST_INSTRUCTIONS);
    following
        .take_while(|&inst| !is_safepoint(inst))
        .any(|inst| inst.kind() == Kind::Ret || inst.try_operand(0) == Some(token))
}

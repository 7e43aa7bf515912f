//! Marking when an object on the stack is in use, so that objects can share stack space.
//!
//! An object lives from its allocation through its uses and preserve regions. A raw address stays
//! valid until the collector could have run, so the lifetime ends at the first safepoint after that.
//!
//! Many objects that live through many blocks would take quadratic time, and need quadratically
//! many markers. Ends are only hints, so the search has a budget that grows with the input, and an
//! object that exceeds it lives until the function returns.

use indexmap::IndexMap;
use juliair_core::analysis::Dominators;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Block, Builder, HandleSet, Inst, List, LlvmIntrinsic};
use rustc_hash::FxBuildHasher;

use crate::contract::calls::{Callee, is_safepoint};
use crate::escape::addresses::AddressUses;
use crate::escape::analysis::{EscapeAnalysis, Role, preserve_ends};
use crate::escape::budget::Budget;
use crate::escape::handlers::StackLimits;
use crate::escape::order::{Order, Position};

#[derive(Clone, Copy)]
enum Point<'ir> {
    Before(Inst<'ir>),
    StartOf(Block<'ir>),
}

/// Where an object's lifetime starts and ends.
pub(super) struct Lifetime<'ir> {
    start: Inst<'ir>,
    ends: List<Point<'ir>>,
}

impl<'ir> Lifetime<'ir> {
    pub(super) fn of(
        allocation: Inst<'ir>,
        uses: &EscapeAnalysis<'ir>,
        dominators: Dominators<'ir>,
        limits: &StackLimits<'ir>,
        order: &mut Order<'ir>,
        budget: &mut Budget,
    ) -> Self {
        let home = allocation.block();
        let mut live = IndexMap::default();
        live.insert(home, None);
        let mut search = EndSearch { home, dominators, order, budget, live, is_preserved_on_return_home: false };
        Self { start: allocation, ends: search.ends(allocation, uses, limits).unwrap_or_default() }
    }

    /// Emits the markers for one slot of the object.
    pub(super) fn mark(&self, slot: Inst<'ir>, size: u32, budget: &mut Budget) {
        Builder::before(self.start).with_location(None).lifetime_start(slot, size.into());
        let is_marker = |inst: &Inst<'ir>| {
            let intrinsic = inst.as_call().and_then(|call| call.llvm_intrinsic());
            matches!(intrinsic, Some(LlvmIntrinsic::LifetimeStart | LlvmIntrinsic::LifetimeEnd))
        };
        for &end in &self.ends {
            if budget.spend(1).is_none() {
                return;
            }
            let next = match end {
                Point::Before(inst) => Some(inst),
                Point::StartOf(block) => block.insertion_point(),
            };
            // An end goes before adjacent starts, so that those lifetimes do not overlap it.
            let earlier =
                |inst: &Inst<'ir>| inst.previous().filter(|marker| is_marker(marker) && budget.spend(1).is_some());
            if let Some(next) = std::iter::successors(next, earlier).last() {
                Builder::before(next).with_location(None).lifetime_end(slot, size.into());
            }
        }
    }
}

struct EndSearch<'a, 'ir> {
    /// The allocation's block.
    home: Block<'ir>,
    dominators: Dominators<'ir>,
    order: &'a mut Order<'ir>,
    budget: &'a mut Budget,
    /// The blocks in which the object is live, each with its last use.
    live: IndexMap<Block<'ir>, Option<Inst<'ir>>, FxBuildHasher>,
    is_preserved_on_return_home: bool,
}

impl<'ir> EndSearch<'_, 'ir> {
    fn ends(
        &mut self,
        allocation: Inst<'ir>,
        uses: &EscapeAnalysis<'ir>,
        limits: &StackLimits<'ir>,
    ) -> Option<List<Point<'ir>>> {
        if !self.dominators.is_reachable(self.home) {
            return None;
        }
        for site in &uses.sites {
            self.add_use(site.inst);
            if site.role == Role::Preserve {
                preserve_ends(site.inst.value()).for_each(|end| self.add_use(end));
            } else if site.role == Role::Address {
                self.add_raw_uses(site.inst, uses.is_preserved())?;
            }
        }
        self.extend_to_allocation()?;
        for begin in uses.with_role(Role::Preserve) {
            self.extend_through_region(begin.inst)?;
        }
        // A second return revives the object from wherever the jump was made.
        if limits.returns_twice() && self.lives_across_second_return(allocation, limits) {
            return None;
        }
        let deaths = self.deaths()?;
        self.next_safepoints(deaths, if uses.exposes_address() { is_safepoint } else { is_real_call })
    }

    fn add_use(&mut self, inst: Inst<'ir>) {
        let block = inst.block();
        if block == self.home || self.dominators.is_reachable(block) {
            let last = self.live.entry(block).or_default();
            if last.is_none_or(|last| self.order.position(last) < self.order.position(inst)) {
                *last = Some(inst);
            }
        }
    }

    /// A callee that is given the address may read it before it collects. `None` if the last use is unknown.
    fn add_raw_uses(&mut self, address: Inst<'ir>, is_preserved: bool) -> Option<()> {
        let uses = AddressUses::of(address);
        self.budget.spend(uses.users.len())?;
        for user in uses.users {
            self.dominators.block_dominates(self.home, user.block()).then(|| self.add_use(user))?;
        }
        (is_preserved || !uses.is_stored).then_some(())
    }

    fn extend_to_allocation(&mut self) -> Option<()> {
        let mut next = 1;
        while let Some((block, _)) = self.live.get_index(next) {
            let predecessors = block.predecessors();
            self.budget.spend(predecessors.len())?;
            for predecessor in predecessors.into_iter().filter(|&block| self.dominators.is_reachable(block)) {
                self.live.entry(predecessor).or_default();
            }
            next += 1;
        }
        Some(())
    }

    /// Adds the blocks that a path from `begin` reaches before one of its ends, if it has any.
    fn extend_through_region(&mut self, begin: Inst<'ir>) -> Option<()> {
        let first = begin.block();
        if preserve_ends(begin.value()).any(|end| end.block() == first) || !self.dominators.is_reachable(first) {
            return Some(());
        }
        let mut visited: HandleSet<Block<'ir>> = preserve_ends(begin.value()).map(Inst::block).collect();
        visited.insert(first);
        let mut pending = List::from_slice(&[first]);
        while let Some(block) = pending.pop() {
            self.live.insert(block, Some(block.terminator()));
            let successors = block.successors();
            self.budget.spend(successors.len())?;
            self.is_preserved_on_return_home |= successors.contains(&self.home);
            pending.extend(successors.into_iter().filter(|&next| next != self.home && visited.insert(next)));
        }
        Some(())
    }

    fn lives_across_second_return(&mut self, allocation: Inst<'ir>, limits: &StackLimits<'ir>) -> bool {
        self.live.iter().any(|(&block, &last_use)| {
            let lives_on = block.successors().iter().any(|next| *next != self.home && self.live.contains_key(next));
            let from = if block == self.home { self.order.position(allocation) } else { Position::START };
            let to = last_use.filter(|_| !lives_on).map_or(Position::END, |last| self.order.position(last));
            limits.returns_twice_in(block, from..to, self.order)
        })
    }

    /// The first points at which the object is dead.
    fn deaths(&mut self) -> Option<List<Point<'ir>>> {
        let mut deaths = List::new();
        for (&block, &last_use) in &self.live {
            let successors = block.successors();
            self.budget.spend(successors.len())?;
            if successors.iter().any(|next| *next != self.home && self.live.contains_key(next)) {
                deaths.extend(successors.into_iter().filter(|next| !self.live.contains_key(next)).map(Point::StartOf));
            } else if let Some(after) = last_use.and_then(Inst::next) {
                deaths.push(Point::Before(after));
            } else {
                deaths.extend(successors.into_iter().map(Point::StartOf));
            }
        }
        Some(deaths)
    }

    /// Moves each point forward to a safepoint, or to a block that the object may not have reached.
    fn next_safepoints(
        &mut self,
        mut pending: List<Point<'ir>>,
        is_end: fn(Inst<'ir>) -> bool,
    ) -> Option<List<Point<'ir>>> {
        let mut ends = List::new();
        let mut entered = HandleSet::default();
        let dies_at_home =
            pending.iter().any(|point| matches!(point, Point::Before(inst) if inst.block() == self.home));
        if dies_at_home || self.is_preserved_on_return_home {
            entered.insert(self.home);
        }
        'points: while let Some(point) = pending.pop() {
            let (block, first) = match point {
                Point::Before(inst) => (inst.block(), Some(inst)),
                // Another path may enter a live block inside a preserve region.
                Point::StartOf(block) if block != self.home && self.live.contains_key(&block) => continue,
                Point::StartOf(block) if !entered.insert(block) => continue,
                Point::StartOf(block) if block == self.home || !self.dominators.block_dominates(self.home, block) => {
                    ends.push(point);
                    continue;
                }
                Point::StartOf(block) => (block, block.first()),
            };
            for inst in std::iter::successors(first, |inst| inst.next()) {
                self.budget.spend(1)?;
                if is_end(inst) {
                    ends.push(Point::Before(inst));
                    continue 'points;
                }
            }
            pending.extend(block.successors().into_iter().map(Point::StartOf));
        }
        Some(ends)
    }
}

/// Where Julia's pass ends a lifetime. For an object whose address nobody has, any place after its last use is right.
fn is_real_call(inst: Inst<'_>) -> bool {
    use Intrinsic::{GcLoaded, GcPreserveBegin, GcPreserveEnd, PointerFromObjref};
    inst.as_call().is_some_and(|call| match Callee::of(call) {
        Callee::Llvm(_) | Callee::Julia(GcLoaded | GcPreserveBegin | GcPreserveEnd | PointerFromObjref) => false,
        _ => !call.target().is_named("memcmp"),
    })
}

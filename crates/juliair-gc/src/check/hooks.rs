//! Showing that each write barrier of a custom runtime does what its collector expects, or is not needed.
//!
//! These barriers are expanded before roots are placed, so the lowering that the rest of the checker judges has none.
//! The code in a barrier's place is run (`model`) on heaps with each kind of parent and child (`world`). It must do all
//! that the description asks for there, and nothing that the description does not allow.

use juliair_core::dialect::{Collector, Intrinsic, WriteBarrier};
use juliair_core::ir::{Block, Call, HandleMap, HandleSet, Inst, Value};
use juliair_core::{Error, ErrorKind};

use super::model::Effect;
use super::world::{Children, SLOTS, Scenario, World, Write};
use crate::contract::barriers::{
    RangeSource, RangeWrite, is_never_younger, starts_without_barriers, stored_references,
};
use crate::contract::calls::is_safepoint;

/// The runs that a copy or fill is tried on: their length, and how many slots the source lies above them.
const RUNS: [(u64, i64); 5] = [(0, 8), (1, 8), (2, 0), (3, -1), (3, 1)];
const STEPS_PER_SLOT: usize = 128;

fn fault(message: &str, barrier: Call<'_>) -> Error {
    Error::new(ErrorKind::Rooting, message).at(barrier.value())
}

/// Checks a barrier that is about to be dropped. `young` has those that have passed this check, each with its parent.
pub(crate) fn check_dropped<'ir>(
    barrier: Call<'ir>,
    collector: &Collector,
    young: &mut HandleSet<(Inst<'ir>, Value<'ir>)>,
) -> Result<(), Error> {
    let parent = barrier.operand(0);
    let mut earlier = std::iter::successors(barrier.previous(), |inst| inst.previous());
    let last = earlier.find(|&inst| young.contains(&(inst, parent)) || is_safepoint(inst));
    let is_fresh = last.is_some_and(|last| !is_safepoint(last) || last.value() == parent);
    let allocation = parent.as_call().filter(|call| call.intrinsic() == Some(Intrinsic::GcAllocObj));
    if is_fresh && allocation.is_some_and(|allocation| starts_without_barriers(allocation, collector)) {
        young.insert((barrier.inst(), parent));
        return Ok(());
    }
    Err(fault("a write barrier is dropped, though its parent may be old", barrier))
}

/// Where the code for a barrier or a range write will start: after this instruction, or else with this block.
#[derive(Clone, Copy)]
pub(crate) struct Expansion<'ir> {
    barrier: Call<'ir>,
    after: Option<Inst<'ir>>,
    block: Block<'ir>,
}

impl<'ir> Expansion<'ir> {
    pub(crate) fn before(barrier: Call<'ir>) -> Self {
        Self { barrier, after: barrier.previous(), block: barrier.block() }
    }

    /// Checks the code that now lies between that place and the barrier, which is still there.
    pub(crate) fn check(self, collector: &Collector) -> Result<(), Error> {
        let (call, barrier) = (self.barrier, collector.barrier());
        let (intrinsic, parent) = (call.intrinsic().expect("a barrier is an intrinsic"), call.operand(0));
        // LLVM has folded the tests of a constant, which leaves nothing to run the model on.
        if parent.is_null() || call.arguments().any(|argument| argument.kind().is_constant() && !argument.is_null()) {
            return Ok(());
        }
        for scenario in Scenario::all() {
            let mut world = World::new(call.function().module(), collector, barrier, scenario);
            world.machine.values.insert(parent, world.parent);
            let mut writes = Vec::new();
            for (index, stored) in (0..).zip(stored_references(call, intrinsic)) {
                let child = bind_child(&mut world, stored.child, parent, scenario, barrier);
                let unnamed = SLOTS + index * world.word;
                let slot = stored.slot.map_or(unnamed, |slot| bind(&mut world, slot, unnamed));
                let old = world.reference(scenario.children);
                writes.push(Write { slot, old: *world.machine.memory.entry(slot).or_insert(old), child });
            }
            self.run(&mut world, writes.len())?;
            self.compare(&world, &writes, &world.machine.effects, barrier)?;
        }
        Ok(())
    }

    /// The same for a copy or fill, whose writes are checked too. `barrier` is the collector's, unless it was dropped.
    pub(crate) fn check_range_write(self, collector: &Collector, barrier: &WriteBarrier) -> Result<(), Error> {
        let (call, range) = (self.barrier, RangeWrite::of(self.barrier));
        for (scenario, (count, distance)) in Scenario::all().flat_map(|scenario| RUNS.map(|run| (scenario, run))) {
            let mut world = World::new(call.function().module(), collector, barrier, scenario);
            // The second slot starts a card.
            let (word, to) = (world.word, SLOTS - world.word);
            world.machine.values.extend([(range.parent, world.parent), (range.to, to), (range.count, count)]);
            let from = match range.source {
                RangeSource::Slots(from) => bind(&mut world, from, to.wrapping_add_signed(distance * word as i64)),
                RangeSource::Child(_) => to,
            };
            let mut writes = Vec::new();
            for offset in (0..count).map(|index| index * word) {
                let [old, copied] = [to + offset, from + offset].map(|slot| {
                    let reference = world.reference(scenario.children);
                    *world.machine.memory.entry(slot).or_insert(reference)
                });
                let child = match range.source {
                    RangeSource::Slots(_) => copied,
                    RangeSource::Child(child) => bind_child(&mut world, child, range.parent, scenario, barrier),
                };
                writes.push(Write { slot: to + offset, old, child });
            }
            self.run(&mut world, writes.len())?;
            let effects = self.without_writes(&world, &writes, barrier)?;
            self.compare(&world, &writes, &effects, barrier)?;
        }
        Ok(())
    }

    fn run(self, world: &mut World<'_, 'ir>, slots: usize) -> Result<(), Error> {
        let start = self.after.map_or(self.block.first(), Inst::next);
        start
            .and_then(|start| world.machine.run(start, self.barrier.inst(), STEPS_PER_SLOT * (slots + 1)))
            .ok_or_else(|| fault("a write barrier reads a tag or a table entry that is not there", self.barrier))
    }

    /// The effects of a range write but for its stores to slots, which must be `writes`, each on its barrier's side.
    fn without_writes(
        self,
        world: &World<'_, 'ir>,
        writes: &[Write],
        barrier: &WriteBarrier,
    ) -> Result<Vec<Effect>, Error> {
        let mut effects = world.machine.effects.clone();
        for &write in writes {
            let store = Effect::Store { address: write.slot, value: write.child };
            let Some(place) = effects.iter().position(|effect| *effect == store) else {
                return Err(fault("a copy or fill leaves a slot with the wrong reference", self.barrier));
            };
            effects.remove(place);
            let wrong_side = if barrier.precedes_store() { &effects[place..] } else { &effects[..place] };
            if barrier.passes_slot() && world.duty(write).is_some_and(|duty| wrong_side.contains(&duty.effect)) {
                return Err(fault("a write barrier is on the wrong side of its store", self.barrier));
            }
        }
        Ok(effects)
    }

    fn compare(
        self,
        world: &World<'_, 'ir>,
        writes: &[Write],
        effects: &[Effect],
        barrier: &WriteBarrier,
    ) -> Result<(), Error> {
        let duties: Vec<_> = writes.iter().filter_map(|&write| world.duty(write)).collect();
        let mut counts: HandleMap<&Effect, usize> = duties.iter().map(|duty| (&duty.effect, 0)).collect();
        for effect in effects {
            let Some(count) = counts.get_mut(effect) else {
                return Err(fault("a write barrier does what its description does not allow", self.barrier));
            };
            *count += 1;
        }
        let mut is_right = duties.iter().all(|duty| !duty.is_required || counts[&duty.effect] > 0);
        if barrier.sees_every_store() {
            is_right &= effects.len() == duties.len();
        } else if barrier.tests_ages() && self.barrier.intrinsic().is_some() {
            // Each child has a test of its own, and here all of them are young.
            is_right &= effects.len() >= duties.iter().filter(|duty| duty.is_required).count();
        }
        if is_right {
            Ok(())
        } else {
            Err(fault("a write barrier does not tell the collector what it must", self.barrier))
        }
    }
}

/// The number that stands for an operand: `new`, unless it has one already.
fn bind<'ir>(world: &mut World<'_, 'ir>, operand: Value<'ir>, new: u64) -> u64 {
    if operand.is_null() { 0 } else { *world.machine.values.entry(operand).or_insert(new) }
}

fn bind_child<'ir>(
    world: &mut World<'_, 'ir>,
    child: Value<'ir>,
    parent: Value<'ir>,
    scenario: Scenario,
    barrier: &WriteBarrier,
) -> u64 {
    let is_exempt = barrier.finds_young_children() && is_never_younger(child, parent);
    let reference = world.reference(if is_exempt { Children::Immediate } else { scenario.children });
    bind(world, child, reference)
}

//! The heap through juliair-gc, which finds the roots itself.

use anyhow::Result;
use inkwell::builder::Builder;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use inkwell::types::{BasicTypeEnum, PointerType};
use inkwell::values::{BasicValueEnum, FunctionValue, IntValue, PointerValue};
use juliair_gc::{BumpPointer, Collector, GcBuilder, LowerGc, Poll, Runtime, ThreadState};
use pebble_runtime::{LARGEST_INLINE_CELL, offsets};

use super::{Heap, Slot};

pub struct Precise<'a, 'ctx> {
    gc: GcBuilder<'a, 'ctx>,
    runtime: Runtime,
    module: &'a Module<'ctx>,
    lowering: LowerGc,
}

impl<'a, 'ctx> Precise<'a, 'ctx> {
    pub fn new(module: &'a Module<'ctx>, builder: &'a Builder<'ctx>, lowering: LowerGc) -> Result<Self> {
        let collector = Collector::new("pebble_allocate", ThreadState::Argument)
            .with_frame_chain_at(offsets::FRAMES)
            .with_bump_pointer(BumpPointer::new(offsets::CURSOR, offsets::LIMIT, LARGEST_INLINE_CELL))
            .with_zeroed_cells()
            .with_poll(Poll::Flag { offset: offsets::MUST_POLL, function: "pebble_poll".into() })
            .with_leaves(["pebble_print", "pebble_throw", "pebble_uncaught"]);
        let runtime = Runtime::custom(collector)?;
        Ok(Self { gc: GcBuilder::new(&runtime, module, builder)?, runtime, module, lowering })
    }
}

impl<'ctx> Heap<'ctx> for Precise<'_, 'ctx> {
    fn reference_type(&self) -> PointerType<'ctx> {
        self.gc.tracked_type()
    }

    fn adopt(&self, function: FunctionValue<'ctx>) {
        self.gc.mark_thread_parameter(function, 0);
    }

    fn allocate(&self, size: IntValue<'ctx>, tag: IntValue<'ctx>) -> Result<PointerValue<'ctx>> {
        Ok(self.gc.allocate(size, tag)?)
    }

    fn tag_of(&self, object: PointerValue<'ctx>) -> Result<IntValue<'ctx>> {
        Ok(self.gc.tag_of(object)?)
    }

    fn load(&self, ty: BasicTypeEnum<'ctx>, slot: Slot<'ctx>) -> Result<BasicValueEnum<'ctx>> {
        Ok(match slot.is_mutable {
            true => self.gc.load(ty, slot.object, slot.offset)?,
            false => self.gc.load_immutable(ty, slot.object, slot.offset)?,
        })
    }

    fn store(&self, slot: Slot<'ctx>, value: BasicValueEnum<'ctx>) -> Result<()> {
        Ok(self.gc.store(slot.object, slot.offset, value)?)
    }

    fn safepoint(&self) -> Result<()> {
        Ok(self.gc.safepoint()?)
    }

    fn lower(&self, machine: &TargetMachine) -> Result<()> {
        self.lowering.run_for(&self.runtime, self.module, machine)?;
        Ok(())
    }
}

//! The heap through juliair-gc, which finds the roots itself, and places the barriers and polls.

use anyhow::Result;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use inkwell::types::{BasicTypeEnum, PointerType};
use inkwell::values::{BasicValueEnum, FunctionValue, IntValue, PointerValue};
use juliair_gc::{GcBuilder, LowerGc, Runtime};
use juliair_heap::{HeapConfig, Kind};

use super::{Heap, Slot};

pub struct Precise<'a, 'ctx> {
    gc: GcBuilder<'a, 'ctx>,
    runtime: Runtime,
    module: &'a Module<'ctx>,
    lowering: LowerGc,
}

impl<'a, 'ctx> Precise<'a, 'ctx> {
    pub fn new(
        module: &'a Module<'ctx>,
        builder: &'a Builder<'ctx>,
        heap: HeapConfig,
        lowering: LowerGc,
    ) -> Result<Self> {
        let runtime =
            Runtime::custom(heap.collector().with_leaves(["pebble_print", "pebble_throw", "pebble_uncaught"]))?;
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

    fn allocate(
        &self,
        kind: Kind,
        length: Option<IntValue<'ctx>>,
        handler: Option<BasicBlock<'ctx>>,
    ) -> Result<PointerValue<'ctx>> {
        self.gc.unwind_to(handler);
        Ok(length.map_or_else(|| self.gc.allocate_object(kind), |length| self.gc.allocate_array(kind, length))?)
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

    fn lower(&self, machine: &TargetMachine) -> Result<()> {
        self.lowering.run_for(&self.runtime, self.module, machine)?;
        Ok(())
    }
}

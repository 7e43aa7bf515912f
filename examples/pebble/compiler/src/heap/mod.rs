//! All that the front end knows of the collector. `precise` is the part to copy into a compiler of your own; `baseline` is
//! what it is measured against.

mod baseline;
mod precise;

use anyhow::Result;
pub use baseline::{Baseline, Rooting};
use inkwell::basic_block::BasicBlock;
use inkwell::targets::TargetMachine;
use inkwell::types::{BasicTypeEnum, PointerType};
use inkwell::values::{BasicValueEnum, FunctionValue, IntValue, PointerValue};
use juliair_heap::Kind;
pub use precise::Precise;

/// Emits code at the position of the front end's builder.
pub trait Heap<'ctx> {
    fn reference_type(&self) -> PointerType<'ctx>;

    /// Says that `function` is Pebble's, and so takes the thread's state first.
    fn adopt(&self, function: FunctionValue<'ctx>);

    /// Only an array has a `length`. If the heap is full, this unwinds to `handler`.
    fn allocate(
        &self,
        kind: Kind,
        length: Option<IntValue<'ctx>>,
        handler: Option<BasicBlock<'ctx>>,
    ) -> Result<PointerValue<'ctx>>;

    fn load(&self, ty: BasicTypeEnum<'ctx>, slot: Slot<'ctx>) -> Result<BasicValueEnum<'ctx>>;

    fn store(&self, slot: Slot<'ctx>, value: BasicValueEnum<'ctx>) -> Result<()>;

    /// Turns the finished module into what code generation takes.
    fn lower(&self, machine: &TargetMachine) -> Result<()>;

    // Only the baselines need the rest.

    /// Called on each turn of a loop, and before each tail call.
    fn poll(&self) -> Result<()> {
        Ok(())
    }

    /// Called first on each new thread.
    fn start_thread(&self) -> Result<()> {
        Ok(())
    }

    /// Called for each `alloca` of a reference.
    fn root_variable(&self, _variable: PointerValue<'ctx>) -> Result<()> {
        Ok(())
    }

    /// Whether the front end must put each intermediate reference in a variable.
    fn needs_temporaries(&self) -> bool {
        false
    }
}

/// A field or an element.
#[derive(Clone, Copy)]
pub struct Slot<'ctx> {
    pub object: PointerValue<'ctx>,
    /// In bytes.
    pub offset: IntValue<'ctx>,
    pub is_mutable: bool,
}

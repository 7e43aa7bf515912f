//! All that the front end knows of the collector. `precise` is the part to copy into a compiler of your own.

mod precise;
mod shadow_stack;

use anyhow::Result;
use inkwell::targets::TargetMachine;
use inkwell::types::{BasicTypeEnum, PointerType};
use inkwell::values::{BasicValueEnum, FunctionValue, IntValue, PointerValue};
pub use precise::Precise;
pub use shadow_stack::ShadowStack;

/// Emits code at the position of the front end's builder. Sizes and offsets are in bytes.
pub trait Heap<'ctx> {
    fn reference_type(&self) -> PointerType<'ctx>;

    /// Says that `function` is Pebble's, and so takes the thread's state first.
    fn adopt(&self, function: FunctionValue<'ctx>);

    fn allocate(&self, size: IntValue<'ctx>, tag: IntValue<'ctx>) -> Result<PointerValue<'ctx>>;

    fn tag_of(&self, object: PointerValue<'ctx>) -> Result<IntValue<'ctx>>;

    fn load(&self, ty: BasicTypeEnum<'ctx>, slot: Slot<'ctx>) -> Result<BasicValueEnum<'ctx>>;

    fn store(&self, slot: Slot<'ctx>, value: BasicValueEnum<'ctx>) -> Result<()>;

    fn safepoint(&self) -> Result<()>;

    /// Turns the finished module into ordinary IR.
    fn lower(&self, _machine: &TargetMachine) -> Result<()> {
        Ok(())
    }

    // Only the shadow stack needs the rest.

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
    pub offset: IntValue<'ctx>,
    pub is_mutable: bool,
}

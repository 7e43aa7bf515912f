//! The heap without juliair-gc's roots and optimisers, to be measured against. References are plain pointers.

mod boehm;
mod by_hand;

use anyhow::{Context, Result};
use inkwell::attributes::AttributeLoc;
use inkwell::builder::Builder;
use inkwell::context::ContextRef;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use inkwell::types::{BasicTypeEnum, FunctionType, PointerType};
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum, CallSiteValue, FunctionValue, IntValue, PointerValue};
use inkwell::{AddressSpace, basic_block::BasicBlock};
use juliair_gc::pass::Registry;
use juliair_gc::{PassManager, Runtime};
use juliair_heap::Kind;
use pebble_runtime::HEAP;

use super::{Heap, Slot};
use crate::Options;
use crate::emit::WORD;

#[derive(Clone, Copy, PartialEq)]
pub enum Rooting {
    /// LLVM's strategy roots every reference, on juliair-heap.
    ShadowStack,
    /// Nothing does, which is only right until the first collection.
    None,
    /// Boehm's collector takes any word on the stack for a root.
    Conservative,
}

pub struct Baseline<'a, 'ctx> {
    context: ContextRef<'ctx>,
    module: &'a Module<'ctx>,
    builder: &'a Builder<'ctx>,
    rooting: Rooting,
    polls: bool,
    optimizes: bool,
}

impl<'a, 'ctx> Baseline<'a, 'ctx> {
    pub fn new(module: &'a Module<'ctx>, builder: &'a Builder<'ctx>, rooting: Rooting, options: &Options) -> Self {
        let (polls, optimizes) = (!options.no_polls && rooting != Rooting::Conservative, !options.unoptimized);
        Self { context: module.get_context(), module, builder, rooting, polls, optimizes }
    }

    fn number(&self, number: usize) -> IntValue<'ctx> {
        self.context.i64_type().const_int(number as u64, false)
    }

    fn offset(&self, base: PointerValue<'ctx>, bytes: IntValue<'ctx>) -> Result<PointerValue<'ctx>> {
        // SAFETY: one integer index is valid for `i8`.
        Ok(unsafe { self.builder.build_gep(self.context.i8_type(), base, &[bytes], "")? })
    }

    fn external(&self, name: &str, signature: FunctionType<'ctx>) -> FunctionValue<'ctx> {
        self.module.get_function(name).unwrap_or_else(|| self.module.add_function(name, signature, None))
    }

    fn call(
        &self,
        name: &str,
        signature: FunctionType<'ctx>,
        arguments: &[BasicMetadataValueEnum<'ctx>],
    ) -> Result<CallSiteValue<'ctx>> {
        Ok(self.builder.build_call(self.external(name, signature), arguments, "")?)
    }
}

impl<'ctx> Heap<'ctx> for Baseline<'_, 'ctx> {
    fn reference_type(&self) -> PointerType<'ctx> {
        self.context.ptr_type(AddressSpace::default())
    }

    fn adopt(&self, function: FunctionValue<'ctx>) {
        function.add_attribute(AttributeLoc::Param(0), self.context.create_string_attribute("gc-thread", ""));
        if self.rooting == Rooting::ShadowStack {
            function.set_gc("shadow-stack");
        }
    }

    fn allocate(
        &self,
        kind: Kind,
        length: Option<IntValue<'ctx>>,
        handler: Option<BasicBlock<'ctx>>,
    ) -> Result<PointerValue<'ctx>> {
        let at = self.builder;
        let words = at.build_int_add(self.number(kind.fixed_words()), length.unwrap_or(self.number(0)), "")?;
        let bytes = at.build_int_mul(words, self.number(WORD), "")?;
        let object = match self.rooting {
            Rooting::Conservative => self.allocate_from_boehm(kind, bytes)?,
            _ => self.allocate_from_nursery(kind, bytes, handler)?,
        };
        if let Some(length) = length {
            at.build_store(object, length)?;
        }
        Ok(object)
    }

    fn load(&self, ty: BasicTypeEnum<'ctx>, slot: Slot<'ctx>) -> Result<BasicValueEnum<'ctx>> {
        Ok(self.builder.build_load(ty, self.offset(slot.object, slot.offset)?, "")?)
    }

    fn store(&self, slot: Slot<'ctx>, value: BasicValueEnum<'ctx>) -> Result<()> {
        let address = self.offset(slot.object, slot.offset)?;
        self.builder.build_store(address, value)?;
        // Any other field is only stored to when its object is new.
        if slot.is_mutable && value.is_pointer_value() && self.rooting != Rooting::Conservative {
            self.barrier(slot.object, address, value.into_pointer_value())?;
        }
        Ok(())
    }

    fn lower(&self, machine: &TargetMachine) -> Result<()> {
        let has_threads = self.module.get_function("pebble_spawn").is_some();
        anyhow::ensure!(!has_threads || self.rooting != Rooting::Conservative, "--roots boehm has no `spawn`");
        let optimizers = if self.optimizes { "default<O2>" } else { "no-op-module" };
        // The calls are as fast as `LowerGc` makes them. But the shadow stack is unlinked in time only before `musttail`.
        let passes = match self.rooting {
            Rooting::ShadowStack => format!("{optimizers},jl-relax-tail-calls"),
            _ => format!("jl-pin-thread,{optimizers},jl-finish-calls"),
        };
        let (runtime, mut registry) = (Runtime::custom(HEAP.collector())?, Registry::default());
        juliair_gc::register(&mut registry);
        PassManager::new(&runtime).add_text_from(&registry, &passes).run_for(self.module, machine)?;
        Ok(())
    }

    fn poll(&self) -> Result<()> {
        if self.polls { self.poll_flag() } else { Ok(()) }
    }

    fn start_thread(&self) -> Result<()> {
        match self.rooting {
            Rooting::ShadowStack => self.announce_shadow_stack(),
            Rooting::None => Ok(()),
            Rooting::Conservative => self.start_boehm(),
        }
    }

    fn root_variable(&self, variable: PointerValue<'ctx>) -> Result<()> {
        if self.rooting == Rooting::ShadowStack {
            let gcroot = Intrinsic::find("llvm.gcroot").and_then(|it| it.get_declaration(self.module, &[]));
            let arguments = [variable.into(), self.reference_type().const_null().into()];
            self.builder.build_call(gcroot.context("this LLVM has no `llvm.gcroot`")?, &arguments, "")?;
        }
        Ok(())
    }

    fn needs_temporaries(&self) -> bool {
        self.rooting == Rooting::ShadowStack
    }
}

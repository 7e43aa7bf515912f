//! The heap without juliair-gc, to be measured against: LLVM's `shadow-stack` strategy roots every reference.
//!
//! It has the same inline allocation and poll. As objects do not move, a root is stored and need not
//! be loaded again. LLVM's one global chain is made thread-local, which only executables support.

use anyhow::{Context, Result};
use inkwell::builder::Builder;
use inkwell::context::ContextRef;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::types::{BasicTypeEnum, PointerType};
use inkwell::values::{BasicValue, BasicValueEnum, FunctionValue, IntValue, PointerValue};
use inkwell::{AddressSpace, AtomicOrdering, IntPredicate, ThreadLocalMode};
use pebble_runtime::{LARGEST_INLINE_CELL, WORD, offsets};

use super::{Heap, Slot};

pub struct ShadowStack<'a, 'ctx> {
    context: ContextRef<'ctx>,
    builder: &'a Builder<'ctx>,
    chain: PointerValue<'ctx>,
    /// `None` roots nothing, which shows that stress catches missing roots.
    gcroot: Option<FunctionValue<'ctx>>,
    allocate: FunctionValue<'ctx>,
    poll: FunctionValue<'ctx>,
}

impl<'a, 'ctx> ShadowStack<'a, 'ctx> {
    pub fn new(module: &Module<'ctx>, builder: &'a Builder<'ctx>, has_roots: bool) -> Result<Self> {
        let context = module.get_context();
        let (pointer, word) = (context.ptr_type(AddressSpace::default()), context.i64_type());
        let chain = module.add_global(pointer, None, "llvm_gc_root_chain");
        chain.set_initializer(&pointer.const_null());
        chain.set_thread_local_mode(Some(ThreadLocalMode::LocalExecTLSModel));
        let hook = |name, ty| {
            let function = module.add_function(name, ty, None);
            crate::emit::add_attributes(function, &["nounwind", "cold"]);
            function
        };
        let gcroot = Intrinsic::find("llvm.gcroot").and_then(|it| it.get_declaration(module, &[]));
        Ok(Self {
            context,
            builder,
            chain: chain.as_pointer_value(),
            gcroot: has_roots.then_some(gcroot.context("this LLVM has no `llvm.gcroot`")?),
            allocate: hook("pebble_allocate", pointer.fn_type(&[pointer.into(), word.into(), word.into()], false)),
            poll: hook("pebble_poll", context.void_type().fn_type(&[pointer.into()], false)),
        })
    }

    fn function(&self) -> FunctionValue<'ctx> {
        self.builder.get_insert_block().and_then(|block| block.get_parent()).expect("code is emitted in a function")
    }

    fn number(&self, number: i64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(number.cast_unsigned(), true)
    }

    fn offset(&self, base: PointerValue<'ctx>, bytes: IntValue<'ctx>) -> Result<PointerValue<'ctx>> {
        // SAFETY: one integer index is valid for `i8`.
        Ok(unsafe { self.builder.build_in_bounds_gep(self.context.i8_type(), base, &[bytes], "")? })
    }

    fn thread_field(&self, offset: u32) -> Result<PointerValue<'ctx>> {
        let thread = self.function().get_first_param().expect("the thread's state comes first");
        self.offset(thread.into_pointer_value(), self.number(offset.into()))
    }
}

impl<'ctx> Heap<'ctx> for ShadowStack<'_, 'ctx> {
    fn reference_type(&self) -> PointerType<'ctx> {
        self.context.ptr_type(AddressSpace::default())
    }

    fn adopt(&self, function: FunctionValue<'ctx>) {
        function.set_gc("shadow-stack");
    }

    fn allocate(&self, size: IntValue<'ctx>, tag: IntValue<'ctx>) -> Result<PointerValue<'ctx>> {
        let (at, pointer, word) = (self.builder, self.reference_type(), self.context.i64_type());
        let bytes = at.build_int_add(size, self.number(WORD as i64), "")?;
        let cursor_field = self.thread_field(offsets::CURSOR)?;
        let cursor = at.build_load(pointer, cursor_field, "cursor")?.into_pointer_value();
        let limit = at.build_load(word, self.thread_field(offsets::LIMIT)?, "limit")?.into_int_value();
        let room = at.build_int_sub(limit, at.build_ptr_to_int(cursor, word, "")?, "")?;
        let is_large = at.build_int_compare(IntPredicate::UGT, bytes, self.number(LARGEST_INLINE_CELL.into()), "")?;
        let is_slow = at.build_or(is_large, at.build_int_compare(IntPredicate::UGT, bytes, room, "")?, "")?;
        let [slow, inline, done] = [""; 3].map(|name| self.context.append_basic_block(self.function(), name));
        at.build_conditional_branch(is_slow, slow, inline)?;

        at.position_at_end(slow);
        let refilled = at.build_call(self.allocate, &[self.thread_field(0)?.into(), bytes.into(), tag.into()], "")?;
        at.build_unconditional_branch(done)?;

        at.position_at_end(inline);
        at.build_store(cursor_field, self.offset(cursor, bytes)?)?;
        at.build_unconditional_branch(done)?;

        at.position_at_end(done);
        let cell = at.build_phi(pointer, "cell")?;
        cell.add_incoming(&[(&refilled.try_as_basic_value().unwrap_basic(), slow), (&cursor, inline)]);
        let cell = cell.as_basic_value().into_pointer_value();
        at.build_store(cell, tag)?;
        self.offset(cell, self.number(WORD as i64))
    }

    fn tag_of(&self, object: PointerValue<'ctx>) -> Result<IntValue<'ctx>> {
        let slot = Slot { object, offset: self.number(-(WORD as i64)), is_mutable: false };
        Ok(self.load(self.context.i64_type().into(), slot)?.into_int_value())
    }

    fn load(&self, ty: BasicTypeEnum<'ctx>, slot: Slot<'ctx>) -> Result<BasicValueEnum<'ctx>> {
        Ok(self.builder.build_load(ty, self.offset(slot.object, slot.offset)?, "")?)
    }

    fn store(&self, slot: Slot<'ctx>, value: BasicValueEnum<'ctx>) -> Result<()> {
        self.builder.build_store(self.offset(slot.object, slot.offset)?, value)?;
        Ok(())
    }

    fn safepoint(&self) -> Result<()> {
        let (at, byte) = (self.builder, self.context.i8_type());
        let flag = at.build_load(byte, self.thread_field(offsets::MUST_POLL)?, "")?.into_int_value();
        flag.as_instruction_value()
            .expect("a load is an instruction")
            .set_atomic_ordering(AtomicOrdering::Monotonic)?;
        let [stop, done] = [""; 2].map(|name| self.context.append_basic_block(self.function(), name));
        at.build_conditional_branch(at.build_int_compare(IntPredicate::NE, flag, byte.const_zero(), "")?, stop, done)?;
        at.position_at_end(stop);
        at.build_call(self.poll, &[self.thread_field(0)?.into()], "")?;
        at.build_unconditional_branch(done)?;
        at.position_at_end(done);
        Ok(())
    }

    fn start_thread(&self) -> Result<()> {
        self.builder.build_store(self.thread_field(offsets::SHADOW_STACK)?, self.chain)?;
        Ok(())
    }

    fn root_variable(&self, variable: PointerValue<'ctx>) -> Result<()> {
        if let Some(gcroot) = self.gcroot {
            self.builder.build_call(gcroot, &[variable.into(), self.reference_type().const_null().into()], "")?;
        }
        Ok(())
    }

    fn needs_temporaries(&self) -> bool {
        true
    }
}

//! juliair-heap's allocation, barrier and poll as juliair-gc would emit them, from the same description.
//!
//! The runtime pins what the shadow stack holds, so a root is stored and need not be loaded again. LLVM's one global chain
//! is made thread-local, which only executables support.

use anyhow::Result;
use inkwell::basic_block::BasicBlock;
use inkwell::values::{BasicValue, FunctionValue, IntValue, PointerValue};
use inkwell::{AtomicOrdering, IntPredicate, ThreadLocalMode};
use juliair_gc::{Poll, RuntimeValue, WriteBarrier};
use juliair_heap::{Kind, Thread};
use pebble_runtime::{HEAP, SHADOW_STACK_WORD};

use super::Baseline;
use crate::emit::{WORD, add_attributes};
use crate::heap::Heap;

impl<'ctx> Baseline<'_, 'ctx> {
    fn function(&self) -> FunctionValue<'ctx> {
        self.builder.get_insert_block().and_then(|block| block.get_parent()).expect("code is emitted in a function")
    }

    fn blocks<const N: usize>(&self) -> [BasicBlock<'ctx>; N] {
        [""; N].map(|name| self.context.append_basic_block(self.function(), name))
    }

    fn thread_field(&self, offset: u32) -> Result<PointerValue<'ctx>> {
        let thread = self.function().get_first_param().expect("the thread's state comes first");
        self.offset(thread.into_pointer_value(), self.number(offset as usize))
    }

    fn load_from_thread(&self, offset: u32) -> Result<PointerValue<'ctx>> {
        Ok(self.builder.build_load(self.reference_type(), self.thread_field(offset)?, "")?.into_pointer_value())
    }

    /// Calls the function `name` with the thread and `arguments`, if `condition` holds.
    fn call_rarely(&self, condition: IntValue<'ctx>, name: &str, arguments: &[PointerValue<'ctx>]) -> Result<()> {
        let (at, [rare, done]) = (self.builder, self.blocks());
        at.build_conditional_branch(condition, rare, done)?;
        at.position_at_end(rare);
        let arguments: Vec<_> = [self.thread_field(0)?].iter().chain(arguments).map(|&it| it.into()).collect();
        let signature = self.context.void_type().fn_type(&vec![self.reference_type().into(); arguments.len()], false);
        add_attributes(self.external(name, signature), &["nounwind", "cold"]);
        self.call(name, signature, &arguments)?;
        at.build_unconditional_branch(done)?;
        at.position_at_end(done);
        Ok(())
    }

    pub(super) fn allocate_from_nursery(
        &self,
        kind: Kind,
        bytes: IntValue<'ctx>,
        handler: Option<BasicBlock<'ctx>>,
    ) -> Result<PointerValue<'ctx>> {
        let (at, collector, pointer, word) = (self.builder, HEAP.collector(), self.reference_type(), bytes.get_type());
        let (bump, tag) = (collector.bump_pointer().expect("the heap has one"), self.number(kind.tag() as usize));
        let size = at.build_int_add(bytes, self.number(WORD), "")?;
        let cursor = self.load_from_thread(bump.cursor())?;
        let end = self.offset(cursor, size)?;
        let is_large = at.build_int_compare(IntPredicate::UGT, size, self.number(bump.largest_cell() as usize), "")?;
        let is_full = at.build_int_compare(IntPredicate::UGT, end, self.load_from_thread(bump.limit())?, "")?;
        let [slow, refilled, inline, done] = self.blocks();
        at.build_conditional_branch(at.build_or(is_large, is_full, "")?, slow, inline)?;

        at.position_at_end(slow);
        let allocator =
            self.external(collector.allocator(), pointer.fn_type(&[pointer.into(), word.into(), word.into()], false));
        add_attributes(allocator, &["cold"]);
        let arguments = [self.thread_field(0)?.into(), size.into(), tag.into()];
        let call = match handler {
            Some(handler) => at.build_invoke(allocator, &arguments, refilled, handler, "")?,
            None => at.build_call(allocator, &arguments.map(Into::into), "")?,
        };
        if handler.is_none() {
            at.build_unconditional_branch(refilled)?;
        }
        at.position_at_end(refilled);
        at.build_unconditional_branch(done)?;

        at.position_at_end(inline);
        at.build_store(self.thread_field(bump.cursor())?, end)?;
        at.build_unconditional_branch(done)?;

        at.position_at_end(done);
        let cell = at.build_phi(pointer, "cell")?;
        cell.add_incoming(&[(&call.try_as_basic_value().unwrap_basic(), refilled), (&cursor, inline)]);
        let cell = cell.as_basic_value().into_pointer_value();
        at.build_store(cell, tag)?;
        let object = self.offset(cell, self.number(WORD))?;
        at.build_memset(object, WORD as u32, self.context.i8_type().const_zero(), bytes)?;
        Ok(object)
    }

    pub(super) fn barrier(
        &self,
        parent: PointerValue<'ctx>,
        slot: PointerValue<'ctx>,
        child: PointerValue<'ctx>,
    ) -> Result<()> {
        let (at, collector) = (self.builder, HEAP.collector());
        let &WriteBarrier::AddressRange {
            start: RuntimeValue::Thread(start),
            end: RuntimeValue::Thread(end),
            ref function,
            ..
        } = collector.barrier()
        else {
            unreachable!("the heap has this barrier")
        };
        let (start, end) = (self.load_from_thread(start)?, self.load_from_thread(end)?);
        let is_young = |object| {
            let is_above = at.build_int_compare(IntPredicate::UGT, object, start, "")?;
            at.build_and(is_above, at.build_int_compare(IntPredicate::ULE, object, end, "")?, "")
        };
        let is_old = at.build_not(is_young(parent)?, "")?;
        self.call_rarely(at.build_and(is_young(child)?, is_old, "")?, function, &[parent, slot, child])
    }

    pub(super) fn poll_flag(&self) -> Result<()> {
        let (at, byte, collector) = (self.builder, self.context.i8_type(), HEAP.collector());
        let &Poll::Flag { offset, ref function } = collector.poll() else { unreachable!("the heap has this poll") };
        let flag = at.build_load(byte, self.thread_field(offset)?, "")?.into_int_value();
        flag.as_instruction_value()
            .expect("a load is an instruction")
            .set_atomic_ordering(AtomicOrdering::Monotonic)?;
        self.call_rarely(at.build_int_compare(IntPredicate::NE, flag, byte.const_zero(), "")?, function, &[])
    }

    pub(super) fn announce_shadow_stack(&self) -> Result<()> {
        const CHAIN: &str = "llvm_gc_root_chain";
        let chain =
            self.module.get_global(CHAIN).unwrap_or_else(|| self.module.add_global(self.reference_type(), None, CHAIN));
        chain.set_initializer(&self.reference_type().const_null());
        chain.set_thread_local_mode(Some(ThreadLocalMode::LocalExecTLSModel));
        let place = self.thread_field(((Thread::FIRST_OWN_WORD + SHADOW_STACK_WORD) * WORD) as u32)?;
        self.builder.build_store(place, chain.as_pointer_value())?;
        Ok(())
    }
}

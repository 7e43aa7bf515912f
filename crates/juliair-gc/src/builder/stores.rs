//! Emitting stores, exchanges, copies and fills of objects, with their barriers.

use juliair_core::dialect::{Intrinsic, WriteBarrier};
use juliair_core::inkwell::AtomicOrdering;
use juliair_core::inkwell::types::BasicTypeEnum;
use juliair_core::inkwell::values::{BasicValue, BasicValueEnum, InstructionValue, IntValue, PointerValue};
use juliair_core::interop::{build_exchange, build_offset};
use juliair_core::{Error, ErrorKind, inspect_trusted};

use super::emit::{GcBuilder, Word};
use super::misuse::NO_BARRIER;
use crate::contract::barriers::{COPY_REFERENCES, FILL_REFERENCES};
use crate::runtime::custom::ranges;

impl<'ctx> GcBuilder<'_, 'ctx> {
    /// Stores `value` at `offset`, with a barrier for each reference in it.
    pub fn store(
        &self,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
        value: impl BasicValue<'ctx>,
    ) -> Result<(), Error> {
        let value = self.accept(value)?;
        let address = self.field_address(object, offset)?;
        if self.collector().barrier().precedes_store() {
            self.barriers(object, address, value)?;
        }
        self.align(self.builder.build_store(address, value)?, value.get_type());
        if self.barrier_follows() {
            self.barriers(object, address, value)?;
        }
        Ok(())
    }

    /// [`GcBuilder::store`] without a barrier, where you know that the collector needs none: the object is young,
    /// say. That the value is an immediate is not enough for a barrier that precedes its store.
    pub fn store_without_barrier(
        &self,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
        value: impl BasicValue<'ctx>,
    ) -> Result<(), Error> {
        let value = self.accept(value)?;
        let address = self.field_address(object, offset)?;
        let store = self.builder.build_store(address, value)?;
        self.align(store, value.get_type());
        self.mark_no_barrier(store);
        Ok(())
    }

    /// Says that a store, atomic operation or copy of your own writes references that need no barrier.
    pub fn mark_no_barrier(&self, write: InstructionValue<'ctx>) {
        self.require_context(write.get_parent().expect("the instruction is in a block").get_context());
        write
            .set_metadata(self.context.metadata_node(&[]), self.context.get_kind_id(NO_BARRIER))
            .expect("it is a node");
    }

    /// Atomically replaces the reference at `offset` by `value`, with its barrier, and returns the old one.
    ///
    /// # Errors
    /// If `ordering` is weaker than monotonic.
    pub fn exchange(
        &self,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
        value: PointerValue<'ctx>,
        ordering: AtomicOrdering,
    ) -> Result<PointerValue<'ctx>, Error> {
        require_monotonic(ordering)?;
        let value = self.tracked(value)?;
        let address = self.field_address(object, offset)?;
        if self.collector().barrier().precedes_store() {
            self.barriers(object, address, value.into())?;
        }
        let old = build_exchange(self.builder, address, value, ordering)?;
        if self.barrier_follows() {
            self.barriers(object, address, value.into())?;
        }
        Ok(old)
    }

    /// Atomically replaces the reference at `offset` by `new` if it is `expected`. Returns what it was, and whether it
    /// was replaced. A failure has the strongest ordering that `ordering` allows it.
    ///
    /// The barrier runs on failure too. One that follows the exchange is then given the reference that was found.
    ///
    /// # Errors
    /// If `ordering` is weaker than monotonic.
    pub fn compare_exchange(
        &self,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
        expected: PointerValue<'ctx>,
        new: PointerValue<'ctx>,
        ordering: AtomicOrdering,
    ) -> Result<(PointerValue<'ctx>, IntValue<'ctx>), Error> {
        require_monotonic(ordering)?;
        let (expected, new) = (self.tracked(expected)?, self.tracked(new)?);
        let address = self.field_address(object, offset)?;
        let on_failure = match ordering {
            AtomicOrdering::Release => AtomicOrdering::Monotonic,
            AtomicOrdering::AcquireRelease => AtomicOrdering::Acquire,
            other => other,
        };
        if self.collector().barrier().precedes_store() {
            self.barriers(object, address, new.into())?;
        }
        let outcome = self.builder.build_cmpxchg(address, expected, new, ordering, on_failure)?;
        let old = self.builder.build_extract_value(outcome, 0, "")?.into_pointer_value();
        let is_replaced = self.builder.build_extract_value(outcome, 1, "")?.into_int_value();
        if self.barrier_follows() {
            // A branch would move the front end's builder to another block.
            self.barriers(object, address, self.builder.build_select(is_replaced, new, old, "")?)?;
        }
        Ok((old, is_replaced))
    }

    /// Copies `count` references from `source` at `source_offset` to `object` at `offset`, with their barriers. The two
    /// runs may overlap. Offsets are in bytes. It is no safepoint.
    pub fn copy_references(
        &self,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
        source: PointerValue<'ctx>,
        source_offset: impl Into<Word<'ctx>>,
        count: impl Into<Word<'ctx>>,
    ) -> Result<(), Error> {
        let (to, from) = (self.field_address(object, offset)?, self.field_address(source, source_offset)?);
        self.write_range(COPY_REFERENCES, [object, to, from], self.word(count)?)
    }

    /// Stores the reference `value` to `count` slots of `object`, from the byte `offset` on, with their barriers. It is
    /// no safepoint.
    pub fn fill_references(
        &self,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
        value: PointerValue<'ctx>,
        count: impl Into<Word<'ctx>>,
    ) -> Result<(), Error> {
        let (value, to) = (self.tracked(value)?, self.field_address(object, offset)?);
        self.write_range(FILL_REFERENCES, [object, to, value], self.word(count)?)
    }

    fn write_range(
        &self,
        name: &'static str,
        [parent, to, source]: [PointerValue<'ctx>; 3],
        count: IntValue<'ctx>,
    ) -> Result<(), Error> {
        inspect_trusted(self.module, &self.runtime, |cx| ranges::declare(cx.module(), name).map(|it| _ = it.get()))?;
        let function = self.module.get_function(name).expect("it has been declared");
        self.builder.build_call(function, &[parent.into(), to.into(), source.into(), count.into()], "")?;
        Ok(())
    }

    /// The barrier of [`GcBuilder::store`] alone, for a write of your own. Emit it just before the write if the barrier
    /// [precedes its store](WriteBarrier::precedes_store), and otherwise just after.
    pub fn write_barrier(
        &self,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
        value: impl BasicValue<'ctx>,
    ) -> Result<(), Error> {
        let value = self.accept(value)?;
        let address = self.field_address(object, offset)?;
        if *self.collector().barrier() == WriteBarrier::None {
            return Ok(());
        }
        self.barriers(object, address, value)
    }

    fn barrier_follows(&self) -> bool {
        let barrier = self.collector().barrier();
        *barrier != WriteBarrier::None && !barrier.precedes_store()
    }

    fn barriers(
        &self,
        parent: PointerValue<'ctx>,
        address: PointerValue<'ctx>,
        value: BasicValueEnum<'ctx>,
    ) -> Result<(), Error> {
        let (builder, layout) = (self.builder, &self.layout);
        let mut pending = vec![(value, 0)];
        while let Some((part, offset)) = pending.pop() {
            match part {
                _ if !self.holds_references(part.get_type()) => {}
                BasicValueEnum::StructValue(fields) => {
                    for index in 0..fields.get_type().count_fields() {
                        let start = layout.offset_of_element(&fields.get_type(), index).expect("the field exists");
                        pending.push((builder.build_extract_value(fields, index, "")?, offset + start));
                    }
                }
                BasicValueEnum::ArrayValue(array) => {
                    let stride = layout.get_abi_size(&array.get_type().get_element_type());
                    for index in 0..array.get_type().len() {
                        let element = builder.build_extract_value(array, index, "")?;
                        pending.push((element, offset + stride * u64::from(index)));
                    }
                }
                BasicValueEnum::VectorValue(vector) => {
                    let stride = layout.get_abi_size(&self.tracked_type());
                    for lane in 0..vector.get_type().get_size().into() {
                        let element = builder.build_extract_element(vector, self.word(lane)?, "")?;
                        pending.push((element, offset + stride * lane));
                    }
                }
                child => {
                    let slot = build_offset(builder, address, self.word(offset)?)?;
                    let arguments = [parent.into(), slot.into(), child.into()];
                    builder.build_call(self.intrinsic(Intrinsic::FieldWriteBarrier)?, &arguments, "")?;
                }
            }
        }
        Ok(())
    }

    fn holds_references(&self, ty: BasicTypeEnum<'ctx>) -> bool {
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            match ty {
                BasicTypeEnum::PointerType(pointer) if pointer == self.tracked_type() => return true,
                BasicTypeEnum::StructType(fields) => pending.extend(fields.get_field_types()),
                BasicTypeEnum::ArrayType(array) => pending.push(array.get_element_type()),
                BasicTypeEnum::VectorType(vector) => pending.push(vector.get_element_type()),
                _ => {}
            }
        }
        false
    }
}

fn require_monotonic(ordering: AtomicOrdering) -> Result<(), Error> {
    if !matches!(ordering, AtomicOrdering::NotAtomic | AtomicOrdering::Unordered) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::InvalidIr, format!("an exchange cannot have the ordering {ordering:?}"))
        .with_remedy("use `AtomicOrdering::Monotonic` or a stronger one"))
}

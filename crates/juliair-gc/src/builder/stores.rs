//! Emitting stores to objects, with their barriers.

use juliair_core::Error;
use juliair_core::dialect::Intrinsic;
use juliair_core::inkwell::types::BasicTypeEnum;
use juliair_core::inkwell::values::{BasicValue, BasicValueEnum, InstructionValue, PointerValue};
use juliair_core::interop::build_offset;

use super::emit::{GcBuilder, Word};
use super::misuse::NO_BARRIER;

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
        let barrier = self.collector().barrier();
        if barrier.precedes_store() {
            self.barriers(object, address, value)?;
        }
        self.align(self.builder.build_store(address, value)?, value.get_type());
        if barrier.function().is_some() && !barrier.precedes_store() {
            self.barriers(object, address, value)?;
        }
        Ok(())
    }

    /// [`GcBuilder::store`] without a barrier, where you know that the collector needs none: the object is young,
    /// say, or the value is an immediate.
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

    /// The barrier of [`GcBuilder::store`] alone, for a write of your own, such as an atomic one. Emit it just before
    /// the write for [`WriteBarrier::Before`](crate::WriteBarrier::Before), and otherwise just after.
    pub fn write_barrier(
        &self,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
        value: impl BasicValue<'ctx>,
    ) -> Result<(), Error> {
        let value = self.accept(value)?;
        let address = self.field_address(object, offset)?;
        if self.collector().barrier().function().is_none() {
            return Ok(());
        }
        self.barriers(object, address, value)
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

//! Makes and tests values, and reads them from objects.

use anyhow::Result;
use inkwell::values::{BasicValueEnum, IntValue, PointerValue};
use juliair_gc::Word;

use super::{Emitter, Value};
use crate::heap::{self, tag};

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    pub fn word(&self, number: u64) -> IntValue<'ctx> {
        self.gc.word_type().const_int(number, false)
    }

    /// A line, a count or an index.
    pub fn number(&self, number: usize) -> IntValue<'ctx> {
        self.word(number as u64)
    }

    pub fn nil(&self) -> Result<Value<'ctx>> {
        Ok(self.gc.immediate(heap::NIL)?)
    }

    pub fn absent(&self) -> Result<Value<'ctx>> {
        Ok(self.gc.immediate(heap::ABSENT)?)
    }

    pub fn boolean(&self, bit: IntValue<'ctx>) -> Result<Value<'ctx>> {
        Ok(self.gc.box_immediate(bit, tag::BOOLEAN)?)
    }

    pub fn literal(&self, text: &'a str) -> Result<Value<'ctx>> {
        let mut literals = self.literals.borrow_mut();
        if !literals.contains_key(text) {
            literals.insert(text, heap::add_global(&self.gc, "literal")?);
        }
        self.load_variable(literals[text])
    }

    /// Calls a function of the runtime that gives a string.
    pub fn string_from(&self, name: &str, arguments: &[BasicValueEnum<'ctx>]) -> Result<Value<'ctx>> {
        self.call(self.runtime_function(name, arguments, Some(self.gc.tracked_type().into()))?, arguments)
    }

    pub fn is_present(&self, value: Value<'ctx>) -> Result<IntValue<'ctx>> {
        Ok(self.builder.build_not(self.gc.same_word(value, self.absent()?)?, "")?)
    }

    pub fn is_falsey(&self, value: Value<'ctx>) -> Result<IntValue<'ctx>> {
        let is_false = self.gc.same_word(value, self.gc.immediate(heap::FALSE)?)?;
        Ok(self.builder.build_or(is_false, self.gc.same_word(value, self.nil()?)?, "")?)
    }

    pub fn load_variable(&self, address: PointerValue<'ctx>) -> Result<Value<'ctx>> {
        Ok(self.builder.build_load(self.gc.tracked_type(), address, "")?.into_pointer_value())
    }

    pub fn load(&self, object: Value<'ctx>, offset: impl Into<Word<'ctx>>) -> Result<Value<'ctx>> {
        Ok(self.gc.load(self.gc.tracked_type(), object, offset)?.into_pointer_value())
    }

    pub fn load_immutable(&self, object: Value<'ctx>, offset: impl Into<Word<'ctx>>) -> Result<Value<'ctx>> {
        Ok(self.gc.load_immutable(self.gc.tracked_type(), object, offset)?.into_pointer_value())
    }
}

//! Emitting what lies outside the heap: globals that are roots, and constant objects.

use juliair_core::inkwell::module::Linkage;
use juliair_core::inkwell::types::{BasicType, BasicTypeEnum, StructType};
use juliair_core::inkwell::values::{BasicValue, BasicValueEnum, GlobalValue, IntValue, PointerValue};
use juliair_core::interop::{check_type, constant_offset};
use juliair_core::{Error, ErrorKind};

use super::emit::{GcBuilder, Word};
use super::global_table::{CONSTANT, ROOT, cell_alignment};
use crate::runtime::custom::words::check_tag;

/// The bits with which the generational barrier takes an object for old and marked.
const OLD_AND_MARKED: u64 = 0b11;

impl<'ctx> GcBuilder<'_, 'ctx> {
    /// Makes a root of each reference in a global variable, by its type. Load and store it as any variable, without a
    /// barrier. The collector finds it through [`Globals`](crate::Globals), and must have been described
    /// [`with_globals`](crate::Collector::with_globals). Only the module that defines it need mark it.
    pub fn mark_global_root(&self, variable: GlobalValue<'ctx>) {
        self.require_context(variable.as_pointer_value().get_type().get_context());
        variable.set_metadata(self.context.metadata_node(&[]), self.context.get_kind_id(ROOT));
    }

    /// Adds an internal variable that is a root, and returns its address. `initial` is null, a constant
    /// [immediate](GcBuilder::immediate) or a constant object.
    ///
    /// # Errors
    /// If it is no constant of [`GcBuilder::tracked_type`].
    pub fn add_global_root(&self, name: &str, initial: PointerValue<'ctx>) -> Result<PointerValue<'ctx>, Error> {
        if !initial.is_const() || initial.get_type() != self.tracked_type() {
            return Err(Error::new(ErrorKind::InvalidIr, "a global root is initialised with no constant reference")
                .with_remedy("start it as null, and store the object when the program has made it"));
        }
        let variable = self.module.add_global(self.tracked_type(), None, name);
        variable.set_linkage(Linkage::Internal);
        variable.set_initializer(&initial);
        self.mark_global_root(variable);
        Ok(variable.as_pointer_value())
    }

    /// Defines an object in read-only memory, and returns the reference to it, which is a constant. It needs no root,
    /// and must never be stored to. With an empty `name` it is this module's own; otherwise that is its symbol.
    ///
    /// `fields` is a constant, whose references are null, immediates or other constant objects. `tag` may have the
    /// collector's bits set, for it to know the object by. The generational barrier's are set for you.
    ///
    /// # Errors
    /// If `tag` or `fields` is no constant, or the name is taken by anything but a fitting
    /// [declaration](GcBuilder::declare_constant_object).
    pub fn constant_object(
        &self,
        name: &str,
        tag: impl Into<Word<'ctx>>,
        fields: impl BasicValue<'ctx>,
    ) -> Result<PointerValue<'ctx>, Error> {
        self.constant_object_as(self.lowest_word_tag(), name, tag, fields)
    }

    /// [`GcBuilder::constant_object`] of an object whose word has `word_tag`, and not the lowest that objects have.
    ///
    /// # Errors
    /// Also if that is no object's word tag.
    pub fn constant_object_as(
        &self,
        word_tag: u32,
        name: &str,
        tag: impl Into<Word<'ctx>>,
        fields: impl BasicValue<'ctx>,
    ) -> Result<PointerValue<'ctx>, Error> {
        check_tag(word_tag.into(), true, self.representation())?;
        let (fields, word) = (fields.as_basic_value_enum(), self.word_type());
        check_type(self.module, fields.get_type())?;
        if !is_constant(fields) {
            return Err(not_constant("fields"));
        }
        let mut header = vec![word.const_zero(); self.collector().header_words() as usize];
        if let Some(last) = header.last_mut() {
            *last = self.constant_tag(tag.into())?;
        }
        let variable = self.cell(name, fields.get_type())?;
        if !variable.is_declaration() {
            return Err(name_is_taken(name));
        }
        let padding = self.padding(fields.get_type());
        let parts = [word.const_array(&header).into(), fields, padding.const_zero()];
        variable.set_initializer(&self.context.const_struct(&parts, true));
        variable.set_metadata(self.context.metadata_node(&[]), self.context.get_kind_id(CONSTANT));
        if name.is_empty() {
            variable.set_linkage(Linkage::Private);
        }
        Ok(self.reference_to(variable, word_tag))
    }

    /// The reference to a constant object with these fields that another module defines, or that this one will, as for
    /// a cycle.
    ///
    /// # Errors
    /// If the name is empty, or taken by anything else.
    pub fn declare_constant_object(
        &self,
        name: &str,
        fields: impl BasicType<'ctx>,
    ) -> Result<PointerValue<'ctx>, Error> {
        self.declare_constant_object_as(self.lowest_word_tag(), name, fields)
    }

    /// [`GcBuilder::declare_constant_object`] of an object that is defined with `word_tag`.
    ///
    /// # Errors
    /// Also if that is no object's word tag.
    pub fn declare_constant_object_as(
        &self,
        word_tag: u32,
        name: &str,
        fields: impl BasicType<'ctx>,
    ) -> Result<PointerValue<'ctx>, Error> {
        check_tag(word_tag.into(), true, self.representation())?;
        check_type(self.module, fields.as_basic_type_enum())?;
        if name.is_empty() {
            return Err(Error::new(ErrorKind::Declaration, "a constant object is declared without a name")
                .with_remedy("give it the name with which it is defined"));
        }
        Ok(self.reference_to(self.cell(name, fields.as_basic_type_enum())?, word_tag))
    }

    fn constant_tag(&self, tag: Word<'ctx>) -> Result<IntValue<'ctx>, Error> {
        let word = self.word_type();
        let ages = if self.collector().barrier().tests_ages() { OLD_AND_MARKED } else { 0 };
        let value = match tag {
            Word::Constant(number) => return Ok(word.const_int(number | ages, false)),
            Word::Value(value) => value,
            Word::Field(_) => self.word(tag)?,
        };
        match value.get_zero_extended_constant() {
            Some(number) => Ok(word.const_int(number | ages, false)),
            // An address, whose low bits are clear. A linker can add to it, but set no bits.
            None if value.is_const() && value.get_type() == word => Ok(value.const_add(word.const_int(ages, false))),
            None => Err(not_constant("tag")),
        }
    }

    /// The variable of this name, which is declared if the module lacks it.
    fn cell(&self, name: &str, fields: BasicTypeEnum<'ctx>) -> Result<GlobalValue<'ctx>, Error> {
        let ty = self.cell_type(fields);
        if name.contains('\0') {
            return Err(name_is_taken(name));
        }
        match self.module.get_global(name) {
            Some(variable) if variable.is_constant() && variable.get_value_type() == ty.into() => Ok(variable),
            None if self.module.get_function(name).is_none() => {
                let variable = self.module.add_global(ty, None, name);
                variable.set_constant(true);
                variable.set_alignment(cell_alignment(self.representation(), self.layout.get_pointer_byte_size(None)));
                Ok(variable)
            }
            _ => Err(name_is_taken(name)),
        }
    }

    /// It is packed, so that the fields follow the header whatever they would like.
    fn cell_type(&self, fields: BasicTypeEnum<'ctx>) -> StructType<'ctx> {
        let header = self.word_type().array_type(self.collector().header_words());
        self.context.struct_type(&[header.into(), fields, self.padding(fields)], true)
    }

    /// An object without fields needs an address of its own too.
    fn padding(&self, fields: BasicTypeEnum<'ctx>) -> BasicTypeEnum<'ctx> {
        self.word_type().array_type((self.layout.get_abi_size(&fields) == 0).into()).into()
    }

    pub(super) fn lowest_word_tag(&self) -> u32 {
        self.representation().object_tags().lowest()
    }

    fn reference_to(&self, cell: GlobalValue<'ctx>, word_tag: u32) -> PointerValue<'ctx> {
        let header = u64::from(self.collector().header_words() * self.layout.get_pointer_byte_size(None));
        let offset = header + self.representation().tag_pattern(word_tag);
        constant_offset(cell, offset).const_address_space_cast(self.tracked_type())
    }
}

fn is_constant(value: BasicValueEnum<'_>) -> bool {
    match value {
        BasicValueEnum::ArrayValue(value) => value.is_const(),
        BasicValueEnum::IntValue(value) => value.is_const(),
        BasicValueEnum::FloatValue(value) => value.is_const(),
        BasicValueEnum::PointerValue(value) => value.is_const(),
        BasicValueEnum::StructValue(value) => value.is_const(),
        BasicValueEnum::VectorValue(value) => value.is_const(),
        BasicValueEnum::ScalableVectorValue(_) => false,
    }
}

fn not_constant(part: &str) -> Error {
    Error::new(ErrorKind::InvalidIr, format!("a constant object is given no constant of a fixed size as its {part}"))
        .with_remedy("use `GcBuilder::allocate` for what is known only at run time; an address as a tag must be a word")
}

fn name_is_taken(name: &str) -> Error {
    Error::new(ErrorKind::Declaration, format!("`{}` is not free to name this constant object", name.escape_debug()))
        .with_remedy("define each once, with the fields that it was declared with, or give it another name")
}

//! Emitting objects and safepoints with inkwell.

use std::cell::Cell;

use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::dialect::{Collector, Intrinsic, Representation};
use juliair_core::inkwell::AddressSpace;
use juliair_core::inkwell::IntPredicate;
use juliair_core::inkwell::attributes::AttributeLoc;
use juliair_core::inkwell::basic_block::BasicBlock;
use juliair_core::inkwell::builder::Builder;
use juliair_core::inkwell::context::ContextRef;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::targets::TargetData;
use juliair_core::inkwell::types::{BasicType, BasicTypeEnum, IntType, PointerType};
use juliair_core::inkwell::values::{
    BasicMetadataValueEnum, BasicValue, BasicValueEnum, FunctionValue, InstructionValue, IntValue, PointerValue,
};
use juliair_core::interop::{Token, build_offset, check_operands, check_type};
use juliair_core::{Error, ErrorKind, Runtime, inspect_trusted};
use juliair_runtime::Field;

use super::prepare::make_non_integral;
use crate::contract::calls::LEAF;
use crate::contract::immutability::{IMMUTABLE_SCOPE, SCOPE_DOMAIN};
use crate::contract::parameters::THREAD_PARAMETER;
use crate::contract::words::WordOp;
use crate::runtime::custom::declarations::declare;
use crate::runtime::custom::words::{check_tag, check_target};

/// A size, offset or tag: a `u64`, a [`Field`], or an [`IntValue`] of any width that is taken as unsigned.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Word<'ctx> {
    /// A number that the compiler knows.
    Constant(u64),
    /// A number that the program computes.
    Value(IntValue<'ctx>),
    /// The offset of a field.
    Field(Field),
}

impl From<Field> for Word<'_> {
    fn from(field: Field) -> Self {
        Self::Field(field)
    }
}

impl From<u64> for Word<'_> {
    fn from(number: u64) -> Self {
        Self::Constant(number)
    }
}

impl<'ctx> From<IntValue<'ctx>> for Word<'ctx> {
    fn from(value: IntValue<'ctx>) -> Self {
        Self::Value(value)
    }
}

/// An open region of [`GcBuilder::preserve`].
#[derive(Clone, Copy, Debug)]
pub struct Preserved<'ctx>(Token<'ctx>);

/// Emits what concerns the collector, at the position of an inkwell [`Builder`].
///
/// An object is a value of [`GcBuilder::tracked_type`]. Use it like any other value: in phis,
/// variables, structs, arguments and results. [`LowerGc`](crate::LowerGc) keeps it alive for as
/// long as it, or a pointer into it, is used. See the [crate's example](crate).
///
/// Each method that emits code fails if the builder is not in the module, if a value is of another
/// function or context, if what it is given as an object is not a tracked pointer, or if the module
/// declares an intrinsic with another type. Each that marks something panics if that is of another context.
#[derive(Debug)]
pub struct GcBuilder<'a, 'ctx> {
    pub(super) runtime: Runtime,
    pub(super) module: &'a Module<'ctx>,
    pub(super) builder: &'a Builder<'ctx>,
    pub(super) context: ContextRef<'ctx>,
    pub(super) layout: TargetData,
    /// Where calls and failing allocations unwind to.
    pub(super) handler: Cell<Option<BasicBlock<'ctx>>>,
}

impl<'a, 'ctx> GcBuilder<'a, 'ctx> {
    /// A builder for `module`, whose data layout should be set by now. It adds the GC address
    /// spaces to that layout.
    ///
    /// # Errors
    /// If `runtime` is not from [`Runtime::custom`], or its representation does not fit the layout.
    ///
    /// # Panics
    /// If the layout changes while the result of inkwell's `get_data_layout` is still held.
    pub fn new(runtime: &Runtime, module: &'a Module<'ctx>, builder: &'a Builder<'ctx>) -> Result<Self, Error> {
        let Some(collector) = runtime.collector() else {
            return Err(Error::new(
                ErrorKind::Runtime,
                "`GcBuilder` emits code for a runtime of your own, not Julia's",
            )
            .with_remedy("describe yours with `Runtime::custom`"));
        };
        let layout = inspect_trusted(module, runtime, |cx| {
            check_target(cx.module(), collector)?;
            make_non_integral(cx.module());
            Ok::<_, Error>(TargetData::create(&cx.module().data_layout()))
        })?;
        Ok(Self {
            runtime: runtime.clone(),
            module,
            builder,
            context: module.get_context(),
            layout,
            handler: Cell::new(None),
        })
    }

    /// The type of a reference to an object, `ptr addrspace(10)`. It may be null.
    pub fn tracked_type(&self) -> PointerType<'ctx> {
        self.pointer_type(TRACKED)
    }

    /// The type of a pointer into an object, `ptr addrspace(11)`. It keeps the object alive, but
    /// cannot be stored or returned.
    pub fn derived_type(&self) -> PointerType<'ctx> {
        self.pointer_type(DERIVED)
    }

    /// The integer type of sizes and tags.
    pub fn word_type(&self) -> IntType<'ctx> {
        self.context.ptr_sized_int_type(&self.layout, None)
    }

    /// Says that parameter `index` of `function` is the thread's state, for
    /// [`ThreadState::Argument`](crate::ThreadState::Argument). A function that has such a parameter
    /// must pass that same state to those that it calls.
    pub fn mark_thread_parameter(&self, function: FunctionValue<'ctx>, index: u32) {
        self.require_context(function.get_type().get_context());
        assert!(index < function.count_params(), "the function has no parameter {index}");
        function.add_attribute(AttributeLoc::Param(index), self.context.create_string_attribute(THREAD_PARAMETER, ""));
    }

    /// Promises that `function` never collects nor waits for a collection, so that calling it needs no roots.
    pub fn mark_leaf(&self, function: FunctionValue<'ctx>) {
        self.require_context(function.get_type().get_context());
        function.add_attribute(AttributeLoc::Function, self.context.create_string_attribute(LEAF, ""));
    }

    /// The address of the thread's state.
    pub fn thread(&self) -> Result<PointerValue<'ctx>, Error> {
        let chain = self.call_for_pointer(Intrinsic::GetPgcstack, &[])?;
        let back = self.word_type().const_int(self.collector().frame_chain().into(), false).const_neg();
        build_offset(self.builder, chain, back)
    }

    /// The address of a word of the thread's state, by its position there.
    pub fn thread_word(&self, position: usize) -> Result<PointerValue<'ctx>, Error> {
        build_offset(self.builder, self.thread()?, self.word((position as u64).saturating_mul(self.word_bytes()))?)
    }

    /// Allocates an object with `size` bytes of fields, all zero. This is a safepoint. The collector
    /// learns the object's layout from `tag`, and from what you store before the next safepoint.
    /// Its word has the lowest of [`Representation::object_tags`].
    pub fn allocate(
        &self,
        size: impl Into<Word<'ctx>>,
        tag: impl Into<Word<'ctx>>,
    ) -> Result<PointerValue<'ctx>, Error> {
        self.allocate_as(self.lowest_word_tag(), size, tag)
    }

    /// [`GcBuilder::allocate`] of an object whose word has `word_tag`, for as long as it lives.
    ///
    /// # Errors
    /// Also if that is not one of [`Representation::object_tags`].
    pub fn allocate_as(
        &self,
        word_tag: u32,
        size: impl Into<Word<'ctx>>,
        tag: impl Into<Word<'ctx>>,
    ) -> Result<PointerValue<'ctx>, Error> {
        let tag = self.word(tag)?;
        self.new_object(word_tag, self.size(size.into())?, tag, None)
    }

    /// An array's `length` becomes its first field.
    pub(super) fn new_object(
        &self,
        word_tag: u32,
        size: IntValue<'ctx>,
        tag: IntValue<'ctx>,
        length: Option<IntValue<'ctx>>,
    ) -> Result<PointerValue<'ctx>, Error> {
        check_tag(word_tag.into(), true, self.representation())?;
        let raw = self.pointer_type(0);
        let bits = self.collector().collector_bits();
        if let Some(tag) = tag.get_zero_extended_constant().filter(|tag| tag.trailing_zeros() < bits) {
            return Err(Error::new(ErrorKind::Intrinsic, format!("the tag {tag} uses the collector's bits"))
                .with_remedy(format!("shift it left by {bits}")));
        }
        if self.handler.get().is_some() && self.collector().allocator_unwinds() {
            return self.invoke_allocation(word_tag, [size, tag], length);
        }
        let tag = self.builder.build_int_to_ptr(tag, raw, "")?;
        let word_tag = self.word(u64::from(word_tag))?.const_to_pointer(raw);
        let object = self.call_for_pointer(Intrinsic::GcAllocObj, &[word_tag.into(), size.into(), tag.into()])?;
        length.map_or(Ok(()), |length| self.store(object, 0, length))?;
        Ok(object)
    }

    /// A size that is too large for a word stays too large for the allocator.
    pub(super) fn size(&self, size: Word<'ctx>) -> Result<IntValue<'ctx>, Error> {
        let (narrow, word) = (self.word(size)?, self.word_type());
        match size {
            Word::Value(wide) if !wide.is_const() && wide.get_type().get_bit_width() > word.get_bit_width() => {
                let back = self.builder.build_int_z_extend(narrow, wide.get_type(), "")?;
                let fits = self.builder.build_int_compare(IntPredicate::EQ, back, wide, "")?;
                Ok(self.builder.build_select(fits, narrow, word.const_all_ones(), "")?.into_int_value())
            }
            _ => Ok(narrow),
        }
    }

    /// The tag that `object` was allocated with.
    pub fn tag_of(&self, object: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        let tag = self.call_for_pointer(Intrinsic::Typeof, &[self.tracked(object)?.into()])?;
        Ok(self.builder.build_ptr_to_int(tag, self.word_type(), "tag")?)
    }

    /// A derived pointer to the field at `offset`, for your own loads, atomics and stores. One that writes
    /// a reference needs [`GcBuilder::write_barrier`] or [`GcBuilder::mark_no_barrier`].
    pub fn field_address(
        &self,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
    ) -> Result<PointerValue<'ctx>, Error> {
        build_offset(self.builder, self.derive(object)?, self.word(offset)?)
    }

    /// Loads the field at `offset`, which must be aligned for `ty`, up to a word.
    pub fn load(
        &self,
        ty: impl BasicType<'ctx>,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
    ) -> Result<BasicValueEnum<'ctx>, Error> {
        check_type(self.module, ty.as_basic_type_enum())?;
        let value = self.builder.build_load(ty, self.field_address(object, offset)?, "")?;
        self.align(value.as_instruction_value().expect("a load is an instruction"), value.get_type());
        Ok(value)
    }

    /// [`GcBuilder::load`] of a field that will never be stored to again. An object that is loaded
    /// so needs no root while `object` is alive. Before the first such load the field may be written any number of times,
    /// also across safepoints.
    pub fn load_immutable(
        &self,
        ty: impl BasicType<'ctx>,
        object: PointerValue<'ctx>,
        offset: impl Into<Word<'ctx>>,
    ) -> Result<BasicValueEnum<'ctx>, Error> {
        let (value, context) = (self.load(ty, object, offset)?, self.context);
        // Not `!invariant.load`, which would let LLVM move the load above the store that fills the field.
        let domain = context.metadata_node(&[context.metadata_string(SCOPE_DOMAIN).into()]);
        let scope = context.metadata_node(&[context.metadata_string(IMMUTABLE_SCOPE).into(), domain.into()]);
        let load = value.as_instruction_value().expect("a load is an instruction");
        load.set_metadata(context.metadata_node(&[scope.into()]), context.get_kind_id("alias.scope"))
            .expect("the metadata is a node");
        Ok(value)
    }

    /// Polls for a collection. With several threads, put one in each loop that may run for long.
    pub fn safepoint(&self) -> Result<(), Error> {
        let unused = self.pointer_type(0).const_null();
        self.builder.build_call(self.intrinsic(Intrinsic::Safepoint)?, &[unused.into()], "")?;
        Ok(())
    }

    /// Keeps `objects` alive until [`GcBuilder::release`], though nothing may use them.
    pub fn preserve(&self, objects: &[PointerValue<'ctx>]) -> Result<Preserved<'ctx>, Error> {
        let objects = objects.iter().map(|&object| Ok(self.tracked(object)?.into()));
        let objects = objects.collect::<Result<Vec<_>, Error>>()?;
        Ok(Preserved(Token::from_call(self.builder, self.intrinsic(Intrinsic::GcPreserveBegin)?, &objects)?))
    }

    /// Ends a region on this path. Its start must dominate this place.
    pub fn release(&self, region: Preserved<'ctx>) -> Result<(), Error> {
        region.0.pass_to(self.builder, self.intrinsic(Intrinsic::GcPreserveEnd)?)
    }

    /// The address of the fields of `object`, as a plain pointer that keeps nothing alive: use it
    /// inside [`GcBuilder::preserve`]. The object may have moved to the stack, where it has no
    /// header. To give the runtime an object, pass the tracked pointer itself.
    pub fn raw_address(&self, object: PointerValue<'ctx>) -> Result<PointerValue<'ctx>, Error> {
        self.call_for_pointer(Intrinsic::PointerFromObjref, &[self.derive(object)?.into()])
    }

    /// A tracked pointer that holds `bits` and is no object, such as a small integer with its low bit
    /// set. Frames hold it unchanged, so your collector must skip it. If the bits are those of an object's word, it is that
    /// object. [`GcBuilder::box_integer`] tells the optimisers more. A `u64` gives a constant, which can initialise a global.
    ///
    /// # Errors
    /// For a constant that is a multiple of the word size, other than 0, with the generational barrier. That reads
    /// the tag of any aligned child, so bits that are computed must not be such a number either.
    pub fn immediate(&self, bits: impl Into<Word<'ctx>>) -> Result<PointerValue<'ctx>, Error> {
        let bits = match bits.into() {
            Word::Constant(number) if self.builder.get_insert_block().is_none() => {
                self.word_type().const_int(number, false)
            }
            bits => self.word(bits)?,
        };
        let word = u64::from(self.word_type().get_bit_width() / 8);
        let representation = self.representation();
        if representation.tags_objects() && !bits.is_const() {
            return Ok(self.operate(WordOp::WordOf, &[bits.into()])?.into_pointer_value());
        }
        let is_address = |bits| !representation.tags_objects() && representation.is_object_in(bits, word);
        let is_aligned = bits.get_zero_extended_constant().is_some_and(is_address);
        if is_aligned && self.collector().barrier().tests_ages() {
            let message = "the generational barrier would take this immediate for an object";
            return Err(Error::new(ErrorKind::UnsupportedInput, message).with_remedy("set one of its low bits"));
        }
        if bits.is_const() {
            return Ok(bits.const_to_pointer(self.pointer_type(0)).const_address_space_cast(self.tracked_type()));
        }
        let raw = self.builder.build_int_to_ptr(bits, self.pointer_type(0), "")?;
        Ok(self.builder.build_address_space_cast(raw, self.tracked_type(), "")?)
    }

    /// The bits of an immediate, or an object's address with its word tag. That needs the object to be in memory, as
    /// [`GcBuilder::word_tag`] and [`GcBuilder::unbox`] do not.
    pub fn bits_of(&self, value: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        if self.representation() != Representation::Pointers {
            return Ok(self.ask(WordOp::BitsOf, value)?.into_int_value());
        }
        Ok(self.builder.build_ptr_to_int(self.raw_address(value)?, self.word_type(), "")?)
    }

    pub(super) fn collector(&self) -> &Collector {
        self.runtime.collector().expect("`new` has checked it")
    }

    pub(super) fn word_bytes(&self) -> u64 {
        self.layout.get_pointer_byte_size(None).into()
    }

    pub(super) fn pointer_type(&self, space: u32) -> PointerType<'ctx> {
        self.context.ptr_type(AddressSpace::from(space as u16))
    }

    pub(super) fn require_context(&self, context: ContextRef<'_>) {
        assert!(context == self.context, "the value is of another LLVM context than the module");
    }

    /// Fails unless an instruction with this operand may go where the builder is.
    pub(super) fn accept(&self, value: impl BasicValue<'ctx>) -> Result<BasicValueEnum<'ctx>, Error> {
        let value = value.as_basic_value_enum();
        check_operands(self.builder, self.module, &[value])?;
        Ok(value)
    }

    pub(super) fn word(&self, word: impl Into<Word<'ctx>>) -> Result<IntValue<'ctx>, Error> {
        let value = match word.into() {
            Word::Value(value) => value,
            Word::Constant(number) => self.context.i64_type().const_int(number, false),
            Word::Field(field) => self.context.i64_type().const_int(field.position() as u64 * self.word_bytes(), false),
        };
        self.accept(value)?;
        let bits = self.word_type().get_bit_width();
        // A negative number fits too.
        let fits = |number: &i64| bits >= 64 || (-1 << (bits - 1)..1 << bits).contains(number);
        if let Some(number) = value.get_sign_extended_constant().filter(|number| !fits(number)) {
            return Err(Error::new(ErrorKind::Intrinsic, format!("{number} does not fit a word of {bits} bits"))
                .with_remedy("give a smaller number, or compile for a wider target"));
        }
        Ok(self.builder.build_int_cast_sign_flag(value, self.word_type(), false, "")?)
    }

    pub(super) fn tracked(&self, object: PointerValue<'ctx>) -> Result<PointerValue<'ctx>, Error> {
        self.accept(object)?;
        if object.get_type() == self.tracked_type() {
            return Ok(object);
        }
        let ty = object.get_type().print_to_string();
        Err(Error::new(ErrorKind::GcInvariant, format!("a `{}` is used as an object", ty.to_string_lossy()))
            .with_remedy("give parameters, results, phis and loads of objects the type `GcBuilder::tracked_type`"))
    }

    pub(super) fn derive(&self, object: PointerValue<'ctx>) -> Result<PointerValue<'ctx>, Error> {
        // The cast of a constant would fold, and no longer show that it is of a word.
        if self.representation().tags_objects() && object.is_const() {
            return Ok(self.ask(WordOp::FieldsOf, object)?.into_pointer_value());
        }
        Ok(self.builder.build_address_space_cast(self.tracked(object)?, self.derived_type(), "")?)
    }

    /// Objects are aligned to a word, whatever their fields would like.
    pub(super) fn align(&self, access: InstructionValue<'ctx>, ty: BasicTypeEnum<'ctx>) {
        let bytes = self.layout.get_abi_alignment(&ty).min(self.layout.get_pointer_byte_size(None));
        access.set_alignment(bytes).expect("a load or store takes any power of two");
    }

    pub(super) fn intrinsic(&self, intrinsic: Intrinsic) -> Result<FunctionValue<'ctx>, Error> {
        check_operands(self.builder, self.module, &[])?;
        inspect_trusted(self.module, &self.runtime, |cx| declare(cx.module(), intrinsic).map(|it| _ = it.get()))?;
        Ok(self.module.get_function(intrinsic.name()).expect("it has been declared"))
    }

    pub(super) fn call_for_pointer(
        &self,
        intrinsic: Intrinsic,
        arguments: &[BasicMetadataValueEnum<'ctx>],
    ) -> Result<PointerValue<'ctx>, Error> {
        let call = self.builder.build_call(self.intrinsic(intrinsic)?, arguments, "")?;
        Ok(call.try_as_basic_value().unwrap_basic().into_pointer_value())
    }
}

//! Boxing, unboxing, testing and comparing words with inkwell.

use juliair_core::dialect::Representation;
use juliair_core::inkwell::IntPredicate;
use juliair_core::inkwell::values::{BasicMetadataValueEnum, BasicValueEnum, FloatValue, IntValue, PointerValue};
use juliair_core::interop::check_operands;
use juliair_core::{Error, ErrorKind, inspect_trusted};

use super::emit::GcBuilder;
use crate::contract::words::WordOp;
use crate::runtime::custom::words::{check_operation, check_tag, declare};

/// A *word* is a value of [`GcBuilder::tracked_type`]: an object or an immediate, in the collector's
/// [`Representation`]. None of these methods makes an object escape, and a test of a word that is seen to be made
/// folds. Each fails if the representation lacks what it needs.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{Collector, GcBuilder, LowerGc, Representation, Runtime, TagSet, ThreadState};
///
/// const PAIR: u32 = 1;
/// let words = Representation::Tagged { bits: 3, integer_tag: 0, object_tags: TagSet::of(&[PAIR]) };
/// let runtime = Runtime::custom(Collector::new("allocate", ThreadState::Argument).with_representation(words))?;
/// let context = Context::create();
/// let (module, builder) = (context.create_module("example"), context.create_builder());
/// let gc = GcBuilder::new(&runtime, &module, &builder)?;
/// let function = module.add_function("holds_integer", context.bool_type().fn_type(&[], false), None);
/// builder.position_at_end(context.append_basic_block(function, ""));
///
/// let pair = gc.allocate_as(PAIR, 16, 0)?;
/// gc.store(pair, 0, gc.box_integer(gc.word_type().const_int(7, false))?)?;
/// let first = gc.load(gc.tracked_type(), pair, 0)?.into_pointer_value();
/// builder.build_return(Some(&builder.build_and(gc.has_word_tag(pair, PAIR)?, gc.is_integer(first)?, "")?))?;
///
/// LowerGc::default().run(&runtime, &module)?;
/// assert!(module.to_string().contains("ret i1 true"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl<'ctx> GcBuilder<'_, 'ctx> {
    /// The word for a signed integer of any width. The bits that do not fit beside the tag are lost.
    pub fn box_integer(&self, number: IntValue<'ctx>) -> Result<PointerValue<'ctx>, Error> {
        self.box_immediate(number, self.integer_tag(WordOp::Box)?)
    }

    /// [`GcBuilder::box_integer`] with another word tag, such as that of characters. An `i1` is 0 or 1.
    ///
    /// # Errors
    /// Also if no immediate can have that tag.
    pub fn box_immediate(&self, payload: IntValue<'ctx>, word_tag: u32) -> Result<PointerValue<'ctx>, Error> {
        check_operation(WordOp::Box, self.representation())?;
        check_tag(word_tag.into(), false, self.representation())?;
        self.accept(payload)?;
        let is_signed = payload.get_type().get_bit_width() > 1;
        let payload = self.builder.build_int_cast_sign_flag(payload, self.word_type(), is_signed, "")?;
        let arguments = [payload.into(), self.word(u64::from(word_tag))?.into()];
        Ok(self.operate(WordOp::Box, &arguments)?.into_pointer_value())
    }

    /// The payload of an integer or another immediate, sign-extended. An object or a float gives any number.
    pub fn unbox(&self, word: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        Ok(self.ask(WordOp::Unbox, word)?.into_int_value())
    }

    /// The word for a `double`. A NaN may become another NaN.
    pub fn box_float(&self, number: FloatValue<'ctx>) -> Result<PointerValue<'ctx>, Error> {
        self.accept(number)?;
        if number.get_type() != self.context.f64_type() {
            return Err(Error::new(ErrorKind::Intrinsic, "a float that is no `double` is boxed")
                .with_remedy("convert it with `build_float_cast`"));
        }
        Ok(self.operate(WordOp::BoxFloat, &[number.into()])?.into_pointer_value())
    }

    /// The `double` that `word` is. Any other word gives any number.
    pub fn unbox_float(&self, word: PointerValue<'ctx>) -> Result<FloatValue<'ctx>, Error> {
        Ok(self.ask(WordOp::UnboxFloat, word)?.into_float_value())
    }

    /// The word tag, for a `switch`. [`GcBuilder::tag_of`] reads the other tag, in an object's header.
    pub fn word_tag(&self, word: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        Ok(self.ask(WordOp::Tag, word)?.into_int_value())
    }

    /// Whether `word` has this word tag. Null has the tag 0.
    pub fn has_word_tag(&self, word: PointerValue<'ctx>, word_tag: u32) -> Result<IntValue<'ctx>, Error> {
        let words = self.representation();
        if word_tag != 0 && words.integer_tag().is_some() && !words.is_tag(word_tag) {
            return Err(Error::new(ErrorKind::Intrinsic, format!("no word has the word tag {word_tag} among {words}"))
                .with_remedy("test for one that the representation has room for"));
        }
        let wanted = self.word(u64::from(word_tag))?;
        Ok(self.builder.build_int_compare(IntPredicate::EQ, self.word_tag(word)?, wanted, "")?)
    }

    /// Whether `word` is an integer.
    pub fn is_integer(&self, word: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        self.has_word_tag(word, self.integer_tag(WordOp::Tag)?)
    }

    /// Whether `word` is a float.
    pub fn is_float(&self, word: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        check_operation(WordOp::UnboxFloat, self.representation())?;
        self.has_word_tag(word, 0)
    }

    /// Whether `word` is an object, and so neither an immediate nor null.
    pub fn is_object(&self, word: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        Ok(self.ask(WordOp::IsObject, word)?.into_int_value())
    }

    /// Whether two words are the same object, or immediates with the same bits.
    pub fn same_word(&self, left: PointerValue<'ctx>, right: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        let arguments = [self.tracked(left)?.into(), self.tracked(right)?.into()];
        Ok(self.operate(WordOp::Same, &arguments)?.into_int_value())
    }

    pub(super) fn representation(&self) -> Representation {
        self.collector().representation()
    }

    /// The word tag of integers, which `user` needs.
    fn integer_tag(&self, user: WordOp) -> Result<u32, Error> {
        check_operation(user, self.representation())?;
        Ok(self.representation().integer_tag().expect("the operation needs word tags"))
    }

    pub(super) fn ask(&self, operation: WordOp, word: PointerValue<'ctx>) -> Result<BasicValueEnum<'ctx>, Error> {
        self.operate(operation, &[self.tracked(word)?.into()])
    }

    pub(super) fn operate(
        &self,
        operation: WordOp,
        arguments: &[BasicMetadataValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>, Error> {
        check_operation(operation, self.representation())?;
        check_operands(self.builder, self.module, &[])?;
        inspect_trusted(self.module, &self.runtime, |cx| declare(cx.module(), operation).map(|it| _ = it.get()))?;
        let function = self.module.get_function(operation.name()).expect("it has been declared");
        Ok(self.builder.build_call(function, arguments, "")?.try_as_basic_value().unwrap_basic())
    }
}

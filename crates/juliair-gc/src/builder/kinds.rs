//! Emitting objects by their [`Kind`], as juliair-heap lays them out.

use juliair_core::inkwell::IntPredicate;
use juliair_core::inkwell::values::{BasicValueEnum, IntValue, PointerValue};
use juliair_core::{Error, ErrorKind};
use juliair_runtime::{Elements, Kind};

use super::emit::{GcBuilder, Word};

impl<'ctx> GcBuilder<'_, 'ctx> {
    /// Allocates an object whose fields are all zero. This is a safepoint. Give [`Kind::word`] and [`Kind::reference`] to
    /// `load` and `store` as offsets.
    ///
    /// # Errors
    /// Also if the kind is an array's, or one of the heap's own.
    pub fn allocate_object(&self, kind: Kind) -> Result<PointerValue<'ctx>, Error> {
        if kind.elements().is_some() || kind.is_opaque() {
            return Err(Error::new(ErrorKind::Intrinsic, "the kind is no record's")
                .with_remedy("use `GcBuilder::allocate_array`, or the heap's functions for its own kinds"));
        }
        self.new_object(self.word_tag_of(kind), self.word(self.fixed_bytes(kind))?, self.word(kind.tag())?, None)
    }

    /// Allocates an array of `length` elements, which is taken as unsigned. Its other fields and its elements are zero.
    ///
    /// # Errors
    /// Also if the kind has no elements.
    pub fn allocate_array(&self, kind: Kind, length: impl Into<Word<'ctx>>) -> Result<PointerValue<'ctx>, Error> {
        let (at, word, length) = (self.builder, self.word_type(), self.size(length.into())?);
        // A size that does not fit a word must not wrap round to one that does.
        let longest = (u64::MAX >> (65 - word.get_bit_width())) / self.element_bytes(kind)?;
        let fits = at.build_int_compare(IntPredicate::ULE, length, word.const_int(longest, false), "")?;
        let bounded = at.build_select(fits, length, word.const_int(longest, false), "")?.into_int_value();
        self.new_object(
            self.word_tag_of(kind),
            self.element_offset(kind, bounded)?,
            self.word(kind.tag())?,
            Some(length),
        )
    }

    /// The number of an array's elements.
    pub fn length_of(&self, array: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        Ok(self.load_immutable(self.word_type(), array, 0)?.into_int_value())
    }

    /// The offset of an element, for `load` and `store`. Nothing checks that `index` is below the length.
    ///
    /// # Errors
    /// If the kind has no elements.
    pub fn element_offset(&self, kind: Kind, index: impl Into<Word<'ctx>>) -> Result<IntValue<'ctx>, Error> {
        let bytes = self.builder.build_int_mul(self.word(index)?, self.word(self.element_bytes(kind)?)?, "")?;
        Ok(self.builder.build_int_add(bytes, self.word(self.fixed_bytes(kind))?, "")?)
    }

    /// Whether `object`, which must be one, has this kind.
    pub fn has_kind(&self, object: PointerValue<'ctx>, kind: Kind) -> Result<IntValue<'ctx>, Error> {
        Ok(self.builder.build_int_compare(IntPredicate::EQ, self.tag_of(object)?, self.word(kind.tag())?, "")?)
    }

    /// The [id](Kind::id) of the kind of `object`, which must be one.
    pub fn id_of(&self, object: PointerValue<'ctx>) -> Result<IntValue<'ctx>, Error> {
        let (word, all_ids) = (self.word_type(), Kind::new(Kind::LARGEST_ID).tag());
        let masked = self.builder.build_and(self.tag_of(object)?, word.const_int(all_ids, false), "")?;
        Ok(self.builder.build_right_shift(
            masked,
            word.const_int(all_ids.trailing_zeros().into(), false),
            false,
            "id",
        )?)
    }

    /// A [constant object](GcBuilder::constant_object) of this module that is an array of plain data, such as a string
    /// literal. Its other fields are zero.
    ///
    /// # Errors
    /// If the kind is no such array's, or `bytes` ends within an element.
    pub fn constant_bytes(&self, kind: Kind, bytes: &[u8]) -> Result<PointerValue<'ctx>, Error> {
        let (word, size) = (self.word_type(), self.element_bytes(kind)? as usize);
        if kind.elements() == Some(Elements::References) || !bytes.len().is_multiple_of(size) {
            return Err(Error::new(ErrorKind::Intrinsic, "the bytes are not whole elements of plain data")
                .with_remedy("give the kind such elements, or use `GcBuilder::constant_object`"));
        }
        // The runtime reads whole words.
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(self.word_bytes() as usize), 0);
        let fields: [BasicValueEnum<'ctx>; 3] = [
            word.const_int((bytes.len() / size) as u64, false).into(),
            word.array_type(kind.fixed_words() as u32 - 1).const_zero().into(),
            self.context.const_string(&padded, false).into(),
        ];
        self.constant_object_as(
            self.word_tag_of(kind),
            "",
            self.word(kind.tag())?,
            self.context.const_struct(&fields, true),
        )
    }

    fn word_tag_of(&self, kind: Kind) -> u32 {
        kind.word_tag().unwrap_or_else(|| self.lowest_word_tag())
    }

    fn fixed_bytes(&self, kind: Kind) -> u64 {
        kind.fixed_words() as u64 * self.word_bytes()
    }

    fn element_bytes(&self, kind: Kind) -> Result<u64, Error> {
        let elements = kind.elements().ok_or_else(|| {
            Error::new(ErrorKind::Intrinsic, "the kind is no array's")
                .with_remedy("give it elements with `Kind::with_elements`")
        })?;
        Ok(elements.size(self.word_bytes() as usize) as u64)
    }
}

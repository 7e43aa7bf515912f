//! The operations on *words*: references, in the collector's [`Representation`].
//!
//! They are calls until roots have been placed. So LLVM never holds an object's address in an integer, which it could
//! keep across a safepoint, and root placement sees which words are immediates.

use juliair_core::Runtime;
use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::dialect::{Collector, Representation};
use juliair_core::ir::{Call, Function, Kind, Module, TailKind, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WordOp {
    /// The word tag.
    Tag,
    IsObject,
    /// Whether two words have the same bits.
    Same,
    /// The immediate of a payload and a word tag.
    Box,
    Unbox,
    BoxFloat,
    UnboxFloat,
    /// All the bits, which name an object only until the next safepoint.
    BitsOf,
    /// The word of any bits, which may be an object's.
    WordOf,
    /// A pointer to an object's fields. It stands for the cast to space 11, which LLVM takes to keep the address.
    FieldsOf,
    /// The bits that are no payload, where they lie. An object's word less these is its address.
    TagBits,
}

impl WordOp {
    pub(crate) const ALL: [Self; 11] = {
        use WordOp::*;
        [Tag, IsObject, Same, Box, Unbox, BoxFloat, UnboxFloat, BitsOf, WordOf, FieldsOf, TagBits]
    };

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Tag => "juliair.word_tag",
            Self::IsObject => "juliair.is_object",
            Self::Same => "juliair.same_word",
            Self::Box => "juliair.box",
            Self::Unbox => "juliair.unbox",
            Self::BoxFloat => "juliair.box_float",
            Self::UnboxFloat => "juliair.unbox_float",
            Self::BitsOf => "juliair.bits_of",
            Self::WordOf => "juliair.word_of",
            Self::FieldsOf => "juliair.fields_of",
            Self::TagBits => "juliair.tag_bits",
        }
    }

    pub(crate) fn signature(self, module: Module<'_>) -> Type<'_> {
        let (word, number, truth) = (module.pointer_type(TRACKED), module.size_type(), module.int_type(1));
        match self {
            Self::Tag | Self::Unbox | Self::BitsOf | Self::TagBits => number.function(&[word], false),
            Self::IsObject => truth.function(&[word], false),
            Self::Same => truth.function(&[word, word], false),
            Self::Box => word.function(&[number, number], false),
            Self::BoxFloat => word.function(&[module.double_type()], false),
            Self::UnboxFloat => module.double_type().function(&[word], false),
            Self::WordOf => word.function(&[number], false),
            Self::FieldsOf => module.pointer_type(DERIVED).function(&[word], false),
        }
    }

    /// The operation that `function` has the name of.
    pub(crate) fn named(function: Function<'_>) -> Option<Self> {
        let is_ours = function.name_starts_with("juliair.");
        is_ours.then(|| Self::ALL.into_iter().find(|operation| function.is_named(operation.name())))?
    }

    /// The operation that yields `value`. A call that is not well formed is none.
    pub(crate) fn of(value: Value<'_>) -> Option<Self> {
        let call = value.as_call()?;
        let callee = call.callee()?;
        let operation = Self::named(callee)?;
        let is_plain = call.kind() == Kind::Call
            && call.tail_kind() != TailKind::MustTail
            && call.bundles().all(|bundle| bundle.tag() == "funclet");
        (is_plain && callee.is_declaration() && call.signature() == operation.signature(callee.module()))
            .then_some(operation)
    }

    /// Whether its result is an immediate.
    pub(crate) const fn boxes(self) -> bool {
        matches!(self, Self::Box | Self::BoxFloat)
    }
}

/// That of the runtime's collector. Julia's references are plain pointers.
pub(crate) fn representation(runtime: &Runtime) -> Representation {
    runtime.collector().map_or(Representation::Pointers, Collector::representation)
}

/// The word tag that a call of `julia.gc_alloc_obj` gives its object, if that is constant. It is the first operand.
pub(crate) fn allocated_tag(allocation: Call<'_>, representation: Representation) -> Option<u64> {
    if representation.tags_objects() { constant_bits(allocation.try_operand(0)?) } else { Some(0) }
}

/// The bits of a constant pointer that is made of a number.
pub(crate) fn constant_bits(mut pointer: Value<'_>) -> Option<u64> {
    if pointer.kind() == Kind::ConstantExpr && pointer.operator() == Kind::AddrSpaceCast {
        pointer = pointer.operand(0);
    }
    match (pointer.kind(), pointer.operator()) {
        (Kind::Null, _) => Some(0),
        (Kind::ConstantExpr, Kind::IntToPtr) => pointer.operand(0).as_u64(),
        _ => None,
    }
}

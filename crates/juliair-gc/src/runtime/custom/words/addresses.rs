//! From a word to its object's fields and back, before roots are placed.
//!
//! The fields lie at the word less its tag bits. That is a GEP, so root placement traces it to the word, and no integer
//! holds the address. It is no `llvm.ptrmask`, which LLVM's alias analysis takes for an offset of zero. Where a test
//! has shown the tag, LLVM later folds the GEP into the access.

use juliair_core::dialect::Representation;
use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::ir::{Builder, Call, Function, Inst, IntPredicate, Kind, LlvmIntrinsic, Module, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Error, PassContext};

use super::declare;
use super::uses::{WrittenBy, check_function, check_target};
use crate::contract::barriers::is_slot;
use crate::contract::references::is_reference;
use crate::contract::words::{WordOp, constant_bits, representation};
use crate::escape::{KnownWords, redeclare};
use crate::runtime::custom::expand::Expander;

/// The metadata of a cast that keeps the word's tag, so that no later expansion takes the tag off again.
const KEEPS_TAG: &str = "gc.keeps_tag";

pub(crate) struct Words<'ir> {
    representation: Representation,
    tag_bits: Declaration<'ir>,
    is_object: Declaration<'ir>,
}

impl<'ir> Words<'ir> {
    /// # Errors
    /// If the representation does not fit the target, or `function` uses a word wrongly.
    pub(crate) fn new(function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let module = cx.module();
        cx.runtime().collector().map_or(Ok(()), |collector| check_target(module, collector))?;
        check_function(function, cx.runtime(), WrittenBy::Optimisers)?;
        Ok(Self {
            representation: representation(cx.runtime()),
            tag_bits: declare(module, WordOp::TagBits)?,
            is_object: declare(module, WordOp::IsObject)?,
        })
    }

    /// Gives each access to an object its address, and takes the known immediates out of barriers.
    pub(crate) fn expand(&self, function: Function<'ir>, cx: &PassContext<'ir>) {
        self.forget_immediate_children(function, cx);
        self.decode_addresses(function, cx);
    }

    /// To a barrier that is not told of every store, an immediate is the same as null.
    fn forget_immediate_children(&self, function: Function<'ir>, cx: &PassContext<'ir>) {
        let sees_every_store = cx.runtime().collector().is_none_or(|it| it.barrier().sees_every_store());
        if sees_every_store || self.representation == Representation::Pointers {
            return;
        }
        let (mut known, mut forgotten) = (None, 0);
        for (barrier, callee) in function.calls_made() {
            let Some(intrinsic) = callee.intrinsic().filter(|intrinsic| intrinsic.is_write_barrier()) else { continue };
            let known = known.get_or_insert_with(|| KnownWords::new(function, self.representation));
            for index in (1..barrier.argument_count()).filter(|&index| !is_slot(intrinsic, index)) {
                let child = barrier.operand(index);
                if !child.is_null() && known.of(child).is_object == Some(false) {
                    barrier.set_operand(index, child.ty().null());
                    forgotten += 1;
                }
            }
        }
        cx.count("barriers of immediates dropped", forgotten);
    }

    fn decode_addresses(&self, function: Function<'ir>, cx: &PassContext<'ir>) {
        let (module, has_tags) = (cx.module(), self.representation.tags_objects());
        if !has_tags && module.function(WordOp::FieldsOf.name()).is_none() {
            return;
        }
        let known = KnownWords::new(function, self.representation);
        let fields_of = |at, word| {
            let facts = known.of(word);
            self.fields_of(at, word, facts.tag.filter(|_| facts.is_object == Some(true)))
        };
        for inst in function.instructions().collect::<Vec<_>>() {
            let at = Builder::before(inst);
            if WordOp::of(inst.value()) == Some(WordOp::FieldsOf) || has_tags && is_undecoded(inst, module) {
                inst.replace_uses_with(fields_of(at, inst.operand(0)).named("fields"));
                cx.erase(inst);
            } else if has_tags {
                for index in (0..2).filter(|&index| is_decodable_access(inst, index)) {
                    inst.set_operand(index, fields_of(at, inst.operand(index)));
                    inst.as_call().into_iter().for_each(redeclare);
                }
            }
        }
    }

    fn fields_of(&self, at: Builder<'ir>, word: Value<'ir>, known_tag: Option<u64>) -> Value<'ir> {
        let (module, whole) = (at.module(), at.to_address_space(word, DERIVED));
        if !self.representation.tags_objects() || !is_reference(word.ty()) {
            return whole;
        }
        if let Some(cast) = whole.as_inst() {
            cast.set_metadata(module.metadata_kind(KEEPS_TAG), Some(module.metadata_node(&[])));
        }
        let mut tags = self.representation.object_tags().iter();
        let only = tags.next().filter(|_| tags.next().is_none());
        let tag_bits = match only.or(known_tag.map(|tag| tag as u32)) {
            Some(only) => module.size_type().constant(self.representation.tag_pattern(only).cast_signed()),
            None => at.call(self.tag_bits.get(), &[word]).value(),
        };
        at.gep(module.int_type(8), whole, &[at.binary(Kind::Sub, tag_bits.ty().null(), tag_bits)])
    }
}

/// What the code of allocations and barriers needs to know of words.
impl<'ir> Expander<'_, 'ir> {
    /// A derived pointer to the fields of `object`. Its header lies before them.
    pub(crate) fn fields_of(&self, at: Builder<'ir>, object: Value<'ir>) -> Value<'ir> {
        self.words.fields_of(at, object, None)
    }

    /// A pointer whose bits are the address of those fields. Where objects have no tags, it is `object` itself.
    pub(crate) fn untagged(&self, at: Builder<'ir>, object: Value<'ir>) -> Value<'ir> {
        if self.words.representation.tags_objects() { self.fields_of(at, object) } else { object }
    }

    /// Whether `word` is neither an immediate nor null.
    pub(crate) fn is_object(&self, at: Builder<'ir>, word: Value<'ir>) -> Value<'ir> {
        if self.words.representation != Representation::Pointers && is_reference(word.ty()) {
            return at.call(self.words.is_object.get(), &[word]).value();
        }
        let address = self.bits(at, word);
        let (ty, low_bits) = (address.ty(), self.word_bytes().cast_signed() - 1);
        let is_aligned = at.icmp(IntPredicate::Eq, at.binary(Kind::And, address, ty.constant(low_bits)), ty.null());
        at.binary(Kind::And, is_aligned, at.icmp(IntPredicate::Ne, address, ty.null()))
    }

    /// The word for the new object of `allocation`, whose `fields` are a plain pointer. The cast makes it an object of
    /// its own for root placement.
    pub(crate) fn new_word(&self, at: Builder<'ir>, fields: Value<'ir>, allocation: Call<'ir>) -> Value<'ir> {
        let (module, representation) = (at.module(), self.words.representation);
        if !representation.tags_objects() {
            return at.to_address_space(fields, TRACKED);
        }
        let tag = match constant_bits(allocation.operand(0)) {
            Some(tag) => module.size_type().constant(tag.cast_signed()),
            None => self.bits(at, allocation.operand(0)),
        };
        at.to_address_space(at.gep(module.int_type(8), fields, &[tag_pattern(at, tag, representation)]), TRACKED)
    }
}

/// [`Representation::tag_pattern`] of a number that may be known only at run time.
pub(super) fn tag_pattern<'ir>(at: Builder<'ir>, tag: Value<'ir>, representation: Representation) -> Value<'ir> {
    if !representation.has_floats() {
        return tag;
    }
    let shifted = at.binary(Kind::Shl, tag, tag.ty().constant(representation.tag_mask().trailing_zeros().into()));
    at.binary(Kind::Add, shifted, tag.ty().constant(representation.tag_pattern(0).cast_signed()))
}

/// Whether `inst` is a cast of a word to space 11 that stands for the address of its fields.
pub(crate) fn is_undecoded<'ir>(inst: Inst<'ir>, module: Module<'ir>) -> bool {
    inst.kind() == Kind::AddrSpaceCast
        && is_reference(inst.operand(0).ty())
        && inst.ty().address_space() == Some(DERIVED)
        && !(inst.has_metadata() && inst.metadata(module.metadata_kind(KEEPS_TAG)).is_some())
}

/// Whether the operand `index` is a word through which `inst` accesses memory, and can be given another address space.
pub(super) fn is_decodable_access(inst: Inst<'_>, index: u32) -> bool {
    use LlvmIntrinsic::{Memcpy, MemcpyInline, Memmove, Memset, MemsetInline};
    let is_address = match (inst.kind(), inst.as_call().and_then(Call::llvm_intrinsic)) {
        (Kind::Load | Kind::AtomicRmw | Kind::CmpXchg, _) | (_, Some(Memset | MemsetInline)) => index == 0,
        (Kind::Store, _) => index == 1,
        (_, Some(Memcpy | MemcpyInline | Memmove)) => index < 2,
        _ => false,
    };
    is_address && is_reference(inst.operand(index).ty())
}

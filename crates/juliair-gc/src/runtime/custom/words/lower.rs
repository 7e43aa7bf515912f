//! The pass that makes arithmetic of the operations on words, once roots have been placed.

use juliair_core::dialect::Representation;
use juliair_core::dialect::address_space::TRACKED;
use juliair_core::ir::{Builder, Call, IntPredicate, Kind, Module, Value};
use juliair_core::{Changed, Error, ErrorKind, ModulePass, Options, Pass, PassContext, PassInfo};

use super::addresses::tag_pattern;
use super::uses::{check_module, check_operation};
use crate::contract::words::{WordOp, representation};

pub(crate) struct LowerWords;

impl Pass for LowerWords {
    const INFO: PassInfo =
        PassInfo::new("jl-lower-words", "Emit the arithmetic that boxes, unboxes, tests and compares words").required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self)
    }
}

impl ModulePass for LowerWords {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let representation = representation(cx.runtime());
        check_module(module, cx.runtime().collector())?;
        let declared: Vec<_> = WordOp::ALL.iter().filter_map(|&it| Some((it, module.function(it.name())?))).collect();
        for &(operation, function) in &declared {
            let Some(call) = function.calls().next_back() else { continue };
            check_operation(operation, representation).map_err(|error| error.at(call.value()))?;
            if operation == WordOp::FieldsOf {
                return Err(Error::new(ErrorKind::Pipeline, format!("`{}` has not been expanded", operation.name()))
                    .at(call.value())
                    .with_remedy("run `jl-expand-runtime` before roots are placed"));
            }
        }
        for &(operation, function) in &declared {
            for call in function.calls() {
                let result = Emitter { at: Builder::before(call.inst()), representation }.operation(operation, call);
                call.replace_uses_with(result.named(&call.name()));
                cx.erase(call.inst());
            }
            cx.erase_global(*function);
        }
        Ok(Changed::instructions_if(!declared.is_empty()))
    }
}

/// Each method computes what that of [`Representation`] does at run time.
struct Emitter<'ir> {
    at: Builder<'ir>,
    representation: Representation,
}

impl<'ir> Emitter<'ir> {
    fn operation(&self, operation: WordOp, call: Call<'ir>) -> Value<'ir> {
        let (at, first) = (self.at, call.operand(0));
        match operation {
            WordOp::Tag => self.tag(self.bits(first)),
            WordOp::TagBits => self.apply(Kind::And, self.bits(first), self.representation.tag_mask()),
            WordOp::IsObject => self.is_object(self.bits(first)),
            WordOp::Same => at.icmp(IntPredicate::Eq, first, call.operand(1)),
            WordOp::Box => self.word(self.immediate(first, call.operand(1))),
            WordOp::Unbox => self.payload(self.bits(first)),
            WordOp::BoxFloat => self.word(self.float_bits(first)),
            WordOp::UnboxFloat => at.cast(Kind::BitCast, self.bits(first), call.ty()),
            WordOp::BitsOf => self.bits(first),
            WordOp::WordOf => self.word(first),
            WordOp::FieldsOf => unreachable!("it has been refused"),
        }
    }

    fn number(&self, number: u64) -> Value<'ir> {
        self.at.module().size_type().constant(number.cast_signed())
    }

    fn apply(&self, kind: Kind, left: Value<'ir>, right: u64) -> Value<'ir> {
        self.at.binary(kind, left, self.number(right))
    }

    fn compare(&self, predicate: IntPredicate, left: Value<'ir>, right: u64) -> Value<'ir> {
        self.at.icmp(predicate, left, self.number(right))
    }

    fn bits(&self, word: Value<'ir>) -> Value<'ir> {
        self.at.cast(Kind::PtrToInt, self.at.to_address_space(word, 0), self.at.module().size_type())
    }

    fn word(&self, bits: Value<'ir>) -> Value<'ir> {
        self.at.to_address_space(self.at.cast(Kind::IntToPtr, bits, self.at.module().pointer_type(0)), TRACKED)
    }

    fn tag(&self, bits: Value<'ir>) -> Value<'ir> {
        let mask = self.representation.tag_mask();
        if !self.representation.has_floats() {
            return self.apply(Kind::And, bits, mask);
        }
        // A saturating difference, of which LLVM makes one comparison where the tag is only tested.
        let top = self.apply(Kind::LShr, bits, mask.trailing_zeros().into());
        let floats = self.representation.tag_pattern(0) >> mask.trailing_zeros();
        let is_boxed = self.compare(IntPredicate::Ugt, top, floats);
        self.at.select(is_boxed, self.apply(Kind::Sub, top, floats), self.number(0))
    }

    fn is_object(&self, bits: Value<'ir>) -> Value<'ir> {
        let (at, representation) = (self.at, self.representation);
        let tags = representation.object_tags();
        let has_tag = if representation.tags_objects() {
            let tag = self.tag(bits);
            let tests = tags.iter().map(|wanted| self.compare(IntPredicate::Eq, tag, wanted.into()));
            tests.reduce(|any, next| at.binary(Kind::Or, any, next)).expect("objects have a tag")
        } else {
            let low_bits = representation.tag_mask() | u64::from(at.module().pointer_size(0) - 1);
            self.compare(IntPredicate::Eq, self.apply(Kind::And, bits, low_bits), 0)
        };
        if tags.contains(0) { at.binary(Kind::And, has_tag, self.compare(IntPredicate::Ne, bits, 0)) } else { has_tag }
    }

    fn immediate(&self, payload: Value<'ir>, tag: Value<'ir>) -> Value<'ir> {
        let placed = match self.representation.has_floats() {
            true => self.apply(Kind::And, payload, !self.representation.tag_mask()),
            false => self.apply(Kind::Shl, payload, self.representation.tag_width().into()),
        };
        self.at.binary(Kind::Or, placed, tag_pattern(self.at, tag, self.representation))
    }

    fn payload(&self, bits: Value<'ir>) -> Value<'ir> {
        let width = self.representation.tag_width().into();
        let highest = if self.representation.has_floats() { self.apply(Kind::Shl, bits, width) } else { bits };
        self.apply(Kind::AShr, highest, width)
    }

    /// Any NaN may come from memory or a cast, and one with an object's tag would be taken for that object.
    fn float_bits(&self, number: Value<'ir>) -> Value<'ir> {
        let bits = self.at.cast(Kind::BitCast, number, self.at.module().size_type());
        let is_float = self.compare(IntPredicate::Ult, bits, self.representation.tag_pattern(1));
        self.at.select(is_float, bits, self.number(Representation::USUAL_NAN))
    }
}

//! The pass that makes arithmetic of the operations on words, once roots have been placed.

use juliair_core::dialect::Representation;
use juliair_core::dialect::address_space::TRACKED;
use juliair_core::ir::{Builder, Call, IntPredicate, Kind, Module, Value};
use juliair_core::{Changed, Error, ErrorKind, ModulePass, Options, Pass, PassContext, PassInfo};

use super::addresses::tag_pattern;
use super::uses::{check_module, check_operation};
use crate::contract::words::{WordOp, representation};

const LAST_NAN_TAG: u32 = 7;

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
                let emitter = Emitter { at: Builder::before(call.inst()), representation };
                if operation == WordOp::Tag && representation.has_floats() {
                    emitter.test_directly(call, cx);
                }
                let result = emitter.operation(operation, call);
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

    /// Makes one comparison of each test of a NaN-boxed word's tag. LLVM would keep the tag's computation, or make two.
    fn test_directly(&self, tag: Call<'ir>, cx: &PassContext<'ir>) {
        for test in tag.users().filter_map(Value::as_inst).filter(|user| user.kind() == Kind::ICmp) {
            let wanted =
                test.operand(1).as_u64().and_then(|tag| u32::try_from(tag).ok()).filter(|&tag| tag <= LAST_NAN_TAG);
            let (Some(wanted), Some(sense @ (IntPredicate::Eq | IntPredicate::Ne))) = (wanted, test.int_predicate())
            else {
                continue;
            };
            let is_met = self.has_nan_tag_within(self.bits(tag.operand(0)), wanted, wanted);
            test.replace_uses_with(self.at.icmp(sense, is_met, is_met.ty().constant(1)));
            cx.erase(test);
        }
    }

    /// Either both are 0, the tag of floats, or neither.
    fn has_nan_tag_within(&self, bits: Value<'ir>, first: u32, last: u32) -> Value<'ir> {
        let (words, shift) = (self.representation, self.representation.tag_mask().trailing_zeros());
        if first == 0 {
            return self.compare(IntPredicate::Ult, bits, words.tag_pattern(1));
        }
        let top = self.apply(Kind::LShr, bits, shift.into());
        self.compare(
            IntPredicate::Ule,
            self.apply(Kind::Sub, top, words.tag_pattern(first) >> shift),
            (last - first).into(),
        )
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
        let top = self.apply(Kind::LShr, bits, mask.trailing_zeros().into());
        let floats = self.representation.tag_pattern(0) >> mask.trailing_zeros();
        let is_boxed = self.compare(IntPredicate::Ugt, top, floats);
        self.at.select(is_boxed, self.apply(Kind::Sub, top, floats), self.number(0))
    }

    fn is_object(&self, bits: Value<'ir>) -> Value<'ir> {
        let (at, representation) = (self.at, self.representation);
        let tags = representation.object_tags();
        let has_tag = if representation.has_floats() {
            let tags: Vec<_> = tags.iter().collect();
            let runs = tags.chunk_by(|tag, next| tag + 1 == *next);
            let tests = runs.map(|run| self.has_nan_tag_within(bits, run[0], run[run.len() - 1]));
            tests.reduce(|any, next| at.binary(Kind::Or, any, next)).expect("objects have a tag")
        } else if representation.tags_objects() {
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

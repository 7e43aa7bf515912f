//! Answering the questions about a word that follow from where it comes from.

mod known;

use juliair_core::dialect::{Intrinsic, Representation};
use juliair_core::ir::{Builder, Call, Function, Kind, List, Value};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo};

pub(crate) use self::known::KnownWords;
use crate::contract::words::{WordOp, representation};

/// Those that may have an answer.
const QUESTIONS: [WordOp; 5] = [WordOp::Tag, WordOp::IsObject, WordOp::Same, WordOp::Unbox, WordOp::UnboxFloat];

/// It comes before `simplifycfg`, which then deletes the failing side of a type test, and the escape that it has.
pub(crate) struct FoldWords;

impl Pass for FoldWords {
    const INFO: PassInfo = PassInfo::new("jl-fold-words", "Fold tests and unboxing of words whose kind is known");

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self)
    }
}

impl FunctionPass for FoldWords {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let mut callees: List<_> = QUESTIONS.iter().filter_map(|it| cx.module().function(it.name())).collect();
        if callees.is_empty() {
            return Ok(Changed::Nothing);
        }
        // A type test often goes on to the header.
        callees.extend(cx.module().intrinsic(Intrinsic::Typeof));
        let questions = function.calls_to(&callees);
        if questions.is_empty() {
            return Ok(Changed::Nothing);
        }
        let representation = representation(cx.runtime());
        let known = KnownWords::new(function, representation);
        let mut folded = 0;
        for question in questions {
            // In unreachable code, a call may be its own answer.
            if let Some(answer) = answer(question, &known, representation).filter(|&it| it != question.value()) {
                question.replace_uses_with(answer);
                cx.erase(question.inst());
                folded += 1;
            }
        }
        cx.count("operations folded", folded);
        Ok(Changed::instructions_if(folded > 0))
    }
}

fn answer<'ir>(question: Call<'ir>, known: &KnownWords<'ir>, representation: Representation) -> Option<Value<'ir>> {
    if question.intrinsic() == Some(Intrinsic::Typeof) {
        question.check_intrinsic(Intrinsic::Typeof).ok()?;
        return known.of(question.operand(0)).header_tag.filter(|tag| tag.ty() == question.ty());
    }
    let operation = WordOp::of(question.value())?;
    let (word, ty) = (question.operand(0), question.ty());
    match (operation, WordOp::of(word)) {
        (WordOp::Tag, _) => known.of(word).tag.map(|tag| ty.constant(tag.cast_signed())),
        (WordOp::IsObject, _) => known.of(word).is_object.map(|is_object| ty.constant(is_object.into())),
        (WordOp::Same, _) if word == question.operand(1) => Some(ty.constant(1)),
        (WordOp::Same, _) => known.of(word).excludes(known.of(question.operand(1))).then(|| ty.null()),
        (WordOp::Unbox, Some(WordOp::Box)) => {
            let (at, lost) = (Builder::before(question.inst()), ty.constant(representation.tag_width().into()));
            Some(at.binary(Kind::AShr, at.binary(Kind::Shl, word.operand(0), lost), lost))
        }
        (WordOp::UnboxFloat, Some(WordOp::BoxFloat)) => Some(word.operand(0)),
        _ => None,
    }
}

/// What `question` yields for an object that nothing else can name, and whose allocation has `first_operand`.
pub(super) fn answer_for_new<'ir>(question: Call<'ir>, first_operand: Value<'ir>, cx: &PassContext<'ir>) -> Value<'ir> {
    let (at, ty) = (Builder::before(question.inst()), question.ty());
    match WordOp::of(question.value()) {
        Some(WordOp::Tag) if representation(cx.runtime()).tags_objects() => {
            at.cast(Kind::PtrToInt, at.to_address_space(first_operand, 0), ty)
        }
        Some(WordOp::IsObject) => ty.constant(1),
        Some(WordOp::Same) => {
            let [left, right] = [0, 1].map(|side| question.operand(side).strip_pointer_casts());
            ty.constant((left == right).into())
        }
        // An object may be unboxed to any number.
        _ => ty.null(),
    }
}

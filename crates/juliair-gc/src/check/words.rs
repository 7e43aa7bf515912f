//! Words in the model on which a barrier's code is run.

use juliair_core::dialect::Representation;
use juliair_core::ir::{Inst, Kind};

use crate::contract::words::WordOp;

/// The word for the object at `address`, with the word tag `tag`.
pub(super) fn word_at(address: u64, tag: u32, representation: Representation) -> u64 {
    address | representation.tag_pattern(tag)
}

/// Words that are no object, although their bits have `address`: null, and one for each kind of immediate.
pub(super) fn non_objects(address: u64, representation: Representation) -> Vec<u64> {
    let tagged = (0..16).filter(|&tag| representation.is_immediate_tag(tag));
    let mut words = vec![0];
    words.extend(tagged.map(|tag| word_at(address, tag, representation)));
    if representation.has_floats() {
        words.push(address);
    } else if !representation.tags_objects() {
        words.push(address | 1);
    }
    words
}

/// The result of `inst`, if it is a step in the decoding of a word. `operand` gives the values of its operands.
pub(super) fn decode(
    inst: Inst<'_>,
    operand: impl Fn(u32) -> Option<u64>,
    representation: Representation,
) -> Option<u64> {
    let module = inst.function().module();
    let word_bytes = u64::from(module.pointer_size(0));
    let result = match (inst.kind(), WordOp::of(inst.value())) {
        (_, Some(WordOp::IsObject)) => representation.is_object_in(operand(0)?, word_bytes).into(),
        (_, Some(WordOp::TagBits)) => operand(0)? & representation.tag_mask(),
        (Kind::Sub, _) => operand(0)?.wrapping_sub(operand(1)?),
        (Kind::Gep, _)
            if inst.gep_source_type() == Some(module.int_type(8)) && !inst.operand(1).kind().is_constant() =>
        {
            operand(0)?.wrapping_add(operand(1)?)
        }
        _ => return None,
    };
    Some(result)
}

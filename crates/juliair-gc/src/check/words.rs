//! Words in the model on which a barrier's code is run.

use juliair_core::dialect::Representation;
use juliair_core::ir::Call;

use crate::contract::words::WordOp;

/// The word for the object at `address`, with the word tag `tag`.
pub(super) fn word_at(address: u64, tag: u32, representation: Representation) -> u64 {
    address | representation.tag_pattern(tag)
}

/// Words that are no object, although their bits have `address`: one for each kind of immediate.
pub(super) fn non_objects(address: u64, representation: Representation) -> Vec<u64> {
    let tagged = (0..16).filter(|&tag| representation.is_immediate_tag(tag));
    let mut words: Vec<_> = tagged.map(|tag| word_at(address, tag, representation)).collect();
    if representation.has_floats() {
        words.push(address);
    } else if !representation.tags_objects() {
        words.extend([address | 1, address | 2]);
    }
    words
}

/// The result of `call`, if it is an operation that barriers use on `word`.
pub(super) fn decode(call: Call<'_>, word: u64, representation: Representation) -> Option<u64> {
    match WordOp::of(call.value())? {
        WordOp::IsObject => {
            Some(representation.is_object_in(word, call.function().module().pointer_size(0).into()).into())
        }
        WordOp::TagBits => Some(word & representation.tag_mask()),
        _ => None,
    }
}

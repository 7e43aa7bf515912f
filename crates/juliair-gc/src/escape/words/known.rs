//! What is sure of each word of a function, through phis and selects.

use juliair_core::dialect::{Intrinsic, Representation};
use juliair_core::ir::{Function, HandleMap, Kind, Value};

use crate::contract::references::{is_immediate, is_reference};
use crate::contract::words::{WordOp, allocated_tag, constant_bits};

/// Each part is `None` if it may be anything.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Known<'ir> {
    pub(crate) is_object: Option<bool>,
    pub(crate) tag: Option<u64>,
    /// The constant that its object's header has.
    pub(super) header_tag: Option<Value<'ir>>,
}

impl Known<'_> {
    /// Whether no word is both this and `other`.
    pub(super) fn excludes(self, other: Self) -> bool {
        self.is_object.zip(other.is_object).is_some_and(|(ours, theirs)| ours != theirs)
            || self.tag.zip(other.tag).is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// What holds of a word that is this or `other`.
    fn or(self, other: Self) -> Self {
        Self {
            is_object: self.is_object.filter(|_| self.is_object == other.is_object),
            tag: self.tag.filter(|_| self.tag == other.tag),
            header_tag: self.header_tag.filter(|_| self.header_tag == other.header_tag),
        }
    }
}

pub(crate) struct KnownWords<'ir> {
    representation: Representation,
    word_bytes: u64,
    merges: HandleMap<Value<'ir>, Known<'ir>>,
}

impl<'ir> KnownWords<'ir> {
    /// A merge starts with what its first input has, and loses each part at most once, so this takes linear time.
    pub(crate) fn new(function: Function<'ir>, representation: Representation) -> Self {
        let word_bytes = function.module().pointer_size(0).into();
        let mut words = Self { representation, word_bytes, merges: HandleMap::default() };
        let mut pending = Vec::new();
        for merge in function.instructions().map(|inst| inst.value()).filter(|&value| is_merge(value)) {
            let sources = merge.operands().filter(|&input| is_reference(input.ty()) && !is_merge(input));
            pending.extend(sources.map(|source| (merge, words.of(source))));
        }
        while let Some((merge, input)) = pending.pop() {
            let known = words.merges.get(&merge).map_or(input, |known| known.or(input));
            if words.merges.insert(merge, known) != Some(known) {
                pending.extend(merge.users().filter(|&user| is_merge(user)).map(|user| (user, known)));
            }
        }
        words
    }

    pub(crate) fn of(&self, word: Value<'ir>) -> Known<'ir> {
        let representation = self.representation;
        if let Some(bits) = constant_bits(word) {
            // The number may be wider than a pointer.
            let bits = bits & (u64::MAX >> 64_u64.saturating_sub(8 * self.word_bytes));
            let is_object = representation.is_object_in(bits, self.word_bytes);
            return Known {
                is_object: Some(is_object),
                tag: Some(representation.tag_in(bits).into()),
                header_tag: None,
            };
        }
        if let Some(allocation) = word.as_call().filter(|call| call.intrinsic() == Some(Intrinsic::GcAllocObj)) {
            let header_tag = allocation.try_operand(2).filter(|tag| tag.kind().is_constant());
            return Known { is_object: Some(true), tag: allocated_tag(allocation, representation), header_tag };
        }
        let immediate = |tag| Known { is_object: Some(false), tag, header_tag: None };
        match WordOp::of(word) {
            Some(WordOp::Box) => immediate(word.operand(1).as_u64()),
            Some(WordOp::BoxFloat) => immediate(Some(0)),
            _ if is_immediate(word) => immediate(None),
            _ => self.merges.get(&word).copied().unwrap_or_default(),
        }
    }
}

fn is_merge(value: Value<'_>) -> bool {
    matches!(value.kind(), Kind::Phi | Kind::Select) && is_reference(value.ty())
}

//! References that move as bytes or as whole aggregates, between any of objects and stack memory.

use std::ops::Range;

use super::places::{Home, Place, Pointer, word_type};
use super::{Emitter, mangled};
use crate::feature::Feature;
use crate::runtime::layout::Word;

impl Emitter<'_> {
    /// Whether so many words may be copied to or from `home`.
    ///
    /// LLVM turns a copy of one word into an integer's load and store. Only the type of a stack struct can then say that
    /// it is a reference.
    pub(super) fn may_copy(&self, home: &Home, words: usize) -> bool {
        self.has(Feature::Copies) && (words > 1 || *home == Home::TypedStack && self.has(Feature::WordCopies))
    }

    /// Copies words of these kinds, without a safepoint.
    pub(super) fn copy_words(&mut self, target: &Pointer, source: &Pointer, words: &[Word], may_overlap: bool) {
        let types: Vec<_> = words.iter().map(|&kind| word_type(kind)).collect();
        let is_uniform = types.iter().all(|ty| *ty == types[0]);
        let ty = match self.dice.below(8) {
            0 => format!("{{ {} }}", types.join(", ")),
            1 if is_uniform => format!("[{} x {}]", words.len(), types[0]),
            2 if is_uniform => format!("<{} x {}>", words.len(), types[0]),
            _ => return self.copy_bytes(target, source, &(8 * words.len()).to_string(), may_overlap),
        };
        let whole = value!(self, "load {ty}, {source}, align 8");
        emit!(self, "store {ty} {whole}, {target}, align 8");
    }

    fn copy_bytes(&mut self, target: &Pointer, source: &Pointer, bytes: &str, may_overlap: bool) {
        let name = if may_overlap || self.dice.one_in(4) { "memmove" } else { "memcpy" };
        let name = format!("@llvm.{name}.{}.{}.i64", mangled(target.ty), mangled(source.ty));
        self.declare("void", &name, &[target.ty, source.ty, "i64", "i1"]);
        let (alignment, is_volatile) = (self.dice.pick(&["", "align 8 "]), self.dice.one_in(10));
        let [target, source] = [target, source].map(|pointer| format!("{} {alignment}{}", pointer.ty, pointer.value));
        emit!(self, "call void {name}({target}, {source}, i64 {bytes}, i1 {is_volatile})");
    }

    /// Each range of `target` with a reference in it, and where in `source` words of the same kinds start.
    fn matches(&self, target: &Place, source: &Place) -> Vec<(Range<usize>, usize)> {
        let (to, from) = (target.layout.words, source.layout.words);
        let fits = |(&to, &from): (&Word, &Word)| to != Word::Immutable && word_type(to) == word_type(from);
        let mut matches = Vec::new();
        for (first, start) in (0..to.len()).flat_map(|first| (0..from.len()).map(move |start| (first, start))) {
            let longest = to[first..].iter().zip(&from[start..]).take_while(|pair| fits(*pair)).count();
            for range in (1..=longest).map(|length| first..first + length) {
                let is_allowed = [target, source].iter().any(|place| self.may_copy(&place.home, range.len()));
                if is_allowed && to[range.clone()].contains(&Word::Reference) {
                    matches.push((range, start));
                }
            }
        }
        matches
    }

    pub(super) fn copy_memory(&mut self) {
        let Some(target) = self.place_that(Place::takes_any_write) else { return };
        let is_new = self.dice.one_in(2);
        // LLVM may merge an alloca with its copy, and keep the type of either.
        let fits = |source: &Place| source.home != Home::UntypedStack || target.home == Home::Heap;
        let source = if is_new { Some(self.boxed(target.layout)) } else { self.place_that(fits) };
        let Some(source) = source else { return };
        let Some((range, first)) = self.dice.pick_if_any(&self.matches(&target, &source)) else { return };
        let words = &target.layout.words[range.clone()];

        let (to, mut from) = (self.address_in(&target, range.start), self.address_in(&source, first));
        let is_apart = is_new || (target.home == Home::Heap) != (source.home == Home::Heap);
        if source.home != Home::UntypedStack && words.len() > 1 && self.sometimes(Feature::AddressChoices, 4) {
            let other = self.boxed(source.layout);
            let other = self.address_in(&other, first);
            from = self.either_address(from, other);
        }
        self.barriers_ahead(&target, range.clone(), |emitter, index| {
            emitter.load_reference(&from, index - range.start)
        });
        if words.len() > 2 && self.dice.one_in(3) {
            let condition = self.condition();
            let bytes = value!(self, "select i1 {condition}, i64 16, i64 {}", 8 * words.len());
            self.copy_bytes(&to, &from, &bytes, !is_apart);
            return self.announce_words(&target, range);
        }
        if target.home != Home::Heap || self.dice.one_in(2) {
            self.copy_words(&to, &from, words, !is_apart);
            return self.announce_words(&target, range);
        }
        // As Julia does, take the barrier's children from the source.
        let offsets: Vec<_> = (0..words.len()).filter(|&offset| words[offset] == Word::Reference).collect();
        let children = self.load_references(&from, &offsets);
        self.copy_words(&to, &from, words, !is_apart);
        let indices: Vec<_> = offsets.iter().map(|offset| range.start + offset).collect();
        self.announce_children(&target, &indices, &children);
    }
}

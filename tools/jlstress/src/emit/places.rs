//! Places: stack memory and objects whose words are references and numbers, in a known layout.
//!
//! Each reference in a place that statements can see is a node. This file reads and writes single words.

use super::{DERIVED, Emitter, OBJECT};
use crate::feature::Feature;
use crate::runtime::layout::{Layout, NODE, Word};

#[derive(Clone, PartialEq)]
pub enum Home {
    /// Stack memory that may get references by any means, since its type says where they lie.
    TypedStack,
    /// Stack memory that gets them by plain stores at constant offsets alone.
    UntypedStack,
    Heap,
}

#[derive(Clone)]
pub struct Place {
    /// The object, or the address of the stack memory.
    pub start: String,
    pub home: Home,
    pub layout: &'static Layout,
    pub is_writable: bool,
    /// Memory that holds `start`.
    pub holder: Option<String>,
}

/// A pointer and its type.
#[derive(Clone)]
pub struct Pointer {
    pub ty: &'static str,
    pub value: String,
}

impl std::fmt::Display for Pointer {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {}", self.ty, self.value)
    }
}

impl Place {
    pub fn new(start: String, home: Home, layout: &'static Layout) -> Self {
        Self { start, home, layout, is_writable: true, holder: None }
    }

    /// The type of a record like it, as an argument.
    pub fn tag(&self) -> String {
        format!("ptr @{}", self.layout.tag)
    }

    /// Whether copies, masked stores, callees and the like may write it.
    pub fn takes_any_write(&self) -> bool {
        self.is_writable && self.home != Home::UntypedStack
    }
}

pub fn word_type(kind: Word) -> &'static str {
    if kind == Word::Number { "i64" } else { OBJECT }
}

impl Emitter<'_> {
    /// One of the enclosing scopes' places that `fits`, or now and then a node.
    pub(super) fn place_that(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<_> = self.context.places.iter().filter(|place| fits(place)).cloned().collect();
        if !fitting.is_empty() && !self.dice.one_in(8) {
            // The innermost is the likeliest to be all that holds its objects.
            return if self.dice.one_in(2) { fitting.last().cloned() } else { Some(self.dice.pick(&fitting)) };
        }
        let is_writable = self.has(Feature::Barriers) && self.may_write();
        let node = Place { is_writable, ..Place::new(self.owner(), Home::Heap, &NODE) };
        fits(&node).then_some(node)
    }

    pub(super) fn any_place(&mut self) -> Place {
        self.place_that(|_| true).expect("a node fits")
    }

    /// The address of its first word, which may take a safepoint to get.
    pub(super) fn start_of(&mut self, place: &Place) -> Pointer {
        if place.home == Home::Heap {
            return Pointer { ty: DERIVED, value: self.field(&place.start, 0) };
        }
        let start = &place.start;
        if place.home == Home::UntypedStack || !self.sometimes(Feature::StackAddresses, 2) {
            return Pointer { ty: "ptr", value: start.clone() };
        }
        // References among numbers cannot be rooted once anything may write them, and are refused.
        let may_escape = !place.layout.has_numbers() || place.layout.references().next().is_none();
        let value = match (self.dice.below(6), &place.holder) {
            (1, _) => {
                let number = value!(self, "ptrtoint ptr {start} to i64");
                value!(self, "inttoptr i64 {number} to ptr")
            }
            (2, _) | (3.., None) if may_escape => {
                emit!(self, "store volatile ptr {start}, ptr @scratch");
                value!(self, "load volatile ptr, ptr @scratch")
            }
            (2.., Some(holder)) => value!(self, "load ptr, ptr {holder}"),
            _ if self.needs_leaf(place) => value!(self, "call ptr @launder_as_leaf(ptr {start})"),
            _ => value!(self, "call ptr @launder(ptr {start})"),
        };
        Pointer { ty: "ptr", value }
    }

    pub(super) fn offset(&mut self, start: &Pointer, words: usize) -> Pointer {
        if words == 0 {
            return start.clone();
        }
        let (unit, count) = self.dice.pick(&[("i8", 8 * words), ("i64", words), (OBJECT, words)]);
        Pointer { ty: start.ty, value: value!(self, "getelementptr inbounds {unit}, {start}, i64 {count}") }
    }

    pub(super) fn address_in(&mut self, place: &Place, index: usize) -> Pointer {
        let start = self.start_of(place);
        self.offset(&start, index)
    }

    /// The address of one of these words, chosen at run time.
    pub(super) fn varying_address(&mut self, place: &Place, indices: &[usize]) -> Pointer {
        let start = self.start_of(place);
        let is_evenly_spaced = indices.windows(3).all(|three| three[1] - three[0] == three[2] - three[1]);
        let index = if indices.len() > 1 && is_evenly_spaced {
            let step = self.input_below(indices.len());
            let scaled = value!(self, "mul nuw i64 {step}, {}", indices[1] - indices[0]);
            value!(self, "add nuw i64 {scaled}, {}", indices[0])
        } else {
            // The cursor is never negative, which no analysis can know.
            let cursor = value!(self, "load volatile i64, ptr @cursor");
            let zero = value!(self, "lshr i64 {cursor}, 63");
            let index = self.dice.pick(indices);
            value!(self, "add nuw i64 {zero}, {index}")
        };
        Pointer { ty: start.ty, value: value!(self, "getelementptr inbounds i64, {start}, i64 {index}") }
    }

    /// One of two addresses, by a select or a phi. Stack memory joins an object as a derived pointer.
    pub(super) fn either_address(&mut self, first: Pointer, second: Pointer) -> Pointer {
        let ty = if first.ty == second.ty { first.ty } else { DERIVED };
        let [first, second] = [first, second].map(|pointer| match pointer.ty == ty {
            true => pointer.value,
            false => value!(self, "addrspacecast {pointer} to {DERIVED}"),
        });
        Pointer { ty, value: self.either(ty, &first, &second) }
    }

    /// The address of some word of this kind in `place`, or in another place that `fits` too.
    fn chosen_address(&mut self, place: &Place, kind: Word, fits: impl Fn(&Place) -> bool) -> Pointer {
        let indices = place.layout.indices(kind);
        let index = self.dice.pick(&indices);
        if place.home == Home::UntypedStack || !self.sometimes(Feature::AddressChoices, 2) {
            return self.address_in(place, index);
        }
        let fits =
            |other: &Place| fits(other) && other.home != Home::UntypedStack && other.layout.words.contains(&kind);
        let Some(other) = self.place_that(fits).filter(|_| self.dice.one_in(2)) else {
            return self.varying_address(place, &indices);
        };
        let other_index = self.dice.pick(&other.layout.indices(kind));
        let (first, second) = (self.address_in(place, index), self.address_in(&other, other_index));
        self.either_address(first, second)
    }

    /// The address of a word to write. If it is in an object, that is `place`.
    pub(super) fn address_to_write(&mut self, place: &Place, kind: Word) -> Pointer {
        self.chosen_address(place, kind, |other| match place.home {
            Home::Heap => other.start == place.start,
            _ => other.home != Home::Heap && other.is_writable,
        })
    }

    pub(super) fn new_word(&mut self, kind: Word) -> String {
        if kind == Word::Number { self.input_below(200) } else { self.object_or_new() }
    }

    /// Makes a word that was read part of the program's behaviour, now or later.
    pub(super) fn use_word(&mut self, kind: Word, word: &str) {
        if kind == Word::Number { self.note(word) } else { self.take(word) }
    }

    pub(super) fn read_place(&mut self) {
        let place = self.any_place();
        let kind = self.dice.pick(place.layout.words);
        let address = self.chosen_address(&place, kind, |_| true);
        if self.dice.one_in(4) {
            self.safepoint();
        }
        let word = value!(self, "load {}, {address}, align 8", word_type(kind));
        // What was loaded must outlive the word's next write.
        if kind == Word::Reference && place.is_writable && self.dice.one_in(2) {
            self.write_word(&place, kind);
            self.safepoint();
        }
        self.use_word(kind, &word);
    }

    pub(super) fn write_place(&mut self) {
        let Some(place) = self.place_that(|place| place.is_writable) else { return };
        let kind = self.dice.pick(place.layout.words);
        self.write_word(&place, if kind == Word::Immutable { Word::Reference } else { kind });
    }

    pub(super) fn write_word(&mut self, place: &Place, kind: Word) {
        let (word, address) = (self.new_word(kind), self.address_to_write(place, kind));
        let needs_barrier = place.home == Home::Heap && kind == Word::Reference;
        if needs_barrier {
            self.barrier_ahead(&place.start, &address.value, &word);
        }
        emit!(self, "store {} {word}, {address}, align 8", word_type(kind));
        if needs_barrier {
            self.barrier(&place.start, &[(&address.value, &word)]);
        }
    }

    /// The write barrier for whatever these words of an object now hold.
    pub(super) fn announce_words(&mut self, place: &Place, indices: impl Iterator<Item = usize>) {
        if place.home == Home::Heap {
            let indices: Vec<_> = indices.filter(|&index| place.layout.words[index] != Word::Number).collect();
            let start = self.start_of(place);
            let children = self.load_references(&start, &indices);
            self.announce_children(place, &indices, &children);
        }
    }

    pub(super) fn load_references(&mut self, start: &Pointer, indices: &[usize]) -> Vec<String> {
        let mut references = Vec::new();
        for &index in indices {
            let address = self.offset(start, index);
            references.push(value!(self, "load {OBJECT}, {address}, align 8"));
        }
        references
    }

    pub(super) fn announce_children(&mut self, record: &Place, indices: &[usize], children: &[String]) {
        let fields: Vec<_> = indices.iter().map(|&index| self.field(&record.start, 8 * index)).collect();
        let stores: Vec<_> = fields.iter().zip(children).map(|(field, child)| (&field[..], &child[..])).collect();
        if !stores.is_empty() {
            self.barrier(&record.start, &stores);
        }
    }

    /// A record that the runtime makes, with children that nothing else holds.
    pub(super) fn boxed(&mut self, layout: &'static Layout) -> Place {
        let allocators = ["@box_quietly", "@box_reading", "@box_like_malloc"];
        let allocator = if self.has(Feature::Allocators) { self.dice.pick(&allocators) } else { "@box" };
        let number = 100 + self.dice.below(100);
        Place::new(value!(self, "call {OBJECT} {allocator}(ptr @{}, i64 {number})", layout.tag), Home::Heap, layout)
    }

    /// A record whose words are yet to be written.
    pub(super) fn allocate_record(&mut self, layout: &'static Layout) -> Place {
        Place::new(self.allocate(layout.bytes(), &format!("@{}", layout.tag)), Home::Heap, layout)
    }
}

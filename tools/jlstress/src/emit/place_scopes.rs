//! The life of a place: it is made, filled by some means, used by a body, and read by some means at the end.

use super::intrinsics::Zeroed;
use super::places::{Home, Place, Pointer, word_type};
use super::{DERIVED, Emitter, OBJECT};
use crate::feature::Feature;
use crate::program::Statement;
use crate::runtime::layout::{Layout, RECORDS, Word};

/// What a place is to be filled with. Getting it may collect, and filling an object with it does not.
pub enum Contents {
    Words(Vec<String>),
    /// Those of the place that starts here.
    Copy(Pointer),
}

impl Emitter<'_> {
    pub(super) fn layout_that(&mut self, fits: impl Fn(&Layout) -> bool) -> &'static Layout {
        self.dice.pick(&RECORDS.iter().filter(|layout| fits(layout)).collect::<Vec<_>>())
    }

    pub(super) fn layout_with_references(&mut self) -> &'static Layout {
        self.layout_that(|layout| layout.words.contains(&Word::Reference))
    }

    /// Stack memory whose words are yet to be written.
    pub(super) fn stack_place(&mut self, home: Home, layout: &'static Layout) -> Place {
        let (name, words) = (self.fresh("%place"), layout.words.len());
        let ty = match home {
            Home::UntypedStack => self.dice.pick(&[format!("[{words} x i64]"), format!("[{} x i8]", 8 * words)]),
            _ => layout.ty(),
        };
        let alignment = self.dice.pick(&[8, 8, 16]);
        self.alloca(&name, &format!("{ty}, align {alignment}"));
        let mut place = Place::new(name, home, layout);
        if place.home == Home::TypedStack && self.sometimes(Feature::StackAddresses, 2) {
            // A variable of its own would not survive `mem2reg`.
            let variables = self.fresh("%variables");
            self.alloca(&variables, "{ i64, ptr }");
            let holder = value!(self, "getelementptr inbounds i8, ptr {variables}, i64 8");
            emit!(self, "store ptr {}, ptr {holder}", place.start);
            place.holder = Some(holder);
        }
        place
    }

    pub(super) fn contents(&mut self, home: &Home, layout: &'static Layout) -> Contents {
        if *home == Home::UntypedStack || !self.may_copy(home, layout.words.len()) || self.dice.one_in(3) {
            return Contents::Words(layout.words.iter().map(|&kind| self.new_word(kind)).collect());
        }
        let is_alike = |place: &&Place| place.layout == layout && place.home != Home::UntypedStack;
        let alike: Vec<_> = self.context.places.iter().filter(is_alike).cloned().collect();
        let source = match self.dice.pick_if_any(&alike) {
            Some(place) if self.dice.one_in(2) => place,
            _ => self.boxed(layout),
        };
        Contents::Copy(self.start_of(&source))
    }

    /// Writes each word of a place that is not the source of `contents`, with no barrier.
    pub(super) fn fill_with(&mut self, place: &Place, contents: &Contents) {
        let start = self.start_of(place);
        match contents {
            Contents::Copy(source) => self.copy_words(&start, source, place.layout.words, false),
            Contents::Words(words) => {
                for (index, (word, &kind)) in words.iter().zip(place.layout.words).enumerate() {
                    let address = self.offset(&start, index);
                    emit!(self, "store {} {word}, {address}, align 8", word_type(kind));
                }
            }
        }
    }

    pub(super) fn fill_stack(&mut self, place: &Place) {
        if place.home == Home::TypedStack && self.sometimes(Feature::CalleeWrites, 3) {
            return self.have_filled(place);
        }
        let contents = self.contents(&place.home, place.layout);
        self.fill_with(place, &contents);
    }

    pub(super) fn new_stack_struct(&mut self, layout: &'static Layout) -> Place {
        let place = self.stack_place(Home::TypedStack, layout);
        self.fill_stack(&place);
        place
    }

    pub(super) fn new_record(&mut self, layout: &'static Layout) -> Place {
        let contents = self.contents(&Home::Heap, layout);
        let record = self.allocate_record(layout);
        self.fill_with(&record, &contents);
        record
    }

    /// Reads all of a place, so that what it holds must have lived until now.
    pub(super) fn drain(&mut self, place: &Place) {
        if !self.dice.one_in(4) {
            self.safepoint();
        }
        let layout = place.layout;
        match self.dice.below(6) {
            0 => self.have_inspected(place),
            1 | 2 if self.may_copy(&place.home, layout.words.len()) => {
                let source = Contents::Copy(self.start_of(place));
                let goes_to_stack = self.sometimes(Feature::StackStructs, 2) && place.home != Home::UntypedStack;
                let copy = if goes_to_stack {
                    self.stack_place(Home::TypedStack, layout)
                } else {
                    self.allocate_record(layout)
                };
                self.fill_with(&copy, &source);
                if self.dice.one_in(2) { self.have_inspected(&copy) } else { self.drain(&copy) }
            }
            3 if place.home != Home::UntypedStack => {
                for kind in [Word::Reference, Word::Number].into_iter().filter(|kind| layout.words.contains(kind)) {
                    let address = self.varying_address(place, &layout.indices(kind));
                    let word = value!(self, "load {}, {address}, align 8", word_type(kind));
                    self.note_word(kind, &word);
                }
            }
            _ => self.read_words(place),
        }
    }

    pub(super) fn read_words(&mut self, place: &Place) {
        let start = self.start_of(place);
        for (index, &kind) in place.layout.words.iter().enumerate() {
            let address = self.offset(&start, index);
            let word = value!(self, "load {}, {address}, align 8", word_type(kind));
            self.note_word(kind, &word);
        }
    }

    fn note_word(&mut self, kind: Word, word: &str) {
        if kind == Word::Number { self.note(word) } else { self.note_number_of(word) }
    }

    fn have_inspected(&mut self, place: &Place) {
        if place.home == Home::Heap {
            return emit!(self, "call void @observe({OBJECT} {})", place.start);
        }
        let start = self.start_of(place);
        emit!(self, "call void @inspect({start}, {})", place.tag());
    }

    fn using(&mut self, place: &Place, body: &[Statement]) {
        self.context.places.push(place.clone());
        self.nested(body);
        self.drain(place);
    }

    pub(super) fn with_stack_place(&mut self, home: Home, body: &[Statement]) {
        let layout = self.layout_with_references();
        let place = self.stack_place(home, layout);
        let arguments = [format!("i64 {}", layout.bytes()), format!("ptr {}", place.start)];
        let has_lifetime = self.sometimes(Feature::Lifetimes, 2);
        if has_lifetime {
            emit!(self, "call void @llvm.lifetime.start.p0({})", arguments.join(", "));
        }
        self.fill_stack(&place);
        self.using(&place, body);
        if has_lifetime {
            emit!(self, "call void @llvm.lifetime.end.p0({})", arguments.join(", "));
        }
    }

    pub(super) fn with_record(&mut self, body: &[Statement]) {
        let layout = self.layout_with_references();
        let record = self.new_record(layout);
        self.using(&record, body);
    }

    /// To LLVM the zeros are dead, but the collector reads them.
    pub(super) fn with_late_record(&mut self, body: &[Statement]) {
        let layout = self.layout_with_references();
        let zeroed = if self.sometimes(Feature::Zeroing, 3) { Zeroed::All } else { Zeroed::Nothing };
        let object = self.allocate_zeroing(layout.bytes(), &format!("@{}", layout.tag), zeroed);
        let record = Place::new(object, Home::Heap, layout);
        let start = self.start_of(&record);
        if zeroed == Zeroed::Nothing && self.dice.one_in(2) {
            let length = layout.bytes();
            emit!(self, "call void @llvm.memset.p11.i64({DERIVED} {}, i8 0, i64 {length}, i1 false)", start.value);
        } else if zeroed == Zeroed::Nothing {
            for index in layout.references() {
                let address = self.offset(&start, index);
                emit!(self, "store {OBJECT} null, {address}, align 8");
            }
        }
        // Most calls keep LLVM from deleting the zeros, so often only the making of the contents lies in between.
        let (between, after) = if self.dice.one_in(3) { (body, &[][..]) } else { (&[][..], body) };
        self.nested(between);
        if !self.has(Feature::Allocators) {
            self.safepoint();
        }
        let contents = self.contents(&Home::Heap, layout);
        self.barriers_ahead_of_fill(&record, &contents);
        self.fill_with(&record, &contents);
        self.announce_words(&record, layout.references());
        if self.dice.one_in(2) {
            self.have_inspected(&record);
        }
        self.using(&record, after);
    }

    /// The program reads the references only if it wrote them, but LLVM may load them before the loop.
    pub(super) fn with_unfilled_stack(&mut self, body: &[Statement]) {
        let layout = self.layout_with_references();
        let (place, is_filled) = (self.stack_place(Home::TypedStack, layout), self.fresh("%is_filled"));
        self.alloca(&is_filled, "i1");
        emit!(self, "store i1 false, ptr {is_filled}");
        let (start, numbers) = (self.start_of(&place), layout.indices(Word::Number));
        for &index in &numbers {
            let (address, number) = (self.offset(&start, index), self.input_below(200));
            emit!(self, "store i64 {number}, {address}, align 8");
        }
        if !numbers.is_empty() && self.dice.one_in(2) {
            let address = self.varying_address(&place, &numbers);
            emit!(self, "store i64 7, {address}, align 8");
        }
        self.repeat(|emitter| {
            emitter.nested(body);
            emitter.safepoint();
            let condition = emitter.condition();
            emitter.when(&condition, |emitter| {
                for index in layout.references() {
                    let (object, address) = (emitter.object_or_new(), emitter.offset(&start, index));
                    emit!(emitter, "store {OBJECT} {object}, {address}, align 8");
                }
                emit!(emitter, "store i1 true, ptr {is_filled}");
            });
        });
        let condition = value!(self, "load i1, ptr {is_filled}");
        self.when(&condition, |emitter| {
            if emitter.dice.one_in(2) { emitter.have_inspected(&place) } else { emitter.drain(&place) }
        });
    }
}

//! Stack memory that a callee gets from its caller.

use super::places::{Home, Place, word_type};
use super::{Emitter, OBJECT};
use crate::feature::Feature;
use crate::runtime::layout::Layout;

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    /// The callee has a copy.
    ByValue,
    /// The callee reads and writes it as it likes.
    Borrowed,
    /// The callee fills it last of all, and does not collect after that.
    Out,
}

/// A function's third parameter, `%memory`.
#[derive(Clone, Copy, PartialEq)]
pub struct MemoryParameter {
    passing: Passing,
    layout: &'static Layout,
}

impl MemoryParameter {
    pub fn spelled(self, name: &str) -> String {
        match self.passing {
            Passing::ByValue => format!("ptr byval({}) align 8 {name}", self.layout.ty()),
            Passing::Borrowed | Passing::Out => format!("ptr {name}"),
        }
    }
}

impl Emitter<'_> {
    pub(super) fn choose_memory_parameter(&mut self) -> Option<MemoryParameter> {
        let choices = [
            (Passing::ByValue, Feature::Byval),
            (Passing::Borrowed, Feature::CalleeWrites),
            (Passing::Borrowed, Feature::MixedCalleeWrites),
            (Passing::Out, Feature::OutParameters),
        ];
        let allowed: Vec<_> = choices.into_iter().filter(|(_, feature)| self.has(*feature)).collect();
        let (passing, feature) = self.dice.pick_if_any(&allowed)?;
        let layout = match feature {
            Feature::CalleeWrites => self.layout_that(|layout| !layout.has_numbers()),
            Feature::MixedCalleeWrites => {
                self.layout_that(|layout| layout.has_numbers() && layout.references().next().is_some())
            }
            _ => self.layout_with_references(),
        };
        Some(MemoryParameter { passing, layout })
    }

    /// Lets the function's statements see its parameter.
    pub(super) fn adopt(&mut self, parameter: MemoryParameter) {
        let home = match parameter.passing {
            Passing::Out => return,
            // This function has no type for it, and its caller's frame cannot hold numbers.
            Passing::Borrowed if parameter.layout.has_numbers() => Home::UntypedStack,
            Passing::Borrowed | Passing::ByValue => Home::TypedStack,
        };
        self.context.places.push(Place::new("%memory".to_owned(), home, parameter.layout));
    }

    /// Fills an out-parameter, and returns.
    pub(super) fn return_with(&mut self, parameter: MemoryParameter) {
        if parameter.passing != Passing::Out {
            let result = self.object();
            return emit!(self, "ret {OBJECT} {result}");
        }
        let result = if self.sometimes(Feature::Nodes, 2) { self.new_node() } else { self.owner() };
        let other = self.object();
        let words: Vec<_> = parameter.layout.words.iter().map(|&kind| (word_type(kind), self.new_word(kind))).collect();
        for (index, (ty, word)) in words.into_iter().enumerate() {
            let address = value!(self, "getelementptr inbounds i64, ptr %memory, i64 {index}");
            emit!(self, "store {ty} {word}, ptr {address}, align 8");
        }
        if !self.dice.one_in(3) {
            let (condition, early, late) = (self.condition(), self.fresh("early"), self.fresh("late"));
            emit!(self, "br i1 {condition}, label %{early}, label %{late}");
            self.start_block(&early);
            emit!(self, "ret {OBJECT} {other}");
            self.start_block(&late);
        }
        emit!(self, "ret {OBJECT} {result}");
    }

    /// Stack memory to pass for `parameter`.
    pub(super) fn memory_argument(&mut self, parameter: MemoryParameter) -> Place {
        let fits = |place: &&Place| {
            let is_allowed = place.is_writable || parameter.passing == Passing::ByValue;
            is_allowed && place.home == Home::TypedStack && place.layout == parameter.layout
        };
        let fitting: Vec<_> = self.context.places.iter().filter(fits).cloned().collect();
        match self.dice.pick_if_any(&fitting) {
            Some(place) => place,
            None if parameter.passing == Passing::Out => self.stack_place(Home::TypedStack, parameter.layout),
            None => self.new_stack_struct(parameter.layout),
        }
    }

    pub(super) fn receive_memory(&mut self, parameter: MemoryParameter, place: &Place) {
        match parameter.passing {
            // Memory that a callee wrote is then never live across a safepoint.
            Passing::Out if !self.has(Feature::CalleeWrites) => self.read_words(place),
            Passing::ByValue if self.dice.one_in(2) => {}
            _ => self.drain(place),
        }
    }

    /// Has the runtime write each word. It collects in between only where a frame could hold them all.
    pub(super) fn have_filled(&mut self, place: &Place) {
        let callee = if place.layout.has_numbers() || self.dice.one_in(3) { "@fill_at_once" } else { "@fill" };
        let callee = if self.needs_leaf(place) { "@fill_as_leaf" } else { callee };
        let (start, promise) = (self.start_of(place), self.dice.pick(&["", "nocapture ", "nocapture writeonly "]));
        emit!(self, "call void {callee}(ptr {promise}{}, {})", start.value, place.tag());
    }

    pub(super) fn callee_write(&mut self) {
        if let Some(place) = self.place_that(|place| place.home == Home::TypedStack && place.is_writable) {
            self.have_filled(&place);
        }
    }
}

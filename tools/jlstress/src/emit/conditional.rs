//! Writes of references that may or may not happen, and the masked reads that match them.

use super::composites::VECTOR;
use super::places::{Home, Place, Pointer};
use super::{Emitter, OBJECT, mangled};
use crate::runtime::layout::Word;

fn takes_references(place: &Place) -> bool {
    place.takes_any_write() && place.layout.words.contains(&Word::Reference)
}

impl Emitter<'_> {
    pub(super) fn exchange(&mut self) {
        let Some(place) = self.place_that(takes_references) else { return };
        let (new, other) = (self.object_or_new(), self.object());
        let address = self.address_to_write(&place, Word::Reference);
        if place.home == Home::Heap {
            self.barrier_ahead(&place.start, &address.value, &new);
        }
        let old = if self.dice.one_in(4) {
            value!(self, "atomicrmw xchg {address}, {OBJECT} {new} seq_cst, align 8")
        } else {
            let (current, condition) = (value!(self, "load {OBJECT}, {address}, align 8"), self.condition());
            let expected = value!(self, "select i1 {condition}, {OBJECT} {current}, {OBJECT} {other}");
            let pair = value!(self, "cmpxchg {address}, {OBJECT} {expected}, {OBJECT} {new} seq_cst monotonic");
            value!(self, "extractvalue {{ {OBJECT}, i1 }} {pair}, 0")
        };
        if place.home == Home::Heap {
            self.barrier(&place.start, &[(&address.value, &new)]);
        }
        if self.dice.one_in(3) {
            self.take(&old);
        }
    }

    /// A mask of two lanes, whose second is off unless `has_second`.
    pub(super) fn mask(&mut self, has_second: bool) -> String {
        let constants = ["<i1 true, i1 false>", "<i1 false, i1 true>", "<i1 true, i1 true>"];
        let mask = if self.dice.one_in(4) { self.dice.pick(&constants).to_owned() } else { self.lane_conditions() };
        let mask = if has_second { mask } else { value!(self, "and <2 x i1> {mask}, {}", constants[0]) };
        format!("<2 x i1> {mask}")
    }

    /// The addresses of two references of a place, which may be the same, with their type.
    fn scattered(&mut self, start: &Pointer, indices: &[usize]) -> (String, String) {
        let (first, second) = (self.dice.pick(indices), self.dice.pick(indices));
        let addresses = value!(self, "getelementptr inbounds i64, {start}, <2 x i64> <i64 {first}, i64 {second}>");
        let ty = format!("<2 x {}>", start.ty);
        (mangled(&ty), format!("{ty} {addresses}"))
    }

    pub(super) fn masked_access(&mut self) {
        let Some(place) = self.place_that(takes_references) else { return };
        let (indices, vector) = (place.layout.indices(Word::Reference), self.new_vector());
        let (vector, first) = (format!("{VECTOR} {vector}"), self.dice.pick(&indices));
        let start = self.start_of(&place);
        let (address, space) = (self.offset(&start, first).to_string(), mangled(start.ty));
        let (mask, alignment) = (self.mask(indices.contains(&(first + 1))), "i32 8".to_owned());
        let (is_read, name, arguments) = match self.dice.below(9) {
            0 | 1 => (false, format!("store.v2p10.{space}"), vec![vector, address, alignment, mask]),
            // These two have no address space in their names, and take only the default one.
            2 | 3 if place.home != Home::Heap => (false, "compressstore.v2p10".to_owned(), vec![vector, address, mask]),
            4 if place.home != Home::Heap => (true, "expandload.v2p10".to_owned(), vec![address, mask, vector]),
            5 => (true, format!("load.v2p10.{space}"), vec![address, alignment, mask, vector]),
            6 => {
                let (ty, addresses) = self.scattered(&start, &indices);
                (true, format!("gather.v2p10.{ty}"), vec![addresses, alignment, mask, vector])
            }
            _ => {
                let (ty, addresses) = self.scattered(&start, &indices);
                (false, format!("scatter.v2p10.{ty}"), vec![vector, addresses, alignment, mask])
            }
        };
        if !is_read {
            self.masked_barrier(&place, &indices, true);
        }
        let result = self.call_intrinsic(if is_read { VECTOR } else { "void" }, &format!("masked.{name}"), &arguments);
        if is_read {
            self.safepoint();
            self.take_lane(&result);
        } else if self.collector().is_some() {
            // The statement ends here, so its dice need not keep step with the plain form's.
            self.masked_barrier(&place, &indices, false);
        } else {
            self.announce_words(&place, indices.into_iter());
        }
    }
}

//! Making and accessing *parcels*, the small objects that routines are given and return.
//!
//! No variable or node holds one, so that many never escape.

use super::objects::{IMMUTABLE_TAGS, MUTABLE};
use super::{DERIVED, Emitter, OBJECT};
use crate::runtime::layout::PARCELS;
use crate::runtime::node::{BYTES, IMMUTABLE_FIELD, NUMBERS, PARCEL_CHILD, PARCEL_CODE, PARCEL_INNER};

/// What a new parcel holds.
pub struct Filling<'a> {
    pub child: &'a str,
    pub constant: &'a str,
    /// Another parcel, or null.
    pub inner: &'a str,
    pub number: &'a str,
    pub code: Option<&'a str>,
}

impl Emitter<'_> {
    pub(super) fn new_parcel(&mut self, filling: &Filling<'_>) -> String {
        let layout = &PARCELS[usize::from(self.dice.one_in(8))];
        let parcel = self.allocate(BYTES, &format!("@{}", layout.tag));
        for (offset, reference) in [(PARCEL_CHILD, filling.child), (PARCEL_INNER, filling.inner)] {
            let field = self.field(&parcel, offset);
            emit!(self, "store {OBJECT} {reference}, {DERIVED} {field}, {MUTABLE}");
        }
        let field = self.field(&parcel, IMMUTABLE_FIELD);
        emit!(self, "store {OBJECT} {}, {DERIVED} {field}, align 8, {IMMUTABLE_TAGS}", filling.constant);
        let literal = self.dice.below(1000).to_string();
        for (offset, number) in NUMBERS.into_iter().zip([filling.number, &literal]) {
            let address = self.field(&parcel, offset);
            emit!(self, "store i64 {number}, {DERIVED} {address}, align 8");
        }
        if let Some(code) = filling.code {
            self.set_code(&parcel, code);
        }
        parcel
    }

    pub(super) fn set_code(&mut self, parcel: &str, code: &str) {
        let field = self.field(parcel, PARCEL_CODE);
        emit!(self, "store ptr {code}, {DERIVED} {field}, align 8");
    }

    pub(super) fn code_of(&mut self, parcel: &str) -> String {
        let field = self.field(parcel, PARCEL_CODE);
        value!(self, "load ptr, {DERIVED} {field}, align 8")
    }

    pub(super) fn reference_in(&mut self, parcel: &str, offset: usize) -> String {
        let field = self.field(parcel, offset);
        let tags = if offset == IMMUTABLE_FIELD { &format!("align 8, {IMMUTABLE_TAGS}") } else { MUTABLE };
        value!(self, "load atomic {OBJECT}, {DERIVED} {field} unordered, {tags}")
    }

    pub(super) fn set_reference(&mut self, parcel: &str, offset: usize, reference: &str) {
        let field = self.field(parcel, offset);
        self.store_with_barrier(parcel, &field, reference);
    }

    /// One of its nodes.
    pub(super) fn node_in(&mut self, parcel: &str) -> String {
        let offset = self.dice.pick(&[PARCEL_CHILD, PARCEL_CHILD, IMMUTABLE_FIELD]);
        self.reference_in(parcel, offset)
    }

    /// The type, address and alignment of one of the numbers of a parcel or node, or of a part of one.
    fn some_number(&mut self, object: &str) -> (&'static str, String, usize) {
        let (ty, offset, alignment) = match self.dice.below(12) {
            0 => ("i32", 4, 4),
            1 => ("i8", 1, 1),
            _ => ("i64", 0, 8),
        };
        let offset = self.dice.pick(&[NUMBERS[0], NUMBERS[0], NUMBERS[1]]) + offset;
        (ty, self.field(object, offset), alignment)
    }

    pub(super) fn number_in(&mut self, object: &str) -> String {
        let (ty, address, alignment) = self.some_number(object);
        let number = value!(self, "load {ty}, {DERIVED} {address}, align {alignment}");
        if ty == "i64" { number } else { value!(self, "zext {ty} {number} to i64") }
    }

    /// Overwrites a number, or adds to it.
    pub(super) fn change_number(&mut self, parcel: &str) {
        let ((ty, address, alignment), mut number) = (self.some_number(parcel), (1 + self.dice.below(100)).to_string());
        if !self.dice.one_in(3) {
            let old = value!(self, "load {ty}, {DERIVED} {address}, align {alignment}");
            number = value!(self, "add {ty} {old}, {number}");
        }
        emit!(self, "store {ty} {number}, {DERIVED} {address}, align {alignment}");
    }

    /// Runs `work` unless `parcel` is null.
    pub(super) fn unless_null(&mut self, parcel: &str, work: impl FnOnce(&mut Self)) {
        let exists = value!(self, "icmp ne {OBJECT} {parcel}, null");
        self.when(&exists, work);
    }

    /// 1 if they are the same object, and otherwise 0, or the other way round.
    pub(super) fn compare(&mut self, first: &str, second: &str) -> String {
        let predicate = self.dice.pick(&["eq", "ne"]);
        let answer = value!(self, "icmp {predicate} {OBJECT} {first}, {second}");
        value!(self, "zext i1 {answer} to i64")
    }
}

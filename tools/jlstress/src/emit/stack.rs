//! Statements on objects that lie in allocas: two arrays of roots, and a struct that holds a number too.

use super::{Emitter, OBJECT};
use crate::feature::Feature;

const ARRAYS: [&str; 2] = ["%array0", "%array1"];
const LENGTH: usize = 2;
const RECORD: &str = "{ i64, ptr addrspace(10) }";

impl Emitter<'_> {
    pub(super) fn declare_stack_roots(&mut self) {
        for array in ARRAYS {
            let alignment = if self.sometimes(Feature::OverAligned, 2) { 64 } else { self.dice.pick(&[8, 16]) };
            let what = self.dice.pick(&[format!("[{LENGTH} x {OBJECT}]"), format!("{OBJECT}, i32 {LENGTH}")]);
            self.alloca(array, &format!("{what}, align {alignment}"));
            for index in 0..LENGTH {
                let object = self.object();
                let slot = value!(self, "getelementptr inbounds {OBJECT}, ptr {array}, i64 {index}");
                emit!(self, "store {OBJECT} {object}, ptr {slot}, align 8");
            }
            if alignment > 8 {
                emit!(self, "call void @check_aligned(ptr {array}, i64 {alignment})");
            }
        }
        self.alloca("%chosen", "ptr");
        emit!(self, "store ptr {}, ptr %chosen", ARRAYS[0]);
        self.alloca("%record", RECORD);
        self.store_in_record();
    }

    /// Volatile accesses keep the record in memory, as they do a variable that a try block assigns.
    fn store_in_record(&mut self) {
        let object = self.object_or_new();
        let field = value!(self, "getelementptr inbounds {RECORD}, ptr %record, i32 0, i32 1");
        emit!(self, "store volatile {OBJECT} {object}, ptr {field}, align 8");
    }

    fn array(&mut self) -> String {
        match self.dice.below(4) {
            0 if self.has(Feature::AllocaChoices) => value!(self, "load ptr, ptr %chosen"),
            1 if self.has(Feature::AllocaChoices) => {
                let condition = self.condition();
                value!(self, "select i1 {condition}, ptr {}, ptr {}", ARRAYS[0], ARRAYS[1])
            }
            _ => self.dice.pick(&ARRAYS).to_owned(),
        }
    }

    fn array_slot(&mut self) -> String {
        let array = self.array();
        let index = if self.dice.one_in(3) { self.input_below(LENGTH) } else { self.dice.below(LENGTH).to_string() };
        value!(self, "getelementptr inbounds {OBJECT}, ptr {array}, i64 {index}")
    }

    pub(super) fn read_stack_root(&mut self) -> String {
        if self.dice.one_in(4) {
            let field = value!(self, "getelementptr inbounds {RECORD}, ptr %record, i32 0, i32 1");
            return value!(self, "load volatile {OBJECT}, ptr {field}, align 8");
        }
        let slot = self.array_slot();
        value!(self, "load {OBJECT}, ptr {slot}, align 8")
    }

    pub(super) fn stack_root(&mut self) {
        match self.dice.below(8) {
            0..=2 => {
                let (object, slot) = (self.object_or_new(), self.array_slot());
                emit!(self, "store {OBJECT} {object}, ptr {slot}, align 8");
            }
            3 => self.store_in_record(),
            4 => {
                let array = self.array();
                emit!(self, "store ptr {array}, ptr %chosen");
            }
            _ => {
                let object = self.read_stack_root();
                self.take(&object);
            }
        }
    }
}

//! Statements on cells, the objects of plain bits that can move to the stack, and on preserve regions.

use super::intrinsics::Zeroed;
use super::{DERIVED, Emitter, OBJECT};
use crate::feature::Feature;
use crate::program::Statement;
use crate::runtime::node::NUMBERS;

#[derive(Clone)]
pub struct Cell {
    pub object: String,
    pub words: usize,
    /// Its untracked address, if that was taken when it was made.
    raw_address: Option<String>,
}

impl Emitter<'_> {
    pub(super) fn with_cell(&mut self, body: &[Statement]) {
        // The last is too large for a pool.
        let words = self.dice.pick(&[1, 1, 2, 2, 3, 4, 4, 8, 300]);
        let object = if self.sometimes(Feature::Zeroing, 3) {
            self.allocate_zeroing(8 * words, "@type.cell", Zeroed::All)
        } else {
            self.filled_cell(words)
        };
        // `LowerGc` refuses an address that has met a safepoint outside a region.
        let is_early = self.sometimes(Feature::LoosePreserve, 3) && self.collector().is_none();
        let raw_address = is_early.then(|| self.raw_address(&object));
        self.context.cells.push(Cell { object: object.clone(), words, raw_address });
        self.nested(body);
        if self.sometimes(Feature::Padding, 2) {
            self.padded_access();
        }
        if !self.dice.one_in(3) {
            return self.use_cell();
        }
        // An object that escapes last of all, and on one path only, can be built there.
        let condition = self.condition();
        self.when(&condition, |emitter| {
            emit!(emitter, "call void @observe_words({OBJECT} {object}, i64 {})", words.min(8));
        });
    }

    pub(super) fn filled_cell(&mut self, words: usize) -> String {
        let object = self.allocate(8 * words, "@type.cell");
        if words > 4 || self.dice.one_in(4) {
            let (start, byte) = (self.field(&object, 0), self.dice.below(3));
            emit!(self, "call void @llvm.memset.p11.i64({DERIVED} {start}, i8 {byte}, i64 {}, i1 false)", 8 * words);
        } else {
            for word in 0..words {
                let (address, number) = (self.field(&object, 8 * word), self.input_below(200));
                emit!(self, "store i64 {number}, {DERIVED} {address}, align 8");
            }
        }
        object
    }

    pub(super) fn word_of(&mut self, cell: &Cell) -> String {
        let word = self.dice.below(cell.words);
        self.field(&cell.object, 8 * word)
    }

    pub(super) fn use_cell(&mut self) {
        let Some(cell) = self.dice.pick_if_any(&self.context.cells) else { return self.safepoint() };
        let address = self.word_of(&cell);
        match self.dice.below(16) {
            0..=2 => {
                let number = self.input_below(200);
                emit!(self, "store i64 {number}, {DERIVED} {address}, align 8");
            }
            3 => {
                let (bits, byte) = self.dice.pick(&[(8, 0), (8, 3), (32, 0), (32, 4)]);
                let part = value!(self, "getelementptr inbounds i8, {DERIVED} {address}, i64 {byte}");
                emit!(self, "store i{bits} 77, {DERIVED} {part}, align 1");
            }
            4 => {
                let (ty, cast) = self.dice.pick(&[("i8", "zext"), ("i32", "zext"), ("double", "bitcast")]);
                let part = value!(self, "load {ty}, {DERIVED} {address}, align 8");
                let number = value!(self, "{cast} {ty} {part} to i64");
                self.note(&number);
            }
            5 => {
                let (start, index) = (self.field(&cell.object, 0), self.input_below(cell.words));
                let address = value!(self, "getelementptr inbounds i64, {DERIVED} {start}, i64 {index}");
                self.note_at(DERIVED, &address);
            }
            6 if cell.words > 1 => {
                let (start, lane) = (self.field(&cell.object, 0), self.input_below(2));
                let pair = value!(self, "load <2 x i64>, {DERIVED} {start}, align {}", self.object_alignment());
                let number = value!(self, "extractelement <2 x i64> {pair}, i64 {lane}");
                self.note(&number);
            }
            7 => self.copy_from(&address),
            8 | 9 if self.has(Feature::Atomics) => self.atomic_number(&address),
            10 if self.has(Feature::Preserve) => self.preserving_cell(cell, &[]),
            11 if self.has(Feature::Intrinsics) => self.note_type_of(&cell.object),
            12 => emit!(self, "call void @observe({OBJECT} {})", cell.object),
            _ => self.note_at(DERIVED, &address),
        }
    }

    fn copy_from(&mut self, address: &str) {
        if self.dice.one_in(2) {
            let other = self.dice.pick(&self.context.cells);
            let target = self.word_of(&other);
            return emit!(
                self,
                "call void @llvm.memmove.p11.p11.i64({DERIVED} {target}, {DERIVED} {address}, i64 8, i1 false)"
            );
        }
        let copy = self.fresh("%copy");
        self.alloca(&copy, "i64");
        emit!(self, "call void @llvm.memcpy.p0.p11.i64(ptr {copy}, {DERIVED} {address}, i64 8, i1 false)");
        self.note_at("ptr", &copy);
    }

    fn atomic_number(&mut self, address: &str) {
        let old = match self.dice.below(4) {
            0 => value!(self, "atomicrmw add {DERIVED} {address}, i64 5 seq_cst, align 8"),
            1 => {
                let pair = value!(self, "cmpxchg {DERIVED} {address}, i64 0, i64 9 acq_rel monotonic, align 8");
                value!(self, "extractvalue {{ i64, i1 }} {pair}, 0")
            }
            2 => value!(self, "load atomic i64, {DERIVED} {address} seq_cst, align 8"),
            _ => {
                let old = value!(self, "load volatile i64, {DERIVED} {address}, align 8");
                emit!(self, "store volatile i64 3, {DERIVED} {address}, align 8");
                old
            }
        };
        self.note(&old);
    }

    pub(super) fn preserving(&mut self, body: &[Statement]) {
        if let Some(cell) = self.dice.pick_if_any(&self.context.cells).filter(|_| !self.dice.one_in(3)) {
            return self.preserving_cell(cell, body);
        }
        let object = if self.dice.one_in(2) { self.owner() } else { self.object_or_new() };
        let others = if self.dice.one_in(4) { vec![self.owner()] } else { Vec::new() };
        let region = self.preserve_begin(&[others, vec![object.clone()]].concat());
        let start = self.raw_address(&object);
        let address = value!(self, "getelementptr inbounds i8, ptr {start}, i64 {}", NUMBERS[1]);
        self.in_region(&region, address, body);
    }

    fn preserving_cell(&mut self, cell: Cell, body: &[Statement]) {
        let region = self.preserve_begin(std::slice::from_ref(&cell.object));
        let address = cell.raw_address.unwrap_or_else(|| self.raw_address(&cell.object));
        if cell.words > 1 && self.dice.one_in(2) {
            emit!(self, "call void @check_aligned(ptr {address}, i64 {})", self.object_alignment());
        }
        self.in_region(&region, address, body);
    }

    fn in_region(&mut self, region: &str, address: String, body: &[Statement]) {
        let outer = self.context.clone();
        self.context.raw_addresses.push(address.clone());
        if !self.has(Feature::LoosePreserve) {
            self.context.exits.clear();
        }
        self.nested(body);
        self.context = outer;
        self.use_raw(&address);
        if !self.sometimes(Feature::LoosePreserve, 4) {
            self.preserve_end(region);
        }
    }

    pub(super) fn use_raw_address(&mut self) {
        if let Some(address) = self.dice.pick_if_any(&self.context.raw_addresses) {
            self.use_raw(&address);
        }
    }

    fn use_raw(&mut self, address: &str) {
        if self.dice.one_in(2) && self.may_write() {
            emit!(self, "call void @touch(ptr {address}, i64 1)");
        } else {
            self.note_at("ptr", address);
        }
    }
}

//! Exception handlers, which a throw reaches by `longjmp`.

use super::places::{Home, Place};
use super::{Emitter, OBJECT};
use crate::feature::Feature;
use crate::program::Statement;
use crate::runtime::layout::Word;

/// A record that a try block writes last, and that is read after the handler.
struct Witness {
    record: Place,
    /// Its preserve region, and its raw address.
    preserved: Option<(String, String)>,
}

impl Emitter<'_> {
    /// Whether objects may be written here.
    pub(super) fn may_write(&self) -> bool {
        !self.context.is_in_try || self.has(Feature::TryWrites)
    }

    pub(super) fn throw(&mut self) {
        match (self.context.is_in_try, self.has(Feature::TryWrites)) {
            (true, _) if self.dice.one_in(4) => {
                let condition = self.condition();
                self.throw_if(&condition, "@throw()");
            }
            (true, _) => emit!(self, "call void @may_throw()"),
            (false, true) => emit!(self, "call void @may_throw_to_caller()"),
            (false, false) => self.safepoint(),
        }
    }

    fn throw_if(&mut self, condition: &str, call: &str) {
        let (throw, onward) = (self.fresh("throw"), self.fresh("stay"));
        emit!(self, "br i1 {condition}, label %{throw}, label %{onward}");
        self.start_block(&throw);
        emit!(self, "call void {call}");
        emit!(self, "unreachable");
        self.start_block(&onward);
    }

    /// The runtime reads what was thrown when the program has ended.
    pub(super) fn throw_object(&mut self) {
        if !self.context.is_in_try {
            return self.safepoint();
        }
        let object = match (self.dice.below(6), self.context.cells.last()) {
            (0 | 1, Some(cell)) => cell.object.clone(),
            (2, _) => self.owner(),
            (3, _) if self.has(Feature::Records) => {
                let layout = self.layout_that(|_| true);
                self.new_record(layout).start
            }
            _ => {
                let words = self.dice.pick(&[1, 1, 2, 3]);
                self.filled_cell(words)
            }
        };
        let condition = self.condition();
        self.throw_if(&condition, &format!("@throw_object({OBJECT} {object})"));
    }

    /// The handler sees the variables and the stack as they were before the try block.
    pub(super) fn trying(&mut self, body: &[Statement]) {
        let [attempt, handler, join] = ["try", "catch", "caught"].map(|stem| self.fresh(stem));
        let only_for_handler = self.object_or_new();
        let witness = self.sometimes(Feature::TryWrites, 2).then(|| self.witness());
        let status = self.enter_handler();
        let is_first_return = value!(self, "icmp eq i32 {status}, 0");
        emit!(self, "br i1 {is_first_return}, label %{attempt}, label %{handler}");

        self.start_block(&attempt);
        let outer = self.context.clone();
        self.enter_try_block();
        self.nested(body);
        if self.sometimes(Feature::ThrownObjects, 2) {
            self.throw_object();
        }
        if let Some(witness) = &witness {
            self.write_witness(witness);
        }
        if self.dice.one_in(6) {
            emit!(self, "call void @throw()");
            emit!(self, "unreachable");
        } else {
            self.throw();
            self.pop_handler();
            emit!(self, "br label %{join}");
        }
        self.context = outer;

        self.start_block(&handler);
        self.pop_handler();
        self.take(&only_for_handler);
        if self.sometimes(Feature::ThrownObjects, 2) {
            let thrown = value!(self, "call {OBJECT} @last_thrown_node()");
            self.take(&thrown);
        }
        self.continue_in(&join);
        if let Some(Witness { record, preserved }) = witness {
            self.drain(&record);
            preserved.iter().for_each(|(region, _)| self.preserve_end(region));
        }
    }

    fn enter_try_block(&mut self) {
        self.context.is_in_try = true;
        self.context.exits.clear();
        let may_write = self.may_write();
        if !may_write {
            self.context.cells.clear();
        }
        // As in C, stack memory that changes between setjmp's two returns would have to be volatile.
        for place in &mut self.context.places {
            place.is_writable &= may_write && place.home == Home::Heap;
        }
    }

    fn witness(&mut self) -> Witness {
        let is_bits = self.dice.one_in(3);
        let layout = self.layout_that(|layout| !is_bits || layout.references().next().is_none());
        let record = self.new_record(layout);
        let mut preserved = None;
        if layout.has_numbers() && self.sometimes(Feature::Preserve, 2) {
            let region = self.preserve_begin(std::slice::from_ref(&record.start));
            preserved = Some((region, self.raw_address(&record.start)));
        }
        self.context.places.push(record.clone());
        Witness { record, preserved }
    }

    fn write_witness(&mut self, Witness { record, preserved }: &Witness) {
        let kind = if preserved.is_some() { Word::Number } else { self.dice.pick(record.layout.words) };
        let indices = record.layout.indices(kind);
        let address = match preserved {
            Some((_, raw)) => {
                let index = self.dice.pick(&indices);
                format!("ptr {}", value!(self, "getelementptr inbounds i64, ptr {raw}, i64 {index}"))
            }
            None if kind == Word::Number && self.dice.one_in(3) => self.varying_address(record, &indices).to_string(),
            None => return self.write_word(record, kind),
        };
        let number = self.input_below(200);
        emit!(self, "store i64 {number}, {address}, align 8");
    }
}

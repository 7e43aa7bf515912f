//! What no digest shows: how long a parcel's child lives, which a weak reference tells, and how much stack jumps take.

use super::parcels::Filling;
use super::{Emitter, OBJECT};
use crate::feature::Feature;
use crate::runtime::TAIL_CALLS;
use crate::runtime::node::{IMMUTABLE_FIELD, PARCEL_CHILD};

impl Emitter<'_> {
    /// Has a function of its own, since a frame may keep what it once held until its function returns.
    pub(super) fn watch_child(&mut self) {
        let (name, thread) = (self.helper_name("watcher"), self.thread_parameter());
        self.define_helper(&name, &format!("internal void {name}({thread}i64 %number) noinline"), |emitter| {
            match emitter.dice.below(4) {
                0 | 1 if emitter.has(Feature::Preserve) => emitter.hold_child(),
                0 | 2 => emitter.drop_returned_child(),
                _ => emitter.drop_written_child(),
            }
            emit!(emitter, "ret void");
        });
        let number = self.input_below(200);
        emit!(self, "call void {name}({thread}i64 {number})");
    }

    fn parcel_with(&mut self, maker_of_child: &str) -> String {
        let [constant, child] = ["@make", maker_of_child].map(|maker| value!(self, "call {OBJECT} {maker}()"));
        self.new_parcel(&Filling { child: &child, constant: &constant, inner: "null", number: "%number", code: None })
    }

    /// A parcel that alone holds the watched node, and is returned through so many `calls`.
    fn watched_parcel(&mut self, calls: usize) -> String {
        let Some(calls) = calls.checked_sub(1) else { return self.parcel_with("@make_watched") };
        let name = self.helper_name("maker");
        let call = format!("{OBJECT} {name}({}i64 %number)", self.thread_parameter());
        self.define_helper(&name, &format!("internal {call} noinline"), |emitter| {
            let parcel = emitter.watched_parcel(calls);
            emit!(emitter, "ret {OBJECT} {parcel}");
        });
        value!(self, "call {call}")
    }

    /// Does `work` on `parcel` at the end of so many `calls`.
    fn passing_down(&mut self, parcel: &str, calls: usize, work: fn(&mut Self, &str)) {
        let Some(calls) = calls.checked_sub(1) else { return work(self, parcel) };
        let (name, thread) = (self.helper_name("taker"), self.thread_parameter());
        self.define_helper(&name, &format!("internal void {name}({thread}{OBJECT} %parcel) noinline"), |emitter| {
            emitter.passing_down("%parcel", calls, work);
            emit!(emitter, "ret void");
        });
        emit!(self, "call void {name}({thread}{OBJECT} {parcel})");
    }

    /// Nothing reads the child, but a preserve region of its parcel must keep it.
    fn hold_child(&mut self) {
        let [up, down] = [(); 2].map(|()| self.dice.below(3));
        let parcel = self.watched_parcel(up);
        self.passing_down(&parcel, down, |emitter, parcel| {
            let region = emitter.preserve_begin(&[parcel.to_owned()]);
            emit!(emitter, "call void @expect_watched_alive()");
            emitter.preserve_end(&region);
        });
    }

    fn drop_returned_child(&mut self) {
        let calls = 1 + self.dice.below(2);
        let parcel = self.watched_parcel(calls);
        let child = self.reference_in(&parcel, PARCEL_CHILD);
        self.note_number_of(&child);
        emit!(self, "call void @expect_watched_dead()");
    }

    fn drop_written_child(&mut self) {
        let (parcel, calls) = (self.parcel_with("@make"), 1 + self.dice.below(2));
        self.passing_down(&parcel, calls, |emitter, parcel| {
            let child = value!(emitter, "call {OBJECT} @make_watched()");
            emitter.set_reference(parcel, PARCEL_CHILD, &child);
        });
        let [child, constant] = [PARCEL_CHILD, IMMUTABLE_FIELD].map(|offset| self.reference_in(&parcel, offset));
        self.note_number_of(&child);
        self.set_reference(&parcel, PARCEL_CHILD, &constant);
        emit!(self, "call void @expect_watched_dead()");
    }

    /// One or two functions that jump to each other many times with a parcel, and return a number or a new parcel.
    pub(super) fn tail_call_loop(&mut self) {
        let names: Vec<_> = (0..=self.dice.below(2)).map(|_| self.helper_name("jumper")).collect();
        let (ty, thread) = (self.dice.pick(&["i64", OBJECT]), self.thread_parameter());
        let call =
            |name: &str, parcel: &str, turn: &str| format!("tailcc {ty} {name}({thread}{OBJECT} {parcel}, i64 {turn})");
        for (name, next) in names.iter().zip(names.iter().rev()) {
            self.define_helper(name, &format!("internal {} noinline", call(name, "%parcel", "%number")), |emitter| {
                emit!(emitter, "call void @check_stack_level(i64 %number)");
                if emitter.dice.one_in(3) {
                    emitter.change_number("%parcel");
                }
                let (number, child) = (emitter.number_in("%parcel"), emitter.node_in("%parcel"));
                emitter.note(&number);
                let filling = Filling { child: &child, constant: &child, inner: "null", number: &number, code: None };
                let is_last = value!(emitter, "icmp eq i64 %number, 0");
                emit!(emitter, "br i1 {is_last}, label %last, label %again");
                emitter.start_block("last");
                let result = if ty == OBJECT { emitter.new_parcel(&filling) } else { emitter.number_in(&child) };
                emit!(emitter, "ret {ty} {result}");
                emitter.start_block("again");
                let is_new = emitter.sometimes(Feature::TailArguments, 2);
                let parcel = if is_new { emitter.new_parcel(&filling) } else { "%parcel".to_owned() };
                let turn = value!(emitter, "sub i64 %number, 1");
                let result = value!(emitter, "musttail call {}", call(next, &parcel, &turn));
                emit!(emitter, "ret {ty} {result}");
            });
        }
        let child = self.object_or_new();
        let parcel =
            self.new_parcel(&Filling { child: &child, constant: &child, inner: "null", number: "7", code: None });
        let result = value!(self, "call {}", call(&names[0], &parcel, &TAIL_CALLS.to_string()));
        if ty == OBJECT {
            self.note_number_of(&result)
        } else {
            self.note(&result)
        }
        if self.dice.one_in(2) {
            self.note_number_of(&parcel);
        }
    }
}

//! Functions that one statement defines for itself, and the handlers that catch what those raise.

use super::Emitter;
use crate::feature::Feature;
use crate::runtime::Catcher;

impl Emitter<'_> {
    pub(super) fn helper_name(&mut self, stem: &str) -> String {
        self.fresh(&format!("{}.{stem}", self.name))
    }

    /// Defines a function that has no variables, with a `body` that must return.
    pub(super) fn define_helper(&mut self, name: &str, signature: &str, body: impl FnOnce(&mut Self)) {
        let mut helper = Emitter::new(self.program, self.dice, name.to_owned());
        helper.takes_gc_stack = signature.contains("%pgcstack");
        helper.find_task();
        body(&mut helper);
        helper.define(signature);
        self.dice = helper.dice;
        self.definitions += &helper.definitions;
        self.declarations.append(&mut helper.declarations);
    }

    fn set_catcher(&mut self, catcher: Catcher) {
        emit!(self, "store volatile i64 {}, ptr @catcher", catcher as u64);
    }

    /// Must come before a statement's first helper that may raise.
    pub(super) fn reset_catcher(&mut self) {
        self.set_catcher(if self.context.is_in_try { Catcher::Setjmp } else { Catcher::None });
    }

    /// Raises on some inputs, if something would catch that. `exception` gives the object, on that path alone.
    pub(super) fn maybe_raise(&mut self, exception: impl FnOnce(&mut Self) -> String) {
        let catcher = value!(self, "load volatile i64, ptr @catcher");
        let is_caught = value!(self, "icmp ne i64 {catcher}, {}", Catcher::None as u64);
        let (wants_to, [raise, onward]) = (self.condition(), ["raise", "stay"].map(|stem| self.fresh(stem)));
        let raises = value!(self, "and i1 {is_caught}, {wants_to}");
        emit!(self, "br i1 {raises}, label %{raise}, label %{onward}");
        self.start_block(&raise);
        let exception = exception(self);
        emit!(self, "call void @raise({} {exception})", super::OBJECT);
        emit!(self, "unreachable");
        self.start_block(&onward);
    }

    pub(super) fn choose_catcher(&mut self, one_in: usize) -> Catcher {
        let choice = self.dice.pick(&[Catcher::Setjmp, Catcher::LandingPad, Catcher::LandingPad]);
        if self.sometimes(Feature::Raises, one_in) { choice } else { Catcher::None }
    }

    /// Makes a `call` that has a result. That goes to `receive`, which must not raise, unless the call is caught.
    pub(super) fn call_catching(&mut self, catcher: Catcher, call: &str, receive: impl FnOnce(&mut Self, String)) {
        if catcher == Catcher::None {
            let result = value!(self, "call {call}");
            return receive(self, result);
        }
        let (outer, join) = (value!(self, "load volatile i64, ptr @catcher"), self.fresh("caught"));
        self.set_catcher(catcher);
        if catcher == Catcher::LandingPad {
            let result = self.fresh("%v");
            let pad = self.invoke(&result, call);
            receive(self, result);
            emit!(self, "br label %{join}");
            self.start_block(&pad);
            value!(self, "landingpad {{ ptr, i32 }} cleanup");
        } else {
            let (status, [attempt, handler]) = (self.enter_handler(), ["try", "catch"].map(|stem| self.fresh(stem)));
            let is_first_return = value!(self, "icmp eq i32 {status}, 0");
            emit!(self, "br i1 {is_first_return}, label %{attempt}, label %{handler}");
            self.start_block(&attempt);
            let result = value!(self, "call {call}");
            receive(self, result);
            self.pop_handler();
            emit!(self, "br label %{join}");
            self.start_block(&handler);
            self.pop_handler();
        }
        self.continue_in(&join);
        emit!(self, "store volatile i64 {outer}, ptr @catcher");
    }
}

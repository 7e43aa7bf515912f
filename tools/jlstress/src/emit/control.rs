//! Branches, loops, exception handlers and landing pads.
//!
//! An input of 0 always leads forwards and never throws, and the tape ends in zeros, so every program ends.

use super::variables::Sort;
use super::{DERIVED, Emitter, OBJECT};
use crate::feature::Feature;
use crate::program::{Block, Statement};
use crate::runtime::TAPE_LENGTH;

impl Emitter<'_> {
    /// The next number on the tape, as an `i64` below `limit`.
    pub(super) fn input_below(&mut self, limit: usize) -> String {
        let cursor = value!(self, "load volatile i64, ptr @cursor");
        let next = value!(self, "add i64 {cursor}, 1");
        let bounded = value!(self, "call i64 @llvm.umin.i64(i64 {next}, i64 {})", TAPE_LENGTH - 1);
        emit!(self, "store volatile i64 {bounded}, ptr @cursor");
        let address = value!(self, "getelementptr inbounds i8, ptr @tape, i64 {cursor}");
        let byte = value!(self, "load i8, ptr {address}");
        let wide = value!(self, "zext i8 {byte} to i64");
        value!(self, "urem i64 {wide}, {limit}")
    }

    pub(super) fn condition(&mut self) -> String {
        self.is_last_of(2)
    }

    fn is_last_of(&mut self, count: usize) -> String {
        let input = self.input_below(count);
        value!(self, "icmp eq i64 {input}, {}", count - 1)
    }

    /// Runs `work` if the `i1` is true.
    pub(super) fn when(&mut self, condition: &str, work: impl FnOnce(&mut Self)) {
        let (then, join) = (self.fresh("then"), self.fresh("done"));
        emit!(self, "br i1 {condition}, label %{then}, label %{join}");
        self.start_block(&then);
        work(self);
        self.continue_in(&join);
    }

    /// One of two values, by a select, or by a phi after a safepoint.
    pub(super) fn either(&mut self, ty: &str, first: &str, second: &str) -> String {
        let condition = self.condition();
        if self.dice.one_in(2) {
            return value!(self, "select i1 {condition}, {ty} {first}, {ty} {second}");
        }
        let (before, other, join) = (self.block.clone(), self.fresh("other"), self.fresh("chosen"));
        emit!(self, "br i1 {condition}, label %{other}, label %{join}");
        self.start_block(&other);
        self.safepoint();
        self.continue_in(&join);
        value!(self, "phi {ty} [ {first}, %{before} ], [ {second}, %{other} ]")
    }

    /// Runs `work` once, and up to three times more.
    pub(super) fn repeat(&mut self, work: impl FnOnce(&mut Self)) {
        let last = if self.dice.one_in(5) { "1".to_owned() } else { self.input_below(4) };
        let [head, latch, after, next] = ["loop", "latch", "looped", "%turn"].map(|stem| self.fresh(stem));
        let before = self.block.clone();
        self.continue_in(&head);
        let turn = value!(self, "phi i64 [ 0, %{before} ], [ {next}, %{latch} ]");
        self.context.exits.push(after.clone());
        work(self);
        self.context.exits.pop();
        self.continue_in(&latch);
        emit!(self, "{next} = add i64 {turn}, 1");
        let goes_on = value!(self, "icmp ult i64 {turn}, {last}");
        emit!(self, "br i1 {goes_on}, label %{head}, label %{after}");
        self.start_block(&after);
    }

    pub(super) fn graph(&mut self, blocks: &[Block]) {
        let labels: Vec<_> = (0..=blocks.len()).map(|_| self.fresh("block")).collect();
        self.context.exits.push(labels[blocks.len()].clone());
        self.continue_in(&labels[0]);
        for (index, block) in blocks.iter().enumerate() {
            self.statements(&block.body);
            let targets = block.jumps.iter().map(|&jump| match usize::from(jump) % labels.len() {
                back if back < index && !self.has(Feature::Irreducible) => &labels[0],
                target => &labels[target],
            });
            let (targets, next): (Vec<_>, _) = (targets.collect(), &labels[index + 1]);
            match targets[..] {
                [] => emit!(self, "br label %{next}"),
                [target] => {
                    let condition = self.condition();
                    emit!(self, "br i1 {condition}, label %{target}, label %{next}");
                }
                _ => {
                    let input = self.input_below(targets.len() + 1);
                    let cases = (1..).zip(targets).map(|(case, target)| format!(" i64 {case}, label %{target}"));
                    emit!(self, "switch i64 {input}, label %{next} [{} ]", cases.collect::<String>());
                }
            }
            self.start_block(next);
        }
        self.context.exits.pop();
    }

    /// May jump out of an enclosing graph or return, leaving preserve regions open.
    pub(super) fn leave(&mut self) {
        let (away, onward) = (self.fresh("leave"), self.fresh("stay"));
        let condition = self.is_last_of(4);
        emit!(self, "br i1 {condition}, label %{away}, label %{onward}");
        self.start_block(&away);
        match self.dice.pick_if_any(&self.context.exits) {
            Some(exit) => emit!(self, "br label %{exit}"),
            None if self.context.is_in_try => emit!(self, "br label %{onward}"),
            None => self.finish(),
        }
        self.start_block(&onward);
    }

    /// Invokes `call`, which has the result `name` unless that is empty, and goes on where it returns.
    /// Returns the label of the landing pad, for [`Self::landing_pad`].
    pub(super) fn invoke(&mut self, name: &str, call: &str) -> String {
        let (normal, pad) = (self.fresh("returned"), self.fresh("unwound"));
        let assignment = if name.is_empty() { String::new() } else { format!("{name} = ") };
        emit!(self, "{assignment}invoke {call} to label %{normal} unwind label %{pad}");
        self.start_block(&normal);
        pad
    }

    /// Runs `body` when the invoke unwinds, and then goes on as if it had returned, or resumes.
    pub(super) fn landing_pad(&mut self, pad: &str, body: &[Statement]) {
        let join = self.fresh("invoked");
        emit!(self, "br label %{join}");
        self.start_block(pad);
        let exception = value!(self, "landingpad {{ ptr, i32 }} cleanup");
        // Unwinding again inside the pad reuses the exception object, so only an empty one resumes.
        if self.dice.one_in(3) && body.is_empty() && self.may_resume && !self.context.is_in_try {
            self.read_number();
            self.resumes = true;
            emit!(self, "resume {{ ptr, i32 }} {exception}");
            return self.start_block(&join);
        }
        self.nested(body);
        self.continue_in(&join);
    }

    pub(super) fn invoking(&mut self, body: &[Statement]) {
        let (argument, result) = (self.object(), self.fresh("%v"));
        let pad = self.invoke(&result, &format!("{OBJECT} @may_unwind({OBJECT} {argument})"));
        self.assign(Sort::Object, &result);
        let body = if self.dice.one_in(2) { body } else { &[] };
        self.landing_pad(&pad, body);
    }

    /// Unreachable code may use its own results.
    pub(super) fn unreachable(&mut self, body: &[Statement]) {
        let [dead, join, cycle] = ["dead", "alive", "%cycle"].map(|stem| self.fresh(stem));
        emit!(self, "br label %{join}");
        self.start_block(&dead);
        self.context.is_unreachable = true;
        emit!(self, "{cycle} = getelementptr i8, {DERIVED} {cycle}, i64 8");
        self.nested(body);
        self.note_at(DERIVED, &cycle);
        let condition = self.condition();
        emit!(self, "br i1 {condition}, label %{dead}, label %{join}");
        self.start_block(&join);
    }
}

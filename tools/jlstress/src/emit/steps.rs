//! The steps of a routine, each of which does one thing to a parcel.

use super::routines::Scene;
use super::{DERIVED, Emitter, OBJECT};
use crate::dice::Dice;
use crate::feature::Feature;
use crate::program::Step;
use crate::runtime::layout::PARCELS;
use crate::runtime::node::{NUMBERS, PARCEL_CHILD, PARCEL_INNER};

impl Emitter<'_> {
    pub(super) fn steps(&mut self, steps: &[(Step, Dice)], scene: &mut Scene) {
        let own_dice = self.dice;
        for &(step, dice) in steps.iter().filter(|(step, _)| step.is_allowed_by(self.program.features)) {
            self.dice = dice;
            match self.dice.below(16) {
                0 | 1 => {
                    let condition = self.condition();
                    self.when(&condition, |emitter| emitter.step(step, &mut scene.clone()));
                }
                2 => self.repeat(|emitter| emitter.step(step, &mut scene.clone())),
                3 => self.carrying(step, scene),
                4 | 5 if self.has(Feature::Preserve) && step != Step::Return => {
                    let parcel = self.known_parcel(scene);
                    let region = self.preserve_begin(&[parcel]);
                    self.step(step, scene);
                    self.preserve_end(&region);
                }
                _ => self.step(step, scene),
            }
        }
        self.dice = own_dice;
    }

    /// Takes the step in a loop, each turn of which leaves a parcel to the next.
    fn carrying(&mut self, step: Step, scene: &mut Scene) {
        let (variable, first) = (self.fresh("%carried"), self.any_parcel(scene));
        self.alloca(&variable, OBJECT);
        emit!(self, "store {OBJECT} {first}, ptr {variable}");
        self.repeat(|emitter| {
            let (mut scene, carried) = (scene.clone(), value!(emitter, "load {OBJECT}, ptr {variable}"));
            scene.parcels = vec![carried.clone()];
            emitter.step(step, &mut scene);
            let next = scene.parcels.split_off(1).pop().unwrap_or_else(|| emitter.fresh_parcel(&scene));
            emitter.inspect_parcel(&carried, &scene);
            emit!(emitter, "store {OBJECT} {next}, ptr {variable}");
        });
        scene.parcels.push(value!(self, "load {OBJECT}, ptr {variable}"));
    }

    fn step(&mut self, step: Step, scene: &mut Scene) {
        match step {
            Step::Safepoint => self.safepoint(),
            Step::Call => {
                let parcel = self.any_parcel(scene);
                self.call_some_routine(&parcel, scene);
            }
            Step::GiveAway => {
                let parcel = self.fresh_parcel(scene);
                self.call_routine_with(&[Step::KeepAndCall, Step::KeepAndCall, Step::Keep, Step::Read], &parcel, scene);
            }
            Step::CallAndKeep => self.call_and_keep(scene),
            Step::Return => self.maybe_leave_routine(scene),
            Step::MayRaise => emit!(self, "call void @may_raise()"),
            Step::Fetch => scene.nullable.push(value!(self, "call {OBJECT} @last_kept_parcel()")),
            Step::New => {
                let parcel = self.fresh_parcel(scene);
                scene.parcels.push(parcel);
            }
            Step::Merge => {
                let (first, second) = (self.any_parcel(scene), self.any_parcel(scene));
                scene.parcels.push(self.either(OBJECT, &first, &second));
            }
            _ => {
                let known = self.known_parcel(scene);
                let nullable = match (self.dice.below(8), self.dice.pick_if_any(&scene.nullable)) {
                    (0, _) => self.reference_in(&known, PARCEL_INNER),
                    (1 | 2, Some(nullable)) => nullable,
                    _ => return self.step_on(step, &known, scene),
                };
                self.unless_null(&nullable, |emitter| emitter.step_on(step, &nullable, &mut scene.clone()));
            }
        }
    }

    fn step_on(&mut self, step: Step, parcel: &str, scene: &mut Scene) {
        match step {
            Step::WriteNumber => self.change_number(parcel),
            Step::WriteChild => {
                let child = self.some_node(scene);
                self.set_reference(parcel, PARCEL_CHILD, &child);
            }
            Step::WriteInner => {
                let inner = self.any_parcel(scene);
                self.set_reference(parcel, PARCEL_INNER, &inner);
            }
            Step::WriteCode => {
                let code = if self.dice.one_in(2) { self.some_code(scene) } else { self.new_code() };
                self.set_code(parcel, &code);
                if self.dice.one_in(2) {
                    self.call_closure(parcel, scene);
                }
            }
            Step::WriteBytes => self.write_bytes(parcel, scene),
            Step::CallCode => self.call_closure(parcel, scene),
            Step::Disturb => {
                emit!(self, "call void @disturb_kept()");
                self.inspect_parcel(parcel, scene);
            }
            Step::KeepAndCall => self.keep_and_call(parcel, scene),
            Step::Keep => self.maybe_keep(parcel),
            Step::Raise => self.maybe_raise(|emitter| match emitter.dice.below(4) {
                0 => emitter.fresh_parcel(scene),
                _ => parcel.to_owned(),
            }),
            Step::Compare => self.compare_with_another(parcel, scene),
            Step::Lend => self.lend(parcel, scene),
            Step::ReadType => {
                let is_usual = self.has_type(parcel, &format!("@{}", PARCELS[0].tag));
                self.when(&is_usual, |emitter| emitter.inspect_parcel(parcel, scene));
            }
            _ => self.inspect_parcel(parcel, scene),
        }
    }

    /// Reads a number, and often one of a node too, which must outlive a safepoint first.
    pub(super) fn inspect_parcel(&mut self, parcel: &str, scene: &Scene) {
        let number = self.number_in(parcel);
        self.fold(&number, scene);
        if self.dice.one_in(3) {
            return;
        }
        let collects = self.dice.below(6);
        if collects == 0 {
            self.safepoint();
        }
        let node = self.node_in(parcel);
        if collects == 1 {
            self.safepoint();
        }
        let number = self.number_in(&node);
        self.fold(&number, scene);
    }

    pub(super) fn maybe_keep(&mut self, parcel: &str) {
        let condition = if self.dice.one_in(4) { "true".to_owned() } else { self.condition() };
        self.when(&condition, |emitter| emit!(emitter, "call void @keep({OBJECT} {parcel})"));
    }

    fn keep_and_call(&mut self, parcel: &str, scene: &Scene) {
        let condition = self.condition();
        self.when(&condition, |emitter| {
            emit!(emitter, "call void @keep({OBJECT} {parcel})");
            emitter.call_routine_with(&[Step::Disturb, Step::Disturb, Step::Compare], parcel, &mut scene.clone());
        });
    }

    fn call_and_keep(&mut self, scene: &mut Scene) {
        let parcel = self.fresh_parcel(scene);
        self.call_routine_with(&[Step::WriteChild, Step::Safepoint], &parcel, scene);
        let (input, [kept, seen, join]) = (self.input_below(3), ["kept", "seen", "done"].map(|stem| self.fresh(stem)));
        emit!(self, "switch i64 {input}, label %{join} [ i64 1, label %{kept} i64 2, label %{seen} ]");
        for (block, function) in [(kept, "@keep"), (seen, "@observe")] {
            self.start_block(&block);
            emit!(self, "call void {function}({OBJECT} {parcel})");
            emit!(self, "br label %{join}");
        }
        self.start_block(&join);
    }

    fn compare_with_another(&mut self, parcel: &str, scene: &mut Scene) {
        let other = match (self.dice.below(5), self.dice.pick_if_any(&scene.nullable)) {
            (0, _) => value!(self, "call {OBJECT} @last_kept_parcel()"),
            (1, _) => {
                let holder = self.known_parcel(scene);
                self.reference_in(&holder, PARCEL_INNER)
            }
            (2 | 3, Some(nullable)) => nullable,
            _ => self.any_parcel(scene),
        };
        let answer = self.compare(parcel, &other);
        self.fold(&answer, scene);
    }

    /// Fills the numbers, copies them from another parcel, or writes one that is chosen at run time.
    fn write_bytes(&mut self, parcel: &str, scene: &mut Scene) {
        let (source, bytes) = (self.known_parcel(scene), self.dice.pick(&[8, 12, 16]));
        let [to, from] = [parcel, &source].map(|object| self.field(object, NUMBERS[0]));
        match self.dice.below(3) {
            0 => emit!(self, "call void @llvm.memset.p11.i64({DERIVED} {to}, i8 3, i64 {bytes}, i1 false)"),
            1 => {
                let arguments = format!("{DERIVED} {to}, {DERIVED} {from}, i64 {bytes}, i1 false");
                emit!(self, "call void @llvm.memmove.p11.p11.i64({arguments})");
            }
            _ => {
                let index = self.input_below(NUMBERS.len());
                let address = value!(self, "getelementptr inbounds i64, {DERIVED} {to}, i64 {index}");
                emit!(self, "store i64 {}, {DERIVED} {address}, align 8", scene.number);
            }
        }
    }

    /// Passes a derived pointer to a function that reads through it, as Julia passes an immutable struct.
    fn lend(&mut self, parcel: &str, scene: &Scene) {
        let (name, thread, offset) = (self.helper_name("reader"), self.thread_parameter(), self.dice.pick(&[0, 0, 24]));
        let signature = format!("internal i64 {name}({thread}{DERIVED} nocapture readonly %start) noinline");
        self.define_helper(&name, &signature, |emitter| {
            emitter.safepoint();
            if offset == PARCEL_CHILD {
                let child = value!(emitter, "load {OBJECT}, {DERIVED} %start, align 8");
                emitter.safepoint();
                emitter.note_number_of(&child);
            }
            let address = value!(emitter, "getelementptr inbounds i8, {DERIVED} %start, i64 {}", NUMBERS[1] - offset);
            let number = value!(emitter, "load i64, {DERIVED} {address}, align 8");
            emit!(emitter, "ret i64 {number}");
        });
        let start = self.field(parcel, offset);
        let number = value!(self, "call i64 {name}({thread}{DERIVED} {start})");
        self.fold(&number, scene);
    }
}

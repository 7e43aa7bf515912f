//! Families of *routines*: small functions that call each other with parcels, directly or through a parcel's code.
//!
//! Each takes a parcel, another or null, and a number. A call of a later routine is free. Any other burns some of the
//! family's `@fuel`, and is skipped when there is none, so that every recursion ends.

use super::parcels::Filling;
use super::{Emitter, OBJECT};
use crate::dice::Dice;
use crate::feature::Feature;
use crate::program::{Routine, Step};
use crate::runtime::node::PARCEL_INNER;
use crate::runtime::{Catcher, REPLACEMENT};

const FUEL: usize = 5;
const PARAMETERS: [&str; 3] = ["%first", "%second", "%number"];

#[derive(Clone, Copy, PartialEq)]
enum Returns {
    Number,
    Parcel,
    ParcelOrNull,
}

impl Returns {
    fn ty(self) -> &'static str {
        if self == Self::Number { "i64" } else { OBJECT }
    }
}

#[derive(Clone)]
pub struct Head {
    name: String,
    returns: Returns,
    position: usize,
}

/// What the steps of one routine have to work with. A copy serves code that does not dominate what follows.
#[derive(Clone)]
pub struct Scene {
    heads: Vec<Head>,
    /// None for the first routine, which is printed in the place of the statement.
    own: Option<Head>,
    /// None of these is null.
    pub parcels: Vec<String>,
    pub nullable: Vec<String>,
    pub number: String,
    /// Whether what it reads goes to `%sum`, which it returns, so that it may have no effect.
    sums: bool,
}

impl Scene {
    fn is_later(&self, head: &Head) -> bool {
        self.own.as_ref().is_none_or(|own| own.position < head.position)
    }
}

impl Emitter<'_> {
    pub(super) fn family(&mut self, routines: &[Routine]) {
        let (first, others) = routines.split_first().expect("a family is not empty");
        let mut heads = Vec::new();
        for (position, routine) in others.iter().enumerate() {
            let choices = [Returns::Number, Returns::Number, Returns::Parcel, Returns::Parcel, Returns::ParcelOrNull];
            let returns = Dice::clone(&routine.dice).pick(&choices);
            heads.push(Head { name: self.helper_name("routine"), returns, position });
        }
        for (routine, head) in others.iter().zip(&heads) {
            self.routine(routine, head, &heads);
        }
        self.dice = first.dice;
        self.reset_catcher();
        emit!(self, "store volatile i64 {FUEL}, ptr @fuel");
        let (number, callee) = (self.input_below(200), heads[0].clone());
        let mut scene = Scene { heads, own: None, parcels: Vec::new(), nullable: Vec::new(), number, sums: false };
        let (early, late) = first.steps.split_at(self.dice.below(first.steps.len() + 1));
        self.steps(early, &mut scene);
        let parcel = self.any_parcel(&mut scene);
        self.call_with(callee.returns, &callee.name, &parcel, &mut scene);
        self.steps(late, &mut scene);
    }

    /// All routines of a program have one convention, since a kept closure may be called by another family.
    fn routine_signature(&self, returns: Returns, name: &str, [first, second, number]: [&str; 3]) -> String {
        let convention = if self.has(Feature::TailCalls) { "tailcc " } else { "" };
        let gc_stack = if self.has(Feature::GcStackParameter) { "ptr \"gcstack\" %pgcstack, " } else { "" };
        let (ty, thread) = (returns.ty(), self.thread_parameter());
        format!("{convention}{ty} {name}({thread}{gc_stack}{OBJECT} {first}, {OBJECT} {second}, i64 {number})")
    }

    fn routine(&mut self, routine: &Routine, head: &Head, heads: &[Head]) {
        self.dice = routine.dice;
        // The first throw has chosen its result.
        self.dice.below(1);
        let replaceable = self.dice.pick(&["weak", "linkonce"]);
        let linkage = self.dice.pick(&["internal", "internal", "private", "", "linkonce_odr"]);
        let is_replaced = self.sometimes(Feature::Replaceable, 3);
        let linkage = if is_replaced { replaceable } else { linkage };
        let inlining = if self.dice.one_in(5) { "" } else { " noinline" };
        let signature = self.routine_signature(head.returns, &head.name, PARAMETERS);
        self.define_helper(&head.name, &format!("{linkage} {signature}{inlining}"), |emitter| {
            let sums = head.returns == Returns::Number && emitter.dice.one_in(2);
            if sums {
                emitter.alloca("%sum", "i64");
                emit!(emitter, "store i64 %number, ptr %sum");
            }
            let [first, second, number] = PARAMETERS.map(str::to_owned);
            let (heads, own) = (heads.to_vec(), Some(head.clone()));
            let mut scene = Scene { heads, own, parcels: vec![first], nullable: vec![second], number, sums };
            emitter.steps(&routine.steps, &mut scene);
            emitter.leave_routine(&mut scene);
        });
        if is_replaced {
            let name = format!("{}{REPLACEMENT}", head.name);
            self.define_helper(&name, &self.routine_signature(head.returns, &name, PARAMETERS), |emitter| {
                emitter.change_number("%first");
                emit!(emitter, "call void @keep({OBJECT} %first)");
                let result = if head.returns == Returns::Number { "%number" } else { "%first" };
                emit!(emitter, "ret {} {result}", head.returns.ty());
            });
        }
    }

    /// Makes the `i64` part of the routine's behaviour.
    pub(super) fn fold(&mut self, number: &str, scene: &Scene) {
        if !scene.sums {
            return self.note(number);
        }
        let old = value!(self, "load i64, ptr %sum");
        let spread = value!(self, "mul i64 {old}, 31");
        let new = value!(self, "add i64 {spread}, {number}");
        emit!(self, "store i64 {new}, ptr %sum");
    }

    /// A node for a parcel to hold.
    pub(super) fn some_node(&mut self, scene: &Scene) -> String {
        match self.dice.pick_if_any(&scene.parcels) {
            Some(parcel) if self.dice.one_in(2) => self.node_in(&parcel),
            _ if scene.own.is_none() => self.object_or_new(),
            _ => value!(self, "call {OBJECT} @make()"),
        }
    }

    /// A closure's code returns a number.
    pub(super) fn some_code(&mut self, scene: &Scene) -> String {
        let codes: Vec<_> = scene.heads.iter().filter(|head| head.returns == Returns::Number).collect();
        self.dice.pick_if_any(&codes).map_or_else(|| self.new_code(), |head| head.name.clone())
    }

    /// Code that no parcel has had so far.
    pub(super) fn new_code(&mut self) -> String {
        let name = self.helper_name("code");
        let signature = self.routine_signature(Returns::Number, &name, PARAMETERS);
        self.define_helper(&name, &format!("internal {signature}"), |emitter| {
            emit!(emitter, "ret i64 {}", emitter.dice.below(1000));
        });
        name
    }

    fn parcel_holding(&mut self, inner: &str, scene: &Scene) -> String {
        let child = self.some_node(scene);
        let constant = if self.dice.one_in(3) { self.some_node(scene) } else { child.clone() };
        let number = value!(self, "add i64 {}, {}", scene.number, self.dice.below(100));
        let code = self.has(Feature::Closures).then(|| self.some_code(scene));
        self.new_parcel(&Filling { child: &child, constant: &constant, inner, number: &number, code: code.as_deref() })
    }

    /// A new parcel, which may hold another that is new or not.
    pub(super) fn fresh_parcel(&mut self, scene: &Scene) -> String {
        let inner = match self.dice.below(8) {
            0 => self.parcel_holding("null", scene),
            1 => self.dice.pick_if_any(&scene.parcels).unwrap_or_else(|| "null".to_owned()),
            _ => "null".to_owned(),
        };
        self.parcel_holding(&inner, scene)
    }

    /// One of the scene's, which gets a new one if it has none.
    pub(super) fn known_parcel(&mut self, scene: &mut Scene) -> String {
        if scene.parcels.is_empty() {
            let parcel = self.fresh_parcel(scene);
            scene.parcels.push(parcel);
        }
        self.dice.pick(&scene.parcels)
    }

    /// A known parcel or a new one. Half of the new ones are not known afterwards either, so that this is their last use.
    pub(super) fn any_parcel(&mut self, scene: &mut Scene) -> String {
        if !scene.parcels.is_empty() && self.dice.one_in(2) {
            return self.known_parcel(scene);
        }
        let parcel = self.fresh_parcel(scene);
        if self.dice.one_in(2) {
            scene.parcels.push(parcel.clone());
        }
        parcel
    }

    fn second_argument(&mut self, first: &str, scene: &mut Scene) -> String {
        match self.dice.below(10) {
            0 => first.to_owned(),
            1 => self.parcel_holding(first, scene),
            2 | 3 => self.any_parcel(scene),
            4 | 5 if !scene.nullable.is_empty() => self.dice.pick(&scene.nullable),
            _ => "null".to_owned(),
        }
    }

    /// Whether there was any fuel left to burn.
    fn burn_fuel(&mut self) -> String {
        let fuel = value!(self, "load volatile i64, ptr @fuel");
        let rest = value!(self, "sub i64 {fuel}, 1");
        emit!(self, "store volatile i64 {rest}, ptr @fuel");
        value!(self, "icmp sgt i64 {fuel}, 0")
    }

    /// Mostly a later routine, if there is one.
    fn some_routine(&mut self, scene: &Scene, fits: impl Fn(&Head) -> bool) -> Option<Head> {
        let all: Vec<_> = scene.heads.iter().filter(|head| fits(head)).cloned().collect();
        let later: Vec<_> = all.iter().filter(|head| scene.is_later(head)).cloned().collect();
        let choices = if later.is_empty() || self.dice.one_in(4) { all } else { later };
        self.dice.pick_if_any(&choices)
    }

    pub(super) fn call_some_routine(&mut self, first: &str, scene: &mut Scene) {
        let callee = self.some_routine(scene, |_| true).expect("a family has a routine to call");
        if scene.is_later(&callee) {
            return self.call_with(callee.returns, &callee.name, first, scene);
        }
        let has_fuel = self.burn_fuel();
        self.when(&has_fuel, |emitter| emitter.call_with(callee.returns, &callee.name, first, &mut scene.clone()));
    }

    /// Calls some routine, or else a new one that takes one or two of these `steps`, which matter to the caller.
    pub(super) fn call_routine_with(&mut self, steps: &[Step], first: &str, scene: &mut Scene) {
        if self.dice.one_in(4) {
            return self.call_some_routine(first, scene);
        }
        let steps = (0..=self.dice.below(2)).map(|_| (self.dice.pick(steps), self.dice.split())).collect();
        let head = Head { name: self.helper_name("routine"), returns: Returns::Number, position: scene.heads.len() };
        let routine = Routine { dice: self.dice.split(), steps };
        self.routine(&routine, &head, &scene.heads);
        self.call_with(head.returns, &head.name, first, scene);
    }

    pub(super) fn call_closure(&mut self, closure: &str, scene: &Scene) {
        let has_fuel = self.burn_fuel();
        self.when(&has_fuel, |emitter| {
            let code = emitter.code_of(closure);
            emitter.call_with(Returns::Number, &code, closure, &mut scene.clone());
        });
    }

    fn call_with(&mut self, returns: Returns, callee: &str, first: &str, scene: &mut Scene) {
        let second = self.second_argument(first, scene);
        let call = self.routine_signature(returns, callee, [first, &second, &scene.number]);
        let catcher = self.choose_catcher(3);
        self.call_catching(catcher, &call, |emitter, result| {
            match returns {
                Returns::Number => return emitter.fold(&result, scene),
                Returns::Parcel => emitter.inspect_parcel(&result, scene),
                Returns::ParcelOrNull => emitter.unless_null(&result, |it| it.inspect_parcel(&result, scene)),
            }
            if emitter.dice.one_in(6) {
                let answer = emitter.compare(&result, first);
                emitter.fold(&answer, scene);
            }
            if catcher == Catcher::None && emitter.dice.one_in(2) {
                if returns == Returns::Parcel { &mut scene.parcels } else { &mut scene.nullable }.push(result);
            }
        });
        let may_have_kept =
            catcher != Catcher::None || self.has(Feature::KeptParcels) || self.has(Feature::Replaceable);
        if self.dice.one_in(2) && may_have_kept {
            emit!(self, "call void @disturb_kept()");
        }
        for argument in [first, &second] {
            if scene.parcels.iter().any(|known| known == argument) && !self.dice.one_in(4) {
                self.inspect_parcel(argument, scene);
            }
        }
    }

    /// May return, unless it is the first routine.
    pub(super) fn maybe_leave_routine(&mut self, scene: &Scene) {
        if scene.own.is_some() {
            let condition = self.condition();
            self.leaving_if(&condition, |emitter| emitter.leave_routine(&mut scene.clone()));
        }
    }

    fn leaving_if(&mut self, condition: &str, leave: impl FnOnce(&mut Self)) {
        let [away, onward] = ["leave", "stay"].map(|stem| self.fresh(stem));
        emit!(self, "br i1 {condition}, label %{away}, label %{onward}");
        self.start_block(&away);
        leave(self);
        self.start_block(&onward);
    }

    fn leave_routine(&mut self, scene: &mut Scene) {
        let &Head { returns, position, .. } = scene.own.as_ref().expect("the first routine does not return");
        // One that was made for a single call leaves its parcel alone after its steps.
        if position == scene.heads.len() {
            let result = self.running_number(scene);
            return emit!(self, "ret i64 {result}");
        }
        let fits = |head: &Head| {
            head.returns == returns || (head.returns, returns) == (Returns::Parcel, Returns::ParcelOrNull)
        };
        match self.some_routine(scene, fits).filter(|_| self.dice.one_in(2)) {
            Some(callee) if scene.is_later(&callee) => return self.return_result_of(&callee, scene),
            Some(callee) => {
                let has_fuel = self.burn_fuel();
                self.leaving_if(&has_fuel, |emitter| emitter.return_result_of(&callee, &mut scene.clone()));
            }
            None => {}
        }
        let result = match returns {
            Returns::Number if scene.sums => value!(self, "load i64, ptr %sum"),
            Returns::Number => self.number_in("%first"),
            _ => self.parcel_to_return(returns, scene),
        };
        emit!(self, "ret {} {result}", returns.ty());
    }

    fn running_number(&mut self, scene: &Scene) -> String {
        if scene.sums { value!(self, "load i64, ptr %sum") } else { scene.number.clone() }
    }

    fn parcel_to_return(&mut self, returns: Returns, scene: &mut Scene) -> String {
        let may_be_null = returns == Returns::ParcelOrNull;
        let other = match self.dice.below(4) {
            0 | 1 if may_be_null => "null".to_owned(),
            2 if may_be_null => self.reference_in("%first", PARCEL_INNER),
            _ => self.known_parcel(scene),
        };
        match self.dice.below(if may_be_null { 4 } else { 8 }) {
            0 => other,
            1 => {
                let new = self.fresh_parcel(scene);
                self.either(OBJECT, &new, &other)
            }
            2 => {
                let condition = self.condition();
                self.leaving_if(&condition, |emitter| emit!(emitter, "ret {OBJECT} {other}"));
                self.fresh_parcel(scene)
            }
            _ => {
                let new = self.fresh_parcel(scene);
                if self.sometimes(Feature::KeptParcels, 4) {
                    self.maybe_keep(&new);
                }
                new
            }
        }
    }

    fn return_result_of(&mut self, callee: &Head, scene: &mut Scene) {
        let marker = match self.dice.below(4) {
            // In Julia's pipeline, LLVM would part such a call from its return.
            0 if self.has(Feature::TailCalls) && self.collector().is_some() => "tail ",
            0..=2 if self.has(Feature::TailCalls) => "musttail ",
            1 if self.has(Feature::Musttail) => "musttail ",
            _ => "",
        };
        // The frame is gone after a jump, so the caller must root the arguments unless the callee does.
        let (first, second) = if marker.is_empty() || self.has(Feature::TailArguments) {
            let first = self.any_parcel(scene);
            let second = self.second_argument(&first, scene);
            (first, second)
        } else {
            ("%first".to_owned(), self.dice.pick(&["%second", "%second", "null", "%first"]).to_owned())
        };
        let number = self.running_number(scene);
        let call = self.routine_signature(callee.returns, &callee.name, [&first, &second, &number]);
        let result = value!(self, "{marker}call {call}");
        emit!(self, "ret {} {result}", callee.returns.ty());
    }
}

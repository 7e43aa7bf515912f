//! The places where a new safepoint would make a mistake of right code.
//!
//! Between two safepoints a front end may count on there being none: a store may await its barrier, a new object its
//! fields, and a raw address its use. Unlike the checks beside it, this takes what it cannot follow for such a place.

use juliair_core::PassContext;
use juliair_core::dialect::{Intrinsic, WriteBarrier};
use juliair_core::ir::{Function, HandleSet, Inst, Kind, Value};

use super::barriers::{NO_BARRIER, needed};
use super::fields::accesses;
use super::flow::{Direction, Flow, Step, Verdict};
use super::raw_lifetimes;
use super::variables::Variables;
use super::written::Writes;
use crate::contract::barriers::is_range_write;
use crate::contract::calls::{Callee, PINS_ALLOCATIONS};
use crate::contract::pointers::PointerUse;
use crate::contract::references::{holds_gc_pointer, is_gc_pointer};
use crate::contract::words::WordOp;

/// The steps that some steps reach, or are reached from, with no safepoint between.
pub(super) struct Stretch {
    direction: Direction,
    /// By step: whether the place just before it is in the stretch.
    pub(super) covers: Vec<bool>,
}

impl Stretch {
    pub(super) fn new(flow: &Flow<'_>, direction: Direction) -> Self {
        Self { direction, covers: vec![false; flow.steps.len()] }
    }

    /// Each step is entered once, however many are added.
    pub(super) fn add(&mut self, flow: &Flow<'_>, start: usize) {
        if self.direction == Direction::Backward && std::mem::replace(&mut self.covers[start], true) {
            return;
        }
        flow.search(start, self.direction, |index, step| {
            let is_done = step.is_safepoint || std::mem::replace(&mut self.covers[index], true);
            if is_done { Verdict::EndPath } else { Verdict::GoOn }
        });
    }
}

/// Where one function can take a new safepoint.
pub(in crate::builder) struct Quiet<'ir> {
    /// The terminators and safepoints before which one may go.
    open: HandleSet<Inst<'ir>>,
}

impl<'ir> Quiet<'ir> {
    /// `may_return_addresses` says whether a function of the module may return an object's raw address.
    pub(in crate::builder) fn of(function: Function<'ir>, may_return_addresses: bool, cx: &PassContext<'ir>) -> Self {
        let flow = Flow::new(function, &HandleSet::default(), cx.module());
        let variables = Variables::new(&flow);
        // What is not known of variables makes no place seem safe.
        flow.renew_budget();
        let mut before = Stretch::new(&flow, Direction::Backward);
        let awaits_barrier = loose_barriers(&flow, &variables, &mut before, cx);
        let merged = merged_objects(&flow, &variables);
        for (index, step) in flow.steps.iter().enumerate() {
            if step.intrinsic == Some(Intrinsic::GcAllocObj) {
                first_writes(index, &merged, &flow, &variables).into_iter().for_each(|write| before.add(&flow, write));
            }
        }
        // Some function takes an object that it is handed for young.
        if function.string_attribute(PINS_ALLOCATIONS).is_some() {
            let handovers = (0..flow.steps.len()).filter(|&index| hands_on_object(&flow.steps[index]));
            handovers.for_each(|index| before.add(&flow, index));
        }
        let mut holds_address = raw_lifetimes::find(&flow, &variables, may_return_addresses);
        if !cx.runtime().can_pin() {
            add_regions(&flow, &mut holds_address);
        }

        let is_known = flow.spend(0).is_some();
        let is_open = |&(index, step): &(usize, &Step<'ir>)| {
            let is_place = step.is_safepoint || step.inst.is_terminator() && step.inst.kind() != Kind::CatchSwitch;
            is_known && is_place && !(before.covers[index] || awaits_barrier[index] || holds_address[index])
        };
        Self { open: flow.steps.iter().enumerate().filter(is_open).map(|(_, step)| step.inst).collect() }
    }

    /// Whether a safepoint may go just before `inst`. It may only before a terminator or another safepoint.
    pub(in crate::builder) fn allows_safepoint(&self, inst: Inst<'ir>) -> bool {
        self.open.contains(&inst)
    }
}

/// Adds to `before` each write without a barrier at its side, and each barrier without a write. Returns, by step,
/// whether one of them may be waiting for the other there.
fn loose_barriers<'ir>(
    flow: &Flow<'ir>,
    variables: &Variables<'ir>,
    before: &mut Stretch,
    cx: &PassContext<'ir>,
) -> Vec<bool> {
    let barrier = cx.runtime().collector().expect("only a custom runtime has polls").barrier();
    if *barrier == WriteBarrier::None {
        return vec![false; flow.steps.len()];
    }
    let (writes, exempt) = (Writes::new(flow, variables), cx.module().metadata_kind(NO_BARRIER));
    let [mut after_write, mut after_barrier] = [(); 2].map(|()| Stretch::new(flow, Direction::Forward));
    let mut paired = HandleSet::default();
    for (index, step) in flow.steps.iter().enumerate().filter(|it| it.1.inst.may_write_memory()) {
        for access in accesses(step.inst, flow, variables) {
            let is_exempt = step.inst.metadata(exempt).is_some();
            let own = barriers_beside(index, access.field.base, barrier.precedes_store(), flow, variables);
            if !own.is_empty() && !is_exempt {
                paired.extend(own);
            } else if !needed(step.inst, &access, barrier, &writes).is_empty()
                || is_exempt && matches!(access.used, PointerUse::CopiesTo | PointerUse::Fills)
            {
                before.add(flow, index);
                after_write.add(flow, index);
            }
        }
    }
    let mut before_barrier = Stretch::new(flow, Direction::Backward);
    let calls_hook = |step: &Step<'ir>| {
        step.inst.as_call().zip(barrier.function()).is_some_and(|(call, name)| call.target().is_named(name))
    };
    for (index, step) in flow.steps.iter().enumerate() {
        if step.intrinsic.is_some_and(Intrinsic::is_write_barrier) || calls_hook(step) {
            before_barrier.add(flow, index);
            if !paired.contains(&index) {
                before.add(flow, index);
                after_barrier.add(flow, index);
            }
        }
    }
    let waits = |index: usize| after_barrier.covers[index] || after_write.covers[index] && before_barrier.covers[index];
    (0..flow.steps.len()).map(waits).collect()
}

/// The barriers of `parent` that stand next to the step `write`, with no other write or call between.
fn barriers_beside<'ir>(
    write: usize,
    parent: Value<'ir>,
    precedes_store: bool,
    flow: &Flow<'ir>,
    variables: &Variables<'ir>,
) -> Vec<usize> {
    let mut found = Vec::new();
    let direction = if precedes_store { Direction::Backward } else { Direction::Forward };
    flow.search(write, direction, |index, step| {
        let is_barrier = step.intrinsic.is_some_and(Intrinsic::is_write_barrier);
        if is_barrier && variables.field(step.inst.operand(0), flow).base == parent {
            found.push(index);
        } else if step.inst.may_write_memory() || step.inst.is_terminator() || step.is_safepoint {
            return Verdict::EndPath;
        }
        Verdict::GoOn
    });
    found
}

/// Marks the steps inside preserve regions.
fn add_regions(flow: &Flow<'_>, is_inside: &mut [bool]) {
    for (start, begin) in flow.steps.iter().enumerate().filter(|it| it.1.intrinsic == Some(Intrinsic::GcPreserveBegin))
    {
        flow.search(start, Direction::Forward, |index, step| {
            let is_end = step.intrinsic == Some(Intrinsic::GcPreserveEnd) && step.inst.operand(0) == begin.inst.value();
            // A path to an earlier step has left the region, which lasts only where its start dominates.
            if is_end || index <= start {
                return Verdict::EndPath;
            }
            is_inside[index] = true;
            Verdict::GoOn
        });
    }
}

/// Each phi and select, with each object that it may point into.
fn merged_objects<'ir>(flow: &Flow<'ir>, variables: &Variables<'ir>) -> HandleSet<(Inst<'ir>, Value<'ir>)> {
    let merges = flow.steps.iter().map(|step| step.inst).filter(|inst| matches!(inst.kind(), Kind::Phi | Kind::Select));
    merges.flat_map(|merge| merge.operands().map(move |input| (merge, variables.field(input, flow).base))).collect()
}

/// The steps that may be part of the making of the object that the step `allocation` yields: the collector may need
/// what they write to find its references. To write a field again that its own block has written is no such thing,
/// and an object is made within one turn of any loop round its allocation.
fn first_writes<'ir>(
    allocation: usize,
    merged: &HandleSet<(Inst<'ir>, Value<'ir>)>,
    flow: &Flow<'ir>,
    variables: &Variables<'ir>,
) -> Vec<usize> {
    let Step { inst, block: home, .. } = flow.steps[allocation];
    let (mut found, mut written) = (Vec::new(), HandleSet::default());
    // The object, the merges that may be it, and the memory that may hold it.
    let mut names = HandleSet::from_iter([inst.value()]);
    let mut pending = vec![allocation];
    while let Some(start) = pending.pop() {
        let newest = flow.steps[start].inst.value();
        flow.search(start, Direction::Forward, |index, step| {
            // An earlier step lies in the next turn of a loop round the allocation.
            if step.is_safepoint || index < allocation {
                return Verdict::EndPath;
            }
            let base = |pointer: Value<'ir>| variables.field(pointer, flow).base;
            let is_named = |value: Value<'ir>| value.ty().is_pointer() && names.contains(&base(value));
            let (inst, mut alias) = (step.inst, None);
            match inst.kind() {
                Kind::Phi | Kind::Select => {
                    // Each name has a search of its own, which starts where it does.
                    let is_merged = merged.contains(&(inst, variables.resolve(newest)));
                    alias = is_merged.then_some(inst.value());
                }
                Kind::Load if base(inst.operand(0)).kind() == Kind::Alloca && is_named(inst.operand(0)) => {
                    alias = Some(variables.resolve(inst.value())).filter(|_| is_gc_pointer(inst.ty()));
                }
                Kind::Store if base(inst.operand(1)).kind() == Kind::Alloca => {
                    alias = Some(base(inst.operand(1))).filter(|_| is_named(inst.operand(0)));
                }
                Kind::Store if is_named(inst.operand(1)) => {
                    let field = variables.field(inst.operand(1), flow);
                    let is_fixed = field.index.is_none() && field.base == flow.steps[allocation].inst.value();
                    if !is_fixed || !written.contains(&field.offset) {
                        found.push(index);
                    }
                    if is_fixed && step.block == home {
                        written.insert(field.offset);
                    }
                }
                Kind::Store => {}
                _ if step.intrinsic.is_some() || !inst.may_write_memory() || is_annotation(inst) => {}
                _ if flow.spend(inst.operand_count() as usize).is_some() && inst.operands().any(is_named) => {
                    found.push(index)
                }
                _ => {}
            }
            if alias.is_some_and(|alias| names.insert(alias)) {
                pending.push(index);
            }
            Verdict::GoOn
        });
    }
    found
}

fn is_annotation(inst: Inst<'_>) -> bool {
    inst.as_call().is_some_and(|call| Callee::of(call).is_annotation())
}

/// Whether a step gives an object to another function, or is a copy that has lost its word on barriers.
fn hands_on_object(step: &Step<'_>) -> bool {
    let is_call = step.inst.as_call().is_some_and(|call| call.llvm_intrinsic().is_none() && !is_range_write(call));
    (step.inst.kind() == Kind::Ret || is_call && step.intrinsic.is_none() && WordOp::of(step.inst.value()).is_none())
        && step.inst.operands().any(|operand| holds_gc_pointer(operand.ty()) && !operand.kind().is_constant())
}

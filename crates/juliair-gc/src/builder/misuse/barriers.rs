//! References that are stored in an object without the collector's barrier.

use std::collections::BTreeSet;

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Function, HandleMap, HandleSet, Inst, Kind, List, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::fields::{FieldAccess, accesses};
use super::flow::{Direction, Flow, Step, Verdict};
use super::variables::{Field, Variables};
use crate::contract::pointers::PointerUse;
use crate::contract::references::{holds_reference, is_gc_pointer, is_immediate, is_reference, reference_offsets};

/// The metadata of a write that needs no barrier, by its front end's word.
pub(crate) const NO_BARRIER: &str = "gc.no_barrier";

/// How many values one question looks at.
const MOST_VALUES: usize = 64;

pub(super) fn check<'ir>(flow: &Flow<'ir>, variables: &Variables<'ir>, cx: &PassContext<'ir>) -> Result<(), Error> {
    let barrier = cx.runtime().collector().expect("only a custom runtime's functions are checked").barrier();
    let Some(hook) = barrier.function() else { return Ok(()) };
    let directions: &[Direction] = match (barrier.sees_every_store(), barrier.precedes_store()) {
        (true, true) => &[Direction::Backward],
        (true, false) => &[Direction::Forward],
        (false, _) => &[Direction::Forward, Direction::Backward],
    };
    let (hook, exempt) = (cx.module().function(hook), cx.module().metadata_kind(NO_BARRIER));
    let reference_fields = reference_fields(flow, variables);
    for (index, step) in flow.steps.iter().enumerate().filter(|it| it.1.inst.kind() != Kind::Load) {
        for access in accesses(step.inst, flow, variables) {
            let (parent, Some(child)) =
                (access.field.base, stored_references(step.inst, &access, &reference_fields, flow, variables))
            else {
                continue;
            };
            let is_no_object =
                child.is_some_and(|child| child.kind().is_constant() || is_immediate(child) || child == parent);
            if is_no_object && barrier.tests_ages() || step.inst.metadata(exempt).is_some() {
                continue;
            }
            let is_barrier = |step: &Step<'ir>, child: Option<Value<'ir>>| {
                let Some(call) = step.inst.as_call() else { return false };
                let names = |wanted| {
                    let mut named = call.arguments().skip(1).map(|named| variables.resolve(named));
                    named.any(|named| flow.spend(1).is_none() || named == wanted || named.kind() == Kind::ExtractValue)
                };
                hook.is_some() && call.callee() == hook
                    || step.intrinsic.is_some_and(Intrinsic::is_write_barrier)
                        && may_be_same(variables.field(call.operand(0), flow).base, parent)
                        && child.is_none_or(names)
            };
            let has_barrier = |child| {
                directions.iter().any(|&direction| {
                    let on_some_path = flow.search(index, direction, |_, step| match () {
                        () if is_barrier(step, child) => Verdict::Found,
                        () if step.is_safepoint => Verdict::EndPath,
                        () => Verdict::GoOn,
                    });
                    // The front end may have put the barrier behind a test of its own.
                    let is_missed = || {
                        flow.search(index, direction, |at, step| match () {
                            () if is_barrier(step, child) || may_filter(step.inst, parent, child, flow, variables) => {
                                Verdict::EndPath
                            }
                            () if step.is_safepoint || step.inst.kind() == Kind::Ret || at == 0 => Verdict::Found,
                            () => Verdict::GoOn,
                        })
                    };
                    on_some_path != Some(None) && is_missed().flatten().is_none()
                })
            };
            if !children(child, variables).into_iter().all(has_barrier) && !is_new(parent, index, flow) {
                return Err(Error::new(
                    ErrorKind::GcInvariant,
                    "a reference is stored in an object without a write barrier",
                )
                .at(step.inst.value())
                .with_remedy(
                    "store it with `GcBuilder::store`, or call `GcBuilder::write_barrier` beside a write of your own; \
                         if it needs no barrier, say so with `store_without_barrier` or `mark_no_barrier`",
                ));
            }
        }
    }
    Ok(())
}

/// Whether `branch` may decide if a barrier is needed: it tests the parent, the child, or something in memory.
fn may_filter<'ir>(
    branch: Inst<'ir>,
    parent: Value<'ir>,
    child: Option<Value<'ir>>,
    flow: &Flow<'ir>,
    variables: &Variables<'ir>,
) -> bool {
    if !matches!(branch.kind(), Kind::Br | Kind::Switch) {
        return false;
    }
    let mut pending = List::from_slice(&[branch.operand(0)]);
    for _ in 0..MOST_VALUES {
        let Some(value) = pending.pop().map(|value| variables.resolve(value)) else { return false };
        if value == parent || Some(value) == child || value.kind() == Kind::Load || flow.spend(1).is_none() {
            return true;
        }
        pending.extend(value.as_inst().into_iter().flat_map(|inst| inst.operands().take(MOST_VALUES)));
    }
    true
}

/// Whether a write that needs no barrier may count on an object's being young that another function has allocated, or
/// handed on. An allocation that is sunk in that function would age it.
pub(crate) fn takes_anothers_object_for_young(function: Function<'_>) -> bool {
    let exempt = function.module().metadata_kind(NO_BARRIER);
    function.instructions().filter(|inst| inst.metadata(exempt).is_some()).any(|write| {
        let is_store = write.kind() == Kind::Store;
        let Some(parent) = write.try_operand(is_store.into()).map(Value::underlying_object) else { return false };
        let has_no_child = is_store && (write.operand(0).kind().is_constant() || is_immediate(write.operand(0)));
        !has_no_child && parent.as_call().and_then(|call| call.intrinsic()) != Some(Intrinsic::GcAllocObj)
    })
}

/// The references that a stored value is seen to be made of. `None` stands for any others.
fn children<'ir>(stored: Option<Value<'ir>>, variables: &Variables<'ir>) -> List<Option<Value<'ir>>> {
    let Some(stored) = stored.filter(|stored| stored.kind() == Kind::InsertValue) else {
        return List::from_slice(&[stored.filter(|stored| is_reference(stored.ty()))]);
    };
    let earlier = |value: &Value<'ir>| Some(value.operand(0)).filter(|it| it.kind() == Kind::InsertValue);
    let (mut children, mut places) = (List::from_slice(&[None]), Vec::new());
    for insertion in std::iter::successors(Some(stored), earlier).take(MOST_VALUES).filter_map(Value::as_inst) {
        let (child, place) = (variables.resolve(insertion.operand(1)), insertion.indices());
        let is_object = is_reference(child.ty()) && !child.kind().is_constant() && !is_immediate(child);
        if is_object && !places.iter().any(|later: &List<u32>| place.starts_with(later)) {
            children.push(Some(child));
        }
        places.push(place);
    }
    children
}

/// By object: the offsets at which the function loads or stores a reference.
type ReferenceFields<'ir> = HandleMap<Value<'ir>, BTreeSet<i64>>;

fn reference_fields<'ir>(flow: &Flow<'ir>, variables: &Variables<'ir>) -> ReferenceFields<'ir> {
    let mut fields = ReferenceFields::default();
    for step in &flow.steps {
        let (value, address) = match step.inst.kind() {
            Kind::Load => (step.inst.value(), step.inst.operand(0)),
            Kind::Store => (step.inst.operand(0), step.inst.operand(1)),
            _ => continue,
        };
        let field = is_reference(value.ty()).then(|| variables.field(address, flow));
        if let Some(field) = field.filter(|field| field.index.is_none()) {
            fields.entry(field.base).or_default().insert(field.offset);
        }
    }
    fields
}

/// If the access writes references to an object: the value, where one stands for them.
fn stored_references<'ir>(
    inst: Inst<'ir>,
    access: &FieldAccess<'ir>,
    reference_fields: &ReferenceFields<'ir>,
    flow: &Flow<'ir>,
    variables: &Variables<'ir>,
) -> Option<Option<Value<'ir>>> {
    if !is_gc_pointer(access.field.base.ty()) || is_on_stack(access.field.base, flow, variables) {
        return None;
    }
    match access.used {
        PointerUse::Writes { value, .. } if holds_reference(inst.operand(value).ty()) => {
            Some(Some(variables.resolve(inst.operand(value))))
        }
        PointerUse::CopiesTo => {
            let source = variables.field(inst.operand(1), flow);
            let length = inst.operand(2).as_u64();
            let Some(ty) = source.base.as_inst().and_then(Inst::allocated_type) else {
                let has_reference = |side: Field<'ir>| {
                    let offsets = reference_fields.get(&side.base).filter(|_| side.index.is_none());
                    let first = offsets.and_then(|offsets| offsets.range(side.offset..).next());
                    first.zip(length).is_some_and(|(first, length)| first.abs_diff(side.offset) < length)
                };
                return (has_reference(source) || has_reference(access.field)).then_some(None);
            };
            let offsets = reference_offsets(ty, 1, flow.module, MOST_VALUES);
            let copied = |offset: &i64| {
                length.is_none_or(|length| (0..length.cast_signed()).contains(&(offset - source.offset)))
            };
            offsets.is_none_or(|offsets| offsets.iter().any(copied)).then_some(None)
        }
        _ => None,
    }
}

/// Whether a merge of derived pointers has only addresses on the stack to choose from.
fn is_on_stack<'ir>(base: Value<'ir>, flow: &Flow<'ir>, variables: &Variables<'ir>) -> bool {
    let (mut seen, mut pending) = (HandleSet::default(), vec![base]);
    while let Some(value) = pending.pop() {
        match value.kind() {
            Kind::Phi | Kind::Select if seen.len() < MOST_VALUES && seen.insert(value) => {
                let inputs = value.operands().filter(|input| input.ty().is_pointer()).take(MOST_VALUES);
                pending.extend(inputs.map(|input| variables.field(input, flow).base));
            }
            Kind::Alloca | Kind::Phi | Kind::Select => {}
            _ => return false,
        }
    }
    true
}

/// A derived pointer that comes from a merge or a parameter does not say whose it is, and two loads may yield one object.
fn may_be_same<'ir>(named: Value<'ir>, parent: Value<'ir>) -> bool {
    named == parent || !is_reference(parent.ty()) || named.kind() == Kind::Load && parent.kind() == Kind::Load
}

/// Whether `parent` was allocated with no safepoint between that and the step `store`.
fn is_new<'ir>(parent: Value<'ir>, store: usize, flow: &Flow<'ir>) -> bool {
    parent.as_call().and_then(|call| call.intrinsic()) == Some(Intrinsic::GcAllocObj)
        && !matches!(
            flow.search(store, Direction::Backward, |_, step| match () {
                () if step.inst.value() == parent => Verdict::EndPath,
                () if step.is_safepoint => Verdict::Found,
                () => Verdict::GoOn,
            }),
            Some(Some(_))
        )
}

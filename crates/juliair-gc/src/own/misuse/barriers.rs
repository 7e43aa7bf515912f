//! References that are stored in an object without the collector's barrier.

use juliair_core::dialect::{Intrinsic, WriteBarrier};
use juliair_core::ir::{HandleSet, Inst, Kind, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::fields::{FieldAccess, accesses};
use super::flow::{Direction, Flow, Step, Verdict};
use super::variables::Variables;
use crate::contract::pointers::PointerUse;
use crate::contract::references::{holds_reference, is_gc_pointer, is_reference, reference_offsets};
use crate::own::casts::is_immediate;

/// The metadata of a write that needs no barrier, by its front end's word.
pub(crate) const NO_BARRIER: &str = "gc.no_barrier";

/// How many values one question looks at.
const MOST_VALUES: usize = 64;

pub(super) fn check<'ir>(flow: &Flow<'ir>, variables: &Variables<'ir>, cx: &PassContext<'ir>) -> Result<(), Error> {
    let barrier = cx.runtime().collector().expect("only a custom runtime's functions are checked").barrier();
    let (WriteBarrier::Generational(hook) | WriteBarrier::Before(hook) | WriteBarrier::After(hook)) = barrier else {
        return Ok(());
    };
    let directions: &[Direction] = match barrier {
        WriteBarrier::Before(_) => &[Direction::Backward],
        WriteBarrier::After(_) => &[Direction::Forward],
        _ => &[Direction::Forward, Direction::Backward],
    };
    let (hook, exempt) = (cx.module().function(hook), cx.module().metadata_kind(NO_BARRIER));
    for (index, step) in flow.steps.iter().enumerate().filter(|it| it.1.inst.kind() != Kind::Load) {
        for access in accesses(step.inst, flow, variables) {
            let (parent, Some(child)) = (access.field.base, stored_references(step.inst, &access, flow, variables))
            else {
                continue;
            };
            let is_no_object =
                child.is_some_and(|child| child.kind().is_constant() || is_immediate(child) || child == parent);
            if is_no_object && matches!(barrier, WriteBarrier::Generational(_)) || step.inst.metadata(exempt).is_some()
            {
                continue;
            }
            let is_barrier = |step: &Step<'ir>| {
                let Some(call) = step.inst.as_call() else { return false };
                let names = |wanted| {
                    call.arguments().skip(1).any(|named| flow.spend(1).is_none() || variables.resolve(named) == wanted)
                };
                hook.is_some() && call.callee() == hook
                    || step.intrinsic.is_some_and(Intrinsic::is_write_barrier)
                        && may_be_same(variables.field(call.operand(0), flow).base, parent)
                        && child.filter(|child| is_reference(child.ty())).is_none_or(names)
            };
            // The front end may have put the barrier behind a test of its own, so one path is enough.
            let has_barrier = directions.iter().any(|&direction| {
                let found = flow.search(index, direction, |_, step| match () {
                    () if is_barrier(step) => Verdict::Found,
                    () if step.is_safepoint => Verdict::EndPath,
                    () => Verdict::GoOn,
                });
                found != Some(None)
            });
            if !has_barrier && !is_new(parent, index, flow) {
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

/// If the access writes references to an object: the value, where one stands for them.
fn stored_references<'ir>(
    inst: Inst<'ir>,
    access: &FieldAccess<'ir>,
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
            let (ty, length) = (source.base.as_inst()?.allocated_type()?, inst.operand(2).as_u64());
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

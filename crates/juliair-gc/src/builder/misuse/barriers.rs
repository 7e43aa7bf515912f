//! References that are stored in an object without the collector's barrier.

use juliair_core::dialect::{Intrinsic, WriteBarrier};
use juliair_core::ir::{Call, Function, Inst, Kind, List, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::fields::{FieldAccess, accesses};
use super::flow::{Direction, Flow, Step, Verdict};
use super::variables::Variables;
use super::written::{MOST_VALUES, Writes, Written};
use crate::contract::barriers::{is_never_younger, may_start_old, stored_references};
use crate::contract::pointers::PointerUse;
use crate::contract::references::{is_immediate, is_reference};

/// The metadata of a write that needs no barrier, by its front end's word.
pub(crate) const NO_BARRIER: &str = "gc.no_barrier";

pub(super) fn check<'ir>(flow: &Flow<'ir>, variables: &Variables<'ir>, cx: &PassContext<'ir>) -> Result<(), Error> {
    let collector = cx.runtime().collector().expect("only a custom runtime's functions are checked");
    let barrier = collector.barrier();
    let directions: &[Direction] = match barrier {
        WriteBarrier::None => return Ok(()),
        _ if barrier.precedes_store() => &[Direction::Backward],
        _ if barrier.passes_slot() => &[Direction::Forward],
        _ => &[Direction::Forward, Direction::Backward],
    };
    let hook = barrier.function().and_then(|name| cx.module().function(name));
    let exempt = cx.module().metadata_kind(NO_BARRIER);
    let writes = Writes::new(flow, variables);
    for (index, step) in flow.steps.iter().enumerate().filter(|it| it.1.inst.kind() != Kind::Load) {
        if step.inst.metadata(exempt).is_some() {
            continue;
        }
        for access in accesses(step.inst, flow, variables) {
            let parent = access.field.base;
            let choice = matches!(access.used, PointerUse::CopiesTo).then(|| step.inst.operand(2));
            let choice = choice.filter(|length| length.kind() == Kind::Select).map(|length| length.operand(0));
            let is_announced = |written: Written<'ir>| {
                // A test of the child's age is as good for one field of the parent as for another.
                let needs_slot = barrier.needs_slot() || written.child.is_none();
                let need =
                    Need { write: index, parent, written, needs_slot, hook, choice, flow, variables, writes: &writes };
                directions.iter().any(|&direction| need.is_met(direction))
            };
            if needed(step.inst, &access, barrier, &writes).into_iter().all(is_announced) {
                continue;
            }
            let allocation = fresh_allocation(parent, index, flow);
            if allocation.is_none_or(|allocation| may_start_old(allocation, collector)) {
                return Err(missing_barrier(step.inst, allocation.is_some()));
            }
        }
    }
    Ok(())
}

/// The references of one write that each need a barrier.
pub(super) fn needed<'ir>(
    inst: Inst<'ir>,
    access: &FieldAccess<'ir>,
    barrier: &WriteBarrier,
    writes: &Writes<'_, 'ir>,
) -> Vec<Written<'ir>> {
    if matches!(barrier, WriteBarrier::Snapshot { .. }) {
        return writes.overwritten(inst, access);
    }
    let mut written = writes.references(inst, access);
    if barrier.finds_young_children() {
        written.retain(|written| !written.child.is_some_and(|child| is_never_younger(child, access.field.base)));
    }
    written
}

fn missing_barrier(write: Inst<'_>, is_parent_new: bool) -> Error {
    let mut message = "a reference is stored in an object without a write barrier".to_owned();
    if is_parent_new {
        message += "; the object is new, but its cell may be larger than the barrier's `largest_young_cell`";
    }
    Error::new(ErrorKind::GcInvariant, message).at(write.value()).with_remedy(
        "store it with `GcBuilder::store`, or call `GcBuilder::write_barrier` beside a write of your own; \
         if it needs no barrier, say so with `store_without_barrier` or `mark_no_barrier`",
    )
}

/// The barrier that one written reference calls for.
struct Need<'a, 'ir> {
    /// The step that writes it.
    write: usize,
    parent: Value<'ir>,
    written: Written<'ir>,
    needs_slot: bool,
    /// The collector's function, which a front end may call itself.
    hook: Option<Function<'ir>>,
    /// The condition that decides how much is written.
    choice: Option<Value<'ir>>,
    flow: &'a Flow<'ir>,
    variables: &'a Variables<'ir>,
    writes: &'a Writes<'a, 'ir>,
}

impl<'ir> Need<'_, 'ir> {
    fn is_met(&self, direction: Direction) -> bool {
        // Whether a path comes to a barrier before a safepoint, or the budget is spent.
        let is_reached = |is_obstacle: &dyn Fn(&Step<'ir>) -> bool| {
            let found = self.flow.search(self.write, direction, |_, step| match () {
                () if self.may_be_barrier(step) => Verdict::Found,
                () if step.is_safepoint || is_obstacle(step) => Verdict::EndPath,
                () => Verdict::GoOn,
            });
            found != Some(None)
        };
        let is_avoidable = |may_skip: &dyn Fn(Inst<'ir>) -> bool| {
            let found = self.flow.search(self.write, direction, |at, step| match () {
                () if self.may_be_barrier(step) || may_skip(step.inst) => Verdict::EndPath,
                () if step.is_safepoint || step.inst.kind() == Kind::Ret || at == 0 => Verdict::Found,
                () => Verdict::GoOn,
            });
            found.flatten().is_some()
        };
        if !is_avoidable(&|_| false) {
            return is_reached(&|_| false);
        }
        // The front end may have put the barrier behind a test of its own.
        is_reached(&|step| self.owns_what_follows(step)) && !is_avoidable(&|branch| self.may_filter(branch))
    }

    /// Whether `step` writes references to the parent in another block, so that a barrier beyond it is its own. Where
    /// the child is known, that tells whose a barrier is.
    fn owns_what_follows(&self, step: &Step<'ir>) -> bool {
        if self.written.child.is_some() || step.block == self.flow.steps[self.write].block {
            return false;
        }
        let mut accesses = accesses(step.inst, self.flow, self.variables).into_iter();
        accesses
            .any(|access| access.field.base == self.parent && !self.writes.references(step.inst, &access).is_empty())
    }

    fn may_be_barrier(&self, step: &Step<'ir>) -> bool {
        let Some(call) = step.inst.as_call() else { return false };
        if self.hook.is_some() && call.callee() == self.hook {
            return true;
        }
        let Some(intrinsic) = step.intrinsic.filter(|intrinsic| intrinsic.is_write_barrier()) else { return false };
        if !may_be_same(self.variables.field(call.operand(0), self.flow).base, self.parent) {
            return false;
        }
        if self.written.child.is_none() && !intrinsic.is_field_barrier() {
            return true;
        }
        stored_references(call, intrinsic).any(|named| {
            let fits_slot = !self.needs_slot || named.slot.is_none_or(|slot| self.may_be_slot(slot));
            self.flow.spend(1).is_none() || fits_slot && self.may_be_child(self.variables.resolve(named.child))
        })
    }

    fn may_be_slot(&self, address: Value<'ir>) -> bool {
        let field = self.variables.field(address, self.flow);
        let is_fixed = field.index.is_none() && is_reference(field.base.ty());
        !is_fixed || self.written.offset.is_none_or(|offset| offset == field.offset)
    }

    fn may_be_child(&self, named: Value<'ir>) -> bool {
        if self.written.child.is_none_or(|child| child == named) || named.kind() == Kind::ExtractValue {
            return true;
        }
        // A compare-exchange names what its slot holds afterwards.
        if named.kind() == Kind::Select && Some(self.variables.resolve(named.operand(1))) == self.written.child {
            let outcome = named.operand(0);
            let write = self.flow.steps[self.write].inst.value();
            return outcome.kind() == Kind::ExtractValue && outcome.operand(0) == write;
        }
        // It may be read back from the field, in the block of the write.
        let Some(load) = named.as_inst().filter(|inst| inst.kind() == Kind::Load) else { return false };
        let rest_of_block = self.write..self.flow.range(self.flow.steps[self.write].block).end;
        self.flow.index(load).is_some_and(|load| rest_of_block.contains(&load))
            && may_be_same(self.variables.field(load.operand(0), self.flow).base, self.parent)
            && self.may_be_slot(load.operand(0))
    }

    /// Whether `branch` may decide if a barrier is needed: it tests the parent, the child, the length of a copy, or
    /// something in memory.
    fn may_filter(&self, branch: Inst<'ir>) -> bool {
        if !matches!(branch.kind(), Kind::Br | Kind::Switch) {
            return false;
        }
        let subjects = [Some(self.parent), self.written.child, self.choice];
        let mut pending = List::from_slice(&[branch.operand(0)]);
        for _ in 0..MOST_VALUES {
            let Some(value) = pending.pop().map(|value| self.variables.resolve(value)) else { return false };
            if subjects.contains(&Some(value)) || value.kind() == Kind::Load || self.flow.spend(1).is_none() {
                return true;
            }
            pending.extend(value.as_inst().into_iter().flat_map(|inst| inst.operands().take(MOST_VALUES)));
        }
        true
    }
}

/// Whether a write that needs no barrier may count on an object's being young that another function has allocated, or
/// handed on. An allocation that is sunk in that function would age it.
pub(crate) fn takes_anothers_object_for_young(function: Function<'_>, barrier: &WriteBarrier) -> bool {
    if *barrier == WriteBarrier::None || barrier.sees_every_store() {
        return false;
    }
    let exempt = function.module().metadata_kind(NO_BARRIER);
    function.instructions().filter(|inst| inst.metadata(exempt).is_some()).any(|write| {
        let is_store = write.kind() == Kind::Store;
        let Some(parent) = write.try_operand(is_store.into()).map(Value::underlying_object) else { return false };
        let has_no_child = is_store && (write.operand(0).kind().is_constant() || is_immediate(write.operand(0)));
        !(has_no_child && barrier.finds_young_children())
            && parent.as_call().and_then(|call| call.intrinsic()) != Some(Intrinsic::GcAllocObj)
    })
}

/// A derived pointer that comes from a merge or a parameter does not say whose it is, and two loads may yield one object.
fn may_be_same<'ir>(named: Value<'ir>, parent: Value<'ir>) -> bool {
    named == parent || !is_reference(parent.ty()) || named.kind() == Kind::Load && parent.kind() == Kind::Load
}

/// The allocation of `parent`, if no safepoint lies between that and the step `store`.
fn fresh_allocation<'ir>(parent: Value<'ir>, store: usize, flow: &Flow<'ir>) -> Option<Call<'ir>> {
    let allocation = parent.as_call().filter(|call| call.intrinsic() == Some(Intrinsic::GcAllocObj))?;
    let safepoint = flow.search(store, Direction::Backward, |_, step| match () {
        () if step.inst.value() == parent => Verdict::EndPath,
        () if step.is_safepoint => Verdict::Found,
        () => Verdict::GoOn,
    });
    safepoint.flatten().is_none().then_some(allocation)
}

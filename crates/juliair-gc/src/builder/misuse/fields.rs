//! Accesses beyond the end of an object, and stores to a field that was promised never to change.

use std::ops::Range;

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{HandleMap, Inst, Kind, List, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::flow::{Direction, Flow, Verdict};
use super::variables::{Field, Variables};
use crate::contract::immutability::Immutability;
use crate::contract::pointers::PointerUse;
use crate::contract::references::is_reference;

/// One access of an instruction to an object.
pub(super) struct FieldAccess<'ir> {
    pub(super) field: Field<'ir>,
    pub(super) used: PointerUse<'ir>,
    /// Counted without the field's index.
    bytes: Option<Range<i64>>,
}

impl FieldAccess<'_> {
    fn writes(&self) -> bool {
        matches!(self.used, PointerUse::Writes { .. } | PointerUse::Fills | PointerUse::CopiesTo)
    }
}

/// The loads, stores and copies that `inst` makes outside the stack.
pub(super) fn accesses<'ir>(inst: Inst<'ir>, flow: &Flow<'ir>, variables: &Variables<'ir>) -> Vec<FieldAccess<'ir>> {
    let operands = match inst.kind() {
        Kind::Load | Kind::AtomicRmw | Kind::CmpXchg => 0..1,
        Kind::Store => 1..2,
        Kind::Call if inst.as_call().and_then(|call| call.llvm_intrinsic()).is_some() => 0..2,
        _ => 0..0,
    };
    let mut found = Vec::new();
    for index in operands {
        let Some(pointer) = inst.try_operand(index).filter(|it| it.ty().address_space().is_some()) else { continue };
        let (field, used) = (variables.field(pointer, flow), PointerUse::of(inst, index, flow.module));
        if field.base.kind() != Kind::Alloca && !matches!(used, PointerUse::Ignores | PointerUse::Lifetime) {
            found.push(FieldAccess { field, used, bytes: used.bytes(inst, Some(field.offset), flow.module) });
        }
    }
    found
}

pub(super) fn check_bounds<'ir>(flow: &Flow<'ir>, variables: &Variables<'ir>) -> Result<(), Error> {
    if !flow.steps.iter().any(|step| step.intrinsic == Some(Intrinsic::GcAllocObj)) {
        return Ok(());
    }
    for (index, step) in flow.steps.iter().enumerate() {
        for FieldAccess { field, bytes, .. } in accesses(step.inst, flow, variables) {
            let allocation = field.base.as_call().filter(|call| call.intrinsic() == Some(Intrinsic::GcAllocObj));
            let Some((allocation, bytes)) = allocation.zip(bytes).filter(|_| field.index.is_none()) else { continue };
            let Some(size) = allocation.operand(1).as_u64() else { continue };
            let is_beyond = !bytes.is_empty() && u64::try_from(bytes.end).is_ok_and(|end| end > size);
            if is_beyond && is_unguarded(allocation.inst(), index, flow, variables) {
                let message =
                    format!("bytes {} to {} of an object of {size} bytes are accessed", bytes.start, bytes.end);
                let findings = [(step.inst.value(), "the access is"), (allocation.value(), "the object comes from")];
                return Err(Error::new(ErrorKind::GcInvariant, message)
                    .with_findings(findings.map(|(value, role)| (value, role.to_owned())))
                    .with_remedy(format!(
                        "correct the offset, or give `GcBuilder::allocate` at least {} bytes",
                        bytes.end
                    )));
            }
        }
    }
    Ok(())
}

/// Whether every path from `allocation` comes to the step `access`. A dynamic language's accessor may be emitted for an
/// object of any type, behind a test of the type or a call that makes that test.
fn is_unguarded<'ir>(allocation: Inst<'ir>, access: usize, flow: &Flow<'ir>, variables: &Variables<'ir>) -> bool {
    let Some(start) = flow.index(allocation) else { return false };
    let way_round = flow.search(start, Direction::Forward, |index, step| {
        let is_given_object = || step.inst.operands().any(|it| variables.resolve(it) == allocation.value());
        let may_test = step.inst.kind().is_call() && step.intrinsic.is_none() && is_given_object();
        let leaves = index + 1 == flow.range(step.block).end && flow.cfg.successors(step.block).is_empty();
        match () {
            () if index == access => Verdict::EndPath,
            () if may_test || leaves || index == start => Verdict::Found,
            () => Verdict::GoOn,
        }
    });
    way_round == Some(None)
}

pub(super) fn check_immutable<'ir>(
    flow: &Flow<'ir>,
    variables: &Variables<'ir>,
    cx: &PassContext<'ir>,
) -> Result<(), Error> {
    // By object and index: the bytes that are promised, each with its step.
    let mut promises: HandleMap<_, Vec<(Range<i64>, usize)>> = HandleMap::default();
    let mut immutability = Immutability::new(cx);
    for (index, step) in flow.steps.iter().enumerate() {
        if step.inst.kind() == Kind::Load && step.inst.has_metadata() && immutability.is_immutable(step.inst) {
            for FieldAccess { field, bytes, .. } in accesses(step.inst, flow, variables) {
                if let Some(bytes) = bytes.filter(|_| is_reference(field.base.ty())) {
                    promises.entry((field.base, field.index)).or_default().push((bytes, index));
                }
            }
        }
    }
    for (index, step) in flow.steps.iter().enumerate().filter(|_| !promises.is_empty()) {
        for access in accesses(step.inst, flow, variables).into_iter().filter(FieldAccess::writes) {
            let (Field { base, index: added, .. }, Some(written)) = (access.field, access.bytes) else { continue };
            let Some(promised) = promises.get(&(base, added)).filter(|all| flow.spend(all.len()).is_some()) else {
                continue;
            };
            let overlapping =
                promised.iter().filter(|(bytes, _)| bytes.start < written.end && written.start < bytes.end);
            let loads: List<usize> = overlapping.map(|&(_, load)| load).collect();
            // Past the definition of the object, or the start of the block of the index, the same names mean another field.
            let index_block = added.and_then(Value::as_inst).and_then(|added| flow.cfg.id(added.block()));
            let is_renewed = |index: usize| {
                flow.steps[index].inst.value() == base || index_block.is_some_and(|it| flow.range(it).start == index)
            };
            let search = |_| {
                flow.search(index, Direction::Backward, |index, _| match () {
                    () if loads.contains(&index) => Verdict::Found,
                    () if is_renewed(index) => Verdict::EndPath,
                    () => Verdict::GoOn,
                })
            };
            if let Some(Some(load)) = loads.first().and_then(search) {
                let findings = [(step.inst.value(), "the store is"), (flow.steps[load].inst.value(), "the load is")];
                return Err(Error::new(
                    ErrorKind::GcInvariant,
                    "a field is stored to after it was loaded as immutable",
                )
                .with_findings(findings.map(|(value, role)| (value, role.to_owned())))
                .with_remedy("use `GcBuilder::load` in place of `load_immutable` for a field that changes"));
            }
        }
    }
    Ok(())
}

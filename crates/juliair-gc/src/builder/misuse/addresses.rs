//! Raw addresses that are used where their object may have been freed.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{HandleMap, HandleSet, Inst, Kind, List, Value};
use juliair_core::{Error, ErrorKind};

use super::flow::{Direction, Flow, Step, Verdict};
use super::variables::Variables;
use crate::contract::references::{is_gc_pointer, is_reference};

/// How many inputs of phis and selects one pointer is followed to.
const MOST_MERGED: usize = 16;

/// Where objects move, a region pins only what it names, and not what that holds.
pub(super) fn check<'ir>(flow: &Flow<'ir>, variables: &Variables<'ir>, moves: bool) -> Result<(), Error> {
    // An address that is only ever a number, as that of `bits_of` is, may be no object's.
    let is_pointer = |inst: Inst<'ir>| inst.users().any(|user| user.kind() != Kind::PtrToInt);
    if !flow.steps.iter().any(|step| step.intrinsic == Some(Intrinsic::PointerFromObjref) && is_pointer(step.inst)) {
        return Ok(());
    }
    let Some(open) = open_regions(flow) else { return Ok(()) };
    // For each address, the steps from which no unprotected safepoint lies back to it.
    let mut cleared = HandleSet::default();
    for (index, step) in flow.steps.iter().enumerate() {
        for raw in raw_addresses_used(step.inst, flow, variables) {
            let (object, Some(definition)) = (variables.field(raw, flow).base, raw.as_inst()) else { continue };
            let is_unprotected = |index: usize| {
                let regions = open.get(&index).into_iter().flatten();
                let mut named = regions
                    .flat_map(|begin| begin.operands())
                    .filter(|it| flow.spend(1).is_some() && is_reference(it.ty()));
                flow.steps[index].is_safepoint
                    && !named.any(|named| may_keep(variables.resolve(named), object, moves, flow, variables))
                    && flow.spend(1).is_some()
            };
            let visit = |index, step: &Step<'ir>| match () {
                () if step.inst == definition || !cleared.insert((raw, index)) => Verdict::EndPath,
                () if is_unprotected(index) => Verdict::Found,
                () => Verdict::GoOn,
            };
            if object.kind().is_constant() {
                continue;
            }
            let found = if is_unprotected(index) {
                Some(index)
            } else {
                flow.search(index, Direction::Backward, visit).flatten()
            };
            if let Some(safepoint) = found {
                let findings = [
                    (raw, "the address is taken by"),
                    (flow.steps[safepoint].inst.value(), "its object may be freed by"),
                    (step.inst.value(), "and it is used by"),
                ];
                return Err(Error::new(
                    ErrorKind::GcInvariant,
                    "a raw address is used where its object may have been freed",
                )
                .with_findings(findings.map(|(value, role)| (value, role.to_owned())))
                .with_remedy(
                    "call `GcBuilder::preserve` on the object before `raw_address`, and `release` after the last \
                         use; or `mark_leaf` a function that never collects",
                ));
            }
        }
    }
    Ok(())
}

/// The preserve regions that are open at each safepoint, on some path.
fn open_regions<'ir>(flow: &Flow<'ir>) -> Option<HandleMap<usize, List<Inst<'ir>>>> {
    let mut open: HandleMap<usize, List<Inst<'ir>>> = HandleMap::default();
    for (start, begin) in flow.steps.iter().enumerate().filter(|it| it.1.intrinsic == Some(Intrinsic::GcPreserveBegin))
    {
        flow.search(start, Direction::Forward, |index, step| {
            let is_end = step.intrinsic == Some(Intrinsic::GcPreserveEnd) && step.inst.operand(0) == begin.inst.value();
            if step.is_safepoint {
                open.entry(index).or_default().push(begin.inst);
            }
            // A path to an earlier step has left the region, which lasts only where its start dominates.
            if is_end || index <= start { Verdict::EndPath } else { Verdict::GoOn }
        })?;
    }
    Some(open)
}

/// Whether preserving `named` may be what keeps `object` alive: it may be that object, or hold it.
fn may_keep<'ir>(
    named: Value<'ir>,
    mut object: Value<'ir>,
    moves: bool,
    flow: &Flow<'ir>,
    variables: &Variables<'ir>,
) -> bool {
    let is_definite = |value: Value<'ir>| match value.kind() {
        Kind::Load => variables.field(value.operand(0), flow).base.kind() != Kind::Alloca,
        kind => kind == Kind::Argument || kind.is_call() || kind.is_constant(),
    };
    for _ in 0..MOST_MERGED {
        if object == named || !is_definite(object) || !is_definite(named) {
            return true;
        }
        if object.kind() != Kind::Load {
            // Two loads, or a load and a call, may yield one object; a new one is no other.
            return named.kind() == Kind::Load && object.as_call().and_then(|call| call.intrinsic()).is_none();
        }
        if named.kind() == Kind::Load || moves {
            return named.kind() == Kind::Load;
        }
        object = variables.field(object.operand(0), flow).base;
    }
    true
}

/// The calls of `julia.pointer_from_objref` whose results `inst` may access, or hand to a callee.
fn raw_addresses_used<'ir>(inst: Inst<'ir>, flow: &Flow<'ir>, variables: &Variables<'ir>) -> List<Value<'ir>> {
    let operands = match inst.kind() {
        Kind::Load | Kind::AtomicRmw | Kind::CmpXchg => 0..1,
        Kind::Store => 1..2,
        _ => 0..inst.as_call().map_or(0, |call| call.argument_count()),
    };
    let is_plain = |pointer: &Value<'ir>| pointer.ty().is_pointer() && !is_gc_pointer(pointer.ty());
    let mut pending: List<Value<'ir>> = operands.map(|index| inst.operand(index)).filter(is_plain).collect();
    let (mut raws, mut merges) = (List::new(), List::<Value<'ir>>::new());
    while let Some(pointer) = pending.pop() {
        let field = variables.field(pointer, flow);
        match field.raw {
            Some(raw) => raws.push(raw),
            None if matches!(field.base.kind(), Kind::Phi | Kind::Select) && !merges.contains(&field.base) => {
                merges.push(field.base);
                // An address that comes in by another edge than the search takes would be blamed wrongly.
                let inputs: List<_> = field.base.operands().filter(is_plain).take(MOST_MERGED).collect();
                let mut sources =
                    inputs.iter().map(|&input| variables.field(input, flow)).filter(|it| it.base != field.base);
                let first = sources.next().and_then(|source| source.raw);
                raws.extend(first.filter(|&first| sources.all(|source| source.raw == Some(first))));
            }
            None => {}
        }
    }
    raws
}

//! Values that the collector would take for a reference to an object, and that are none.

use juliair_core::ir::{HandleMap, Inst, Kind, Value};
use juliair_core::{Error, ErrorKind};

use super::flow::Flow;
use super::variables::Variables;
use crate::contract::pointers::PointerUse;
use crate::contract::references::{holds_reference, is_immediate, is_reference, reference_offsets};

/// The references in the type of one `alloca` that are compared with its stores.
const MOST_REFERENCES: usize = 1 << 12;

pub(super) fn check<'ir>(flow: &Flow<'ir>, variables: &Variables<'ir>, callee_roots: bool) -> Result<(), Error> {
    for step in flow.steps.iter().filter(|step| callee_roots && step.is_safepoint) {
        if step.inst.operands().any(|argument| is_inside_object(argument, flow, variables)) {
            return Err(Error::new(
                ErrorKind::GcInvariant,
                "a reference plus an offset is passed to a callee that roots it",
            )
            .at(step.inst.value())
            .with_remedy("pass the object and the offset apart"));
        }
    }
    let mut places = HandleMap::default();
    for step in flow.steps.iter().filter(|step| matches!(step.inst.kind(), Kind::Store | Kind::Ret)) {
        if step.inst.try_operand(0).is_some_and(|value| is_inside_object(value, flow, variables)) {
            return Err(Error::new(ErrorKind::GcInvariant, "a pointer into an object is stored or returned")
                .at(step.inst.value())
                .with_remedy("keep the object and the offset apart, and call `GcBuilder::field_address` at each use"));
        }
        if step.inst.kind() == Kind::Store && puts_number_for_reference(step.inst, &mut places, flow, variables) {
            let message = "a number is stored where the type of a variable has a reference";
            return Err(Error::new(ErrorKind::GcInvariant, message).at(step.inst.value()).with_remedy(
                "give the number a field of its own, or store it as a `GcBuilder::immediate` that the collector skips",
            ));
        }
    }
    Ok(())
}

/// Whether a value has the type of a reference, and is an offset from one.
fn is_inside_object<'ir>(value: Value<'ir>, flow: &Flow<'ir>, variables: &Variables<'ir>) -> bool {
    if !is_reference(value.ty()) || value.kind() != Kind::Gep {
        return false;
    }
    let field = variables.field(value, flow);
    // Adding to an immediate gives another.
    (field.offset != 0 || field.index.is_some()) && !field.base.kind().is_constant() && !is_immediate(field.base)
}

fn puts_number_for_reference<'ir>(
    store: Inst<'ir>,
    places: &mut HandleMap<Value<'ir>, Vec<i64>>,
    flow: &Flow<'ir>,
    variables: &Variables<'ir>,
) -> bool {
    let (value, field, module) = (store.operand(0), variables.field(store.operand(1), flow), flow.module);
    let Some(ty) = field.base.as_inst().and_then(Inst::allocated_type) else { return false };
    let Some(bytes) = PointerUse::of(store, 1, module).bytes(store, Some(field.offset), module) else { return false };
    let is_empty = value.is_null() || matches!(value.kind(), Kind::Undef | Kind::Poison);
    if is_empty || field.index.is_some() || holds_reference(value.ty()) {
        return false;
    }
    let references = places.entry(field.base).or_insert_with(|| {
        let count = field.base.operand(0).as_u64().unwrap_or(1);
        reference_offsets(ty, count, module, MOST_REFERENCES).unwrap_or_default()
    });
    let word = i64::from(module.pointer_size(0));
    let first = references.partition_point(|&offset| offset + word <= bytes.start);
    references.get(first).is_some_and(|&offset| offset < bytes.end)
}

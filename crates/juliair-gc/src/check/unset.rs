//! Showing that the collector never reads a word that nothing has written: on the stack, or in a new object.

use std::ops::Range;

use juliair_core::ir::{HandleMap, HandleSet, Inst, Kind};
use juliair_core::{Error, ErrorKind};

use super::objects::{Definition, Object};
use super::program::{Point, Program, Step};
use super::stack::{ALL_BYTES, Access, Effect};
use super::uses::stops;

/// A write to a known place of an object that this function allocated.
pub(super) struct FieldWrite<'ir> {
    pub(super) inst: Inst<'ir>,
    pub(super) object: Object,
    pub(super) point: Point,
    pub(super) bytes: Range<i64>,
    /// Whether it writes a reference, or copies bytes that may be one.
    pub(super) may_be_reference: bool,
}

/// A load from an `alloca` whose result may become a root must follow a write on every path.
pub(super) fn check_loaded_roots(program: &Program<'_>) -> Result<(), Error> {
    let mut is_stored = vec![false; program.objects.nodes.len()];
    let mut pending = Vec::new();
    for step in &program.steps {
        if let Step::Spill { object, .. } = *step {
            pending.push(object);
        }
    }
    let mut stored_loads = HandleSet::default();
    while let Some(object) = pending.pop() {
        let node = &program.objects.nodes[object.index()];
        match &node.definition {
            _ if !object.is_mortal() || std::mem::replace(&mut is_stored[object.index()], true) => {}
            Definition::Choice(_, inputs) => pending.extend(&program.objects.inputs[inputs.clone()]),
            _ => _ = stored_loads.insert(node.value),
        }
    }
    let mut visited = HandleSet::default();
    for (point, step) in (0..).map(Point).zip(&program.steps) {
        let Step::Stack(load) = step else { continue };
        let Some(address) = load.area.address.filter(|address| address.kind() == Kind::Alloca) else { continue };
        if !matches!(load.effect, Effect::Read { is_load: true }) || !stored_loads.contains(&load.inst.value()) {
            continue;
        }
        let lanes = program.stack_lanes.get(&address).into_iter().flatten();
        let mut places: Vec<_> = lanes.filter(|it| it.start < load.bytes.end && load.bytes.start < it.end).collect();
        if places.is_empty() {
            places.push(&load.bytes);
        }
        for bytes in places {
            if !is_written_before(program, point, load, bytes, &mut |point| {
                visited.insert((address, bytes.start, point))
            }) {
                return Err(Error::new(
                    ErrorKind::Rooting,
                    "stack memory that may never have been written becomes a root",
                )
                .at(load.inst.value())
                .with_remedy("zero the memory when the function starts"));
            }
        }
    }
    Ok(())
}

/// `is_new` says whether no earlier search for the same place has passed a point.
fn is_written_before<'ir>(
    program: &Program<'ir>,
    start: Point,
    load: &Access<'ir>,
    bytes: &Range<i64>,
    is_new: &mut impl FnMut(u32) -> bool,
) -> bool {
    // Where the places are unknown, only a write from the start of the area counts as one of all.
    let covers = |written: &Range<i64>, by: Inst<'ir>| match *bytes == ALL_BYTES {
        true => written.start <= 0 && by.kind() == Kind::Call,
        false => written.start <= bytes.start && bytes.end <= written.end,
    };
    let mut pending = vec![start.previous()];
    while let Some(point) = pending.pop() {
        match &program.steps[point.index()] {
            _ if !is_new(point.0) => {}
            Step::Enter(_) if point == Point::ENTRY => return false,
            Step::Enter(block) => pending.extend(program.ends_before(*block)),
            Step::Stack(access) if access.area.address == load.area.address => match access.effect {
                Effect::Undefine => return false,
                Effect::Overwrite if covers(&access.bytes, access.inst) => {}
                _ => pending.push(point.previous()),
            },
            _ => pending.push(point.previous()),
        }
    }
    true
}

/// A field that gets a reference after a safepoint must have been written before the first.
pub(super) fn check_new_objects(program: &Program<'_>) -> Result<(), Error> {
    if program.field_writes.is_empty() {
        return Ok(());
    }
    let stops = stops(program);
    let is_early =
        |write: &FieldWrite<'_>| stops[write.point.index()] == program.objects.nodes[write.object.index()].point;
    let mut early: HandleMap<Object, Vec<Range<i64>>> = HandleMap::default();
    for write in program.field_writes.iter().filter(|write| is_early(write)) {
        early.entry(write.object).or_default().push(write.bytes.clone());
    }
    for ranges in early.values_mut() {
        ranges.sort_by_key(|bytes| bytes.start);
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
    }
    for write in program.field_writes.iter().filter(|write| write.may_be_reference && !is_early(write)) {
        let set = early.get(&write.object).map_or(&[][..], Vec::as_slice);
        let covering = set.get(set.partition_point(|bytes| bytes.end < write.bytes.end));
        if covering.is_none_or(|bytes| bytes.start > write.bytes.start) {
            let allocation = program.objects.nodes[write.object.index()].value;
            let findings = [(allocation, "the object comes from"), (write.inst.value(), "and is first written by")];
            return Err(Error::new(
                ErrorKind::Rooting,
                "the collector may read a field of a new object that is still unset",
            )
            .with_findings(findings.map(|(value, role)| (value, role.to_owned())))
            .with_remedy("zero the field before the next safepoint"));
        }
    }
    Ok(())
}

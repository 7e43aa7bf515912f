//! Showing that what is put in stack memory stays alive for as long as it may be read from there.
//!
//! The memory holds the object only on the paths through the store, and may hold it after its
//! definition has run again. So each store is followed forward on its own, path by path. From any
//! call, a path may also jump back to one that returns twice.

use std::ops::Range;

use juliair_core::ir::{Block, Call, HandleMap, HandleSet, Inst, Kind, List, Module, Value};
use juliair_core::{Error, ErrorKind};

use super::cover::{Cover, Coverage};
use super::objects::Object;
use super::program::{Point, Program, Step, union};
use super::stack::{ALL_BYTES, Access, Effect};
use crate::contract::references::reference_offsets;

const MOST_OFFSETS: usize = 64;

pub(super) fn check_stored(coverage: &mut Coverage<'_, '_>) -> Result<(), Error> {
    let program = coverage.program;
    if !program.steps.iter().any(|step| matches!(step, Step::Stack(_))) {
        return Ok(());
    }
    let outlook = Outlook::new(coverage);
    for (point, step) in (0..).map(Point).zip(&program.steps) {
        let Step::Stack(put) = step else { continue };
        let mut follow =
            |object, holder, bytes| Walk { coverage, outlook: &outlook, put, bytes, object, holder }.run(point);
        match put.effect {
            Effect::PutUnknown { is_scanned: true, .. } => follow(None, Holder::Frame, put.bytes.clone())?,
            Effect::PutUnknown { .. } => follow(None, Holder::Mirror, put.bytes.clone())?,
            Effect::Put { ref objects, .. } if !objects.iter().any(|object| object.is_mortal()) => {}
            Effect::Put { .. } if put.area.is_in_frame => follow(None, Holder::Frame, put.bytes.clone())?,
            Effect::Put { ref objects, value } => {
                let is_shadowed = objects.iter().filter(|object| object.is_mortal()).try_for_each(|&object| {
                    let [earlier, later] = nearest_slots(program, point, object);
                    let mut follow = |holder| follow(Some(object), holder, put.bytes.clone());
                    follow(earlier).or_else(|_| follow(later))
                });
                if let Err(error) = is_shadowed {
                    let lanes = put.area.address.and_then(|address| program.stack_lanes.get(&address));
                    let mut places: Vec<_> =
                        lanes.into_iter().flatten().filter(|it| overlap(it, &put.bytes)).cloned().collect();
                    if places.is_empty() {
                        places = places_of_references(value, &put.bytes, put.inst.function().module());
                    }
                    places.into_iter().try_for_each(|it| follow(None, Holder::Mirror, it)).or(Err(error))?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Where the references of `value` lie once it is written to `bytes`.
fn places_of_references<'ir>(value: Value<'ir>, bytes: &Range<i64>, module: Module<'ir>) -> Vec<Range<i64>> {
    let word = i64::from(module.pointer_size(0));
    match reference_offsets(value.ty(), 1, module, MOST_OFFSETS).filter(|it| !it.is_empty() && *bytes != ALL_BYTES) {
        Some(offsets) => offsets.iter().map(|offset| bytes.start + offset..bytes.start + offset + word).collect(),
        None => vec![bytes.clone()],
    }
}

fn overlap(left: &Range<i64>, right: &Range<i64>) -> bool {
    left.start < right.end && right.start < left.end
}

/// What the rest of the function may do, which lets most walks end at once.
struct Outlook<'ir> {
    /// By point: whether the frame may later lose what it holds, and stack memory be read after that.
    may_lose_frame: Vec<bool>,
    /// By slot: how often it is written, and how often of those as the mirror of which place.
    spills: HandleMap<u32, usize>,
    mirrors: HandleMap<(u32, Option<Value<'ir>>, i64), usize>,
    second_returns: Vec<Point>,
    /// By block: whether a call that returns twice may have run by its end, so that there is one to jump back to.
    may_jump: Vec<bool>,
}

impl<'ir> Outlook<'ir> {
    fn new(coverage: &Coverage<'_, 'ir>) -> Self {
        let program = coverage.program;
        let (mut spills, mut mirrors, mut second_returns) = (HandleMap::default(), HandleMap::default(), Vec::new());
        let (mut any_escapes, mut clears) = (false, Vec::new());
        for (point, step) in (0..).map(Point).zip(&program.steps) {
            match step {
                Step::Spill { slot, .. } => *spills.entry(*slot).or_default() += 1,
                Step::Clear(slots) => clears.push(slots.clone()),
                Step::Safepoint { returns_twice: true, .. } => second_returns.push(point),
                Step::Stack(access) => {
                    any_escapes |= access.area.escapes;
                    if let Effect::Mirror { slot } = access.effect {
                        *mirrors.entry((slot, access.area.address, access.bytes.start)).or_default() += 1;
                    }
                }
                _ => {}
            }
        }
        union(clears).for_each(|slot| *spills.entry(slot).or_default() += 1);
        let may_be_read = program.may_reach(|point| match &program.steps[point.index()] {
            Step::Stack(access) => matches!(access.effect, Effect::Read { .. }),
            _ => false,
        });
        let jumps_back = !second_returns.is_empty();
        let mut may_lose_frame = program.may_reach(|point| {
            let loses = match program.steps[point.index()] {
                Step::Safepoint { .. } => !coverage.frames.is_linked(point),
                Step::Push { zeroes, .. } => zeroes,
                _ => false,
            };
            loses && (any_escapes || jumps_back || may_be_read[point.index()])
        });
        if second_returns.iter().any(|point| may_lose_frame[point.index()]) {
            may_lose_frame.fill(true);
        }
        let mut may_jump = vec![false; program.cfg.len()];
        let mut pending: Vec<_> = second_returns.iter().map(|&point| program.points_after(point).1).collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut may_jump[block.index()], true) {
                pending.extend(program.cfg.successors(block));
            }
        }
        Self { may_lose_frame, spills, mirrors, second_returns, may_jump }
    }
}

/// What may show the stored object to the collector.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Nothing,
    /// A slot that is given the same value.
    Slot(u32),
    /// A slot that is given what the memory holds afterwards.
    Mirror,
    /// The memory itself, which is in the frame.
    Frame,
}

/// Where `object` was last spilled before `point`, and is next after it, with no safepoint between.
fn nearest_slots(program: &Program<'_>, point: Point, object: Object) -> [Holder; 2] {
    let search = |steps: &mut dyn Iterator<Item = &Step<'_>>| {
        let mut near = steps.take_while(|step| !matches!(step, Step::Safepoint { .. } | Step::Enter(_)));
        let slot = near.find_map(|step| match *step {
            Step::Spill { slot, object: spilled } if spilled == object => Some(slot),
            _ => None,
        });
        slot.map_or(Holder::Nothing, Holder::Slot)
    };
    let (before, after) = program.steps.split_at(point.index());
    [search(&mut before.iter().rev()), search(&mut after.iter())]
}

#[derive(Clone, Copy)]
struct Path<'ir> {
    /// The slot that has the stored object; any, if the memory is in the frame.
    held_in: Option<u32>,
    /// Whether the object's definition has not run again.
    is_current: bool,
    /// Whether the store would write to the same address again.
    is_same_address: bool,
    freed_by: Option<Call<'ir>>,
}

impl Path<'_> {
    fn state(self) -> (Option<u32>, bool, bool) {
        (self.held_in, self.is_same_address, self.freed_by.is_some())
    }
}

/// The blocks that must run again for a plain store to get another address.
fn blocks_that_vary_address(store: Inst<'_>) -> Option<List<Block<'_>>> {
    let mut address = (store.kind() == Kind::Store).then(|| store.operand(1))?;
    let mut sources = List::new();
    for _ in 0..MOST_OFFSETS {
        let is_offset = matches!(address.kind(), Kind::Gep | Kind::BitCast | Kind::AddrSpaceCast);
        let Some(offset) = address.as_inst().filter(|_| is_offset) else { break };
        sources.extend(offset.operands().skip(1));
        address = offset.operand(0);
    }
    sources.push(address);
    Some(sources.into_iter().filter_map(|source| Some(source.as_inst()?.block())).collect())
}

struct Walk<'c, 'a, 'ir> {
    coverage: &'c mut Coverage<'a, 'ir>,
    outlook: &'c Outlook<'ir>,
    put: &'a Access<'ir>,
    /// The part of what it wrote that is followed.
    bytes: Range<i64>,
    object: Option<Object>,
    holder: Holder,
}

impl<'ir> Walk<'_, '_, 'ir> {
    fn run(&mut self, start: Point) -> Result<(), Error> {
        let program = self.coverage.program;
        let held_in = match self.holder {
            Holder::Slot(slot) => {
                (Some(self.coverage.frames.content(start, slot).object) == self.object).then_some(slot)
            }
            holder => (holder == Holder::Frame).then_some(0),
        };
        let definition = self.object.map(|object| program.objects.nodes[object.index()].point);
        let put_point = start;
        let (mut seen, mut jumps) = (HandleSet::default(), HandleSet::default());
        let varying = blocks_that_vary_address(self.put.inst);
        let keeps_address = |block| varying.as_ref().is_some_and(|it| !it.contains(&program.cfg.block(block)));
        let first = Path { held_in, is_current: true, is_same_address: varying.is_some(), freed_by: None };
        let mut pending = vec![(start, first)];
        // A callee that has written may jump back instead of returning.
        let is_callee = self.put.inst.as_call().is_some_and(|call| call.llvm_intrinsic().is_none());
        if is_callee && self.outlook.may_jump[program.points_after(start).1.index()] && jumps.insert(first.state()) {
            pending.extend(self.outlook.second_returns.iter().map(|&point| (point, first)));
        }
        'paths: while let Some((start, mut path)) = pending.pop() {
            let (points, block) = program.points_after(start);
            path.is_same_address &= start == put_point || keeps_address(block);
            let follows_setjmp = self.outlook.may_jump[block.index()];
            for point in points {
                if self.is_safe_for_good(point.previous(), path, start) || !self.step(point, &mut path)? {
                    continue 'paths;
                }
                path.is_current &= definition != Some(point);
                // A call that never collects may jump too, so the end of a block counts as well.
                let may_jump =
                    matches!(program.steps[point.index()], Step::Safepoint { .. }) || point == program.end(block);
                if follows_setjmp && may_jump && jumps.insert(path.state()) {
                    let path = Path { is_current: false, ..path };
                    pending.extend(self.outlook.second_returns.iter().map(|&point| (point, path)));
                }
            }
            if follows_setjmp && start == program.end(block) && jumps.insert(path.state()) {
                let path = Path { is_current: false, ..path };
                pending.extend(self.outlook.second_returns.iter().map(|&point| (point, path)));
            }
            for next in program.cfg.successors(block) {
                let enter = program.starts[next.index()];
                let path = Path { is_current: path.is_current && definition != Some(enter), ..path };
                if seen.insert((*next, path.is_current, path.state())) {
                    pending.push((enter, path));
                }
            }
        }
        Ok(())
    }

    /// Whether nothing after `point` can take the object from its holder while the memory has it.
    fn is_safe_for_good(&self, point: Point, path: Path<'ir>, start: Point) -> bool {
        let Some(slot) = path.held_in else { return false };
        if path.freed_by.is_some() || self.outlook.may_lose_frame[point.index()] {
            return false;
        }
        let spills = self.outlook.spills.get(&slot);
        match self.holder {
            Holder::Frame => true,
            Holder::Mirror => spills == self.outlook.mirrors.get(&(slot, self.put.area.address, self.bytes.start)),
            // The slot is written again only just before the memory is.
            _ => point == start && spills == Some(&1) && self.follows_own_overwrite(point),
        }
    }

    fn follows_own_overwrite(&self, point: Point) -> bool {
        let steps = &self.coverage.program.steps;
        let is_own = |step: &Step<'ir>, is_wanted: fn(&Effect<'ir>) -> bool| matches!(step, Step::Stack(access) if access.inst == self.put.inst && is_wanted(&access.effect));
        is_own(&steps[point.index()], |effect| matches!(effect, Effect::Put { .. }))
            && is_own(&steps[point.previous().index()], |effect| matches!(effect, Effect::Overwrite))
    }

    /// Returns whether the memory may still hold the object.
    fn step(&mut self, point: Point, path: &mut Path<'ir>) -> Result<bool, Error> {
        let (program, put) = (self.coverage.program, self.put);
        match &program.steps[point.index()] {
            &Step::Spill { slot, object } if self.holder == Holder::Slot(slot) => {
                path.held_in = (path.is_current && Some(object) == self.object).then_some(slot);
            }
            &Step::Spill { slot, .. } if self.holder == Holder::Mirror && path.held_in == Some(slot) => {
                path.held_in = None;
            }
            Step::Clear(slots) if self.holder != Holder::Frame => {
                path.held_in = path.held_in.filter(|slot| !slots.contains(slot));
            }
            &Step::Push { call, zeroes: true } => {
                path.held_in = None;
                if self.holder == Holder::Frame {
                    path.freed_by.get_or_insert(call);
                }
            }
            Step::Exit(_) => return Ok(false),
            &Step::Safepoint { call, .. } => {
                let current = self.object.filter(|_| path.is_current);
                let is_safe = path.held_in.is_some() && self.coverage.frames.is_linked(point)
                    || current.is_some_and(|object| self.coverage.cover(object, point) != Cover::None);
                if !is_safe {
                    path.freed_by.get_or_insert(call);
                    if put.area.escapes && !self.needs_load() {
                        return Err(self.error(call, call.inst()));
                    }
                }
            }
            Step::Stack(access) if std::ptr::eq(&raw const **access, put) && path.is_same_address => return Ok(false),
            Step::Stack(access) if access.area.may_be(put.area) => match (&access.effect, path.freed_by) {
                (Effect::Overwrite | Effect::Undefine, _) if access.area.address == put.area.address => {
                    return Ok(self.bytes.start < access.bytes.start || access.bytes.end < self.bytes.end);
                }
                (&Effect::Mirror { slot }, _) if self.holder == Holder::Mirror && access.bytes == self.bytes => {
                    // A later load may be spilled for its own sake, to a slot that is soon reused.
                    path.held_in.get_or_insert(slot);
                }
                (&Effect::Read { is_load }, Some(call))
                    if overlap(&access.bytes, &self.bytes) && (is_load || !self.needs_load()) =>
                {
                    return Err(self.error(call, access.inst));
                }
                _ => {}
            },
            _ => {}
        }
        Ok(true)
    }

    fn needs_load(&self) -> bool {
        matches!(self.put.effect, Effect::PutUnknown { needs_load: true, .. })
    }

    fn error(&self, safepoint: Call<'ir>, reader: Inst<'ir>) -> Error {
        let findings = [
            (self.put.inst.value(), "the object is put on the stack by"),
            (safepoint.value(), "it may be freed by"),
            (reader.value(), "and may then be read back by"),
        ];
        Error::new(ErrorKind::Rooting, "an object in stack memory is not rooted at a safepoint")
            .with_findings(findings.map(|(value, role)| (value, role.to_owned())))
            .with_remedy("move the memory into the frame, or keep a copy of the pointer there")
    }
}

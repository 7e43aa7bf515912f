//! Showing that what is put in stack memory stays alive for as long as it may be read from there.
//!
//! The memory holds the object only on the paths through the store, and may hold it after its
//! definition has run again. So each store is followed forward on its own, path by path.

use juliair_core::ir::{Call, HandleSet, Inst};
use juliair_core::{Error, ErrorKind};

use super::cover::{Cover, Coverage};
use super::objects::Object;
use super::program::{Point, Program, Step};
use super::stack::{Access, Effect};

pub(super) fn check_stored(coverage: &mut Coverage<'_, '_>) -> Result<(), Error> {
    let program = coverage.program;
    let points = || (0..).map(Point).zip(&program.steps);
    let is_always_linked = points().all(|(point, step)| match *step {
        Step::Safepoint { .. } => coverage.frames.is_linked(point),
        Step::Push { zeroes, .. } => !zeroes,
        _ => true,
    });
    for (point, step) in points() {
        let Step::Stack(access) = step else { continue };
        let Effect::Put { value, objects, is_scanned } = &access.effect else { continue };
        let mut follow = |object, holder| Walk { coverage, put: access, object, holder }.run(point);
        if *is_scanned {
            if !is_always_linked && (value.is_none() || objects.iter().any(|object| object.is_mortal())) {
                follow(None, Holder::Frame)?;
            }
        } else if value.is_none() {
            follow(None, Holder::Nothing)?;
        } else {
            for &object in objects.iter().filter(|object| object.is_mortal()) {
                let [earlier, later] = nearest_slots(program, point, object);
                follow(Some(object), earlier).or_else(|_| follow(Some(object), later))?;
            }
        }
    }
    Ok(())
}

/// What may show the stored object to the collector.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Nothing,
    Slot(u32),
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
    /// Whether the holder has the stored object.
    is_held: bool,
    /// Whether the object's definition has not run again.
    is_current: bool,
    freed_by: Option<Call<'ir>>,
}

struct Walk<'c, 'a, 'ir> {
    coverage: &'c mut Coverage<'a, 'ir>,
    put: &'a Access<'ir>,
    object: Option<Object>,
    holder: Holder,
}

impl<'ir> Walk<'_, '_, 'ir> {
    fn run(&mut self, start: Point) -> Result<(), Error> {
        let program = self.coverage.program;
        let is_held = match self.holder {
            Holder::Slot(slot) => Some(self.coverage.frames.content(start, slot).object) == self.object,
            holder => holder == Holder::Frame,
        };
        let definition = self.object.map(|object| program.objects.nodes[object.index()].point);
        let mut seen = HandleSet::default();
        let mut pending = vec![(start, Path { is_held, is_current: true, freed_by: None })];
        'paths: while let Some((start, mut path)) = pending.pop() {
            let (points, block) = program.points_after(start);
            for point in points {
                if !self.step(point, &mut path)? {
                    continue 'paths;
                }
                path.is_current &= definition != Some(point);
            }
            for next in program.cfg.successors(block) {
                let enter = program.starts[next.index()];
                let path = Path { is_current: path.is_current && definition != Some(enter), ..path };
                if seen.insert((*next, path.is_held, path.is_current, path.freed_by.is_some())) {
                    pending.push((enter, path));
                }
            }
        }
        Ok(())
    }

    /// Returns whether the memory may still hold the object.
    fn step(&mut self, point: Point, path: &mut Path<'ir>) -> Result<bool, Error> {
        let (program, put) = (self.coverage.program, self.put);
        match &program.steps[point.index()] {
            &Step::Spill { slot, object } if self.holder == Holder::Slot(slot) => {
                path.is_held = path.is_current && Some(object) == self.object;
            }
            &Step::Push { call, zeroes: true } => {
                path.is_held = false;
                if self.holder == Holder::Frame {
                    path.freed_by.get_or_insert(call);
                }
            }
            Step::Exit(_) => return Ok(false),
            &Step::Safepoint { call, .. } => {
                let current = self.object.filter(|_| path.is_current);
                let is_safe = path.is_held && self.coverage.frames.is_linked(point)
                    || current.is_some_and(|object| self.coverage.cover(object, point) != Cover::None);
                if !is_safe {
                    path.freed_by.get_or_insert(call);
                    if put.area.escapes {
                        return Err(self.error(call, call.inst()));
                    }
                }
            }
            Step::Stack(access) if access.area.address == put.area.address => match (&access.effect, path.freed_by) {
                (Effect::Overwrite, _) => {
                    return Ok(put.bytes.start < access.bytes.start || access.bytes.end < put.bytes.end);
                }
                (Effect::Read, Some(call))
                    if access.bytes.start < put.bytes.end && put.bytes.start < access.bytes.end =>
                {
                    return Err(self.error(call, access.inst));
                }
                _ => {}
            },
            _ => {}
        }
        Ok(true)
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

//! The lowered function, reduced to the steps that matter to the collector.

use std::ops::Range;

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::ir::{Call, HandleMap, Inst, List, Value};

use super::objects::{Object, Objects};
use super::stack::Access;
use super::unset::FieldWrite;

/// The moment just after a step. Blocks are in reverse postorder, so of two points that both
/// dominate a third, the greater is the nearer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point(pub(super) u32);

impl Point {
    pub(super) const ENTRY: Self = Self(0);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }

    pub(super) fn previous(self) -> Self {
        Self(self.0 - 1)
    }
}

pub(super) enum Step<'ir> {
    /// The first step of every block.
    Enter(BlockId),
    Safepoint {
        call: Call<'ir>,
        returns_twice: bool,
        callee_rooted: List<Object>,
    },
    Push {
        call: Call<'ir>,
        /// Whether it zeroes the frame first.
        zeroes: bool,
    },
    Pop(Inst<'ir>),
    /// A landing pad.
    Unwind,
    /// Control leaves the function.
    Exit(Inst<'ir>),
    /// A write to one of the slots that lowering added; of no mortal object if it is a clear.
    Spill {
        slot: u32,
        object: Object,
    },
    /// A clear of several such slots at once.
    Clear(Range<u32>),
    BeginPreserve {
        region: u32,
        objects: List<Object>,
    },
    EndPreserve {
        region: u32,
    },
    Stack(Box<Access<'ir>>),
}

/// Each slot that any of the ranges has, once.
pub(super) fn union(mut ranges: Vec<Range<u32>>) -> impl Iterator<Item = u32> {
    ranges.sort_unstable_by_key(|range| range.start);
    let mut covered = 0;
    ranges.into_iter().flat_map(move |range| {
        let start = range.start.max(covered);
        covered = covered.max(range.end);
        start..range.end
    })
}

/// An object that must be alive at a point.
#[derive(Clone, Copy)]
pub(super) struct Need<'ir> {
    pub(super) object: Object,
    pub(super) point: Point,
    /// What needs it, or else the start of a preserve region does.
    pub(super) user: Option<Value<'ir>>,
}

pub(super) struct Program<'ir> {
    pub(super) cfg: Cfg<'ir>,
    pub(super) steps: Vec<Step<'ir>>,
    /// The first step of each block.
    pub(super) starts: Vec<Point>,
    pub(super) objects: Objects<'ir>,
    pub(super) needs: Vec<Need<'ir>>,
    /// By address of stack memory outside the frame: the bytes of each reference in its type.
    pub(super) stack_lanes: HandleMap<Value<'ir>, Vec<Range<i64>>>,
    pub(super) field_writes: Vec<FieldWrite<'ir>>,
    pub(super) slot_count: u32,
    /// Whether the frame is created with whatever the stack holds.
    pub(super) starts_unzeroed: bool,
}

impl Program<'_> {
    fn range(&self, block: BlockId) -> Range<u32> {
        let end = self.starts.get(block.index() + 1).map_or(self.steps.len() as u32, |start| start.0);
        self.starts[block.index()].0..end
    }

    pub(super) fn points(&self, block: BlockId) -> impl Iterator<Item = Point> + use<> {
        self.range(block).map(Point)
    }

    /// The points of its block that follow `point`, and that block.
    pub(super) fn points_after(&self, point: Point) -> (impl Iterator<Item = Point> + use<>, BlockId) {
        let start = self.starts[self.starts.partition_point(|&start| start <= point) - 1];
        let Step::Enter(block) = self.steps[start.index()] else { unreachable!("a block starts by being entered") };
        ((point.0 + 1..self.range(block).end).map(Point), block)
    }

    pub(super) fn end(&self, block: BlockId) -> Point {
        Point(self.range(block).end - 1)
    }

    /// The ends of the blocks that may come to `block`.
    pub(super) fn ends_before(&self, block: BlockId) -> impl Iterator<Item = Point> {
        self.cfg.predecessors(block).iter().map(|&from| self.end(from))
    }

    /// By point: whether one that `is_wanted` may come after it.
    pub(super) fn may_reach(&self, is_wanted: impl Fn(Point) -> bool) -> Vec<bool> {
        let mut reaches = vec![false; self.steps.len()];
        let wanted = (1..self.steps.len() as u32).map(Point).filter(|&point| is_wanted(point));
        let mut pending: Vec<Point> = wanted.collect();
        while let Some(point) = pending.pop() {
            let earlier: List<Point> = match self.steps[point.index()] {
                Step::Enter(block) => self.ends_before(block).collect(),
                _ => List::from_slice(&[point.previous()]),
            };
            pending.extend(earlier.into_iter().filter(|point| !std::mem::replace(&mut reaches[point.index()], true)));
        }
        reaches
    }

    /// Replaces every mention of an object by one of its leader.
    pub(super) fn rename(&mut self, leaders: &[Object]) {
        let rename = |object: &mut Object| *object = leaders[object.index()];
        for step in &mut self.steps {
            match step {
                Step::Safepoint { callee_rooted: objects, .. } | Step::BeginPreserve { objects, .. } => {
                    objects.iter_mut().for_each(rename);
                }
                Step::Spill { object, .. } => rename(object),
                Step::Stack(access) => access.objects_mut().iter_mut().for_each(rename),
                _ => {}
            }
        }
        self.needs.iter_mut().for_each(|need| rename(&mut need.object));
        self.needs.retain(|need| need.object.is_mortal());
        self.objects.for_each_mention(rename);
    }
}

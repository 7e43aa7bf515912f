//! Showing that each write barrier was kept, expanded rightly, or not needed.

use std::cell::LazyCell;

use juliair_core::analysis::BlockId;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, HandleMap, HandleSet, IntPredicate, Kind, List, Module, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::objects::{Definition, Object};
use super::program::{Point, Program, Step};
use super::source::{barrier_children, variable};

/// The collector's bits in the tags that an expansion is tried on.
const OLD_PARENTS: [u64; 3] = [0b0011, 0b0111, 0b1011];
const UNMARKED_CHILDREN: [u64; 2] = [0b0000, 0b0010];
const PERMANENT_CHILD: u64 = 0b1011;
/// The rest of a tag, which must not matter.
const TYPES: [u64; 2] = [0, 0xffff_fff0];

/// An object as a barrier names it; `None` for a constant.
type Operand<'ir> = Option<Value<'ir>>;

struct Required<'ir> {
    stretch: usize,
    point: Point,
    near: Value<'ir>,
    parent: Operand<'ir>,
    children: List<Operand<'ir>>,
}

/// The barriers before and after lowering. Nothing is collected in the stretch between two
/// anchors, so a barrier may be anywhere in it.
pub(super) struct Barriers<'ir> {
    /// By block: whether lowering added it.
    is_new: Vec<bool>,
    required: Vec<Required<'ir>>,
    /// By stretch and parent: barriers, and calls that queue the parent.
    found: HandleMap<(usize, Operand<'ir>), List<(Call<'ir>, BlockId)>>,
}

impl<'ir> Barriers<'ir> {
    pub(super) fn new(is_new: Vec<bool>) -> Self {
        Self { is_new, required: Vec::new(), found: HandleMap::default() }
    }

    pub(super) fn found(&mut self, stretch: usize, call: Call<'ir>, block: BlockId) {
        self.found.entry((stretch, variable(call.operand(0)))).or_default().push((call, block));
    }

    pub(super) fn require(
        &mut self,
        stretch: usize,
        point: Point,
        near: Value<'ir>,
        parent: Operand<'ir>,
        children: List<Operand<'ir>>,
    ) {
        self.required.push(Required { stretch, point, near, parent, children });
    }

    pub(super) fn check(&self, program: &mut Program<'ir>, cx: &PassContext<'ir>) -> Result<(), Error> {
        let is_snapshot = cx.dialect().gc_barrier().is_snapshot();
        // Barriers keep their order, so the search for one starts where that for the one before it ended.
        let mut cursors: HandleMap<(usize, Operand<'ir>), usize> = HandleMap::default();
        for barrier in &self.required {
            let mut object =
                |operand: Operand<'ir>| operand.and_then(|value| program.objects.of(value).first().copied());
            let parent = object(barrier.parent).unwrap_or(Object::PERMANENT);
            let matters = |child: &Operand<'ir>| {
                let object = object(*child).unwrap_or(Object::PERMANENT);
                let is_parent = *child == barrier.parent || object == parent && object.is_mortal();
                is_snapshot || object != Object::PERMANENT && !is_parent
            };
            let children: List<_> = barrier.children.iter().copied().filter(matters).collect();
            let found = self.found.get(&(barrier.stretch, barrier.parent)).map_or(&[][..], |found| found);
            let is_young = LazyCell::new(|| is_young(program, parent, barrier.point));
            let cursor = cursors.entry((barrier.stretch, barrier.parent)).or_default();
            let mut is_remembered = |child| {
                let remembers = |&index: &usize| match (found[index].0, found[index].0.intrinsic()) {
                    (call, Some(kept)) if kept != Intrinsic::QueueGcRoot => {
                        barrier_children(call, kept).any(|named| variable(named) == child)
                    }
                    _ => Tags::all(cx.module(), barrier.parent, child)
                        .all(|tags| self.is_reached(found[index].1, program, tags)),
                };
                let next = (*cursor..found.len()).take(2).find(remembers);
                let index = next.or_else(|| if *is_young { Some(*cursor) } else { (0..found.len()).find(remembers) });
                index.map(|index| *cursor = index).is_some()
            };
            if let Some(child) = children.into_iter().find(|&child| !is_remembered(child)) {
                let findings =
                    [(barrier.parent, "the parent is"), (child, "the child is"), (Some(barrier.near), "before")];
                return Err(Error::new(ErrorKind::Rooting, "a write barrier is lost, or misses a young child")
                    .with_findings(findings.into_iter().filter_map(|(value, role)| Some((value?, role.to_owned()))))
                    .with_remedy("queue the parent when it is old and marked, and the child is not marked"));
            }
        }
        Ok(())
    }

    /// Whether the tests that lowering put before `block` lead to it.
    fn is_reached(&self, mut block: BlockId, program: &Program<'ir>, tags: Tags<'ir>) -> bool {
        while let (true, &[from]) = (self.is_new[block.index()], program.cfg.predecessors(block)) {
            let branch = program.cfg.block(from).terminator();
            if let &[taken, _] = program.cfg.successors(from)
                && (branch.kind() != Kind::Br || tags.evaluate(branch.operand(0)) != Some((taken == block).into()))
            {
                return false;
            }
            block = from;
        }
        true
    }
}

/// Whether `object` was allocated with no safepoint since.
fn is_young(program: &Program<'_>, object: Object, point: Point) -> bool {
    let node = &program.objects.nodes[object.index()];
    let mut seen = HandleSet::default();
    let mut pending = vec![point];
    while let (Definition::Allocation { .. }, Some(point)) = (&node.definition, pending.pop()) {
        match program.steps[point.index()] {
            _ if point == node.point => {}
            Step::Safepoint { .. } => return false,
            Step::Enter(block) if seen.insert(block) => pending.extend(program.ends_before(block)),
            Step::Enter(_) => {}
            _ => pending.push(point.previous()),
        }
    }
    matches!(node.definition, Definition::Allocation { .. })
}

/// A heap in which the parent is old, one child is young, and no other needs remembering.
#[derive(Clone, Copy)]
struct Tags<'ir> {
    module: Module<'ir>,
    parent: Operand<'ir>,
    child: Operand<'ir>,
    parent_bits: u64,
    child_bits: u64,
    type_bits: u64,
}

impl<'ir> Tags<'ir> {
    fn all(module: Module<'ir>, parent: Operand<'ir>, child: Operand<'ir>) -> impl Iterator<Item = Self> {
        let pairs = OLD_PARENTS.into_iter().flat_map(|parent| UNMARKED_CHILDREN.map(|child| (parent, child)));
        pairs.flat_map(move |(parent_bits, child_bits)| {
            TYPES.map(|type_bits| Self { module, parent, child, parent_bits, child_bits, type_bits })
        })
    }

    /// The value of a test of tags, if that is what `test` is.
    fn evaluate(self, test: Value<'ir>) -> Option<u64> {
        let mut results = HandleMap::default();
        let mut pending = vec![test];
        while let Some(&value) = pending.last() {
            let result = match value.kind() {
                Kind::Load => self.tag_at(value.operand(0))?,
                Kind::And | Kind::Or | Kind::ICmp => {
                    if let Some(unknown) = value.operands().find(|operand| !results.contains_key(operand)) {
                        pending.push(unknown);
                        continue;
                    }
                    let (left, right) = (results[&value.operand(0)], results[&value.operand(1)]);
                    match (value.kind(), value.as_inst()?.int_predicate()) {
                        (Kind::And, _) => left & right,
                        (Kind::Or, _) => left | right,
                        (_, Some(IntPredicate::Eq)) => u64::from(left == right),
                        (_, Some(IntPredicate::Ne)) => u64::from(left != right),
                        (_, Some(IntPredicate::Ule)) => u64::from(left <= right),
                        _ => return None,
                    }
                }
                _ => value.as_u64()?,
            };
            results.insert(value, result);
            pending.pop();
        }
        results.get(&test).copied()
    }

    fn tag_at(self, address: Value<'ir>) -> Option<u64> {
        let address = address.strip_pointer_casts();
        let is_tag = address.gep_constant_offset(self.module) == Some(-i64::from(self.module.pointer_size(0)));
        match (is_tag || address.kind().is_constant()).then(|| address.try_operand(0).and_then(variable))? {
            object if object == self.parent => Some(self.type_bits | self.parent_bits),
            object if object == self.child => Some(self.type_bits | self.child_bits),
            _ => Some(self.type_bits | PERMANENT_CHILD),
        }
    }
}

//! The object behind each GC pointer of the lowered function.
//!
//! An [`Object`] stands for what its defining instruction produced when it last ran. Casts, offsets
//! and moves between aggregates make no new one.

use std::iter::repeat_n;
use std::ops::Range;

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::address_space;
use juliair_core::ir::{Call, HandleMap, Inst, IntPredicate, Kind, List, LlvmIntrinsic, Phi, Value};
use juliair_core::{Error, ErrorKind};

use super::lanes::Lanes;
use super::lifespan::Lifespan;
use super::program::Point;
use super::source::Origin;
use crate::contract::lanes::{LaneMove, is_scalable};
use crate::contract::references::{holds_reference, is_gc_pointer, is_immediate, is_reference};

const MOST_LANES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Object(pub(super) u32);

impl Object {
    /// Any object that is never freed, or none at all.
    pub(super) const PERMANENT: Self = Self(0);
    /// Any object that something outside the function keeps alive.
    pub(super) const CALLERS: Self = Self(1);

    pub(super) fn is_mortal(self) -> bool {
        self > Self::CALLERS
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What decides between the inputs of a choice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Selector<'ir> {
    /// The edge that led to the block. There is an input for each predecessor, in the graph's order.
    Edge,
    /// A condition, or one lane of a vector of them.
    Condition(Value<'ir>, Option<u64>),
    /// Whether an index equals a number.
    IndexIs(Value<'ir>, u64),
}

#[derive(Clone)]
pub(super) enum Definition<'ir> {
    /// Nothing is known about it.
    Opaque,
    /// It has just been allocated, by a call that does or does not say what to zero.
    Allocation { is_described: bool },
    /// An immutable field of another object.
    Field(Object),
    /// One of several objects; the range is part of [`Objects::inputs`].
    Choice(Selector<'ir>, Range<usize>),
}

pub(super) struct Node<'ir> {
    pub(super) definition: Definition<'ir>,
    pub(super) value: Value<'ir>,
    pub(super) block: BlockId,
    pub(super) point: Point,
}

pub(super) struct Objects<'ir> {
    /// By object. A node follows those that dominate it.
    pub(super) nodes: Vec<Node<'ir>>,
    pub(super) inputs: Vec<Object>,
    pub(super) lanes: Lanes<'ir>,
    origins: HandleMap<Value<'ir>, Origin<Value<'ir>>>,
    /// Where the lanes of each value start in `contents`.
    starts: HandleMap<Value<'ir>, usize>,
    contents: Vec<Object>,
    phis: Vec<Phi<'ir>>,
    /// The value that is being defined, and where.
    current: (Value<'ir>, BlockId, Point),
}

impl<'ir> Objects<'ir> {
    pub(super) fn new(function: Value<'ir>, origins: HandleMap<Value<'ir>, Origin<Value<'ir>>>) -> Self {
        let mut this = Self {
            nodes: Vec::new(),
            inputs: Vec::new(),
            lanes: Lanes::default(),
            origins,
            starts: HandleMap::default(),
            contents: Vec::new(),
            phis: Vec::new(),
            current: (function, BlockId::ENTRY, Point::ENTRY),
        };
        let reserved = [this.add(Definition::Opaque), this.add(Definition::Opaque)];
        debug_assert_eq!(reserved, [Object::PERMANENT, Object::CALLERS]);
        this
    }

    /// The object in each lane of a value, which is a constant or was defined.
    pub(super) fn of(&mut self, value: Value<'ir>) -> List<Object> {
        let count = self.lanes.count(value.ty());
        match (count > 0).then(|| self.starts.get(&value)).flatten() {
            Some(&start) => List::from_slice(&self.contents[start..start + count]),
            None => repeat_n(Object::PERMANENT, count.min(MOST_LANES)).collect(),
        }
    }

    /// Whether [`Objects::of`] can answer for `value`.
    pub(super) fn knows(&mut self, value: Value<'ir>) -> bool {
        value.kind().is_constant() || self.lanes.count(value.ty()) == 0 || self.starts.contains_key(&value)
    }

    /// Defines a parameter, or an instruction after those that dominate it.
    pub(super) fn define(&mut self, value: Value<'ir>, block: BlockId, point: Point) -> Result<(), Error> {
        let count = self.lanes.count(value.ty());
        if count == 0 {
            return Ok(());
        }
        if count > MOST_LANES {
            return Err(too_many_lanes(value));
        }
        self.current = (value, block, point);
        let objects = match (self.origins.get(&value).copied(), value.as_inst()) {
            (Some(origin), Some(inst)) => self.by_origin(inst, origin, count),
            (None, Some(inst)) => self.by_opcode(inst, count),
            _ if value.ty().address_space() == Some(address_space::CALLEE_ROOTED) => None,
            _ => Some(repeat_n(Object::CALLERS, count).collect()),
        };
        let objects = objects.filter(|objects| objects.len() == count);
        let objects = objects.unwrap_or_else(|| self.fresh(Definition::Opaque, count));
        self.starts.insert(value, self.contents.len());
        self.contents.extend(objects);
        Ok(())
    }

    /// Gives the phis their inputs, once everything is defined.
    pub(super) fn connect_phis(&mut self, cfg: &Cfg<'ir>) {
        for phi in std::mem::take(&mut self.phis) {
            let reachable = phi.incoming().filter_map(|(value, from)| Some((cfg.id(from)?, self.of(value))));
            let mut incoming: Vec<_> = reachable.collect();
            incoming.sort_by_key(|(from, _)| *from);
            for (lane, object) in self.of(phi.value()).into_iter().enumerate() {
                let inputs = self.add_inputs(incoming.iter().map(|(_, objects)| objects[lane]));
                self.nodes[object.index()].definition = Definition::Choice(Selector::Edge, inputs);
            }
        }
    }

    pub(super) fn for_each_mention(&mut self, mut visit: impl FnMut(&mut Object)) {
        self.inputs.iter_mut().chain(&mut self.contents).for_each(&mut visit);
        for node in &mut self.nodes {
            if let Definition::Field(owner) = &mut node.definition {
                visit(owner);
            }
        }
    }

    fn add(&mut self, definition: Definition<'ir>) -> Object {
        let (value, block, point) = self.current;
        self.nodes.push(Node { definition, value, block, point });
        Object(self.nodes.len() as u32 - 1)
    }

    fn fresh(&mut self, definition: Definition<'ir>, count: usize) -> List<Object> {
        repeat_n(definition, count).map(|definition| self.add(definition)).collect()
    }

    fn add_inputs(&mut self, inputs: impl IntoIterator<Item = Object>) -> Range<usize> {
        let start = self.inputs.len();
        self.inputs.extend(inputs);
        start..self.inputs.len()
    }

    fn choice(&mut self, selector: Selector<'ir>, inputs: impl IntoIterator<Item = Object>) -> Object {
        let inputs = self.add_inputs(inputs);
        self.add(Definition::Choice(selector, inputs))
    }

    /// The objects of `value`, with a scalar's in every lane.
    fn broadcast(&mut self, value: Value<'ir>, count: usize) -> List<Object> {
        match self.of(value) {
            objects if objects.len() > 1 => objects,
            objects => repeat_n(objects.first().copied().unwrap_or(Object::CALLERS), count).collect(),
        }
    }

    fn by_origin(&mut self, inst: Inst<'ir>, origin: Origin<Value<'ir>>, count: usize) -> Option<List<Object>> {
        Some(match origin {
            Origin::Outlives(Lifespan::Permanent) => repeat_n(Object::PERMANENT, count).collect(),
            Origin::Outlives(_) => repeat_n(Object::CALLERS, count).collect(),
            Origin::OwnedBy(owner) => self.knows(owner).then(|| self.broadcast(owner, count))?,
            Origin::Allocation { is_described } => self.fresh(Definition::Allocation { is_described }, count),
            Origin::ImmutableField if inst.kind() != Kind::Load || is_loaded_space(inst) => {
                self.by_opcode(inst, count)?
            }
            Origin::ImmutableField => {
                let owner = *self.of(inst.operand(0)).first()?;
                self.fresh(Definition::Field(owner), count)
            }
        })
    }

    /// `None` if the instruction yields objects that nothing is known about.
    fn by_opcode(&mut self, inst: Inst<'ir>, count: usize) -> Option<List<Object>> {
        let first = inst.try_operand(0)?;
        Some(match inst.kind() {
            Kind::AddrSpaceCast | Kind::IntToPtr if !is_gc_pointer(first.ty()) => {
                // Only a tracked pointer claims to be an object, and the stack holds none.
                let is_tracked = inst.ty().address_space() == Some(address_space::TRACKED);
                let is_object =
                    is_tracked && !is_immediate(inst.value()) && first.strip_inbounds_offsets().kind() != Kind::Alloca;
                (!is_object).then(|| repeat_n(Object::CALLERS, count).collect())?
            }
            Kind::AddrSpaceCast | Kind::BitCast | Kind::Freeze | Kind::Gep => self.broadcast(first, count),
            // Such memory belongs to the object that its address is loaded from.
            Kind::Load if is_loaded_space(inst) => self.broadcast(first, count),
            Kind::Phi => {
                self.phis.push(inst.as_phi()?);
                return None;
            }
            Kind::Select if is_scalable(first.ty()) => self.any_of(inst, count),
            Kind::InsertElement | Kind::ShuffleVector if is_scalable(first.ty()) => self.any_of(inst, count),
            Kind::ExtractElement if is_scalable(first.ty()) && !is_reference(inst.ty()) => self.of(first),
            Kind::Select => {
                let (yes, no) = (self.of(inst.operand(1)), self.of(inst.operand(2)));
                (0..count).map(|lane| self.choice(condition(first, lane), [yes[lane], no[lane]])).collect()
            }
            Kind::ExtractValue => {
                let offset = self.lanes.offset(first.ty(), &inst.indices());
                List::from_slice(self.of(first).get(offset..offset.checked_add(count)?)?)
            }
            Kind::InsertValue => {
                let offset = self.lanes.offset(first.ty(), &inst.indices());
                self.overwrite(first, offset, inst.operand(1))?
            }
            Kind::ExtractElement | Kind::InsertElement | Kind::ShuffleVector if first.ty().element_count() > 0 => {
                self.by_vector_opcode(inst, first)
            }
            Kind::Call if is_immediate(inst.value()) => repeat_n(Object::CALLERS, count).collect(),
            Kind::Call => self.by_llvm_intrinsic(inst.as_call()?, count)?,
            _ => return None,
        })
    }

    fn overwrite(&mut self, whole: Value<'ir>, offset: usize, part: Value<'ir>) -> Option<List<Object>> {
        let (mut objects, part) = (self.of(whole), self.of(part));
        objects.get_mut(offset..offset.checked_add(part.len())?)?.copy_from_slice(&part);
        Some(objects)
    }

    fn by_vector_opcode(&mut self, inst: Inst<'ir>, vector: Value<'ir>) -> List<Object> {
        let mut objects = self.of(vector);
        let lane = |objects: &[Object], index: Option<u64>| {
            index.and_then(|index| objects.get(usize::try_from(index).ok()?)).copied().unwrap_or(Object::PERMANENT)
        };
        match inst.kind() {
            Kind::ExtractElement => {
                let index = inst.operand(1);
                let object = match index.as_u64() {
                    None => (1..).zip(&objects[1..]).fold(objects[0], |earlier, (lane, &object)| {
                        self.choice(index_is(index, lane), [object, earlier])
                    }),
                    constant => lane(&objects, constant),
                };
                List::from_slice(&[object])
            }
            Kind::InsertElement => {
                let (new, index) = (self.of(inst.operand(1))[0], inst.operand(2));
                let count = objects.len() as u64;
                let each = objects.into_iter().enumerate().map(|(lane, old)| match index.as_u64() {
                    Some(index) if index >= count => Object::PERMANENT,
                    Some(index) if index == lane as u64 => new,
                    Some(_) => old,
                    None => self.choice(index_is(index, lane as u64), [new, old]),
                });
                each.collect()
            }
            _ => {
                objects.extend(self.of(inst.operand(1)));
                inst.shuffle_mask().into_iter().map(|index| lane(&objects, index.try_into().ok())).collect()
            }
        }
    }

    fn by_llvm_intrinsic(&mut self, call: Call<'ir>, count: usize) -> Option<List<Object>> {
        if let Some(moved) = LaneMove::of(call) {
            if call.operands().chain([call.value()]).any(|part| is_scalable(part.ty())) {
                return Some(self.any_of(call.inst(), count));
            }
            let arguments: List<List<Object>> = call.arguments().map(|argument| self.of(argument)).collect();
            let sources = (0..count as u64).map(|lane| moved.source(call, lane));
            return sources
                .map(|(argument, lane)| arguments.get(argument as usize)?.get(lane as usize).copied())
                .collect();
        }
        let is_masked = matches!(call.llvm_intrinsic()?, LlvmIntrinsic::MaskedLoad | LlvmIntrinsic::MaskedGather)
            || call.target().name_starts_with("llvm.masked.expandload.");
        let (first, last) = (call.arguments().next()?, call.arguments().last()?);
        if !is_masked || !is_loaded_space(call.inst()) {
            return None;
        }
        let (owners, others) = (self.broadcast(first, count), self.of(last));
        if last.kind().is_constant() {
            return Some(owners);
        }
        if is_scalable(call.ty()) {
            return Some(self.any_of(call.inst(), count));
        }
        let mask = call.operand(call.argument_count() - 2);
        Some((0..count).map(|lane| self.choice(condition(mask, lane), [owners[lane], others[lane]])).collect())
    }

    /// For an instruction whose lanes come from its operands in a way that is known only at run time. A scalable
    /// vector is safe if all that its lanes may point into is; a reference that is taken out of one is a new object.
    fn any_of(&mut self, inst: Inst<'ir>, count: usize) -> List<Object> {
        let mut inputs: List<Object> = inst.operands().flat_map(|operand| self.of(operand)).collect();
        inputs.retain(|input| input.is_mortal());
        inputs.sort_unstable();
        inputs.dedup();
        let is_opaque = |input: &Object| is_scalable(self.nodes[input.index()].value.ty());
        match inputs[..] {
            _ if !is_scalable(inst.ty()) && holds_reference(inst.ty()) && inputs.iter().any(is_opaque) => {
                self.fresh(Definition::Opaque, count)
            }
            [] => repeat_n(Object::CALLERS, count).collect(),
            [only] => repeat_n(only, count).collect(),
            _ => (0..count as u64)
                .map(|lane| self.choice(Selector::IndexIs(inst.value(), lane), inputs.clone()))
                .collect(),
        }
    }
}

fn is_loaded_space(inst: Inst<'_>) -> bool {
    inst.ty().address_space() == Some(address_space::LOADED)
}

/// What decides a lane of a select, spelt alike for a vector and for a lane taken out of it.
fn condition(value: Value<'_>, lane: usize) -> Selector<'_> {
    if value.ty().is_vector() {
        let element = value.constant_element(lane as u32);
        return element.map_or(Selector::Condition(value, Some(lane as u64)), |bit| Selector::Condition(bit, None));
    }
    if value.as_inst().and_then(Inst::int_predicate) == Some(IntPredicate::Eq)
        && let Some(number) = value.operand(1).as_u64()
    {
        return index_is(value.operand(0), number);
    }
    match (value.kind() == Kind::ExtractElement).then(|| value.operand(1).as_u64()).flatten() {
        Some(lane) => condition(value.operand(0), lane as usize),
        None => Selector::Condition(value, None),
    }
}

/// An index is unsigned, and freezing it changes only a result that would be poison.
fn index_is(mut index: Value<'_>, number: u64) -> Selector<'_> {
    while matches!(index.kind(), Kind::Freeze | Kind::ZExt) {
        index = index.operand(0);
    }
    Selector::IndexIs(index, number)
}

fn too_many_lanes(value: Value<'_>) -> Error {
    Error::new(
        ErrorKind::UnsupportedInput,
        format!("the root checker follows at most {MOST_LANES} GC pointers in a value"),
    )
    .at(value)
    .with_remedy("keep so large an aggregate in memory")
}

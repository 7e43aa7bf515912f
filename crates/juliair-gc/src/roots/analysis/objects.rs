//! Which object each of the collector's pointers points into.
//!
//! An *object* is one lane of the instruction that first yields it: a call, a load, or a merge,
//! which picks one of several objects as the program runs. Casts, offsets and moves between lanes
//! yield no new one.

use std::ops::{Index, IndexMut, Range};

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Call, HandleMap, Inst, Kind, List, LlvmIntrinsic, Value};
use juliair_core::{Error, ErrorKind};

use super::shapes::{Shapes, is_in};
use crate::contract::calls::Callee;
use crate::contract::lanes::{LaneMove, is_scalable};
use crate::contract::references::{is_gc_pointer, is_immediate};

/// The lanes of all values of one function; it bounds memory where huge aggregates are rebuilt.
const LANE_LIMIT: usize = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ObjectId(pub(crate) u32);

impl ObjectId {
    /// Stands for every constant.
    pub(crate) const CONSTANT: Self = Self(0);
    /// Stands for what the caller passed, and for memory that the collector does not manage.
    pub(crate) const CALLERS: Self = Self(1);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether an instruction of the function yields it.
    pub(crate) fn is_defined(self) -> bool {
        self > Self::CALLERS
    }
}

/// How long an object lives without our help, shortest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lifetime {
    /// Until the next safepoint.
    Local,
    /// Until the function returns.
    Call,
    Permanent,
}

/// Where a pointer to the start of an object can be had, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Address {
    /// In its lane of its instruction.
    Lane,
    /// In a merge of the addresses of its inputs, which has yet to be built.
    Lifted,
    /// Nowhere: it is a derived pointer out of memory or a call.
    Unknown,
}

pub(crate) struct Object<'ir> {
    /// The instruction that yields it; for the two stand-ins, the function.
    pub(crate) value: Value<'ir>,
    pub(crate) lane: u32,
    pub(crate) block: BlockId,
    pub(crate) address: Address,
    pub(crate) lifetime: Lifetime,
    pub(crate) is_merge: bool,
    /// In [`Objects::inputs`]: what a merge picks from, or the holder of an immutable field.
    inputs: Range<u32>,
}

/// What one lane of a value points into.
#[derive(Clone, Copy)]
pub(crate) struct Base<'ir> {
    pub(crate) object: ObjectId,
    /// Whether the lane is sure to equal the object's own lane.
    pub(crate) is_exact: bool,
    /// An earlier tracked scalar that equals the object's own lane.
    pub(crate) scalar: Option<Value<'ir>>,
}

impl Base<'_> {
    const fn of(object: ObjectId, is_exact: bool) -> Self {
        Self { object, is_exact, scalar: None }
    }
}

/// The objects of one function, built by [`Objects::define`] in reverse postorder.
pub(crate) struct Objects<'ir> {
    pub(crate) shapes: Shapes<'ir>,
    /// Whether a lane that is said to point into an object must not point anywhere else, as it will move with that.
    pub(crate) is_strict: bool,
    objects: Vec<Object<'ir>>,
    spans: HandleMap<Value<'ir>, (u32, u32)>,
    bases: Vec<Base<'ir>>,
    inputs: Vec<Base<'ir>>,
}

impl<'ir> Index<ObjectId> for Objects<'ir> {
    type Output = Object<'ir>;

    fn index(&self, id: ObjectId) -> &Object<'ir> {
        &self.objects[id.index()]
    }
}

impl IndexMut<ObjectId> for Objects<'_> {
    fn index_mut(&mut self, id: ObjectId) -> &mut Self::Output {
        &mut self.objects[id.index()]
    }
}

impl<'ir> Objects<'ir> {
    /// `expected` is a guess at how many values will have lanes.
    pub(crate) fn new(function: Value<'ir>, entry: BlockId, expected: usize) -> Self {
        let stand_in = |lifetime| Object {
            value: function,
            lane: 0,
            block: entry,
            address: Address::Lane,
            lifetime,
            is_merge: false,
            inputs: 0..0,
        };
        let mut objects = Vec::with_capacity(expected / 2);
        objects.extend([Lifetime::Permanent, Lifetime::Call].map(stand_in));
        Self {
            shapes: Shapes::default(),
            is_strict: false,
            objects,
            spans: HandleMap::with_capacity_and_hasher(expected, Default::default()),
            bases: Vec::with_capacity(expected),
            inputs: Vec::new(),
        }
    }

    /// One more than the highest id.
    pub(crate) fn len(&self) -> usize {
        self.objects.len()
    }

    /// The objects that instructions yield.
    pub(crate) fn defined(&self) -> impl DoubleEndedIterator<Item = ObjectId> + use<> {
        (ObjectId::CALLERS.0 + 1..self.len() as u32).map(ObjectId)
    }

    /// The objects that, between them, keep `id` alive. A phi has one per incoming edge.
    pub(crate) fn inputs(&self, id: ObjectId) -> &[Base<'ir>] {
        let Range { start, end } = self[id].inputs;
        &self.inputs[start as usize..end as usize]
    }

    pub(crate) fn set_inputs(&mut self, id: ObjectId, inputs: impl IntoIterator<Item = Base<'ir>>) {
        let start = self.inputs.len() as u32;
        self.inputs.extend(inputs);
        self[id].inputs = start..self.inputs.len() as u32;
    }

    /// The bases of the lanes of an instruction that has been defined; none for any other value.
    #[inline]
    pub(crate) fn known_bases(&self, value: Value<'ir>) -> &[Base<'ir>] {
        self.spans.get(&value).map_or(&[], |&(start, lanes)| &self.bases[start as usize..(start + lanes) as usize])
    }

    /// The base of one lane of any value.
    pub(crate) fn base(&self, value: Value<'ir>, lane: u32) -> Base<'ir> {
        if let Some(&base) = self.known_bases(value).get(lane as usize) {
            return base;
        }
        let kind = value.kind();
        let is_scalar = value.ty().address_space() == Some(address_space::TRACKED);
        if kind.is_constant() {
            Base::of(ObjectId::CONSTANT, is_surely_defined(value, kind, 0))
        } else {
            Base { scalar: (is_scalar && kind == Kind::Argument).then_some(value), ..Base::of(ObjectId::CALLERS, true) }
        }
    }

    /// Finds the bases of the result of `inst`, and returns the ids of the new objects among them.
    ///
    /// # Errors
    /// If it has too many lanes.
    pub(crate) fn define(
        &mut self,
        inst: Inst<'ir>,
        kind: Kind,
        callee: Callee,
        at: BlockId,
    ) -> Result<Range<u32>, Error> {
        let first = self.len() as u32;
        let (value, ty) = (inst.value(), inst.ty());
        let shape = self.shapes.of(ty);
        let lanes = shape.lanes;
        if lanes == 0 {
            return Ok(first..first);
        }
        self.reserve(value, lanes)?;
        let start = self.bases.len();
        let named_lane = constant_lane(inst, kind);
        match kind {
            Kind::BitCast | Kind::Freeze => self.forward(inst.operand(0), 0..lanes),
            Kind::AddrSpaceCast if is_gc_pointer(inst.operand(0).ty()) => self.forward(inst.operand(0), 0..lanes),
            Kind::AddrSpaceCast | Kind::Call if is_immediate(value) => {
                self.bases.push(Base::of(ObjectId::CONSTANT, true))
            }
            Kind::AddrSpaceCast | Kind::IntToPtr | Kind::Alloca if shape.tracked == 0 || kind == Kind::Alloca => {
                self.bases.extend((0..lanes).map(|_| Base::of(ObjectId::CALLERS, false)));
            }
            Kind::Gep => self.point_into(inst.operand(0), lanes),
            Kind::Call if points_into_first_argument(callee) => self.point_into(inst.operand(0), lanes),
            Kind::Load if is_in(ty, address_space::LOADED) => self.point_into(inst.operand(0), lanes),
            Kind::Call if matches!(callee, Callee::Llvm(_)) => {
                self.define_by_intrinsic(inst.as_call().expect("a call"), callee, lanes, at);
            }
            Kind::InsertElement | Kind::ShuffleVector if is_scalable(ty) => self.join(value, 0..2, lanes, at),
            Kind::Select if is_scalable(inst.operand(0).ty()) => self.join(value, 1..3, lanes, at),
            Kind::ExtractElement if is_scalable(inst.operand(0).ty()) => match shape.tracked {
                0 => self.point_into(inst.operand(0), 1),
                _ => self.create(value, Kind::Load, 1, at),
            },
            Kind::ExtractValue => {
                let lane = self.first_lane(inst)?;
                self.forward(inst.operand(0), lane..lane + lanes);
            }
            Kind::InsertValue => {
                let lane = self.first_lane(inst)?;
                let inserted = self.shapes.of(inst.operand(1).ty()).lanes;
                self.insert(inst, lanes, lane..lane + inserted);
            }
            Kind::ExtractElement if !named_lane.is_empty() => self.forward(inst.operand(0), named_lane),
            Kind::InsertElement if !named_lane.is_empty() => self.insert(inst, lanes, named_lane),
            // A constant lane beyond the vector gives poison.
            Kind::InsertElement if inst.operand(2).as_u64().is_some() => {
                self.bases.extend((0..lanes).map(|_| Base::of(ObjectId::CONSTANT, false)));
            }
            Kind::ShuffleVector => self.shuffle(inst),
            _ => {
                if kind == Kind::ExtractElement {
                    let inputs = self.shapes.of(inst.operand(0).ty()).lanes;
                    self.reserve(value, inputs)?;
                }
                self.create(value, kind, lanes, at);
            }
        }
        if let [base] = &mut self.bases[start..]
            && base.is_exact
            && base.scalar.is_none()
            && base.object.is_defined()
            && shape.tracked == 1
            && ty.is_pointer()
        {
            base.scalar = Some(value);
        }
        self.spans.insert(value, (start as u32, lanes));
        Ok(first..self.len() as u32)
    }

    /// Makes new objects of the lanes of `value`, whatever it is computed from, and returns their ids.
    ///
    /// # Errors
    /// If it has too many lanes.
    pub(crate) fn define_anew(&mut self, value: Value<'ir>, at: BlockId) -> Result<Range<u32>, Error> {
        let (first, start, lanes) = (self.len() as u32, self.bases.len() as u32, self.shapes.of(value.ty()).lanes);
        self.reserve(value, lanes)?;
        self.create(value, if value.kind() == Kind::Phi { Kind::Phi } else { Kind::Call }, lanes, at);
        self.spans.insert(value, (start, lanes));
        Ok(first..self.len() as u32)
    }

    fn define_by_intrinsic(&mut self, call: Call<'ir>, callee: Callee, lanes: u32, block: BlockId) {
        let (value, moved) = (call.value(), LaneMove::of(call));
        if moved.is_some() && call.operands().chain([value]).any(|part| is_scalable(part.ty())) {
            self.join(value, 0..call.argument_count(), lanes, block);
        } else if let Some(moved) = moved {
            for lane in 0..lanes {
                let (argument, source) = moved.source(call, lane.into());
                self.bases.push(self.base(call.operand(argument), source as u32));
            }
        } else if let Some(others) = passthrough(call, callee).filter(|_| is_in(call.ty(), address_space::LOADED)) {
            self.define_masked_owners(call, others, lanes, block);
        } else {
            self.create(value, Kind::Call, lanes, block);
        }
    }

    /// Each lane of a masked load of loaded pointers belongs to the owner of its address, or to that of `others`.
    fn define_masked_owners(&mut self, load: Call<'ir>, others: Value<'ir>, lanes: u32, block: BlockId) {
        let (value, first) = (load.value(), self.bases.len());
        if others.kind().is_constant() {
            return self.point_into(load.operand(0), lanes);
        }
        if is_scalable(value.ty()) {
            return self.join(value, 0..load.argument_count(), lanes, block);
        }
        self.point_into(load.operand(0), lanes);
        for (lane, owner) in (0..).zip(self.bases.split_off(first)) {
            let id = ObjectId(self.len() as u32);
            let (address, lifetime) = (Address::Lifted, Lifetime::Local);
            self.objects.push(Object { value, lane, block, address, lifetime, is_merge: true, inputs: 0..0 });
            self.set_inputs(id, [owner, self.base(others, lane)]);
            self.bases.push(Base::of(id, true));
        }
    }

    /// Defines a value whose lanes come from `operands` in a way that is known only at run time. It has an object if
    /// they have just one between them.
    fn join(&mut self, value: Value<'ir>, operands: Range<u32>, lanes: u32, block: BlockId) {
        let (mut sources, mut has_others) = (List::<Base<'ir>>::new(), false);
        for operand in operands.map(|index| value.operand(index)).filter(|operand| is_gc_pointer(operand.ty())) {
            let count = operand.ty().element_count().max(1) as u32;
            has_others |= !matches!(operand.kind(), Kind::Undef | Kind::Poison)
                && (0..count).any(|lane| !self.base(operand, lane).object.is_defined());
            sources.extend((0..count).map(|lane| Base { is_exact: false, ..self.base(operand, lane) }));
        }
        let Some(&latest) = sources.iter().max_by_key(|base| base.object) else {
            return self.create(value, Kind::Call, lanes, block);
        };
        // References that are taken out of a scalable vector can be stored, and so are objects of their own.
        let is_storable = !is_scalable(value.ty()) && self.shapes.of(value.ty()).tracked > 0;
        let is_lost = is_storable && is_scalable(self[latest.object].value.ty())
            || self.is_strict && has_others && latest.object.is_defined();
        if !is_lost && sources.iter().all(|base| base.object == latest.object || !base.object.is_defined()) {
            let scalar = latest.scalar.filter(|_| latest.object.is_defined());
            self.bases.extend((0..lanes).map(|_| Base { scalar, ..latest }));
        } else {
            self.create(value, Kind::Call, lanes, block);
        }
    }

    /// Checks that `value` may have `lanes` lanes.
    pub(crate) fn reserve(&self, value: Value<'ir>, lanes: u32) -> Result<(), Error> {
        if self.bases.len() + self.inputs.len() + lanes as usize <= LANE_LIMIT {
            return Ok(());
        }
        let message = format!("the function has over {LANE_LIMIT} GC pointers");
        Err(Error::new(ErrorKind::UnsupportedInput, message).at(value).with_remedy("keep large aggregates in memory"))
    }

    fn first_lane(&mut self, inst: Inst<'ir>) -> Result<u32, Error> {
        let aggregate = inst.operand(0).ty();
        let lanes = self.shapes.of(aggregate).lanes;
        self.reserve(inst.value(), lanes)?;
        Ok(self.shapes.first_lane(aggregate, &inst.indices()))
    }

    fn forward(&mut self, from: Value<'ir>, lanes: Range<u32>) {
        match self.spans.get(&from) {
            Some(&(start, _)) => {
                self.bases.extend_from_within((start + lanes.start) as usize..(start + lanes.end) as usize);
            }
            None => {
                let base = self.base(from, 0);
                self.bases.extend(lanes.map(|_| base));
            }
        }
    }

    fn point_into(&mut self, pointer: Value<'ir>, lanes: u32) {
        let is_vector = lanes > 1 && pointer.ty().is_vector();
        for lane in 0..lanes {
            let base = self.base(pointer, if is_vector { lane } else { 0 });
            self.bases.push(Base { is_exact: false, ..base });
        }
    }

    fn insert(&mut self, inst: Inst<'ir>, lanes: u32, inserted: Range<u32>) {
        self.forward(inst.operand(0), 0..inserted.start);
        self.forward(inst.operand(1), 0..inserted.end - inserted.start);
        self.forward(inst.operand(0), inserted.end..lanes);
    }

    fn shuffle(&mut self, inst: Inst<'ir>) {
        let width = inst.operand(0).ty().element_count();
        for index in inst.shuffle_mask() {
            let base = u64::try_from(index).map_or(Base::of(ObjectId::CONSTANT, false), |index| {
                self.base(inst.operand((index / width) as u32), (index % width) as u32)
            });
            self.bases.push(base);
        }
    }

    fn create(&mut self, value: Value<'ir>, kind: Kind, lanes: u32, block: BlockId) {
        let ty = value.ty();
        let is_merge = matches!(kind, Kind::Phi | Kind::Select | Kind::ExtractElement | Kind::InsertElement);
        let (is_all_tracked, is_scalable) = (self.shapes.of(ty).tracked == lanes, is_scalable(ty));
        for lane in 0..lanes {
            let id = ObjectId(self.len() as u32);
            let address = match !is_scalable && (is_all_tracked || self.shapes.path(ty, lane).is_tracked) {
                true => Address::Lane,
                false if is_merge => Address::Lifted,
                false => Address::Unknown,
            };
            let lifetime = Lifetime::Local;
            self.objects.push(Object { value, lane, block, address, lifetime, is_merge, inputs: 0..0 });
            self.bases.push(Base::of(id, true));
            let input = |operand, lane| self.base(value.operand(operand), lane);
            let inputs: List<Base<'ir>> = match kind {
                Kind::Select => [input(1, lane), input(2, lane)].into_iter().collect(),
                Kind::InsertElement => [input(1, 0), input(0, lane)].into_iter().collect(),
                Kind::ExtractElement => {
                    (0..value.operand(0).ty().element_count()).map(|lane| input(0, lane as u32)).collect()
                }
                _ => continue,
            };
            self.set_inputs(id, inputs);
        }
    }

    /// Finds the inputs of the phis, once every instruction has been defined.
    pub(crate) fn connect_phis(&mut self, cfg: &Cfg<'ir>) -> Result<(), Error> {
        for id in self.defined() {
            let Some(phi) = self[id].is_merge.then(|| self[id].value.as_phi()).flatten() else { continue };
            self.reserve(phi.value(), phi.operand_count())?;
            let input = |(value, from)| match cfg.id(from) {
                Some(_) => self.base(value, self[id].lane),
                None => Base::of(ObjectId::CONSTANT, true),
            };
            let inputs: List<Base<'ir>> = phi.incoming().map(input).collect();
            self.set_inputs(id, inputs);
        }
        Ok(())
    }
}

/// Whether a call's result points into the object of its first argument, which it does not otherwise use.
pub(crate) fn points_into_first_argument(callee: Callee) -> bool {
    matches!(callee, Callee::Julia(Intrinsic::GcLoaded) | Callee::Llvm(LlvmIntrinsic::Ptrmask))
}

/// What a masked load yields in the lanes that it does not load.
pub(crate) fn passthrough(call: Call<'_>, callee: Callee) -> Option<Value<'_>> {
    let is_masked = matches!(callee, Callee::Llvm(LlvmIntrinsic::MaskedLoad | LlvmIntrinsic::MaskedGather))
        || call.target().name_starts_with("llvm.masked.expandload.");
    is_masked.then(|| call.arguments().last())?
}

/// The lane that a vector instruction names; none unless it is a constant within the vector.
fn constant_lane(inst: Inst<'_>, kind: Kind) -> Range<u32> {
    let index = match kind {
        Kind::ExtractElement => inst.operand(1),
        Kind::InsertElement => inst.operand(2),
        _ => return 0..0,
    };
    let lane = index.as_u64().filter(|&lane| lane < inst.operand(0).ty().element_count());
    lane.map_or(0..0, |lane| lane as u32..lane as u32 + 1)
}

/// Whether no part of a constant is `undef` or `poison`, which the collector must never read.
fn is_surely_defined(constant: Value<'_>, kind: Kind, depth: u32) -> bool {
    const DEEPEST: u32 = 4;
    match kind {
        Kind::Undef | Kind::Poison => false,
        _ if kind.is_global() || constant.operand_count() == 0 => true,
        _ => depth < DEEPEST && constant.operands().all(|part| is_surely_defined(part, part.kind(), depth + 1)),
    }
}

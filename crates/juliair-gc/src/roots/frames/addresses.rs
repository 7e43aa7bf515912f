//! Building the tracked pointer to the start of an object, to store in the frame.

use juliair_core::dialect::address_space;
use juliair_core::ir::{Builder, HandleMap, IntPredicate, Kind, Module, Type, Value};
use juliair_core::{Error, ErrorKind};

use crate::roots::analysis::objects::{Address, Base, ObjectId, Objects};

pub(crate) struct Addresses<'a, 'ir> {
    objects: &'a mut Objects<'ir>,
    tracked: Type<'ir>,
    /// The merge of addresses that was built for each lifted object.
    lifted: Vec<Option<Value<'ir>>>,
}

impl<'a, 'ir> Addresses<'a, 'ir> {
    /// Builds a merge of addresses beside each of the merges `to_lift`, which are in ascending order.
    pub(crate) fn lift(objects: &'a mut Objects<'ir>, to_lift: &[ObjectId], module: Module<'ir>) -> Self {
        let tracked = module.pointer_type(address_space::TRACKED);
        let lifted = vec![None; if to_lift.is_empty() { 0 } else { objects.len() }];
        let mut addresses = Self { objects, tracked, lifted };
        for &id in to_lift {
            addresses.lifted[id.index()] = Some(addresses.build_merge(id));
        }
        for &id in to_lift {
            addresses.connect_phi(id);
        }
        addresses
    }

    /// By object, the merge of addresses that was built for it.
    pub(crate) fn into_twins(self) -> Vec<Option<Value<'ir>>> {
        self.lifted
    }

    /// The address of an object that an instruction yields.
    pub(crate) fn of_object(&mut self, at: Builder<'ir>, id: ObjectId) -> Value<'ir> {
        self.of_base(at, Base { object: id, is_exact: true, scalar: None })
    }

    /// The address of the object of one lane of `value`; null for a constant.
    pub(crate) fn of_lane(&mut self, at: Builder<'ir>, value: Value<'ir>, lane: u32) -> Value<'ir> {
        let base = self.objects.base(value, lane);
        let is_own_lane = base.is_exact && self.objects[base.object].address != Address::Lifted;
        if is_own_lane { self.objects.shapes.path(value.ty(), lane).extract(at, value) } else { self.of_base(at, base) }
    }

    fn of_base(&mut self, at: Builder<'ir>, base: Base<'ir>) -> Value<'ir> {
        let object = &self.objects[base.object];
        let (value, lane) = (object.value, object.lane);
        match (object.address, base.scalar) {
            (Address::Lifted, _) => self.lifted[base.object.index()].expect("what is stored has been lifted"),
            (Address::Lane, Some(scalar)) => scalar,
            (Address::Lane, None) if base.object.is_defined() => {
                self.objects.shapes.path(value.ty(), lane).extract(at, value)
            }
            _ => self.tracked.null(),
        }
    }

    fn build_merge(&mut self, id: ObjectId) -> Value<'ir> {
        let merge = self.objects[id].value.as_inst().expect("a merge is an instruction");
        let (at, lane) = (Builder::before(merge), self.objects[id].lane);
        if merge.kind() == Kind::Phi {
            return at.with_location(None).phi(self.tracked).named("gclift");
        }
        let mut input = |index: u32| self.of_base(at, self.objects.inputs(id)[index as usize]);
        let names_lane = |operand, lane: u32| {
            let index = merge.operand(operand);
            let bits = index.ty().int_width().unwrap_or(0).max(64);
            let index = at.resize_unsigned(index, at.module().int_type(bits));
            at.icmp(IntPredicate::Eq, at.freeze(index), at.module().int(bits, lane.into()))
        };
        let pick = |condition, then, otherwise| {
            let picked = at.with_location(None).select(condition, then, otherwise);
            if picked == then || picked == otherwise { picked } else { picked.named("gclift") }
        };
        match merge.kind() {
            Kind::Select | Kind::Call => {
                // A masked load picks by its mask, which is its last argument but one.
                let mut condition = merge.operand(merge.as_call().map_or(0, |load| load.argument_count() - 2));
                if condition.ty().is_vector() {
                    condition = at.extract_element(condition, at.module().int(32, lane.into()));
                }
                pick(condition, input(0), input(1))
            }
            Kind::InsertElement => pick(names_lane(2, lane), input(0), input(1)),
            _ => {
                let first = input(0);
                let others = 1..merge.operand(0).ty().element_count() as u32;
                others.fold(first, |picked, lane| pick(names_lane(1, lane), input(lane), picked))
            }
        }
    }

    fn connect_phi(&mut self, id: ObjectId) {
        let Some(phi) = self.objects[id].value.as_phi() else { return };
        let lifted = self.lifted[id.index()].and_then(Value::as_phi).expect("a phi is lifted to a phi");
        // Several edges from one block must bring the very same value.
        let mut from_block = HandleMap::default();
        for (index, (_, from)) in phi.incoming().enumerate() {
            let address = *from_block
                .entry(from)
                .or_insert_with(|| self.of_base(Builder::before(from.terminator()), self.objects.inputs(id)[index]));
            lifted.add_incoming(address, from);
        }
    }
}

/// The merges to lift so that the addresses of `wanted` can be built, in ascending order.
///
/// # Errors
/// If an address would have to be built on an edge.
pub(crate) fn merges_to_lift(
    objects: &Objects<'_>,
    wanted: impl Iterator<Item = ObjectId>,
) -> Result<Vec<ObjectId>, Error> {
    let mut pending: Vec<ObjectId> = wanted.filter(|&id| objects[id].address == Address::Lifted).collect();
    let mut is_lifted = vec![false; if pending.is_empty() { 0 } else { objects.len() }];
    let mut to_lift = Vec::new();
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut is_lifted[id.index()], true) {
            continue;
        }
        to_lift.push(id);
        let inputs = objects.inputs(id);
        pending
            .extend(inputs.iter().map(|input| input.object).filter(|&input| objects[input].address == Address::Lifted));
        let Some(phi) = objects[id].value.as_phi() else { continue };
        let needs_edge = phi.incoming().zip(inputs).any(|((_, from), input)| {
            input.scalar.is_none() && objects[input.object].value == from.terminator().value()
        });
        if needs_edge {
            return Err(Error::new(
                ErrorKind::UnsupportedInput,
                "a phi takes an aggregate of objects straight from an `invoke`",
            )
            .at(phi.value())
            .with_remedy("put a block of its own on that edge"));
        }
    }
    to_lift.sort_unstable();
    Ok(to_lift)
}

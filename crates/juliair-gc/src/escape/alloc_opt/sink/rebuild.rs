//! Replacing a web by slots, and building its objects again where they escape.

use juliair_core::dialect::address_space;
use juliair_core::ir::{Block, Builder, HandleMap, Inst, Kind, List, LlvmIntrinsic, Module, Ordering, Type, Value};

use super::Sinker;
use super::web::{Name, Need, Web};
use crate::escape::alloc_opt::rewrite::{Rewriter, answer, erase_derived_pointers, replace_by_pointer};
use crate::escape::alloc_opt::slots::{Slot, kept_alignment};
use crate::escape::alloc_opt::stack::{bytes_type, prologue};
use crate::escape::allocation::{Allocation, Contents};
use crate::escape::analysis::Role;
use crate::escape::fields::{Field, Layout};

/// The operands of `julia.gc_alloc_obj` that may differ within a web: the task or word tag, and the tag.
const VARYING_OPERANDS: [u32; 2] = [0, 2];

/// The type in which a merge carries a field.
pub(in crate::escape) fn merged_type<'ir>(field: &Field<'ir>, module: Module<'ir>) -> Option<Type<'ir>> {
    let exact = field.ty.filter(|&ty| keeps_every_bit(ty, module));
    exact.or_else(|| (field.is_whole && field.size() <= 16).then(|| module.int_type(8 * field.size())))
}

/// Whether a load and a store of this type copy all its bytes, as those of `{ i8, i32 }` and `i1` do not.
fn keeps_every_bit<'ir>(ty: Type<'ir>, module: Module<'ir>) -> bool {
    let scalar = ty.scalar();
    match scalar.int_width() {
        Some(bits) => bits.is_multiple_of(8),
        None => {
            scalar.is_pointer() || scalar.is_floating_point() && module.store_size(scalar) == module.alloc_size(scalar)
        }
    }
}

/// What stands for the object of one name.
struct StandIn<'ir> {
    slots: List<Slot<'ir>>,
    /// The slots of [`VARYING_OPERANDS`].
    operands: [Inst<'ir>; 2],
}

impl<'ir> StandIn<'ir> {
    fn allocas(&self) -> impl Iterator<Item = (Inst<'ir>, Type<'ir>)> {
        let all = self.slots.iter().map(|slot| slot.alloca).chain(self.operands);
        all.filter_map(|alloca| Some((alloca, alloca.allocated_type()?)))
    }

    fn operand(&self, index: usize, here: Builder<'ir>) -> Value<'ir> {
        let alloca = self.operands[index];
        here.load(alloca.allocated_type().expect("it is an alloca"), alloca.value(), 0).value()
    }
}

pub(super) struct Rebuilder<'r, 'a, 'ir> {
    pub(super) rewriter: &'r mut Rewriter<'a, 'ir>,
    pub(super) sinker: &'r mut Sinker<'ir>,
}

impl<'ir> Rebuilder<'_, '_, 'ir> {
    pub(super) fn rebuild(&mut self, web: &Web<'ir>, layout: &Layout<'ir>) {
        let Some(model) = web.allocations().next() else { return };
        let stand_ins: Vec<StandIn<'ir>> = web.names.iter().map(|_| self.add_stand_in(model, layout)).collect();
        // These come first, as a store into one name's slots may be where another name escapes.
        for (name, stand_in) in web.names.iter().zip(&stand_ins) {
            self.serve_escapes(name, stand_in, model);
        }
        // The name that each operand of a merge stands for.
        let mut sources = HandleMap::default();
        for (name, stand_in) in web.names.iter().zip(&stand_ins) {
            sources.extend(name.sites_that_need(Need::Merge).map(|site| ((site.inst, site.operand), stand_in)));
        }
        for (name, stand_in) in web.names.iter().zip(&stand_ins) {
            match name.allocation {
                Some(allocation) => start_with_allocation(allocation, stand_in),
                None => start_with_merge(name.definition, stand_in, &mut self.sinker.last_phis, |operand| {
                    sources.get(&(name.definition, operand)).copied()
                }),
            }
        }
        for (name, stand_in) in web.names.iter().zip(&stand_ins) {
            self.serve_from_slots(name, stand_in, model);
        }
        let dominance = self.rewriter.facts.dominance();
        for (name, stand_in) in web.names.iter().zip(&stand_ins) {
            for (alloca, _) in stand_in.allocas().filter(|&(alloca, ty)| is_promotable(alloca, ty)) {
                dominance.promote(alloca, name.definition.block(), &mut self.rewriter.facts.order, self.rewriter.cx);
            }
        }
        for name in &web.names {
            let unserved = name.uses.sites.iter().zip(&name.served_by).filter(|(_, place)| place.is_none());
            erase_derived_pointers(unserved.map(|(site, _)| site), self.rewriter.cx);
            match name.allocation {
                Some(_) => drop(self.rewriter.replaced.insert(name.definition)),
                None => self.rewriter.cx.erase(name.definition),
            }
        }
    }

    fn add_stand_in(&self, model: Allocation<'ir>, layout: &Layout<'ir>) -> StandIn<'ir> {
        let prologue = prologue(self.rewriter.facts.function);
        let slot = |&field: &Field<'ir>| {
            let ty = merged_type(&field, self.rewriter.cx.module())
                .unwrap_or_else(|| bytes_type(field.size(), self.rewriter.cx));
            Slot { field, alloca: prologue.alloca(ty, None), ty }
        };
        let operands = VARYING_OPERANDS.map(|index| prologue.alloca(model.call.operand(index).ty(), None));
        StandIn { slots: layout.fields().map(slot).collect(), operands }
    }

    /// Builds the name's objects, and gives them to the uses that they dominate.
    fn serve_escapes(&mut self, name: &Name<'ir>, stand_in: &StandIn<'ir>, model: Allocation<'ir>) {
        let objects: List<Value<'ir>> =
            name.places.iter().map(|&place| self.build(name, stand_in, model, place)).collect();
        let mut derived = HandleMap::default();
        for (site, &served_by) in name.uses.sites.iter().zip(&name.served_by) {
            if let Some(place) = served_by
                && site.parent.is_none_or(|parent| name.served_by[parent as usize].is_none())
            {
                site.inst
                    .set_operand(site.operand, derive_again(name, site.parent, place, objects[place], &mut derived));
            }
        }
    }

    fn serve_from_slots(&mut self, name: &Name<'ir>, stand_in: &StandIn<'ir>, model: Allocation<'ir>) {
        for (site, _) in name.uses.sites.iter().zip(&name.served_by).filter(|(_, place)| place.is_none()) {
            match site.role {
                _ if site.inst.is_erased() => {}
                Role::Load | Role::Store | Role::Fill | Role::Transfer => {
                    self.rewriter.redirect(site, &stand_in.slots, |_| false)
                }
                Role::Typeof => {
                    replace_by_pointer(site.inst, stand_in.operand(1, Builder::before(site.inst)), self.rewriter.cx)
                }
                Role::WordTest => {
                    let question = site.inst.as_call().expect("only a call tests a word");
                    answer(question, stand_in.operand(0, Builder::before(site.inst)), self.rewriter.cx)
                }
                _ => self.rewriter.detach(site, model),
            }
        }
    }

    /// A new object before `place`, with the fields that the slots have there.
    fn build(
        &mut self,
        name: &Name<'ir>,
        stand_in: &StandIn<'ir>,
        model: Allocation<'ir>,
        place: Inst<'ir>,
    ) -> Value<'ir> {
        let (module, original) = (self.rewriter.cx.module(), name.allocation.unwrap_or(model).call);
        let here = Builder::before(place).with_location(original.location());
        let operands = [0, 1].map(|index| stand_in.operand(index, here));
        let object = here.copy(original.inst());
        VARYING_OPERANDS.into_iter().zip(operands).for_each(|(index, operand)| object.set_operand(index, operand));
        object.take_name(original.value());
        let start = here.to_address_space(object.value(), address_space::DERIVED);
        let object_alignment = model.alignment().max(module.pointer_size(0).into());
        for Slot { field, alloca, ty } in &stand_in.slots {
            let address = if field.start == 0 { start } else { here.offset_bytes(start, field.start.into()) };
            let alignment = kept_alignment(field.start, object_alignment);
            if merged_type(field, module).is_some() {
                let store = here.store(here.load(*ty, alloca.value(), 0).value(), address, alignment);
                if field.has_reference {
                    store.set_ordering(Ordering::Unordered);
                }
            } else if let Some(copy) =
                module.llvm_intrinsic(LlvmIntrinsic::Memcpy, &[address.ty(), alloca.ty(), module.int_type(64)])
            {
                here.call(copy, &[address, alloca.value(), module.int(64, field.size().into()), module.int(1, 0)]);
            }
        }
        // Its own uses may let it live on the stack, though the others did not.
        self.sinker.settled.insert(object);
        let call = object.as_call().expect("it is a copy of a call");
        self.rewriter.worklist.add(Allocation { call, is_memory: false });
        here.to_address_space(object.value(), name.definition.ty().address_space().unwrap_or_default())
    }
}

fn start_with_allocation<'ir>(allocation: Allocation<'ir>, stand_in: &StandIn<'ir>) {
    let here = Builder::before(allocation.call.inst());
    let module = here.module();
    for (index, alloca) in VARYING_OPERANDS.into_iter().zip(stand_in.operands) {
        here.store(allocation.call.operand(index), alloca.value(), 0);
    }
    for slot in &stand_in.slots {
        let is_undefined = allocation.contents() == Contents::Uninitialised && !slot.field.has_reference;
        if merged_type(&slot.field, module).is_some() {
            here.store(if is_undefined { slot.ty.undef() } else { slot.ty.null() }, slot.alloca.value(), 0);
        } else if !is_undefined {
            here.memset(slot.alloca.value(), module.int(8, 0), module.int(64, slot.field.size().into()), 0);
        }
    }
}

/// Merges each slot as the pointer was merged. `source` is `None` for an undefined operand.
fn start_with_merge<'a, 'ir: 'a>(
    merge: Inst<'ir>,
    stand_in: &StandIn<'ir>,
    last_phis: &mut HandleMap<Block<'ir>, Inst<'ir>>,
    source: impl Fn(u32) -> Option<&'a StandIn<'ir>>,
) {
    // All slots are read before any is written, since a merge may be its own operand.
    let read = |operand: u32, here: Builder<'ir>| -> List<Value<'ir>> {
        match source(operand) {
            Some(source) => source.allocas().map(|(alloca, ty)| here.load(ty, alloca.value(), 0).value()).collect(),
            None => stand_in.allocas().map(|(_, ty)| ty.null()).collect(),
        }
    };
    let (values, after): (List<Value<'ir>>, _) = match merge.as_phi() {
        Some(pointer) => {
            let last = last_phis.entry(merge.block()).or_insert(merge);
            let from = if last.is_erased() { merge } else { *last };
            let mut following = std::iter::successors(Some(from), |inst| inst.next());
            let first = following.find(|inst| inst.kind() != Kind::Phi).expect("a block has a terminator");
            let phis: List<_> =
                stand_in.allocas().map(|(_, ty)| Builder::before(first).with_location(None).phi(ty)).collect();
            *last = first.previous().expect("there are phis");
            let mut read_in = HandleMap::default();
            for (operand, (_, from)) in (0..).zip(pointer.incoming()) {
                let values = read_in.entry(from).or_insert_with(|| read(operand, Builder::before(from.terminator())));
                phis.iter().zip(values.iter()).for_each(|(phi, &value)| phi.add_incoming(value, from));
            }
            let is_pad = matches!(first.kind(), Kind::LandingPad | Kind::CatchPad | Kind::CleanupPad);
            let after = if is_pad { Builder::after(first) } else { Builder::before(first) };
            (phis.iter().map(|phi| phi.value()).collect(), after.with_location(merge.location()))
        }
        None => {
            let here = Builder::before(merge);
            let choices = read(1, here).into_iter().zip(read(2, here));
            (
                choices.map(|(then, otherwise)| here.select(merge.operand(0), then, otherwise)).collect(),
                Builder::after(merge),
            )
        }
    };
    for ((alloca, _), value) in stand_in.allocas().zip(values) {
        after.store(value, alloca.value(), 0);
    }
}

/// Repeats, for the object that is built at a place, the casts and GEPs that come before that place.
fn derive_again<'ir>(
    name: &Name<'ir>,
    site: Option<u32>,
    place: usize,
    object: Value<'ir>,
    derived: &mut HandleMap<(u32, usize), Value<'ir>>,
) -> Value<'ir> {
    let chain = std::iter::successors(site, |&index| name.uses.sites[index as usize].parent);
    let missing: List<u32> = chain.take_while(|&index| !derived.contains_key(&(index, place))).collect();
    let known = missing.last().map_or(site, |&index| name.uses.sites[index as usize].parent);
    let mut pointer = known.map_or(object, |index| derived[&(index, place)]);
    for index in missing.into_iter().rev() {
        let original = &name.uses.sites[index as usize];
        let copy = Builder::before(name.places[place]).copy(original.inst);
        copy.set_operand(original.operand, pointer);
        pointer = copy.value();
        derived.insert((index, place), pointer);
    }
    pointer
}

fn is_promotable<'ir>(alloca: Inst<'ir>, ty: Type<'ir>) -> bool {
    alloca.users().all(|user| match user.kind() {
        Kind::Load => user.ty() == ty,
        Kind::Store => user.operand(0).ty() == ty,
        _ => false,
    })
}

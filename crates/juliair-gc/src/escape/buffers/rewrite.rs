//! Giving a buffer stack memory, and copying it to the heap where it is thrown.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::ir::{Builder, Call, HandleMap, Inst, IntPredicate, Kind, List, LlvmIntrinsic, Module, Value};

use super::runtime::JuliasRuntime;
use super::source::Source;
use super::uses::{Name, Uses};
use crate::contract::flows::merged_operands;
use crate::contract::immutability::allow_writes;
use crate::escape::alloc_opt::{prologue, redeclare};
use crate::escape::allocation::MEMORY_DATA_OFFSET;
use crate::escape::analysis::{Role, Site, Via};
use crate::escape::choice::{empty_twin, fork, join};

/// What the heap gives the elements of a small `Memory`.
const ALIGNMENT: u64 = 16;

pub(super) struct Move<'ir> {
    pub(super) call: Call<'ir>,
    pub(super) source: Source<'ir>,
    pub(super) uses: Uses<'ir>,
    /// Where a name is copied to the heap.
    pub(super) copies: List<(usize, Inst<'ir>)>,
    /// The bytes of stack for the elements.
    pub(super) capacity: u32,
}

/// What stands for one name.
#[derive(Clone, Copy)]
struct StandIn<'ir> {
    is_on_stack: Value<'ir>,
    /// A derived pointer to the header.
    header: Value<'ir>,
    /// The buffer if it is on the heap. Otherwise a `Memory`'s type, or the `String` that has its elements.
    owner: Value<'ir>,
}

/// The stack memory of a buffer.
#[derive(Clone, Copy)]
struct Storage<'ir> {
    header: Value<'ir>,
    elements: Value<'ir>,
    /// A variable with the bytes of elements that are in use.
    size: Value<'ir>,
}

impl<'ir> Move<'ir> {
    pub(super) fn carry_out(&self, runtime: &JuliasRuntime<'ir>, cx: &PassContext<'ir>) {
        let storage = self.add_storage(cx.module());
        let first = self.replace_source(storage, runtime, cx);
        let stand_ins = self.follow_merges(first);
        for &(name, place) in &self.copies {
            self.copy_to_heap(name, place, stand_ins[name], storage, runtime, cx);
        }
        for (name, stand_in) in self.uses.names.iter().zip(&stand_ins) {
            self.redirect(name, *stand_in, storage, cx);
        }
        for &(name, conversion) in &self.uses.conversions {
            self.convert(conversion, stand_ins[name], storage, runtime, cx);
        }
        self.call.replace_uses_with(first.owner);
        cx.erase(self.call.inst());
    }

    fn add_storage(&self, module: Module<'ir>) -> Storage<'ir> {
        let here = prologue(self.call.function());
        let element = if self.uses.holds_references { module.pointer_type(TRACKED) } else { module.int_type(64) };
        let array = |element, bytes: u32| {
            let stride = module.alloc_size(element).expect("it is a scalar");
            let alloca = here.alloca(element.array(u64::from(bytes).div_ceil(stride)), None);
            alloca.set_alignment(ALIGNMENT);
            here.to_address_space(alloca.value(), 0)
        };
        let elements = array(element, self.capacity).named("buffer");
        let is_whole = matches!(self.source, Source::Object { .. });
        let header = if is_whole { elements } else { array(module.int_type(64), MEMORY_DATA_OFFSET) };
        Storage { header, elements, size: here.alloca(module.size_type(), None).value() }
    }

    fn replace_source(
        &self,
        storage: Storage<'ir>,
        runtime: &JuliasRuntime<'ir>,
        cx: &PassContext<'ir>,
    ) -> StandIn<'ir> {
        let (module, call) = (cx.module(), self.call.inst());
        let capacity = module.size_type().constant(self.capacity.into());
        let on_stack = |owner: Value<'ir>, size: Value<'ir>, here: Builder<'ir>| {
            // Julia may read elements that it has not written, and LLVM must not take those for undefined.
            let zeroed = if matches!(self.source, Source::Object { .. }) { size } else { capacity };
            here.memset(storage.elements, module.int(8, 0), zeroed, ALIGNMENT);
            here.store(size, storage.size, 0);
            let header = here.to_address_space(storage.header, DERIVED);
            StandIn { is_on_stack: module.int(1, 1), header, owner: here.to_address_space(owner, TRACKED) }
        };
        let (bytes, owner) = match self.source {
            Source::ConstantMemory { ty, .. } => return on_stack(ty, capacity, Builder::before(call)),
            Source::StringMemory { string } => {
                let here = Builder::before(call);
                let start = here.to_address_space(string, DERIVED);
                here.store(here.load(module.size_type(), start, 0).value(), storage.header, 0);
                let data = here.offset_bytes(runtime.address_of(start, here), module.pointer_size(0).into());
                here.store(data, data_pointer_in(storage.header, here), 0);
                return on_stack(string, capacity, here);
            }
            Source::Memory { bytes, ty } => (bytes, ty),
            Source::Object { bytes } => (bytes, self.call.ty().null()),
        };
        let is_on_stack = Builder::before(call).icmp(IntPredicate::Ule, bytes, capacity);
        let arms = fork(is_on_stack, call, cx);
        let [small, large] = arms.map(Builder::before);
        let stack = on_stack(owner, bytes, small);
        if matches!(self.source, Source::Memory { .. }) {
            small.store(storage.elements, data_pointer_in(storage.header, small), 0);
        }
        let object = large.copy(call).value();
        let header = join(arms, [stack.header, large.to_address_space(object, DERIVED)]);
        StandIn { is_on_stack, header, owner: join(arms, [stack.owner, object]) }
    }

    /// Gives each merge two more, which choose as it does.
    fn follow_merges(&self, first: StandIn<'ir>) -> List<StandIn<'ir>> {
        let merges = || self.uses.names[1..].iter().filter_map(|name| name.value.as_inst());
        let twins = |merge: Inst<'ir>| {
            let [is_on_stack, header] = [first.is_on_stack, first.header].map(|it| empty_twin(merge, it.ty()).value());
            StandIn { is_on_stack, header, owner: merge.value() }
        };
        let stand_ins: List<_> = std::iter::once(first).chain(merges().map(twins)).collect();
        for (merge, twins) in merges().zip(&stand_ins[1..]) {
            let mut headers = HandleMap::default();
            for (index, operand) in (u32::from(merge.kind() == Kind::Select)..).zip(merged_operands(merge)) {
                let (is_on_stack, header) = match self.uses.names.iter().position(|name| name.value == operand) {
                    Some(name) => (stand_ins[name].is_on_stack, stand_ins[name].header),
                    None => {
                        let from = merge.as_phi().and_then(|phi| phi.incoming_block(index));
                        let place = from
                            .map_or(twins.header.as_inst(), |block| Some(block.terminator()))
                            .expect("it is a merge");
                        let cast = || Builder::before(place).to_address_space(operand, DERIVED);
                        (first.is_on_stack.ty().null(), *headers.entry((place, operand)).or_insert_with(cast))
                    }
                };
                for (twin, input) in [(twins.is_on_stack, is_on_stack), (twins.header, header)] {
                    twin.as_inst().expect("it is a merge").set_operand(index, input);
                }
            }
        }
        stand_ins
    }

    /// Gives the uses of a name from `place` on a buffer on the heap.
    fn copy_to_heap(
        &self,
        name: usize,
        place: Inst<'ir>,
        stand_in: StandIn<'ir>,
        storage: Storage<'ir>,
        runtime: &JuliasRuntime<'ir>,
        cx: &PassContext<'ir>,
    ) {
        let (module, rest) = (cx.module(), std::iter::successors(Some(place), |inst| inst.next()).collect::<Vec<_>>());
        let arms = fork(stand_in.is_on_stack, place, cx);
        let here = Builder::before(arms[0]);
        let (copy, elements) = if matches!(self.source, Source::StringMemory { .. }) {
            (runtime.memory_of_string(stand_in.owner, here), storage.elements)
        } else {
            let copy = runtime.memory(stand_in.owner, here.load(module.size_type(), storage.header, 0).value(), here);
            let elements = data_pointer_in(here.to_address_space(copy, DERIVED), here);
            let elements = here.load(storage.elements.ty(), elements, 0).value();
            self.copy_elements(elements, storage, here);
            (copy, elements)
        };
        let [object, elements] =
            [[copy, stand_in.owner], [elements, storage.elements]].map(|values| join(arms, values));
        for (_, site) in
            self.uses.throws.iter().filter(|(its, site)| *its == name && site.inst.block() == place.block())
        {
            let space = site.inst.operand(site.operand).ty().address_space().unwrap_or(TRACKED);
            site.inst.set_operand(site.operand, Builder::before(site.inst).to_address_space(object, space));
        }
        for inst in rest.into_iter().filter(|_| self.capacity > 0) {
            let is_barrier = inst.as_call().and_then(Call::intrinsic).is_some_and(|it| it.is_write_barrier());
            let handed_on = inst.as_call().map_or(u32::from(inst.kind() == Kind::Store), Call::argument_count);
            for (index, operand) in (0..handed_on).zip(inst.operands()) {
                if is_barrier && operand == self.uses.names[name].value {
                    inst.set_operand(index, object);
                } else if is_rebased(operand) {
                    inst.set_operand(index, self.rebase(operand, storage.elements, elements, Builder::before(inst)));
                }
            }
        }
    }

    fn copy_elements(&self, to: Value<'ir>, storage: Storage<'ir>, here: Builder<'ir>) {
        let module = here.module();
        let size = here.load(module.size_type(), storage.size, 0).value();
        let copy = module.llvm_intrinsic(LlvmIntrinsic::Memcpy, &[to.ty(), storage.elements.ty(), size.ty()]);
        here.call(copy.expect("these are its overloads"), &[to, storage.elements, size, module.int(1, 0)]);
    }

    /// `pointer`, or its counterpart in `new` if it points into `old`.
    fn rebase(&self, pointer: Value<'ir>, old: Value<'ir>, new: Value<'ir>, here: Builder<'ir>) -> Value<'ir> {
        let module = here.module();
        let [address, start] = [pointer, old].map(|it| here.cast(Kind::PtrToInt, it, module.size_type()));
        let offset = here.binary(Kind::Sub, address, start);
        let is_inside = here.icmp(IntPredicate::Ule, offset, offset.ty().constant(self.capacity.into()));
        here.select(is_inside, here.gep(module.int_type(8), new, &[offset]), pointer)
    }

    /// Sends the accesses of a name to its header. Those of its elements go there by the data pointer.
    fn redirect(&self, name: &Name<'ir>, stand_in: StandIn<'ir>, storage: Storage<'ir>, cx: &PassContext<'ir>) {
        for site in name.sites.iter().filter(|site| !site.inst.is_erased()) {
            match site.role {
                Role::Hint => cx.erase(site.inst),
                Role::Barrier if site.operand == 0 => cx.erase(site.inst),
                Role::Owner | Role::Preserve | Role::Roots => {
                    let space = site.inst.operand(site.operand).ty().address_space().unwrap_or(TRACKED);
                    site.inst
                        .set_operand(site.operand, Builder::before(site.inst).to_address_space(stand_in.owner, space));
                }
                Role::Load | Role::Store | Role::Modify | Role::Fill | Role::Transfer => {
                    allow_writes(site.inst);
                    if site.parent.is_none() {
                        site.inst.set_operand(site.operand, stand_in.header);
                        site.inst.as_call().into_iter().for_each(redeclare);
                    }
                }
                Role::Address => {
                    for data in site.inst.users().filter_map(Value::as_inst) {
                        let offset = data.gep_constant_offset(cx.module()).expect("the survey has seen it");
                        let offset = offset - i64::from(MEMORY_DATA_OFFSET);
                        data.replace_uses_with(Builder::before(data).offset_bytes(storage.elements, offset));
                        cx.erase(data);
                    }
                    cx.erase(site.inst);
                }
                _ => {}
            }
        }
        let is_header = |site: &&Site<'ir>| {
            site.role == Role::Derives && site.parent.is_none() && site.inst.ty() == stand_in.header.ty()
        };
        for cast in name.sites.iter().filter(is_header) {
            cast.inst.replace_uses_with(stand_in.header);
            cx.erase(cast.inst);
        }
        if self.uses.names.len() == 1 && matches!(self.source, Source::ConstantMemory { .. }) {
            untie_elements(name);
        }
    }

    /// Makes a `String` of the elements, where `conversion` made one of the buffer.
    fn convert(
        &self,
        conversion: Call<'ir>,
        stand_in: StandIn<'ir>,
        storage: Storage<'ir>,
        runtime: &JuliasRuntime<'ir>,
        cx: &PassContext<'ir>,
    ) {
        let length = conversion.operand(1);
        let arms = fork(stand_in.is_on_stack, conversion.inst(), cx);
        let original = |memory: Value<'ir>, here: Builder<'ir>| {
            let copy = here.copy(conversion.inst());
            copy.set_operand(0, memory);
            copy.value()
        };
        let here = Builder::before(arms[0]);
        let string = if matches!(self.source, Source::StringMemory { .. }) {
            // Only the runtime knows whether a `String` can be shortened.
            let is_whole = here.icmp(IntPredicate::Eq, length, here.load(length.ty(), storage.header, 0).value());
            let inner = fork(is_whole, arms[0], cx);
            let part = Builder::before(inner[1]);
            join(inner, [stand_in.owner, original(runtime.memory_of_string(stand_in.owner, part), part)])
        } else {
            runtime.string(storage.elements, length, here)
        };
        conversion.replace_uses_with(join(arms, [string, original(stand_in.owner, Builder::before(arms[1]))]));
        cx.erase(conversion.inst());
    }
}

fn data_pointer_in<'ir>(header: Value<'ir>, here: Builder<'ir>) -> Value<'ir> {
    here.offset_bytes(header, here.module().pointer_size(0).into())
}

/// Whether a block that throws the buffer hands on the counterpart of `pointer` in the copy. It is asked before any pointer
/// leads to the buffer's own `alloca`.
pub(super) fn is_rebased(pointer: Value<'_>) -> bool {
    if !pointer.ty().is_pointer() || pointer.ty().address_space() != Some(0) {
        return false;
    }
    let origin = pointer.underlying_object();
    match origin.as_call() {
        Some(call) => call.intrinsic() != Some(Intrinsic::GetPgcstack),
        None => origin.kind().is_instruction() && origin.kind() != Kind::Alloca,
    }
}

/// Has the accesses of elements that are surely on the stack do without `julia.gc_loaded`, so that LLVM can promote them.
fn untie_elements<'ir>(name: &Name<'ir>) {
    let mut pointers: HandleMap<usize, Value<'ir>> = HandleMap::default();
    for (index, site) in name.sites.iter().enumerate().filter(|(_, site)| !site.inst.is_erased()) {
        let pointer = site.parent.and_then(|parent| pointers.get(&(parent as usize))).copied();
        match (site.role, pointer.filter(|_| site.via == Via::Owner)) {
            (Role::Owner, _) => drop(pointers.insert(index, site.inst.operand(1))),
            (Role::Derives, Some(pointer)) if site.inst.kind() == Kind::Gep => {
                let gep = Builder::before(site.inst).copy_as(site.inst, pointer.ty());
                gep.set_operand(0, pointer);
                pointers.insert(index, gep.value());
            }
            (Role::Load | Role::Store | Role::Modify | Role::Fill | Role::Transfer, Some(pointer)) => {
                site.inst.set_operand(site.operand, pointer);
                site.inst.as_call().into_iter().for_each(redeclare);
            }
            _ => {}
        }
    }
}

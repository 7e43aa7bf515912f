//! Moving a whole object to the stack, and the shapes that each dialect gives stack slots.

use juliair_core::PassContext;
use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::ir::{Attr, Builder, Call, Function, Inst, Kind, List, LlvmIntrinsic, Place, TailKind, Type, Value};

use super::inline_memory;
use super::rewrite::Rewriter;
use super::rewrite::{erase_derived_pointers, replace_by_pointer};
use crate::escape::allocation::{Allocation, Contents};
use crate::escape::analysis::{EscapeAnalysis, Role, Site, Via};

/// What the heap gives every object of more than a word.
pub(super) const HEAP_ALIGNMENT: u64 = 16;
const CHUNK_BYTES: u32 = 8;
/// SROA makes a store of each element of an array that is stored, and `instcombine` is quadratic in those.
const LARGEST_STORE: u64 = 512;

/// Where a function's next stack slots go: before its first instruction, without a location.
pub(in crate::escape) fn prologue(function: Function<'_>) -> Builder<'_> {
    Builder::at_start(function.entry().expect("a pass runs on functions that have a body"))
}

/// The type of a slot for `size` bytes that hold no reference.
pub(super) fn bytes_type<'ir>(size: u32, cx: &PassContext<'ir>) -> Type<'ir> {
    let module = cx.module();
    if cx.has(Behaviour::STACK_OBJECTS_ARE_CHUNKED) {
        let chunk = module.int_type(8 * CHUNK_BYTES);
        if size <= CHUNK_BYTES { chunk } else { chunk.array(size.div_ceil(CHUNK_BYTES).into()) }
    } else if module.is_legal_integer(8 * u64::from(size)) {
        module.int_type(8 * size)
    } else {
        module.int_type(8).array(size.into())
    }
}

/// Gives a slot of type `ty` what the allocator would have left in it, where the allocation is.
pub(super) fn initialise<'ir>(
    slot: Inst<'ir>,
    ty: Type<'ir>,
    allocation: Allocation<'ir>,
    cx: &PassContext<'ir>,
) -> Option<Inst<'ir>> {
    let (module, contents) = (cx.module(), allocation.contents());
    let here = Builder::before(allocation.call.inst());
    if contents == Contents::Uninitialised
        || contents != Contents::Zeroed && !cx.has(Behaviour::STACK_OBJECTS_ARE_INITIALISED)
    {
        None
    } else if cx.has(Behaviour::STACK_OBJECTS_ARE_CHUNKED) || module.alloc_size(ty)? > LARGEST_STORE {
        let size = module.int(64, module.alloc_size(ty)?.cast_signed());
        Some(here.memset(slot.value(), module.int(8, 0), size, slot.alignment()).inst())
    } else {
        let value = if contents == Contents::Arbitrary { here.freeze(ty.undef()) } else { ty.null() };
        Some(here.store(value, slot.value(), slot.alignment().min(module.alignment_of(ty))))
    }
}

/// The alignment that an access says its pointer has.
pub(super) fn assumed_alignment(site: &Site<'_>) -> u64 {
    match site.inst.as_call() {
        Some(call) => call.attribute(Place::Parameter(site.operand), Attr::Align).map_or(1, |align| align.number()),
        None => site.inst.alignment(),
    }
}

pub(super) fn make_volatile(access: Inst<'_>) {
    match access.as_call() {
        Some(call) => call.set_operand(3, call.operand(3).ty().constant(1)),
        None => access.set_volatile(true),
    }
}

impl<'ir> Rewriter<'_, 'ir> {
    pub(super) fn move_to_stack(
        &mut self,
        allocation: Allocation<'ir>,
        size: u32,
        uses: &EscapeAnalysis<'ir>,
        as_references: bool,
    ) {
        let cx = self.cx;
        let lifetime = self.facts.lifetime(allocation, uses);
        let is_volatile = self.facts.must_be_volatile(allocation, uses);
        let has_raw_address = uses.with_role(Role::Address).next().is_some() || allocation.is_memory;
        // Each object has an address of its own.
        let size = size.max(has_raw_address.into());
        let (slot, ty) = self.add_slot(allocation, size, uses, as_references);
        lifetime.mark(slot, size, &mut self.facts.budget);
        if has_raw_address {
            self.facts.limits().forbid_tail_calls();
            self.publish_slot(slot, allocation.call.inst());
        }
        slot.copy_custom_metadata(allocation.call.inst());
        let clearing = if size == 0 { None } else { initialise(slot, ty, allocation, cx) };
        slot.take_name(allocation.call.value());
        if cx.has(Behaviour::STACK_OBJECTS_ARE_CHUNKED) {
            slot.set_location(allocation.call.location());
        }

        // The stack pointer that each site's result stands for.
        let mut results: List<Value<'ir>> = List::with_capacity(uses.sites.len());
        for site in &uses.sites {
            let mut pointer = site.parent.map_or(slot.value(), |parent| results[parent as usize]);
            match site.role {
                _ if site.via != Via::Object || site.inst.is_erased() => {}
                Role::Derives if site.inst.kind() == Kind::Gep => {
                    let gep = Builder::before(site.inst).copy_as(site.inst, pointer.ty());
                    gep.set_operand(0, pointer);
                    gep.take_name(site.inst.value());
                    pointer = gep.value();
                }
                Role::Load | Role::Store | Role::Modify | Role::Fill | Role::Transfer => {
                    site.inst.set_operand(site.operand, pointer);
                    site.inst.as_call().into_iter().for_each(redeclare);
                }
                Role::Address if pointer == slot.value() => {
                    let space = site.inst.ty().address_space().unwrap_or_default();
                    replace_by_pointer(site.inst, Builder::after(slot).to_address_space(pointer, space), cx);
                }
                Role::Address => replace_by_pointer(site.inst, pointer, cx),
                // Such a use keeps LLVM from promoting the slot, whose references are then roots.
                Role::Preserve | Role::Roots if as_references => site.inst.set_operand(site.operand, slot.value()),
                _ => self.detach(site, allocation),
            }
            if is_volatile && matches!(site.role, Role::Load | Role::Store | Role::Modify | Role::Fill | Role::Transfer)
            {
                make_volatile(site.inst);
            }
            results.push(pointer);
        }
        erase_derived_pointers(uses.sites.iter(), cx);
        if allocation.is_memory {
            inline_memory::write_header(allocation, slot, clearing, cx);
        }
    }

    /// The slot, and the type of all of it.
    fn add_slot(
        &self,
        allocation: Allocation<'ir>,
        size: u32,
        uses: &EscapeAnalysis<'ir>,
        as_references: bool,
    ) -> (Inst<'ir>, Type<'ir>) {
        let (module, prologue) = (self.cx.module(), prologue(self.facts.function));
        if size == 0 {
            return (prologue.alloca(module.int_type(8), Some(module.int(64, 0))), module.int_type(8).array(0));
        }
        let (slot, ty) = if as_references {
            let reference = module.pointer_type(address_space::TRACKED);
            let count = size.div_ceil(module.pointer_size(address_space::TRACKED));
            (prologue.alloca(reference, Some(module.int(64, count.into()))), reference.array(count.into()))
        } else {
            let ty = bytes_type(size, self.cx);
            (prologue.alloca(ty, None), ty)
        };
        let usual = match size {
            _ if self.cx.has(Behaviour::STACK_OBJECTS_ARE_CHUNKED) => HEAP_ALIGNMENT,
            1 => 1,
            _ => HEAP_ALIGNMENT.min((u64::from(size) + 1).next_power_of_two()),
        };
        slot.set_alignment(uses.sites.iter().map(assumed_alignment).fold(usual.max(allocation.alignment()), u64::max));
        (slot, ty)
    }

    /// Lets any call reach a slot whose writes through a raw address cannot be made volatile, and a `longjmp` may jump
    /// over. LLVM would otherwise delete them.
    fn publish_slot(&mut self, slot: Inst<'ir>, allocation: Inst<'ir>) {
        let (limits, order) = self.facts.limits_and_order();
        if limits.may_precede_second_return(allocation, order) {
            let scratch = prologue(self.facts.function).alloca(slot.ty(), None);
            Builder::before(allocation).store(slot.value(), scratch.value(), 0).set_volatile(true);
        }
    }
}

/// Makes a memory intrinsic call the overload for its present operands.
pub(crate) fn redeclare(call: Call<'_>) {
    let Some(intrinsic) = call.llvm_intrinsic() else { return };
    let [target, source, length] = [0, 1, 2].map(|index| call.operand(index).ty());
    let is_fill = matches!(intrinsic, LlvmIntrinsic::Memset | LlvmIntrinsic::MemsetInline);
    let overloads: &[Type<'_>] = if is_fill { &[target, length] } else { &[target, source, length] };
    if let Some(callee) = call.function().module().llvm_intrinsic(intrinsic, overloads) {
        call.set_callee(callee);
    }
    if call.tail_kind() != TailKind::NoTail {
        call.set_tail_kind(TailKind::None);
    }
}

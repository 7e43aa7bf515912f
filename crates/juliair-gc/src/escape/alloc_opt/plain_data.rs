//! Telling numbers from references that travel as bytes.
//!
//! Julia copies a struct that holds references with `memcpy`, which LLVM may turn into integer
//! loads and stores. In a heap object those bytes keep their targets alive, and in a slot they do
//! not. So a write waits in a slot only if what it writes is known to be no reference.

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{HandleSet, Inst, IntPredicate, Kind, List, LlvmIntrinsic, MetadataKind, Module, Value};

use crate::contract::calls::is_safepoint;
use crate::contract::copies::{Bytes, copied_from, is_stored_reference};
use crate::contract::immutability::{is_in_class, is_of_array_header, is_of_mutable_object, is_typed_by_julia};
use crate::contract::pointers::split_offset;
use crate::contract::references::{holds_gc_pointer, is_gc_pointer};
use crate::escape::allocation::Allocation;
use crate::escape::analysis::{EscapeAnalysis, Role, Site};

const MOST_VALUES: usize = 32;
const MOST_INSTRUCTIONS: usize = 256;

/// Whether the object may be given references as bytes, and give them back after a safepoint.
pub(super) fn may_keep_copied_references<'ir>(
    allocation: Allocation<'ir>,
    uses: &EscapeAnalysis<'ir>,
    cx: &PassContext<'ir>,
) -> bool {
    let (module, function) = (cx.module(), allocation.call.function());
    let word = u64::from(module.pointer_size(0));
    // Julia loads and stores a number with the type of its field, and a custom runtime's numbers are numbers.
    let may_be_copy =
        |site: &Site<'ir>| !is_typed_by_julia(site.inst) && cx.has(Behaviour::INTEGERS_MAY_COPY_REFERENCES);
    let brings_references = |site: &&Site<'ir>| match site.role {
        Role::Transfer if site.operand == 0 => {
            site.inst.operand(2).as_u64().is_none_or(|length| length >= word)
                && !is_plain_memory(site.inst.operand(1))
                && copied_from(site.inst.operand(1), function, cx) != Bytes::Harmless
        }
        Role::Store => may_be_copy(site) && !writes_plain_data(site, module),
        _ => false,
    };
    let Some(write) = uses.sites.iter().find(brings_references) else { return false };
    // Julia starts a mutable object by storing null to each reference, so those are seen with their type.
    let is_mutable = |site: &Site<'ir>| {
        site.role == Role::Address && is_typed_by_julia(write.inst) || is_of_mutable_object(site.inst)
    };
    if uses.sites.iter().any(is_mutable) {
        return false;
    }
    let takes_them_out = |site: &&Site<'ir>| match site.role {
        Role::Transfer => site.operand == 1,
        Role::Load => {
            let is_stored =
                || site.inst.users().any(|user| matches!(user.kind(), Kind::Store | Kind::Phi | Kind::Select));
            let is_word = || module.store_size(site.inst.ty()) >= Some(word) && !is_number(site.inst);
            may_be_copy(site) && (holds_gc_pointer(site.inst.ty()) || is_word() && is_stored())
        }
        role => role == Role::Address,
    };
    let mut late: HandleSet<Inst<'ir>> = uses.sites.iter().filter(takes_them_out).map(|site| site.inst).collect();
    let following = std::iter::successors(allocation.call.next(), |inst| inst.next()).take(MOST_INSTRUCTIONS);
    for inst in following.take_while(|&inst| !is_safepoint(inst)) {
        if inst.as_call().is_none_or(|call| call.intrinsic().is_none())
            && !(late.contains(&inst) && inst.kind().is_call() && may_be_stack_references(inst.operand(0)))
        {
            late.remove(&inst);
        }
    }
    !late.is_empty()
}

/// Root placement takes what is copied there from a slot of numbers to be numbers.
fn may_be_stack_references(address: Value<'_>) -> bool {
    let origin = address.underlying_object();
    match origin.as_inst().and_then(Inst::allocated_type) {
        Some(ty) => holds_gc_pointer(ty),
        None => origin.kind().is_instruction() && !is_gc_pointer(origin.ty()),
    }
}

/// Whether a use writes nothing but typed references and bytes that are none.
pub(in crate::escape) fn writes_plain_data<'ir>(site: &Site<'ir>, module: Module<'ir>) -> bool {
    let word = u64::from(module.pointer_size(0));
    match site.role {
        Role::Store => {
            let value = site.inst.operand(0);
            holds_gc_pointer(value.ty())
                || module.store_size(value.ty()).is_some_and(|size| size < word)
                || is_plain(value)
        }
        Role::Transfer if site.operand == 0 => {
            site.inst.operand(2).as_u64().is_some_and(|length| length < word) || is_plain_memory(site.inst.operand(1))
        }
        _ => true,
    }
}

/// [`writes_plain_data`], with what the dialect promises of integers.
pub(in crate::escape) fn writes_no_hidden_reference<'ir>(site: &Site<'ir>, cx: &PassContext<'ir>) -> bool {
    site.role == Role::Store && (!cx.has(Behaviour::INTEGERS_MAY_COPY_REFERENCES) || is_of_array_size(site.inst))
        || writes_plain_data(site, cx.module())
}

fn is_plain(value: Value<'_>) -> bool {
    let mut seen = HandleSet::default();
    let mut pending = List::from_slice(&[value]);
    while let Some(value) = pending.pop() {
        let Some(inst) = value.as_inst().filter(|_| seen.insert(value)) else { continue };
        if seen.len() > MOST_VALUES {
            return false;
        }
        match inst.kind() {
            _ if is_number(inst) => {}
            Kind::Load if !is_plain_memory(inst.operand(0)) && !reads_device_memory(inst) => return false,
            Kind::AtomicRmw | Kind::CmpXchg => return false,
            Kind::Select => pending.extend(inst.operands().skip(1)),
            Kind::Phi | Kind::Freeze | Kind::BitCast | Kind::IntToPtr | Kind::PtrToInt | Kind::Trunc | Kind::ZExt => {
                pending.extend(inst.operands());
            }
            Kind::ExtractValue
            | Kind::InsertValue
            | Kind::ExtractElement
            | Kind::InsertElement
            | Kind::ShuffleVector => {
                pending.extend(inst.operands());
            }
            // LLVM packs and unpacks the parts of a wide copy with these.
            Kind::Or | Kind::And | Kind::Shl | Kind::LShr if inst.ty().int_width() > Some(64) => {
                pending.extend(inst.operands())
            }
            _ => {}
        }
    }
    true
}

/// A copy of a reference is never floating point, has no range, and takes part in no arithmetic.
fn is_number(inst: Inst<'_>) -> bool {
    let computes = |user: Inst<'_>| match user.kind() {
        Kind::Add | Kind::Sub | Kind::Mul | Kind::SDiv | Kind::UDiv | Kind::SiToFp | Kind::UiToFp | Kind::Gep => true,
        Kind::ICmp => !matches!(user.int_predicate(), Some(IntPredicate::Eq | IntPredicate::Ne)),
        _ => false,
    };
    let is_integer = inst.ty().int_width().is_some();
    inst.ty().scalar().is_floating_point()
        || inst.kind() == Kind::Load && !holds_gc_pointer(inst.ty()) && is_of_array_size(inst)
        || is_integer
            && (inst.metadata(MetadataKind::RANGE).is_some() || inst.users().filter_map(Value::as_inst).any(computes))
}

/// Whether a load or store is of a number in the header of an `Array` or a `Memory`. Julia copies a size as a tuple, with no
/// alias class of its own, so another access to the same object in the same block must show what that is.
fn is_of_array_size<'ir>(access: Inst<'ir>) -> bool {
    let module = access.function().module();
    let address_of = |access: Inst<'ir>| access.operand(u32::from(access.kind() == Kind::Store));
    let (object, offset) = split_offset(address_of(access), module);
    let word = i64::from(module.pointer_size(0));
    let class = match offset {
        _ if is_of_array_header(access) => return true,
        0 => "jtbaa_memoryptr",
        _ if offset == 2 * word || offset == 3 * word => "jtbaa_arrayptr",
        _ => return false,
    };
    let nearby = |step: fn(Inst<'ir>) -> Option<Inst<'ir>>| {
        std::iter::successors(step(access), move |&it| step(it)).take(MOST_VALUES)
    };
    let mut accesses =
        nearby(Inst::previous).chain(nearby(Inst::next)).filter(|it| matches!(it.kind(), Kind::Load | Kind::Store));
    module.store_size(if access.kind() == Kind::Load { access.ty() } else { access.operand(0).ty() })
        == Some(word.cast_unsigned())
        && accesses.any(|other| {
            other.metadata(MetadataKind::TBAA).is_some_and(|tag| is_in_class(tag, &[class]))
                && split_offset(address_of(other), module).0 == object
        })
}

/// References on the stack are in slots of their own type, unless they are on their way from one object to another.
fn is_plain_memory(address: Value<'_>) -> bool {
    let object = address.underlying_object();
    match (object.as_inst().and_then(Inst::allocated_type), object.as_global()) {
        (Some(ty), _) => {
            let module = object.as_inst().expect("it is an alloca").function().module();
            !holds_gc_pointer(ty) && !is_copied_from_heap(object) && !is_stored_reference(object, module)
        }
        (_, Some(global)) => global.is_constant_variable(),
        _ => false,
    }
}

/// Whether `load` is from an address space that has neither objects nor the stack, as through a `Core.LLVMPtr`.
fn reads_device_memory(load: Inst<'_>) -> bool {
    let (origin, stack) = (load.operand(0).underlying_object().ty(), load.function().module().alloca_address_space());
    !is_gc_pointer(origin) && origin.address_space().is_some_and(|space| space != 0 && space != stack)
}

/// Whether `slot` is filled by a copy from an object, as one that stands for an object may be.
fn is_copied_from_heap(slot: Value<'_>) -> bool {
    slot.users().filter_map(Value::as_call).take(MOST_VALUES).any(|call| {
        matches!(call.llvm_intrinsic(), Some(LlvmIntrinsic::Memcpy | LlvmIntrinsic::Memmove))
            && call.operand(0) == slot
            && is_gc_pointer(call.operand(1).ty())
    })
}

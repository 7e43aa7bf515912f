//! What an instruction does with a pointer that it is given.

use std::ops::Range;

use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Attr, Call, Inst, Kind, LlvmIntrinsic, MemoryEffects, Module, Place, Type, Value};

use super::calls::{Callee, ROOTS};
use super::lanes::LaneMove;
use super::references::any_scalar;
use super::words::WordOp;

/// One use of a pointer, or of an integer that holds one.
#[derive(Clone, Copy)]
pub(crate) enum PointerUse<'ir> {
    /// The result is the pointer plus a number of bytes, which may be unknown.
    Offsets(Option<i64>),
    /// The result may be the pointer or something else, as that of a phi may.
    Merges,
    /// It neither accesses the memory nor passes the pointer on.
    Ignores,
    /// `llvm.lifetime.start` or `end`, after which the memory is undefined.
    Lifetime,
    /// It loads a value of this type; `is_whole` unless a mask or the like picks the bytes.
    Loads {
        ty: Type<'ir>,
        is_whole: bool,
    },
    /// It writes its operand `value`: surely and at the pointer if it `is_plain`. An exchange also reads.
    Writes {
        value: u32,
        is_plain: bool,
        also_reads: bool,
    },
    /// `memset`.
    Fills,
    /// The target of `memcpy` or `memmove`.
    CopiesTo,
    CopiesFrom,
    /// It is an argument of a call that is none of the above, and that may return it.
    Passes {
        may_write: bool,
    },
    /// The pointer itself is stored by a plain store.
    IsStored,
    /// It is returned as a pointer.
    IsReturned,
    /// Anything else.
    Escapes,
}

impl<'ir> PointerUse<'ir> {
    /// Decodes what `inst` does with its operand `index`.
    pub(crate) fn of(inst: Inst<'ir>, index: u32, module: Module<'ir>) -> Self {
        let exchanges = |value| Self::Writes { value, is_plain: false, also_reads: true };
        match (inst.kind(), index) {
            (Kind::Load, _) => Self::Loads { ty: inst.ty(), is_whole: true },
            (Kind::Store, 1) => Self::Writes { value: 0, is_plain: true, also_reads: false },
            (Kind::Store, _) => Self::IsStored,
            (Kind::Ret, _) if may_hold_address(inst.operand(0).ty()) => Self::IsReturned,
            (Kind::AtomicRmw, 0) => exchanges(1),
            (Kind::CmpXchg, 0) => exchanges(2),
            (Kind::Gep, 0) => Self::Offsets(inst.ty().is_pointer().then(|| inst.gep_constant_offset(module)).flatten()),
            (Kind::BitCast | Kind::AddrSpaceCast | Kind::Freeze | Kind::PtrToInt | Kind::IntToPtr, _) => {
                Self::Offsets(Some(0))
            }
            // The distance between two pointers is no pointer.
            (Kind::Sub, _) if index == 1 || inst.operand(1).kind() == Kind::PtrToInt => Self::Ignores,
            (Kind::Add | Kind::Sub | Kind::And | Kind::Or | Kind::Xor | Kind::Phi | Kind::Select, _)
            | (Kind::InsertElement | Kind::ExtractElement | Kind::ShuffleVector, _)
            | (Kind::InsertValue | Kind::ExtractValue, _) => Self::Merges,
            (Kind::ICmp | Kind::Gep | Kind::Trunc | Kind::LShr | Kind::AShr | Kind::URem | Kind::UDiv, _) => {
                Self::Ignores
            }
            (Kind::Call | Kind::Invoke, _) => Self::of_call(inst.as_call().expect("the kind is a call's"), index),
            _ => Self::Escapes,
        }
    }

    fn of_call(call: Call<'ir>, index: u32) -> Self {
        use LlvmIntrinsic::*;
        let callee = Callee::of(call);
        if index >= call.argument_count() {
            let is_root = call.bundles().any(|bundle| bundle.operand_range().contains(&index) && bundle.tag() == ROOTS);
            return if is_root || callee == Callee::Llvm(Assume) { Self::Ignores } else { Self::Escapes };
        }
        let is = |prefix| call.target().name_starts_with(prefix);
        let writes_lanes = Self::Writes { value: 0, is_plain: false, also_reads: false };
        let loads_lanes = Self::Loads { ty: call.ty(), is_whole: false };
        match (callee, index) {
            (Callee::Llvm(LifetimeStart | LifetimeEnd), _) => Self::Lifetime,
            (Callee::Llvm(Memset | MemsetInline), 0) => Self::Fills,
            (Callee::Llvm(Memcpy | MemcpyInline | Memmove), 0) => Self::CopiesTo,
            (Callee::Llvm(Memcpy | MemcpyInline | Memmove), 1) => Self::CopiesFrom,
            (Callee::Llvm(MaskedStore | MaskedScatter), 1) => writes_lanes,
            (Callee::Llvm(MaskedLoad | MaskedGather), 0) => loads_lanes,
            (Callee::Llvm(InvariantStart | InvariantEnd), _) => Self::Ignores,
            (Callee::Llvm(Other), 0) if is("llvm.memcpy.") || is("llvm.memmove.") => Self::CopiesTo,
            (Callee::Llvm(Other), 1) if is("llvm.memcpy.") || is("llvm.memmove.") => Self::CopiesFrom,
            (Callee::Llvm(Other), 0) if LANE_LOADS.into_iter().any(is) => loads_lanes,
            (Callee::Llvm(Other), 1) if LANE_STORES.into_iter().any(is) => writes_lanes,
            (Callee::Llvm(_), _) if LaneMove::of(call).is_some() => Self::Merges,
            (Callee::Julia(Intrinsic::PointerFromObjref), 0) | (Callee::Julia(Intrinsic::GcLoaded), 1) => {
                Self::Offsets(Some(0))
            }
            (Callee::Julia(Intrinsic::GcPreserveBegin | Intrinsic::GcLoaded), _) => Self::Ignores,
            (Callee::Julia(intrinsic), _) if intrinsic.is_write_barrier() => Self::Ignores,
            _ => {
                let is_promised = |attr| call.attribute(Place::Parameter(index), attr).is_some();
                let may_write = call.memory_effects().contains(MemoryEffects::WRITE_ARGUMENTS)
                    && ![Attr::ReadOnly, Attr::ReadNone, Attr::ByVal].into_iter().any(is_promised);
                Self::Passes { may_write }
            }
        }
    }

    /// The bytes that `inst`, of which this is a use, may access through a pointer at `offset`, if they are known.
    pub(crate) fn bytes(self, inst: Inst<'ir>, offset: Option<i64>, module: Module<'ir>) -> Option<Range<i64>> {
        let length = match self {
            Self::Loads { ty, is_whole: true } => module.store_size(ty),
            Self::Writes { value, .. } if !inst.kind().is_call() => module.store_size(inst.operand(value).ty()),
            Self::Fills | Self::CopiesTo | Self::CopiesFrom => inst.operand(2).as_u64(),
            _ => None,
        };
        Some(offset?..offset?.checked_add_unsigned(length?)?)
    }
}

/// Whether a call's result of this type may be a pointer that the call was given.
pub(crate) fn may_hold_address(ty: Type<'_>) -> bool {
    any_scalar(ty, |scalar| scalar.address_space().is_some_and(|space| space != address_space::TRACKED))
}

const LANE_LOADS: [&str; 4] =
    ["llvm.masked.expandload.", "llvm.vp.load.", "llvm.vp.gather.", "llvm.experimental.vp.strided.load."];
const LANE_STORES: [&str; 4] =
    ["llvm.masked.compressstore.", "llvm.vp.store.", "llvm.vp.scatter.", "llvm.experimental.vp.strided.store."];

/// The pointer that `pointer` is a constant offset from, and that offset. It looks only so far.
pub(crate) fn split_offset<'ir>(mut pointer: Value<'ir>, module: Module<'ir>) -> (Value<'ir>, i64) {
    const LONGEST_CHAIN: usize = 32;
    let mut offset = 0_i64;
    for _ in 0..LONGEST_CHAIN {
        let step = match pointer.operator() {
            Kind::Gep if pointer.ty().is_pointer() => pointer.gep_constant_offset(module),
            // A cast to a reference makes an object of an address.
            Kind::AddrSpaceCast if pointer.ty().address_space() == Some(address_space::TRACKED) => None,
            Kind::BitCast | Kind::AddrSpaceCast => Some(0),
            // LLVM leaves these at a loop's exits.
            Kind::Phi if pointer.operand_count() == 1 => Some(0),
            Kind::Call if WordOp::of(pointer) == Some(WordOp::FieldsOf) => Some(0),
            _ => None,
        };
        let Some(sum) = step.and_then(|step| offset.checked_add(step)) else { break };
        (pointer, offset) = (pointer.operand(0), sum);
    }
    (pointer, offset)
}

/// Whether `address` is that of a variable: an `alloca` that is only loaded and stored whole.
pub(crate) fn is_variable(address: Value<'_>) -> bool {
    let Some(ty) = address.as_inst().and_then(Inst::allocated_type) else { return false };
    address.uses().into_iter().all(|site| match site.user().kind() {
        Kind::Load => site.user().ty() == ty,
        Kind::Store => site.index() == 1 && site.user().operand(0).ty() == ty,
        _ => site.user().as_call().is_some_and(|call| Callee::of(call).is_annotation()),
    })
}

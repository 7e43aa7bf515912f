//! What one instruction does with a reference that it is given, and with those that are loaded through it.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Function, HandleSet, Inst, Kind, LlvmIntrinsic, Module, Type, Value};

use super::barriers::{COPY_REFERENCES, is_range_write};
use super::calls::{Callee, ROOTS};
use super::references::{holds_gc_pointer, is_immediate, is_reference};
use super::words::WordOp;

/// Where an operand goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow<'ir> {
    Nowhere,
    /// Into the instruction's own value.
    ToValue,
    /// The instruction's value is read from the memory that it points to.
    IsLoadedFrom,
    /// To memory or to code of which nothing is known, after this many loads.
    Away(u8),
    ToResult,
    /// To this parameter of a function that may have a summary.
    ToCallee(Call<'ir>, u32),
}

impl<'ir> Flow<'ir> {
    pub(crate) fn of(inst: Inst<'ir>, operand: u32) -> Self {
        use Kind::*;
        let is_reference = || holds_gc_pointer(inst.operand(operand).ty());
        match (inst.kind(), operand) {
            (Load, _) => Self::IsLoadedFrom,
            (Store, 1) | (ICmp | FCmp | Br | Switch, _) | (Select, 0) | (Gep, 1..) => Self::Nowhere,
            // An exchange takes out what was there.
            (AtomicRmw | CmpXchg, 0) => Self::Away(1),
            (Ret, _) => Self::ToResult,
            (AddrSpaceCast, _) if is_reference() && !holds_gc_pointer(inst.ty()) => Self::Away(0),
            (Gep | AddrSpaceCast | BitCast | Phi | Select | Freeze | InsertValue | ExtractValue, _)
            | (InsertElement | ExtractElement | ShuffleVector, _) => Self::ToValue,
            // A copy of a reference takes part in no arithmetic, and is no float.
            (Add | Sub | Mul | SDiv | UDiv | SRem | URem | SiToFp | UiToFp, _) => Self::Nowhere,
            (Trunc | ZExt | SExt | And | Or | Xor | Shl | LShr | AShr | IntToPtr, _) => Self::ToValue,
            _ => inst.as_call().map_or(Self::Away(0), |call| Self::of_call(call, operand)),
        }
    }

    fn of_call(call: Call<'ir>, operand: u32) -> Self {
        use LlvmIntrinsic::*;
        if operand >= call.argument_count() {
            let bundle = call.bundles().find(|bundle| bundle.operand_range().contains(&operand));
            let is_idle = bundle.is_none_or(|bundle| bundle.tag() == ROOTS || call.llvm_intrinsic() == Some(Assume));
            return if is_idle { Self::Nowhere } else { Self::Away(0) };
        }
        match WordOp::of(call.value()) {
            Some(WordOp::FieldsOf | WordOp::WordOf | WordOp::Box) => return Self::ToValue,
            Some(WordOp::BitsOf) => return Self::Away(0),
            Some(_) => return Self::Nowhere,
            None => {}
        }
        match (Callee::of(call), operand) {
            (Callee::Julia(Intrinsic::GcLoaded), _) => Self::ToValue,
            (Callee::Julia(Intrinsic::Typeof | Intrinsic::GcPreserveBegin), _) => Self::Nowhere,
            (Callee::Julia(Intrinsic::GcAllocObj | Intrinsic::GcAllocMemory), 1) => Self::Nowhere,
            (Callee::Julia(intrinsic), _) if intrinsic.is_write_barrier() => Self::Nowhere,
            (Callee::Llvm(Memcpy | Memmove | MemcpyInline), 1) => Self::Away(1),
            (Callee::Llvm(Memcpy | Memmove | MemcpyInline | Memset | MemsetInline), _) => Self::Nowhere,
            (callee, _) if callee.is_annotation() => Self::Nowhere,
            (Callee::Leaf, 2) if is_range_write(call) => Self::Away(call.target().is_named(COPY_REFERENCES).into()),
            (Callee::Leaf, _) if is_range_write(call) => Self::Nowhere,
            (Callee::Unknown | Callee::Leaf, _) => Self::ToCallee(call, operand),
            _ => Self::Away(0),
        }
    }
}

/// What a value that is loaded from an object may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loaded {
    Number,
    /// A reference, or the bits of one.
    Reference,
    /// A plain pointer to memory that the object owns, whose references count as the object's own.
    OwnedMemory,
}

impl Loaded {
    pub(crate) fn of<'ir>(ty: Type<'ir>, integers_may_be_references: bool, module: Module<'ir>) -> Self {
        let is_wide = || module.store_size(ty).is_none_or(|size| size >= module.pointer_size(0).into());
        match ty {
            _ if holds_gc_pointer(ty) => Self::Reference,
            _ if ty.is_pointer() => Self::OwnedMemory,
            _ if integers_may_be_references && !ty.scalar().is_floating_point() && is_wide() => Self::Reference,
            _ => Self::Number,
        }
    }
}

/// Where the reference that a function returns comes from.
pub(crate) struct Results<'ir> {
    pub(crate) returns: Vec<Inst<'ir>>,
    /// The phis and selects on the way.
    pub(crate) merges: Vec<Inst<'ir>>,
    /// What flows into those, or is returned directly.
    pub(crate) sources: Vec<Value<'ir>>,
}

impl<'ir> Results<'ir> {
    /// `None` unless the function's result is one reference.
    pub(crate) fn of(function: Function<'ir>) -> Option<Self> {
        function.signature().result().filter(|&ty| is_reference(ty))?;
        let returns: Vec<_> =
            function.blocks().map(|block| block.terminator()).filter(|end| end.kind() == Kind::Ret).collect();
        let mut pending: Vec<_> = returns.iter().map(|end| end.operand(0)).collect();
        let (mut results, mut seen) = (Self { returns, merges: Vec::new(), sources: Vec::new() }, HandleSet::default());
        while let Some(value) = pending.pop() {
            match value.as_inst().filter(|inst| matches!(inst.kind(), Kind::Phi | Kind::Select)) {
                _ if !seen.insert(value) => {}
                Some(merge) => {
                    results.merges.push(merge);
                    pending.extend(merged_operands(merge));
                }
                None => results.sources.push(value),
            }
        }
        Some(results)
    }
}

/// The values that a phi or select chooses from.
pub(crate) fn merged_operands(merge: Inst<'_>) -> impl Iterator<Item = Value<'_>> {
    merge.operands().skip(usize::from(merge.kind() == Kind::Select))
}

/// Whether a reference is seen to be null, undefined or an immediate.
pub(crate) fn is_no_object(reference: Value<'_>) -> bool {
    matches!(reference.kind(), Kind::Null | Kind::Undef | Kind::Poison) || is_immediate(reference)
}

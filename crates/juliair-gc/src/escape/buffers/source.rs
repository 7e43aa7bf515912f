//! The calls that make a buffer.

use juliair_core::PassContext;
use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{Call, Kind, Value};

use crate::contract::immutability::is_of_array_header;
use crate::contract::references::is_reference;
use crate::contract::symbols::calls_runtime;
use crate::escape::allocation::{Allocation, MEMORY_DATA_OFFSET};
use crate::escape::analysis::{EscapeAnalysis, Role, Site};

/// The elements that a `Memory` of constant size may have on the stack, in bytes.
const LARGEST_CONSTANT: u32 = 1024;

#[derive(Clone, Copy)]
pub(in crate::escape) enum Source<'ir> {
    /// Julia's `Memory` of so many bytes, whose data pointer the code sets to just after its header.
    ConstantMemory { bytes: u32, ty: Value<'ir> },
    /// One that the runtime allocates, and whose length the code sets.
    Memory { bytes: Value<'ir>, ty: Value<'ir> },
    /// One whose elements are the bytes of a `String`.
    StringMemory { string: Value<'ir> },
    /// An object of a custom runtime whose size is not constant.
    Object { bytes: Value<'ir> },
}

impl<'ir> Source<'ir> {
    pub(in crate::escape) fn of(call: Call<'ir>, cx: &PassContext<'ir>) -> Option<Self> {
        (call.kind() == Kind::Call && is_reference(call.ty())).then_some(())?;
        let is_size = |bytes: &Value<'ir>| bytes.ty() == cx.module().size_type();
        if call.intrinsic() == Some(Intrinsic::GcAllocObj) {
            let allocation = Allocation::new(call).ok().filter(|allocation| !allocation.has_other_effects())?;
            return match (cx.runtime().collector(), allocation.stack_size()) {
                (Some(_), _) => Some(call.operand(1))
                    .filter(|it| it.as_u64().is_none() && is_size(it))
                    .map(|bytes| Self::Object { bytes }),
                (None, size) => {
                    let bytes =
                        size?.checked_sub(MEMORY_DATA_OFFSET).filter(|bytes| (1..=LARGEST_CONSTANT).contains(bytes))?;
                    holds_own_elements(call, cx).then(|| Self::ConstantMemory { bytes, ty: allocation.tag() })
                }
            };
        }
        (cx.runtime().collector().is_none() && cx.has(Behaviour::HAS_GC_LOADED) && call.intrinsic().is_none())
            .then_some(())?;
        match call.argument_count() {
            3 if is_size(&call.operand(1))
                && call.operand(2).ty().is_pointer()
                && calls_runtime(call, "alloc_genericmemory_unchecked") =>
            {
                Some(Self::Memory { bytes: call.operand(1), ty: call.operand(2) })
            }
            1 if is_reference(call.operand(0).ty()) && calls_runtime(call, "string_to_genericmemory") => {
                Some(Self::StringMemory { string: call.operand(0) })
            }
            _ => None,
        }
    }

    pub(in crate::escape) fn kind(self) -> BufferKind {
        match self {
            Self::ConstantMemory { .. } => BufferKind::ConstantMemory,
            Self::Memory { .. } | Self::StringMemory { .. } => BufferKind::Memory,
            Self::Object { .. } => BufferKind::Object,
        }
    }
}

/// What the uses of a buffer need to know of its [`Source`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::escape) enum BufferKind {
    ConstantMemory,
    Memory,
    Object,
}

fn holds_own_elements<'ir>(allocation: Call<'ir>, cx: &PassContext<'ir>) -> bool {
    let (module, sites) = (cx.module(), EscapeAnalysis::of(allocation.inst()).sites);
    let is_own_address = |pointer: Value<'ir>| {
        sites.iter().any(|it| it.role == Role::Address && it.is_whole() && it.inst.value() == pointer)
    };
    let sets_data_pointer = |site: &Site<'ir>| {
        site.role == Role::Store
            && site.offset == Some(module.pointer_size(0).cast_signed())
            && is_of_array_header(site.inst)
    };
    sites.iter().find(|site| sets_data_pointer(site)).is_some_and(|store| {
        let data = store.inst.operand(0);
        data.gep_constant_offset(module) == Some(MEMORY_DATA_OFFSET.into()) && is_own_address(data.operand(0))
    })
}

//! What a call of one of Julia's allocators asks for.

use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{Attr, Call, Function, List, Place, Value};
use juliair_core::{Error, PassContext};

/// Where the elements of a `Memory` start, if they follow its header.
pub(super) const MEMORY_DATA_OFFSET: u32 = 16;
/// A larger `Memory` gets a buffer of its own. Either is valid on the stack, so this only sets
/// which ones are worth moving.
const LARGEST_POOLED_OBJECT: u64 = 2024;
const LARGEST_STACK_OBJECT: u64 = (1 << 20) - 1;

/// The bits of LLVM's `allockind` attribute.
const UNINITIALISED: u64 = 8;
const ZEROED: u64 = 16;

/// What the allocator promises about a new object's bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    /// Nothing, and reading them is undefined.
    Uninitialised,
    /// Some fixed value.
    Arbitrary,
    /// Zeros, in all of them or those that a bundle names.
    Zeroed,
    /// The call has no `allockind` attribute.
    Unstated,
}

/// A well-formed call of `julia.gc_alloc_obj` or `julia.gc_alloc_memory`.
#[derive(Clone, Copy)]
pub(super) struct Allocation<'ir> {
    pub(super) call: Call<'ir>,
    pub(super) is_memory: bool,
}

impl<'ir> Allocation<'ir> {
    /// The allocations of a function, in layout order.
    pub(super) fn all_in(function: Function<'ir>, cx: &PassContext<'ir>) -> Result<List<Self>, Error> {
        let module = cx.module();
        let mut allocators: List<_> = module.intrinsic(Intrinsic::GcAllocObj).into_iter().collect();
        if cx.has(Behaviour::OPTIMISES_MEMORY_ALLOCATIONS) {
            allocators.extend(module.intrinsic(Intrinsic::GcAllocMemory));
        }
        if allocators.is_empty() {
            return Ok(List::new());
        }
        function.calls_to(&allocators).into_iter().map(Self::new).collect()
    }

    /// Checks a call of either allocator.
    pub(super) fn new(call: Call<'ir>) -> Result<Self, Error> {
        let is_memory = call.intrinsic() == Some(Intrinsic::GcAllocMemory);
        call.check_intrinsic(if is_memory { Intrinsic::GcAllocMemory } else { Intrinsic::GcAllocObj })?;
        Ok(Self { call, is_memory })
    }

    /// `value` as the allocation of an object whose fields could stand for it.
    pub(super) fn replaceable(value: Value<'ir>) -> Option<Self> {
        let call = value.as_call().filter(|call| call.intrinsic() == Some(Intrinsic::GcAllocObj))?;
        Self::new(call).ok().filter(|allocation| allocation.stack_size().is_some() && !allocation.has_other_effects())
    }

    pub(super) fn tag(self) -> Value<'ir> {
        self.call.operand(2)
    }

    /// The first operand, which is the task unless objects have word tags.
    pub(super) fn word_tag(self) -> Value<'ir> {
        self.call.operand(0)
    }

    /// The object's bytes, if they are a constant that suits the stack.
    pub(super) fn stack_size(self) -> Option<u32> {
        let bytes = self.call.operand(1).as_u64()?;
        let (size, limit) = if self.is_memory {
            (bytes.checked_add(MEMORY_DATA_OFFSET.into())?, LARGEST_POOLED_OBJECT)
        } else {
            (bytes, LARGEST_STACK_OBJECT)
        };
        (size <= limit).then_some(size as u32)
    }

    /// The alignment that the call promises.
    pub(super) fn alignment(self) -> u64 {
        self.call.attribute(Place::Return, Attr::Align).map_or(1, |attribute| attribute.number())
    }

    pub(super) fn contents(self) -> Contents {
        if self.is_memory || self.call.bundles().any(|bundle| bundle.tag().starts_with("julia.gc_alloc_")) {
            return Contents::Zeroed;
        }
        match self.call.attribute(Place::Function, Attr::AllocKind).map(|attribute| attribute.number()) {
            None => Contents::Unstated,
            Some(kind) if kind & UNINITIALISED != 0 => Contents::Uninitialised,
            Some(kind) if kind & ZEROED != 0 => Contents::Zeroed,
            Some(_) => Contents::Arbitrary,
        }
    }

    /// Whether the call has a bundle that does more than clear bytes of the object itself.
    pub(super) fn has_other_effects(self) -> bool {
        self.call
            .bundles()
            .any(|bundle| !matches!(bundle.tag(), "julia.gc_alloc_ptr_offsets" | "julia.gc_alloc_zeroinit"))
    }
}

//! What differs in the lowering to runtime calls.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// Exception handlers are entered by `julia.except_enter`, which a pass lowers.
    pub const HAS_EXCEPT_ENTER: Self = Self::up_to(V1_12);
    /// Final GC lowering runs on the module, not on each function.
    pub const FINAL_LOWERING_IS_MODULE_PASS: Self = Self::up_to(V1_10);
    /// `julia.except_enter` and the runtime's handler functions take the task first.
    pub const HANDLERS_TAKE_TASK: Self = Self::since(V1_11);
    /// `julia.except_enter` also returns the handler's buffer.
    pub const EXCEPT_ENTER_RETURNS_BUFFER: Self = Self::since(V1_12);
    /// Atomic modifications are calls of `julia.atomicmodify.*`.
    pub const HAS_ATOMIC_MODIFY: Self = Self::since(V1_13).and_custom();
    /// There are cancellation points, and `_reset_safe` variants of the runtime's functions.
    pub const HAS_RESET_REGIONS: Self = Self::since(V1_14);
    /// A reset region is closed by a store with release ordering, not a monotonic one.
    pub const RESET_REGIONS_CLOSE_WITH_RELEASE: Self = Self::between(V1_14, V1_14);
    /// Addresses in a task are computed in pointers, not in bytes.
    pub const TASK_OFFSETS_COUNT_WORDS: Self = Self::up_to(V1_11);
    /// The address of the safepoint page is loaded atomically.
    pub const ATOMIC_SAFEPOINT_PAGE_LOAD: Self = Self::since(V1_13);
    /// A switch of the GC state polls unless both states are safe, even if they are equal.
    pub const POLLS_IF_EITHER_STATE_IS_UNSAFE: Self = Self::between(V1_11, V1_11);
    /// A C-callable function polls after it has restored its caller's GC state.
    pub const POLLS_ON_RETURN_TO_C: Self = Self::since(V1_12);
    /// Adopting a foreign thread also starts the runtime.
    pub const ADOPTION_STARTS_RUNTIME: Self = Self::since(V1_12);
    /// The entry block's `alloca`s come before the GC stack's getter, so that they stay static.
    pub const ALLOCAS_PRECEDE_GETTER: Self = Self::since(V1_11);
    /// The offset from the thread pointer is added by an `inbounds` GEP.
    pub const INBOUNDS_THREAD_OFFSET: Self = Self::since(V1_12);
    /// An image's TLS offset is `jl_image_tls_offset`, -1 if absent; before, `jl_tls_offset`, 0 if absent.
    pub const IMAGE_TLS_OFFSET_VARIABLE: Self = Self::since(V1_14);
    /// On Apple's AArch64, `tls_offset` counts from the thread's array of pthread keys.
    pub const DARWIN_HAS_TLS_OFFSET: Self = Self::since(V1_14);
    /// JIT code finds the GC stack through the same variables as an image.
    pub const JIT_READS_TLS_VARIABLES: Self = Self::since(V1_15);
    /// The runtime's allocators are named `ijl_gc_pool_alloc_instrumented` and so on.
    pub const INSTRUMENTED_ALLOCATORS: Self = Self::between(V1_11, V1_11);
    /// The pool allocator is named `ijl_gc_small_alloc`.
    pub const SMALL_ALLOCATOR: Self = Self::since(V1_12);
    /// Allocators have an `allockind` and memory effects, and their results an alignment.
    pub const DESCRIBES_ALLOCATORS: Self = Self::since(V1_11);
    /// An object from a pool is `dereferenceable` for the size of its cell, not for its own.
    pub const CELLS_ARE_DEREFERENCEABLE: Self = Self::up_to(V1_10);
    /// A new frame is cleared by a volatile `memset`, not by one with the frame's alias class.
    pub const VOLATILE_FRAME_CLEAR: Self = Self::up_to(V1_13);
    /// A barrier also remembers a parent that lies in an image, whatever its children are.
    pub const BARRIER_REMEMBERS_IMAGE_OBJECTS: Self = Self::between(V1_13, V1_14);
    /// A barrier compares the lowest level of the children (young, old, permanent) with the parent's.
    pub const BARRIER_COMPARES_LEVELS: Self = Self::since(V1_15);
}

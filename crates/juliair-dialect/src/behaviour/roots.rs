//! What differs in root placement and late lowering.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// The IR has `julia.gc_loaded` and `julia.call3`.
    pub const HAS_GC_LOADED: Self = Self::since(V1_11).and_custom();
    /// Values that lowering creates get names.
    pub const NAMES_LOWERED_VALUES: Self = Self::since(V1_11).and_custom();
    /// `julia.gc_alloc_bytes` and the runtime's allocators take the object's type tag.
    pub const ALLOC_BYTES_TAKES_TAG: Self = Self::since(V1_11);
    /// Write barriers read tags with volatile loads.
    pub const VOLATILE_TAG_LOADS: Self = Self::since(V1_11);
    /// Late lowering removes `!invariant.load` from loads through raw pointers too.
    pub const FORGETS_RAW_INVARIANCE: Self = Self::up_to(V1_10);
    /// The function's own zeroing of a root array stays, although the frame is zeroed.
    pub const KEEPS_ROOT_ARRAY_ZEROING: Self = Self::up_to(V1_10);
    /// An object that is loaded from a literal raw address gets a root, even if that memory is immutable.
    pub const ROOTS_LOADS_FROM_LITERALS: Self = Self::up_to(V1_10);
    /// A frame slot is set to null at the first safepoint after its object dies.
    pub const CLEARS_DEAD_SLOTS: Self = Self::since(V1_12).and_custom();
    /// An object loaded from an argument array counts as rooted by the caller.
    pub const ARGUMENT_ARRAYS_ARE_ROOTED: Self = Self::up_to(V1_12);
    /// A struct's references travel apart from its data, in which their places hold anything.
    pub const SPLITS_REFERENCES_FROM_DATA: Self = Self::since(V1_12);
    /// No frame is built for a function without a safepoint.
    pub const FRAME_NEEDS_SAFEPOINT: Self = Self::since(V1_13).and_custom();
    /// The parameter that carries the GC stack has the `"gcstack"` attribute.
    pub const GCSTACK_ATTRIBUTE: Self = Self::since(V1_13).and_custom();
    /// Write barriers survive late lowering, and final lowering expands them.
    pub const BARRIERS_LOWERED_FINALLY: Self = Self::since(V1_14).and_custom();
    /// Late lowering drops a barrier that no safepoint parts from its parent's allocation.
    pub const DROPS_FRESH_BARRIERS: Self = Self::since(V1_14).and_custom();
    /// `"julia.return_roots"` marks returned roots, which are no longer inferred from `sret`.
    pub const RETURN_ROOTS_ATTRIBUTE: Self = Self::since(V1_14).and_custom();
    /// Immutable loads are recognised by their alias scope instead of their TBAA tag.
    pub const IMMUTABILITY_BY_ALIAS_SCOPE: Self = Self::since(V1_14).and_custom();
}

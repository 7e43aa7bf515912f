//! What differs in types, their layout and the calling convention.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// `Memory` and `MemoryRef` exist, and `Array` is a struct built on them.
    pub const HAS_MEMORY_TYPES: Self = Self::since(V1_11);
    /// `Core.BFloat16` exists, and is LLVM's `bfloat`.
    pub const HAS_BFLOAT16: Self = Self::since(V1_11);
    /// A tuple of `VecElement`s that are wider than 64 bits is a vector too.
    pub const WIDE_VECTOR_LANES: Self = Self::since(V1_11);
    /// The room for a function's result is aligned to 16 bytes at most.
    pub const RESULTS_ALIGN_TO_16: Self = Self::since(V1_12);
    /// `Ptr{T}` is an LLVM pointer instead of an integer.
    pub const PTR_IS_POINTER: Self = Self::since(V1_12);
    /// `Type{Union{}}` is stored and lowered like `typeof(Union{})`, which has no data.
    pub const TYPE_OF_BOTTOM_IS_GHOST: Self = Self::since(V1_12);
    /// On x86, a primitive type is aligned to as much as 16 bytes.
    pub const X86_ALIGNS_TO_16: Self = Self::since(V1_12);
    /// On 64-bit PowerPC, a primitive type is aligned to as much as 16 bytes.
    pub const POWERPC_ALIGNS_TO_16: Self = Self::since(V1_13);
    /// An atomic field of 16 bytes needs no lock on a 64-bit target.
    pub const ATOMICS_OF_16_BYTES: Self = Self::since(V1_12);
    /// The references in an argument that also has other data travel in an array of their own.
    pub const SPLITS_ARGUMENT_ROOTS: Self = Self::since(V1_12);
    /// A boxed argument of an abstract type is `readonly`.
    pub const ABSTRACT_ARGUMENTS_ARE_READONLY: Self = Self::up_to(V1_11);
    /// A definition's array of an argument's roots is marked as dereferenceable.
    pub const DESCRIBES_ARGUMENT_ROOTS: Self = Self::since(V1_14);
    /// A union's members that hold references are returned without a box.
    pub const RETURNS_UNIONS_WITH_ROOTS: Self = Self::since(V1_14);
    /// `Union`, `UnionAll` and the other types of types are lowered to boxes instead of by their fields.
    pub const BOXES_KINDS: Self = Self::since(V1_14);
    /// The width of a primitive type need not be whole bytes.
    pub const PRIMITIVES_OF_ANY_WIDTH: Self = Self::since(V1_14);
}

//! What differs in the passes that depend on the CPU.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// A separate pass marks the multiplications that may be fused with an addition.
    pub const COMBINES_MULADD: Self = Self::up_to(V1_11);
    /// In a `@simd` loop, the multiplications that feed a sum may be fused with it.
    pub const SIMD_SUMS_FUSE_PRODUCTS: Self = Self::since(V1_12).and_custom();
    /// `bfloat` values exist, so they can be demoted, and be a reason to clone a function.
    pub const HAS_BFLOAT: Self = Self::since(V1_11).and_custom();
    /// Float16 demotion follows `julia.hasfp16` and `julia.hasbf16`, not `target-features`.
    pub const FLOAT16_BY_ATTRIBUTE: Self = Self::since(V1_12).and_custom();
    /// CPU queries include `julia.cpu.supports.*`, and are answered from LLVM's tables of CPUs and
    /// implied features instead of from the text of `target-features`.
    pub const CPU_QUERIES_USE_TABLES: Self = Self::since(V1_14).and_custom();
    /// An image's tables hold 32-bit offsets from a base, its variables' too, instead of pointers.
    pub const IMAGE_TABLES_HOLD_OFFSETS: Self = Self::up_to(V1_10);
    /// Until an image is loaded, its relocation slots hold trampolines that start the runtime.
    pub const SLOTS_START_RUNTIME: Self = Self::since(V1_12).and_custom();
    /// A multiversioning target's flags are packed, and it always clones loops and CPU queries.
    pub const PACKED_TARGET_FLAGS: Self = Self::since(V1_14).and_custom();
}

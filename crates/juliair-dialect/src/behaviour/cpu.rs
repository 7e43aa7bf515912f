//! What differs in the passes that depend on the CPU.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// A separate pass marks the multiplications that may be fused with an addition.
    pub const COMBINES_MULADD: Self = Self::up_to(V1_11);
    /// Float16 demotion follows `julia.hasfp16` and `julia.hasbf16`, not `target-features`.
    pub const FLOAT16_BY_ATTRIBUTE: Self = Self::since(V1_12);
}

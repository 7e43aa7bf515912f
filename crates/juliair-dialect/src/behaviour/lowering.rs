//! What differs in the lowering to runtime calls.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// Exception handlers are entered by `julia.except_enter`, which a pass lowers.
    pub const HAS_EXCEPT_ENTER: Self = Self::up_to(V1_12);
    /// Final GC lowering runs on the module, not on each function.
    pub const FINAL_LOWERING_IS_MODULE_PASS: Self = Self::up_to(V1_10);
    /// A barrier also remembers a parent that lies in an image, whatever its children are.
    pub const BARRIER_REMEMBERS_IMAGE_OBJECTS: Self = Self::between(V1_13, V1_14);
    /// A barrier compares the lowest level of the children (young, old, permanent) with the parent's.
    pub const BARRIER_COMPARES_LEVELS: Self = Self::since(V1_15);
}

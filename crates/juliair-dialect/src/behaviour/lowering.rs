//! What differs in the lowering to runtime calls.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// Exception handlers are entered by `julia.except_enter`, which a pass lowers.
    pub const HAS_EXCEPT_ENTER: Self = Self::up_to(V1_12);
    /// Final GC lowering runs on the module, not on each function.
    pub const FINAL_LOWERING_IS_MODULE_PASS: Self = Self::up_to(V1_10);
}

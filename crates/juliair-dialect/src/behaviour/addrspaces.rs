//! What differs in the rules of the GC address spaces.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// The verifier checks only the variadic arguments of the `julia.call` family, which has
    /// gained `julia.call3` with its derived fixed argument.
    pub const VERIFIES_ONLY_VARIADIC_JLCALL_ARGUMENTS: Self = Self::since(V1_11).and_custom();
    /// The verifier checks the operands of object and field barriers.
    pub const VERIFIES_BARRIERS: Self = Self::since(V1_14).and_custom();
}

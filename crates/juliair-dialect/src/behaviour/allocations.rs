//! What differs in the optimisation of allocations.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// An object that moves to the stack is initialised as its allocator would have.
    pub const STACK_OBJECTS_ARE_INITIALISED: Self = Self::since(V1_11);
    /// Stack objects are arrays of integer chunks, aligned to at least 16 and cleared by `memset`.
    pub const STACK_OBJECTS_ARE_CHUNKED: Self = Self::since(V1_12);
}

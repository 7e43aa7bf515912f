//! What differs in the optimisation of allocations.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// An object that moves to the stack is initialised as its allocator would have.
    pub const STACK_OBJECTS_ARE_INITIALISED: Self = Self::since(V1_11).and_custom();
    /// Stack objects are arrays of integer chunks, aligned to at least 16 and cleared by `memset`.
    pub const STACK_OBJECTS_ARE_CHUNKED: Self = Self::since(V1_12).and_custom();
    /// A `Memory` of small constant size can be removed, or moved to the stack.
    pub const OPTIMISES_MEMORY_ALLOCATIONS: Self = Self::since(V1_14);
    /// Objects split into their exact fields, references included. Before, a field is joined to
    /// the one below it, and an object whose references are read stays on the heap.
    pub const SPLITS_EXACT_FIELDS: Self = Self::since(V1_15).and_custom();
    /// The `gc_barrier` policy restricts which write barriers leave a loop.
    pub const BARRIER_POLICY_LIMITS_HOISTING: Self = Self::since(V1_14).and_custom();
}

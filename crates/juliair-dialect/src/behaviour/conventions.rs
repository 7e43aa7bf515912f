//! What a front end promises. Julia's code generator keeps these promises, and another need not.

use super::Behaviour;

impl Behaviour {
    /// Code outside the module keeps alive what it writes to its caller's stack, until it returns. It writes references
    /// only where the memory's type has them, and never through an object's raw address.
    pub const FOREIGN_CODE_KEEPS_WHAT_IT_WRITES: Self = Self::ANY_JULIA;
    /// What a `readonly` parameter points to never changes, and its caller roots the references there.
    pub const READONLY_PARAMETERS_ARE_ROOTED: Self = Self::ANY_JULIA;
    /// No place in memory is a union of a reference and a number.
    pub const PLACES_HAVE_ONE_TYPE: Self = Self::ANY_JULIA;
    /// A reference that is passed, stored or copied to an object has been set.
    pub const HANDS_ON_ONLY_SET_REFERENCES: Self = Self::ANY_JULIA;
    /// An integer that is loaded and stored without one of Julia's alias classes may be a copy of a reference.
    pub const INTEGERS_MAY_COPY_REFERENCES: Self = Self::ANY_JULIA;
    /// Calls are inlined after stack memory has been split, which must keep its type for the callee's accesses.
    pub const INLINES_LATE: Self = Self::ONLY_CUSTOM;
    /// Code for a GPU runs without a collector, unless it asks for a GC stack.
    pub const DEVICES_HAVE_NO_COLLECTOR: Self = Self::ANY_JULIA;
    /// Errors speak of `GcBuilder`'s methods, not of Julia's intrinsics.
    pub const SPEAKS_OF_THE_BUILDER: Self = Self::ONLY_CUSTOM;
}

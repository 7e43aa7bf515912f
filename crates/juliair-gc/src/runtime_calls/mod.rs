//! Final lowering to the runtime's functions and thread-local state.

pub(crate) mod exports {}

pub(crate) fn register(_registry: &mut juliair_core::Registry) {}

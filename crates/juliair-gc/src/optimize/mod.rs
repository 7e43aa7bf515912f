//! Escape analysis, and the optimisations that use it.

pub(crate) mod exports {}

pub(crate) fn register(_registry: &mut juliair_core::Registry) {}

//! Checking, propagating and removing the GC address spaces.

pub(crate) mod exports {}

pub(crate) fn register(_registry: &mut juliair_core::Registry) {}

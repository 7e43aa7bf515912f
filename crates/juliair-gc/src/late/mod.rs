//! Late lowering: root placement, and the expansion of what it reads.

pub(crate) mod exports {}

pub(crate) fn register(_registry: &mut juliair_core::Registry) {}

//! Escape analysis, and the optimisations that use it.

mod addresses;
mod alloc_opt;
mod allocation;
mod budget;
mod dominance;
mod escape;
mod fields;
mod handlers;
mod initialisation;
mod licm;
mod order;
mod promote;
mod protect;
mod regions;
mod remarks;

pub(crate) use alloc_opt::Obstacles;
pub(crate) use initialisation::{Unset, unset_references};

pub(crate) mod exports {
    pub use super::alloc_opt::{AllocOpt, SinkAllocs};
    pub use super::escape::{EscapeAnalysis, EscapeReason};
    pub use super::licm::Licm;
    pub use super::protect::ProtectObjects;
}

pub(crate) fn register(registry: &mut juliair_core::Registry) {
    registry.register::<alloc_opt::AllocOpt, _>().register::<alloc_opt::SinkAllocs, _>().register::<licm::Licm, _>();
    registry.register::<protect::ProtectObjects, _>();
}

//! Checking, propagating and removing the GC address spaces.

mod origins;
mod propagate;
mod remove;
mod remove_ni;
mod verify;

use self::exports::*;

pub(crate) mod exports {
    pub use super::propagate::PropagateAddrspaces;
    pub use super::remove::{RemoveAddrspaces, RemoveJuliaAddrspaces};
    pub use super::remove_ni::RemoveNi;
    pub use super::verify::GcInvariantVerifier;
}

pub(crate) fn register(registry: &mut juliair_core::Registry) {
    registry
        .register::<GcInvariantVerifier, _>()
        .register::<PropagateAddrspaces, _>()
        .register::<RemoveNi, _>()
        .register::<RemoveJuliaAddrspaces, _>()
        .register::<RemoveAddrspaces, _>();
}

//! Checking, propagating and removing the GC address spaces.

mod origins;
mod propagate;
mod remove;
mod remove_ni;
mod verify;

pub use self::propagate::PropagateAddrspaces;
pub use self::remove::{RemoveAddrspaces, RemoveJuliaAddrspaces};
pub use self::remove_ni::RemoveNi;
pub use self::verify::GcInvariantVerifier;

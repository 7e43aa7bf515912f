//! Root placement, and the expansion of what it reads.
//!
//! `analysis` reads a function and gives a [`RootPlan`](analysis::RootPlan): what must survive each safepoint. `frames`
//! carries that out with linked frames, and `rewrite` replaces the intrinsics that only the analysis needed. Each
//! plans first; once the function starts to change, nothing can fail.
//!
//! For a collector that updates its roots, `split` first leaves only plain references live at safepoints, and `reloading`
//! then places those. `maps` can then trade the linked frames for stack maps.

pub(crate) mod analysis;
mod frames;
mod lowering;
mod maps;
pub(crate) mod policy;
mod printing;
mod reloading;
pub(crate) mod rewrite;
mod split;

pub use self::analysis::{BasePointers, GcObject, Liveness, RootPlan};
pub use self::lowering::LateLowerGcFrame;
pub(crate) use self::maps::{MapRoots, RecordRoots};
pub use self::printing::PrintRootPlan;
pub(crate) use self::reloading::ReloadRoots;
pub(crate) use self::split::{PrepareReloads, SplitReferences};

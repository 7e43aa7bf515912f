//! Precise garbage collection for LLVM IR: escape analysis, root placement and lowering.
//!
//! Describe your collector with a [`Collector`], emit objects with a [`GcBuilder`], and call
//! [`LowerGc`]. The result is ordinary IR that keeps each live object in a frame, which your
//! collector finds through a [`FrameChain`]. Nothing of Julia needs to be installed.
//!
//! ```
#![doc = include_str!("../examples/smallest.rs")]
//! ```
//!
//! An object that a frame holds must not move. The [guide] goes from an empty project to a running
//! program.
//!
//! The crate also has each of Julia's GC passes, such as [`AllocOpt`] and [`LateLowerGcFrame`], for a
//! [`PassManager`] of your own.
//!
//! # Features
//!
//! The default is LLVM 22, linked dynamically. For another, turn off the default features and choose
//! one of `llvm18-1` to `llvm22-1`, with `link-dynamic` unless llvm-sys's own features should decide.
#![forbid(unsafe_code)]

// Its blocks of code are the parts of one program, which the workspace's tests run whole.
#[cfg(all(doc, not(doctest)))]
#[doc = include_str!("../guide.md")]
pub mod guide {}

// Imports between these run one way; `tests/layers.rs` has the order.
mod addrspaces;
mod builder;
mod check;
mod contract;
mod device;
mod escape;
mod explain;
mod roots;
mod runtime;

use juliair_core::Registry;
pub use juliair_core::dialect::{BumpPointer, Collector, Poll, ThreadState, WriteBarrier};
pub use juliair_core::{Error, ErrorKind, PassManager, Runtime, inkwell, inspect, parse_module};
pub use juliair_runtime::FrameChain;

pub use self::addrspaces::{
    GcInvariantVerifier, PropagateAddrspaces, RemoveAddrspaces, RemoveJuliaAddrspaces, RemoveNi,
};
pub use self::builder::{GcBuilder, LowerGc, Preserved, Word};
pub use self::check::{RootReport, check_roots};
pub use self::device::{DropRuntime, LateGcCleanup};
pub use self::escape::{AllocOpt, EscapeAnalysis, EscapeReason, Licm, ProtectObjects, SinkAllocs};
pub use self::explain::{
    AllocationAnalysis, AllocationFinding, AllocationInput, AllocationStep, AllocationSummary, FunctionAllocations,
};
pub use self::roots::{BasePointers, GcObject, LateLowerGcFrame, Liveness, PrintRootPlan, RootPlan};
pub use self::runtime::julia::{FinalLowerGc, LowerPtls};

/// Makes this crate's passes available in pipeline text.
pub fn register(registry: &mut Registry) {
    registry
        .register::<AllocOpt, _>()
        .register::<SinkAllocs, _>()
        .register::<Licm, _>()
        .register::<ProtectObjects, _>()
        .register::<LateLowerGcFrame, _>()
        .register::<PrintRootPlan, _>()
        .register::<DropRuntime, _>()
        .register::<LateGcCleanup, _>()
        .register::<FinalLowerGc, _>()
        .register::<LowerPtls, _>()
        .register::<GcInvariantVerifier, _>()
        .register::<PropagateAddrspaces, _>()
        .register::<RemoveNi, _>()
        .register::<RemoveJuliaAddrspaces, _>()
        .register::<RemoveAddrspaces, _>();
}

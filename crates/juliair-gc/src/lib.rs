//! Precise garbage collection for LLVM IR: escape analysis, root placement and lowering.
//!
//! Emit objects with a [`GcBuilder`], and call [`LowerGc`]. The result is ordinary IR in which the
//! collector can find each live object. The crate juliair-heap is such a collector, and a
//! [`Collector`] describes any other. Nothing of Julia needs to be installed.
//!
//! ```
#![doc = include_str!("../examples/smallest.rs")]
//! ```
//!
//! The [guide] goes from an empty project to a running program.
//!
//! | For | See |
//! | --- | --- |
//! | Describing a collector of your own | [`Collector`], [`Runtime::custom`] |
//! | Small integers, tagged pointers and NaN-boxing | [`Representation`] |
//! | Emitting objects | [`GcBuilder`], [`Kind`] |
//! | Lowering | [`LowerGc`] |
//! | Finding the roots at run time | [`FrameChain`], [`Globals`] |
//! | A pipeline of your own, or Julia's passes one by one | [`PassManager`], [`passes`] |
//! | A pass of your own | [`pass`], [`analyses`] |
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
mod summarize;

#[doc(inline)]
pub use juliair_core::dialect::{
    BumpPointer, Collector, DialectError, Poll, Representation, RuntimeValue, TagSet, ThreadState, WriteBarrier,
};
pub use juliair_core::{Error, ErrorKind, Finding, PassManager, Report, Runtime, inkwell, parse_module};
#[doc(inline)]
pub use juliair_runtime::{Elements, Field, FrameChain, GlobalTable, Globals, Kind};

pub use self::builder::{GcBuilder, LowerGc, Preserved, Word};
#[doc(no_inline)]
pub use self::{analyses::*, passes::*};

/// Julia's GC passes and juliair's own, for a [`PassManager`] of your own.
pub mod passes {
    pub use crate::addrspaces::{
        GcInvariantVerifier, PropagateAddrspaces, RemoveAddrspaces, RemoveJuliaAddrspaces, RemoveNi,
    };
    pub use crate::device::{DropRuntime, LateGcCleanup};
    pub use crate::escape::{AllocOpt, IndexTuples, Licm, ProtectObjects, SinkAllocs, Specialize, StackBuffers};
    pub use crate::explain::CountAllocs;
    pub use crate::roots::{LateLowerGcFrame, PrintRootPlan};
    pub use crate::runtime::julia::{FinalLowerGc, LowerPtls};
    pub use crate::summarize::Summarize;
}

/// What escapes, what needs a root, what may allocate, and whether a lowering is right.
pub mod analyses {
    pub use crate::check::{RootReport, check_roots};
    pub use crate::contract::summaries::{FunctionSummary, ParameterEscape, ResultOrigin};
    pub use crate::escape::{EscapeAnalysis, EscapeReason, Summaries};
    pub use crate::explain::{
        AllocationAnalysis, AllocationCause, AllocationFinding, AllocationInput, AllocationStep, AllocationSummary,
        FunctionAllocations, SourceFrame,
    };
    pub use crate::roots::{BasePointers, GcObject, Liveness, RootPlan};
    pub use crate::summarize::SavedSummaries;
}

/// What it takes to write a pass, or to call an analysis.
pub mod pass {
    pub use juliair_core::{
        AnyPass, Changed, FunctionPass, Level, LoopPass, ModulePass, OptionSpec, Options, Pass, PassContext, PassInfo,
        PassReport, Registry, Remark, RemarkKind, RemarkReport, analysis, dialect, inspect, inspect_pair, ir, julia,
        transform,
    };
}

/// Makes this crate's passes available in pipeline text.
pub fn register(registry: &mut pass::Registry) {
    builder::register(registry);
    registry
        .register::<PrintRootPlan, _>()
        .register::<IndexTuples, _>()
        .register::<DropRuntime, _>()
        .register::<LateGcCleanup, _>()
        .register::<RemoveAddrspaces, _>();
}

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

mod addrspaces;
mod barrier;
mod check;
mod contract;
mod explain;
mod late;
mod optimize;
mod own;
mod runtime_calls;

pub use addrspaces::exports::*;
pub use check::exports::*;
pub use explain::exports::*;
use juliair_core::Registry;
pub use juliair_core::dialect::{BumpPointer, Collector, Poll, ThreadState, WriteBarrier};
pub use juliair_core::{Error, ErrorKind, PassManager, Runtime, inkwell};
pub use juliair_runtime::FrameChain;
pub use late::exports::*;
pub use optimize::exports::*;
pub use own::exports::*;
pub use runtime_calls::exports::*;

/// Makes this crate's passes available in pipeline text.
pub fn register(registry: &mut Registry) {
    optimize::register(registry);
    late::register(registry);
    runtime_calls::register(registry);
    addrspaces::register(registry);
}

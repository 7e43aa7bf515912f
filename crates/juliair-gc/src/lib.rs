//! Precise garbage collection for LLVM IR: escape analysis, root placement and lowering.
#![forbid(unsafe_code)]

mod addrspaces;
mod barrier;
mod check;
mod explain;
mod late;
mod optimize;
mod own;
mod runtime_calls;

pub use addrspaces::exports::*;
pub use check::exports::*;
use juliair_core::Registry;
pub use juliair_core::{Error, ErrorKind, PassManager, Runtime, inkwell};
pub use late::exports::*;
pub use optimize::exports::*;
pub use juliair_core::dialect::{BumpPointer, Collector, Poll, ThreadState, WriteBarrier};
pub use own::exports::*;
pub use runtime_calls::exports::*;

/// Makes this crate's passes available in pipeline text.
pub fn register(registry: &mut Registry) {
    optimize::register(registry);
    late::register(registry);
    runtime_calls::register(registry);
    addrspaces::register(registry);
}

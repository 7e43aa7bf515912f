//! A precise collector for a front end that is not Julia's.
//!
//! `builder` emits Julia's intrinsics, which the optimisers understand. After those have run, `expand`
//! turns the intrinsics into the code that the user's [`Collector`](juliair_core::dialect::Collector)
//! describes. It comes before root placement, so that only the slow paths of allocations and polls
//! are safepoints. `prepare` has by then refused what would fail, and `thread` finishes.

mod allocate;
mod builder;
mod declarations;
mod expand;
mod hooks;
mod lower;
mod prepare;
mod thread;

/// LLVM's attribute for a function that never collects.
pub(crate) const LEAF: &str = "gc-leaf-function";
/// The attribute of the parameter that is the thread's state.
const THREAD_PARAMETER: &str = "gc-thread";

pub(crate) mod exports {
    pub use super::builder::{GcBuilder, Preserved, Word};
    pub use super::lower::LowerGc;
}

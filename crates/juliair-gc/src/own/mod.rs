//! A precise collector for a front end that is not Julia's.
//!
//! `builder` emits Julia's intrinsics, which the optimisers understand. After those have run, `expand`
//! turns the intrinsics into the code that the user's [`Collector`](juliair_core::dialect::Collector)
//! describes. It comes before root placement, so that only the slow paths of allocations and polls
//! are safepoints. `prepare` has by then refused what would fail, and `thread` finishes.

mod allocate;
mod builder;
mod casts;
mod declarations;
mod expand;
mod hooks;
mod leaves;
mod lower;
mod misuse;
mod prepare;
mod speculation;
mod tail_calls;
mod thread;
mod word_copies;

pub(crate) mod exports {
    pub use super::builder::{GcBuilder, Preserved, Word};
    pub use super::lower::LowerGc;
}

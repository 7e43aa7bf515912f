//! The code of Julia's runtime: its barriers and tags, its allocators and frames, and its thread-local state.

mod allocator;
pub(crate) mod barrier;
mod callees;
mod final_lowering;
mod frame;
mod ptls;

pub(crate) use self::allocator::{hides_collector_reads, with_collector_reads};
pub use self::final_lowering::FinalLowerGc;
pub use self::ptls::LowerPtls;

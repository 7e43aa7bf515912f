//! Final lowering to the runtime's functions and thread-local state.

mod allocator;
mod final_lowering;
mod frame;
mod ptls;

pub(crate) use allocator::{hides_collector_reads, with_collector_reads};
pub(crate) use frame::ZEROED_WHEN_PUSHED;

pub(crate) mod exports {
    pub use super::final_lowering::FinalLowerGc;
    pub use super::ptls::LowerPtls;
}

pub(crate) fn register(registry: &mut juliair_core::Registry) {
    registry.register::<exports::FinalLowerGc, _>().register::<exports::LowerPtls, _>();
}

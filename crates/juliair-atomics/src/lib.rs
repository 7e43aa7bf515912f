//! Lowers the exception handlers, atomic modifications and cancellation points of Julia's LLVM IR.
#![forbid(unsafe_code)]

mod cancellation;
mod handlers;
mod modify;
mod pair;
mod setjmp;

pub use cancellation::CancellationLowering;
pub use handlers::LowerExcHandlers;
use juliair_core::Registry;
pub use juliair_core::{Error, ErrorKind, PassManager, Runtime, inkwell};
pub use modify::ExpandAtomicModify;

/// Makes this crate's passes available in pipeline text.
pub fn register(registry: &mut Registry) {
    registry
        .register::<ExpandAtomicModify, _>()
        .register::<LowerExcHandlers, _>()
        .register::<CancellationLowering, _>();
}

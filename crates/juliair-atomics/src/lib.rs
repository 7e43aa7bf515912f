//! Lowers the exception handlers, atomic modifications and cancellation points of Julia's LLVM IR.
#![forbid(unsafe_code)]

mod handlers;
mod setjmp;

pub use handlers::LowerExcHandlers;
use juliair_core::Registry;
pub use juliair_core::{Error, ErrorKind, PassManager, Runtime, inkwell};

/// Makes this crate's passes available in pipeline text.
pub fn register(registry: &mut Registry) {
    registry.register::<LowerExcHandlers, _>();
}

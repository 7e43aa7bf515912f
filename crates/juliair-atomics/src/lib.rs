//! Lowers the exception handlers, atomic modifications and cancellation points of Julia's LLVM IR.
#![forbid(unsafe_code)]

use juliair_core::Registry;

/// Makes this crate's passes available in pipeline text.
pub fn register(_registry: &mut Registry) {}

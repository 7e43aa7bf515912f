//! Julia's LLVM passes that depend on the CPU: multiversioning, CPU features, Float16 and SIMD loops.
#![forbid(unsafe_code)]

use juliair_core::Registry;

/// Makes this crate's passes available in pipeline text.
pub fn register(_registry: &mut Registry) {}

//! LLVM's utilities for edits that are larger than one instruction.

mod cloning;
mod globals;
mod inlining;
mod memory;
mod retyping;

pub use cloning::*;
pub use globals::*;
pub use inlining::*;
pub use memory::*;
pub(crate) use retyping::layout;
pub use retyping::*;

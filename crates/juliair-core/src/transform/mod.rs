//! Edits that reach beyond one instruction.

mod cloning;
mod globals;
mod inlining;
mod memory;
mod retyping;
mod signatures;
mod stack_maps;
mod variants;

#[doc(hidden)]
pub use cloning::*;
#[doc(hidden)]
pub use globals::*;
#[doc(hidden)]
pub use inlining::*;
pub use memory::*;
pub(crate) use retyping::layout;
#[doc(hidden)]
pub use retyping::*;

//! Julia's types and functions in LLVM.

mod attributes;
mod check;
mod emitter;
mod function;
mod lowering;
mod pointer;
mod signature;

pub use check::{LayoutDivergence, LayoutProperty};
pub use emitter::{Assembly, Emitter};
pub use function::FunctionBuilder;
pub use lowering::{Boxed, Lowering, is_ghost_type};
pub use pointer::{Access, Pointer};
pub use signature::{Convention, Passing, Returning, Signature};

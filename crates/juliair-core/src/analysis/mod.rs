//! The control-flow graph, dominators and loops, and what LLVM knows about the target.
//!
//! Each describes a function as it was when it was computed.

mod cfg;
mod dominators;
mod loops;
mod target;

pub use cfg::{BlockId, Cfg};
pub use dominators::Dominators;
pub use loops::{Loop, Loops};
pub use target::Machine;
#[doc(hidden)]
pub use target::{architecture, enabled_features};

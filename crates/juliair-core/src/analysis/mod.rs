//! The control-flow graph, dominators and loops.
//!
//! Each describes a function as it was when it was computed.

mod cfg;
mod dominators;
mod loops;

pub use cfg::{BlockId, Cfg};
pub use dominators::Dominators;
pub use loops::{Loop, Loops};

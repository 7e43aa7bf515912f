//! What passes over Julia's dialect share: recognising its intrinsics, declaring functions, and
//! reaching the task and its thread's state.

mod declaration;
mod intrinsics;
mod task;

pub use declaration::Declaration;
pub use task::*;

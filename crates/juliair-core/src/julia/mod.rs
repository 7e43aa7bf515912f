//! What passes over Julia's dialect share: recognising its intrinsics, declaring functions, and
//! reaching the task and its thread's state.

mod declaration;
mod dialect_check;
mod intrinsics;
mod task;

pub use declaration::Declaration;
pub(crate) use dialect_check::check_dialect;
pub use task::*;

//! What passes over Julia's dialect share: recognising its intrinsics, and declaring functions.

mod declaration;
mod dialect_check;
mod intrinsics;
mod task;

pub use declaration::Declaration;
pub(crate) use dialect_check::check_dialect;
#[doc(hidden)]
pub use task::*;

//! Late lowering for code that runs without Julia's runtime, as on a GPU.

mod cleanup;
mod drop_runtime;
mod needs;

pub use cleanup::LateGcCleanup;
pub use drop_runtime::DropRuntime;

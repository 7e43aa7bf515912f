//! The passes of this crate, on LLVM alone.

mod cpu_features;
mod float16;
mod loader;
mod multiversioning;
mod simd;

use juliair_core::{PassManager, Runtime};
use test_support::{manager, run};

fn runtime(version: &str) -> Runtime {
    Runtime::julia(version).unwrap()
}

/// A pipeline of this crate's passes for a Julia version.
fn pipeline(version: &str, text: &str) -> PassManager {
    pipeline_for(&runtime(version), text)
}

fn pipeline_for(runtime: &Runtime, text: &str) -> PassManager {
    manager(runtime, juliair_multiversion::register, text)
}

#[track_caller]
fn output(passes: &PassManager, ir: &str) -> String {
    run(passes, ir).unwrap()
}

//! `libjuliair`: the C API of `include/juliair.h`, and a pass plugin for `opt` and `clang`.
//!
//! Rust programs use `juliair-pipeline` instead.

mod api;
mod error;
mod plugin;

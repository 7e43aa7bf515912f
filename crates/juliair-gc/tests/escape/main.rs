//! Escape analysis, alloc-opt, the sinking of allocations and LICM, on LLVM alone.

mod alloc_opt;
mod escape;
mod licm;
mod remarks;
mod scale;
mod sinking;
mod support;

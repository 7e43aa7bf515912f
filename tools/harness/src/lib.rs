//! What xtask and the differential tester share: installing Julia and LLVM, dumping real IR, and running both `opt`s.
//!
//! It links no LLVM, as it is what installs one.

#![forbid(unsafe_code)]

pub mod corpus;
pub mod opt;
pub mod package;
pub mod passes;
pub mod system;
pub mod tools;
pub mod workspace;

//! What differs between the LLVM IR of Julia 1.10 to 1.15, and facts about their runtimes.
//!
//! This crate is pure data and does not link LLVM. A [`Dialect`] describes the IR, and a
//! [`Runtime`] adds what lowering needs to know about the program that will run it.
//!
//! ```
//! use juliair_dialect::{Behaviour, Fact, Runtime};
//!
//! let runtime = Runtime::julia("1.12.5")?;
//! assert!(runtime.dialect().has(Behaviour::CLEARS_DEAD_SLOTS));
//! assert_eq!(runtime.integer(Fact::TaskPtls, "x86_64-unknown-linux-gnu")?, 168);
//! # Ok::<(), juliair_dialect::DialectError>(())
//! ```
#![forbid(unsafe_code)]

mod barrier;
mod behaviour;
mod built_in;
mod collector;
mod dialect;
mod error;
mod fact;
mod intrinsic;
mod policy;
mod profile;
mod representation;
mod runtime;
mod saved_collector;
mod saved_profile;
mod triple;
mod version;

pub use barrier::{RuntimeValue, WriteBarrier};
pub use behaviour::Behaviour;
pub use collector::{BumpPointer, Collector, Poll, ThreadState};
pub use dialect::Dialect;
pub use error::DialectError;
pub use fact::{Fact, FactValue};
pub use intrinsic::{Intrinsic, MEMORY_DATA_OFFSET, address_space};
pub use juliair_runtime::{Representation, TagSet};
pub use policy::{FloatPolicy, GcBarrier};
pub use profile::{PoolClass, Profile};
pub use runtime::Runtime;
pub use version::Version;

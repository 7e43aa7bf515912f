//! Whether a function may allocate, where, and why. Only `counting` changes the IR.
//!
//! The answer is put together in three steps:
//!
//! 1. Late lowering still sees objects, their types and their uses, and says in [`remarks`] why each is on the heap.
//! 2. After the pipeline, a [`summary`] lists the calls that are left in each function. These decide, since LLVM deletes
//!    and copies allocations after lowering; the remarks only lend them their words. What the pipeline erases is noted
//!    beforehand, as [`input`].
//! 3. The [`analysis`] joins the summaries of any number of modules, and follows calls. A call allocates unless its
//!    callee's code shows otherwise, or [`harmless`] lists it.

mod allocators;
mod analysis;
mod body;
mod callees;
mod constants;
mod counting;
mod error_paths;
mod finding;
mod harmless;
mod inlined;
mod input;
mod linking;
mod names;
mod reasons;
mod remarks;
mod slots;
mod summary;
mod throwing;

pub(crate) use self::names::{own_line, source_name};
pub(crate) use self::remarks::report;

pub use self::analysis::{AllocationAnalysis, FunctionAllocations};
pub use self::counting::CountAllocs;
pub use self::finding::{AllocationCause, AllocationFinding, AllocationStep, SourceFrame};
pub use self::input::AllocationInput;
pub use self::summary::AllocationSummary;

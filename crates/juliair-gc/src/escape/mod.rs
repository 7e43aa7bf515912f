//! Escape analysis, and the optimisations that use it.

mod addresses;
mod alloc_opt;
mod allocation;
mod analysis;
mod budget;
mod buffers;
mod choice;
pub(crate) mod dominance;
mod fields;
mod handlers;
mod initialisation;
mod licm;
mod order;
mod paths;
mod promote;
mod protect;
pub(crate) mod regions;
mod remarks;
mod specialize;
mod summaries;
mod tuples;
mod words;

pub use self::alloc_opt::{AllocOpt, SinkAllocs};
pub(crate) use self::alloc_opt::{Obstacles, redeclare};
pub use self::analysis::{EscapeAnalysis, EscapeReason};
pub use self::buffers::StackBuffers;
pub(crate) use self::initialisation::{Unset, unset_references};
pub use self::licm::Licm;
pub use self::protect::ProtectObjects;
pub use self::specialize::Specialize;
pub use self::summaries::Summaries;
pub use self::tuples::IndexTuples;
pub(crate) use self::words::{FoldWords, KnownWords};

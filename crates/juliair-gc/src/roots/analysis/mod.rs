//! What must survive each safepoint. Nothing here changes the IR, or knows how roots are shown to the collector.
//!
//! `scan` walks the function once, and traces each GC pointer to its object (`objects`). From its notes, `holders`
//! finds what keeps each object alive, `liveness` and `preserve` which objects are needed where, and `demand` which of
//! those nothing else keeps. `stack` does the same for references in stack memory. `plan` joins the answers.
//!
//! Where roots are reloaded, each reference is an object of its own, nothing holds another, and `epochs` says which
//! uses a safepoint may precede.

pub(crate) mod demand;
pub(crate) mod epochs;
pub(crate) mod holders;
mod lifetimes;
pub(crate) mod lists;
pub(crate) mod liveness;
pub(crate) mod objects;
pub(crate) mod origins;
pub(crate) mod paths;
pub(crate) mod plan;
pub(crate) mod preserve;
mod queries;
pub(crate) mod scan;
pub(crate) mod sets;
pub(crate) mod shapes;
pub(crate) mod stack;
pub(crate) mod undefined;

pub use self::plan::RootPlan;
pub use self::queries::{BasePointers, GcObject, Liveness};

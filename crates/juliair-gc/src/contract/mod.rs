//! What the IR promises, decided once for every pass and for the checker.
//!
//! These are tables and decoders of single instructions. Each lists what is known to be harmless, and takes
//! everything else for the worst case: an unknown call collects, and an unknown use of a pointer lets it escape.

pub(crate) mod barriers;
pub(crate) mod calls;
pub(crate) mod conventions;
pub(crate) mod copies;
pub(crate) mod coroutines;
pub(crate) mod flows;
pub(crate) mod frames;
pub(crate) mod immutability;
pub(crate) mod lanes;
pub(crate) mod lists;
pub(crate) mod parameters;
pub(crate) mod pointers;
pub(crate) mod references;
pub(crate) mod speculation;
pub(crate) mod stages;
pub(crate) mod summaries;
pub(crate) mod symbols;
pub(crate) mod words;

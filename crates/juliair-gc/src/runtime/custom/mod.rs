//! The code that a user's [`Collector`](juliair_core::dialect::Collector) describes.
//!
//! `expand` comes before root placement, so that only the slow paths of allocations and polls are safepoints. `thread`
//! comes last.

mod allocate;
mod barriers;
pub(crate) mod constructors;
pub(crate) mod declarations;
pub(crate) mod expand;
mod funclets;
pub(crate) mod hooks;
mod jumps;
mod neighbours;
mod promises;
pub(crate) mod ranges;
#[cfg(test)]
mod tests;
pub(crate) mod thread;
pub(crate) mod uses;
pub(crate) mod words;

pub(crate) use self::expand::ExpandRuntime;
pub(crate) use self::thread::LowerThreadState;
pub(crate) use self::words::LowerWords;

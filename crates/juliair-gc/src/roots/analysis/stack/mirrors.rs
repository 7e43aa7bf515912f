//! Slots that repeat the references among other data on the stack, and are refreshed after each write there.
//!
//! The collector may read a mirror at any time, so the memory starts as zeros and loses its lifetime markers.

use std::ops::Range;

use juliair_core::ir::{Inst, Value};

use super::areas::Area;

pub(crate) struct Mirror<'ir> {
    pub(crate) base: Value<'ir>,
    /// The offset of each reference, ascending.
    pub(crate) offsets: Vec<i64>,
    /// The instructions after which some of them may have changed, with their indices.
    pub(crate) refreshes: Vec<(Inst<'ir>, Range<usize>)>,
}

/// An `alloca` that must start as zeros, since what lay on the stack before could otherwise become a root.
pub(crate) struct Clearing<'ir> {
    pub(crate) area: Area<'ir>,
    pub(crate) lifetime_markers: Vec<Inst<'ir>>,
}

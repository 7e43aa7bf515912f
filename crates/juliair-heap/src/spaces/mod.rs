//! Where cells lie.
//!
//! A new cell is in the `nursery`, unless it is very large. What survives there is copied into `blocks`, or to an
//! allocation of its own if it is `large`. All three get their memory as `pages`.

mod blocks;
mod large;
mod nursery;
mod pages;

use std::ops::Range;

pub(crate) use self::blocks::{BlockState, Blocks, Evacuation};
pub(crate) use self::large::Large;
pub(crate) use self::nursery::Nursery;

/// A larger cell is born old.
pub(crate) const LARGEST_YOUNG_CELL: usize = 256 << 10;
/// A larger old cell is not in a block, and never moves.
pub(crate) const LARGEST_CELL_IN_BLOCK: usize = 16 << 10;

/// As an address this faults, and as a word it is no object.
const POISON: u8 = 0xdb;

pub(crate) struct Spaces {
    pub(crate) nursery: Nursery,
    pub(crate) blocks: Blocks,
    pub(crate) large: Large,
}

impl Spaces {
    /// The memory that holds old objects, dead or alive.
    pub(crate) fn old_bytes(&self) -> usize {
        self.blocks.bytes() + self.large.bytes()
    }
}

/// What a thread gets when its buffer has no room.
pub(crate) enum Grant {
    /// A new buffer, which starts with the cell.
    Buffer(Range<usize>),
    Large(usize),
}

/// # Safety
/// The memory must be the heap's, and hold nothing that is alive.
unsafe fn poison(range: Range<usize>) {
    // SAFETY: the caller promises it.
    unsafe { crate::object::pointer(range.start).write_bytes(POISON, range.len()) }
}

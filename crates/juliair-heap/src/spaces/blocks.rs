//! The blocks that old objects lie in.
//!
//! A block is filled once, from start to end, and freed whole. A major collection counts what is alive in each, and the next
//! one *evacuates* those that were sparse. So dense blocks cost only marking, and the heap does not fragment.
//!
//! Blocks come in *chunks*, each aligned to its size and starting with the states of its blocks.

use std::alloc::{Layout, handle_alloc_error};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::ptr;

use super::pages::{self, HUGE_PAGE, Pages};
use super::poison;

const CHUNK: usize = HUGE_PAGE;
const BLOCK: usize = 64 << 10;
const STATES_BYTES: usize = CHUNK / BLOCK * size_of::<BlockState>();
/// Under stress a block is used again only after so many others.
const QUARANTINE: usize = 32;

/// What the tracer needs of a block during a major collection.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct BlockState {
    pub(crate) live_bytes: u32,
    pub(crate) is_evacuated: bool,
}

impl BlockState {
    /// The state of the block that `address` is in.
    #[inline(always)]
    pub(crate) fn of(address: usize) -> *mut Self {
        ptr::with_exposed_provenance_mut::<Self>(address & !(CHUNK - 1)).wrapping_add(address % CHUNK / BLOCK)
    }
}

/// Which blocks a major collection empties.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Evacuation {
    /// Those that are expected to be less than two thirds full.
    Sparse,
    /// Those that were found less than fifteen sixteenths full.
    Loose,
    All,
}

struct Block {
    cells: Range<usize>,
    /// `None` if it was filled from the nursery, and no major collection has come since.
    live_bytes: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Blocks {
    chunks: BTreeMap<usize, Pages>,
    /// The last is the one that is being filled.
    used: Vec<Block>,
    /// How many of those were there when the present major collection began.
    condemned: usize,
    /// The rest of the last block.
    pub(crate) room: Range<usize>,
    /// Free blocks whose pages are resident, and those whose pages are not.
    free: BTreeSet<usize>,
    released: BTreeSet<usize>,
    /// Under stress.
    quarantine: Option<VecDeque<usize>>,
    /// Whether the blocks that the last major collection saw for the first time were sparse. The next are expected to be alike.
    are_new_blocks_sparse: bool,
}

fn is_sparse(live_bytes: usize, blocks: usize) -> bool {
    live_bytes / 2 < blocks * (BLOCK / 3)
}

impl Blocks {
    pub(crate) fn new(is_stressed: bool) -> Self {
        Self { quarantine: is_stressed.then(VecDeque::new), ..Self::default() }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.used.len() * BLOCK
    }

    /// Ends the last block at the start of `room`, and makes a new one that.
    #[cold]
    pub(crate) fn open(&mut self) {
        self.close();
        if self.free.is_empty() && self.released.is_empty() {
            // Half of the heap has moved, so there is no way back to the program.
            let chunk = Pages::new(CHUNK).unwrap_or_else(|| handle_alloc_error(Layout::new::<[u8; CHUNK]>()));
            self.free.extend(chunk.range().step_by(BLOCK));
            self.chunks.insert(chunk.range().start, chunk);
        }
        let start = self.free.pop_first().or_else(|| self.released.pop_first()).expect("a chunk has blocks");
        self.room = start + if start.is_multiple_of(CHUNK) { STATES_BYTES } else { 0 }..start + BLOCK;
        self.used.push(Block { cells: self.room.clone(), live_bytes: None });
    }

    fn close(&mut self) {
        if let Some(last) = self.used.last_mut().filter(|_| self.room.end != 0) {
            last.cells.end = self.room.start;
        }
        self.room = 0..0;
    }

    /// Begins a major collection.
    pub(crate) fn condemn(&mut self, evacuation: Evacuation) {
        self.close();
        self.condemned = self.used.len();
        for block in &self.used {
            let is_evacuated = match (evacuation, block.live_bytes) {
                (Evacuation::All, _) => true,
                (_, None) => self.are_new_blocks_sparse,
                (Evacuation::Sparse, Some(live)) => is_sparse(live, 1),
                (Evacuation::Loose, Some(live)) => live < BLOCK - BLOCK / 16,
            };
            // SAFETY: the block's chunk is mapped.
            unsafe { *BlockState::of(block.cells.start) = BlockState { live_bytes: 0, is_evacuated } };
        }
    }

    /// Ends it, and returns the bytes that are alive.
    ///
    /// # Safety
    /// Each live object must have been counted in its block's state, and moved if that says so.
    pub(crate) unsafe fn sweep(&mut self) -> usize {
        let mut filled = self.used.split_off(self.condemned);
        if let Some(last) = filled.last_mut() {
            last.cells.end = self.room.start;
        }
        let (mut new_blocks, mut live_in_new) = (0, 0);
        // In place: glibc keeps memory for each thread that has once freed a long list.
        let mut used = std::mem::take(&mut self.used);
        used.retain_mut(|block| {
            // SAFETY: the block's chunk is mapped.
            let state = unsafe { *BlockState::of(block.cells.start) };
            if block.live_bytes.replace(state.live_bytes as usize).is_none() && state.live_bytes > 0 {
                (new_blocks, live_in_new) = (new_blocks + 1, live_in_new + state.live_bytes as usize);
            }
            let is_empty = state.live_bytes == 0 || state.is_evacuated;
            if is_empty {
                // SAFETY: the caller promises that nothing in it is alive.
                unsafe { self.free(block.cells.clone()) };
            }
            !is_empty
        });
        used.shrink_to(4 * (used.len() + filled.len()));
        self.used = used;
        if new_blocks > 0 {
            self.are_new_blocks_sparse = is_sparse(live_in_new, new_blocks);
        }
        self.used.extend(filled.into_iter().map(|block| Block { live_bytes: Some(block.cells.len()), ..block }));
        self.used.iter().filter_map(|block| block.live_bytes).sum()
    }

    unsafe fn free(&mut self, cells: Range<usize>) {
        let mut start = Some(cells.start & !(BLOCK - 1));
        if let Some(quarantine) = &mut self.quarantine {
            // SAFETY: the caller promises that nothing in it is alive.
            unsafe { poison(cells) };
            quarantine.extend(start);
            start = if quarantine.len() > QUARANTINE { quarantine.pop_front() } else { None };
        }
        self.free.extend(start);
    }

    /// Gives back to the system the free blocks beyond the lowest `bytes`.
    pub(crate) fn trim(&mut self, bytes: usize) {
        let Some(&first) = self.free.iter().nth(bytes / BLOCK) else { return };
        let spare: Vec<_> = self.free.split_off(&first).into_iter().collect();
        for blocks in spare.chunk_by(|block, next| block / CHUNK == next / CHUNK) {
            let chunk = blocks[0] & !(CHUNK - 1);
            self.released.extend(blocks);
            if self.released.range(chunk..chunk + CHUNK).count() == CHUNK / BLOCK {
                (chunk..chunk + CHUNK).step_by(BLOCK).for_each(|block| _ = self.released.remove(&block));
                self.chunks.remove(&chunk);
                continue;
            }
            for run in blocks.chunk_by(|block, next| block + BLOCK == *next) {
                // SAFETY: the blocks are free. The states in the first of a chunk matter only during a collection.
                unsafe { pages::release(run[0]..run[0] + run.len() * BLOCK) };
            }
        }
    }
}

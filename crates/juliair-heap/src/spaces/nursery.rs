//! The nursery: one range of addresses, so that a barrier can tell a young object by a comparison.
//!
//! Threads take buffers from its start onwards until they have had its *size*, which is far less than the range. A
//! collection empties it, but for pinned objects, which later buffers go round.

use std::ops::Range;

use super::pages::{self, IS_LAZY, Pages};
use super::poison;
use crate::object::Young;

const LARGEST_RANGE: usize = if IS_LAZY && usize::BITS == 64 { 256 << 20 } else { 8 << 20 };
const SMALLEST_RANGE: usize = 2 << 20;
/// Under stress an address is used again only after so many others.
const QUARANTINE: usize = 4 << 20;

pub(crate) struct Nursery {
    pages: Pages,
    next: usize,
    /// The cells of pinned objects from `next` on, with the lowest last.
    pinned: Vec<Range<usize>>,
    size: usize,
    buffer_bytes: usize,
    /// The bytes of the buffers since the last collection, but for what was handed back.
    taken: usize,
    /// Whether no more buffers are to be had before a collection.
    is_closed: bool,
    /// The end of the pages that may be resident.
    touched: usize,
    /// Under stress, each buffer since the last collection, and each pinned cell. They have no room to spare.
    pub(crate) buffers: Option<Vec<Range<usize>>>,
}

impl Nursery {
    pub(crate) fn new(is_stressed: bool) -> Option<Self> {
        let sizes = std::iter::successors(Some(LARGEST_RANGE), |bytes| Some(bytes / 2));
        let pages = sizes.take_while(|&bytes| bytes >= SMALLEST_RANGE).find_map(Pages::new)?;
        let (next, buffers) = (pages.range().start, is_stressed.then(Vec::new));
        Some(Self {
            pages,
            next,
            pinned: Vec::new(),
            size: 0,
            buffer_bytes: 0,
            taken: 0,
            is_closed: false,
            touched: next,
            buffers,
        })
    }

    pub(crate) fn young(&self) -> Young {
        Young { start: self.pages.range().start, bytes: self.pages.range().len() }
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn taken(&self) -> usize {
        self.taken
    }

    /// A buffer of at least `bytes`, which are a multiple of the granule.
    pub(crate) fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        if self.is_closed || self.taken >= self.size {
            return None;
        }
        while let Some(pinned) = self.pinned.pop_if(|pinned| pinned.start < self.next + bytes) {
            self.next = pinned.end;
        }
        let gap_end = self.pinned.last().map_or(self.pages.range().end, |pinned| pinned.start);
        let wanted = if self.buffers.is_some() { bytes } else { bytes.max(self.buffer_bytes) };
        let buffer = Some(self.next..gap_end.min(self.next + wanted)).filter(|buffer| buffer.len() >= bytes)?;
        self.next = buffer.end;
        self.taken += buffer.len();
        if let Some(buffers) = &mut self.buffers {
            buffers.push(buffer.clone());
        }
        Some(buffer)
    }

    /// Notes that the end of a buffer will not be used.
    pub(crate) fn hand_back(&mut self, bytes: usize) {
        self.taken -= bytes;
    }

    /// The same, and has the next allocation collect.
    pub(crate) fn close(&mut self, bytes: usize) {
        self.hand_back(bytes);
        self.is_closed = true;
    }

    /// Frees all but the cells of `pinned`, which are in ascending order.
    ///
    /// # Safety
    /// Every other object that is alive must have been moved out.
    pub(crate) unsafe fn empty(&mut self, mut pinned: Vec<Range<usize>>) {
        let whole = self.pages.range();
        self.touched = self.touched.max(self.next);
        if let Some(buffers) = &mut self.buffers {
            for buffer in std::mem::replace(buffers, pinned.clone()) {
                let within = pinned[pinned.partition_point(|cell| cell.start < buffer.start)..].iter();
                let mut start = buffer.start;
                for kept in within.take_while(|cell| cell.start < buffer.end).chain([&(buffer.end..buffer.end)]) {
                    // SAFETY: the caller promises it.
                    unsafe { poison(start..kept.start) };
                    start = kept.end;
                }
            }
        }
        if self.buffers.is_none() || self.next - whole.start > QUARANTINE.min(whole.len() / 2) {
            self.next = whole.start;
        }
        pinned.retain(|cell| cell.start >= self.next);
        pinned.reverse();
        (self.pinned, self.taken, self.is_closed) = (pinned, 0, false);
    }

    /// Sets the size of an empty nursery, which so many threads are using.
    pub(crate) fn resize(&mut self, size: usize, threads: usize) {
        let whole = self.pages.range();
        self.size = size.min(whole.len());
        self.buffer_bytes = (self.size / (8 * threads)).next_power_of_two().clamp(4 << 10, 1 << 20);
        let needed = (whole.start + self.size).max(self.pinned.first().map_or(0, |highest| highest.end));
        let needed = needed.next_multiple_of(pages::HUGE_PAGE) + pages::HUGE_PAGE;
        if self.touched > needed && self.buffers.is_none() {
            // SAFETY: no object lies there.
            unsafe { pages::release(needed..self.touched) };
            self.touched = needed;
        }
    }
}

//! The GC frames that [juliair-gc](https://docs.rs/juliair-gc) emits, and a walker that gives a
//! collector their roots. This crate needs neither LLVM nor the standard library.
//!
//! # The format
//!
//! Each thread has a [`FrameChain`]: one word that points to its newest frame, or is null. A frame
//! is an array of words on the stack:
//!
//! | Word | Holds |
//! | --- | --- |
//! | 0 | The number of slots, shifted left by two. The low two bits are zero. |
//! | 1 | The frame that was newest before this one, or null. |
//! | 2 and on | The slots. Each is null, or a value that the program had as a tracked pointer. |
//!
//! A frame is complete before it is linked. An object may be in several slots, and the program
//! keeps its own copies in registers, so **an object that a slot holds must not move**.
//!
//! ```
//! use juliair_runtime::FrameChain;
//!
//! let chain = FrameChain::new();
//! let mut object = 7_u8;
//! chain.with_roots([&raw mut object, std::ptr::null_mut()], |_| {
//!     // SAFETY: this thread owns the chain, and does not change it during the walk.
//!     let roots: Vec<_> = unsafe { chain.roots() }.map(|root| root.as_ptr()).collect();
//!     assert_eq!(roots, [&raw mut object]);
//! });
//! assert!(chain.is_empty());
//! ```
#![no_std]

use core::cell::Cell;
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ptr::{self, NonNull};

const FLAG_BITS: u32 = 2;

#[repr(C)]
struct Frame<const SLOTS: usize> {
    encoded_count: usize,
    previous: *const Frame<0>,
    slots: [Cell<*mut u8>; SLOTS],
}

/// One thread's GC frames. Put it in the thread's state, where the compiled code expects it.
#[derive(Debug)]
#[repr(transparent)]
pub struct FrameChain {
    newest: Cell<*const Frame<0>>,
}

impl FrameChain {
    /// A chain without frames. All its bits are zero.
    pub const fn new() -> Self {
        Self { newest: Cell::new(ptr::null()) }
    }

    /// Whether no frame is linked.
    pub fn is_empty(&self) -> bool {
        self.newest.get().is_null()
    }

    /// The values of the slots that are not null, from the newest frame to the oldest.
    ///
    /// # Safety
    /// The chain's thread must stay at a safepoint, or be the caller, for as long as the iterator
    /// is used. Every linked frame must still be on the stack: see [`FrameChain::restore`].
    pub unsafe fn roots(&self) -> Roots<'_> {
        Roots { slot: ptr::null(), remaining: 0, next_frame: self.newest.get(), chain: PhantomData }
    }

    /// Keeps `objects` alive while `body` runs, which may replace them through its argument.
    ///
    /// Compiled code expects its caller to root its arguments, so the runtime needs this both when
    /// it calls such code and when it holds an object of its own across an allocation.
    pub fn with_roots<const N: usize, T>(
        &self,
        objects: [*mut u8; N],
        body: impl FnOnce(&[Cell<*mut u8>; N]) -> T,
    ) -> T {
        struct Unlink<'a>(&'a FrameChain, *const Frame<0>);
        impl Drop for Unlink<'_> {
            fn drop(&mut self) {
                self.0.newest.set(self.1);
            }
        }
        let frame = Frame { encoded_count: N << FLAG_BITS, previous: self.newest.get(), slots: objects.map(Cell::new) };
        let _unlink = Unlink(self, frame.previous);
        self.newest.set((&raw const frame).cast());
        body(&frame.slots)
    }

    /// The chain's present extent, for [`FrameChain::restore`].
    pub fn save(&self) -> SavedChain {
        SavedChain(self.newest.get())
    }

    /// Unlinks the frames that were linked since `saved`. Call it when `longjmp`, or unwinding that
    /// ends outside compiled code, has skipped their functions.
    ///
    /// # Safety
    /// `saved` must be of this chain, and the frames that were linked then must still be on the stack.
    pub unsafe fn restore(&self, saved: SavedChain) {
        self.newest.set(saved.0);
    }
}

impl Default for FrameChain {
    fn default() -> Self {
        Self::new()
    }
}

/// What [`FrameChain::save`] returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct SavedChain(*const Frame<0>);

/// The iterator of [`FrameChain::roots`].
#[derive(Clone, Debug)]
pub struct Roots<'a> {
    slot: *const *mut u8,
    remaining: usize,
    next_frame: *const Frame<0>,
    chain: PhantomData<&'a FrameChain>,
}

impl Iterator for Roots<'_> {
    type Item = NonNull<u8>;

    fn next(&mut self) -> Option<NonNull<u8>> {
        // SAFETY: the caller of `roots` promised that the frames are live and unchanging, and each
        // has as many slots as its first word says.
        unsafe {
            loop {
                while self.remaining == 0 {
                    let frame = NonNull::new(self.next_frame.cast_mut())?.as_ptr();
                    self.slot = (&raw const (*frame).slots).cast();
                    self.remaining = (*frame).encoded_count >> FLAG_BITS;
                    self.next_frame = (*frame).previous;
                }
                let value = self.slot.read();
                (self.slot, self.remaining) = (self.slot.add(1), self.remaining - 1);
                if let Some(root) = NonNull::new(value) {
                    return Some(root);
                }
            }
        }
    }
}

impl FusedIterator for Roots<'_> {}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
    use std::vec::Vec;

    use super::*;

    fn addresses(chain: &FrameChain) -> Vec<usize> {
        // SAFETY: each test owns its chain.
        unsafe { chain.roots() }.map(|root| root.addr().get()).collect()
    }

    #[test]
    fn frames_in_the_documented_format_are_walked_newest_first() {
        let oldest: [usize; 3] = [1 << 2, 0, 24];
        let empty = [0, oldest.as_ptr().expose_provenance()];
        let newest = [3 << 2, empty.as_ptr().expose_provenance(), 8, 0, 16];
        let chain = FrameChain { newest: Cell::new(newest.as_ptr().cast()) };
        assert_eq!(addresses(&chain), [8, 16, 24]);
    }

    #[test]
    fn the_runtimes_own_roots_can_change_and_are_unlinked_by_a_panic() {
        let chain = FrameChain::new();
        chain.with_roots([ptr::without_provenance_mut(8)], |[slot]| {
            slot.set(ptr::without_provenance_mut(16));
            let unwind = || chain.with_roots([ptr::dangling_mut()], |_| resume_unwind(std::boxed::Box::new(())));
            assert!(catch_unwind(AssertUnwindSafe(unwind)).is_err());
            assert_eq!(addresses(&chain), [16]);
        });
        assert!(chain.is_empty());
    }

    #[test]
    fn restoring_drops_the_frames_that_were_skipped() {
        let chain = FrameChain::new();
        chain.with_roots([ptr::without_provenance_mut(8)], |_| {
            let saved = chain.save();
            let skipped = [1 << 2, saved.0.expose_provenance(), 16];
            chain.newest.set(skipped.as_ptr().cast());
            assert_eq!(addresses(&chain), [16, 8]);
            // SAFETY: the frame of `with_roots` is still on the stack.
            unsafe { chain.restore(saved) };
            assert_eq!(addresses(&chain), [8]);
        });
    }
}

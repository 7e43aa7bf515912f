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
//! | 0 | The number of slots, shifted left by two. Bit 0 says that they start with a prefix, and bit 1 is zero. |
//! | 1 | The frame that was newest before this one, or null. |
//! | 2 and on | The slots. Each is null, or a value that the program had as a tracked pointer. |
//!
//! Compiled code makes a prefix only for a collector that moves objects or has callee-rooted arguments:
//!
//! | Slots | Hold |
//! | --- | --- |
//! | 1 | R, the number of ranges |
//! | 1 | P, the number of pinned slots |
//! | 2 R | The address and the length in words of each range: memory outside the frame in which every word is a slot |
//! | P | Slots whose objects must not move |
//!
//! Code with stack maps also links *anchors*, in which bit 1 is set. Only `StackMaps`, of the feature `stack-maps`, can
//! walk such a chain.
//!
//! A frame is complete at every safepoint. An object may be in several slots. It may move only if the collector's
//! description says so, and only if none of them is pinned; each must then be given the new address.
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

#[cfg(feature = "stack-maps")]
extern crate std;

mod globals;
mod kind;
mod representation;
#[cfg(feature = "stack-maps")]
mod stack_maps;
mod walk;

use core::cell::Cell;
use core::ptr;

pub use self::globals::{GlobalSlots, GlobalTable, Globals};
pub use self::kind::{Elements, Field, Kind};
pub use self::representation::{Representation, TagSet};
#[cfg(feature = "stack-maps")]
pub use self::stack_maps::StackMaps;
pub use self::walk::{Roots, Slot, Slots};

const FLAG_BITS: u32 = 2;
const HAS_PREFIX: usize = 1;
const IS_ANCHOR: usize = 2;

#[repr(C)]
struct Frame<Slots> {
    encoded_count: usize,
    previous: *const Frame<()>,
    slots: Slots,
}

/// The first slots of a frame that has a prefix, and then the others.
#[repr(C)]
struct Prefix<Rest> {
    ranges: usize,
    pinned: usize,
    rest: Rest,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct Range {
    start: *mut *mut u8,
    length: usize,
}

/// One thread's GC frames. Put it in the thread's state, where the compiled code expects it.
#[derive(Debug)]
#[repr(transparent)]
pub struct FrameChain {
    newest: Cell<*const Frame<()>>,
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
        // SAFETY: the caller promises the same.
        Roots(unsafe { self.slots() })
    }

    /// The slots that are not null, in the same order, for a collector that updates them.
    ///
    /// # Safety
    /// As for [`FrameChain::roots`], and for as long as any of the slots is used.
    pub unsafe fn slots(&self) -> Slots<'_> {
        Slots::from(self.newest.get())
    }

    /// Keeps `objects` alive while `body` runs. Its argument has a *handle* for each: a cell that the collector updates,
    /// and that `body` may set. Where objects move, read it again after anything that may collect.
    ///
    /// The runtime needs this to hold an object across an allocation. It also needs it for the arguments of compiled
    /// code, unless callees root their arguments; and then for those of its own functions.
    pub fn with_roots<const N: usize, T>(
        &self,
        objects: [*mut u8; N],
        body: impl FnOnce(&[Cell<*mut u8>; N]) -> T,
    ) -> T {
        self.with_frame(0, objects.map(Cell::new), body)
    }

    /// [`FrameChain::with_roots`] for any number of objects, which are updated where they are.
    ///
    /// ```
    /// let chain = juliair_runtime::FrameChain::new();
    /// let (mut old, mut new) = (1_u8, 1_u8);
    /// let mut arguments = vec![&raw mut old; 3];
    /// chain.with_slice(&mut arguments, |_| {
    ///     // SAFETY: this thread owns the chain, and does not change it during the walk.
    ///     unsafe { chain.slots() }.for_each(|slot| slot.set(&raw mut new));
    /// });
    /// assert_eq!(arguments, [&raw mut new; 3]);
    /// ```
    pub fn with_slice<T>(&self, objects: &mut [*mut u8], body: impl FnOnce(&[Cell<*mut u8>]) -> T) -> T {
        let handles = Cell::from_mut(objects).as_slice_of_cells();
        let range = Range { start: handles.as_ptr().cast_mut().cast(), length: handles.len() };
        self.with_frame(HAS_PREFIX, Prefix { ranges: 1, pinned: 0, rest: range }, |_| body(handles))
    }

    /// Keeps `objects` alive and, if the collector can pin, in place while `body` runs.
    pub fn with_pinned<const N: usize, T>(&self, objects: [*mut u8; N], body: impl FnOnce() -> T) -> T {
        self.with_frame(HAS_PREFIX, Prefix { ranges: 0, pinned: N, rest: objects.map(Cell::new) }, |_| body())
    }

    /// `slots` are words.
    fn with_frame<Slots, T>(&self, flags: usize, slots: Slots, body: impl FnOnce(&Slots) -> T) -> T {
        struct Unlink<'a>(&'a FrameChain, *const Frame<()>);
        impl Drop for Unlink<'_> {
            fn drop(&mut self) {
                self.0.newest.set(self.1);
            }
        }
        let count = size_of::<Slots>() / size_of::<usize>();
        let frame = Frame { encoded_count: count << FLAG_BITS | flags, previous: self.newest.get(), slots };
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

    /// Puts the frames of another stack in the place of this one's, and returns those. Call it on each switch between
    /// the stacks of generators or green threads, and give the collector the [slots](SavedChain::slots) of each that is
    /// not running. A new stack starts with [`SavedChain::EMPTY`].
    ///
    /// ```
    /// use juliair_runtime::{FrameChain, SavedChain};
    ///
    /// let chain = FrameChain::new();
    /// let [old, new, other] = [8, 16, 24].map(std::ptr::without_provenance_mut::<u8>);
    /// // SAFETY: each frame outlives the walks, and the first stack's are put back before it goes on.
    /// chain.with_roots([old], |[handle]| unsafe {
    ///     let suspended = chain.switch_to(SavedChain::EMPTY);
    ///     chain.with_roots([other], |_| {
    ///         assert!(chain.slots().map(|slot| slot.get()).eq([other]));
    ///         suspended.slots().for_each(|slot| slot.set(new));
    ///     });
    ///     chain.switch_to(suspended);
    ///     assert_eq!(handle.get(), new);
    ///     assert!(chain.slots().map(|slot| slot.get()).eq([new]));
    /// });
    /// ```
    ///
    /// # Safety
    /// Each frame of `other` must still be on its stack, and only that stack may run until the next switch.
    pub unsafe fn switch_to(&self, other: SavedChain) -> SavedChain {
        SavedChain(self.newest.replace(other.0))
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
pub struct SavedChain(*const Frame<()>);

impl SavedChain {
    /// No frames.
    pub const EMPTY: Self = Self(ptr::null());

    /// The slots of its frames that are not null.
    ///
    /// # Safety
    /// The frames must still be on their stack, which must not run for as long as the iterator or a slot is used.
    pub unsafe fn slots(&self) -> Slots<'_> {
        Slots::from(self.0)
    }

    /// Visits the word in each pinned slot. This skips the other slots, and any anchors.
    ///
    /// # Safety
    /// As for [`SavedChain::slots`].
    pub unsafe fn for_each_pinned(&self, mut visit: impl FnMut(*mut u8)) {
        let mut next = self.0;
        while !next.is_null() {
            // SAFETY: the frame is live, and has the prefix that its first word says.
            unsafe {
                if (*next).encoded_count & (HAS_PREFIX | IS_ANCHOR) == HAS_PREFIX {
                    let prefix = next.add(1).cast::<Prefix<()>>();
                    let first = prefix.add(1).cast::<Range>().add((*prefix).ranges).cast::<*mut u8>();
                    (0..(*prefix).pinned).for_each(|index| visit(*first.add(index)));
                }
                next = (*next).previous;
            }
        }
    }
}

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
    fn a_prefix_gives_its_ranges_and_says_which_slots_are_pinned() {
        let mut memory: [usize; 4] = [8, 777, 0, 16];
        let start = memory.as_mut_ptr().expose_provenance();
        let word = size_of::<usize>();
        // The last range is of a dynamic `alloca` that has not run yet.
        let mut frame = [10 << 2 | 1, 0, 3, 1, start, 1, start + 2 * word, 2, 0, 0, 24, 32];
        let chain = FrameChain { newest: Cell::new(frame.as_mut_ptr().cast()) };
        let mut found = Vec::new();
        // SAFETY: the test owns the chain.
        for slot in unsafe { chain.slots() } {
            found.push((slot.get().addr(), slot.is_pinned()));
            slot.set(slot.get().wrapping_add(100));
        }
        assert_eq!(found, [(8, false), (16, false), (24, true), (32, false)]);
        assert_eq!((memory, frame[11]), ([108, 777, 0, 116], 132));
    }

    #[test]
    fn each_stack_keeps_its_own_frames_and_pins() {
        let chain = FrameChain::new();
        chain.with_pinned([ptr::without_provenance_mut(8)], || {
            // SAFETY: the other stack has no frames, and this one is switched back to before its frame goes.
            unsafe {
                let suspended = chain.switch_to(SavedChain::EMPTY);
                chain.with_roots([ptr::without_provenance_mut(16)], |_| assert_eq!(addresses(&chain), [16]));
                let slots: Vec<_> = suspended.slots().map(|slot| (slot.get().addr(), slot.is_pinned())).collect();
                assert_eq!(slots, [(8, true)]);
                assert_eq!(chain.switch_to(suspended), SavedChain::EMPTY);
            }
            assert_eq!(addresses(&chain), [8]);
        });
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

//! Walking the slots of a chain of frames.

use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use crate::{FLAG_BITS, Frame, FrameChain, HAS_PREFIX, IS_ANCHOR, Prefix, Range};

/// A place that holds a root.
#[derive(Clone, Copy, Debug)]
pub struct Slot<'a> {
    place: *mut *mut u8,
    is_pinned: bool,
    chain: PhantomData<&'a FrameChain>,
}

impl Slot<'_> {
    #[inline]
    pub(crate) fn unpinned(place: *mut *mut u8) -> Self {
        Self { place, is_pinned: false, chain: PhantomData }
    }

    /// An object or an immediate.
    #[inline]
    pub fn get(self) -> *mut u8 {
        // SAFETY: whoever began the walk promised that the place is live. A packed struct may not align it.
        unsafe { self.place.read_unaligned() }
    }

    /// Gives it the new address of its object.
    #[expect(clippy::not_unsafe_ptr_arg_deref, reason = "the value is only stored")]
    #[inline]
    pub fn set(self, value: *mut u8) {
        // SAFETY: as above, and its thread is not running.
        unsafe { self.place.write_unaligned(value) }
    }

    /// Whether its object must stay where it is. Find all of those before moving any, as an object may have other slots.
    #[inline]
    pub fn is_pinned(self) -> bool {
        self.is_pinned
    }

    /// The place itself, for a collector that keeps its own list.
    #[inline]
    pub fn as_ptr(self) -> *mut *mut u8 {
        self.place
    }
}

/// Neighbouring words that are still to be visited.
#[derive(Clone, Copy, Debug)]
struct Run<T> {
    next: *mut T,
    left: usize,
}

impl<T> Run<T> {
    const EMPTY: Self = Self { next: ptr::null_mut(), left: 0 };

    fn pop(&mut self) -> Option<*mut T> {
        self.left = self.left.checked_sub(1)?;
        let first = self.next;
        self.next = first.wrapping_add(1);
        Some(first)
    }
}

/// The iterator of [`FrameChain::slots`].
#[derive(Clone, Debug)]
pub struct Slots<'a> {
    in_range: Run<*mut u8>,
    ranges: Run<Range>,
    in_frame: Run<*mut u8>,
    /// How many of `in_frame` are pinned.
    pinned: usize,
    next_frame: *const Frame<()>,
    chain: PhantomData<&'a FrameChain>,
}

impl<'a> Slots<'a> {
    pub(crate) fn from(next_frame: *const Frame<()>) -> Self {
        Self {
            in_range: Run::EMPTY,
            ranges: Run::EMPTY,
            in_frame: Run::EMPTY,
            pinned: 0,
            next_frame,
            chain: PhantomData,
        }
    }

    /// The slots of one frame alone.
    #[cfg(feature = "stack-maps")]
    pub(crate) fn of_frame(frame: *const Frame<()>) -> Self {
        let mut slots = Self::from(ptr::null());
        slots.enter(frame.cast_mut());
        Self { next_frame: ptr::null(), ..slots }
    }

    #[inline]
    fn next_place(&mut self) -> Option<Slot<'a>> {
        loop {
            if let Some(place) = self.in_range.pop() {
                return Some(Slot { place, is_pinned: false, chain: PhantomData });
            }
            if let Some(range) = self.ranges.pop() {
                // SAFETY: whoever began the walk promised that the frames are live, and this is in one.
                self.in_range = unsafe { Run { next: (*range).start, left: (*range).length } };
            } else if let Some(place) = self.in_frame.pop() {
                let is_pinned = self.pinned > 0;
                self.pinned = self.pinned.saturating_sub(1);
                return Some(Slot { place, is_pinned, chain: PhantomData });
            } else {
                self.enter(NonNull::new(self.next_frame.cast_mut())?.as_ptr());
            }
        }
    }

    #[inline]
    fn enter(&mut self, frame: *mut Frame<()>) {
        // SAFETY: the frame is live, and has as many slots as its first word says, a prefix among them if that says so.
        unsafe {
            assert!(
                (*frame).encoded_count & IS_ANCHOR == 0,
                "the code has stack maps: walk it with `StackMaps::visit`"
            );
            let (count, first) = ((*frame).encoded_count >> FLAG_BITS, frame.add(1).cast::<*mut u8>());
            let mut skipped = 0;
            if (*frame).encoded_count & HAS_PREFIX != 0 {
                let prefix = first.cast::<Prefix<()>>();
                self.ranges = Run { next: prefix.add(1).cast(), left: (*prefix).ranges };
                (self.pinned, skipped) = ((*prefix).pinned, 2 + 2 * (*prefix).ranges);
            }
            self.in_frame = Run { next: first.add(skipped), left: count - skipped };
            self.next_frame = (*frame).previous;
        }
    }
}

impl<'a> Iterator for Slots<'a> {
    type Item = Slot<'a>;

    #[inline]
    fn next(&mut self) -> Option<Slot<'a>> {
        core::iter::from_fn(|| self.next_place()).find(|slot| !slot.get().is_null())
    }
}

impl FusedIterator for Slots<'_> {}

/// The iterator of [`FrameChain::roots`].
#[derive(Clone, Debug)]
pub struct Roots<'a>(pub(crate) Slots<'a>);

impl Iterator for Roots<'_> {
    type Item = NonNull<u8>;

    fn next(&mut self) -> Option<NonNull<u8>> {
        NonNull::new(self.0.next()?.get())
    }
}

impl FusedIterator for Roots<'_> {}

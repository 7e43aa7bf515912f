//! Memory from the system. On Linux it is mapped, so that it can be given back in parts; elsewhere Rust's allocator has it.

use std::ops::Range;

/// The size of a huge page, and what a mapping is aligned to.
pub(super) const HUGE_PAGE: usize = 2 << 20;

/// Memory that is aligned to [`HUGE_PAGE`], and freed when this is dropped.
pub(super) struct Pages {
    start: usize,
    bytes: usize,
}

impl Pages {
    pub(super) fn range(&self) -> Range<usize> {
        self.start..self.start + self.bytes
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::ops::Range;

    use super::{HUGE_PAGE, Pages};
    use crate::object::pointer;

    /// Whether memory costs nothing until it is touched.
    pub(crate) const IS_LAZY: bool = true;
    /// No system has larger base pages.
    const LARGEST_PAGE: usize = 64 << 10;

    impl Pages {
        pub(crate) fn new(bytes: usize) -> Option<Self> {
            let bytes = bytes.checked_next_multiple_of(LARGEST_PAGE)?;
            let padded = bytes.checked_add(HUGE_PAGE)?;
            let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: this maps new memory, and unmaps or advises on parts of that alone.
            unsafe {
                let mapped = libc::mmap(std::ptr::null_mut(), padded, access, flags, -1, 0);
                if mapped == libc::MAP_FAILED {
                    return None;
                }
                let (first, start) = (mapped.expose_provenance(), mapped.addr().next_multiple_of(HUGE_PAGE));
                for unused in [first..start, start + bytes..first + padded].into_iter().filter(|it| !it.is_empty()) {
                    libc::munmap(pointer(unused.start).cast(), unused.len());
                }
                // It is only advice, which a kernel without huge pages declines.
                libc::madvise(pointer(start).cast(), bytes, libc::MADV_HUGEPAGE);
                Some(Self { start, bytes })
            }
        }
    }

    impl Drop for Pages {
        fn drop(&mut self) {
            // SAFETY: `new` has mapped it.
            unsafe { libc::munmap(pointer(self.start).cast(), self.bytes) };
        }
    }

    /// Gives back the pages within `range`, which stay usable.
    ///
    /// # Safety
    /// It must be part of some [`Pages`], and hold nothing that is needed.
    pub(crate) unsafe fn release(range: Range<usize>) {
        let (start, end) = (range.start.next_multiple_of(LARGEST_PAGE), range.end / LARGEST_PAGE * LARGEST_PAGE);
        if start < end {
            // SAFETY: the caller promises it.
            unsafe { libc::madvise(pointer(start).cast(), end - start, libc::MADV_DONTNEED) };
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::alloc::{self, Layout};
    use std::ops::Range;

    use super::{HUGE_PAGE, Pages};
    use crate::object::pointer;

    pub(crate) const IS_LAZY: bool = !cfg!(target_family = "wasm");

    impl Pages {
        pub(crate) fn new(bytes: usize) -> Option<Self> {
            // SAFETY: no caller asks for 0 bytes.
            let start = unsafe { alloc::alloc(Layout::from_size_align(bytes, HUGE_PAGE).ok()?) };
            (!start.is_null()).then(|| Self { start: start.expose_provenance(), bytes })
        }
    }

    impl Drop for Pages {
        fn drop(&mut self) {
            // SAFETY: `new` has allocated it so.
            unsafe { alloc::dealloc(pointer(self.start), Layout::from_size_align_unchecked(self.bytes, HUGE_PAGE)) };
        }
    }

    /// The allocator takes back only whole allocations.
    pub(crate) unsafe fn release(_: Range<usize>) {}
}

pub(super) use system::{IS_LAZY, release};

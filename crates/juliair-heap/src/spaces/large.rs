//! Old cells that are too large for a block. Each is an allocation of its own, and never moves.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;

use super::pages::{HUGE_PAGE, Pages};
use super::poison;
use crate::object::pointer;

/// No granule is larger.
const ALIGNMENT: usize = 16;

enum Allocation {
    Allocated { start: usize, layout: Layout },
    Mapped(Pages),
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let &mut Self::Allocated { start, layout } = self {
            // SAFETY: it was allocated so.
            unsafe { alloc::dealloc(pointer(start), layout) };
        }
    }
}

#[derive(Default)]
pub(crate) struct Large {
    /// By their addresses, each with its size.
    cells: BTreeMap<usize, (usize, Allocation)>,
    bytes: usize,
}

impl Large {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = usize> {
        self.cells.keys().copied()
    }

    pub(crate) fn contains(&self, cell: usize) -> bool {
        self.cells.contains_key(&cell)
    }

    pub(crate) fn allocate(&mut self, bytes: usize) -> Option<usize> {
        let allocation = if bytes >= 2 * HUGE_PAGE {
            Allocation::Mapped(Pages::new(bytes)?)
        } else {
            let layout = Layout::from_size_align(bytes, ALIGNMENT).ok()?;
            // SAFETY: a large cell is not empty.
            let start = std::ptr::NonNull::new(unsafe { alloc::alloc(layout) })?.as_ptr().expose_provenance();
            Allocation::Allocated { start, layout }
        };
        let cell = match &allocation {
            Allocation::Allocated { start, .. } => *start,
            Allocation::Mapped(pages) => pages.range().start,
        };
        self.cells.insert(cell, (bytes, allocation));
        self.bytes += bytes;
        Some(cell)
    }

    /// # Safety
    /// Nothing may use a cell that `is_alive` denies.
    pub(crate) unsafe fn sweep(&mut self, is_stressed: bool, is_alive: impl Fn(usize) -> bool) {
        self.cells.retain(|&cell, &mut (bytes, _)| {
            if is_alive(cell) {
                return true;
            }
            if is_stressed {
                // SAFETY: the caller promises it.
                unsafe { poison(cell..cell + bytes) };
            }
            self.bytes -= bytes;
            false
        });
    }

    /// Has the allocator give its free pages back to the system, which glibc's does not do by itself.
    pub(crate) fn trim(&self) {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it has no precondition.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}

//! The roots of LLVM's `shadow-stack` strategy, which only the baseline of the measurements has.

use std::{ptr, slice};

use juliair_heap::Thread;

/// Which of a thread's own words holds the address of its `llvm_gc_root_chain`, if the program has one.
pub const SHADOW_STACK_WORD: usize = 1;

/// Its roots follow it.
#[repr(C)]
struct Entry {
    caller: *const Entry,
    /// The first field of the frame's map.
    root_count: *const i32,
}

pub(crate) fn adopt(thread: &Thread) {
    // SAFETY: `find_roots` reports what compiled code has put in its roots.
    unsafe { thread.set_root_finder(find_roots) }
}

/// # Safety
/// The thread must be at a safepoint.
unsafe fn find_roots(thread: &Thread, report: &mut dyn FnMut(*mut u8)) {
    let chain = ptr::with_exposed_provenance::<*const Entry>(thread.own_words()[SHADOW_STACK_WORD].get());
    // SAFETY: each entry is in a frame of the stopped thread, and has as many roots as its map says.
    unsafe {
        let mut next = chain.as_ref().copied().unwrap_or_default();
        while let Some(entry) = next.as_ref() {
            slice::from_raw_parts(next.add(1).cast(), *entry.root_count as usize)
                .iter()
                .copied()
                .for_each(&mut *report);
            next = entry.caller;
        }
    }
}

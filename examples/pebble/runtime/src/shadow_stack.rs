//! Walks the frames of LLVM's `shadow-stack` strategy, which Pebble has only to be measured against.

use std::slice;

use crate::object::Fields;

#[repr(C)]
pub struct Entry {
    previous: *const Entry,
    /// The frame's map, which starts with the number of its roots.
    map: *const u32,
    roots: [Fields; 0],
}

/// # Safety
/// `newest` must be null or the head of a stopped thread's stack.
pub unsafe fn roots(mut newest: *const Entry) -> Vec<Fields> {
    let mut roots = Vec::new();
    while !newest.is_null() {
        // SAFETY: a linked entry is on the stack, with as many roots as its map says.
        unsafe {
            roots.extend(slice::from_raw_parts((&raw const (*newest).roots).cast::<Fields>(), *(*newest).map as usize));
            newest = (*newest).previous;
        }
    }
    roots
}

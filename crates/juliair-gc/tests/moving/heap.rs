//! A copying collector in two small halves. It poisons the half that it leaves.
//!
//! Each field is a reference, null or an odd immediate. A tag is the number of fields, or one more than a new address.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::ptr;

use juliair_gc::{BumpPointer, Collector, FrameChain, Poll, ThreadState};

const HALF_WORDS: usize = 1 << 12;
const POISON: usize = 0xdead_0001;
/// A tag that is even counts fields.
pub const TAG_SHIFT: usize = 1;

#[repr(C)]
pub struct Thread {
    pub frames: FrameChain,
    cursor: Cell<*mut usize>,
    limit: Cell<*mut usize>,
    halves: RefCell<[Vec<usize>; 2]>,
    pub collections: Cell<usize>,
    /// The most words that a collection has kept.
    pub most_live: Cell<usize>,
    /// The highest and the lowest address of the stack that the allocator has run at.
    pub stack: Cell<(usize, usize)>,
}

pub fn collector() -> Collector {
    let bump = BumpPointer::new(offset_of!(Thread, cursor) as u32, offset_of!(Thread, limit) as u32, 256);
    Collector::new("allocate", ThreadState::Argument)
        .with_bump_pointer(bump)
        .with_poll(Poll::Call("collect".into()))
        .with_moving_objects()
}

impl Thread {
    pub fn new() -> Self {
        Self {
            frames: FrameChain::new(),
            cursor: Cell::new(ptr::null_mut()),
            limit: Cell::new(ptr::null_mut()),
            halves: RefCell::new([vec![POISON; HALF_WORDS], vec![POISON; HALF_WORDS]]),
            collections: Cell::new(0),
            most_live: Cell::new(0),
            stack: Cell::new((0, usize::MAX)),
        }
    }

    /// # Safety
    /// `word` must be null, an immediate or an object of the half that is being left.
    unsafe fn forward(&self, word: usize) -> usize {
        if word == 0 || word & 1 == 1 {
            return word;
        }
        // SAFETY: an object has its tag before it and as many fields as that says, and the new half has room for all.
        unsafe {
            let (tag, copy) = (ptr::with_exposed_provenance_mut::<usize>(word).sub(1), self.cursor.get());
            assert_ne!(*tag, POISON, "a root is stale");
            if *tag & 1 == 0 {
                let words = 1 + (*tag >> TAG_SHIFT);
                copy.copy_from(tag, words);
                self.cursor.set(copy.add(words));
                *tag = copy.add(1).expose_provenance() | 1;
            }
            *tag & !1
        }
    }
}

pub extern "C" fn collect(thread: &Thread) {
    let mut halves = thread.halves.borrow_mut();
    halves.swap(0, 1);
    let new = halves[0].as_mut_ptr_range();
    thread.cursor.set(new.start);
    thread.limit.set(new.end);
    // SAFETY: the thread is at a safepoint, and each word from `scanned` to the cursor is a tag or a field.
    unsafe {
        for slot in thread.frames.slots() {
            slot.set(ptr::with_exposed_provenance_mut(thread.forward(slot.get().expose_provenance())));
        }
        let mut scanned = new.start;
        while scanned < thread.cursor.get() {
            let fields = *scanned >> TAG_SHIFT;
            (1..=fields).for_each(|field| *scanned.add(field) = thread.forward(*scanned.add(field)));
            scanned = scanned.add(1 + fields);
        }
        thread.most_live.set(thread.most_live.get().max(scanned.offset_from_unsigned(new.start)));
    }
    halves[1].fill(POISON);
    thread.collections.set(thread.collections.get() + 1);
}

pub extern "C" fn allocate(thread: &Thread, bytes: usize, _tag: usize) -> *mut usize {
    let (here, (highest, lowest)) = (ptr::from_ref(&bytes).addr(), thread.stack.get());
    thread.stack.set((highest.max(here), lowest.min(here)));
    collect(thread);
    let cell = thread.cursor.get();
    thread.cursor.set(cell.wrapping_byte_add(bytes));
    assert!(thread.cursor.get() <= thread.limit.get(), "the live objects do not fit in the heap");
    cell
}

/// Adds up the immediates in the first fields of its arguments, and collects before it reads each.
pub unsafe extern "C" fn add_up(thread: &Thread, arguments: *const *mut u8, count: usize) -> usize {
    // SAFETY: compiled code passes that many objects.
    let mut arguments = unsafe { std::slice::from_raw_parts(arguments, count) }.to_vec();
    thread.frames.with_slice(&mut arguments, |handles| {
        let read = |handle: &Cell<*mut u8>| {
            collect(thread);
            // SAFETY: the collection has updated the handle.
            unsafe { *handle.get().cast::<usize>() >> 1 }
        };
        handles.iter().map(read).sum()
    })
}

//! A collector that runs whenever compiled code lets it, and overwrites what it frees.
//!
//! Each field is a reference, null or an immediate. A tag holds the number of fields above [`TAG_SHIFT`].

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::mem::offset_of;
use std::ptr;

use juliair_gc::{BumpPointer, FrameChain, Poll};

pub const TAG_SHIFT: u64 = 8;
pub const CLASSES: [u32; 3] = [16, 32, 64];
pub const BUMP_POINTER: BumpPointer =
    BumpPointer::new(offset_of!(Thread, cursor) as u32, offset_of!(Thread, limit) as u32, 64);
pub const FRAME_CHAIN: u32 = offset_of!(Thread, frames) as u32;
pub const PAGE_POLL: Poll = Poll::Page { offset: offset_of!(Thread, page) as u32 };
/// Reads as an immediate, so that a lost root gives a wrong result and no crash.
pub const FREED: usize = 0xdead_0001;

const OLD_AND_MARKED: usize = 3;
const BUFFER_WORDS: usize = 12;

pub fn flag_poll() -> Poll {
    Poll::Flag { offset: offset_of!(Thread, must_stop) as u32, function: "stop".into() }
}

#[repr(C)]
pub struct Thread {
    cursor: Cell<*mut usize>,
    limit: Cell<*mut usize>,
    pub frames: FrameChain,
    page: &'static usize,
    must_stop: bool,
    pub heap: RefCell<Heap>,
}

#[derive(Default)]
pub struct Heap {
    pub header_words: usize,
    pub is_generational: bool,
    pub has_buffers: bool,
    pub allocator_calls: usize,
    pub class_calls: usize,
    pub polls: usize,
    pub largest_request: usize,
    /// How often the collector was shown a word that is no live object.
    pub junk: usize,
    /// What each barrier found in its slot, and the child that it was given.
    pub stores: Vec<(usize, usize)>,
    pub live: Vec<*mut usize>,
    remembered: Vec<*mut usize>,
    /// The first cell of the buffer that is not in `live` yet.
    unlisted: Option<*mut usize>,
    memory: Vec<Vec<usize>>,
}

thread_local!(pub static CURRENT: Cell<*const Thread> = const { Cell::new(ptr::null()) });

impl Thread {
    pub fn new(heap: Heap) -> Self {
        let null = || Cell::new(ptr::null_mut());
        Self { cursor: null(), limit: null(), frames: FrameChain::new(), page: &0, must_stop: true, heap: heap.into() }
    }

    fn collect(&self) {
        let heap = &mut *self.heap.borrow_mut();
        // SAFETY: the thread is at a safepoint, and no memory is given back before the test ends.
        unsafe {
            let tag = |object: *mut usize| object.sub(1);
            let fields = |object: *mut usize| std::slice::from_raw_parts_mut(object, *tag(object) >> TAG_SHIFT);
            while let Some(cell) = heap.unlisted.filter(|&cell| cell < self.cursor.get()) {
                let object = cell.add(heap.header_words);
                heap.live.push(object);
                heap.unlisted = Some(object.add(fields(object).len()));
            }
            let mut pending: Vec<usize> = self.frames.roots().map(|root| root.as_ptr().expose_provenance()).collect();
            for parent in heap.remembered.drain(..) {
                pending.extend(&*fields(parent));
            }
            // A generational collection looks at no old object that a barrier has not reported.
            let is_old = |object| heap.is_generational && *tag(object) & OLD_AND_MARKED != 0;
            let (mut marked, live) = (HashSet::new(), HashSet::<_>::from_iter(heap.live.iter().copied()));
            while let Some(word) = pending.pop() {
                let object = ptr::with_exposed_provenance_mut(word);
                if word == 0 || word & 1 == 1 {
                    continue;
                }
                if !live.contains(&object) {
                    heap.junk += 1;
                } else if !is_old(object) && marked.insert(object) {
                    pending.extend(&*fields(object));
                }
            }
            heap.live.retain(|&object| {
                let survives = is_old(object) || marked.contains(&object);
                if !survives {
                    fields(object).fill(FREED);
                } else if heap.is_generational {
                    *tag(object) |= OLD_AND_MARKED;
                }
                survives
            });
        }
    }
}

pub extern "C" fn allocate(thread: &Thread, bytes: usize, _tag: usize) -> *mut usize {
    thread.collect();
    let heap = &mut *thread.heap.borrow_mut();
    let spare = if heap.has_buffers { BUFFER_WORDS } else { 0 };
    heap.memory.push(vec![FREED; bytes / 8 + spare]);
    let memory = heap.memory.last_mut().unwrap().as_mut_ptr_range();
    heap.allocator_calls += 1;
    heap.live.push(memory.start.wrapping_add(heap.header_words));
    thread.cursor.set(memory.end.wrapping_sub(spare));
    thread.limit.set(memory.end);
    heap.unlisted = Some(thread.cursor.get());
    memory.start
}

pub extern "C" fn allocate_class(thread: &Thread, class: usize, tag: usize) -> *mut usize {
    thread.heap.borrow_mut().class_calls += 1;
    allocate(thread, CLASSES[class] as usize, tag)
}

/// Gives a cell without fields in the place of a huge one.
pub extern "C" fn refuse_huge(thread: &Thread, bytes: usize, tag: usize) -> *mut usize {
    let largest = thread.heap.borrow().largest_request.max(bytes);
    thread.heap.borrow_mut().largest_request = largest;
    allocate(thread, bytes.min(64), tag)
}

pub extern "C" fn identity(object: *mut usize) -> *mut usize {
    object
}

pub extern "C" fn copy_word(to: &mut usize, from: &usize) {
    *to = *from;
}

pub extern "C" fn stop(thread: &Thread) {
    thread.heap.borrow_mut().polls += 1;
    thread.collect();
}

pub extern "C" fn remember(thread: &Thread, parent: *mut usize) {
    thread.heap.borrow_mut().remembered.push(parent);
}

pub extern "C" fn log_store(thread: &Thread, _parent: usize, slot: &usize, child: usize) {
    thread.heap.borrow_mut().stores.push((*slot, child));
}

pub extern "C" fn current() -> *const Thread {
    CURRENT.get()
}

/// Collects, then reads a word.
pub extern "C" fn collect_and_read(thread: &Thread, address: *const usize) -> usize {
    thread.collect();
    // SAFETY: freed objects stay mapped.
    unsafe { address.read_volatile() }
}

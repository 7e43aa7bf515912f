//! A collector that runs at every safepoint, and knows words only through [`Representation`].
//!
//! Unless it is generational, it moves each object that it may: all of them, or those that no frame holds. It overwrites
//! what it leaves. Each field is a word, and a tag holds their number above [`COUNT_SHIFT`].

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ptr::{self, NonNull};

use juliair_gc::{Collector, FrameChain, Representation};

pub const COUNT_SHIFT: u64 = 8;
const OLD_AND_MARKED: usize = 3;
const FREED: u8 = 0xdb;

type Word = *mut u8;
type Object = NonNull<u8>;

#[repr(C)]
pub struct Thread {
    pub frames: FrameChain,
    pub heap: RefCell<Heap>,
}

#[derive(Default)]
pub struct Heap {
    words: Representation,
    header_words: usize,
    is_generational: bool,
    moves_roots: bool,
    pub allocations: usize,
    pub moves: usize,
    /// How often the collector or a barrier was shown an object that is not there.
    pub junk: usize,
    /// The children that a barrier was told of.
    pub stored: Vec<Word>,
    live: HashSet<Object>,
    remembered: Vec<Object>,
    /// None is given back, so that a stale access reads [`FREED`].
    cells: Vec<Vec<u128>>,
}

/// # Safety
/// `object` must be, or have been, in the heap.
unsafe fn parts<'a>(object: Object) -> (&'a mut usize, &'a mut [Word]) {
    // SAFETY: a cell has its tag just before its fields.
    unsafe {
        let tag = object.cast::<usize>().sub(1).as_mut();
        let count = *tag >> COUNT_SHIFT;
        (tag, std::slice::from_raw_parts_mut(object.cast().as_ptr(), count))
    }
}

impl Heap {
    pub fn new(collector: &Collector) -> Self {
        let (words, header_words) = (collector.representation(), collector.header_words() as usize);
        Self {
            words,
            header_words,
            is_generational: collector.barrier().tests_ages(),
            moves_roots: collector.moves_objects(),
            ..Self::default()
        }
    }

    fn new_object(&mut self, field_bytes: usize) -> Object {
        let header = 8 * self.header_words;
        self.cells.push(vec![u128::from_ne_bytes([FREED; 16]); (header + field_bytes).div_ceil(16)]);
        NonNull::new(self.cells.last_mut().unwrap().as_mut_ptr().cast::<u8>().wrapping_add(header)).unwrap()
    }

    /// # Safety
    /// The thread must be at a safepoint, and `frames` must have all roots.
    unsafe fn collect(&mut self, frames: &FrameChain) {
        let words = self.words;
        let mut places = HashMap::new();
        // SAFETY: only objects that are listed as live are looked into.
        unsafe {
            let (is_generational, moves_roots) = (self.is_generational, self.moves_roots);
            let is_old = |object| is_generational && *parts(object).0 & OLD_AND_MARKED != 0;
            let mut pending = std::mem::take(&mut self.remembered);
            let mut visit = |word: Word, may_move: bool, pending: &mut Vec<Object>| {
                let Some(object) = words.object(word) else { return word };
                if !self.live.contains(&object) {
                    self.junk += 1;
                    return word;
                }
                if is_old(object) {
                    return word;
                }
                let place = *places.entry(object).or_insert_with(|| {
                    pending.push(if may_move && !is_generational { self.copy(object) } else { object });
                    *pending.last().unwrap()
                });
                words.relocate(word, place)
            };
            for slot in frames.slots() {
                slot.set(visit(slot.get(), moves_roots, &mut pending));
            }
            while let Some(parent) = pending.pop() {
                for field in parts(parent).1 {
                    *field = visit(*field, true, &mut pending);
                }
            }
            for object in std::mem::take(&mut self.live) {
                let place = places.get(&object).copied().or(is_old(object).then_some(object));
                let (tag, fields) = parts(object);
                if place != Some(object) {
                    fields.fill(ptr::without_provenance_mut(usize::from_ne_bytes([FREED; 8])));
                } else if is_generational {
                    *tag |= OLD_AND_MARKED;
                }
                self.live.extend(place);
            }
        }
    }

    /// # Safety
    /// `object` must be live.
    unsafe fn copy(&mut self, object: Object) -> Object {
        self.moves += 1;
        // SAFETY: both cells have a tag and that many fields.
        unsafe {
            let (tag, fields) = parts(object);
            let copy = self.new_object(size_of_val(fields));
            copy.cast::<usize>().sub(1).write(*tag);
            parts(copy).1.copy_from_slice(fields);
            copy
        }
    }
}

pub extern "C" fn collect(thread: &Thread) {
    // SAFETY: the thread is at a safepoint, and its frames have all roots.
    unsafe { thread.heap.borrow_mut().collect(&thread.frames) }
}

pub extern "C" fn allocate(thread: &Thread, bytes: usize, _tag: usize) -> *mut u8 {
    collect(thread);
    let heap = &mut *thread.heap.borrow_mut();
    let object = heap.new_object(bytes - 8 * heap.header_words);
    heap.allocations += 1;
    heap.live.insert(object);
    object.as_ptr().wrapping_sub(8 * heap.header_words)
}

pub extern "C" fn remember(thread: &Thread, parent: Object) {
    let heap = &mut *thread.heap.borrow_mut();
    if heap.live.contains(&parent) {
        heap.remembered.push(parent);
    } else {
        heap.junk += 1;
    }
}

pub extern "C" fn log_store(thread: &Thread, parent: Object, _slot: *mut Word, child: Word) {
    let heap = &mut *thread.heap.borrow_mut();
    heap.junk += usize::from(!heap.live.contains(&parent));
    heap.stored.push(child);
}

pub extern "C" fn identity(word: Word) -> Word {
    word
}

pub extern "C" fn type_error(word: Word) {
    panic!("{word:?} has the wrong type");
}

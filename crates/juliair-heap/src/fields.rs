//! Reading and writing an object through its handle.
//!
//! Other threads may be doing the same, so every access is atomic. No method here has a safepoint in it.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use juliair_runtime::{Elements, Kind};

use crate::object::{COLOUR, WORD, pointer, shared};
use crate::spaces::LARGEST_YOUNG_CELL;
use crate::{Handle, Thread, lock};

/// An object, until its thread's next safepoint.
#[derive(Clone, Copy)]
pub(crate) struct Object<'t> {
    thread: &'t Thread,
    pub(crate) address: usize,
}

impl<'t> Object<'t> {
    /// `word` must be null, an immediate or a live object.
    #[inline]
    pub(crate) fn of(thread: &'t Thread, word: usize) -> Option<Self> {
        Some(Self { thread, address: thread.geometry.object(word)? })
    }

    /// The word at `offset`, which must be in the cell.
    #[inline]
    pub(crate) fn at(self, offset: usize) -> &'t AtomicUsize {
        // SAFETY: each caller has checked the offset against the object's kind, and uses the word at once.
        unsafe { shared(self.address.wrapping_add(offset)) }
    }

    #[inline]
    pub(crate) fn tag(self) -> &'t AtomicUsize {
        self.at(WORD.wrapping_neg())
    }

    #[inline]
    pub(crate) fn kind(self) -> Kind {
        Kind::from_tag(self.tag().load(Ordering::Relaxed) as u64)
    }

    #[inline]
    pub(crate) fn load(self, offset: usize) -> usize {
        self.at(offset).load(Ordering::Acquire)
    }

    /// Stores a reference, with its barrier.
    #[inline]
    pub(crate) fn store(self, offset: usize, word: usize) {
        self.at(offset).store(word, Ordering::Release);
        let young = self.thread.young();
        if Self::of(self.thread, word).is_some_and(|child| young.has_object(child.address))
            && !young.has_object(self.address)
        {
            self.thread.remember(self.address + offset);
        }
    }

    /// Whether it lies in a module's read-only memory.
    #[inline]
    pub(crate) fn is_constant(self) -> bool {
        let tag = self.tag().load(Ordering::Relaxed);
        tag & COLOUR == 0 && !self.thread.young().has_object(self.address) && !self.is_new_and_large(tag)
    }

    /// Such an object has no colour either. It gets one here, so that this is asked once.
    #[cold]
    fn is_new_and_large(self, tag: usize) -> bool {
        let geometry = self.thread.geometry;
        // SAFETY: the object is whole.
        if unsafe { geometry.layout(self.address, tag) }.bytes <= LARGEST_YOUNG_CELL {
            return false;
        }
        let memory = lock(&self.thread.shared().memory);
        let is_ours = memory.spaces.large.contains(self.address - geometry.granule);
        if is_ours {
            self.tag().fetch_or(memory.colour, Ordering::Relaxed);
        }
        is_ours
    }

    #[inline]
    fn element_offset(self, index: usize) -> usize {
        let kind = self.kind();
        assert!(kind.elements() == Some(Elements::References), "the object is no array of references");
        let length = self.load(0);
        assert!(index < length, "the index is {index}, but the array's length is {length}");
        (kind.fixed_words() + index) * WORD
    }

    /// The offsets of its elements of plain data.
    #[inline]
    fn data(self) -> Range<usize> {
        let kind = self.kind();
        let elements = kind.elements().filter(|&elements| elements != Elements::References);
        let size = elements.expect("the object is no array of plain data").size(WORD);
        kind.fixed_words() * WORD..kind.fixed_words() * WORD + self.load(0) * size
    }

    /// The offset of `count` bytes that start `offset` bytes into its data.
    #[inline]
    fn data_at(self, offset: usize, count: usize) -> usize {
        let data = self.data();
        let fits = offset.checked_add(count).is_some_and(|end| end <= data.len());
        assert!(fits, "{count} bytes at {offset} do not lie within the array's {}", data.len());
        data.start + offset
    }

    /// Whether its data are these bytes.
    pub(crate) fn has_bytes(self, bytes: &[u8]) -> bool {
        let data = self.data();
        let matches = |(offset, part): (usize, &[u8])| self.load(offset).to_ne_bytes()[..part.len()] == *part;
        data.len() == bytes.len() && data.step_by(WORD).zip(bytes.chunks(WORD)).all(matches)
    }
}

impl<'t> Handle<'t> {
    #[inline]
    #[track_caller]
    fn open(&self) -> Object<'t> {
        let object = Object::of(self.thread, self.bits()).expect("the value is no object");
        assert!(!object.kind().is_opaque(), "the object is the heap's own: use `Weak` or `WeakTable`");
        object
    }

    #[inline]
    #[track_caller]
    fn open_to_write(&self) -> Object<'t> {
        let object = self.open();
        assert!(!object.is_constant(), "the object is a constant");
        object
    }

    /// One of its kind's fixed references.
    #[inline]
    #[track_caller]
    pub fn reference(&self, index: usize) -> Self {
        let object = self.open();
        Self::new(self.thread, object.load(object.kind().reference(index).position() * WORD))
    }

    /// Sets it.
    #[inline]
    #[track_caller]
    pub fn set_reference(&self, index: usize, value: &Handle<'_>) {
        let object = self.open_to_write();
        object.store(object.kind().reference(index).position() * WORD, value.bits_for(self.thread));
    }

    /// One of its kind's plain words.
    #[inline]
    #[track_caller]
    pub fn word(&self, index: usize) -> usize {
        let object = self.open();
        object.load(object.kind().word(index).position() * WORD)
    }

    /// Sets it.
    #[inline]
    #[track_caller]
    pub fn set_word(&self, index: usize, word: usize) {
        let object = self.open_to_write();
        object.at(object.kind().word(index).position() * WORD).store(word, Ordering::Release);
    }

    /// The number of an array's elements.
    #[inline]
    #[track_caller]
    pub fn length(&self) -> usize {
        let object = self.open();
        assert!(object.kind().elements().is_some(), "the object is no array");
        object.load(0)
    }

    /// An element of an array of references.
    #[inline]
    #[track_caller]
    pub fn element(&self, index: usize) -> Self {
        let object = self.open();
        Self::new(self.thread, object.load(object.element_offset(index)))
    }

    /// Sets it.
    #[inline]
    #[track_caller]
    pub fn set_element(&self, index: usize, value: &Handle<'_>) {
        let object = self.open_to_write();
        object.store(object.element_offset(index), value.bits_for(self.thread));
    }

    /// A copy of the elements of an array of plain data.
    #[track_caller]
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.open().data().len()];
        self.read_bytes(0, &mut bytes);
        bytes
    }

    /// Fills `bytes` from those elements, starting `offset` bytes into them.
    #[track_caller]
    pub fn read_bytes(&self, offset: usize, bytes: &mut [u8]) {
        let object = self.open();
        let start = object.data_at(offset, bytes.len());
        let skipped = start % WORD;
        let (head, rest) = bytes.split_at_mut((start.next_multiple_of(WORD) - start).min(bytes.len()));
        if !head.is_empty() {
            head.copy_from_slice(&object.load(start - skipped).to_ne_bytes()[skipped..skipped + head.len()]);
        }
        let (words, tail) = rest.as_chunks_mut::<WORD>();
        let first = start + head.len();
        for (index, word) in words.iter_mut().enumerate() {
            *word = object.load(first + index * WORD).to_ne_bytes();
        }
        if !tail.is_empty() {
            tail.copy_from_slice(&object.load(first + words.len() * WORD).to_ne_bytes()[..tail.len()]);
        }
    }

    /// Copies `bytes` to there.
    #[track_caller]
    pub fn write_bytes(&self, offset: usize, bytes: &[u8]) {
        let object = self.open_to_write();
        let start = object.data_at(offset, bytes.len());
        let (head, rest) = bytes.split_at((start.next_multiple_of(WORD) - start).min(bytes.len()));
        let (words, tail) = rest.as_chunks::<WORD>();
        for (index, &word) in words.iter().enumerate() {
            object.at(start + head.len() + index * WORD).store(usize::from_ne_bytes(word), Ordering::Relaxed);
        }
        // The rest of these words may be another thread's.
        for (offset, &byte) in (start..).zip(head).chain((start + bytes.len() - tail.len()..).zip(tail)) {
            // SAFETY: the byte is among the array's data.
            unsafe { AtomicU8::from_ptr(pointer(object.address + offset)) }.store(byte, Ordering::Relaxed);
        }
    }
}

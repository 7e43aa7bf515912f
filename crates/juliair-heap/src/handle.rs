//! Values in the hands of the runtime.

use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::Ordering;

use juliair_runtime::Kind;

use crate::Thread;
use crate::object::{WORD, pointer, shared};

/// Words that are roots, each at an index that stays. A free one holds 0.
#[derive(Default)]
pub(crate) struct Slab {
    pub(crate) words: Vec<usize>,
    free: Vec<usize>,
}

impl Slab {
    #[inline]
    pub(crate) fn insert(&mut self, word: usize) -> usize {
        let Some(index) = self.free.pop() else {
            self.words.push(word);
            return self.words.len() - 1;
        };
        self.words[index] = word;
        index
    }

    #[inline]
    pub(crate) fn remove(&mut self, index: usize) {
        if index + 1 == self.words.len() {
            self.words.pop();
            return;
        }
        self.words[index] = 0;
        self.free.push(index);
        // Each collection reads every word, so a burst of handles must not leave its own behind.
        if self.free.len() == self.words.len() {
            self.words.clear();
            self.free.clear();
        }
    }
}

pub(crate) type HandleTable = RefCell<Slab>;

/// A value of your language: an object, an immediate or null. An object stays alive while it has a handle, and the handle
/// follows it when it moves. It belongs to one thread; [`Handle::to_root`] gives what others can use.
///
/// The methods that read or write a field panic unless the value is an object that has it, as indexing a slice does. Those
/// that write also panic on a constant object, and on a value of another heap.
pub struct Handle<'t> {
    pub(crate) thread: &'t Thread,
    index: usize,
}

impl<'t> Handle<'t> {
    #[inline]
    pub(crate) fn new(thread: &'t Thread, word: usize) -> Self {
        Self { thread, index: thread.handles.borrow_mut().insert(word) }
    }

    /// The bits now. They are an object's only until the next safepoint.
    #[inline]
    pub(crate) fn bits(&self) -> usize {
        self.thread.handles.borrow().words[self.index]
    }

    /// [`Handle::bits`] of a value that `thread` is to store.
    #[inline]
    pub(crate) fn bits_for(&self, thread: &Thread) -> usize {
        assert!(self.thread.heap.is(&thread.heap), "the value is of another heap");
        self.bits()
    }

    /// The word to pass to compiled code. It is good until this thread next allocates, polls or blocks.
    #[inline]
    pub fn to_raw(&self) -> *mut u8 {
        pointer(self.bits())
    }

    /// The thread that it belongs to.
    #[inline]
    pub fn thread(&self) -> &'t Thread {
        self.thread
    }

    /// Whether all its bits are zero, as those of a new field are.
    #[inline]
    pub fn is_null(&self) -> bool {
        self.bits() == 0
    }

    /// Its kind, if it is an object.
    #[inline]
    pub fn kind(&self) -> Option<Kind> {
        let address = self.thread.geometry.object(self.bits())?;
        // SAFETY: the object is alive, and this thread is running, so it has its tag.
        Some(Kind::from_tag(unsafe { shared(address - WORD) }.load(Ordering::Relaxed) as u64))
    }

    /// Whether it is an object of this kind.
    #[inline]
    pub fn is(&self, kind: Kind) -> bool {
        self.kind() == Some(kind)
    }

    /// Its word tag in the representation.
    #[inline]
    pub fn word_tag(&self) -> u32 {
        self.thread.geometry.representation.word_tag(self.to_raw())
    }

    /// The payload, if it is an immediate with this word tag.
    #[inline]
    pub fn as_immediate(&self, word_tag: u32) -> Option<isize> {
        let representation = self.thread.geometry.representation;
        let is_one = self.word_tag() == word_tag && representation.is_immediate_tag(word_tag);
        is_one.then(|| representation.unbox_immediate(self.to_raw()))
    }

    /// The number, if it is a small integer.
    #[inline]
    pub fn as_integer(&self) -> Option<isize> {
        self.as_immediate(self.thread.geometry.representation.integer_tag()?)
    }

    /// The number, if it is a NaN-boxed float.
    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        self.thread.geometry.representation.unbox_float(self.to_raw())
    }
}

impl Thread {
    /// A handle for a word that compiled code has returned.
    ///
    /// # Safety
    /// `word` must be null, an immediate or an object of this heap, and no safepoint may have come since it was made.
    #[inline]
    pub unsafe fn adopt(&self, word: *mut u8) -> Handle<'_> {
        Handle::new(self, word.expose_provenance())
    }

    /// The value whose bits are all zero.
    #[inline]
    pub fn null(&self) -> Handle<'_> {
        Handle::new(self, 0)
    }

    /// An immediate, with as many low bits of `payload` as fit.
    ///
    /// # Panics
    /// Unless the representation has immediates with this word tag.
    #[inline]
    pub fn immediate(&self, payload: isize, word_tag: u32) -> Handle<'_> {
        let representation = self.geometry.representation;
        assert!(representation.is_immediate_tag(word_tag), "the representation has no immediates with this word tag");
        Handle::new(self, representation.box_immediate(payload, word_tag).addr())
    }

    /// A small integer, likewise.
    ///
    /// # Panics
    /// If the representation has none.
    #[inline]
    pub fn integer(&self, number: isize) -> Handle<'_> {
        self.immediate(number, self.geometry.representation.integer_tag().expect("the representation has no integers"))
    }

    /// A NaN-boxed float.
    ///
    /// # Panics
    /// With any other representation.
    #[inline]
    pub fn float(&self, number: f64) -> Handle<'_> {
        Handle::new(
            self,
            self.geometry.representation.box_float(number).expect("the representation has no floats").addr(),
        )
    }
}

impl Clone for Handle<'_> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.thread, self.bits())
    }
}

impl Drop for Handle<'_> {
    #[inline]
    fn drop(&mut self) {
        self.thread.handles.borrow_mut().remove(self.index);
    }
}

/// Handles are equal if they are the same object, or immediates with the same bits.
impl PartialEq for Handle<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Handle<'_> {}

impl fmt::Debug for Handle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Some(kind) => write!(f, "Handle(kind {} at {:#x})", kind.id(), self.bits()),
            None => write!(f, "Handle({:#x})", self.bits()),
        }
    }
}

//! Holding an object beyond one thread, and in one place.

use std::fmt;

use crate::fields::Object;
use crate::handle::Slab;
use crate::object::{WORD, pointer};
use crate::{Handle, Heap, Thread, lock};

#[derive(Default)]
pub(crate) struct RootTable {
    pub(crate) slab: Slab,
    /// The weak table of [`Thread::intern`], or 0.
    pub(crate) interned: usize,
}

/// A value that stays alive until this is dropped. It can go to any thread, and into a `static`. Every collection reads
/// every root, so keep a large collection of values in the heap, under one root.
pub struct Root {
    heap: Heap,
    index: usize,
}

impl Handle<'_> {
    /// A root for its value.
    pub fn to_root(&self) -> Root {
        Root { heap: self.thread.heap.clone(), index: lock(&self.thread.shared().roots).slab.insert(self.bits()) }
    }
}

impl Root {
    /// Its value.
    ///
    /// # Panics
    /// If the thread is attached to another heap.
    pub fn get<'t>(&self, thread: &'t Thread) -> Handle<'t> {
        assert!(self.heap.is(&thread.heap), "the root is of another heap");
        Handle::new(thread, lock(&self.heap.0.roots).slab.words[self.index])
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        lock(&self.heap.0.roots).slab.remove(self.index);
    }
}

impl fmt::Debug for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Root").field(&self.index).finish()
    }
}

/// An object that stays alive and where it is until this is dropped, as for a system call that fills it.
#[derive(Debug)]
pub struct Pinned<'t> {
    thread: &'t Thread,
    index: usize,
    fields: usize,
    elements: usize,
}

impl<'t> Handle<'t> {
    /// Pins the object.
    ///
    /// # Panics
    /// If the value is no object.
    #[track_caller]
    pub fn pin(&self) -> Pinned<'t> {
        let object = Object::of(self.thread, self.bits()).expect("the value is no object");
        let (fields, index) = (object.address, self.thread.pins.borrow_mut().insert(self.bits()));
        Pinned { thread: self.thread, index, fields, elements: fields + object.kind().fixed_words() * WORD }
    }
}

impl Pinned<'_> {
    /// The address of its fields. Write no reference through it, nor an array's length.
    pub fn fields(&self) -> *mut u8 {
        pointer(self.fields)
    }

    /// The address of an array's first element.
    pub fn elements(&self) -> *mut u8 {
        pointer(self.elements)
    }
}

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        self.thread.pins.borrow_mut().remove(self.index);
    }
}

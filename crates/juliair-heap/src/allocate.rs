//! Allocating: from a thread's buffer, then from the spaces, then after a collection.

use juliair_runtime::Kind;

use crate::collect::Effort;
use crate::object::{WORD, pointer, write};
use crate::spaces::Grant;
use crate::{Handle, OutOfMemory, Thread, lock};

impl Thread {
    /// A new object whose fields are all zero. An array of this kind is empty.
    ///
    /// # Errors
    /// If the heap is full.
    ///
    /// # Panics
    /// If the kind is one of the heap's own, has a word tag that no object has, or is too large for this machine's word.
    #[inline]
    pub fn allocate(&self, kind: Kind) -> Result<Handle<'_>, OutOfMemory> {
        assert!(!kind.is_opaque(), "only the heap allocates its own kinds: use `Weak::new` or `WeakTable::new`");
        self.allocate_any(kind, 0)
    }

    /// A new array whose fields and elements are all zero.
    ///
    /// # Errors
    /// If the heap is full.
    ///
    /// # Panics
    /// As [`Thread::allocate`], and if the kind has no elements.
    #[inline]
    pub fn allocate_array(&self, kind: Kind, length: usize) -> Result<Handle<'_>, OutOfMemory> {
        assert!(kind.elements().is_some(), "the kind is no array: give it elements, or use `Thread::allocate`");
        self.allocate_any(kind, length)
    }

    /// A new array of plain data, with these bytes.
    ///
    /// # Errors
    /// If the heap is full.
    ///
    /// # Panics
    /// As [`Thread::allocate_array`], and if the elements are references or `bytes` ends within one.
    pub fn allocate_bytes(&self, kind: Kind, bytes: &[u8]) -> Result<Handle<'_>, OutOfMemory> {
        let size = kind.elements().map_or(1, |elements| elements.size(WORD));
        let array = self.allocate_array(kind, bytes.len() / size)?;
        array.write_bytes(0, bytes);
        Ok(array)
    }

    #[inline]
    pub(crate) fn allocate_any(&self, kind: Kind, length: usize) -> Result<Handle<'_>, OutOfMemory> {
        let tag = usize::try_from(kind.tag()).expect("the kind's id or fields are too many for a word of 32 bits");
        let (representation, header) = (self.geometry.representation, self.geometry.granule);
        let word_tag = self.geometry.word_tag_of(kind);
        assert!(representation.object_tags().contains(word_tag), "the kind's word tag is no object's");
        let bytes = self.geometry.cell_bytes(kind, length).ok_or(OutOfMemory)?;
        let address = self.allocate_cell(bytes)? + header;
        // SAFETY: the cell is new, and has room for the header and the fields.
        unsafe {
            pointer(address).write_bytes(0, bytes - header);
            write(address - WORD, tag);
            if kind.elements().is_some() {
                write(address, length);
            }
        }
        Ok(Handle::new(self, address | representation.tag_pattern(word_tag) as usize))
    }

    /// The cell must have its tag and length by this thread's next safepoint.
    #[inline]
    pub(crate) fn allocate_cell(&self, bytes: usize) -> Result<usize, OutOfMemory> {
        let cell = self.cursor.get();
        if bytes <= (self.limit.get() - cell).min(crate::spaces::LARGEST_YOUNG_CELL) {
            self.cursor.set(cell + bytes);
            return Ok(cell);
        }
        self.allocate_slowly(bytes)
    }

    #[cold]
    fn allocate_slowly(&self, bytes: usize) -> Result<usize, OutOfMemory> {
        let shared = self.shared();
        self.poll();
        let grant = loop {
            if let Some(grant) = lock(&shared.memory).take(self, bytes, false) {
                break grant;
            }
            // Before the others restart, or they might use up what was freed.
            let after_collecting = |threads: &[&Self]| {
                let mut memory = lock(&shared.memory);
                [Effort::AsNeeded, Effort::Compacting].into_iter().find_map(|effort| {
                    memory.collect(shared, threads, effort, bytes);
                    memory.take(self, bytes, true)
                })
            };
            if let Some(grant) = shared.world.stop(after_collecting) {
                break grant.ok_or(OutOfMemory)?;
            }
        };
        Ok(match grant {
            Grant::Buffer(buffer) => {
                self.cursor.set(buffer.start + bytes);
                self.limit.set(buffer.end);
                buffer.start
            }
            Grant::Large(cell) => cell,
        })
    }

    /// What compiled code gets in the place of an object when the heap is full.
    #[cold]
    pub(crate) fn exhausted(&self) -> ! {
        if let Some(handler) = self.shared().config.on_exhaustion {
            handler(self)
        }
        eprintln!("error: {OutOfMemory}");
        std::process::exit(1)
    }
}

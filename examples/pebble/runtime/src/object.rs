//! The layout of objects.
//!
//! Records, closures and arrays are all words of plain data, followed by words that are references.
//! The tag before them has the number of all words in its low half, and of plain ones in its high half.

use mmtk::util::{Address, ObjectReference};
use mmtk::vm::slot::Slot;

/// The size of a field, and of the tag.
pub const WORD: usize = 8;
/// How many of a tag's bits hold the object's length.
pub const LENGTH_BITS: u32 = 32;
/// Larger cells are left to MMTk's allocators.
pub const LARGEST_INLINE_CELL: u32 = 8192;

/// What compiled code calls an object: the address of its fields, or null.
pub type Fields = *mut u8;

/// MMTk wants an address inside the cell, and an empty array's fields are not. So it gets the tag's.
pub fn reference_to(fields: Fields) -> Option<ObjectReference> {
    let cell = (!fields.is_null()).then(|| Address::from_mut_ptr(fields) - WORD)?;
    ObjectReference::from_raw_address(cell)
}

fn tag(object: ObjectReference) -> usize {
    // SAFETY: a reference is the address of a tag, which is written before the next safepoint.
    unsafe { object.to_raw_address().load() }
}

fn length(object: ObjectReference) -> usize {
    tag(object) & ((1 << LENGTH_BITS) - 1)
}

pub fn cell_size(object: ObjectReference) -> usize {
    (1 + length(object)) * WORD
}

pub fn reference_fields(object: ObjectReference) -> impl Iterator<Item = Field> {
    (tag(object) >> LENGTH_BITS..length(object)).map(move |index| Field(object.to_raw_address() + (1 + index) * WORD))
}

/// The address of a field that holds a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field(Address);

impl Slot for Field {
    fn load(&self) -> Option<ObjectReference> {
        // SAFETY: the field is in a live object, and the world is stopped.
        reference_to(unsafe { self.0.load() })
    }

    fn store(&self, _moved: ObjectReference) {
        unreachable!("objects do not move")
    }
}

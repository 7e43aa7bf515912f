//! How an object lies in memory.
//!
//! A *cell* is a header, the fields, and perhaps a word for the identity hash. An object's *address* is that of its
//! fields, and the header's last word is its tag: a [`Kind`], above these bits of the collector's.
//!
//! | Bits | Value | Says |
//! | --- | --- | --- |
//! | 0 and 1 | 0 | It is young, or a constant, or large and not yet seen by a collection |
//! | | 1, 2 | It is old. The two take turns at meaning "marked" |
//! | | 3 | It has moved, and the rest of the word is its new address |
//! | 2 | 1 | Its identity hash has been taken |
//! | 3 | 1 | It has moved since, so the hash follows its fields |

use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicUsize;

use juliair_runtime::{Elements, Kind, Representation};

pub(crate) const WORD: usize = size_of::<usize>();

pub(crate) const COLOUR: usize = 0b11;
pub(crate) const FORWARDED: usize = 0b11;
pub(crate) const HASHED: usize = 0b100;
pub(crate) const HASH_FOLLOWS: usize = 0b1000;

/// Where a weak reference has its parts. To the tracer all but the last are plain words.
pub(crate) mod weak {
    use super::WORD;

    /// Odd while the key lives, and 0 afterwards.
    pub(crate) const HASH: usize = 0;
    pub(crate) const KEY: usize = WORD;
    /// Alive for as long as the key is.
    pub(crate) const VALUE: usize = 2 * WORD;
    /// The next entry of a table's bucket.
    pub(crate) const NEXT: usize = 3 * WORD;
}

/// # Safety
/// `address` must be that of an aligned word, which no other thread writes.
#[inline(always)]
pub(crate) unsafe fn read(address: usize) -> usize {
    // SAFETY: the caller promises it.
    unsafe { *ptr::with_exposed_provenance(address) }
}

/// # Safety
/// `address` must be that of an aligned word, which no other thread uses.
#[inline(always)]
pub(crate) unsafe fn write(address: usize, word: usize) {
    // SAFETY: the caller promises it.
    unsafe { *ptr::with_exposed_provenance_mut(address) = word }
}

/// A word that running threads may share.
///
/// # Safety
/// `address` must be that of an aligned word, for as long as the result is used.
#[inline(always)]
pub(crate) unsafe fn shared<'a>(address: usize) -> &'a AtomicUsize {
    // SAFETY: the caller promises it.
    unsafe { &*ptr::with_exposed_provenance(address) }
}

#[inline(always)]
pub(crate) fn pointer(address: usize) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address)
}

/// What a representation makes of words and cells.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub(crate) representation: Representation,
    /// The size of a header, and what those of cells are multiples of. It keeps the bits of a word tag free.
    pub(crate) granule: usize,
}

impl Geometry {
    /// An object is its address, and a header is one word.
    pub(crate) const PLAIN: Self = Self { representation: Representation::Pointers, granule: WORD };

    pub(crate) fn new(representation: Representation, word_bytes: usize) -> Self {
        let tag_bits = if representation.has_floats() { 0 } else { representation.tag_width().min(8) };
        Self { representation, granule: word_bytes.max(1 << tag_bits) }
    }

    /// Whether [`Geometry::PLAIN`] gives the same answers.
    pub(crate) fn is_plain(self) -> bool {
        !self.representation.tags_objects() && self.granule == WORD
    }

    /// The word tag of the objects of `kind`.
    #[inline]
    pub(crate) fn word_tag_of(self, kind: Kind) -> u32 {
        kind.word_tag().unwrap_or_else(|| self.representation.object_tags().lowest())
    }

    /// The address of the object that `word` is.
    #[inline(always)]
    pub(crate) fn object(self, word: usize) -> Option<usize> {
        self.representation.object(pointer(word)).map(|fields| fields.addr().get())
    }

    #[inline(always)]
    pub(crate) fn untagged(self, word: usize) -> usize {
        word & !(self.representation.tag_mask() as usize)
    }

    /// What `word`, an object, becomes when it moves to `address`.
    #[inline(always)]
    pub(crate) fn relocate(self, word: usize, address: usize) -> usize {
        address | word & self.representation.tag_mask() as usize
    }

    /// The size of a cell without a hash, if that is a number.
    pub(crate) fn cell_bytes(self, kind: Kind, length: usize) -> Option<usize> {
        let elements = length.checked_mul(kind.elements().map_or(0, |elements| elements.size(WORD)))?;
        elements.checked_add(self.granule + kind.fixed_words() * WORD)?.checked_next_multiple_of(self.granule)
    }

    /// # Safety
    /// `tag` must be that of the object at `address`, which must have its length if it is an array.
    #[inline(always)]
    pub(crate) unsafe fn layout(self, address: usize, tag: usize) -> Layout {
        let round = |words_bytes: usize| (words_bytes + 2 * self.granule - 1) & self.granule.wrapping_neg();
        let kind = Kind::from_tag(tag as u64);
        if let Some([words, references]) = kind.of_small_record() {
            let end = (words + references) * WORD;
            return Layout { bytes: round(end), references: words * WORD..end };
        }
        let fixed = kind.fixed_words() * WORD;
        // SAFETY: an array starts with its length.
        let elements = kind.elements().map_or(0, |elements| unsafe { read(address) } * elements.size(WORD));
        let end = if kind.elements() == Some(Elements::References) { fixed + elements } else { fixed };
        Layout { bytes: round(fixed + elements), references: fixed - kind.references() * WORD..end }
    }
}

pub(crate) struct Layout {
    /// The size of the cell, without a hash.
    pub(crate) bytes: usize,
    /// The offsets of the references, from the object's address.
    pub(crate) references: Range<usize>,
}

/// The nursery's addresses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Young {
    pub(crate) start: usize,
    pub(crate) bytes: usize,
}

impl Young {
    /// An object without fields has the address of whatever follows it, so this asks for its tag.
    #[inline(always)]
    pub(crate) fn has_object(self, address: usize) -> bool {
        self.has_slot(address.wrapping_sub(WORD))
    }

    #[inline(always)]
    pub(crate) fn has_slot(self, slot: usize) -> bool {
        slot.wrapping_sub(self.start) < self.bytes
    }
}

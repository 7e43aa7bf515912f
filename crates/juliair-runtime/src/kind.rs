//! The kinds of objects in juliair-heap. A kind's tag holds its whole layout, so no table has to reach the collector.

/// What follows the fixed fields of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elements {
    /// References, which the collector follows.
    References = 1,
    /// Bytes.
    Bytes,
    /// Plain data of 16 bits each.
    Bits16,
    /// Plain data of 32 bits each.
    Bits32,
    /// Plain data of 64 bits each.
    Bits64,
}

impl Elements {
    /// The size of one, where a word has `word_bytes` bytes.
    pub const fn size(self, word_bytes: usize) -> usize {
        match self {
            Self::References => word_bytes,
            plain => 1 << (plain as u32 - Self::Bytes as u32),
        }
    }
}

/// A fixed field of a [`Kind`]. `GcBuilder` takes it as an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field(usize);

impl Field {
    /// How many words of its object come before it.
    pub const fn position(self) -> usize {
        self.0
    }
}

/// A number of bits of the tag, and where they start.
#[derive(Clone, Copy)]
struct Bits {
    shift: u32,
    width: u32,
}

impl Bits {
    const fn get(self, tag: u64) -> usize {
        (tag >> self.shift) as usize & ((1 << self.width) - 1)
    }

    const fn set(self, tag: u64, number: usize) -> u64 {
        let mask = ((1 << self.width) - 1) << self.shift;
        tag & !mask | (number as u64) << self.shift & mask
    }
}

// The counts are split, so that a usual kind's tag is below 2³¹: one instruction stores it, and it fits wasm32's word.
const FORM: Bits = Bits { shift: 4, width: 3 };
const WORDS: [Bits; 2] = [Bits { shift: 7, width: 7 }, Bits { shift: 46, width: 9 }];
const REFERENCES: [Bits; 2] = [Bits { shift: 14, width: 8 }, Bits { shift: 55, width: 8 }];
const ID: Bits = Bits { shift: 22, width: 24 };

const WEAK_TABLE_FORM: usize = 6;
const WEAK_FORM: usize = 7;

/// The layout of some objects, and a number that tells them from others of that layout.
///
/// An object holds, in this order: its length if it is an array, its plain words, its references, and its elements.
/// Each fixed field is one word. A *reference* is any value of the [`Representation`](crate::Representation).
///
/// ```
/// use juliair_runtime::{Elements, Kind};
///
/// const PAIR: Kind = Kind::new(0).with_references(2);
/// const STRING: Kind = Kind::new(1).with_elements(Elements::Bytes);
/// const CLOSURE: Kind = Kind::new(2).with_words(1).with_elements(Elements::References);
///
/// assert_eq!(PAIR.reference(1).position(), 1);
/// assert_eq!(CLOSURE.word(0).position(), 1);
/// assert_eq!(Kind::from_tag(STRING.tag()), STRING);
/// ```
///
/// Where a word has 32 bits, a kind may have an id up to 1,023, 127 plain words and 255 references.
#[derive(Clone, Copy, Debug, Eq)]
#[must_use]
pub struct Kind {
    tag: u64,
    word_tag: Option<u32>,
}

/// Kinds are equal if their tags are.
impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.tag == other.tag
    }
}

impl Kind {
    /// The largest id.
    pub const LARGEST_ID: u32 = (1 << ID.width) - 1;
    /// The most plain words that a kind has, and the most references. Its elements do not count.
    pub const MOST_FIELDS: usize = 0xffff;
    /// How many low bits of a tag are the collector's. They are zero in a kind's.
    pub const COLLECTOR_BITS: u32 = FORM.shift;
    /// The kind of the heap's weak references, whose fields are its own.
    pub const WEAK: Self = Self::new(0).with_words(3).with_references(1).with_form(WEAK_FORM);
    /// The kind of its weak tables, likewise.
    pub const WEAK_TABLE: Self = Self::new(0).with_words(1).with_references(1).with_form(WEAK_TABLE_FORM);

    /// A kind without fields.
    ///
    /// # Panics
    /// If `id` is above [`Kind::LARGEST_ID`].
    pub const fn new(id: u32) -> Self {
        assert!(id <= Self::LARGEST_ID, "a kind's id is above `Kind::LARGEST_ID`");
        Self { tag: ID.set(0, id as usize), word_tag: None }
    }

    /// Gives it words that the collector does not read, such as numbers and addresses of code.
    ///
    /// # Panics
    /// If they are more than [`Kind::MOST_FIELDS`].
    pub const fn with_words(self, count: usize) -> Self {
        self.with_count(WORDS, count)
    }

    /// Gives it references.
    ///
    /// # Panics
    /// If they are more than [`Kind::MOST_FIELDS`].
    pub const fn with_references(self, count: usize) -> Self {
        self.with_count(REFERENCES, count)
    }

    /// Makes it an array, whose length is chosen for each object.
    pub const fn with_elements(self, elements: Elements) -> Self {
        self.with_form(elements as usize)
    }

    /// Chooses among the representation's word tags for objects. The default is the lowest.
    pub const fn with_word_tag(self, word_tag: u32) -> Self {
        Self { word_tag: Some(word_tag), ..self }
    }

    const fn with_form(self, form: usize) -> Self {
        Self { tag: FORM.set(self.tag, form), ..self }
    }

    const fn with_count(self, [low, high]: [Bits; 2], count: usize) -> Self {
        assert!(count <= Self::MOST_FIELDS, "a kind has more fields than `Kind::MOST_FIELDS`");
        assert!(!self.is_opaque(), "the heap's own kinds cannot be changed");
        Self { tag: high.set(low.set(self.tag, count), count >> low.width), ..self }
    }

    /// The kind of an object with this tag. The collector's bits are ignored.
    #[inline]
    pub const fn from_tag(tag: u64) -> Self {
        Self { tag: tag >> Self::COLLECTOR_BITS << Self::COLLECTOR_BITS, word_tag: None }
    }

    /// The tag of each of its objects.
    #[inline]
    pub const fn tag(self) -> u64 {
        self.tag
    }

    /// The number that it was made with.
    #[inline]
    pub const fn id(self) -> u32 {
        ID.get(self.tag) as u32
    }

    /// The word tag that was chosen for it.
    pub const fn word_tag(self) -> Option<u32> {
        self.word_tag
    }

    /// The number of its plain words.
    #[inline]
    pub const fn words(self) -> usize {
        self.count(WORDS)
    }

    /// The number of its fixed references.
    #[inline]
    pub const fn references(self) -> usize {
        self.count(REFERENCES)
    }

    #[inline]
    const fn count(self, [low, high]: [Bits; 2]) -> usize {
        low.get(self.tag) | high.get(self.tag) << low.width
    }

    /// Its plain words and references, if it is a record that 32 bits describe. That is quicker to find than either.
    #[inline]
    pub const fn of_small_record(self) -> Option<[usize; 2]> {
        let others = WORDS[1].set(REFERENCES[1].set(FORM.set(0, usize::MAX), usize::MAX), usize::MAX);
        if self.tag & others == 0 { Some([WORDS[0].get(self.tag), REFERENCES[0].get(self.tag)]) } else { None }
    }

    /// What its elements are, if it is an array.
    #[inline]
    pub const fn elements(self) -> Option<Elements> {
        use Elements::*;
        [None, Some(References), Some(Bytes), Some(Bits16), Some(Bits32), Some(Bits64), None, None][FORM.get(self.tag)]
    }

    /// Whether it is one of the heap's own, which only the heap may allocate and look into.
    #[inline]
    pub const fn is_opaque(self) -> bool {
        FORM.get(self.tag) >= WEAK_TABLE_FORM
    }

    /// How many words come before its elements: the length, the plain words and the references.
    #[inline]
    pub const fn fixed_words(self) -> usize {
        self.first_word() + self.words() + self.references()
    }

    #[inline]
    const fn first_word(self) -> usize {
        self.elements().is_some() as usize
    }

    /// One of its plain words.
    ///
    /// # Panics
    /// If it has no such word.
    #[inline]
    pub const fn word(self, index: usize) -> Field {
        assert!(index < self.words(), "the kind has no such plain word");
        Field(self.first_word() + index)
    }

    /// One of its fixed references.
    ///
    /// # Panics
    /// If it has no such reference.
    #[inline]
    pub const fn reference(self, index: usize) -> Field {
        assert!(index < self.references(), "the kind has no such reference");
        Field(self.first_word() + self.words() + index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_holds_each_part_up_to_its_limit() {
        for id in [0, 1, 1023, 1024, Kind::LARGEST_ID] {
            for words in [0, 1, 127, 128, Kind::MOST_FIELDS] {
                for references in [0, 1, 255, 256, Kind::MOST_FIELDS] {
                    let record = Kind::new(id).with_words(words).with_references(references);
                    let array = Kind::from_tag(record.with_elements(Elements::Bits32).tag() | 0xf);
                    assert_eq!((array.id(), array.words(), array.references()), (id, words, references));
                    assert_eq!((record.elements(), array.elements()), (None, Some(Elements::Bits32)));
                    assert_eq!(
                        (record.fixed_words(), array.fixed_words()),
                        (words + references, words + references + 1)
                    );
                    let is_small = words < 128 && references < 256;
                    assert_eq!(record.of_small_record(), is_small.then_some([words, references]));
                    assert_eq!(array.of_small_record(), None);
                    assert_eq!(array.tag() < 1 << 32, is_small && id < 1024);
                }
            }
        }
    }

    #[test]
    fn the_heaps_own_kinds_are_neither_records_nor_arrays() {
        for kind in [Kind::WEAK, Kind::WEAK_TABLE] {
            assert!(kind.is_opaque() && kind.elements().is_none() && kind.of_small_record().is_none());
        }
        assert!(!Kind::new(0).with_elements(Elements::Bits64).is_opaque());
    }
}

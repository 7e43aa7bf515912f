//! How a word says whether it is an object, and which. The compiler and the collector share this one definition.

use core::fmt;
use core::ptr::{self, NonNull};

/// The bits of a NaN-boxed word below its tag.
const NAN_PAYLOAD_BITS: u32 = 48;
/// The top bits of the NaN that x86 makes. That stays a float, and each tag above 0 is added to them.
const NAN_PREFIX: u64 = 0xfff8;

/// Some of the tags from 0 to 15.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TagSet(u32);

impl TagSet {
    /// The set of `tags`. Any above 31 counts as 31, which no representation accepts.
    pub const fn of(tags: &[u32]) -> Self {
        let (mut bits, mut index) = (0, 0);
        while index < tags.len() {
            bits |= 1 << if tags[index] < 31 { tags[index] } else { 31 };
            index += 1;
        }
        Self(bits)
    }

    /// Whether `tag` is one of them.
    #[inline]
    pub const fn contains(self, tag: u32) -> bool {
        tag < u32::BITS && self.0 >> tag & 1 == 1
    }

    /// The lowest tag; 32 if there is none.
    #[inline]
    pub const fn lowest(self) -> u32 {
        self.0.trailing_zeros()
    }

    /// The tags in ascending order.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..u32::BITS).filter(move |&tag| self.contains(tag))
    }
}

impl fmt::Debug for TagSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// What the bits of a *word* mean: a value that compiled code has as a tracked pointer, and that slots and fields hold.
///
/// A word is an object or an *immediate*, and has a *word tag* that says which kind. An object keeps the word tag that
/// it is allocated with. The word 0, which new fields and empty slots hold, is never an object.
///
/// ```
/// use juliair_runtime::{Representation, TagSet};
/// use std::ptr::NonNull;
///
/// const WORDS: Representation = Representation::Tagged { bits: 3, integer_tag: 0, object_tags: TagSet::of(&[1, 3]) };
///
/// let (mut old, mut new) = ([0_u64; 2], [0_u64; 2]);
/// let (old, new) = (NonNull::from(&mut old).cast(), NonNull::from(&mut new).cast());
/// let pair = WORDS.box_object(old, 1);
/// assert_eq!(WORDS.object(pair), Some(old));
/// assert_eq!(WORDS.relocate(pair, new), WORDS.box_object(new, 1));
/// assert_eq!(WORDS.object(WORDS.box_immediate(-7, 0)), None);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Representation {
    /// An object is its address. There are no word tags, and a word that is not aligned is an immediate.
    #[default]
    Pointers,
    /// An object is its address, and so has the word tag 0. An immediate is `payload << bits | tag`.
    SmallIntegers {
        /// How many low bits are the word tag: 1 to 4.
        bits: u32,
        /// That of integers, which is not 0.
        tag: u32,
    },
    /// An object is its address plus one of `object_tags`. An immediate is `payload << bits | tag`.
    Tagged {
        /// How many low bits are the word tag: 1 to 4.
        bits: u32,
        /// The word tag of integers.
        integer_tag: u32,
        /// Those of objects.
        object_tags: TagSet,
    },
    /// A `double` is its own bits, and has the word tag 0. Any other word is `(0xfff8 + tag) << 48 | payload`, with a
    /// tag from 1 to 7. An object's payload is its address, which must be below 2⁴⁸.
    NanBoxed {
        /// The word tag of integers.
        integer_tag: u32,
        /// Those of objects.
        object_tags: TagSet,
    },
}

/// For a collector and the rest of a runtime, on words of this machine.
impl Representation {
    /// The fields of the object that `word` is; `None` for an immediate and for 0.
    #[inline]
    pub fn object(self, word: *mut u8) -> Option<NonNull<u8>> {
        let is_object = self.is_object_in(word.addr() as u64, size_of::<usize>() as u64);
        NonNull::new(word.map_addr(|bits| bits & !self.tag_mask() as usize)).filter(|_| is_object)
    }

    /// What `word`, an object, becomes when its fields move to `to`. It keeps its word tag.
    #[inline]
    pub fn relocate(self, word: *mut u8, to: NonNull<u8>) -> *mut u8 {
        to.as_ptr().map_addr(|address| address | word.addr() & self.tag_mask() as usize)
    }

    /// The word tag of `word`.
    #[inline]
    pub fn word_tag(self, word: *mut u8) -> u32 {
        self.tag_in(word.addr() as u64)
    }

    /// The word for an object whose fields are at `fields`. `tag` is one of [`Representation::object_tags`].
    #[inline]
    pub fn box_object(self, fields: NonNull<u8>, tag: u32) -> *mut u8 {
        fields.as_ptr().map_addr(|address| address | self.tag_pattern(tag) as usize)
    }

    /// An immediate, such as an integer, with as many low bits of `payload` as fit. `tag` is no object's.
    #[inline]
    pub const fn box_immediate(self, payload: isize, tag: u32) -> *mut u8 {
        ptr::without_provenance_mut(self.immediate_bits(payload as i64, tag) as usize)
    }

    /// The payload of an immediate, sign-extended.
    #[inline]
    pub fn unbox_immediate(self, word: *mut u8) -> isize {
        let bits = word.addr().cast_signed();
        let highest = if self.has_floats() { bits << self.tag_width() } else { bits };
        highest.wrapping_shr(self.tag_width())
    }

    /// The word for `number`, if floats are immediates. A NaN that would read as another kind of word becomes the usual one.
    #[inline]
    pub const fn box_float(self, number: f64) -> Option<*mut u8> {
        let bits = if self.tag_in(number.to_bits()) == 0 { number.to_bits() } else { Self::USUAL_NAN };
        if self.has_floats() { Some(ptr::without_provenance_mut(bits as usize)) } else { None }
    }

    /// The float that `word` is, if it is one.
    #[inline]
    pub fn unbox_float(self, word: *mut u8) -> Option<f64> {
        (self.has_floats() && self.word_tag(word) == 0).then(|| f64::from_bits(word.addr() as u64))
    }
}

/// The layout, for a compiler, whose target may have words of another size.
impl Representation {
    /// The bits that boxing gives a NaN which would not read as a float.
    pub const USUAL_NAN: u64 = 0x7ff8 << NAN_PAYLOAD_BITS;

    /// The word tag of integers, if they are immediates.
    #[inline]
    pub const fn integer_tag(self) -> Option<u32> {
        match self {
            Self::Pointers => None,
            Self::SmallIntegers { tag, .. } => Some(tag),
            Self::Tagged { integer_tag, .. } | Self::NanBoxed { integer_tag, .. } => Some(integer_tag),
        }
    }

    /// The word tags of objects.
    #[inline]
    pub const fn object_tags(self) -> TagSet {
        match self {
            Self::Pointers | Self::SmallIntegers { .. } => TagSet(1),
            Self::Tagged { object_tags, .. } | Self::NanBoxed { object_tags, .. } => object_tags,
        }
    }

    /// Whether an immediate other than a float may have this word tag.
    #[inline]
    pub const fn is_immediate_tag(self, tag: u32) -> bool {
        self.is_tag(tag) && !self.object_tags().contains(tag)
    }

    /// Whether a word other than a float may have this word tag.
    #[inline]
    pub const fn is_tag(self, tag: u32) -> bool {
        if self.has_floats() { 1 <= tag && tag <= 7 } else { tag as u64 <= self.tag_mask() }
    }

    /// Whether the word for an object may differ from its address.
    #[inline]
    pub const fn tags_objects(self) -> bool {
        self.object_tags().0 != 1
    }

    /// Whether floats are immediates. The word tag then lies above the payload, and otherwise below.
    #[inline]
    pub const fn has_floats(self) -> bool {
        matches!(self, Self::NanBoxed { .. })
    }

    /// How many bits of a word are not its payload.
    #[inline]
    pub const fn tag_width(self) -> u32 {
        match self {
            Self::Pointers => 0,
            Self::SmallIntegers { bits, .. } | Self::Tagged { bits, .. } => bits,
            Self::NanBoxed { .. } => u64::BITS - NAN_PAYLOAD_BITS,
        }
    }

    /// Those bits.
    #[inline]
    pub const fn tag_mask(self) -> u64 {
        if self.has_floats() { u64::MAX << NAN_PAYLOAD_BITS } else { !u64::MAX.wrapping_shl(self.tag_width()) }
    }

    /// What they are in a word with this word tag.
    #[inline]
    pub const fn tag_pattern(self, tag: u32) -> u64 {
        if self.has_floats() { (NAN_PREFIX + tag as u64) << NAN_PAYLOAD_BITS } else { tag as u64 }
    }

    /// The word tag in the bits of a word.
    #[inline]
    pub const fn tag_in(self, bits: u64) -> u32 {
        let tag = if self.has_floats() {
            (bits >> NAN_PAYLOAD_BITS).saturating_sub(NAN_PREFIX)
        } else {
            bits & self.tag_mask()
        };
        tag as u32
    }

    /// Whether these are the bits of an object, where a word has `word_bytes` bytes.
    #[inline]
    pub const fn is_object_in(self, bits: u64, word_bytes: u64) -> bool {
        let is_aligned = self.tags_objects() || bits.is_multiple_of(word_bytes);
        bits != 0 && is_aligned && self.object_tags().contains(self.tag_in(bits))
    }

    /// The bits of an immediate, for a constant. A smaller word has the low ones.
    #[inline]
    pub const fn immediate_bits(self, payload: i64, tag: u32) -> u64 {
        let payload = payload.cast_unsigned();
        let placed =
            if self.has_floats() { payload & !self.tag_mask() } else { payload.wrapping_shl(self.tag_width()) };
        placed | self.tag_pattern(tag)
    }
}

/// Its name in messages.
impl fmt::Display for Representation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pointers => f.write_str("plain pointers"),
            Self::SmallIntegers { bits, .. } => write!(f, "small integers with a {bits}-bit tag"),
            Self::Tagged { bits, .. } => write!(f, "pointers with a {bits}-bit tag"),
            Self::NanBoxed { .. } => f.write_str("NaN-boxed words"),
        }
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::*;

    const SMALL: Representation = Representation::SmallIntegers { bits: 2, tag: 1 };
    const TAGGED: Representation = Representation::Tagged { bits: 3, integer_tag: 0, object_tags: TagSet::of(&[1, 3]) };
    const NAN_BOXED: Representation = Representation::NanBoxed { integer_tag: 1, object_tags: TagSet::of(&[2, 7]) };

    fn at(address: usize) -> NonNull<u8> {
        NonNull::new(ptr::without_provenance_mut(address)).unwrap()
    }

    #[test]
    fn an_object_that_moves_keeps_its_tag() {
        for (words, tag, before, after) in [
            (Representation::Pointers, 0, 0x1000, 0x2008),
            (SMALL, 0, 0x1000, 0x2008),
            (TAGGED, 3, 0x1003, 0x200b),
            (NAN_BOXED, 7, 0xffff_0000_0000_1000, 0xffff_0000_0000_2008),
        ] {
            let word = words.box_object(at(0x1000), tag);
            assert_eq!((word.addr(), words.object(word), words.word_tag(word)), (before, Some(at(0x1000)), tag));
            assert_eq!(words.relocate(word, at(0x2008)).addr(), after);
            assert_eq!(words.object(ptr::null_mut()), None);
        }
        assert_eq!(Representation::Pointers.object(at(0x1002).as_ptr()), None);
    }

    #[test]
    fn integers_keep_their_sign_and_are_no_objects() {
        for (words, minus_two) in
            [(SMALL, usize::MAX - 6), (TAGGED, usize::MAX - 15), (NAN_BOXED, 0xfff9_ffff_ffff_fffe)]
        {
            let (tag, largest) = (words.integer_tag().unwrap(), isize::MAX >> words.tag_width());
            assert_eq!(words.box_immediate(-2, tag).addr(), minus_two);
            for number in [0, 1, -2, 0x1000, largest, -largest - 1] {
                let word = words.box_immediate(number, tag);
                assert_eq!(
                    (words.unbox_immediate(word), words.word_tag(word), words.object(word)),
                    (number, tag, None)
                );
            }
            assert_eq!(words.unbox_immediate(words.box_immediate(largest + 1, tag)), -largest - 1);
        }
    }

    #[test]
    fn no_float_reads_as_an_object() {
        let round_trip = |bits| NAN_BOXED.unbox_float(NAN_BOXED.box_float(f64::from_bits(bits)).unwrap()).unwrap();
        for bits in [0, 0x1000, (-1.5_f64).to_bits(), f64::NEG_INFINITY.to_bits(), 0xfff8 << 48] {
            assert_eq!(round_trip(bits).to_bits(), bits);
            assert_eq!(NAN_BOXED.object(ptr::without_provenance_mut(bits as usize)), None);
        }
        assert_eq!(round_trip(0xfffa_0000_0000_1000).to_bits(), Representation::USUAL_NAN);
        assert_eq!(NAN_BOXED.unbox_float(NAN_BOXED.box_immediate(1, 1)), None);
        assert_eq!(TAGGED.box_float(1.0), None);
    }
}

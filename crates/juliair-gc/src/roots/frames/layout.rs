//! The layout of a frame: any prefix, root arrays, then the shadows and mirrors of other stack memory, then the slots of values.

use juliair_core::dialect::address_space;
use juliair_core::ir::Function;
use juliair_core::{Error, ErrorKind};

use crate::roots::analysis::stack::StackRoots;

/// The root count and the link to the previous frame.
const HEADER_WORDS: u64 = 2;
pub(crate) const USUAL_ALIGNMENT: u64 = 16;
/// Keeps a frame's size in bytes within 31 bits.
const MOST_SLOTS: u64 = 1 << 27;

pub(crate) struct FrameLayout {
    /// The first slot of each root array.
    pub(crate) arrays: Vec<u32>,
    pub(crate) first_shadow: u32,
    pub(crate) first_value: u32,
    pub(crate) size: u32,
    pub(crate) alignment: u64,
}

impl FrameLayout {
    /// # Errors
    /// If the frame is too large.
    pub(crate) fn new(
        function: Function<'_>,
        prefix: u64,
        roots: &StackRoots<'_>,
        value_slots: u32,
    ) -> Result<Self, Error> {
        let word = u64::from(function.module().pointer_size(address_space::TRACKED));
        let (mut end, mut alignment) = (prefix, USUAL_ALIGNMENT);
        let mut arrays = Vec::with_capacity(roots.arrays.len());
        for array in &roots.arrays {
            alignment = alignment.max(array.alignment);
            let start = (end + HEADER_WORDS).next_multiple_of(array.alignment.div_ceil(word)) - HEADER_WORDS;
            arrays.push(start as u32);
            end = start.saturating_add(array.words).min(MOST_SLOTS + 1);
        }
        let first_value = end + roots.repeated_slots();
        let size = first_value + u64::from(value_slots);
        if size > MOST_SLOTS {
            let error =
                Error::new(ErrorKind::UnsupportedInput, format!("the frame would have over {MOST_SLOTS} roots"))
                    .with_remedy("keep large arrays of objects on the heap");
            let largest = roots.arrays.iter().max_by_key(|array| array.words);
            return Err(largest.into_iter().fold(error, |error, array| error.at(array.base)));
        }
        Ok(Self { arrays, first_shadow: end as u32, first_value: first_value as u32, size: size as u32, alignment })
    }
}

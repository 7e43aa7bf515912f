//! Which value representations fit a collector, and their layout in its file.

use juliair_runtime::{Representation, TagSet};
use serde::{Deserialize, Serialize};

use crate::{Collector, DialectError};

const MOST_TAG_BITS: u32 = 4;

impl Collector {
    /// Checks the representation for a target whose words have `word_bytes` bytes. [`Runtime::custom`](crate::Runtime::custom)
    /// does so for 8, which allows the most, and lowering for the module's target.
    ///
    /// # Errors
    /// If its tags contradict each other, or it needs larger words or a stricter alignment of objects than there is.
    pub fn check_representation(&self, word_bytes: u32) -> Result<(), DialectError> {
        let representation = self.representation();
        check_tags(representation)?;
        let unfit = |other: String, remedy: String| {
            Err(DialectError::UnfitRepresentation { representation: representation.to_string(), other, remedy })
        };
        let target = || format!("a {}-bit target", u64::from(word_bytes) * 8);
        if representation.has_floats() {
            return if word_bytes == 8 { Ok(()) } else { unfit(target(), "put the tags in the low bits".into()) };
        }
        let alignment = 1 << representation.tag_width();
        if alignment <= word_bytes {
            return Ok(());
        }
        let on_target = if word_bytes == 8 { String::new() } else { format!(" on {}", target()) };
        let remedy = |what| format!("use fewer tag bits, or make {what} a multiple of {alignment} bytes");
        let granule = self.granule().unwrap_or(0).max(word_bytes);
        if granule < alignment {
            return unfit(format!("a granule of {granule} bytes{on_target}"), remedy("the granule"));
        }
        let header = u64::from(self.header_words()) * u64::from(word_bytes);
        if !header.is_multiple_of(alignment.into()) {
            return unfit(format!("a header of {header} bytes{on_target}"), remedy("the header"));
        }
        let sizes = self.size_classes().map_or(&[][..], |(_, sizes)| sizes);
        match sizes.iter().find(|size| !size.is_multiple_of(alignment)) {
            Some(size) => unfit(format!("a size class of {size} bytes{on_target}"), remedy("each class")),
            None => Ok(()),
        }
    }
}

fn check_tags(representation: Representation) -> Result<(), DialectError> {
    let require = |holds: bool, requirement| match holds {
        true => Ok(()),
        false => {
            Err(DialectError::InvalidValue { name: "representation", text: format!("{representation:?}"), requirement })
        }
    };
    let Some(integer_tag) = representation.integer_tag() else { return Ok(()) };
    let (has_floats, objects) = (representation.has_floats(), representation.object_tags());
    require(has_floats || (1..=MOST_TAG_BITS).contains(&representation.tag_width()), "one with 1 to 4 tag bits")?;
    let all_fit = objects.iter().chain([integer_tag]).all(|tag| representation.is_tag(tag));
    require(all_fit, if has_floats { "one whose tags are from 1 to 7" } else { "one whose tags fit in its bits" })?;
    require(objects.iter().next().is_some(), "one with a tag for objects")?;
    require(!objects.contains(integer_tag), "one whose integers have another tag than its objects")
}

/// Its layout in a collector's file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum SavedRepresentation {
    Pointers,
    SmallIntegers { bits: u32, tag: u32 },
    Tagged { bits: u32, integer_tag: u32, object_tags: Vec<u32> },
    NanBoxed { integer_tag: u32, object_tags: Vec<u32> },
}

impl SavedRepresentation {
    /// `None` for the default, so that a file which needs no such key has none.
    pub(crate) fn of(representation: Representation) -> Option<Self> {
        let object_tags = representation.object_tags().iter().collect();
        match representation {
            Representation::Pointers => None,
            Representation::SmallIntegers { bits, tag } => Some(Self::SmallIntegers { bits, tag }),
            Representation::Tagged { bits, integer_tag, .. } => Some(Self::Tagged { bits, integer_tag, object_tags }),
            Representation::NanBoxed { integer_tag, .. } => Some(Self::NanBoxed { integer_tag, object_tags }),
        }
    }

    pub(crate) fn load(self) -> Representation {
        match self {
            Self::Pointers => Representation::Pointers,
            Self::SmallIntegers { bits, tag } => Representation::SmallIntegers { bits, tag },
            Self::Tagged { bits, integer_tag, object_tags } => {
                Representation::Tagged { bits, integer_tag, object_tags: TagSet::of(&object_tags) }
            }
            Self::NanBoxed { integer_tag, object_tags } => {
                Representation::NanBoxed { integer_tag, object_tags: TagSet::of(&object_tags) }
            }
        }
    }
}

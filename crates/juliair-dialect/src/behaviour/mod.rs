//! The table of what differs between dialects, one file per topic.

mod addrspaces;
mod allocations;
mod cpu;
mod lowering;
mod pipeline;
mod roots;
mod types;

use crate::Version;

/// Something that holds for a range of Julia versions; see [`Dialect::has`](crate::Dialect::has).
#[derive(Clone, Copy, Debug)]
pub struct Behaviour {
    first: Version,
    last: Version,
}

impl Behaviour {
    const fn between(first: Version, last: Version) -> Self {
        Self { first, last }
    }

    const fn since(first: Version) -> Self {
        Self::between(first, Version::NEWEST)
    }

    const fn up_to(last: Version) -> Self {
        Self::between(Version::V1_10, last)
    }

    #[inline]
    pub(crate) fn holds_in(self, version: Version) -> bool {
        (self.first..=self.last).contains(&version)
    }
}

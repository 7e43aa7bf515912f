//! The table of what differs between dialects, one file per topic.

mod addrspaces;
mod allocations;
mod conventions;
mod cpu;
mod lowering;
mod pipeline;
mod roots;
mod types;

use crate::Version;

/// Something that holds for a range of Julia versions, and for a custom runtime only where it says so; see [`Dialect::has`](crate::Dialect::has).
#[derive(Clone, Copy, Debug)]
pub struct Behaviour {
    julia: Option<(Version, Version)>,
    in_custom: bool,
}

impl Behaviour {
    const fn between(first: Version, last: Version) -> Self {
        Self { julia: Some((first, last)), in_custom: false }
    }

    const fn since(first: Version) -> Self {
        Self::between(first, Version::NEWEST)
    }

    const fn up_to(last: Version) -> Self {
        Self::between(Version::V1_10, last)
    }

    const fn and_custom(self) -> Self {
        Self { in_custom: true, ..self }
    }

    const ANY_JULIA: Self = Self::since(Version::V1_10);
    const ONLY_CUSTOM: Self = Self { julia: None, in_custom: true };

    /// `None` stands for a custom runtime.
    #[inline]
    pub(crate) fn holds_in(self, julia: Option<Version>) -> bool {
        julia
            .map_or(self.in_custom, |version| self.julia.is_some_and(|(first, last)| (first..=last).contains(&version)))
    }
}

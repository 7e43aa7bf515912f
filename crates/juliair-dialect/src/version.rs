//! Julia's minor versions, and how a version number maps to one.

use std::fmt;
use std::str::FromStr;

use crate::DialectError;

/// A Julia minor version with its own dialect of LLVM IR.
///
/// A prerelease parses as the release that it precedes, and a version newer than
/// [`Version::NEWEST`] as that one, since a new minor version starts out with its predecessor's IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Version {
    /// Julia 1.10.
    V1_10 = 10,
    /// Julia 1.11.
    V1_11,
    /// Julia 1.12.
    V1_12,
    /// Julia 1.13.
    V1_13,
    /// Julia 1.14.
    V1_14,
    /// Julia 1.15.
    V1_15,
}

impl Version {
    /// Every known version, oldest first.
    pub const ALL: &[Self] = &[Self::V1_10, Self::V1_11, Self::V1_12, Self::V1_13, Self::V1_14, Self::V1_15];
    /// The newest known version.
    pub const NEWEST: Self = Self::V1_15;
}

impl FromStr for Version {
    type Err = DialectError;

    fn from_str(text: &str) -> Result<Self, DialectError> {
        let malformed = || DialectError::MalformedVersion { text: text.to_owned() };
        let trimmed = text.trim();
        let release = trimmed.strip_prefix('v').unwrap_or(trimmed).split(['-', '+']).next().unwrap_or_default();
        let numbers: Vec<u32> =
            release.split('.').map(str::parse).collect::<Result<_, _>>().map_err(|_| malformed())?;
        let (&[major, minor] | &[major, minor, _]) = numbers.as_slice() else {
            return Err(malformed());
        };
        Self::ALL
            .iter()
            .rfind(|&&known| (1, known as u32) <= (major, minor))
            .copied()
            .ok_or_else(|| DialectError::UnsupportedVersion { text: text.to_owned() })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", *self as u32)
    }
}

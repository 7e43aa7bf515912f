//! Why a dialect cannot be chosen, or a fact is not known.

use crate::{Fact, Version};

/// A version, policy or runtime fact that cannot be resolved.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DialectError {
    /// The text is not a version number.
    #[error("`{text}` is not a Julia version; write it like 1.12 or 1.12.5")]
    #[non_exhaustive]
    MalformedVersion {
        /// What was given.
        text: String,
    },
    /// The version is older than any known dialect.
    #[error("Julia {text} is not supported; the oldest dialect is that of 1.10")]
    #[non_exhaustive]
    UnsupportedVersion {
        /// What was given.
        text: String,
    },
    /// A policy or fact was given a value that it cannot take.
    #[error("`{text}` is not a valid {name}; it must be {requirement}")]
    #[non_exhaustive]
    InvalidValue {
        /// The policy or fact.
        name: &'static str,
        /// What was given.
        text: String,
        /// What it must be.
        requirement: &'static str,
    },
    /// Two parts of a collector's description cannot both hold.
    #[error("a collector cannot have both {first} and {second}; {remedy}")]
    #[non_exhaustive]
    ConflictingChoices {
        /// One choice.
        first: &'static str,
        /// The other.
        second: &'static str,
        /// What to change.
        remedy: &'static str,
    },
    /// A value representation needs what another choice, or the target, does not give.
    #[error("{representation} cannot go with {other}; {remedy}")]
    #[non_exhaustive]
    UnfitRepresentation {
        /// The representation.
        representation: String,
        /// What it does not fit.
        other: String,
        /// What would.
        remedy: String,
    },
    /// Neither an option nor a profile gives a fact that is needed.
    #[error("the runtime fact {fact} is not known for Julia {version} on {platform}")]
    #[non_exhaustive]
    MissingFact {
        /// The fact.
        fact: Fact,
        /// The dialect's version.
        version: Version,
        /// The target triple that it was needed for.
        platform: String,
    },
    /// A pass asks a custom runtime for something that only Julia's has.
    #[error("{needed} would be needed, which only Julia's runtime has")]
    #[non_exhaustive]
    NotJulia {
        /// The fact, or the pools.
        needed: String,
    },
    /// A module needs a fact of the profile, which is of a Julia for another target.
    #[error("the runtime profile is of a Julia for {profile}, but the module is for {module}")]
    #[non_exhaustive]
    OtherTarget {
        /// The profile's triple.
        profile: String,
        /// The module's.
        module: String,
    },
    /// The text is not a saved profile.
    #[error("not a valid runtime profile: {problem}")]
    #[non_exhaustive]
    MalformedProfile {
        /// What is wrong with it.
        problem: String,
    },
    /// The text is not a saved collector.
    #[error("not a valid description of a collector: {problem}")]
    #[non_exhaustive]
    MalformedCollector {
        /// What is wrong with it.
        problem: String,
    },
    /// The saved collector is of a format that this release does not know.
    #[error("the collector is saved in format {found}, but this release of juliair reads format {supported}")]
    #[non_exhaustive]
    UnsupportedCollectorFormat {
        /// The file's format.
        found: u64,
        /// The newest that is known.
        supported: u64,
    },
    /// No profile gives the allocator's size classes.
    #[error("the GC's pool classes are not known for Julia {version} on {platform}")]
    #[non_exhaustive]
    MissingPools {
        /// The dialect's version.
        version: Version,
        /// The target triple that they were needed for.
        platform: String,
    },
}

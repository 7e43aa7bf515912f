//! Choices that a Julia version leaves open.

use std::fmt;
use std::str::FromStr;

use crate::DialectError;

/// Whether arithmetic on a 16-bit floating-point type is done in `float`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatPolicy {
    /// Follow the dialect's rule, which reads each function's attributes.
    #[default]
    Auto,
    /// Always compute in the 16-bit type.
    Keep,
    /// Always compute in `float`, and truncate every result.
    Demote,
}

/// The write barriers that the runtime's collector was built for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GcBarrier {
    /// Julia's generational collector, which remembers whole objects.
    #[default]
    Stock,
    /// A collector that must see each overwritten reference.
    Snapshot,
    /// A collector that remembers single fields.
    FieldPrecise,
    /// A collector that does both.
    SnapshotFieldPrecise,
}

impl GcBarrier {
    /// Whether every store needs its own barrier, so that none may be hoisted or dropped.
    pub fn is_snapshot(self) -> bool {
        matches!(self, Self::Snapshot | Self::SnapshotFieldPrecise)
    }

    /// Whether a field barrier must keep its slots.
    pub fn is_field_precise(self) -> bool {
        matches!(self, Self::FieldPrecise | Self::SnapshotFieldPrecise)
    }
}

macro_rules! spellings {
    ($policy:ident, $name:literal, $requirement:literal, $($variant:ident = $text:literal),+) => {
        impl FromStr for $policy {
            type Err = DialectError;

            fn from_str(text: &str) -> Result<Self, DialectError> {
                match text.replace('-', "_").as_str() {
                    $($text => Ok(Self::$variant),)+
                    _ => Err(DialectError::InvalidValue { name: $name, text: text.to_owned(), requirement: $requirement }),
                }
            }
        }

        impl fmt::Display for $policy {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $text),+ })
            }
        }
    };
}

spellings!(
    FloatPolicy,
    "floating-point policy",
    "auto, keep or demote",
    Auto = "auto",
    Keep = "keep",
    Demote = "demote"
);
spellings!(
    GcBarrier,
    "barrier policy",
    "stock, snapshot, field_precise or snapshot_field_precise",
    Stock = "stock",
    Snapshot = "snapshot",
    FieldPrecise = "field_precise",
    SnapshotFieldPrecise = "snapshot_field_precise"
);

//! The write barriers of a collector that is not Julia's.

use serde::{Deserialize, Serialize};

/// What goes with a store of a reference into an object. A barrier's function never collects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteBarrier {
    /// Nothing.
    #[default]
    None,
    /// Julia's. In a tag, bit 0 means marked and bit 1 old. If the parent is both and the child is
    /// not marked, the function of this name is called: `void (void *thread, void *parent)`.
    Generational(String),
    /// The function of this name is called before every store, and can read the old value:
    /// `void (void *thread, void *parent, void **slot, void *child)`.
    Before(String),
    /// The same, after the store.
    After(String),
}

/// What the passes must know of each barrier, besides its code.
impl WriteBarrier {
    /// The name of the function that it may call.
    pub fn function(&self) -> Option<&str> {
        match self {
            Self::None => None,
            Self::Generational(name) | Self::Before(name) | Self::After(name) => Some(name),
        }
    }

    /// Whether it must come before its store. Any other is emitted after.
    pub fn precedes_store(&self) -> bool {
        matches!(self, Self::Before(_))
    }

    /// Whether it is told of every store, with its slot, and on one side of it.
    pub fn sees_every_store(&self) -> bool {
        matches!(self, Self::Before(_) | Self::After(_))
    }

    /// Whether it goes by the ages in its parent's and child's tags. It then needs no slot, and may be left out for an
    /// object that has not been through a collection.
    pub fn tests_ages(&self) -> bool {
        matches!(self, Self::Generational(_))
    }
}

/// Its layout in a collector's file.
#[derive(Serialize, Deserialize)]
#[serde(remote = "WriteBarrier", rename_all = "snake_case")]
pub(crate) enum SavedBarrier {
    None,
    Generational(String),
    Before(String),
    After(String),
}

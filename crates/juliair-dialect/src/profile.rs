//! What is known about one build of Julia.

use std::collections::BTreeMap;

use crate::{DialectError, Fact, FactValue};

/// One of the collector's pools of equally sized cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolClass {
    largest_object: u32,
    offset: u32,
    cell_size: u32,
}

impl PoolClass {
    /// A pool for objects of up to `largest_object` bytes, in cells of `cell_size` bytes, that
    /// lies at `offset` in a thread's state.
    pub const fn new(largest_object: u32, offset: u32, cell_size: u32) -> Self {
        Self { largest_object, offset, cell_size }
    }

    /// The size of the largest object that fits, without its tag.
    pub const fn largest_object(self) -> u32 {
        self.largest_object
    }

    /// The pool's offset in a thread's state.
    pub const fn offset(self) -> u32 {
        self.offset
    }

    /// The size of a cell, with the tag.
    pub const fn cell_size(self) -> u32 {
        self.cell_size
    }
}

/// The facts and pool classes of one build of Julia. It need not have them all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    facts: BTreeMap<Fact, FactValue>,
    pools: Vec<PoolClass>,
    target: Option<String>,
}

impl Profile {
    /// Adds or replaces a fact.
    ///
    /// # Errors
    /// If the value does not meet [`Fact::requirement`].
    pub fn with_fact(mut self, fact: Fact, value: impl Into<FactValue>) -> Result<Self, DialectError> {
        self.facts.insert(fact, fact.validate(value.into())?);
        Ok(self)
    }

    /// Replaces the pool classes. An object too large for all of them is allocated on its own.
    #[must_use]
    pub fn with_pools(mut self, pools: impl IntoIterator<Item = PoolClass>) -> Self {
        self.pools = pools.into_iter().collect();
        self.pools.sort_by_key(|pool| pool.largest_object);
        self
    }

    /// Says which target triple the build runs on, so that no module for another gets its offsets.
    #[must_use]
    pub fn with_target(self, triple: impl Into<String>) -> Self {
        Self { target: Some(triple.into()), ..self }
    }

    /// The triple of [`Profile::with_target`], or else that of the JIT.
    pub fn target(&self) -> Option<&str> {
        match (&self.target, self.fact(Fact::JitTriple)) {
            (Some(triple), _) | (None, Some(FactValue::Text(triple))) => Some(triple),
            _ => None,
        }
    }

    /// The value of `fact`, if this profile has it.
    pub fn fact(&self, fact: Fact) -> Option<&FactValue> {
        self.facts.get(&fact)
    }

    /// The pool classes, smallest first; empty if they are not known.
    pub fn pools(&self) -> &[PoolClass] {
        &self.pools
    }

    pub(crate) fn from_parts(facts: BTreeMap<Fact, FactValue>, pools: Vec<PoolClass>, target: Option<&str>) -> Self {
        Self { facts, pools, target: target.map(str::to_owned) }
    }
}

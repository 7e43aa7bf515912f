//! A dialect with the facts that lowering needs, and the order in which they resolve.

use std::sync::Arc;

use crate::triple::contradicts;
use crate::{Collector, Dialect, DialectError, Fact, FactValue, PoolClass, Profile, built_in};

/// The dialect of some IR and what is known about the runtime that will execute it.
///
/// A fact resolves when a pass needs it, from the first of: [`Runtime::with_fact`], the profile of
/// [`Runtime::with_profile`], and the built-in profile for the version and the module's target
/// triple; for a GPU or other device, that of this host. It is never guessed, because a wrong
/// offset corrupts memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runtime {
    dialect: Dialect,
    overrides: Profile,
    profile: Arc<Profile>,
    collector: Option<Arc<Collector>>,
}

impl Runtime {
    /// A runtime for `dialect` that knows only the built-in facts.
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, overrides: Profile::default(), profile: Arc::default(), collector: None }
    }

    /// The stock runtime of a Julia version, such as `"1.12"`.
    ///
    /// # Errors
    /// If the text is not a version, or names one before 1.10.
    pub fn julia(version: &str) -> Result<Self, DialectError> {
        Ok(Self::new(Dialect::new(version.parse()?)))
    }

    /// A runtime of your own. It has none of Julia's facts, and only the [behaviours](crate::Behaviour) that say so.
    ///
    /// # Errors
    /// If the description contradicts itself.
    pub fn custom(collector: Collector) -> Result<Self, DialectError> {
        collector.validate()?;
        Ok(Self { collector: Some(Arc::new(collector)), ..Self::new(Dialect::custom()) })
    }

    /// The collector of [`Runtime::custom`]; `None` for Julia's.
    pub fn collector(&self) -> Option<&Collector> {
        self.collector.as_deref()
    }

    /// Whether each function roots its own arguments, and reloads its references after a safepoint.
    pub fn reloads_roots(&self) -> bool {
        self.collector().is_some_and(Collector::callee_roots_arguments)
    }

    /// Whether a collection may move objects.
    pub fn moves_objects(&self) -> bool {
        self.collector().is_some_and(Collector::moves_objects)
    }

    /// Whether an object can be kept in place during a collection.
    pub fn can_pin(&self) -> bool {
        self.collector().is_none_or(Collector::can_pin)
    }

    /// The dialect.
    #[inline]
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Replaces the dialect, to change a policy.
    #[must_use]
    pub fn with_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Supplies a profile, which applies to every module that does not contradict its [`Profile::target`].
    #[must_use]
    pub fn with_profile(self, profile: Profile) -> Self {
        Self { profile: Arc::new(profile), ..self }
    }

    /// Gives one fact, ahead of every profile.
    ///
    /// # Errors
    /// If the value does not meet [`Fact::requirement`].
    pub fn with_fact(self, fact: Fact, value: impl Into<FactValue>) -> Result<Self, DialectError> {
        Ok(Self { overrides: self.overrides.with_fact(fact, value)?, ..self })
    }

    /// The value of `fact` for a module of the target `triple`, which is empty for this host.
    ///
    /// # Errors
    /// If nothing gives it, or the profile is of another target.
    pub fn fact(&self, fact: Fact, triple: &str) -> Result<&FactValue, DialectError> {
        if self.overrides.fact(fact).is_none() && !is_about_jit(fact) {
            self.check_target(triple)?;
        }
        self.known_fact(fact, triple).ok_or_else(|| match self.collector {
            Some(_) => DialectError::NotJulia { needed: format!("the fact {fact}") },
            None => DialectError::MissingFact { fact, version: self.dialect.version(), platform: platform(triple) },
        })
    }

    /// [`Runtime::fact`] for a fact that the caller can do without.
    pub fn known_fact(&self, fact: Fact, triple: &str) -> Option<&FactValue> {
        if self.check_target(triple).is_err() && !is_about_jit(fact) {
            return self.overrides.fact(fact);
        }
        self.profiles(triple).find_map(|profile| profile.fact(fact))
    }

    /// [`Runtime::fact`] for an offset, size, count or address.
    ///
    /// # Errors
    /// If nothing gives it, or it is not an integer.
    pub fn integer(&self, fact: Fact, triple: &str) -> Result<i64, DialectError> {
        match self.fact(fact, triple)? {
            FactValue::Integer(number) => Ok(*number),
            other => Err(DialectError::InvalidValue {
                name: fact.option(),
                text: other.to_string(),
                requirement: "an integer",
            }),
        }
    }

    /// The pool that an object of `size` bytes comes from, or `None` if it is too large for any.
    ///
    /// # Errors
    /// If no profile has the pool classes, or the profile is of another target.
    pub fn pool_class(&self, size: u64, triple: &str) -> Result<Option<PoolClass>, DialectError> {
        self.check_target(triple)?;
        let pools = self.pools(triple).ok_or_else(|| match self.collector {
            Some(_) => DialectError::NotJulia { needed: "the allocator's pools".to_owned() },
            None => DialectError::MissingPools { version: self.dialect.version(), platform: platform(triple) },
        })?;
        Ok(pools.get(pools.partition_point(|pool| u64::from(pool.largest_object()) < size)).copied())
    }

    /// Everything that is known for a module of the target `triple`, from whichever source.
    pub fn resolved(&self, triple: &str) -> Profile {
        let facts = Fact::ALL.iter().filter_map(|&fact| Some((fact, self.fact(fact, triple).ok()?.clone())));
        let pools = self.pools(triple).filter(|_| self.check_target(triple).is_ok());
        let target = self.profiles(triple).find_map(Profile::target);
        Profile::from_parts(facts.collect(), pools.unwrap_or_default().to_vec(), target)
    }

    fn check_target(&self, triple: &str) -> Result<(), DialectError> {
        match self.profile.target().filter(|target| contradicts(triple, target)) {
            Some(target) => Err(DialectError::OtherTarget { profile: target.to_owned(), module: triple.to_owned() }),
            None => Ok(()),
        }
    }

    fn pools(&self, triple: &str) -> Option<&[PoolClass]> {
        self.profiles(triple).map(Profile::pools).find(|pools| !pools.is_empty())
    }

    fn profiles(&self, triple: &str) -> impl Iterator<Item = &Profile> {
        let built_in = built_in::profile(self.dialect.version(), triple).filter(|_| self.collector.is_none());
        [Some(&self.overrides), Some(&*self.profile), built_in].into_iter().flatten()
    }
}

/// These name their own target.
fn is_about_jit(fact: Fact) -> bool {
    matches!(fact, Fact::JitTriple | Fact::JitCpu | Fact::JitFeatures)
}

fn platform(triple: &str) -> String {
    if triple.is_empty() { "this host" } else { triple }.to_owned()
}

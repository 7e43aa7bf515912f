//! Following a global through the constants that are built from it.

use juliair_core::ir::{HandleSet, Use, Value};

/// The uses of some values by instructions and globals, through any constants in between.
#[derive(Default)]
pub(crate) struct ConstantUses<'ir> {
    /// The values themselves, and every constant that contains one.
    containing: HandleSet<Value<'ir>>,
    sites: Vec<Use<'ir>>,
}

impl<'ir> ConstantUses<'ir> {
    /// Visits each constant once, however many of the values it contains.
    pub(crate) fn of(values: impl IntoIterator<Item = Value<'ir>>) -> Self {
        let mut found = Self::default();
        let mut pending = Vec::new();
        for value in values {
            pending.extend(found.containing.insert(value).then_some(value));
            while let Some(used) = pending.pop() {
                for site in used.uses() {
                    if is_root(site.user()) {
                        found.sites.push(site);
                    } else if found.containing.insert(site.user()) {
                        pending.push(site.user());
                    }
                }
            }
        }
        found
    }

    /// The operands of instructions and globals that are or contain one of the values.
    pub(crate) fn sites(&self) -> &[Use<'ir>] {
        &self.sites
    }
}

fn is_root(user: Value<'_>) -> bool {
    let kind = user.kind();
    kind.is_instruction() || kind.is_global()
}

/// Whether a user is part of the module. LLVM keeps constants that nothing uses any longer.
pub(crate) fn is_live(user: Value<'_>) -> bool {
    is_root(user) || !ConstantUses::of([user]).sites().is_empty()
}

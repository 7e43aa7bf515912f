//! Following a global through the constants that are built from it.

use juliair_core::ir::{HandleMap, HandleSet, Kind, List, Use, Value};

/// The uses of some globals, seen through constant expressions and aggregates.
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
                    if !is_composite(site.user()) {
                        found.sites.push(site);
                    } else if found.containing.insert(site.user()) {
                        pending.push(site.user());
                    }
                }
            }
        }
        found
    }

    /// The operands, other than those of expressions and aggregates, that contain one of the values.
    pub(crate) fn sites(&self) -> &[Use<'ir>] {
        &self.sites
    }

    /// Whether a constant is or contains one of the values.
    pub(crate) fn reaches(&self, constant: Value<'ir>) -> bool {
        self.containing.contains(&constant)
    }

    /// Builds a replacement for `constant` from the inside out. `replace` gets each part that
    /// reaches one of the values, once, with the index and replacement of each operand that does.
    pub(crate) fn rebuild(
        &self,
        constant: Value<'ir>,
        mut replace: impl FnMut(Value<'ir>, &[(u32, Value<'ir>)]) -> Value<'ir>,
    ) -> Value<'ir> {
        if !is_composite(constant) {
            return replace(constant, &[]);
        }
        let mut replaced = HandleMap::default();
        let mut pending = vec![(constant, false)];
        while let Some((part, operands_done)) = pending.pop() {
            if replaced.contains_key(&part) {
                continue;
            }
            // A function's own operands, such as its personality, are not parts of its address.
            let operands =
                (0..).zip(part.operands()).filter(|&(_, operand)| is_composite(part) && self.reaches(operand));
            if operands_done {
                let operands: List<_> = operands.map(|(index, operand)| (index, replaced[&operand])).collect();
                replaced.insert(part, replace(part, &operands));
            } else {
                pending.push((part, true));
                pending.extend(operands.map(|(_, operand)| (operand, false)));
            }
        }
        replaced[&constant]
    }
}

fn is_composite(value: Value<'_>) -> bool {
    matches!(value.kind(), Kind::ConstantExpr | Kind::ConstantAggregate)
}

/// Whether a user is part of the module. LLVM keeps constants that nothing uses any longer.
pub(crate) fn is_live(user: Value<'_>) -> bool {
    !is_composite(user) || !ConstantUses::of([user]).sites().is_empty()
}

/// A constant aggregate with some of its elements replaced by constants of the same types.
pub(crate) fn with_elements<'ir>(
    aggregate: Value<'ir>,
    replacements: impl IntoIterator<Item = (u32, Value<'ir>)>,
) -> Value<'ir> {
    let mut elements: Vec<_> = aggregate.operands().collect();
    for (index, element) in replacements {
        elements[index as usize] = element;
    }
    aggregate.ty().constant_aggregate(&elements).expect("the elements keep their types")
}

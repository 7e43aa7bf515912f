//! Which constants a change of types affects, and their replacements.

use super::types::TypeMap;
use crate::ir::{HandleMap, HandleSet, Kind, List, Type, Value};
use crate::pass::Scope;

bridged! { impl Value {
    pub(super) fn rebuild(self, ty: Type<'ir>, inner: Option<Type<'ir>>, operands: &[Value<'ir>]) -> Value<'ir> = jlir_constant_rebuild;
}}

bridged! { impl Scope {
    fn retire_constant(self, constant: Value<'ir>) = jlir_scope_retire_constant;
}}

/// The position of an affected constant, and of its replacement.
#[derive(Clone, Copy)]
pub(super) struct ConstantIndex(u32);

#[derive(Clone, Copy, Default)]
struct Facts {
    affected: Option<ConstantIndex>,
    /// Whether it refers to a global. Any other constant may serve other modules too.
    belongs_to_module: bool,
}

struct Affected<'ir> {
    old: Value<'ir>,
    ty: Type<'ir>,
    inner: Option<Type<'ir>>,
}

/// Inline assembly counts as a constant here, since LLVM uniques it in the same way.
#[derive(Default)]
pub(super) struct ConstantMap<'ir> {
    facts: HandleMap<Value<'ir>, Facts>,
    /// Each after its operands.
    affected: Vec<Affected<'ir>>,
}

/// The replacement of each affected constant.
pub(super) struct Replacements<'ir>(Vec<Value<'ir>>);

impl<'ir> Replacements<'ir> {
    pub(super) fn get(&self, index: ConstantIndex) -> Value<'ir> {
        self.0[index.0 as usize]
    }
}

impl<'ir> ConstantMap<'ir> {
    /// Says whether a type anywhere in the constant changes.
    #[inline]
    pub(super) fn affected(&mut self, constant: Value<'ir>, types: &mut TypeMap<'ir, '_>) -> Option<ConstantIndex> {
        match self.facts.get(&constant) {
            Some(facts) => facts.affected,
            None => self.explore(constant, types),
        }
    }

    fn explore(&mut self, root: Value<'ir>, types: &mut TypeMap<'ir, '_>) -> Option<ConstantIndex> {
        let mut stack: List<(Value<'ir>, bool)> = List::from_slice(&[(root, false)]);
        while let Some((constant, operands_are_known)) = stack.pop() {
            if operands_are_known {
                self.classify(constant, types);
            } else if !self.facts.contains_key(&constant) {
                stack.push((constant, true));
                stack.extend(parts(constant).filter(|&part| !is_number(part)).map(|part| (part, false)));
            }
        }
        self.facts[&root].affected
    }

    fn classify(&mut self, old: Value<'ir>, types: &mut TypeMap<'ir, '_>) {
        let is_global = old.kind().is_global();
        // What a global points to is no part of the constants that refer to it.
        let old_inner = old.inner_type().filter(|_| !is_global);
        let (ty, inner) = (types.get(old.ty()), old_inner.map(|inner| types.get(inner)));
        let mut changes = ty != old.ty() || inner != old_inner;
        let mut belongs_to_module = is_global;
        for facts in parts(old).filter_map(|part| self.facts.get(&part)) {
            changes |= facts.affected.is_some();
            belongs_to_module |= facts.belongs_to_module;
        }
        let affected = changes.then_some(ConstantIndex(self.affected.len() as u32));
        if changes {
            self.affected.push(Affected { old, ty, inner });
        }
        self.facts.insert(old, Facts { affected, belongs_to_module });
    }

    /// Builds the replacements. A global among them changes in place, before those that use it.
    pub(super) fn rebuild(&self) -> Replacements<'ir> {
        let mut new = Replacements(Vec::with_capacity(self.affected.len()));
        for &Affected { old, ty, inner } in &self.affected {
            let replace = |part| self.facts.get(&part).and_then(|facts| facts.affected).map_or(part, |at| new.get(at));
            let operands: List<Value<'ir>> = parts(old).map(replace).collect();
            new.0.push(old.rebuild(ty, inner, &operands));
        }
        new
    }

    /// Has the replaced users of globals freed when the pass ends. They would count as uses, and
    /// those of a global that moved are ill typed.
    pub(super) fn retire(&self, new: &Replacements<'ir>, scope: Scope<'ir>) {
        let still_needed: HandleSet<Value<'ir>> = new.0.iter().copied().collect();
        for &Affected { old, .. } in self.affected.iter().rev() {
            if self.facts[&old].belongs_to_module && !still_needed.contains(&old) {
                scope.retire_constant(old);
            }
        }
    }
}

/// The constants that one is made of. A global's initialiser and an address's block are not.
pub(super) fn parts(constant: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let count = if constant.kind().is_global() { 0 } else { usize::MAX };
    constant.operands().take(count).filter(|part| part.kind() != Kind::Block)
}

fn is_number(constant: Value<'_>) -> bool {
    matches!(constant.kind(), Kind::ConstantInt | Kind::ConstantFloat | Kind::ConstantData)
}

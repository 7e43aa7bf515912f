//! Building types from others, with the checks that Julia makes.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{DefinitionId, Id, Node, Role, Run, Store};
use crate::error::Result;

/// What stands between the braces of `Tuple{}`.
#[derive(Clone, Copy)]
pub(crate) enum Element {
    Repeated(Id, u64),
    /// The type, and the number if one is given.
    Vararg(Id, Option<Id>),
}

impl Store {
    /// `family{parameters...}`.
    pub(crate) fn apply(&mut self, family: Id, parameters: &[Id]) -> Result<Id> {
        let mut applied = family;
        for &parameter in parameters {
            let Node::Where(bounds, body) = self.node(applied) else {
                fail!(InvalidType, "`{}` takes fewer parameters than {}", self.show(family), parameters.len());
            };
            if self.is_plainly_outside(parameter, bounds.upper) {
                let [family, parameter, upper] = [family, parameter, bounds.upper].map(|id| self.show(id));
                fail!(InvalidType, "`{family}` needs a subtype of `{upper}`, which `{parameter}` is not");
            }
            applied = self.open(body, parameter)?;
        }
        // A variable may have gone, as `T` has from `NTuple{0}`.
        while let Node::Where(_, body) = self.node(applied)
            && self.entry(body).1.missing_binders == 0
        {
            applied = body;
        }
        Ok(applied)
    }

    /// Whether the names alone show that `id` is no subtype of `upper`.
    fn is_plainly_outside(&self, id: Id, upper: Id) -> bool {
        if upper == Id::ANY {
            return false;
        }
        if self.is_value(id) {
            return self.is_closed(upper);
        }
        let ancestors: Vec<_> = self.ancestors(id).map(|ancestor| ancestor.template).collect();
        let is_outside = |candidate: Id| match self.node(self.innermost_body(candidate)) {
            Node::Data(definition, _) => !ancestors.contains(&self[definition].template),
            node => matches!(node, Node::Tuple(..)),
        };
        // `Type{Int}` is a `DataType` without naming it as a supertype.
        ancestors.last() == Some(&Id::ANY)
            && self.role(id) != Role::Type
            && self.members(upper).iter().all(|&candidate| is_outside(candidate))
    }

    /// What is inside any `where`s. It may lack binders, so only its outermost node has meaning.
    pub(crate) fn innermost_body(&self, mut id: Id) -> Id {
        while let Node::Where(_, body) = self.entry(id).0 {
            id = *body;
        }
        id
    }

    pub(super) fn data(&mut self, definition: DefinitionId, parameters: Rc<[Id]>) -> Result<Id> {
        if self[definition].role == Role::NamedTuple {
            self.check_named_tuple(parameters[0], parameters[1])?;
        }
        self.intern(Node::Data(definition, parameters))
    }

    fn check_named_tuple(&self, names: Id, types: Id) -> Result<()> {
        if !self.is_closed(names) {
            return Ok(());
        }
        let mut seen = FxHashSet::default();
        let is_new_symbol = |&name: &Id| matches!(self.node(name), Node::Symbol(_)) && seen.insert(name);
        if !matches!(self.node(names), Node::Values(names) if names.iter().all(is_new_symbol)) {
            fail!(InvalidType, "a named tuple needs a tuple of distinct symbols, which `{}` is not", self.show(names));
        }
        let fits = match self.node(types) {
            Node::Tuple(runs, None) => runs.iter().map(|&(_, count)| count).sum::<u64>() == seen.len() as u64,
            _ => !self.is_closed(types),
        };
        if !fits {
            fail!(InvalidType, "`{}` does not have one type for each of `{}`", self.show(types), self.show(names));
        }
        Ok(())
    }

    pub(crate) fn tuple(&mut self, elements: &[Element]) -> Result<Id> {
        let (mut runs, mut rest, mut length) = (Vec::<Run>::new(), None, 0_i64);
        for (position, &element) in elements.iter().enumerate() {
            let (ty, count) = match element {
                Element::Repeated(ty, count) => (ty, count),
                Element::Vararg(..) if position + 1 < elements.len() => {
                    fail!(InvalidType, "only a tuple's last element may be a `Vararg`")
                }
                Element::Vararg(Id::BOTTOM, None) => continue,
                Element::Vararg(ty, count) => match count.map(|count| (count, self.node(count))) {
                    Some((_, Node::Integer(count @ 0..))) => (ty, count.unsigned_abs()),
                    None | Some((_, Node::Variable(..) | Node::Bound(_))) => {
                        rest = Some((ty, count));
                        continue;
                    }
                    Some((count, _)) => fail!(InvalidType, "`{}` is not a number of elements", self.show(count)),
                },
            };
            let Some(longer) = length.checked_add_unsigned(count) else {
                fail!(SizeOverflow, "a tuple has more elements than an `Int` can count");
            };
            length = longer;
            match runs.last_mut() {
                _ if count == 0 => {}
                _ if ty == Id::BOTTOM => fail!(InvalidType, "a tuple's element cannot be `Union{{}}`"),
                Some((last, total)) if *last == ty => *total += count,
                _ => runs.push((ty, count)),
            }
        }
        self.intern(Node::Tuple(runs.into(), rest))
    }

    pub(crate) fn named_tuple(&mut self, fields: &[(&str, Id)]) -> Result<Id> {
        let names = fields.iter().map(|&(name, _)| self.intern(Node::Symbol(name.into()))).collect::<Result<_>>()?;
        let elements: Vec<_> = fields.iter().map(|&(_, ty)| Element::Repeated(ty, 1)).collect();
        let parameters = [self.intern(Node::Values(names))?, self.tuple(&elements)?];
        self.apply(self.look_up("Core", "NamedTuple")?, &parameters)
    }
}

//! Replacing variables.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Bounds, Element, Id, Node, Store};
use crate::error::Result;

#[derive(Clone, Copy)]
enum Change<'a> {
    /// Each variable becomes the type at its position.
    Substitute(&'a [Id], &'a [Id]),
    /// The variable becomes that of a new `where` around the type.
    Bind(Id),
    /// The variable of a `where` that is taken away becomes this type.
    Open(Id),
}

struct Rewrite<'a> {
    change: Change<'a>,
    /// By type and number of `where`s entered. Types share parts, so a plain walk may be exponential.
    done: FxHashMap<(Id, u32), Id>,
}

impl Store {
    pub(crate) fn variable(&mut self, name: &str, bounds: Bounds) -> Result<Id> {
        for bound in [bounds.lower, bounds.upper] {
            if self.is_value(bound) {
                fail!(InvalidType, "a bound of `{name}` must be a type, but `{}` is a value", self.show(bound));
            }
        }
        self.intern(Node::Variable(self.nodes.len(), name.into(), bounds))
    }

    pub(super) fn substitute(&mut self, id: Id, variables: &[Id], values: &[Id]) -> Result<Id> {
        self.rewrite(id, Change::Substitute(variables, values))
    }

    /// `body where {variables...}`.
    pub(crate) fn bind_all(&mut self, variables: &[Id], mut body: Id) -> Result<Id> {
        for &variable in variables.iter().rev() {
            let Node::Variable(_, _, bounds) = self.node(variable) else { continue };
            if body == variable {
                body = bounds.upper;
                continue;
            }
            let bound = self.rewrite(body, Change::Bind(variable))?;
            if bound != body {
                body = self.intern(Node::Where(bounds, bound))?;
            }
        }
        Ok(body)
    }

    /// The body of a `where`, with `value` for its variable.
    pub(super) fn open(&mut self, body: Id, value: Id) -> Result<Id> {
        self.rewrite(body, Change::Open(value))
    }

    fn rewrite(&mut self, id: Id, change: Change<'_>) -> Result<Id> {
        Rewrite { change, done: FxHashMap::default() }.visit(self, id, 0)
    }
}

impl Rewrite<'_> {
    fn visit(&mut self, store: &mut Store, id: Id, binders: u32) -> Result<Id> {
        let summary = store.entry(id).1;
        match self.change {
            Change::Open(_) if summary.missing_binders <= binders => return Ok(id),
            Change::Bind(_) | Change::Substitute(..) if !summary.has_variable => return Ok(id),
            _ => {}
        }
        if let Some(&done) = self.done.get(&(id, binders)) {
            return Ok(done);
        }
        let new = store.deeper(|store| self.rebuild(store, id, binders))?;
        self.done.insert((id, binders), new);
        Ok(new)
    }

    fn visit_all(&mut self, store: &mut Store, ids: &[Id], binders: u32) -> Result<Rc<[Id]>> {
        let mut new = Vec::with_capacity(ids.len());
        for &id in ids {
            new.push(self.visit(store, id, binders)?);
        }
        Ok(new.into())
    }

    fn rebuild(&mut self, store: &mut Store, id: Id, binders: u32) -> Result<Id> {
        match (store.node(id), self.change) {
            (Node::Bound(_), Change::Open(value)) => Ok(value),
            (_, Change::Bind(variable)) if variable == id => store.intern(Node::Bound(binders)),
            (Node::Variable(..), Change::Substitute(variables, values)) => {
                Ok(variables.iter().position(|&variable| variable == id).map_or(id, |position| values[position]))
            }
            (Node::Data(definition, parameters), _) => {
                let parameters = self.visit_all(store, &parameters, binders)?;
                store.data(definition, parameters)
            }
            (Node::Union(members), _) => {
                let members = self.visit_all(store, &members, binders)?;
                store.union(&members)
            }
            (Node::Values(values), _) => {
                let values = self.visit_all(store, &values, binders)?;
                store.intern(Node::Values(values))
            }
            (Node::Tuple(runs, rest), _) => {
                let mut elements = Vec::with_capacity(runs.len() + 1);
                for &(element, count) in runs.iter() {
                    elements.push(Element::Repeated(self.visit(store, element, binders)?, count));
                }
                if let Some((element, count)) = rest {
                    let count = count.map(|count| self.visit(store, count, binders)).transpose()?;
                    elements.push(Element::Vararg(self.visit(store, element, binders)?, count));
                }
                store.tuple(&elements)
            }
            (Node::Where(Bounds { lower, upper }, body), _) => {
                let (lower, upper) = (self.visit(store, lower, binders)?, self.visit(store, upper, binders)?);
                let body = self.visit(store, body, binders + 1)?;
                store.intern(Node::Where(Bounds { lower, upper }, body))
            }
            _ => Ok(id),
        }
    }
}

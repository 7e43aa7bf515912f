//! As much of subtyping as it takes to drop a union's redundant members.
//!
//! Where Julia would need more than matching one type against the other, the answer is no. The
//! union then keeps a member that Julia drops, beside an abstract one that has it boxed anyway.

use rustc_hash::FxHashSet;

use super::{Bounds, Id, Node, Role, Store};
use crate::error::Result;

const MOST_STEPS: u32 = 1000;

struct Match {
    /// The variables of the right side's `where`s, and what each has been matched with.
    unknowns: Vec<(Id, Option<Id>)>,
    steps: u32,
}

impl Store {
    pub(crate) fn is_subtype(&mut self, left: Id, right: Id) -> Result<bool> {
        Match { unknowns: Vec::new(), steps: 0 }.subtype(self, left, right)
    }

    /// Whether every type that equals this one is the same object.
    pub(crate) fn has_unique_representation(&self, id: Id) -> bool {
        let (mut pending, mut seen) = (vec![id], FxHashSet::default());
        while let Some(id) = pending.pop() {
            match self.node(id) {
                _ if self.role(id) == Role::TypeofBottom => return false,
                _ if id == Id::BOTTOM || self.is_value(id) || self.is_concrete(id) || !seen.insert(id) => {}
                Node::Data(_, parameters) => pending.extend(parameters.iter()),
                _ => return false,
            }
        }
        true
    }

    /// Whether both have names, and `right`'s is not that of `left` or one of its supertypes.
    fn are_unrelated(&self, left: Id, right: Id) -> bool {
        let left = self.innermost_body(left);
        let (Some(named), Some(wanted)) = (self.definition_of(left), self.definition_of(self.innermost_body(right)))
        else {
            return false;
        };
        named.role != Role::Type && self.ancestors(left).all(|ancestor| ancestor.template != wanted.template)
    }

    /// The type of the one value of `Type{id}`.
    fn kind_of(&self, id: Id) -> Result<Option<Id>> {
        let name = match self.node(id) {
            _ if id == Id::BOTTOM => "TypeofBottom",
            Node::Data(..) | Node::Tuple(..) => "DataType",
            Node::Union(_) => "Union",
            Node::Where(..) => "UnionAll",
            _ => return Ok(None),
        };
        self.look_up("Core", name).map(Some)
    }
}

impl Match {
    fn subtype(&mut self, store: &mut Store, left: Id, right: Id) -> Result<bool> {
        if left == right || left == Id::BOTTOM || right == Id::ANY {
            return Ok(true);
        }
        self.steps += 1;
        if store.are_unrelated(left, right) {
            return Ok(false);
        }
        Ok(self.steps <= MOST_STEPS && store.deeper(|store| self.by_structure(store, left, right))?)
    }

    fn by_structure(&mut self, store: &mut Store, left: Id, right: Id) -> Result<bool> {
        if self.unknowns.iter().any(|&(unknown, _)| unknown == right) {
            return self.same(store, left, right);
        }
        match (store.node(left), store.node(right)) {
            (Node::Union(members), _) => self.all(store, members.iter().map(|&member| (member, right)), Self::subtype),
            (Node::Where(bounds, body), _) => {
                let variable = store.variable("T", bounds)?;
                let left = store.open(body, variable)?;
                self.subtype(store, left, right)
            }
            (Node::Variable(_, _, Bounds { upper, .. }), _) => self.subtype(store, upper, right),
            (_, Node::Union(members)) => {
                for &member in members.iter() {
                    let before = self.unknowns.clone();
                    if self.subtype(store, left, member)? {
                        return Ok(true);
                    }
                    self.unknowns = before;
                }
                Ok(false)
            }
            (_, Node::Where(bounds, body)) => {
                let unknown = store.variable("T", bounds)?;
                self.unknowns.push((unknown, None));
                let right = store.open(body, unknown)?;
                self.subtype(store, left, right)
            }
            (Node::Data(definition, parameters), Node::Data(wanted, patterns)) => {
                if definition == wanted {
                    return self.all(store, parameters.iter().copied().zip(patterns.iter().copied()), Self::same);
                }
                if store.role(left) == Role::Type {
                    return Ok(store.kind_of(parameters[0])? == Some(right));
                }
                let Some(supertype) = store[definition].supertype else { return Ok(false) };
                let supertype = store.substitute(supertype, &store[definition].variables.clone(), &parameters)?;
                self.subtype(store, supertype, right)
            }
            (Node::Tuple(..), Node::Tuple(..)) => self.tuples(store, left, right),
            _ => Ok(false),
        }
    }

    fn tuples(&mut self, store: &mut Store, left: Id, right: Id) -> Result<bool> {
        let (Node::Tuple(runs, rest), Node::Tuple(patterns, tail)) = (store.node(left), store.node(right)) else {
            return Ok(false);
        };
        let mut patterns: Vec<_> = patterns.iter().rev().copied().collect();
        let (mut pairs, mut in_tail) = (Vec::new(), 0);
        for &(element, mut count) in runs.iter() {
            while let Some((pattern, wanted)) = patterns.pop_if(|_| count > 0) {
                pairs.push((element, pattern));
                patterns.extend((wanted > count).then(|| (pattern, wanted - count)));
                count = count.saturating_sub(wanted);
            }
            pairs.extend(tail.filter(|_| count > 0).map(|(pattern, _)| (element, pattern)));
            in_tail += count;
        }
        let lengths_fit = match (rest, tail) {
            _ if !patterns.is_empty() => false,
            (None, None) => in_tail == 0,
            (_, Some((_, None))) => true,
            (None, Some((_, Some(length)))) => {
                let count = store.intern(Node::Integer(in_tail.cast_signed()))?;
                self.same(store, count, length)?
            }
            (Some(_), _) => false,
        };
        pairs.extend(rest.zip(tail).map(|((element, _), (pattern, _))| (element, pattern)));
        Ok(lengths_fit && self.all(store, pairs.into_iter(), Self::subtype)?)
    }

    /// Whether two parameters are equal, given a choice for the unknowns in `right`.
    fn same(&mut self, store: &mut Store, left: Id, right: Id) -> Result<bool> {
        self.steps += 1;
        if left == right || self.steps > MOST_STEPS {
            return Ok(left == right);
        }
        let unknown = self.unknowns.iter_mut().find(|(unknown, _)| *unknown == right);
        let (Some((_, choice)), Node::Variable(_, _, Bounds { lower, upper })) = (unknown, store.node(right)) else {
            return store.deeper(|store| self.same_structure(store, left, right));
        };
        Ok(*choice.get_or_insert(left) == left
            && self.subtype(store, left, upper)?
            && self.subtype(store, lower, left)?)
    }

    fn same_structure(&mut self, store: &mut Store, left: Id, right: Id) -> Result<bool> {
        match (store.node(left), store.node(right)) {
            (Node::Data(definition, parameters), Node::Data(wanted, patterns)) if definition == wanted => {
                self.all(store, parameters.iter().copied().zip(patterns.iter().copied()), Self::same)
            }
            (Node::Tuple(..), Node::Tuple(..)) | (Node::Union(_), Node::Union(_)) => Ok(store.is_closed(left)
                && store.is_closed(right)
                && self.subtype(store, left, right)?
                && self.subtype(store, right, left)?),
            _ => Ok(false),
        }
    }

    fn all(
        &mut self,
        store: &mut Store,
        pairs: impl Iterator<Item = (Id, Id)>,
        holds: fn(&mut Self, &mut Store, Id, Id) -> Result<bool>,
    ) -> Result<bool> {
        for (left, right) in pairs {
            if !holds(self, store, left, right)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

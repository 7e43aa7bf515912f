//! Unions: which members remain, and in what order, since that decides their selectors.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Id, Node, Store};
use crate::error::Result;
use crate::limits;

/// A type's innermost module, name and number of parameters.
type Head<'a> = (&'a str, &'a str, u64);

impl Store {
    /// A union's members, or else the type itself.
    pub(crate) fn members(&self, id: Id) -> Rc<[Id]> {
        match self.node(id) {
            Node::Union(members) => members,
            _ => Rc::new([id]),
        }
    }

    pub(crate) fn union(&mut self, types: &[Id]) -> Result<Id> {
        let mut members: Vec<Id> = Vec::new();
        for &ty in types {
            if self.is_value(ty) {
                fail!(InvalidType, "a union's members are types, but `{}` is a value", self.show(ty));
            }
            members.extend(self.members(ty).iter());
            if members.len() > limits::UNION_MEMBERS {
                fail!(Limit, "a union has more than {} members", limits::UNION_MEMBERS);
            }
        }
        let mut position = 0;
        while position < members.len() {
            let member = members.remove(position);
            if !self.is_covered(member, &members)? {
                members.insert(position, member);
                position += 1;
            }
        }
        // Julia's comparison is no total order, which the library's sorts require.
        let mut sorted: Vec<Id> = Vec::with_capacity(members.len());
        for member in members {
            let before = sorted.iter().rposition(|&other| self.compare_members(other, member).is_le());
            sorted.insert(before.map_or(0, |position| position + 1), member);
        }
        if let [only] = sorted[..] { Ok(only) } else { self.intern(Node::Union(sorted.into())) }
    }

    fn is_covered(&mut self, member: Id, others: &[Id]) -> Result<bool> {
        for &other in others {
            let are_closed = self.is_closed(member) && self.is_closed(other);
            if member == other || other == Id::ANY || are_closed && self.is_subtype(member, other)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The members in Julia's order: singletons, then plain data, then the rest.
    pub(crate) fn ordered_members(&mut self, id: Id) -> Result<Vec<Id>> {
        let mut ranked = Vec::new();
        for &member in self.members(id).iter() {
            let rank = if self.is_singleton(member)? { 0 } else { 2 - u8::from(self.is_bits(member)?) };
            ranked.push((rank, member));
        }
        ranked.sort_by_key(|&(rank, _)| rank);
        Ok(ranked.into_iter().map(|(_, member)| member).collect())
    }

    fn compare_members(&self, first: Id, second: Id) -> Ordering {
        let by_class = self.is_data_type(second).cmp(&self.is_data_type(first));
        by_class.then_with(|| self.compare_names(first, second, &mut { COMPARISON_STEPS }))
    }

    /// Compares the modules, names and first parameters of two types. Values count as equal.
    fn compare_names(&self, first: Id, second: Id, steps: &mut u32) -> Ordering {
        let (first, second) = (self.sort_key(first), self.sort_key(second));
        let (Some((first_name, first_parameters)), Some((second_name, second_parameters))) = (&first, &second) else {
            return second.is_some().cmp(&first.is_some());
        };
        let mut order = first_name.cmp(second_name);
        for (&first, &second) in first_parameters.iter().zip(second_parameters) {
            let are_comparable = match (self.node(first), self.node(second)) {
                (Node::Where(..), Node::Where(..)) => true,
                _ => self.is_data_type(first) && self.is_data_type(second),
            };
            if order.is_eq() && first != second && are_comparable && *steps > 0 {
                *steps -= 1;
                order = self.compare_names(first, second, steps);
            }
        }
        order
    }

    /// The head, and the parameters that are compared.
    fn sort_key(&self, id: Id) -> Option<(Head<'_>, Vec<Id>)> {
        const COMPARED_PARAMETERS: usize = 3;
        match self.entry(self.innermost_body(id)).0 {
            Node::Data(definition, parameters) => {
                let (module, name) = (self[*definition].module.rsplit('.').next()?, &*self[*definition].name);
                let compared = parameters.iter().copied().take(COMPARED_PARAMETERS).collect();
                Some(((module, name, parameters.len() as u64), compared))
            }
            Node::Tuple(runs, rest) => {
                let length = runs.iter().map(|&(_, count)| count).sum::<u64>() + u64::from(rest.is_some());
                let elements = runs.iter().flat_map(|&(element, count)| (0..count).map(move |_| element));
                Some((("Core", "Tuple", length), elements.take(COMPARED_PARAMETERS).collect()))
            }
            _ => None,
        }
    }
}

/// Types share parts, so that comparing two which tie everywhere could take exponential time.
const COMPARISON_STEPS: u32 = 1000;

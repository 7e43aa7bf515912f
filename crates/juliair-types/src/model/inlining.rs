//! Which definitions may be stored inline, and which have one layout for all their parameters.
//!
//! Julia decides both when a struct is defined, from the definition alone and on the safe side. A
//! struct whose layout might depend on itself is always stored by reference.

use rustc_hash::FxHashSet;

use super::{Definition, DefinitionId, Form, Id, Node, Role, Store};
use crate::error::Result;

impl Store {
    pub(crate) fn may_inline(&mut self, definition: DefinitionId) -> Result<bool> {
        self.remembered(definition, |it| &mut it.may_inline, Self::decide_inlining)
    }

    pub(crate) fn has_one_layout(&mut self, definition: DefinitionId) -> Result<bool> {
        self.remembered(
            definition,
            |it| &mut it.has_one_layout,
            |store, definition| {
                let Definition { form, role, template, .. } = store[definition];
                Ok(form != Form::Abstract && role != Role::NamedTuple && store.has_fixed_layout(template)?)
            },
        )
    }

    /// Drops all that was concluded from definitions, after some were replaced.
    pub(crate) fn forget_layouts(&mut self) {
        self.shapes.clear();
        for definition in &mut self.definitions {
            (definition.may_inline, definition.has_one_layout) = (None, None);
        }
    }

    fn remembered(
        &mut self,
        definition: DefinitionId,
        place: fn(&mut Definition) -> &mut Option<bool>,
        decide: fn(&mut Self, DefinitionId) -> Result<bool>,
    ) -> Result<bool> {
        if let Some(known) = *place(&mut self[definition]) {
            return Ok(known);
        }
        // This is the safe answer for definitions that depend on each other.
        *place(&mut self[definition]) = Some(false);
        let answer = self.deeper(|store| decide(store, definition));
        *place(&mut self[definition]) = answer.clone().ok();
        answer
    }

    fn decide_inlining(&mut self, definition: DefinitionId) -> Result<bool> {
        let Definition { form, is_never_inline, supertype, .. } = self[definition];
        if matches!(form, Form::Abstract | Form::Mutable) || is_never_inline {
            return Ok(false);
        }
        let fields = self.declared_fields(definition)?;
        let mut pending: Vec<(Id, bool)> = fields.iter().map(|field| (field.ty, true)).collect();
        pending.extend(supertype.filter(|_| !fields.is_empty()).map(|supertype| (supertype, false)));
        let mut seen = FxHashSet::default();
        // Each type comes with whether a layout may depend on what stands in its place.
        while let Some((id, matters)) = pending.pop() {
            if !seen.insert((id, matters)) {
                continue;
            }
            match self.node(id) {
                Node::Data(found, _) if found == definition && matters => return Ok(false),
                Node::Data(_, parameters) if parameters.is_empty() => {}
                Node::Data(found, parameters) => {
                    let matters = found == definition || self.parameters_may_matter(found, self.is_closed(id))?;
                    pending.extend(parameters.iter().map(|&parameter| (parameter, matters)));
                }
                Node::Where(bounds, body) => {
                    pending.extend([(bounds.lower, false), (bounds.upper, false), (body, matters)]);
                }
                tuple @ Node::Tuple(..) => pending.extend(tuple.children().into_iter().map(|element| (element, true))),
                other => pending.extend(other.children().into_iter().map(|child| (child, matters))),
            }
        }
        Ok(true)
    }

    /// Whether Julia might compute the layout of a parameter when it makes an instance of a definition.
    fn parameters_may_matter(&mut self, definition: DefinitionId, are_closed: bool) -> Result<bool> {
        if self[definition].role == Role::Memory || !self.has_one_layout(definition)? {
            return Ok(true);
        }
        let passes_one_on = |ty: Id| !self.is_closed(ty) && !matches!(self.node(ty), Node::Variable(..));
        Ok(!are_closed && self.declared_fields(definition)?.iter().any(|field| passes_one_on(field.ty)))
    }

    /// Whether a struct's or primitive's layout is the same whatever its variables stand for.
    pub(crate) fn has_fixed_layout(&mut self, id: Id) -> Result<bool> {
        if self.is_concrete(id) {
            return Ok(true);
        }
        if self.role(id) == Role::NamedTuple || self.definition_of(id).is_none_or(|it| it.form == Form::Abstract) {
            return Ok(false);
        }
        let mut pending: Vec<Id> = self.field_types(id)?.into_iter().map(|(ty, _)| ty).collect();
        let mut seen = FxHashSet::default();
        while let Some(field) = pending.pop() {
            if self.is_concrete(field) || !seen.insert(field) {
                continue;
            }
            match self.node(field) {
                Node::Variable(..) | Node::Tuple(..) => return Ok(false),
                Node::Union(members) => pending.extend(members.iter()),
                // Its own variable does not count, as nothing abstract is stored inline.
                Node::Where(_, body) => pending.push(body),
                Node::Data(definition, _) if !self.may_inline(definition)? || self.has_one_layout(definition)? => {}
                Node::Data(_, parameters) if self.role(field) == Role::NamedTuple => pending.extend(parameters.iter()),
                Node::Data(..) => pending.extend(self.field_types(field)?.into_iter().map(|(ty, _)| ty)),
                _ => {}
            }
        }
        Ok(true)
    }

    /// Whether each value of an immutable struct would have to hold another, so that none can exist.
    pub(crate) fn contains_itself(&mut self, definition: DefinitionId) -> Result<bool> {
        if self[definition].form != Form::Immutable || self.may_inline(definition)? {
            return Ok(false);
        }
        let (fields, initialized) = (self.declared_fields(definition)?, self[definition].initialized);
        let mut pending: Vec<Id> = fields[..initialized].iter().map(|field| field.ty).collect();
        let mut seen = FxHashSet::default();
        while let Some(field) = pending.pop() {
            match self.node(field) {
                _ if !seen.insert(field) => {}
                Node::Tuple(runs, _) => pending.extend(runs.iter().map(|&(element, _)| element)),
                Node::Data(found, _) if found == definition => return Ok(true),
                Node::Data(_, parameters) if self.role(field) == Role::NamedTuple => pending.push(parameters[1]),
                Node::Data(found, _) if self.may_inline(found)? => {
                    let initialized = self[found].initialized;
                    pending.extend(self.field_types(field)?.into_iter().take(initialized).map(|(ty, _)| ty));
                }
                _ => {}
            }
        }
        Ok(false)
    }
}

//! The references that a write puts into an object, as far as one function shows them.

use std::collections::BTreeSet;

use juliair_core::ir::{HandleMap, HandleSet, Inst, Kind, List, Value};

use super::fields::FieldAccess;
use super::flow::Flow;
use super::variables::{Field, Variables};
use crate::contract::pointers::PointerUse;
use crate::contract::references::{holds_reference, is_gc_pointer, is_immediate, is_reference, reference_offsets};

/// How many values one question looks at.
pub(super) const MOST_VALUES: usize = 64;

/// One reference that is written. With neither part, it stands for any that the write has.
#[derive(Clone, Copy, Default)]
pub(super) struct Written<'ir> {
    pub(super) child: Option<Value<'ir>>,
    /// Its offset in the object.
    pub(super) offset: Option<i64>,
}

pub(super) struct Writes<'a, 'ir> {
    flow: &'a Flow<'ir>,
    variables: &'a Variables<'ir>,
    /// By object or alloca: the offsets at which the function loads or stores a reference.
    reference_fields: HandleMap<Value<'ir>, BTreeSet<i64>>,
}

impl<'a, 'ir> Writes<'a, 'ir> {
    pub(super) fn new(flow: &'a Flow<'ir>, variables: &'a Variables<'ir>) -> Self {
        let mut reference_fields = HandleMap::<_, BTreeSet<_>>::default();
        for step in &flow.steps {
            let (value, address) = match step.inst.kind() {
                Kind::Load => (step.inst.value(), step.inst.operand(0)),
                Kind::Store => (step.inst.operand(0), step.inst.operand(1)),
                _ => continue,
            };
            let field = is_reference(value.ty()).then(|| variables.field(address, flow));
            if let Some(field) = field.filter(|field| field.index.is_none()) {
                reference_fields.entry(field.base).or_default().insert(field.offset);
            }
        }
        Self { flow, variables, reference_fields }
    }

    /// The references that `access`, which is one of `inst`, writes to an object.
    pub(super) fn references(&self, inst: Inst<'ir>, access: &FieldAccess<'ir>) -> Vec<Written<'ir>> {
        let target = access.field;
        if !is_gc_pointer(target.base.ty()) || self.is_on_stack(target.base) {
            return Vec::new();
        }
        let mut written = match access.used {
            PointerUse::Writes { value, .. } if holds_reference(inst.operand(value).ty()) => {
                // The one kind of call that writes a value has a mask.
                let is_masked = inst.kind().is_call();
                if is_masked {
                    vec![Written::default()]
                } else {
                    self.parts(self.variables.resolve(inst.operand(value)))
                }
            }
            PointerUse::CopiesTo => self.copied(inst, target),
            _ => Vec::new(),
        };
        for reference in &mut written {
            let is_fixed = target.index.is_none() && is_reference(target.base.ty());
            reference.offset = reference.offset.filter(|_| is_fixed).map(|offset| offset.wrapping_add(target.offset));
        }
        written
    }

    /// The slots of an object that `access` overwrites, whatever it puts there.
    pub(super) fn overwritten(&self, inst: Inst<'ir>, access: &FieldAccess<'ir>) -> Vec<Written<'ir>> {
        let target = access.field;
        if !is_gc_pointer(target.base.ty()) || self.is_on_stack(target.base) {
            return Vec::new();
        }
        let is_fixed = target.index.is_none() && is_reference(target.base.ty());
        match access.used {
            PointerUse::Writes { value, .. } if !inst.kind().is_call() && holds_reference(inst.operand(value).ty()) => {
                let offsets = reference_offsets(inst.operand(value).ty(), 1, self.flow.module, MOST_VALUES);
                let in_object = |offsets: Vec<i64>| offsets.iter().map(|it| it.wrapping_add(target.offset)).collect();
                at_offsets(offsets.filter(|_| is_fixed).map(in_object))
            }
            PointerUse::Fills => {
                let fields = self.reference_fields.get(&target.base).filter(|_| is_fixed);
                let Some((fields, length)) = fields.zip(longest(inst.operand(2))) else { return Vec::new() };
                let inside = fields.range(target.offset..target.offset.saturating_add(length));
                at_offsets(Some(inside.take(MOST_VALUES).copied().collect()))
            }
            _ => self.references(inst, access),
        }
    }

    /// The references in a stored value, at their offsets in it.
    fn parts(&self, stored: Value<'ir>) -> Vec<Written<'ir>> {
        if is_reference(stored.ty()) {
            return vec![Written { child: Some(stored), offset: Some(0) }];
        }
        let earlier = |value: &Value<'ir>| Some(value.operand(0)).filter(|it| it.kind() == stored.kind());
        let is_built = matches!(stored.kind(), Kind::InsertValue | Kind::InsertElement);
        let insertions = std::iter::successors(is_built.then_some(stored), earlier).take(MOST_VALUES);
        let insertions: Vec<_> = insertions.filter_map(Value::as_inst).collect();
        let is_no_object = |part: Value<'ir>| part.kind().is_constant() || is_immediate(part);
        let has_no_object = |insertion: &Inst<'ir>| {
            let rest = insertion.operand(0);
            is_no_object(self.variables.resolve(insertion.operand(1))) || rest.is_null()
        };
        // A front end may leave out the barrier of a part that it knows to be no object.
        if !stored.kind().is_constant() && stored.kind() != Kind::InsertValue && !insertions.iter().any(has_no_object) {
            return at_offsets(reference_offsets(stored.ty(), 1, self.flow.module, MOST_VALUES));
        }
        let mut parts = vec![Written { child: stored.kind().is_constant().then_some(stored), offset: None }];
        let mut places = Vec::new();
        for insertion in insertions.iter().filter(|insertion| insertion.kind() == Kind::InsertValue) {
            let (child, place) = (self.variables.resolve(insertion.operand(1)), insertion.indices());
            let is_replaced = places.iter().any(|later: &List<u32>| place.starts_with(later));
            if is_reference(child.ty()) && !is_no_object(child) && !is_replaced {
                parts.push(Written { child: Some(child), offset: None });
            }
            places.push(place);
        }
        parts
    }

    /// The references in the bytes that `copy` moves, at their offsets in those.
    fn copied(&self, copy: Inst<'ir>, target: Field<'ir>) -> Vec<Written<'ir>> {
        let source = self.variables.field(copy.operand(1), self.flow);
        let length = longest(copy.operand(2));
        let mut offsets = BTreeSet::new();
        if let Some(ty) = source.base.as_inst().and_then(Inst::allocated_type) {
            let Some(in_type) = reference_offsets(ty, 1, self.flow.module, MOST_VALUES) else {
                return at_offsets(None);
            };
            let Some(length) = length else {
                return if in_type.is_empty() { Vec::new() } else { at_offsets(None) };
            };
            let from_start = in_type.into_iter().map(|offset| offset.wrapping_sub(source.offset));
            offsets.extend(from_start.filter(|offset| (0..length).contains(offset)));
            if source.index.is_some() && !offsets.is_empty() {
                return at_offsets(None);
            }
        }
        for side in [source, target].into_iter().filter(|side| side.index.is_none()) {
            let Some((fields, length)) = self.reference_fields.get(&side.base).zip(length) else { continue };
            let inside = fields.range(side.offset..side.offset.saturating_add(length)).take(MOST_VALUES);
            offsets.extend(inside.map(|field| field - side.offset));
        }
        at_offsets(Some(offsets.into_iter().collect()))
    }

    /// Whether a merge of derived pointers has only addresses on the stack to choose from.
    fn is_on_stack(&self, base: Value<'ir>) -> bool {
        let (mut seen, mut pending) = (HandleSet::default(), vec![base]);
        while let Some(value) = pending.pop() {
            match value.kind() {
                Kind::Phi | Kind::Select if seen.len() < MOST_VALUES && seen.insert(value) => {
                    let inputs = value.operands().filter(|input| input.ty().is_pointer()).take(MOST_VALUES);
                    pending.extend(inputs.map(|input| self.variables.field(input, self.flow).base));
                }
                Kind::Alloca | Kind::Phi | Kind::Select => {}
                _ => return false,
            }
        }
        true
    }
}

/// `None` stands for references whose places are not known.
fn at_offsets<'ir>(offsets: Option<Vec<i64>>) -> Vec<Written<'ir>> {
    let Some(offsets) = offsets else { return vec![Written::default()] };
    offsets.into_iter().map(|offset| Written { child: None, offset: Some(offset) }).collect()
}

/// A constant length, or the greater of two that a select chooses from.
fn longest(length: Value<'_>) -> Option<i64> {
    let longest = match length.kind() {
        Kind::Select => length.operand(1).as_u64()?.max(length.operand(2).as_u64()?),
        _ => length.as_u64()?,
    };
    longest.try_into().ok()
}

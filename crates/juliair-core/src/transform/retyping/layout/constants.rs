//! GEPs over pinned types, and constants of them.

use super::super::constants::parts;
use super::types::PinnedTypes;
use crate::ir::{HandleMap, Kind, List, Module, Type, TypeKind, Value};

bridged! { impl Value {
    fn bytes_in(self, module: Module<'ir>) -> Option<Value<'ir>> = jlir_constant_bytes;
}}

/// Changes the operands of a GEP over `source` to those that reach the same place in its pinned type.
pub(super) fn renumber_fields<'ir>(types: &PinnedTypes<'ir>, source: Type<'ir>, operands: &mut [Value<'ir>]) {
    let mut indexed = source;
    // The base and the first index do not enter the type.
    for operand in operands.iter_mut().skip(2) {
        let mut field = 0;
        if indexed.kind() == TypeKind::Struct {
            let number = operand.as_u64().or_else(|| operand.constant_element(0)?.as_u64());
            field = number.expect("a field's number is a constant, or a vector of one constant") as u32;
            *operand = operand.ty().constant(types.position(indexed, field).into());
        }
        indexed = indexed.element(field.into()).expect("a GEP's indices fit its type");
    }
}

#[derive(Default)]
pub(super) struct PinnedConstants<'ir> {
    with_pinned_geps: HandleMap<Value<'ir>, Value<'ir>>,
    of_pinned_type: HandleMap<Value<'ir>, Value<'ir>>,
}

impl<'ir> PinnedConstants<'ir> {
    /// A constant of the same type and value as `root`, whose GEPs are over pinned types.
    pub(super) fn with_pinned_geps(&mut self, root: Value<'ir>, types: &mut PinnedTypes<'ir>) -> Value<'ir> {
        let is_composite = |value: Value<'ir>| matches!(value.kind(), Kind::ConstantExpr | Kind::ConstantAggregate);
        if !is_composite(root) {
            return root;
        }
        let done = &mut self.with_pinned_geps;
        let mut stack: List<_> = List::from_slice(&[(root, false)]);
        while let Some((old, parts_are_done)) = stack.pop() {
            if parts_are_done {
                let mut operands: List<_> = parts(old).map(|part| done.get(&part).copied().unwrap_or(part)).collect();
                let source = old.gep_source_type();
                let pinned = source.and_then(|source| types.changed(source));
                if let (Some(source), Some(_)) = (source, pinned) {
                    renumber_fields(types, source, &mut operands);
                }
                let is_same = pinned.is_none() && operands.iter().copied().eq(parts(old));
                done.insert(old, if is_same { old } else { old.rebuild(old.ty(), pinned.or(source), &operands) });
            } else if !done.contains_key(&old) {
                stack.push((old, true));
                stack.extend(parts(old).filter(|&part| is_composite(part)).map(|part| (part, false)));
            }
        }
        done[&root]
    }

    /// The constant of the pinned type of `root` that has the same bytes. There is none if an integer that becomes
    /// bytes is computed from an address.
    pub(super) fn of_pinned_type(
        &mut self,
        root: Value<'ir>,
        types: &mut PinnedTypes<'ir>,
        module: Module<'ir>,
    ) -> Option<Value<'ir>> {
        let done = &mut self.of_pinned_type;
        let mut stack = vec![(root, false)];
        while let Some((old, parts_are_done)) = stack.pop() {
            let Some(pinned) = types.changed(old.ty()).filter(|_| !done.contains_key(&old)) else { continue };
            let new = match old.kind() {
                Kind::Zero => pinned.null(),
                Kind::Undef => pinned.undef(),
                Kind::Poison => pinned.poison(),
                Kind::ConstantAggregate if !parts_are_done => {
                    stack.push((old, true));
                    stack.extend(old.operands().map(|part| (part, false)));
                    continue;
                }
                Kind::ConstantAggregate => {
                    let zero = |index| pinned.element(index).expect("the index is in range").null();
                    let mut elements: Vec<_> = (0..pinned.element_count()).map(zero).collect();
                    for (index, part) in (0..).zip(old.operands()) {
                        elements[types.position(old.ty(), index) as usize] = done.get(&part).copied().unwrap_or(part);
                    }
                    pinned.constant_aggregate(&elements).expect("the elements have the pinned types")
                }
                _ => old.bytes_in(module)?,
            };
            done.insert(old, new);
        }
        Some(done.get(&root).copied().unwrap_or(root))
    }
}

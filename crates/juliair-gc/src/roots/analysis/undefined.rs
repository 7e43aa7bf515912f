//! Replacing `undef` by null in the place of a reference that the collector may come to read: one that is stored in
//! the frame, or handed to another function, which may store it in its own.

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{HandleMap, HandleSet, Inst, Kind, List, Value};

use super::scan::Scan;
use crate::contract::references::{holds_gc_pointer, holds_reference};

/// The operands that may have `undef` or `poison` for a reference.
#[derive(Default)]
pub(crate) struct Undefined<'ir> {
    operands: Vec<(Inst<'ir>, u32)>,
    searched: HandleSet<Inst<'ir>>,
}

impl<'ir> Undefined<'ir> {
    /// Notes those that operand `index` of `user` is made of.
    pub(crate) fn find(&mut self, user: Inst<'ir>, index: u32) {
        let mut pending = List::from_slice(&[(user, index)]);
        while let Some((user, index)) = pending.pop() {
            let source = user.operand(index);
            let parts = match source.kind() {
                Kind::Phi => 0..source.operand_count(),
                Kind::Select => 1..3,
                Kind::InsertValue | Kind::InsertElement | Kind::ShuffleVector => 0..2,
                Kind::ExtractValue | Kind::Freeze => 0..1,
                kind => {
                    if is_undefined(kind) || kind.is_constant() && !source.ty().is_pointer() {
                        self.operands.push((user, index));
                    }
                    continue;
                }
            };
            if let Some(source) = source.as_inst().filter(|&source| self.searched.insert(source)) {
                pending.extend(
                    parts.filter(|&part| holds_reference(source.operand(part).ty())).map(|part| (source, part)),
                );
            }
        }
    }

    /// Notes those that leave the function, and those that a masked load passes through.
    pub(crate) fn find_outgoing(&mut self, scan: &Scan<'ir>, cx: &PassContext<'ir>) {
        let mut find_in = |inst: Inst<'ir>, count: u32| {
            (0..count).filter(|&index| holds_reference(inst.operand(index).ty())).for_each(|it| self.find(inst, it));
        };
        scan.sites.exits.iter().for_each(|&exit| find_in(exit, exit.operand_count()));
        if !cx.has(Behaviour::HANDS_ON_ONLY_SET_REFERENCES) {
            for inst in scan.function.instructions() {
                let passed = inst.as_call().filter(|call| call.llvm_intrinsic().is_none());
                find_in(inst, passed.map_or(u32::from(inst.kind() == Kind::Store), |call| call.argument_count()));
            }
        }
        for load in &scan.sites.masked_loads {
            self.find(load.inst(), load.argument_count() - 1);
        }
    }

    /// Returns whether any operand changed.
    pub(crate) fn define(&self) -> bool {
        let (mut defined, mut has_changed) = (HandleMap::default(), false);
        for &(user, index) in &self.operands {
            let constant = with_null_references(user.operand(index), &mut defined);
            has_changed |= constant != user.operand(index);
            user.set_operand(index, constant);
        }
        has_changed
    }
}

fn is_undefined(kind: Kind) -> bool {
    matches!(kind, Kind::Undef | Kind::Poison)
}

/// The verifier limits how deep this recurses.
fn with_null_references<'ir>(constant: Value<'ir>, defined: &mut HandleMap<Value<'ir>, Value<'ir>>) -> Value<'ir> {
    let ty = constant.ty();
    if !holds_gc_pointer(ty) {
        return constant;
    }
    if is_undefined(constant.kind()) {
        return ty.null();
    }
    if ty.is_pointer() || u64::from(constant.operand_count()) != ty.element_count() || constant.is_null() {
        return constant;
    }
    if let Some(&known) = defined.get(&constant) {
        return known;
    }
    let parts: Option<Vec<_>> = (0..constant.operand_count())
        .map(|index| Some(with_null_references(constant.constant_element(index)?, defined)))
        .collect();
    let result = parts.and_then(|parts| ty.constant_aggregate(&parts)).unwrap_or(constant);
    defined.insert(constant, result);
    result
}

//! What follows in a function from knowing which allocation an object comes from: the values that are constant, and the
//! blocks that cannot run. A method's `switch` on its receiver's kind goes one way, and a closure's code is known.

use juliair_core::PassContext;
use juliair_core::ir::{Block, Builder, Function, HandleMap, HandleSet, Inst, IntPredicate, Kind, List, Value};

use super::blueprint::Blueprint;
use crate::contract::words::{WordOp, allocated_tag, representation};
use crate::escape::analysis::{Role, Site};
use crate::escape::budget::Budget;

/// The fields that hold the address of a function, by their offsets.
pub(super) type Code<'ir> = Vec<(u32, Function<'ir>)>;

#[derive(Default)]
pub(super) struct Known<'ir> {
    values: HandleMap<Value<'ir>, Value<'ir>>,
    /// The instructions that have those values, in a fixed order.
    folded: Vec<Inst<'ir>>,
    /// Where each block goes whose branch is decided.
    decided: HandleMap<Block<'ir>, Block<'ir>>,
    /// `None` if no branch is.
    live: Option<HandleSet<Block<'ir>>>,
}

impl<'ir> Known<'ir> {
    pub(super) fn of(
        sites: &[Site<'ir>],
        blueprint: &Blueprint<'ir>,
        code: &Code<'ir>,
        budget: &mut Budget,
        cx: &PassContext<'ir>,
    ) -> Option<Self> {
        let mut known = Self::default();
        let answers = sites.iter().filter_map(|site| Some((site.inst, answer(site, blueprint, code, cx)?)));
        let mut pending: Vec<_> = answers.filter(|(inst, value)| inst.ty() == value.ty()).collect();
        while let Some((inst, value)) = pending.pop() {
            if known.values.insert(inst.value(), value).is_some() {
                continue;
            }
            known.folded.push(inst);
            for user in inst.users().filter_map(Value::as_inst) {
                budget.spend(1)?;
                if let Some(successor) = user.successor_for(value) {
                    known.decided.insert(user.block(), successor);
                } else if is_arithmetic(user) {
                    let operands: List<_> = user.operands().map(|operand| known.value_of(operand)).collect();
                    let result = user.simplify_with(&operands).filter(|result| result.kind().is_constant());
                    pending.extend(result.map(|result| (user, result)));
                }
            }
        }
        if !known.decided.is_empty() {
            known.live = Some(known.find_live(sites[0].inst.function(), budget)?);
        }
        Some(known)
    }

    fn find_live(&self, function: Function<'ir>, budget: &mut Budget) -> Option<HandleSet<Block<'ir>>> {
        let (mut live, mut pending) = (HandleSet::default(), vec![function.entry()?]);
        while let Some(block) = pending.pop() {
            budget.spend(1)?;
            if live.insert(block) {
                pending.extend(self.successors(block));
            }
        }
        Some(live)
    }

    pub(super) fn value_of(&self, value: Value<'ir>) -> Value<'ir> {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub(super) fn successors(&self, block: Block<'ir>) -> List<Block<'ir>> {
        self.decided.get(&block).map_or_else(|| block.successors(), |&only| List::from_slice(&[only]))
    }

    /// The loads of code.
    pub(super) fn loads(&self) -> List<Inst<'ir>> {
        self.folded.iter().copied().filter(|inst| inst.kind() == Kind::Load).collect()
    }

    /// Whether a use can run, and needs the object for its result.
    pub(super) fn needs(&self, site: &Site<'ir>) -> bool {
        !self.values.contains_key(&site.inst.value())
            && self.live.as_ref().is_none_or(|live| live.contains(&site.point().block()))
    }

    /// Puts the constants in the place of their instructions, and erases what cannot run.
    pub(super) fn apply(&self, function: Function<'ir>, cx: &PassContext<'ir>) {
        for &inst in &self.folded {
            inst.replace_uses_with(self.values[&inst.value()]);
            cx.erase(inst);
        }
        let Some(live) = &self.live else { return };
        let blocks: Vec<_> = function.blocks().collect();
        for &block in &blocks {
            let (end, successors) = (block.terminator(), block.successors());
            let mut kept = self.decided.get(&block).copied().filter(|_| live.contains(&block));
            if let Some(only) = kept {
                Builder::before(end).branch(only);
            } else if live.contains(&block) {
                continue;
            }
            for successor in successors {
                if kept.take_if(|only| *only == successor).is_none() {
                    successor.remove_predecessor(block);
                }
            }
            cx.erase(end);
        }
        blocks.into_iter().filter(|block| !live.contains(block)).for_each(|block| cx.erase_block(block));
    }
}

fn is_arithmetic(inst: Inst<'_>) -> bool {
    use Kind::*;
    matches!(inst.kind(), ICmp | Select | And | Or | Xor | Add | Sub | Shl | LShr | AShr)
        || matches!(inst.kind(), Trunc | ZExt | SExt | PtrToInt | Freeze)
}

fn answer<'ir>(
    site: &Site<'ir>,
    blueprint: &Blueprint<'ir>,
    code: &Code<'ir>,
    cx: &PassContext<'ir>,
) -> Option<Value<'ir>> {
    let ty = site.inst.ty();
    match (site.role, WordOp::of(site.inst.value())) {
        (Role::Typeof, _) => Some(blueprint.model.tag()).filter(|tag| tag.kind().is_constant()),
        (Role::WordTest, Some(WordOp::IsObject)) => Some(ty.constant(1)),
        (Role::WordTest, Some(WordOp::Tag)) => {
            Some(ty.constant(allocated_tag(blueprint.model.call, representation(cx.runtime()))?.cast_signed()))
        }
        (Role::Load, _) if !site.inst.is_volatile() => {
            code.iter().find(|(offset, _)| site.offset == Some(offset.cast_signed())).map(|(_, code)| code.value())
        }
        _ => {
            site.compared_with().filter(|other| other.kind().is_constant())?;
            Some(ty.constant((site.inst.int_predicate() == Some(IntPredicate::Ne)).into()))
        }
    }
}

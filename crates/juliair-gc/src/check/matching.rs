//! Finding what each value has become, when the lowered function is in another module.
//!
//! Names decide. But `instnamer` skips `optnone` functions, as Julia's wrappers are, so a value
//! without a name is matched with the next instruction of its block that does the same thing.

use juliair_core::analysis::Cfg;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Block, Function, HandleMap, HandleSet, Inst, Kind, Value};

use super::calls;
use super::layout::slot_call;

/// No block that lowering adds for a barrier or a poll has more instructions.
const SHORT_BLOCK: usize = 8;

pub(super) type Names<'ir> = HandleMap<Vec<u8>, Value<'ir>>;

pub(super) fn by_name<'ir>(values: impl Iterator<Item = Value<'ir>>) -> Names<'ir> {
    values.filter(|value| value.has_name()).map(|value| (value.name_bytes(), value)).collect()
}

fn locals(function: Function<'_>) -> impl Iterator<Item = Value<'_>> {
    let blocks = function.blocks().map(|block| block.value());
    blocks.chain(function.instructions().map(|inst| inst.value()))
}

pub(super) struct Matching<'a, 'old, 'ir> {
    lowered: Function<'ir>,
    globals: &'a Names<'ir>,
    named: Names<'ir>,
    unnamed: HandleMap<Value<'old>, Value<'ir>>,
    /// What the unnamed `alloca`s have become.
    taken: HandleSet<Value<'ir>>,
    /// What the named blocks have become.
    old_blocks: HandleSet<Value<'ir>>,
}

impl<'a, 'old, 'ir> Matching<'a, 'old, 'ir> {
    pub(super) fn new(old: Function<'old>, lowered: Function<'ir>, globals: &'a Names<'ir>) -> Self {
        let named = by_name(locals(lowered));
        let (unnamed, taken, old_blocks) = Default::default();
        let mut this = Self { lowered, globals, named, unnamed, taken, old_blocks };
        if locals(old).any(|value| !value.has_name() && !value.ty().is_void()) {
            this.unnamed.extend(old.entry().zip(lowered.entry()).map(|(old, new)| (old.value(), new.value())));
            this.old_blocks = old.blocks().filter_map(|block| this.counterpart(block.value())).collect();
            let cfg = Cfg::new(old);
            cfg.ids().for_each(|id| this.match_block(cfg.block(id)));
        }
        this
    }

    pub(super) fn counterpart(&self, old: Value<'old>) -> Option<Value<'ir>> {
        match old.parameter_index() {
            Some(index) => self.lowered.parameter(index),
            None if !old.has_name() => self.unnamed.get(&old).copied(),
            None => (if old.kind().is_global() { self.globals } else { &self.named }).get(&old.name_bytes()).copied(),
        }
    }

    fn match_block(&mut self, old: Block<'old>) {
        let Some(new) = self.counterpart(old.value()).and_then(Value::as_block) else { return };
        let mut seen = HandleSet::default();
        let parts =
            std::iter::successors(Some(new), |&part| self.continuation(part)).take_while(|&part| seen.insert(part));
        let instructions: Vec<_> = parts.flat_map(Block::instructions).collect();
        if let Some(last) = instructions.last() {
            let successors = old.successors().into_iter().zip(last.block().successors());
            self.unnamed.extend(successors.map(|(old, new)| (old.value(), new.value())));
        }

        let mut ahead = &instructions[..];
        for old in old.instructions().filter(|&old| !may_vanish(old)) {
            // Only an anchor passes an anchor, so one failure does not spoil the rest.
            let found = ahead.iter().position(|&new| self.fits(old, new) || is_anchor(new) && !is_anchor(old));
            let Some(index) = found.filter(|&index| self.fits(old, ahead[index])) else { continue };
            let new = ahead[index];
            ahead = &ahead[index + 1..];
            self.unnamed.insert(old.value(), new.value());
            if old.as_call().is_none_or(|call| call.intrinsic().is_none()) {
                for (old, new) in old.operands().zip(new.operands()).filter(|(old, _)| old.kind() == Kind::Alloca) {
                    self.unnamed.entry(old).or_insert(new);
                    self.taken.insert(new);
                }
            }
        }
    }

    /// Where the code goes on, if `block` ends in lowering's test for a write barrier or a poll.
    fn continuation(&self, block: Block<'ir>) -> Option<Block<'ir>> {
        let &[taken, rest] = &block.successors()[..] else { return None };
        let calls = |block: Block<'_>, intrinsic| {
            block.instructions().take(SHORT_BLOCK).any(|inst| intrinsic_of(inst) == Some(intrinsic))
        };
        let is_new = taken.has_name() && !self.old_blocks.contains(&taken.value());
        let is_test = is_new && calls(taken, Intrinsic::Safepoint)
            || taken.successors().first().is_some_and(|&queues| calls(queues, Intrinsic::QueueGcRoot));
        is_test.then_some(rest)
    }

    fn fits(&self, old: Inst<'old>, new: Inst<'ir>) -> bool {
        if old.has_name() {
            return self.counterpart(old.value()) == Some(new.value());
        }
        if is_anchor(old) || is_anchor(new) {
            let is_poll = |inst: Inst<'_>| intrinsic_of(inst) == Some(Intrinsic::Safepoint);
            return is_anchor(old) && is_anchor(new) && is_poll(old) == is_poll(new);
        }
        if new.has_name() || (old.ty().kind(), old.ty().address_space()) != (new.ty().kind(), new.ty().address_space())
        {
            return false;
        }
        let casts = |index| {
            new.kind() == Kind::AddrSpaceCast
                && old.try_operand(index).is_some_and(|operand| self.operand_fits(operand, new.operand(0), new))
        };
        match intrinsic_of(old) {
            Some(Intrinsic::Typeof) => new.kind() == Kind::AddrSpaceCast && new.operand(0).kind() == Kind::IntToPtr,
            Some(Intrinsic::PointerFromObjref) => casts(0),
            Some(Intrinsic::GcLoaded) => casts(1),
            _ if old.kind() != new.kind() || old.operand_count() != new.operand_count() => false,
            _ if old.kind() == Kind::Phi => true,
            _ => old.operands().zip(new.operands()).all(|(old, operand)| self.operand_fits(old, operand, new)),
        }
    }

    fn operand_fits(&self, old: Value<'old>, new: Value<'ir>, user: Inst<'ir>) -> bool {
        match self.counterpart(old) {
            Some(counterpart) => counterpart == new,
            // An `alloca` may have moved to the frame, and shows where by its first use.
            None if old.kind() == Kind::Alloca => {
                let is_spill = user.kind() == Kind::Store && new.has_one_use();
                !self.taken.contains(&new) && (new.kind() == Kind::Alloca || slot_call(new).is_some() && !is_spill)
            }
            None => !old.kind().is_instruction() && !new.kind().is_instruction() && old.as_i64() == new.as_i64(),
        }
    }
}

fn intrinsic_of(inst: Inst<'_>) -> Option<Intrinsic> {
    inst.as_call()?.intrinsic()
}

fn is_anchor(inst: Inst<'_>) -> bool {
    inst.as_call().is_some_and(calls::is_anchor)
}

/// Whether lowering may delete or move an instruction.
fn may_vanish(inst: Inst<'_>) -> bool {
    match inst.kind() {
        Kind::Alloca => true,
        Kind::Store => inst.operand(0).is_null(),
        Kind::Call => !is_anchor(inst) && inst.ty().is_void() || intrinsic_of(inst) == Some(Intrinsic::GcPreserveBegin),
        _ => false,
    }
}

//! Each operand is the reference that it used to be, and the frame is linked and unlinked in turn.
//!
//! The *identity* of a value is the reference of the unlowered function that it stands for. A store gives a slot the
//! identity of its value, and a load gives it back. Where paths meet, a slot or an added phi keeps an identity only if
//! all agree. A safepoint at which the frame is not linked leaves no slot with one, as the collector has not seen them.

use std::ops::Range;

use juliair_core::Error;
use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{HandleMap, Inst, Kind, Place, Value};

use super::{Expected, fault, may_move};
use crate::check::layout::Layout;
use crate::check::program::union;
use crate::check::slots::{Forest, Slots};
use crate::contract::calls::{is_required_tail_call, is_safepoint, returns_twice};
use crate::contract::frames::ZEROED_WHEN_PUSHED;

const UNKNOWN: u32 = 0;

#[derive(Clone, Copy, PartialEq)]
struct State {
    may_be_linked: bool,
    may_be_unlinked: bool,
    /// Whether the frame may have undefined or stale words, which only a push that zeroes it may show the collector.
    may_be_dirty: bool,
    /// Whether an exception may have left callees' frames in the chain.
    may_be_unwound: bool,
    slots: Slots,
}

/// `needs_frame` says that the frame describes more than values, so that every safepoint needs it as it is.
pub(super) fn check<'ir>(
    cfg: &Cfg<'ir>,
    layout: &Layout<'ir>,
    expected: &Expected<'ir>,
    needs_frame: bool,
) -> Result<(), Error> {
    let instructions = || cfg.ids().flat_map(|id| cfg.block(id).instructions());
    let mut interpreter = Interpreter {
        cfg,
        layout,
        needs_frame,
        collects: instructions().any(is_safepoint),
        forest: Forest::new(layout.slot_count()),
        originals: HandleMap::default(),
        copies: expected.new_phis.iter().map(|&phi| (phi, None)).collect(),
        unsteady: Vec::new(),
        has_changed: false,
    };
    let reloads =
        instructions().filter(|inst| inst.kind() == Kind::Load && layout.spill_slot(inst.operand(0)).is_some());
    interpreter.copies.extend(reloads.map(|load| (load.value(), None)));
    let mut at_start = interpreter.settle()?;
    if instructions().any(|inst| inst.as_call().is_some_and(returns_twice)) {
        interpreter.unsteady = interpreter.unsteady_slots()?;
        at_start = interpreter.settle()?;
    }
    for block in cfg.ids() {
        let mut state = at_start[block.index()].expect("each block is reached");
        for inst in cfg.block(block).instructions() {
            interpreter.check_links(inst, state)?;
            state = interpreter.step(inst, state)?;
            for (index, operand) in (0..).zip(inst.operands()) {
                let Some(&original) = expected.operands.get(&(inst, index)) else { continue };
                if interpreter.identity(operand) != interpreter.identity(original) {
                    let findings =
                        [(original, "this reference"), (inst.value(), "is used by"), (operand, "which gets")];
                    return Err(fault("a slot may not hold the reference that is reloaded from it", inst.value())
                        .with_findings(findings.map(|(value, role)| (value, role.to_owned()))));
                }
            }
        }
    }
    Ok(())
}

struct Interpreter<'a, 'ir> {
    cfg: &'a Cfg<'ir>,
    layout: &'a Layout<'ir>,
    needs_frame: bool,
    collects: bool,
    forest: Forest,
    /// A number for each reference of the unlowered function.
    originals: HandleMap<Value<'ir>, u32>,
    /// The identity of each reload and added phi; none until it is first reached.
    copies: HandleMap<Value<'ir>, Option<u32>>,
    /// The slots that may hold something else at a second return than at the first.
    unsteady: Vec<Range<u32>>,
    has_changed: bool,
}

impl<'ir> Interpreter<'_, 'ir> {
    fn identity(&mut self, value: Value<'ir>) -> Option<u32> {
        if let Some(&identity) = self.copies.get(&value) {
            return identity;
        }
        let next = self.originals.len() as u32 + 1;
        Some(if may_move(value) { *self.originals.entry(value).or_insert(next) } else { UNKNOWN })
    }

    /// Notes that `copy` may have this identity.
    fn assign(&mut self, copy: Value<'ir>, identity: u32) {
        let known = self.copies.get_mut(&copy).expect("it is a copy");
        let met = Some(if known.is_none_or(|known| known == identity) { identity } else { UNKNOWN });
        self.has_changed |= std::mem::replace(known, met) != met;
    }

    /// The state at the start of each block.
    fn settle(&mut self) -> Result<Vec<Option<State>>, Error> {
        let mut at_start = vec![None; self.cfg.len()];
        let start = State {
            may_be_linked: false,
            may_be_unlinked: true,
            may_be_dirty: false,
            may_be_unwound: false,
            slots: Slots::ZEROS,
        };
        at_start[BlockId::ENTRY.index()] = Some(start);
        self.has_changed = true;
        while std::mem::take(&mut self.has_changed) {
            for block in self.cfg.ids() {
                let entry = at_start[block.index()].expect("an earlier block leads to it");
                let exit =
                    self.cfg.block(block).instructions().try_fold(entry, |state, inst| self.step(inst, state))?;
                for next in self.cfg.successors(block) {
                    let met = Some(at_start[next.index()].map_or(exit, |old| self.meet(old, exit)));
                    self.has_changed |= std::mem::replace(&mut at_start[next.index()], met) != met && *next <= block;
                }
            }
        }
        Ok(at_start)
    }

    fn meet(&mut self, left: State, right: State) -> State {
        State {
            may_be_linked: left.may_be_linked || right.may_be_linked,
            may_be_unlinked: left.may_be_unlinked || right.may_be_unlinked,
            may_be_dirty: left.may_be_dirty || right.may_be_dirty,
            may_be_unwound: left.may_be_unwound || right.may_be_unwound,
            slots: self.forest.meet(left.slots, right.slots, &|left, right| if left == right { left } else { UNKNOWN }),
        }
    }

    fn step(&mut self, inst: Inst<'ir>, mut state: State) -> Result<State, Error> {
        let is_copy = |this: &Self| this.copies.contains_key(&inst.value());
        match inst.kind() {
            Kind::Phi if is_copy(self) => {
                let phi = inst.as_phi().expect("it is a phi");
                for (value, _) in phi.incoming().filter(|&(_, from)| self.cfg.id(from).is_some()) {
                    if let Some(identity) = self.identity(value) {
                        self.assign(inst.value(), identity);
                    }
                }
            }
            Kind::Load if is_copy(self) => {
                let slot = self.layout.spill_slot(inst.operand(0)).filter(|&slot| slot < self.layout.slot_count());
                self.assign(inst.value(), slot.map_or(UNKNOWN, |slot| self.forest.get(state.slots, slot)));
            }
            Kind::LandingPad | Kind::CatchPad | Kind::CleanupPad => state.may_be_unwound = self.collects,
            _ => {}
        }
        if let Some((slots, identity)) = self.write(inst)? {
            state.slots = match identity {
                UNKNOWN => self.forest.clear(state.slots, &slots),
                _ => self.forest.set(state.slots, slots.start, identity),
            };
        }
        let Some(call) = inst.as_call() else { return Ok(state) };
        match call.intrinsic() {
            Some(Intrinsic::NewGcFrame) => state.may_be_dirty = is_zeroed_when_pushed(inst),
            Some(Intrinsic::PushGcFrame) => {
                (state.may_be_linked, state.may_be_unlinked, state.may_be_dirty) = (true, false, false);
                if is_zeroed_when_pushed(inst) {
                    state.slots = Slots::ZEROS;
                }
            }
            Some(Intrinsic::PopGcFrame) => {
                (state.may_be_linked, state.may_be_unlinked, state.may_be_unwound) = (false, true, false)
            }
            _ if !is_safepoint(inst) => {}
            _ if state.may_be_unlinked => (state.slots, state.may_be_dirty) = (Slots::ZEROS, true),
            _ if returns_twice(call) => {
                state.slots = self.unsteady.iter().fold(state.slots, |slots, range| self.forest.clear(slots, range));
            }
            _ => {}
        }
        Ok(state)
    }

    /// The spill slots that `inst` writes, and the identity that they get.
    fn write(&mut self, inst: Inst<'ir>) -> Result<Option<(Range<u32>, u32)>, Error> {
        let is_store = inst.kind() == Kind::Store;
        if !is_store && inst.as_call().is_none_or(|call| call.argument_count() == 0) {
            return Ok(None);
        }
        let slots = self.layout.slots_written(inst)?;
        if slots.is_empty() {
            return Ok(None);
        }
        let identity = if is_store && slots.len() == 1 { self.identity(inst.operand(0)) } else { None };
        Ok(Some((slots, identity.unwrap_or(UNKNOWN))))
    }

    /// Any later call may jump back, so a second return can rely only on the slots that always get the same reference.
    fn unsteady_slots(&mut self) -> Result<Vec<Range<u32>>, Error> {
        let (mut first, mut unsteady, cfg) = (HandleMap::default(), Vec::new(), self.cfg);
        for inst in cfg.ids().flat_map(|id| cfg.block(id).instructions()) {
            if let Some((slots, identity)) = self.write(inst)?
                && (identity == UNKNOWN || *first.entry(slots.start).or_insert(identity) != identity)
            {
                unsteady.push(slots);
            }
        }
        let slots: Vec<u32> = union(unsteady).collect();
        Ok(slots.chunk_by(|last, next| last + 1 == *next).map(|run| run[0]..run[0] + run.len() as u32).collect())
    }

    fn check_links(&self, inst: Inst<'ir>, state: State) -> Result<(), Error> {
        let is_tail_call = is_required_tail_call(inst);
        let is_exit = is_tail_call || matches!(inst.kind(), Kind::Ret | Kind::Resume);
        let is_spill = inst.kind() == Kind::Store && self.layout.spill_slot(inst.operand(1)).is_some();
        let message = match inst.as_call().and_then(|call| call.intrinsic()) {
            Some(Intrinsic::PushGcFrame) if state.may_be_linked => "the frame may be pushed twice",
            Some(Intrinsic::PushGcFrame) if is_zeroed_when_pushed(inst) && self.needs_frame => {
                "a frame that describes stack memory or pins is zeroed"
            }
            Some(Intrinsic::PushGcFrame) if !is_zeroed_when_pushed(inst) && state.may_be_dirty => {
                "the frame may be pushed with stale or undefined pointers in it"
            }
            Some(Intrinsic::PopGcFrame) if state.may_be_unlinked => "the frame may be popped when it is not pushed",
            _ if is_exit && state.may_be_linked => "the function may exit with its frame pushed",
            _ if state.may_be_unwound && (is_safepoint(inst) || inst.kind() == Kind::Ret) => {
                "after a handler, the frame is not popped to drop those of unwound callees"
            }
            _ if self.needs_frame && state.may_be_unlinked && !is_tail_call && is_safepoint(inst) => {
                "a safepoint may not find the frame that describes stack memory or pins"
            }
            _ if is_spill && matches!(inst.operand(0).kind(), Kind::Undef | Kind::Poison) => "a slot is given `undef`",
            _ => return Ok(()),
        };
        Err(fault(message, inst.value()))
    }
}

fn is_zeroed_when_pushed(inst: Inst<'_>) -> bool {
    inst.as_call().is_some_and(|call| call.string_attribute(Place::Function, ZEROED_WHEN_PUSHED).is_some())
}

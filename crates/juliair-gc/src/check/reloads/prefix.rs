//! The frame tells the collector of each reference in stack memory, and of each object that a region preserves.
//!
//! These slots are written in fixed places, so the checks go by the shape of the code and follow no paths.

use std::collections::BTreeMap;
use std::ops::Range;

use juliair_core::analysis::Cfg;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, HandleMap, HandleSet, Inst, Kind, LlvmIntrinsic, Place, Value};
use juliair_core::{Error, PassContext};

use super::{fault, may_move};
use crate::check::dominance::Dominance;
use crate::check::layout::{Layout, slot_call};
use crate::check::source::StackMemory;
use crate::contract::calls::{is_required_tail_call, is_safepoint};
use crate::contract::frames::{HAS_PREFIX, PREFIX_COUNTS};
use crate::contract::pointers::split_offset;
use crate::contract::references::{is_reference, reference_offsets};

/// How many references of one stored value are told apart.
const MOST_LANES: usize = 1 << 12;

/// Returns whether the frame describes anything but values. `memory` has what each `alloca` has become.
pub(super) fn check<'ir>(
    cfg: &Cfg<'ir>,
    layout: &Layout<'ir>,
    memory: &[(Value<'ir>, &StackMemory)],
    cx: &PassContext<'ir>,
) -> Result<bool, Error> {
    let instructions: Vec<Inst<'ir>> = cfg.ids().flat_map(|id| cfg.block(id).instructions()).collect();
    let prefix = Prefix::read(&instructions, layout)?;
    let has_ranges = prefix.check_memory(&instructions, memory, cx)?;
    let has_pins = prefix.check_regions(&instructions, cfg, cx)?;
    Ok(has_ranges || has_pins || layout.first_array().is_some())
}

fn calls(inst: Inst<'_>, intrinsic: Intrinsic) -> Option<Call<'_>> {
    inst.as_call().filter(|call| call.intrinsic() == Some(intrinsic))
}

fn calls_llvm(inst: Inst<'_>, intrinsic: LlvmIntrinsic) -> bool {
    inst.as_call().is_some_and(|call| call.llvm_intrinsic() == Some(intrinsic))
}

/// The instructions from `next` on that only keep the frame, or compute what they store in it.
fn bookkeeping<'ir>(
    next: Option<Inst<'ir>>,
    step: fn(Inst<'ir>) -> Option<Inst<'ir>>,
) -> impl Iterator<Item = Inst<'ir>> {
    std::iter::successors(next, move |&inst| step(inst)).take_while(|&inst| match inst.kind() {
        Kind::Store => slot_call(inst.operand(1)).is_some(),
        Kind::Call => calls(inst, Intrinsic::GetGcFrameSlot).is_some() || calls_llvm(inst, LlvmIntrinsic::Memset),
        kind => matches!(kind, Kind::Mul | Kind::ZExt | Kind::Trunc | Kind::AddrSpaceCast),
    })
}

struct Prefix<'a, 'ir> {
    layout: &'a Layout<'ir>,
    /// The stores to each spill slot.
    stores: BTreeMap<u32, Vec<Inst<'ir>>>,
    /// What runs before the first safepoint on every path.
    early: HandleSet<Inst<'ir>>,
    ranges: Range<u32>,
    pinned: Range<u32>,
}

impl<'a, 'ir> Prefix<'a, 'ir> {
    fn read(instructions: &[Inst<'ir>], layout: &'a Layout<'ir>) -> Result<Self, Error> {
        let is_early = |inst: &Inst<'ir>| !inst.is_terminator() && !is_safepoint(*inst);
        let early = instructions.iter().copied().take_while(is_early).collect();
        let mut prefix = Self { layout, stores: BTreeMap::new(), early, ranges: 0..0, pinned: 0..0 };
        for &inst in instructions {
            let is_store = inst.kind() == Kind::Store;
            if is_store || calls_llvm(inst, LlvmIntrinsic::Memset) {
                match layout.slots_written(inst)? {
                    slots if slots.is_empty() => {}
                    slots if is_store && slots.len() == 1 => prefix.stores.entry(slots.start).or_default().push(inst),
                    _ => return Err(fault("several slots are written at once", inst.value())),
                }
            }
        }
        let pushes: Vec<_> = instructions.iter().filter_map(|&inst| calls(inst, Intrinsic::PushGcFrame)).collect();
        let is_marked = |push: &Call<'ir>| push.string_attribute(Place::Function, HAS_PREFIX).is_some();
        if let Some(push) = pushes.iter().find(|push| is_marked(push)) {
            let count = |slot| u32::try_from(prefix.set_once(slot)?.as_u64()?).ok().filter(|&count| count < 1 << 28);
            let room = layout.first_array().unwrap_or(layout.slot_count().into());
            let fits = |&(ranges, pins): &(u32, u32)| u64::from(PREFIX_COUNTS + 2 * ranges + pins) <= room;
            let counts = count(0).zip(count(1)).filter(|counts| fits(counts) && pushes.iter().all(is_marked));
            let (ranges, pins) =
                counts.ok_or_else(|| fault("the frame's prefix is not set once, or does not fit", push.value()))?;
            prefix.ranges = PREFIX_COUNTS..PREFIX_COUNTS + 2 * ranges;
            prefix.pinned = prefix.ranges.end..prefix.ranges.end + pins;
        }
        let mut plain = prefix.stores.range(prefix.ranges.end..).flat_map(|(_, stores)| stores);
        match plain.find(|store| !is_reference(store.operand(0).ty())) {
            Some(store) => Err(fault("a slot is given something that is no reference", store.value())),
            None => Ok(prefix),
        }
    }

    fn stores_to(&self, slot: u32) -> &[Inst<'ir>] {
        self.stores.get(&slot).map_or(&[], Vec::as_slice)
    }

    /// The value that `slot` has at every safepoint.
    fn set_once(&self, slot: u32) -> Option<Value<'ir>> {
        let &[store] = self.stores_to(slot) else { return None };
        self.early.contains(&store).then(|| store.operand(0))
    }

    /// Returns whether there is any range.
    fn check_memory(
        &self,
        instructions: &[Inst<'ir>],
        memory: &[(Value<'ir>, &StackMemory)],
        cx: &PassContext<'ir>,
    ) -> Result<bool, Error> {
        let (module, word) = (cx.module(), i64::from(cx.module().pointer_size(0)));
        let (mut fixed, mut dynamic) = (HandleMap::<_, BTreeMap<i64, i64>>::default(), HandleSet::default());
        for slot in self.ranges.clone().step_by(2) {
            match (self.set_once(slot), self.set_once(slot + 1).and_then(Value::as_i64), self.stores_to(slot)) {
                (Some(address), Some(count), _) => {
                    let (base, start) = split_offset(address, module);
                    fixed.entry(base).or_default().insert(start, start.saturating_add(count.saturating_mul(word)));
                }
                (_, _, &[store]) => {
                    let base = store.operand(0).strip_pointer_casts();
                    let mut following = bookkeeping(base.as_inst().and_then(Inst::next), Inst::next);
                    if following.any(|inst| self.stores_to(slot + 1).first() == Some(&inst)) {
                        dynamic.insert(base);
                    }
                }
                _ => {}
            }
        }
        let is_described = |base: Value<'ir>, offset: i64| {
            let range = fixed.get(&base).and_then(|ranges| ranges.range(..=offset).next_back());
            dynamic.contains(&base) || range.is_some_and(|(start, &end)| offset < end && (offset - start) % word == 0)
        };
        let mut on_stack = HandleSet::default();
        for &(base, memory) in memory.iter().filter(|(base, _)| slot_call(*base).is_none()) {
            on_stack.insert(base);
            let is_listed = |offsets: &Vec<i64>| offsets.iter().all(|&offset| is_described(base, offset));
            if !dynamic.contains(&base) && !memory.references.as_ref().is_some_and(is_listed) {
                return Err(fault("the collector is not told of a reference in stack memory", base));
            }
            let is_cleared = |alloca: Inst<'ir>| {
                let is_clearing = |inst: Inst<'ir>| {
                    calls_llvm(inst, LlvmIntrinsic::Memset) && inst.operand(0) == base && inst.operand(1).is_null()
                };
                let is_marker = |user: Value<'ir>| {
                    user.as_inst().is_some_and(|inst| calls_llvm(inst, LlvmIntrinsic::LifetimeStart))
                };
                bookkeeping(alloca.next(), Inst::next).any(is_clearing) && !base.users().any(is_marker)
            };
            if (fixed.contains_key(&base) || dynamic.contains(&base)) && !base.as_inst().is_none_or(is_cleared) {
                return Err(fault("the collector may read stack memory that has not been written", base));
            }
        }
        for store in
            instructions.iter().filter(|inst| inst.kind() == Kind::Store && !inst.operand(0).kind().is_constant())
        {
            let (base, start) = split_offset(store.operand(1), module);
            let lanes =
                on_stack.contains(&base).then(|| reference_offsets(store.operand(0).ty(), 1, module, MOST_LANES));
            if lanes.flatten().into_iter().flatten().any(|lane| !is_described(base, start.saturating_add(lane))) {
                return Err(fault("the collector is not told of a reference in stack memory", store.value()));
            }
        }
        Ok(!self.ranges.is_empty())
    }

    /// Returns whether any region holds an object in a slot.
    fn check_regions(&self, instructions: &[Inst<'ir>], cfg: &Cfg<'ir>, cx: &PassContext<'ir>) -> Result<bool, Error> {
        let must_pin = cx.runtime().moves_objects() && cx.runtime().can_pin();
        let dominance = std::cell::LazyCell::new(|| Dominance::new(cfg));
        let (mut has_any, mut budget) = (false, 64 * instructions.len());
        let spills_before =
            |inst: Inst<'ir>| bookkeeping(inst.previous(), Inst::previous).filter(|it| it.kind() == Kind::Store);
        for begin in instructions.iter().filter_map(|&inst| calls(inst, Intrinsic::GcPreserveBegin)) {
            let at_ends: HandleSet<_> = begin.users().filter_map(Value::as_inst).flat_map(spills_before).collect();
            let is_own = |spill: &Inst<'ir>| {
                let slot =
                    self.layout.spill_slot(spill.operand(1)).filter(|slot| !must_pin || self.pinned.contains(slot));
                slot.is_some_and(|slot| {
                    self.stores_to(slot).iter().all(|other| other == spill || at_ends.contains(other))
                })
            };
            let held: HandleSet<_> = spills_before(begin.inst()).filter(is_own).map(|spill| spill.operand(0)).collect();
            has_any |= !held.is_empty();
            let is_held = |object: Value<'ir>| !may_move(object) || held.contains(&object);
            if !begin.arguments().all(is_held) && may_contain_safepoint(begin, cfg, &dominance, &mut budget) {
                return Err(fault(
                    "an object of a preserve region has no slot of its own throughout it",
                    begin.value(),
                ));
            }
        }
        Ok(has_any)
    }
}

/// Whether a path from `begin` comes to a safepoint before the region ends or is left.
fn may_contain_safepoint<'ir>(begin: Call<'ir>, cfg: &Cfg<'ir>, dominance: &Dominance, budget: &mut usize) -> bool {
    let id = |block| cfg.id(block).expect("the block is reachable");
    let (mut pending, mut entered) = (Vec::from_iter(begin.next()), HandleSet::default());
    while let Some(inst) = pending.pop() {
        *budget = budget.saturating_sub(1);
        if *budget == 0 || is_safepoint(inst) && !is_required_tail_call(inst) {
            return true;
        }
        if calls(inst, Intrinsic::GcPreserveEnd).is_some_and(|end| end.operand(0) == begin.value()) {
            continue;
        }
        pending.extend(inst.next());
        for next in inst.block().successors().into_iter().filter(|_| inst.is_terminator()) {
            if dominance.strictly_dominates(id(begin.block()), id(next)) && entered.insert(next) {
                pending.extend(next.first());
            }
        }
    }
    false
}

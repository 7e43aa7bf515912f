//! Where a raw address, or a number that may be one, is still to be used, and only the lack of a safepoint keeps it valid.

use juliair_core::analysis::BlockId;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{HandleSet, Inst, Kind, Value};

use super::flow::{Direction, Flow, Step, Verdict};
use super::quiet::Stretch;
use super::variables::Variables;
use crate::contract::calls::{Callee, is_intrinsic};
use crate::contract::pointers::{PointerUse, is_variable, may_hold_address};
use crate::contract::references::holds_gc_pointer;
use crate::contract::words::WordOp;

/// By step: whether that holds just before it. It is exact only for terminators.
pub(super) fn find<'ir>(flow: &Flow<'ir>, variables: &Variables<'ir>, may_return_addresses: bool) -> Vec<bool> {
    let steps_of = |intrinsic| (0..flow.steps.len()).filter(move |&it| flow.steps[it].intrinsic == Some(intrinsic));
    let regions = steps_of(Intrinsic::GcPreserveBegin).flat_map(|begin| flow.steps[begin].inst.operands());
    let named: HandleSet<_> = regions.map(|object| variables.resolve(object)).collect();
    let sources = (0..flow.steps.len()).filter(|&index| yields_address(&flow.steps[index], may_return_addresses));
    let (preserved, bare): (Vec<_>, Vec<_>) = sources.partition(|&source| {
        let object = variables.field(flow.steps[source].inst.value(), flow).base;
        named.contains(&object) && is_in_region(source, object, flow, variables)
    });

    // An address that has outlived a safepoint without a region is a mere number.
    let [mut after_source, mut after_release, mut after_escape] =
        [(); 3].map(|()| Stretch::new(flow, Direction::Forward));
    bare.iter().for_each(|&source| after_source.add(flow, source));
    steps_of(Intrinsic::GcPreserveEnd).for_each(|end| after_release.add(flow, end));
    let [bare, preserved] = [bare, preserved].map(|sources| Copies::of(&sources, flow));
    bare.escapes.iter().for_each(|&escape| after_escape.add(flow, escape));

    let mut holds = after_escape.covers;
    for (copies, unprotected) in [(bare, after_source), (preserved, after_release)] {
        for block in copies.live_at_ends(flow) {
            let end = flow.range(block).end - 1;
            holds[end] |= unprotected.covers[end];
        }
    }
    holds
}

fn yields_address(step: &Step<'_>, may_return_addresses: bool) -> bool {
    let Some(call) = step.inst.as_call() else { return false };
    if let Some(operation) = WordOp::of(call.value()) {
        return operation == WordOp::BitsOf;
    }
    if step.intrinsic.is_some() || call.llvm_intrinsic().is_some() {
        return step.intrinsic == Some(Intrinsic::PointerFromObjref) && !call.operand(0).kind().is_constant();
    }
    let is_foreign = call.callee().is_some_and(|callee| callee.is_declaration());
    may_hold_address(call.ty())
        && (may_return_addresses && !is_foreign || call.arguments().any(|argument| holds_gc_pointer(argument.ty())))
}

/// Whether every path to the step `source` has begun a region for `object`, and ended no region since.
fn is_in_region<'ir>(source: usize, object: Value<'ir>, flow: &Flow<'ir>, variables: &Variables<'ir>) -> bool {
    let names_object = |begin: Inst<'ir>| {
        flow.spend(begin.operand_count() as usize);
        begin.operands().any(|named| variables.resolve(named) == object)
    };
    let gap = flow.search(source, Direction::Backward, |index, step| match step.intrinsic {
        Some(Intrinsic::GcPreserveBegin) if names_object(step.inst) => Verdict::EndPath,
        Some(Intrinsic::GcPreserveEnd) => Verdict::Found,
        _ if index == 0 => Verdict::Found,
        _ => Verdict::GoOn,
    });
    source > 0 && gap == Some(None)
}

/// All that may hold some addresses.
#[derive(Default)]
struct Copies<'ir> {
    values: Vec<Inst<'ir>>,
    variables: Vec<Value<'ir>>,
    /// The steps that put one where it cannot be followed.
    escapes: Vec<usize>,
}

impl<'ir> Copies<'ir> {
    fn of(sources: &[usize], flow: &Flow<'ir>) -> Self {
        let mut copies = Self::default();
        let (mut seen, mut followed, mut other_memory) =
            (HandleSet::default(), HandleSet::default(), HandleSet::default());
        let mut pending: Vec<_> = sources.iter().map(|&source| flow.steps[source].inst).collect();
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            copies.values.push(value);
            let is_pointer = may_hold_address(value.ty());
            for site in value.uses() {
                let Some(user) = site.user().as_inst() else { continue };
                let escapes = match PointerUse::of(user, site.index(), flow.module) {
                    PointerUse::Offsets(_) | PointerUse::Merges => {
                        let is_object_again = user.ty().is_pointer() && holds_gc_pointer(user.ty());
                        if !is_object_again {
                            pending.push(user);
                        }
                        false
                    }
                    PointerUse::IsStored => {
                        let address = user.operand(1);
                        if followed.contains(&address) {
                            false
                        } else if !other_memory.contains(&address) && is_variable(address) {
                            followed.insert(address);
                            copies.variables.push(address);
                            pending.extend(loads_of(address));
                            false
                        } else {
                            other_memory.insert(address);
                            // A number that is stored in the heap or a global is taken for one.
                            is_pointer || address.underlying_object().kind() == Kind::Alloca
                        }
                    }
                    PointerUse::Passes { .. } => {
                        if may_hold_address(user.ty()) {
                            pending.push(user);
                        }
                        is_pointer && may_keep_argument(user, flow)
                    }
                    PointerUse::Escapes => is_pointer,
                    _ => false,
                };
                if escapes {
                    copies.escapes.extend(flow.index(user));
                }
            }
        }
        copies
    }

    /// The blocks before whose terminator one of them is live.
    fn live_at_ends(&self, flow: &Flow<'ir>) -> Vec<BlockId> {
        let mut is_live = vec![false; flow.cfg.len()];
        // Of two values that are live in one block, the earlier is live wherever the later is on the way there.
        let mut values: Vec<_> = self.values.iter().filter_map(|&it| Some((flow.cfg.id(it.block())?, it))).collect();
        values.sort_by_key(|value| value.0);
        let (mut entered, mut pending) = (HandleSet::default(), Vec::new());
        for (home, value) in values {
            for site in value.uses() {
                let Some(user) = site.user().as_inst() else { continue };
                let Some(block) = flow.cfg.id(user.block()) else { continue };
                if let Some(phi) = user.as_phi() {
                    pending.extend(phi.incoming_block(site.index()).and_then(|from| flow.cfg.id(from)));
                } else if user.is_terminator() {
                    pending.push(block);
                } else if block != home && entered.insert(block) {
                    pending.extend(flow.cfg.predecessors(block));
                }
            }
            while let Some(block) = pending.pop() {
                is_live[block.index()] = true;
                if block != home && entered.insert(block) {
                    pending.extend(flow.cfg.predecessors(block));
                }
            }
        }
        for &variable in &self.variables {
            let mut seen = HandleSet::default();
            for load in loads_of(variable).filter_map(|load| flow.index(load)) {
                flow.search(load, Direction::Backward, |index, step| {
                    is_live[step.block.index()] |= step.inst.is_terminator();
                    let is_overwritten = step.inst.kind() == Kind::Store && step.inst.operand(1) == variable;
                    if is_overwritten || !seen.insert(index) { Verdict::EndPath } else { Verdict::GoOn }
                });
            }
        }
        flow.cfg.ids().filter(|block| is_live[block.index()]).collect()
    }
}

fn loads_of<'ir>(variable: Value<'ir>) -> impl Iterator<Item = Inst<'ir>> {
    variable.users().filter_map(Value::as_inst).filter(|user| user.kind() == Kind::Load)
}

/// A leaf may put an address where a later one finds it. After any other call it would be stale already.
fn may_keep_argument<'ir>(call: Inst<'ir>, flow: &Flow<'ir>) -> bool {
    let is_safepoint = flow.index(call).is_some_and(|index| flow.steps[index].is_safepoint);
    let is_lowered = |call| matches!(Callee::of(call), Callee::Llvm(_)) || call.callee().is_some_and(is_intrinsic);
    !is_safepoint && call.may_write_memory() && !call.as_call().is_some_and(is_lowered)
}

//! Hoisting allocations, so that all iterations share one object.
//!
//! The object then lives through the loop's safepoints. The collector may scan it before it is
//! initialised, and make it old, which code that stores into a fresh object does not expect. So it
//! is cleared, and it moves only if no reference is stored into it, in the loop or after.

use juliair_core::RemarkKind;
use juliair_core::ir::{Builder, HandleSet, Inst, List};

use super::{Hoister, REMARKS};
use crate::contract::calls::returns_twice;
use crate::escape::allocation::{Allocation, Contents};
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Extent, Role};
use crate::escape::remarks;

impl<'ir> Hoister<'_, 'ir> {
    pub(super) fn hoist_allocation(&mut self, allocation: Allocation<'ir>) {
        let (cx, call, module) = (self.cx, allocation.call, self.cx.module());
        if !self.make_invariant(call.operands()) {
            return;
        }
        let wants_remarks = cx.wants_remarks(REMARKS) || cx.wants_remarks(remarks::ESCAPE_ANALYSIS);
        // Code that leaves the loop by a throw may come back into it, with the object of an earlier turn in hand.
        let within = Some(self.the_loop).filter(|_| !self.may_be_reentered());
        let extent = Extent { stops_at_escape: !wants_remarks, within };
        let uses = EscapeAnalysis::walk(call.value(), module, extent);
        if wants_remarks {
            remarks::report_analysis(REMARKS, allocation, &uses, true, cx);
        }
        if let Some(obstacle) = self.obstacle(allocation, &uses) {
            return cx.remark(RemarkKind::Missed, REMARKS, "Escape", call.inst(), |remark| {
                remark.text("not hoisting gc allocation ").value("GC Allocation", call.value()).text(obstacle)
            });
        }
        let clear = |here: Builder<'ir>| {
            let here = here.with_location(call.location());
            here.memset(call.value(), module.int(8, 0), call.operand(1), module.pointer_size(0).into()).inst()
        };
        let old_place = Builder::after(call.inst());
        self.editor.move_before(call.inst(), self.before_loop);
        self.editor.add(clear(Builder::before(self.before_loop)));
        if allocation.contents() == Contents::Zeroed {
            self.editor.add(clear(old_place));
        }
        self.report("allocations hoisted", "Hoist", "hoisting gc allocation ", "GC Allocation", call);
    }

    fn may_be_reentered(&mut self) -> bool {
        *self.returns_twice.get_or_insert_with(|| {
            let instructions = self.the_loop.blocks().into_iter().flat_map(|block| block.instructions());
            instructions.filter_map(|inst| inst.as_call()).any(returns_twice)
        })
    }

    fn obstacle(&mut self, allocation: Allocation<'ir>, uses: &EscapeAnalysis<'ir>) -> Option<&'static str> {
        let call = allocation.call;
        if uses.escapes().next().is_some() || allocation.has_other_effects() {
            Some(" because it may escape")
        } else if uses.exposes_address() {
            Some(" because its address may escape")
        } else if may_ever_hold_references(call.inst()) {
            Some(" because it may have an object stored to it")
        } else if call.operand(1).as_u64().is_none() && !self.always_runs(call.inst()) {
            Some(" because its size may be invalid where it does not run")
        } else {
            None
        }
    }
}

/// Whether this function may initialise a field of the object with a reference, under any name.
fn may_ever_hold_references(object: Inst<'_>) -> bool {
    const MOST_NAMES: usize = 64;
    let mut seen = HandleSet::default();
    let mut pending = List::from_slice(&[object]);
    while let Some(name) = pending.pop() {
        for site in &EscapeAnalysis::of(name).sites {
            if site.stores_reference() || site.role == Role::Transfer && site.operand == 0 || seen.len() > MOST_NAMES {
                return true;
            }
            let is_alias = site.role == Role::Escapes(EscapeReason::Merged);
            if is_alias && seen.insert(site.inst) {
                pending.push(site.inst);
            }
        }
    }
    false
}

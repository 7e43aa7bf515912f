//! Returning a new object's fields in the place of the object.
//!
//! The allocation moves into the caller: a worker replies with the fields, and its caller makes an object of them.
//! Sinking then removes the allocation from both functions. That is right if nothing else has the object when it is returned.

mod build;
mod plan;
mod receive;

use juliair_core::ir::{Call, Function, HandleSet, Kind, Value};
use juliair_core::{Error, RemarkKind};

use self::plan::Plan;
use super::arguments::web_of;
use super::blueprint::Blueprint;
use super::body::is_ordinary;
use super::known::Code;
use super::uses::Subject;
use super::{REMARKS, Specializer};
use crate::contract::calls::is_required_tail_call;
use crate::contract::references::is_reference;
use crate::contract::summaries::ResultOrigin;
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Role, Site};

impl<'ir> Specializer<'_, 'ir> {
    /// Takes the fields of each new object that `function` is returned and need not keep, and says whether there was one.
    pub(super) fn receive_fields(&mut self, function: Function<'ir>) -> Result<bool, Error> {
        let mut chosen = Vec::new();
        for (call, callee) in function.calls_made() {
            if self.may_yield_fields(call) && !is_required_tail_call(call.inst()) && self.may_be_unpacked(call) {
                let plan = self.plan_results(callee).filter(|plan| self.unpacks(call, plan));
                if let Some(plan) = plan
                    && self.make_workers(&plan, call)?
                {
                    chosen.push((call, plan.request_for(callee), plan.blueprint));
                }
            }
        }
        // These change the control flow that the choices were read from. Splitting a block is quickest near its end.
        let mut forks = Vec::new();
        for (call, request, blueprint) in chosen.iter().rev() {
            let received = self.receive(*call, request, blueprint);
            self.cx.count("results returned as fields", 1);
            self.cx.remark(RemarkKind::Passed, REMARKS, "Fields Returned", received.call.inst(), |remark| {
                remark.text("a new object is returned as its fields by ").field("Callee", request.original.name())
            });
            forks.push(received);
        }
        forks.iter().for_each(|received| received.serve_uses(&HandleSet::default(), self.cx));
        if !chosen.is_empty() {
            self.note_change(function);
        }
        Ok(!chosen.is_empty())
    }

    /// Whether `call` may return a new object, which could be made just after it.
    fn may_yield_fields(&mut self, call: Call<'ir>) -> bool {
        let is_new = self.summaries.of_call(call).is_some_and(|summary| summary.result != ResultOrigin::Unknown);
        is_new
            && call.kind() == Kind::Call
            && call.bundle_count() == 0
            && is_reference(call.ty())
            && call.callee().is_some_and(|callee| is_ordinary(call, callee, self.cx))
            && self.may_allocate_after(call)
    }

    /// That adds a safepoint, which a raw address must not have to survive.
    fn may_allocate_after(&mut self, call: Call<'ir>) -> bool {
        let body = self.workers.body(call.function());
        let points = body.safe_points(self.cx);
        !body.paths.has_setjmp && !points.pins_allocations && !points.hands_on_address(call.inst())
    }

    /// A quick test that spares most calls a plan.
    fn may_be_unpacked(&mut self, call: Call<'ir>) -> bool {
        let is_kept = |site: &Site<'ir>| {
            matches!(site.role, Role::Escapes(EscapeReason::Returned | EscapeReason::Stored))
                && site.inst.block() == call.block()
        };
        !self.workers.body(call.function()).paths.contains(call.block())
            && !EscapeAnalysis::of(call.inst()).sites.iter().any(is_kept)
    }

    /// Whether the caller would then allocate the object less often than `call` did.
    fn unpacks(&mut self, call: Call<'ir>, plan: &Plan<'ir>) -> bool {
        let (function, blueprint) = (call.function(), &plan.blueprint);
        let is_new = |other: Value<'ir>| match other.as_call().and_then(|call| self.summaries.of_call(call)) {
            _ if plan.is_mixed => false,
            Some(summary) => summary.result == ResultOrigin::Fresh,
            None => Blueprint::of(other, self.cx).is_some_and(|other| other.key == blueprint.key),
        };
        let (names, exits, code) = (web_of(call.value(), is_new), HandleSet::default(), Code::new());
        let subject = Subject { function, names: &names, exits: &exits, blueprint, code: &code };
        blueprint.can_be_built_in(function)
            && match plan.is_mixed {
                true => self.only_reads(call, &exits),
                false => self.plan(&subject).is_some_and(|plan| plan.is_worthwhile),
            }
    }
}

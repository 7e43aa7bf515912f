//! Following a result back through calls to its allocations, to find the workers that can return its fields.

use indexmap::IndexMap;
use juliair_core::ir::{Call, Function, HandleSet, Inst, Value};
use rustc_hash::FxBuildHasher;

use crate::contract::flows::Results;
use crate::escape::analysis::{EscapeAnalysis, Role, Site};
use crate::escape::specialize::Specializer;
use crate::escape::specialize::blueprint::Blueprint;
use crate::escape::specialize::known::Code;
use crate::escape::specialize::shape::Piece;
use crate::escape::specialize::uses::{Subject, is_field_access};
use crate::escape::specialize::workers::{Duty, Request};

const MOST_FUNCTIONS: usize = 16;
const MOST_VALUES: usize = 48;

/// A function that returns the object.
pub(super) struct Member<'ir> {
    results: Results<'ir>,
    /// The allocations and calls among its sources whose fields can be returned.
    pub(super) new: Vec<Call<'ir>>,
    /// Those of the calls that could not serve their other uses if they gave an object only sometimes.
    needs_object: Vec<Call<'ir>>,
    accesses: Vec<Site<'ir>>,
}

pub(super) struct Plan<'ir> {
    pub(super) blueprint: Blueprint<'ir>,
    pub(super) members: IndexMap<Function<'ir>, Member<'ir>, FxBuildHasher>,
    pub(super) outputs: Vec<Piece<'ir>>,
    /// Whether some path returns anything else than such an object.
    pub(super) is_mixed: bool,
}

impl<'ir> Plan<'ir> {
    pub(super) fn request_for(&self, original: Function<'ir>) -> Request<'ir> {
        let duty = Duty::ReturnsFields { outputs: self.outputs.clone(), is_mixed: self.is_mixed };
        Request { original, blueprint: self.blueprint.key.clone(), duty }
    }
}

/// The instructions by which a result leaves.
pub(super) fn exits_of<'ir>(results: &Results<'ir>) -> HandleSet<Inst<'ir>> {
    results.returns.iter().chain(&results.merges).copied().collect()
}

impl<'ir> Specializer<'_, 'ir> {
    /// `None` if `callee` returns no object whose fields could stand for it.
    pub(super) fn plan_results(&mut self, callee: Function<'ir>) -> Option<Plan<'ir>> {
        let (mut found, mut blueprint) = (IndexMap::<_, _, FxBuildHasher>::default(), None);
        let mut pending = vec![callee];
        while let Some(function) = pending.pop() {
            if found.len() == MOST_FUNCTIONS || found.contains_key(&function) {
                continue;
            }
            self.steps.spend(self.workers.body(function).size / 8)?;
            let Some(results) = Results::of(function).filter(|it| it.sources.len() + it.merges.len() <= MOST_VALUES)
            else {
                continue;
            };
            for call in results.sources.iter().filter_map(|source| source.as_call()) {
                blueprint = blueprint.or_else(|| Blueprint::of(call.value(), self.cx));
                pending.extend(call.callee().filter(|_| self.may_yield_fields(call)));
            }
            found.insert(function, results);
        }
        let blueprint = blueprint?;
        let mut members: IndexMap<_, _, FxBuildHasher> = IndexMap::default();
        for (function, results) in found {
            members.extend(self.member(function, results, &blueprint).map(|member| (function, member)));
        }
        let mut plan = Plan { blueprint, members, outputs: Vec::new(), is_mixed: false };
        plan.drop_idle_members(callee);
        plan.is_mixed = plan.members.values().any(|member| member.new.len() < member.results.sources.len());
        if plan.is_mixed {
            plan.members.values_mut().for_each(|member| member.new.retain(|call| !member.needs_object.contains(call)));
            plan.drop_idle_members(callee);
            // A merge must then part the new objects from the others, and could not stand for both in its other uses.
            let is_only_returned = |member: &Member<'ir>| {
                let exits = exits_of(&member.results);
                member
                    .results
                    .merges
                    .iter()
                    .flat_map(|merge| merge.users())
                    .all(|user| user.as_inst().is_some_and(|it| exits.contains(&it)))
            };
            plan.members.values().all(is_only_returned).then_some(())?;
        }
        let writes = plan.members.values().flat_map(|member| &member.accesses);
        plan.outputs = Piece::all_of(writes, plan.blueprint.size, self.cx.module())?;
        plan.members.contains_key(&callee).then_some(plan)
    }

    fn member(
        &mut self,
        function: Function<'ir>,
        results: Results<'ir>,
        blueprint: &Blueprint<'ir>,
    ) -> Option<Member<'ir>> {
        (self.may_copy(function, blueprint) && !self.workers.has_failed(function, None, &blueprint.key))
            .then_some(())?;
        let (body, exits, code) = (self.workers.body(function), exits_of(&results), Code::new());
        if body.safe_points(self.cx).pins_allocations
            || body.returns.iter().any(|&end| body.safe_points(self.cx).hands_on_address(end))
        {
            return None;
        }
        let mut accesses = Vec::new();
        for site in results.merges.iter().flat_map(|&merge| EscapeAnalysis::of(merge).sites) {
            let is_idle = matches!(site.role, Role::Derives | Role::Typeof | Role::WordTest | Role::Barrier);
            match is_field_access(&site, self.cx) {
                true => accesses.push(site),
                false => (is_idle || exits.contains(&site.inst)).then_some(())?,
            }
        }
        let (mut new, mut needs_object) = (Vec::new(), Vec::new());
        for call in results.sources.iter().copied().filter_map(Value::as_call) {
            let is_allocation = Blueprint::of(call.value(), self.cx).is_some_and(|it| it.key == blueprint.key);
            if !is_allocation && !self.may_yield_fields(call) {
                continue;
            }
            let subject = Subject { function, names: &[call.value()], exits: &exits, blueprint, code: &code };
            if let Some(plan) = self.plan(&subject).filter(|plan| !plan.keeps_it()) {
                accesses.extend(plan.accesses());
                new.push(call);
                needs_object.extend((!is_allocation && !self.only_reads(call, &exits)).then_some(call));
            }
        }
        Some(Member { results, new, needs_object, accesses })
    }
}

impl<'ir> Plan<'ir> {
    /// Keeps the functions whose results `callee` returns, if those come from an allocation in the end.
    fn drop_idle_members(&mut self, callee: Function<'ir>) {
        let is_allocation = |call: &Call<'ir>| call.intrinsic().is_some();
        let mut yielding = HandleSet::default();
        for _ in 0..self.members.len() {
            for (&function, member) in &self.members {
                if member
                    .new
                    .iter()
                    .any(|call| is_allocation(call) || call.callee().is_some_and(|it| yielding.contains(&it)))
                {
                    yielding.insert(function);
                }
            }
        }
        let (mut reached, mut pending) = (HandleSet::default(), vec![callee]);
        while let Some(function) = pending.pop() {
            if yielding.contains(&function) && reached.insert(function) {
                let new = &mut self.members[&function].new;
                new.retain(|call| is_allocation(call) || call.callee().is_some_and(|it| yielding.contains(&it)));
                pending.extend(new.iter().filter_map(|call| call.callee()));
            }
        }
        self.members.retain(|function, _| reached.contains(function));
    }
}

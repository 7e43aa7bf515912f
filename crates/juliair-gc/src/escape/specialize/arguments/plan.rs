//! Following an object down through calls, to find the workers that it needs and the fields that each takes.

use indexmap::IndexMap;
use juliair_core::ir::{Attr, Function, HandleSet, Inst, Place, Value};
use rustc_hash::FxBuildHasher;

use super::verdict::{Usage, Verdict};
use crate::contract::references::{is_gc_pointer, is_reference};
use crate::escape::analysis::{EscapeAnalysis, Role, Site};
use crate::escape::fields::covered_range;
use crate::escape::specialize::Specializer;
use crate::escape::specialize::body::is_ordinary;
use crate::escape::specialize::known::Code;
use crate::escape::specialize::shape::Piece;
use crate::escape::specialize::uses::{Handover, Subject, Uses};
use crate::escape::specialize::workers::{Duty, Request};

/// How many parameters one object is followed into.
const MOST_VISITS: usize = 24;
const MOST_HANDOVERS: usize = 64;

/// A callee, and the index of the parameter that gets the object.
type Parameter<'ir> = (Function<'ir>, u32);

pub(super) struct Visit<'ir> {
    uses: Uses<'ir>,
    pub(super) verdict: Verdict<'ir>,
}

pub(in crate::escape::specialize) struct Plan<'ir> {
    pub(super) root: Visit<'ir>,
    /// The parameters that get fields, directly or not.
    pub(super) visits: IndexMap<Parameter<'ir>, Visit<'ir>, FxBuildHasher>,
    /// Whether the object is then allocated less often.
    pub(in crate::escape::specialize) is_worthwhile: bool,
}

impl<'ir> Handover<'ir> {
    pub(super) fn parameter(&self) -> Parameter<'ir> {
        (self.callee, self.index)
    }
}

impl<'ir> Plan<'ir> {
    pub(in crate::escape::specialize) fn has_calls(&self) -> bool {
        !self.visits.is_empty()
    }

    /// Whether the object escapes on a path that may return.
    pub(in crate::escape::specialize) fn keeps_it(&self) -> bool {
        self.root.verdict.usage.keeps
    }

    fn all(&self) -> impl Iterator<Item = &Visit<'ir>> + Clone {
        std::iter::once(&self.root).chain(self.visits.values())
    }

    pub(in crate::escape::specialize) fn accesses(&self) -> impl Iterator<Item = &Site<'ir>> + Clone {
        self.all().flat_map(|visit| &visit.uses.accesses)
    }

    pub(super) fn barrier(&self) -> Option<Function<'ir>> {
        self.visits.values().find_map(|visit| visit.uses.barrier)
    }
}

impl<'ir> Specializer<'_, 'ir> {
    /// The fields of a new object that surely hold a function: each has one write, before anything else gets the object.
    pub(super) fn code_in(&mut self, names: &[Value<'ir>]) -> Code<'ir> {
        let &[object] = names else { return Code::new() };
        let (module, object) = (self.cx.module(), object.as_inst().expect("it is an allocation"));
        let sites = EscapeAnalysis::of(object).sites;
        let mut code = Code::new();
        for store in sites.iter().filter(|site| site.role == Role::Store && site.inst.block() == object.block()) {
            let Some((function, bytes)) = store.inst.operand(0).as_function().zip(covered_range(store, module)) else {
                continue;
            };
            let position = self.order.position(store.inst);
            let interferes = |other: &Site<'ir>| match other.role {
                _ if other.inst == store.inst || other.role == Role::Derives => false,
                _ if !other.writes() => {
                    other.point().block() == object.block() && self.order.position(other.point()) < position
                }
                _ => covered_range(other, module).is_none_or(|it| it.start < bytes.end && bytes.start < it.end),
            };
            if self.steps.spend(sites.len()).is_some() && !sites.iter().any(interferes) {
                code.push((bytes.start, function));
            }
        }
        code.sort_unstable_by_key(|&(offset, _)| offset);
        code
    }

    /// `None` if the object cannot be followed.
    pub(in crate::escape::specialize) fn plan(&mut self, subject: &Subject<'_, 'ir>) -> Option<Plan<'ir>> {
        let root = self.uses_of(subject)?;
        let mut found: IndexMap<Parameter<'ir>, (Uses<'ir>, Usage), FxBuildHasher> = IndexMap::default();
        let mut pending = root.handovers.clone();
        while let Some(handover) = pending.pop() {
            if found.len() < MOST_VISITS
                && !found.contains_key(&handover.parameter())
                && let Some(visit) = self.enter(&handover, subject)
            {
                pending.extend(&visit.0.handovers);
                found.insert(handover.parameter(), visit);
            }
        }
        // Each callee starts as harmless, so that one which only passes the object to itself stays so.
        let mut verdicts = Vec::new();
        while verdicts.len() < found.len() {
            let index = verdicts.len();
            let verdict = self.judge_with(&found[index].0, |parameter| Some(found.get(&parameter)?.1))?;
            let usage = verdict.usage.or(found[index].1);
            verdicts.push(Verdict { usage, ..verdict });
            if std::mem::replace(&mut found[index].1, usage) != usage {
                verdicts.clear();
            }
        }
        let verdict = self.judge_with(&root, |parameter| Some(found.get(&parameter)?.1))?;

        let mut unreached: IndexMap<_, _, FxBuildHasher> =
            found.into_iter().zip(verdicts).map(|((key, (uses, _)), verdict)| (key, Visit { uses, verdict })).collect();
        let (mut visits, mut pending) = (IndexMap::default(), verdict.handovers.clone());
        while let Some(handover) = pending.pop() {
            if let Some(visit) = unreached.swap_remove(&handover.parameter()) {
                pending.extend(&visit.verdict.handovers);
                visits.insert(handover.parameter(), visit);
            }
        }
        // Whatever else gets the object may change its code.
        let relies_on_code = !subject.code.is_empty();
        let is_worthwhile = !verdict.usage.is_needed;
        let plan = Plan { root: Visit { uses: root, verdict }, visits, is_worthwhile };
        (!relies_on_code || self.leaves_code_alone(&plan, subject.code)?).then_some(plan)
    }

    /// Whether no call through the object's code can follow a write to it, or an escape.
    fn leaves_code_alone(&mut self, plan: &Plan<'ir>, code: &Code<'ir>) -> Option<bool> {
        let module = self.cx.module();
        let changes_code = |write: &Site<'ir>| {
            let bytes = covered_range(write, module).unwrap_or(0..u32::MAX);
            code.iter().any(|&(offset, _)| bytes.start < offset + module.pointer_size(0) && offset < bytes.end)
        };
        for visit in plan.all() {
            let given: HandleSet<_> = visit.verdict.handovers.iter().map(|it| it.call.inst()).collect();
            let others = visit.uses.handovers.iter().map(|it| it.call.inst()).filter(|call| !given.contains(call));
            let escapes: Vec<Inst<'ir>> = visit.uses.escapes.iter().copied().chain(others).collect();
            if self.may_precede(&escapes, &visit.uses.known.loads(), &visit.uses)? {
                return Some(false);
            }
        }
        Some(!plan.visits.values().flat_map(|visit| visit.uses.writes()).any(changes_code))
    }

    fn uses_of(&mut self, subject: &Subject<'_, 'ir>) -> Option<Uses<'ir>> {
        let body = self.workers.body(subject.function);
        let uses = Uses::of(subject, &body.paths, &mut self.steps, self.cx)?;
        (uses.handovers.len() <= MOST_HANDOVERS).then_some(uses)
    }

    fn judge_with(
        &mut self,
        uses: &Uses<'ir>,
        usage_of: impl Fn(Parameter<'ir>) -> Option<Usage>,
    ) -> Option<Verdict<'ir>> {
        let cx = self.cx;
        self.judge(uses, |it| usage_of(it.parameter()).filter(|_| is_ordinary(it.call, it.callee, cx)))
    }

    /// The uses of the parameter that gets the object, if its function can have a worker.
    fn enter(&mut self, handover: &Handover<'ir>, root: &Subject<'_, 'ir>) -> Option<(Uses<'ir>, Usage)> {
        let (callee, index) = handover.parameter();
        let parameter = callee.parameter(index).filter(|it| is_gc_pointer(it.ty()))?;
        let is_placed =
            [Attr::ByVal, Attr::StructRet, Attr::InAlloca, Attr::Preallocated, Attr::ByRef, Attr::SwiftSelf]
                .into_iter()
                .any(|attr| callee.attributes().get(Place::Parameter(index), attr).is_some());
        let has_failed = self.workers.has_failed(callee, Some(index), &root.blueprint.key);
        (!is_placed
            && !has_failed
            && is_ordinary(handover.call, callee, self.cx)
            && self.may_copy(callee, root.blueprint))
        .then_some(())?;
        let body = self.workers.body(callee);
        let returns_it = body.returned_parameter() == Some(index);
        let exits = body.returns.iter().copied().filter(|_| returns_it).collect();
        let uses = self.uses_of(&Subject { function: callee, names: &[parameter], exits: &exits, ..*root })?;
        Some((uses, Usage { returns_it, ..Usage::default() }))
    }

    /// What each visit's worker must do. `None` if the object cannot be taken apart.
    pub(super) fn requests(&mut self, plan: &Plan<'ir>, subject: &Subject<'_, 'ir>) -> Option<Vec<Request<'ir>>> {
        let module = self.cx.module();
        let mut pieces = Piece::all_of(plan.accesses(), subject.blueprint.size, module)?;
        pieces.retain(|piece| !subject.code.iter().any(|&(offset, _)| offset == piece.offset));
        let mask_where = |is_in: &dyn Fn(Piece<'ir>) -> bool| {
            (0..).zip(&pieces).filter(|&(_, &piece)| is_in(piece)).fold(0_u32, |mask, (bit, _)| mask | 1 << bit)
        };
        let mask_of =
            |site: &Site<'ir>| mask_where(&|piece| covered_range(site, module).is_some_and(|it| piece.overlaps(&it)));
        let union = |sites: &mut dyn Iterator<Item = &Site<'ir>>| sites.fold(0, |mask, site| mask | mask_of(site));
        // A piece that nothing writes is as the allocator leaves it.
        let written = union(&mut plan.accesses().filter(|site| site.writes()));
        let own_masks = |visit: &Visit<'ir>| {
            let preserved = if visit.uses.is_preserved { mask_where(&|piece| is_reference(piece.ty)) } else { 0 };
            let used = if visit.verdict.usage.escapes { u32::MAX } else { union(&mut visit.uses.accesses.iter()) };
            ((used | preserved) & written, union(&mut visit.uses.writes()))
        };
        let mut masks: Vec<_> = plan.visits.values().map(own_masks).collect();
        for _ in 0..masks.len() {
            for (index, visit) in plan.visits.values().enumerate() {
                for callee in visit.verdict.handovers.iter().filter_map(|it| plan.visits.get_index_of(&it.parameter()))
                {
                    masks[index] = (masks[index].0 | masks[callee].0, masks[index].1 | masks[callee].1);
                }
            }
        }
        let chosen =
            |mask: u32| (0..).zip(&pieces).filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, &it)| it).collect();
        let request = |((&(original, index), visit), (inputs, outputs)): ((&Parameter<'ir>, &Visit<'ir>), _)| {
            let usage = visit.verdict.usage;
            let (inputs, outputs) = (chosen(inputs), chosen(if usage.replies() { outputs } else { 0 }));
            let duty = Duty::TakesFields { index, code: subject.code.clone(), inputs, outputs, keeps: usage.keeps };
            Request { original, blueprint: subject.blueprint.key.clone(), duty }
        };
        Some(plan.visits.iter().zip(masks).map(request).collect())
    }
}

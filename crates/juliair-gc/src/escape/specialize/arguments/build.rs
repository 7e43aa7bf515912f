//! Making the workers of a plan, and giving its calls fields.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Builder, Call, Function, HandleMap, HandleSet, Inst, IntPredicate, Kind, List, Value};
use juliair_core::{Error, RemarkKind};

use super::plan::Plan;
use crate::contract::references::is_reference;
use crate::escape::alloc_opt::sink_all;
use crate::escape::analysis::{EscapeAnalysis, forget_constness};
use crate::escape::choice::fork;
use crate::escape::specialize::body::tail_call_before;
use crate::escape::specialize::either::{Either, only_reads};
use crate::escape::specialize::known::Known;
use crate::escape::specialize::shape::{Piece, Reply};
use crate::escape::specialize::uses::{Handover, Subject};
use crate::escape::specialize::workers::{Duty, Request, condemn, copied_calls, take_survivors};
use crate::escape::specialize::{REMARKS, Specializer};

/// More arguments than this cost a call more than an allocation does.
const MOST_INPUTS: usize = 8;

/// A store of a reference that a worker has replied with, and the barrier that it needs if its object stays on the heap.
pub(in crate::escape::specialize) struct WriteBack<'ir> {
    store: Inst<'ir>,
    barrier: Function<'ir>,
}

fn inputs_and_outputs<'a, 'ir>(request: &'a Request<'ir>) -> (&'a [Piece<'ir>], &'a [Piece<'ir>]) {
    let Duty::TakesFields { inputs, outputs, .. } = &request.duty else { unreachable!("the plan is for arguments") };
    (inputs, outputs)
}

impl<'ir> Specializer<'_, 'ir> {
    /// Says whether it could. If not, the module is as it was.
    pub(super) fn carry_out(&mut self, plan: &Plan<'ir>, subject: &Subject<'_, 'ir>) -> Result<bool, Error> {
        let Some(requests) = self.requests(plan, subject) else { return Ok(false) };
        // Such a barrier must come before each store, and so cannot wait for the reply.
        let sees_old_references =
            self.cx.runtime().collector().is_none() && self.cx.dialect().gc_barrier().is_snapshot();
        let is_unfit = |request: &Request<'ir>| {
            let (inputs, outputs) = inputs_and_outputs(request);
            inputs.len() > MOST_INPUTS || sees_old_references && outputs.iter().any(|piece| is_reference(piece.ty))
        };
        if requests.iter().any(is_unfit) || !self.can_afford(&requests, subject.blueprint.model.call.inst()) {
            return Ok(false);
        }
        let first = self.workers.made.len();
        let missing: Vec<_> = (0..requests.len()).filter(|&it| self.workers.get(&requests[it]).is_none()).collect();
        let copies: Vec<_> = missing.iter().map(|&index| self.copy_for(&requests[index], plan, index)).collect();
        let request_for = |handover: &Handover<'ir>| {
            &requests[plan.visits.get_index_of(&handover.parameter()).expect("the plan has each callee")]
        };
        for (&index, (worker, calls)) in missing.iter().zip(copies) {
            let object = self.start_with_object(worker, &requests[index], subject);
            for (handover, call) in plan.visits[index].verdict.handovers.iter().zip(calls) {
                self.hand_over(&Handover { call, name: object.value(), ..*handover }, request_for(handover), None);
            }
            if !self.finish(worker, object, &requests[index], subject)? {
                self.abandon(first, requests[index].clone(), subject.blueprint.model.call.inst());
                return Ok(false);
            }
        }
        self.adopt(first);
        for handover in &plan.root.verdict.handovers {
            let call = self.hand_over(handover, request_for(handover), plan.barrier());
            self.cx.count("arguments passed as fields", 1);
            self.cx.remark(RemarkKind::Passed, REMARKS, "Fields Passed", call.inst(), |remark| {
                remark.text("a new object is passed as its fields to ").field("Callee", handover.callee.name())
            });
        }
        Ok(true)
    }

    /// A worker that is still a plain copy, and its copies of the calls that are to get fields.
    fn copy_for(&mut self, request: &Request<'ir>, plan: &Plan<'ir>, visit: usize) -> (Function<'ir>, Vec<Call<'ir>>) {
        let (inputs, outputs) = inputs_and_outputs(request);
        let reply = Reply::new(outputs.iter().map(|piece| piece.ty));
        let added: Vec<_> =
            inputs.iter().map(|piece| piece.ty).chain(reply.parameter_types(self.cx.module())).collect();
        let (&(original, index), visit) = plan.visits.get_index(visit).expect("the plan has it");
        let worker = self.workers.add(request.clone(), Some(index), &added);
        let copies: HandleMap<_, _> = copied_calls(original, worker).collect();
        (worker, visit.verdict.handovers.iter().map(|handover| copies[&handover.call]).collect())
    }

    /// Has a worker make the object of its inputs.
    fn start_with_object(
        &mut self,
        worker: Function<'ir>,
        request: &Request<'ir>,
        subject: &Subject<'_, 'ir>,
    ) -> Call<'ir> {
        let entry = worker.entry().expect("a worker has a body");
        let placeholder = entry.first().expect("it comes first");
        placeholder.hoist_static_allocas();
        placeholder.set_location(entry.instructions().find_map(Inst::location));
        let (object, here) = (subject.blueprint.build(placeholder), Builder::before(placeholder));
        condemn(object.inst());
        let first_input = request.original.parameter_count() as usize - 1;
        for (piece, input) in inputs_and_outputs(request).0.iter().zip(worker.parameters().skip(first_input)) {
            piece.store(object.value(), input, here);
        }
        for &(offset, code) in subject.code {
            Piece::pointer_at(offset, code.ty(), self.cx.module()).store(object.value(), code.value(), here);
        }
        let space = placeholder.ty().address_space().expect("it stands for a pointer");
        placeholder.replace_uses_with(here.to_address_space(object.value(), space));
        self.cx.erase(placeholder);
        forget_constness(object.inst());
        object
    }

    /// Adds the reply, and says whether the worker then does without the allocation as planned.
    fn finish(
        &mut self,
        worker: Function<'ir>,
        object: Call<'ir>,
        request: &Request<'ir>,
        subject: &Subject<'_, 'ir>,
    ) -> Result<bool, Error> {
        let Duty::TakesFields { outputs, keeps, .. } = &request.duty else { unreachable!("the plan is for arguments") };
        let reply = Reply::new(outputs.iter().map(|piece| piece.ty));
        let memory = reply.parameters_of(worker);
        let returns = self.workers.body(worker).returns.clone();
        let returns_it =
            returns.iter().all(|end| end.try_operand(0).map(Value::strip_pointer_casts) == Some(object.value()));
        for end in returns {
            let here = Builder::before(tail_call_before(end).map_or(end, |call| call.inst()));
            for (index, piece) in outputs.iter().enumerate() {
                reply.write(index, piece.load(object.value(), here), &memory, here);
            }
            if returns_it && self.workers.body(request.original).returned_parameter().is_some() {
                end.set_operand(0, end.operand(0).ty().null());
            }
        }
        self.part_from_others(object);
        let sites = EscapeAnalysis::of(object.inst()).sites;
        let Some(known) = Known::of(&sites, subject.blueprint, subject.code, &mut self.steps, self.cx) else {
            return Ok(false);
        };
        known.apply(worker, self.cx);
        self.workers.forget_body(worker);
        sink_all(worker, self.cx)?;

        // This proves the plan: an object that is not even made on the paths that return is not kept by them.
        let body = self.workers.body(worker);
        let is_harmless = |survivor: &Call<'ir>| body.paths.contains(survivor.block()) || *keeps && *survivor != object;
        Ok(take_survivors(worker).iter().all(is_harmless))
    }

    /// Takes a worker's object out of the merges that only read it or another.
    fn part_from_others(&mut self, object: Call<'ir>) {
        let (body, exits) = (self.workers.body(object.function()), HandleSet::default());
        let merges =
            EscapeAnalysis::of(object.inst()).sites.into_iter().filter(|it| it.is_whole_merge() && it.parent.is_none());
        let mut seen = HandleSet::default();
        let is_read =
            |merge: &Inst<'ir>| seen.insert(*merge) && only_reads(*merge, &exits, &body.paths, self.cx).is_some();
        for merge in merges.map(|site| site.inst).filter(is_read).collect::<List<_>>() {
            forget_constness(merge);
            Either::of_merge(merge, object.value()).serve_uses(&exits, self.cx);
        }
    }

    /// `barrier` is for an object that may stay on the heap.
    fn hand_over(
        &mut self,
        handover: &Handover<'ir>,
        request: &Request<'ir>,
        barrier: Option<Function<'ir>>,
    ) -> Call<'ir> {
        let (Handover { call, index, name, .. }, (inputs, outputs)) = (*handover, inputs_and_outputs(request));
        let reply = Reply::new(outputs.iter().map(|piece| piece.ty));
        let memory = reply.memory_for(call, &mut self.reply_memory);
        let fields = inputs.iter().map(|piece| piece.load(name, Builder::before(call.inst())));
        let added: List<_> = fields.chain(memory.iter().copied()).collect();
        let worker = self.workers.get(request).expect("the worker has been made");
        let call = self.redirect(call, worker, Some(index), &added);
        if outputs.is_empty() {
            return call;
        }
        let here = Builder::after(call.inst());
        for (piece, value) in outputs.iter().zip(reply.take(&memory, here)) {
            let store = piece.store(name, value, here);
            if let Some(barrier) = barrier.filter(|_| is_reference(piece.ty)) {
                self.write_backs.push(WriteBack { store, barrier });
                self.workers.unfinished.insert(call.function());
            }
        }
        call
    }

    /// Gives the write-backs from the `first` on their barriers, unless sinking has removed their objects.
    pub(in crate::escape::specialize) fn add_barriers(&mut self, first: usize) {
        for WriteBack { store, barrier } in self.write_backs.drain(first..).filter(|it| !it.store.is_erased()) {
            let (child, slot) = (store.operand(0), store.operand(1));
            let derivation = std::iter::successors(Some(slot), |pointer| {
                matches!(pointer.kind(), Kind::Gep | Kind::AddrSpaceCast).then(|| pointer.operand(0))
            });
            let Some(parent) = derivation.last().filter(|parent| is_reference(parent.ty())) else { continue };
            let next = store.next().expect("a store is no terminator");
            match barrier.intrinsic() {
                Some(Intrinsic::FieldWriteBarrier) => drop(Builder::before(next).call(barrier, &[parent, slot, child])),
                _ => {
                    let is_set = Builder::before(next).icmp(IntPredicate::Ne, child, child.ty().null());
                    Builder::before(fork(is_set, next, self.cx)[0]).call(barrier, &[parent, child]);
                }
            }
        }
    }
}

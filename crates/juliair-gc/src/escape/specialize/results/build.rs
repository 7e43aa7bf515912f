//! Making the workers that return fields.

use juliair_core::Error;
use juliair_core::ir::{Builder, Call, Function, HandleMap, Inst, Kind, Module, Value};

use super::plan::{Plan, exits_of};
use super::receive::reply_of;
use crate::contract::calls::is_required_tail_call;
use crate::contract::flows::{Results, merged_operands};
use crate::escape::alloc_opt::sink_all;
use crate::escape::analysis::{EscapeAnalysis, Site};
use crate::escape::choice::empty_twin;
use crate::escape::fields::covered_range;
use crate::escape::specialize::Specializer;
use crate::escape::specialize::body::tail_call_before;
use crate::escape::specialize::shape::Piece;
use crate::escape::specialize::workers::{condemn, copied_calls, take_survivors};

/// For a value that may be returned: whether it is the new object, and that object if so.
type Parts<'ir> = HandleMap<Value<'ir>, [Value<'ir>; 2]>;

impl<'ir> Specializer<'_, 'ir> {
    /// Says whether the plan's workers exist now. If not, the module is as it was.
    pub(super) fn make_workers(&mut self, plan: &Plan<'ir>, call: Call<'ir>) -> Result<bool, Error> {
        let requests: Vec<_> = plan.members.keys().map(|&original| plan.request_for(original)).collect();
        if !self.can_afford(&requests, call.inst()) {
            return Ok(false);
        }
        let first = self.workers.made.len();
        let added = reply_of(&plan.outputs, plan.is_mixed, self.cx.module()).parameter_types(self.cx.module());
        let mut copies = Vec::new();
        for (request, member) in requests.into_iter().zip(plan.members.values()) {
            if self.workers.get(&request).is_none() {
                let worker = self.workers.add(request.clone(), None, &added);
                let twins = copied_calls(request.original, worker);
                let new: Vec<_> = twins.filter(|(call, _)| member.new.contains(call)).map(|(_, copy)| copy).collect();
                copies.push((worker, request, new));
            }
        }
        let mut names = Vec::new();
        for (worker, _, new) in &copies {
            names.push(self.reply_with_fields(*worker, new, plan));
        }
        for ((worker, request, _), names) in copies.into_iter().zip(names) {
            if !self.loses_allocations(worker, &names, plan)? {
                self.abandon(first, request, call.inst());
                return Ok(false);
            }
        }
        self.adopt(first);
        Ok(true)
    }

    /// Returns the values that stand for the new objects. Until those are gone, the worker may load from `undef`.
    fn reply_with_fields(&mut self, worker: Function<'ir>, new: &[Call<'ir>], plan: &Plan<'ir>) -> Vec<Inst<'ir>> {
        let module = self.cx.module();
        let (reply, truth) = (reply_of(&plan.outputs, plan.is_mixed, module), module.int_type(1));
        let (memory, results) = (reply.parameters_of(worker), Results::of(worker).expect("it returns a reference"));
        let exits = exits_of(&results);
        let (mut parts, mut names, mut jumps, mut received) = (Parts::default(), Vec::new(), Vec::new(), Vec::new());
        for &call in new {
            let request = call.callee().filter(|_| call.intrinsic().is_none()).map(|callee| plan.request_for(callee));
            let (source, is_new, object) = match request {
                None => (call, None, call),
                Some(request) if is_required_tail_call(call.inst()) => {
                    let callee = self.workers.get(&request).expect("the worker has been made");
                    jumps.push(self.redirect(call, callee, None, &memory));
                    continue;
                }
                Some(request) => {
                    let result = self.receive(call, &request, &plan.blueprint);
                    let found = (if plan.is_mixed { result.call } else { result.object }, result.is_new, result.object);
                    received.push(result);
                    found
                }
            };
            condemn(object.inst());
            names.push(object.inst());
            parts.insert(source.value(), [is_new.unwrap_or(truth.constant(1)), object.value()]);
        }
        received.iter().for_each(|result| result.serve_uses(&exits, self.cx));
        if plan.is_mixed {
            names.extend(part_merges(&results.merges, &mut parts));
        } else {
            names.extend(&results.merges);
        }

        for end in results.returns {
            let (result, jump) = (end.operand(0), tail_call_before(end));
            if jump.is_some_and(|jump| jumps.contains(&jump)) {
                continue;
            }
            let here = Builder::before(jump.map_or(end, |call| call.inst()));
            let [is_new, object] =
                if plan.is_mixed { parts_of(result, &parts, module) } else { [truth.constant(1), result] };
            for (index, piece) in plan.outputs.iter().enumerate().filter(|_| object.kind() != Kind::Undef) {
                reply.write(index, piece.load(object, here), &memory, here);
            }
            if plan.is_mixed {
                reply.write(plan.outputs.len(), here.resize_unsigned(is_new, module.int_type(8)), &memory, here);
            }
            if object == result {
                end.set_operand(0, result.ty().null());
            }
        }
        self.note_change(worker);
        names
    }

    /// This proves the plan: nothing else has an object that is not even made, and the reply has all that was put in it.
    fn loses_allocations(
        &mut self,
        worker: Function<'ir>,
        names: &[Inst<'ir>],
        plan: &Plan<'ir>,
    ) -> Result<bool, Error> {
        let (module, first_write_back) = (self.cx.module(), self.write_backs.len());
        self.pass_fields(worker)?;
        let is_returned =
            |write: &Site<'ir>| covered_range(write, module).is_some_and(|bytes| Piece::cover(&plan.outputs, &bytes));
        let mut writes = names.iter().flat_map(|&name| EscapeAnalysis::of(name).sites).filter(Site::writes);
        let returns_all = writes.all(|write| is_returned(&write));
        sink_all(worker, self.cx)?;
        self.add_barriers(first_write_back);
        self.note_change(worker);
        let body = self.workers.body(worker);
        Ok(returns_all
            && names.iter().all(|name| name.is_erased())
            && take_survivors(worker).iter().all(|survivor| body.paths.contains(survivor.block())))
    }
}

fn parts_of<'ir>(value: Value<'ir>, parts: &Parts<'ir>, module: Module<'ir>) -> [Value<'ir>; 2] {
    parts.get(&value).copied().unwrap_or_else(|| [module.int(1, 0), value.ty().undef()])
}

/// Gives each merge that a new object reaches two more, for its [`Parts`], and leaves it the values that are not new. Returns the merges of objects.
fn part_merges<'ir>(merges: &[Inst<'ir>], parts: &mut Parts<'ir>) -> Vec<Inst<'ir>> {
    let mut twins = Vec::new();
    let is_reached = |merge: Inst<'ir>, parts: &Parts<'ir>| {
        !parts.contains_key(&merge.value()) && merged_operands(merge).any(|operand| parts.contains_key(&operand))
    };
    while let Some(&merge) = merges.iter().find(|&&merge| is_reached(merge, parts)) {
        let pair = [merge.function().module().int_type(1), merge.ty()].map(|ty| empty_twin(merge, ty));
        parts.insert(merge.value(), pair.map(|twin| twin.value()));
        twins.push((merge, pair));
    }
    for &(merge, pair) in &twins {
        let first = u32::from(merge.kind() == Kind::Select);
        for (index, operand) in (first..).zip(merged_operands(merge).collect::<Vec<_>>()) {
            let inputs = parts_of(operand, parts, merge.function().module());
            pair.iter().zip(inputs).for_each(|(twin, input)| twin.set_operand(index, input));
            if inputs[1] == operand {
                merge.set_operand(index, operand.ty().null());
            }
        }
    }
    twins.into_iter().map(|(_, [_, objects])| objects).collect()
}

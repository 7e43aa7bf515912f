//! The caller's side: making an object of a worker's reply.

use juliair_core::PassContext;
use juliair_core::ir::{Builder, Call, HandleSet, Inst, IntPredicate, List, Module, Value};

use crate::contract::references::is_reference;
use crate::escape::analysis::{EscapeAnalysis, Role, Site, Via, forget_constness};
use crate::escape::choice::{fork, join};
use crate::escape::specialize::Specializer;
use crate::escape::specialize::blueprint::Blueprint;
use crate::escape::specialize::shape::{Piece, Reply, ReplyMemory};
use crate::escape::specialize::uses::is_field_access;
use crate::escape::specialize::workers::{Duty, Request};

/// Each use of a result that may not be new gets a branch.
const MOST_SITES: usize = 48;

/// The fields, and then whether they count.
pub(super) fn reply_of<'ir>(outputs: &[Piece<'ir>], is_mixed: bool, module: Module<'ir>) -> Reply<'ir> {
    Reply::new(outputs.iter().map(|piece| piece.ty).chain(is_mixed.then(|| module.int_type(8))))
}

pub(super) struct Received<'ir> {
    /// The call of the worker. It yields the result if that is not the new object.
    pub(super) call: Call<'ir>,
    pub(super) object: Call<'ir>,
    /// Whether the result is that object; `None` if it always is.
    pub(super) is_new: Option<Value<'ir>>,
}

impl<'ir> Specializer<'_, 'ir> {
    /// Whether the result of `call`, but for `exits` and paths that throw, is only read and tested.
    pub(super) fn only_reads(&mut self, call: Call<'ir>, exits: &HandleSet<Inst<'ir>>) -> bool {
        let (sites, body) = (EscapeAnalysis::of(call.inst()).sites, self.workers.body(call.function()));
        let is_harmless = |site: &Site<'ir>| match site.role {
            _ if site.via != Via::Object => false,
            Role::Derives | Role::Typeof | Role::WordTest => true,
            _ if is_field_access(site, self.cx) => !site.writes(),
            _ if site.compared_with().is_some_and(|other| other.kind().is_constant()) => true,
            Role::Escapes(_) if exits.contains(&site.inst) => site.parent.is_none(),
            Role::Escapes(_) => {
                site.inst.as_phi().is_none() && !site.inst.is_terminator() && body.paths.contains(site.inst.block())
            }
            _ => false,
        };
        sites.len() <= MOST_SITES && sites.iter().all(is_harmless)
    }

    /// Calls the worker instead. If that always gives a new object, the call's uses get it at once.
    pub(super) fn receive(
        &mut self,
        call: Call<'ir>,
        request: &Request<'ir>,
        blueprint: &Blueprint<'ir>,
    ) -> Received<'ir> {
        let Duty::ReturnsFields { outputs, is_mixed } = &request.duty else { unreachable!("the plan is for results") };
        let reply = reply_of(outputs, *is_mixed, self.cx.module());
        // The call may yet be inlined, and its memory then be promoted.
        let memory = reply.memory_in(call.function(), &mut ReplyMemory::default());
        // A path that returns something else writes no fields.
        for (index, piece) in outputs.iter().enumerate().filter(|(_, piece)| *is_mixed && is_reference(piece.ty)) {
            reply.write(index, piece.ty.null(), &memory, Builder::before(call.inst()));
        }
        let worker = self.workers.get(request).expect("the worker has been made");
        let call = self.workers.redirect(call, worker, None, &memory, self.cx);
        let next = call.next().expect("a plain call is no terminator");
        let here = Builder::before(next).with_location(call.location());
        let values = reply.take(&memory, here);
        self.replies.insert(call, values.iter().copied().filter(|value| is_reference(value.ty())).collect());
        forget_constness(call.inst());
        let is_new =
            is_mixed.then(|| here.icmp(IntPredicate::Ne, values[outputs.len()], values[outputs.len()].ty().null()));
        let object = blueprint.build(next);
        object.set_location(call.location());
        if is_new.is_none() {
            call.replace_uses_with(object.value());
        }
        for (piece, value) in outputs.iter().zip(values) {
            piece.store(object.value(), value, here);
        }
        Received { call, object, is_new }
    }
}

impl<'ir> Received<'ir> {
    /// Has each use of the result, but for `exits`, choose between the new object and the other.
    pub(super) fn serve_uses(&self, exits: &HandleSet<Inst<'ir>>, cx: &PassContext<'ir>) {
        let Some(is_new) = self.is_new else { return };
        let sites = EscapeAnalysis::of(self.call.inst()).sites;
        for site in sites.iter().filter(|site| site.role != Role::Derives && !exits.contains(&site.inst)) {
            if matches!(site.role, Role::Escapes(_)) && site.compared_with().is_none() {
                let here = Builder::before(site.inst);
                let object = here.select(is_new, self.object.value(), self.call.value());
                site.inst.set_operand(site.operand, derive(site, &sites, object, here));
                continue;
            }
            let arms = fork(is_new, site.inst, cx);
            let copies = arms.map(|arm| Builder::before(arm).copy(site.inst));
            copies[0].set_operand(site.operand, derive(site, &sites, self.object.value(), Builder::before(copies[0])));
            if !site.inst.ty().is_void() {
                site.inst.replace_uses_with(join(arms, copies.map(|copy| copy.value())));
            }
            cx.erase(site.inst);
        }
    }
}

/// Repeats for `object` the casts and GEPs that lead to the operand of `site`.
fn derive<'ir>(site: &Site<'ir>, sites: &[Site<'ir>], object: Value<'ir>, here: Builder<'ir>) -> Value<'ir> {
    let parents = std::iter::successors(site.parent, |&index| sites[index as usize].parent);
    let steps: List<_> = parents.map(|index| &sites[index as usize]).collect();
    steps.into_iter().rev().fold(object, |pointer, step| {
        let copy = here.copy(step.inst);
        copy.set_operand(step.operand, pointer);
        copy.value()
    })
}

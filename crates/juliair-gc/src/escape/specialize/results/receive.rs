//! The caller's side: making an object of a worker's reply.

use juliair_core::PassContext;
use juliair_core::ir::{Builder, Call, HandleSet, Inst, IntPredicate, Module, Value};

use crate::contract::references::is_reference;
use crate::escape::analysis::forget_constness;
use crate::escape::specialize::Specializer;
use crate::escape::specialize::blueprint::Blueprint;
use crate::escape::specialize::either::{Either, only_reads};
use crate::escape::specialize::shape::{Piece, Reply, ReplyMemory};
use crate::escape::specialize::workers::{Duty, Request};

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
        only_reads(call.inst(), exits, &self.workers.body(call.function()).paths, self.cx).is_some()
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
        let memory = reply.memory_for(call, &mut ReplyMemory::default());
        // A path that returns something else writes no fields.
        for (index, piece) in outputs.iter().enumerate().filter(|(_, piece)| *is_mixed && is_reference(piece.ty)) {
            reply.write(index, piece.ty.null(), &memory, Builder::before(call.inst()));
        }
        let worker = self.workers.get(request).expect("the worker has been made");
        let call = self.redirect(call, worker, None, &memory);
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
        if let Some(is_new) = self.is_new {
            Either { is_new, new: self.object.value(), other: self.call.inst() }.serve_uses(exits, cx);
        }
    }
}

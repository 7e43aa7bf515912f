//! What specialising asks about a whole function.

use std::cell::{OnceCell, RefCell, RefMut};

use juliair_core::PassContext;
use juliair_core::dialect::ThreadState;
use juliair_core::ir::{Attr, Call, Function, Inst, Kind};

use crate::contract::calls::{
    Collects, PINS_ALLOCATIONS, TAIL_CONVENTIONS, collects, is_required_tail_call, is_thunk, may_collect_when_called,
    returns_twice,
};
use crate::contract::parameters::marked_parameter;
use crate::escape::alloc_opt::SafePoints;
use crate::escape::paths::ThrowingPaths;

/// Valid while the function's control flow stays as it is.
pub(super) struct Body<'ir> {
    function: Function<'ir>,
    pub(super) paths: ThrowingPaths<'ir>,
    pub(super) size: usize,
    pub(super) returns: Vec<Inst<'ir>>,
    safe_points: OnceCell<RefCell<SafePoints<'ir>>>,
    is_copyable: OnceCell<bool>,
}

impl<'ir> Body<'ir> {
    pub(super) fn of(function: Function<'ir>) -> Self {
        Self {
            function,
            paths: ThrowingPaths::of(function),
            size: function.instruction_count() as usize,
            returns: function.blocks().map(|block| block.terminator()).filter(|end| end.kind() == Kind::Ret).collect(),
            safe_points: OnceCell::new(),
            is_copyable: OnceCell::new(),
        }
    }

    pub(super) fn safe_points(&self, cx: &PassContext<'ir>) -> RefMut<'_, SafePoints<'ir>> {
        self.safe_points.get_or_init(|| RefCell::new(SafePoints::new(self.function, cx))).borrow_mut()
    }

    /// Whether a copy with other parameters may stand for the function.
    pub(super) fn is_copyable(&self) -> bool {
        // Only a tail convention lets a guaranteed tail call have another signature than its caller.
        let keeps_signature = |&end: &Inst<'ir>| {
            let call = tail_call_before(end);
            call.is_some_and(|call| call.bundle_count() > 0 || !TAIL_CONVENTIONS.contains(&call.calling_convention()))
        };
        *self.is_copyable.get_or_init(|| self.function.may_have_variants() && !self.returns.iter().any(keeps_signature))
    }

    /// The parameter that the function always returns.
    pub(super) fn returned_parameter(&self) -> Option<u32> {
        let first = self.returns.first()?.try_operand(0)?;
        first.parameter_index().filter(|_| self.returns.iter().all(|end| end.operand(0) == first))
    }
}

/// The guaranteed tail call whose result `end`, a `ret`, returns.
pub(super) fn tail_call_before(end: Inst<'_>) -> Option<Call<'_>> {
    end.previous().filter(|&inst| is_required_tail_call(inst))?.as_call()
}

/// Whether allocations may move into and out of `function`.
pub(super) fn is_open<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> bool {
    let needs_thread = cx.runtime().collector().is_some_and(|it| *it.thread_state() == ThreadState::Argument);
    // Only `LowerGc` keeps the tail calls that a convention guarantees where they can be recognised.
    let hides_jumps = cx.runtime().collector().is_none() && TAIL_CONVENTIONS.contains(&function.calling_convention());
    !function.is_declaration()
        && !hides_jumps
        && ![Attr::OptNone, Attr::Naked, Attr::PresplitCoroutine].into_iter().any(|attr| function.has_attribute(attr))
        && !is_thunk(function)
        && function.string_attribute(PINS_ALLOCATIONS).is_none()
        && may_collect_when_called(function)
        && (!needs_thread || marked_parameter(function).is_some())
}

/// Whether `call` surely runs the body of `callee`, and its caller expects that to collect.
pub(super) fn is_ordinary<'ir>(call: Call<'ir>, callee: Function<'ir>, cx: &PassContext<'ir>) -> bool {
    callee.is_exact()
        && callee.signature() == call.signature()
        && callee.calling_convention() == call.calling_convention()
        && call.kind() != Kind::CallBr
        && call.bundles().all(|bundle| bundle.tag() == "funclet")
        && collects(call) != Collects::Never
        && !returns_twice(call)
        && is_open(callee, cx)
}

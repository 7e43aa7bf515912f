//! Entering Julia from C, on a thread that may be foreign or in the GC-safe state, and leaving it.

use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::ir::{Builder, Call, HandleSet, Inst, IntPredicate, Kind, TailKind, Type, TypeKind, Value};
use juliair_core::julia::{
    Declaration, GC_STATE_SAFE, GC_STATE_UNSAFE, GcStateSwitch, SafepointPoll, TaskAccess, ThreadStateAccess,
};
use juliair_core::{Error, ErrorKind, PassContext};

use super::lookup::declare_getter;

/// The instructions before which the function of `call` gives its caller's GC state back. There
/// are none if it returns objects, since the caller can hold those only in the unsafe state.
pub(super) fn exits_to_c<'ir>(cx: &PassContext<'ir>, call: Call<'ir>) -> Result<Vec<Inst<'ir>>, Error> {
    let function = call.function();
    if function.signature().result().is_some_and(holds_objects) {
        return Ok(Vec::new());
    }
    let terminators = function.blocks().map(|block| block.terminator());
    let exits: Vec<_> = terminators.filter(|last| matches!(last.kind(), Kind::Ret | Kind::Resume)).collect();
    let is_musttail = |call: &Call<'ir>| call.tail_kind() == TailKind::MustTail;
    // A cast may stand between such a call and its return.
    let before_exits =
        exits.iter().flat_map(|exit| std::iter::successors(exit.previous(), |inst| inst.previous()).take(2));
    if let Some(tail_call) = before_exits.filter_map(|inst| inst.as_call()).find(is_musttail) {
        return Err(Error::new(ErrorKind::LowerPtls, "the GC state cannot be restored after a `musttail` call")
            .at(tail_call.value())
            .with_remedy("use a plain call in a function that calls `julia.get_pgcstack_or_new`"));
    }
    if function.entry() != Some(call.block()) {
        let dominators = cx.dominators(function);
        if let Some(exit) = exits.iter().find(|&&exit| !dominators.dominates(call.value(), exit)) {
            let message = "`julia.get_pgcstack_or_new` does not dominate a return, where the GC state is restored";
            return Err(Error::new(ErrorKind::LowerPtls, message)
                .with_findings([
                    (call.value(), "it is called here".to_owned()),
                    (exit.value(), "but not on every path to here".to_owned()),
                ])
                .with_remedy("call it in the entry block"));
        }
    }
    Ok(exits)
}

fn holds_objects(ty: Type<'_>) -> bool {
    let mut seen = HandleSet::default();
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        if ty.address_space().is_some_and(address_space::is_special) {
            return true;
        }
        let distinct = if ty.kind() == TypeKind::Struct { ty.element_count() } else { ty.element_count().min(1) };
        pending.extend((0..distinct).filter_map(|index| ty.element(index)).filter(|&element| seen.insert(element)));
    }
    false
}

/// What lowering `julia.get_pgcstack_or_new` needs beyond a lookup.
pub(super) struct Adoption<'ir> {
    adopt: Declaration<'ir>,
    task: TaskAccess,
    thread: ThreadStateAccess<'ir>,
    switch: GcStateSwitch<'ir>,
    exit_poll: Option<SafepointPoll<'ir>>,
}

impl<'ir> Adoption<'ir> {
    /// Resolves the facts and checks the names that are needed. Changes nothing.
    pub(super) fn plan(cx: &PassContext<'ir>) -> Result<Self, Error> {
        let starts_runtime = cx.has(Behaviour::ADOPTION_STARTS_RUNTIME);
        let name = if starts_runtime { "ijl_autoinit_and_adopt_thread" } else { "ijl_adopt_thread" };
        Ok(Self {
            adopt: declare_getter(cx.module(), name)?,
            task: TaskAccess::new(cx)?,
            thread: ThreadStateAccess::new(cx)?,
            switch: GcStateSwitch::new(cx, SafepointPoll::lowered(cx)?)?,
            exit_poll: cx.has(Behaviour::POLLS_ON_RETURN_TO_C).then_some(SafepointPoll::lowered(cx)?.rereading_page()),
        })
    }

    /// Before `call`, adopts the thread if the GC stack that was `found` is null, and else makes it
    /// GC-unsafe; before `exits`, restores its state. Returns the GC stack that it then has.
    pub(super) fn emit(
        &self,
        cx: &PassContext<'ir>,
        call: Call<'ir>,
        found: Value<'ir>,
        exits: &[Inst<'ir>],
    ) -> Value<'ir> {
        let byte = cx.module().int_type(8);
        let has_task = Builder::before(call.inst()).icmp(IntPredicate::Ne, found, found.ty().null());
        let [known, foreign] = super::split_into_diamond(cx, call.inst(), has_task, super::likely(cx.module()));
        let thread = self.thread_of(Builder::before(known), found);
        let known_state = self.switch.emit(cx, known, thread, byte.constant(GC_STATE_UNSAFE), None);
        let adopted = Builder::before(foreign).call(self.adopt.get(), &[]);

        let merge = |if_foreign: Value<'ir>, if_known: Value<'ir>| {
            let phi = Builder::before(call.inst()).phi(if_known.ty());
            phi.add_incoming(if_foreign, foreign.block());
            phi.add_incoming(if_known, known.block());
            phi.value()
        };
        let callers_state = (!exits.is_empty()).then(|| merge(byte.constant(GC_STATE_SAFE), known_state));
        let gc_stack = merge(adopted.value(), found).named("pgcstack");
        for (&exit, state) in exits.iter().zip(callers_state.into_iter().cycle()) {
            let at = Builder::before(exit);
            // The task may have moved to another thread since the entry.
            let thread = self.thread_of(at, gc_stack);
            self.switch.store(at, thread, state);
            if let Some(poll) = &self.exit_poll {
                poll.emit(at, thread);
            }
        }
        gc_stack
    }

    fn thread_of(&self, at: Builder<'ir>, gc_stack: Value<'ir>) -> Value<'ir> {
        self.thread.load(at, self.task.task(at, gc_stack)).value()
    }
}

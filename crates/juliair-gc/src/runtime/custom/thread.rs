//! The last pass for a custom runtime: it says where the thread's state is.

use juliair_core::dialect::{Collector, Intrinsic, Poll, ThreadState, WriteBarrier};
use juliair_core::ir::{Attr, Builder, Call, Function, Global, HandleMap, Kind, Module, Place, Value};
use juliair_core::{Changed, Error, ErrorKind, ModulePass, Options, Pass, PassContext, PassInfo};

use super::expand::offset;
use super::hooks::{Hooks, required_collector};
use super::promises;
use super::uses::check_use;
use crate::contract::calls::is_intrinsic;
use crate::contract::conventions::TAIL;
pub(crate) use crate::contract::parameters::marked_parameter;
use crate::contract::pointers::{is_variable, split_offset};
use crate::contract::stages::Stage;

pub(crate) struct LowerThreadState;

impl Pass for LowerThreadState {
    const INFO: PassInfo =
        PassInfo::new("jl-lower-thread-state", "Find the frame chain in a collector's thread state").required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        required_collector(options.runtime(), "the pass").map(|_| Self)
    }
}

impl ModulePass for LowerThreadState {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let hooks = Hooks::new(cx)?;
        let collector = hooks.collector;
        module.functions().into_iter().try_for_each(Stage::require_finished)?;
        let mut variable = variable(module, collector)?;
        let getter = module.intrinsic(Intrinsic::GetPgcstack);
        if let Some(getter) = getter {
            getter.users().try_for_each(|user| check_use(getter, user, Some(collector)))?;
        }
        let getters = getter.into_iter().flat_map(|getter| getter.users());
        let (used, unused): (Vec<Call<'ir>>, Vec<_>) = getters.filter_map(Value::as_call).partition(|it| it.is_used());
        if *collector.thread_state() == ThreadState::Argument {
            used.iter().try_for_each(|call| parameter(call.function()).map(drop))?;
        }

        for &call in &used {
            let at = Builder::before(call.inst());
            let thread = match (collector.thread_state(), &hooks.getter) {
                (_, Some(getter)) => at.call(getter.get(), &[]).named("thread"),
                (ThreadState::ThreadLocal(name), _) => variable.get_or_insert_with(|| declare(module, name)).value(),
                _ => parameter(call.function())?,
            };
            call.replace_uses_with(offset(at, thread, collector.frame_chain().into()));
        }
        used.iter().chain(&unused).for_each(|call| cx.erase(call.inst()));
        for function in module.functions() {
            if !is_intrinsic(function) {
                promises::withdraw(function, cx);
            } else if function.users().all(|user| user.as_inst().is_some_and(|inst| inst.is_erased())) {
                cx.erase_global(*function);
            }
        }
        Ok(Changed::Instructions)
    }
}

/// The module's own declaration of the thread-local state.
///
/// # Errors
/// If its name is that of something else.
pub(crate) fn variable<'ir>(module: Module<'ir>, collector: &Collector) -> Result<Option<Global<'ir>>, Error> {
    let ThreadState::ThreadLocal(name) = collector.thread_state() else { return Ok(None) };
    match module.global(name) {
        Some(global) if !global.is_thread_local() || global.ty().address_space() != Some(0) => {
            Err(Error::new(ErrorKind::Declaration, format!("`{name}` is not a thread-local variable"))
                .with_remedy("make it `thread_local` in address space 0, or remove it"))
        }
        found => Ok(found),
    }
}

/// # Errors
/// If two fields of the thread's state overlap, given the size of a word in `module`.
pub(crate) fn check_layout(module: Module<'_>, collector: &Collector) -> Result<(), Error> {
    let word = u64::from(module.pointer_size(0));
    let mut fields = vec![(collector.frame_chain(), word, "the frame chain")];
    if let Some(bump) = collector.bump_pointer() {
        fields.extend([(bump.cursor(), word, "the cursor"), (bump.limit(), word, "the limit")]);
    }
    match *collector.poll() {
        Poll::Flag { offset, .. } => fields.push((offset, 1, "the poll's flag")),
        Poll::Page { offset } => fields.push((offset, word, "the poll's page")),
        _ => {}
    }
    let size = if matches!(collector.barrier(), WriteBarrier::Snapshot { .. }) { 1 } else { word };
    fields.extend(collector.barrier().thread_fields().map(|(offset, role)| (offset, size, role)));
    fields.extend(collector.argument_area().map(|(offset, bytes)| (offset, bytes.into(), "the argument area")));
    fields.sort_by_key(|field| field.0);
    let Some(pair) = fields.windows(2).find(|pair| u64::from(pair[0].0) + pair[0].1 > pair[1].0.into()) else {
        return Ok(());
    };
    let message =
        format!("{} at {} and {} at {} overlap in the thread's state", pair[0].2, pair[0].0, pair[1].2, pair[1].0);
    Err(Error::new(ErrorKind::Runtime, message)
        .with_remedy(format!("give the offsets in bytes; a pointer takes {word} here")))
}

/// Stops the inlining of a callee that may be given another thread's state than the function's own, as by the function
/// that creates one: the inlined code would look for it in the wrong place.
pub(crate) fn keep_callees_apart<'ir>(function: Function<'ir>, collector: &Collector) {
    let passes_thread_first = |call: Call<'_>| collector.argument_area().is_some() && call.calling_convention() == TAIL;
    let own = marked_parameter(function);
    let mut holds_own = HandleMap::default();
    let mut is_own = |value: Value<'ir>| {
        let stores_own = |user: Value<'ir>| user.kind() != Kind::Store || Some(user.operand(0)) == own;
        let variable = (value.kind() == Kind::Load).then(|| value.operand(0));
        Some(value) == own
            || split_offset(value, function.module()).0.as_call().and_then(Call::intrinsic)
                == Some(Intrinsic::GetPgcstack)
            || variable
                .is_some_and(|it| *holds_own.entry(it).or_insert_with(|| is_variable(it) && it.users().all(stores_own)))
    };
    for call in function.instructions().filter_map(|inst| inst.as_call()) {
        let passes_own = match call.callee().map(|callee| marked_parameter(callee)?.parameter_index()) {
            Some(None) => continue,
            Some(Some(index)) => own.is_some() && call.arguments().nth(index as usize).is_some_and(&mut is_own),
            None if passes_thread_first(call) => own.is_some() && call.arguments().next().is_some_and(&mut is_own),
            // Whichever plain pointer an unknown callee takes for the state, it must be ours.
            None => own.is_some() && call.arguments().filter(|it| it.ty().address_space() == Some(0)).all(&mut is_own),
        };
        if !passes_own {
            call.add_attributes(Place::Function, &[function.module().attribute(Attr::NoInline)]);
        }
    }
}

fn declare<'ir>(module: Module<'ir>, name: &str) -> Global<'ir> {
    // Without a size, so that LLVM assumes nothing of what lies in it.
    let variable = module.add_variable(name, module.pointer_type(0).array(0));
    variable.make_thread_local();
    variable
}

fn parameter(function: Function<'_>) -> Result<Value<'_>, Error> {
    marked_parameter(function).ok_or_else(|| {
        Error::new(ErrorKind::UnsupportedInput, "the thread's state is needed, for an allocation, a barrier, a poll, a root or a handler, and no parameter is marked as it")
            .in_function(function)
            .with_remedy("give the function a `ptr` parameter with the attribute `\"gc-thread\"`, as `GcBuilder::mark_thread_parameter` does")
    })
}

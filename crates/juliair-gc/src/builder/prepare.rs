//! The first pass of [`LowerGc`](crate::LowerGc): it refuses what lowering would leave behind, before
//! anything has changed, and tells the optimisers what they must know.

use juliair_core::dialect::address_space::{CALLEE_ROOTED, DERIVED, LOADED, TRACKED};
use juliair_core::dialect::{Collector, ThreadState};
use juliair_core::ir::{Attr, Call, Function, HandleSet, Inst, Module, Place};
use juliair_core::{Changed, Error, ModulePass, Options, Pass, PassContext, PassInfo};

use super::casts::{ObjectCasts, WordCasts};
use super::global_table::GlobalTable;
use super::word_copies::WordCopies;
use super::{alignment, calls, leaves, misuse, pinning, speculation, tail_calls, unwinding};
use crate::contract::calls::{PINS_ALLOCATIONS, is_intrinsic};
use crate::contract::conventions::realigns_stack;
use crate::contract::coroutines::{check_suspension, is_suspension};
use crate::contract::references::holds_reference;
use crate::runtime::custom::declarations::restate_attributes;
use crate::runtime::custom::hooks::{Hooks, mark_leaf, required_collector};
use crate::runtime::custom::uses::check_use;
use crate::runtime::custom::{ranges, thread};

pub(super) struct PrepareGc;

impl Pass for PrepareGc {
    const INFO: PassInfo =
        PassInfo::new("jl-prepare-gc", "Refuse a front end's mistakes, and ready its module for the optimisers")
            .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        required_collector(options.runtime(), "the pass").map(|_| Self)
    }
}

impl ModulePass for PrepareGc {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let collector = cx.runtime().collector();
        let functions = module.functions();
        for &function in functions.iter().filter(|function| is_intrinsic(**function)) {
            function.users().try_for_each(|user| check_use(function, user, collector))?;
        }
        if let Some(collector) = collector {
            Hooks::new(cx)?;
            thread::variable(module, collector)?;
            thread::check_layout(module, collector)?;
            ranges::check_uses(module)?;
            let leaves = leaves::find(&functions, collector)?;
            let mut coroutines = HandleSet::default();
            for suspension in suspensions(&functions).filter(|call| coroutines.insert(call.function())) {
                check_suspension(suspension)?;
            }
            let word_casts = WordCasts::check(&functions, cx)?;
            let casts = ObjectCasts::find(module, &functions)?;
            let word_copies = WordCopies::find(module, &functions)?;
            let globals = GlobalTable::find(module, collector)?;
            let defined: Vec<_> = functions.iter().copied().filter(|function| !function.is_declaration()).collect();
            let named_leaves = leaves.iter().copied().collect();
            defined.iter().try_for_each(|&function| misuse::check(function, &named_leaves, cx))?;
            defined.iter().try_for_each(|&function| pinning::check_regions(function, &named_leaves, cx))?;
            defined.iter().copied().try_for_each(calls::check_thunk)?;
            defined.iter().copied().try_for_each(calls::check_transitions)?;

            leaves.into_iter().for_each(mark_leaf);
            calls::disown_julias_leaves(&functions);
            calls::describe(&functions, &named_leaves);
            if defined.iter().any(|&function| misuse::takes_anothers_object_for_young(function, collector.barrier())) {
                let pin = module.string_attribute(PINS_ALLOCATIONS, "");
                defined.iter().for_each(|function| function.add_attributes(Place::Function, &[pin]));
            }
            casts.hide(cx);
            word_copies.hide(cx);
            word_casts.hide(&functions, cx);
            functions.iter().copied().for_each(speculation::forget_dereferenceable);
            functions.iter().copied().for_each(restate_attributes);
            ranges::restate_attributes(module);
            for &function in &defined {
                keep_odd_frame_apart(function, collector);
                alignment::keep_that_of_loads(function);
                if collector.allocator_unwinds() {
                    unwinding::keep_invoked_functions_apart(function);
                }
                tail_calls::require_guaranteed(function, cx);
                if coroutines.contains(&function) {
                    keep_objects_out(function);
                }
            }
            if *collector.thread_state() == ThreadState::Argument {
                functions.iter().for_each(|&function| thread::keep_callees_apart(function, collector));
            }
            if collector.callee_roots_arguments() {
                defined.iter().for_each(|&function| tail_calls::loop_instead_of_recursing(function, cx));
            }
            if let Some(globals) = globals {
                globals.emit(cx);
            }
        }
        make_non_integral(module);
        Ok(Changed::ControlFlow)
    }
}

/// Makes GC pointers as large as others, and forbids LLVM to turn them into integers, which root
/// placement could not follow.
pub(super) fn make_non_integral(module: Module<'_>) {
    module.size_references();
    let layout = module.data_layout();
    let listed: Vec<&str> =
        layout.split('-').filter_map(|entry| entry.strip_prefix("ni:")).flat_map(|list| list.split(':')).collect();
    if [TRACKED, DERIVED, CALLEE_ROOTED, LOADED].iter().any(|space| !listed.contains(&space.to_string().as_str())) {
        let separator = if layout.is_empty() { "" } else { "-" };
        let is_valid = module.set_data_layout(&format!("{layout}{separator}ni:10:11:12:13"));
        assert!(is_valid, "a valid layout takes another `ni` entry");
    }
}

/// The calls of the module's coroutines that suspend them.
fn suspensions<'ir>(functions: &[Function<'ir>]) -> impl Iterator<Item = Call<'ir>> {
    let intrinsics = functions.iter().filter(|function| function.name_starts_with("llvm.coro."));
    intrinsics.flat_map(|intrinsic| intrinsic.calls()).filter(|&call| is_suspension(call))
}

/// Stops the inlining of what a caller may be unable to have: a dynamic `alloca` of references, or a realigned stack, which
/// rules out a fast tail call.
fn keep_odd_frame_apart(function: Function<'_>, collector: &Collector) {
    let is_dynamic = |inst: Inst<'_>| inst.allocated_type().is_some_and(holds_reference) && !inst.is_static_alloca();
    if collector.callee_roots_arguments() && function.instructions().any(is_dynamic)
        || collector.argument_area().is_some() && realigns_stack(function)
    {
        let never = function.module().attribute(Attr::NoInline);
        function.calls().for_each(|call| call.add_attributes(Place::Function, &[never]));
    }
}

/// Stops inlining into a coroutine, which would bring the callees' objects with it.
fn keep_objects_out(coroutine: Function<'_>) {
    for call in
        coroutine.instructions().filter_map(|inst| inst.as_call()).filter(|call| call.llvm_intrinsic().is_none())
    {
        call.add_attributes(Place::Function, &[coroutine.module().attribute(Attr::NoInline)]);
    }
}

//! Making the calls of a front end's module say what they may do, before any optimiser reads them.

use juliair_core::ir::{Attr, Function, HandleSet, Place};
use juliair_core::{Error, ErrorKind};

use crate::contract::calls::{
    Collects, LEAF, SAFEPOINT, collects, has_gc_transition, is_julias_leaf, is_leaf, is_required_tail_call,
    is_safepoint, is_thunk, returns_twice,
};

/// The functions of C's library that LLVM replaces by calls of others that may write any memory.
const REWRITTEN: [&str; 5] = ["printf", "fprintf", "puts", "fputs", "fwrite"];

/// # Errors
/// If `function` is a thunk, which gets no frame, and may collect before it forwards its arguments.
pub(super) fn check_thunk(function: Function<'_>) -> Result<(), Error> {
    let mut instructions = is_thunk(function).then(|| function.instructions()).into_iter().flatten();
    instructions.find(|&inst| is_safepoint(inst) && !is_required_tail_call(inst)).map_or(Ok(()), |safepoint| {
        Err(Error::new(ErrorKind::UnsupportedInput, "a thunk can have no roots, and this call in one may collect")
            .at(safepoint.value())
            .with_remedy(
                "take the attribute `\"thunk\"` off the function, or `mark_leaf` a callee that never collects",
            ))
    })
}

/// The front end's own functions may have the names of those in Julia's runtime that never collect.
pub(super) fn disown_julias_leaves(functions: &[Function<'_>]) {
    for function in functions.iter().filter(|&&function| is_julias_leaf(function) && !is_leaf(function)) {
        function.add_attributes(Place::Function, &[function.module().string_attribute(SAFEPOINT, "")]);
    }
}

/// `leaves` have been marked.
pub(super) fn describe<'ir>(functions: &[Function<'ir>], leaves: &HandleSet<Function<'ir>>) {
    for &function in functions {
        let module = function.module();
        // LLVM's back end knows this of `__builtin_setjmp`, but its declaration does not say so.
        if function.is_named("llvm.eh.sjlj.setjmp") {
            function
                .calls()
                .for_each(|call| call.add_attributes(Place::Function, &[module.attribute(Attr::ReturnsTwice)]));
        }
        if !leaves.contains(&function) {
            continue;
        }
        // What a leaf calls never collects, wherever it is inlined.
        let calls = function.instructions().filter_map(|inst| inst.as_call());
        for call in calls.filter(|&call| collects(call) == Collects::Maybe && !returns_twice(call)) {
            call.add_attributes(Place::Function, &[module.string_attribute(LEAF, "")]);
        }
        // LLVM would turn a call of `printf` into one of `puts`, which nobody has marked.
        if function.is_declaration() && function.is_named_any(&REWRITTEN) {
            function
                .calls()
                .for_each(|call| call.add_attributes(Place::Function, &[module.attribute(Attr::NoBuiltin)]));
        }
    }
}

/// Only Julia's runtime has the states that the bundle switches between.
pub(super) fn check_transitions(function: Function<'_>) -> Result<(), Error> {
    let mut calls = function.instructions().filter_map(|inst| inst.as_call());
    calls.find(|&call| has_gc_transition(call)).map_or(Ok(()), |call| {
        Err(Error::new(ErrorKind::UnsupportedInput, "a `gc-transition` bundle needs Julia's runtime")
            .at(call.value())
            .with_remedy("leave the bundle out, and have a function of your runtime make the blocking call"))
    })
}

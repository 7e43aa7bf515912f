//! The functions that a front end says never collect.
//!
//! That is believed of the C functions that they call, of which nothing can be seen, and of nothing else.

use juliair_core::dialect::{Collector, Intrinsic, Poll, ThreadState};
use juliair_core::ir::{Call, Function, HandleMap, HandleSet, Place, Value};
use juliair_core::{Error, ErrorKind};

use crate::contract::calls::{Collects, collects, is_julias_leaf, is_leaf};
use crate::contract::parameters::THREAD_PARAMETER;
use crate::contract::pointers::split_offset;
use crate::contract::references::holds_reference;

/// The leaves among `functions`.
///
/// # Errors
/// If one of them is seen to collect.
pub(super) fn find<'ir>(functions: &[Function<'ir>], collector: &Collector) -> Result<Vec<Function<'ir>>, Error> {
    let mut names: Vec<&str> = collector.leaves().iter().map(String::as_str).collect();
    names.extend(collector.barrier().function());
    if let ThreadState::Getter(name) = collector.thread_state() {
        names.push(name);
    }
    let is_named = |function: &Function<'ir>| names.iter().any(|name| function.is_named(name));
    let leaves: Vec<_> = functions.iter().copied().filter(|it| is_leaf(*it) || is_named(it)).collect();

    // Each function that a leaf reaches, with the call in that leaf by which it does.
    let mut entered_by: HandleMap<Function<'ir>, Call<'ir>> = HandleMap::default();
    let is_trusted: HandleSet<Function<'ir>> = leaves.iter().copied().collect();
    let mut pending: Vec<_> = leaves.iter().rev().copied().collect();
    // A call's own attributes, or its callee's memory effects, make the same promise.
    let is_unmarked = |function: &Function<'ir>| !is_trusted.contains(function) && !is_julias_leaf(*function);
    for &function in functions.iter().filter(|function| !function.is_declaration() && is_unmarked(function)) {
        if let Some(call) = function.calls().into_iter().find(|&call| collects(call) == Collects::Never) {
            entered_by.insert(function, call);
            pending.push(function);
        }
    }
    while let Some(function) = pending.pop() {
        for call in function.instructions().filter_map(|inst| inst.as_call()) {
            let first = entered_by.get(&function).copied().unwrap_or(call);
            match (collects(call), call.callee()) {
                (Collects::Never, _) => {}
                (Collects::Maybe, Some(callee)) if is_trusted.contains(&callee) => {}
                (Collects::Maybe, Some(callee)) if !callee.is_declaration() => {
                    if entered_by.insert(callee, first).is_none() {
                        pending.push(callee);
                    }
                }
                (Collects::Maybe, _) if !reaches_runtime(call, collector) => {}
                _ => return Err(false_leaf(first, call)),
            }
        }
    }
    Ok(leaves)
}

/// Whether a call is to one of the collector's functions, yields an object, or is given the thread's state.
fn reaches_runtime<'ir>(call: Call<'ir>, collector: &Collector) -> bool {
    let mut hooks = vec![collector.allocator()];
    hooks.extend(collector.size_classes().map(|(name, _)| name));
    if let Poll::Call(name) | Poll::Flag { function: name, .. } = collector.poll() {
        hooks.push(name);
    }
    let function = call.function();
    let is_thread = |argument: Value<'ir>| {
        let base = split_offset(argument, function.module()).0;
        let is_marked = |index| function.attributes().get_string(Place::Parameter(index), THREAD_PARAMETER).is_some();
        base.parameter_index().is_some_and(is_marked)
            || base.as_call().and_then(Call::intrinsic) == Some(Intrinsic::GetPgcstack)
    };
    hooks.iter().any(|name| call.target().is_named(name))
        || holds_reference(call.ty())
        || call.arguments().any(is_thread)
}

fn false_leaf<'ir>(in_leaf: Call<'ir>, collecting: Call<'ir>) -> Error {
    let mut error = Error::new(
        ErrorKind::GcInvariant,
        "a function that is said never to collect allocates, polls or calls the runtime",
    );
    error = error.at(in_leaf.value());
    if in_leaf != collecting {
        error = error.with_findings([(collecting.value(), format!("`{}` then reaches", collecting.function().name()))]);
    }
    error.with_remedy(
        "do not mark it as a leaf or limit its memory effects, or mark what it calls with `GcBuilder::mark_leaf` too if that never collects",
    )
}

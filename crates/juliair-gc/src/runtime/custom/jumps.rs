//! Unlinking the frames that a `longjmp` has skipped.

use juliair_core::dialect::{Collector, ThreadState};
use juliair_core::ir::{Builder, Call, Function, Value};

use super::thread::marked_parameter;
use crate::contract::calls::returns_twice;

/// The calls of `function` that return twice, if it can find the chain.
pub(super) fn jump_targets<'ir>(function: Function<'ir>, collector: &Collector) -> Vec<Call<'ir>> {
    let has_chain = *collector.thread_state() != ThreadState::Argument || marked_parameter(function).is_some();
    let calls = function.instructions().filter_map(|inst| inst.as_call());
    calls.filter(|&call| has_chain && returns_twice(call)).collect()
}

/// Such a function has its frame from the entry on, so the newest frame is the same at each return.
pub(super) fn restore_chain_after<'ir>(setjmp: Call<'ir>, chain: Value<'ir>) {
    let (module, block) = (setjmp.function().module(), setjmp.block());
    let word = module.pointer_size(0).into();
    let newest = Builder::before(setjmp.inst()).load(module.pointer_type(0), chain, word);
    let after = match setjmp.is_terminator() {
        true => Builder::at_start(block.split_edges_to(block.successors()[0])),
        false => Builder::after(setjmp.inst()),
    };
    after.store(newest.value(), chain, word).set_volatile(true);
}

//! Saying in words what keeps an object on the heap although it does not escape.

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{Call, Function};

use super::facts::Facts;
use super::fate::{Fate, Obstacle};
use crate::escape::allocation::Allocation;
use crate::escape::analysis::EscapeAnalysis;

/// Asks the optimiser what it would do, and changes nothing.
pub(crate) struct Obstacles<'a, 'ir>(Facts<'a, 'ir>);

impl<'a, 'ir> Obstacles<'a, 'ir> {
    pub(crate) fn new(function: Function<'ir>, cx: &'a PassContext<'ir>) -> Self {
        Self(Facts::new(function, cx))
    }

    pub(crate) fn of(&mut self, call: Call<'ir>) -> &'static str {
        let Ok(allocation) = Allocation::new(call) else { return "it has been lowered already" };
        if call.operand(1).as_u64().is_none() {
            return "its size is known only at run time";
        }
        if allocation.stack_size().is_none() {
            return "it is too large for the stack";
        }
        if allocation.has_other_effects() {
            return "its allocation also initialises other memory";
        }
        let exact_fields = self.0.cx.has(Behaviour::SPLITS_EXACT_FIELDS);
        match Fate::of(allocation, &EscapeAnalysis::of(call.inst()), exact_fields, &mut self.0) {
            Fate::Stay(Obstacle::UnusualReference) => {
                "it holds references, which move to the stack only with `exact-fields` and if accessed whole"
            }
            Fate::Stay(Obstacle::MixedContents) => "it holds both references and plain data, and must keep its layout",
            Fate::Stay(Obstacle::TailCall) => "a `musttail` call may be given its address",
            Fate::Stay(Obstacle::CopiedReferences) => "bytes that may be references are copied into it and out again",
            Fate::Stay(Obstacle::TooLarge) => "it is too large for the stack of a function that may be recursive",
            Fate::Stay(_) => "it escapes in code that cannot be reached",
            _ => "it does not escape, but `jl-alloc-opt` has not run since that became so",
        }
    }
}

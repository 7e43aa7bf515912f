//! Building code that runs on one side of a condition.

use juliair_core::PassContext;
use juliair_core::ir::{Block, Builder, Inst, Kind, Type, Value};

/// Splits the block of `place` before it, and puts two empty blocks in between, between which `condition` chooses.
/// Returns their terminators.
pub(super) fn fork<'ir>(condition: Value<'ir>, place: Inst<'ir>, cx: &PassContext<'ir>) -> [Inst<'ir>; 2] {
    let (head, function) = (place.block(), place.function());
    if Some(head) == function.entry() && place.kind() != Kind::Alloca {
        place.hoist_static_allocas();
    }
    let tail = place.split_block("");
    let arms: [Block<'ir>; 2] = std::array::from_fn(|_| function.add_block("", Some(tail)));
    let jump = head.terminator();
    Builder::before(jump).branch_if(condition, arms[0], arms[1]);
    cx.erase(jump);
    arms.map(|arm| Builder::at_end(arm).with_location(place.location()).branch(tail))
}

/// The value that is one of `values`, by the arm of a [`fork`] that ran.
pub(super) fn join<'ir>(arms: [Inst<'ir>; 2], values: [Value<'ir>; 2]) -> Value<'ir> {
    let tail = arms[0].block().successors()[0];
    let phi = Builder::at_start(tail).phi(values[0].ty());
    arms.into_iter().zip(values).for_each(|(arm, value)| phi.add_incoming(value, arm.block()));
    phi.value()
}

/// A merge of another type on the same edges or condition, whose operands are yet to be set.
pub(super) fn empty_twin<'ir>(merge: Inst<'ir>, ty: Type<'ir>) -> Inst<'ir> {
    let here = Builder::before(merge);
    let Some(phi) = merge.as_phi() else {
        let twin = here.copy_as(merge, ty);
        twin.drop_metadata();
        return twin;
    };
    let twin = here.phi(ty);
    phi.incoming().for_each(|(_, from)| twin.add_incoming(ty.undef(), from));
    twin.inst()
}

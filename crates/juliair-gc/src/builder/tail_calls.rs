//! Making the tail calls that a calling convention guarantees `musttail`, so that no optimiser puts anything after them.

use juliair_core::PassContext;
use juliair_core::ir::{Attr, Builder, Call, Function, Kind, Place, TailKind, Value};

use crate::contract::calls::has_tail_convention;

pub(super) fn require_guaranteed<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) {
    let calls: Vec<_> = function.blocks().filter_map(|block| block.terminator().previous()?.as_call()).collect();
    for call in calls.into_iter().filter(|&call| has_tail_convention(call) && may_be_required(call)) {
        let (block, end) = (call.block(), call.block().terminator());
        let result = Some(call.value()).filter(|result| !result.ty().is_void());
        if end.kind() == Kind::Br
            && let [next] = block.successors()[..]
            && let Some(exit) = next.insertion_point().filter(|exit| exit.kind() == Kind::Ret)
        {
            let from_here = |value: Value<'ir>| match value.as_phi().filter(|phi| phi.block() == next) {
                Some(phi) => phi.incoming().find(|&(_, from)| from == block).map(|(value, _)| value),
                None => Some(value),
            };
            if exit.try_operand(0).and_then(from_here) == result {
                next.remove_predecessor(block);
                Builder::before(end).ret(result);
                cx.erase(end);
            }
        }
        let end = block.terminator();
        if end.kind() == Kind::Ret && end.try_operand(0) == result {
            call.set_tail_kind(TailKind::MustTail);
        }
    }
}

/// Whether LLVM's verifier allows `musttail` here.
fn may_be_required(call: Call<'_>) -> bool {
    let unfit = [Attr::InAlloca, Attr::InReg, Attr::SwiftError, Attr::Preallocated, Attr::ByRef];
    let function = call.function();
    let places = (0..call.argument_count().max(function.parameter_count())).map(Place::Parameter);
    let mut attributes = places
        .flat_map(|place| unfit.map(|attr| call.attribute(place, attr).or(function.attributes().get(place, attr))));
    !call.signature().is_variadic()
        && !function.signature().is_variadic()
        && function.signature().result() == Some(call.ty())
        && attributes.all(|attribute| attribute.is_none())
}

//! Making the tail calls that a calling convention guarantees `musttail`, so that no optimiser puts anything after them,
//! and making loops of those by which a function calls itself.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attr, Builder, Call, Function, Inst, Kind, Place, TailKind, Value};

use crate::contract::calls::{has_tail_convention, is_thunk, returns_twice};
use crate::contract::references::holds_reference;
use crate::runtime::custom::thread::marked_parameter;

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

/// The optimisers can then inline the function, and keep its objects out of the heap. LLVM's `tailcallelim` would also mark
/// other calls `tail`, which some conventions turn into a promise.
pub(super) fn loop_instead_of_recursing<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) {
    let is_own = |call: &Call<'ir>| call.function() == function && call.tail_kind() == TailKind::MustTail;
    let jumps: Vec<_> = function.calls().filter(is_own).filter(|call| call.bundle_count() == 0).collect();
    let is_copied = |index| {
        let mut copies = [Attr::ByVal, Attr::InAlloca, Attr::Preallocated, Attr::SwiftError, Attr::NoAlias].into_iter();
        copies.any(|attr| function.attributes().get(Place::Parameter(index), attr).is_some())
    };
    // A return would free the one, and end the other.
    let outlasts_turn = |inst: Inst<'ir>| match inst.as_call() {
        Some(call) => returns_twice(call) || call.intrinsic() == Some(Intrinsic::GcPreserveBegin),
        None => inst.kind() == Kind::Alloca && !(inst.is_static_alloca() && is_quickly_cleared(inst)),
    };
    if jumps.is_empty()
        || function.is_interposable()
        || function.signature().is_variadic()
        || is_thunk(function)
        || (0..function.parameter_count()).any(is_copied)
        || function.instructions().any(outlasts_turn)
    {
        return;
    }
    // `keep_callees_apart` has marked a call that may pass another thread's state.
    let thread = marked_parameter(function);
    if thread.is_some() && jumps.iter().any(|jump| jump.attributes().get(Place::Function, Attr::NoInline).is_some()) {
        return;
    }
    let entry = function.entry().expect("the function has a body");
    let first = entry.instructions().find(|inst| inst.kind() != Kind::Alloca).expect("a block has a terminator");
    first.hoist_static_allocas();
    let again = first.split_block("again");
    // Each call's references start as null.
    for alloca in entry.instructions() {
        if let Some(ty) = alloca.allocated_type().filter(|&ty| holds_reference(ty)) {
            Builder::at_start(again).with_location(None).store(ty.null(), alloca.value(), alloca.alignment());
        }
    }
    for (index, parameter) in (0..).zip(function.parameters()).filter(|it| Some(it.1) != thread) {
        let (uses, phi) = (parameter.uses(), Builder::at_start(again).with_location(None).phi(parameter.ty()));
        uses.iter()
            .filter_map(|site| Some((site.user().as_inst()?, site.index())))
            .for_each(|(user, operand)| user.set_operand(operand, phi.value()));
        phi.add_incoming(parameter, entry);
        jumps.iter().for_each(|jump| phi.add_incoming(jump.operand(index), jump.block()));
    }
    for jump in jumps {
        let rest: Vec<_> = std::iter::successors(Some(jump.inst()), |inst| inst.next()).collect();
        Builder::before(jump.inst()).branch(again);
        rest.into_iter().rev().for_each(|inst| cx.erase(inst));
    }
}

/// Whether one small store clears the references of `alloca`, if it has any.
fn is_quickly_cleared(alloca: Inst<'_>) -> bool {
    const MOST_BYTES: u64 = 256;
    alloca.allocated_type().filter(|&ty| holds_reference(ty)).is_none_or(|ty| {
        alloca.operand(0).as_u64() == Some(1)
            && alloca.function().module().alloc_size(ty).is_some_and(|bytes| bytes <= MOST_BYTES)
    })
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

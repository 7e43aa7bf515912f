//! Loads of a reference behind a test, or from one of several places, where only the chosen one need hold a reference.
//!
//! If all are known to be there, LLVM loads from each and selects, and may part the two by a safepoint.

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{Function, Inst, Kind, Value};

use crate::contract::pointers::split_offset;
use crate::contract::references::{holds_reference, is_gc_pointer};
use crate::contract::speculation::{forbid_speculation, keep_whole};
use crate::contract::stages::Stage;

/// Returns whether that is a change. `jl-expand-runtime` undoes it.
pub(super) fn keep<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> bool {
    if cx.has(Behaviour::PLACES_HAVE_ONE_TYPE) || Stage::has_begun(function) {
        return false;
    }
    let is_load = |inst: &Inst<'ir>| inst.kind() == Kind::Load && holds_reference(inst.ty()) && !inst.is_volatile();
    let loads = function.instructions().filter(is_load).filter(|load| is_chosen(load.operand(0), cx));
    (loads.inspect(|&load| keep_whole(load)).count() > 0) | forbid_speculation(function)
}

fn is_chosen<'ir>(address: Value<'ir>, cx: &PassContext<'ir>) -> bool {
    // LLVM folds an offset into the choice only if that is between constants.
    let choice = if is_gc_pointer(address.ty()) { address } else { split_offset(address, cx.module()).0 };
    let mut places = choice.operands().skip(usize::from(choice.kind() == Kind::Select));
    match choice.kind() {
        // Stack memory starts as zeros and holds no unions.
        Kind::Phi | Kind::Select => !places.all(|place| place.underlying_object().kind() == Kind::Alloca),
        Kind::Gep => !is_gc_pointer(choice.ty()) && choice.underlying_object().kind().is_constant(),
        _ => false,
    }
}

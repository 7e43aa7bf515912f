//! Keeping LLVM from making an integer of a reference that is copied alone, between objects and a caller's memory.
//!
//! It may then hold that integer in a register across a safepoint. It leaves a volatile copy as it is.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attr, Call, Function, Inst, Kind, Place, Value};

use crate::contract::copies::is_word_copy;
use crate::contract::immutability::{is_of_mutable_object, is_typed_by_julia};
use crate::contract::references::{holds_reference, is_gc_pointer};
use crate::escape::analysis::{EscapeAnalysis, Site};

/// Returns whether any of `calls` was such a copy.
pub(super) fn pin<'ir>(calls: &[Call<'ir>], cx: &PassContext<'ir>) -> bool {
    let mut has_changed = false;
    for copy in calls.iter().map(|call| call.inst()).filter(|&inst| is_word_copy(inst, cx.module())) {
        let sides = [0, 1].map(|side| copy.operand(side).underlying_object());
        let is_object = |side: &Value<'ir>| is_gc_pointer(side.ty());
        let is_between_objects = sides.iter().all(is_object) && may_be_of_reference(copy);
        let is_with_caller = sides.iter().all(|side| is_object(side) || side.kind() == Kind::Argument)
            && sides.iter().any(|side| is_object(side) || is_typed_with_references(*side, copy.function()))
            && !is_typed_by_julia(copy);
        if is_between_objects || is_with_caller {
            copy.set_operand(3, cx.module().int(1, 1));
            has_changed = true;
        }
    }
    has_changed
}

fn is_typed_with_references<'ir>(parameter: Value<'ir>, function: Function<'ir>) -> bool {
    let ty = |attr| function.attributes().get(Place::Parameter(parameter.parameter_index()?), attr)?.ty();
    [Attr::ByVal, Attr::StructRet].into_iter().filter_map(ty).any(holds_reference)
}

/// Julia copies a reference as bytes only to box an immutable struct. Other copies stay free to be vectorised.
fn may_be_of_reference(copy: Inst<'_>) -> bool {
    let is_mutable = |site: &Site<'_>| is_of_mutable_object(site.inst);
    let target = copy.operand(0).underlying_object().as_call();
    let new = target.filter(|call| call.intrinsic() == Some(Intrinsic::GcAllocObj));
    !is_typed_by_julia(copy) || new.is_some_and(|new| !EscapeAnalysis::of(new.inst()).sites.iter().any(is_mutable))
}

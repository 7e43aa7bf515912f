//! Keeping LLVM from making an integer of a reference that is copied alone, from one object to another.
//!
//! It may then hold that integer in a register across a safepoint. It leaves a volatile copy as it is.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Inst};

use crate::contract::copies::is_word_copy;
use crate::contract::immutability::{is_of_mutable_object, is_typed_by_julia};
use crate::contract::references::is_gc_pointer;
use crate::escape::analysis::{EscapeAnalysis, Site};

/// Returns whether any of `calls` was such a copy.
pub(super) fn pin<'ir>(calls: &[Call<'ir>], cx: &PassContext<'ir>) -> bool {
    let mut has_changed = false;
    for copy in calls.iter().map(|call| call.inst()).filter(|&inst| is_word_copy(inst, cx.module())) {
        let is_in_object = |side| is_gc_pointer(copy.operand(side).underlying_object().ty());
        if is_in_object(0) && is_in_object(1) && may_be_of_reference(copy) {
            copy.set_operand(3, cx.module().int(1, 1));
            has_changed = true;
        }
    }
    has_changed
}

/// Julia copies a reference as bytes only to box an immutable struct. Other copies stay free to be vectorised.
fn may_be_of_reference(copy: Inst<'_>) -> bool {
    let is_mutable = |site: &Site<'_>| is_of_mutable_object(site.inst);
    let target = copy.operand(0).underlying_object().as_call();
    let new = target.filter(|call| call.intrinsic() == Some(Intrinsic::GcAllocObj));
    !is_typed_by_julia(copy) || new.is_some_and(|new| !EscapeAnalysis::of(new.inst()).sites.iter().any(is_mutable))
}

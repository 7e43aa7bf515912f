//! Dropping the memory effects of calls that are marked as safepoints. They held while the frame was implicit, and
//! would now let LLVM delete the stores to it.

use juliair_core::ir::{Attr, Attributes, Call, Place};

use crate::contract::calls::is_marked_safepoint;
use crate::late::scan::Scan;

/// Returns whether the function has such a call.
pub(super) fn admit_collection(scan: &Scan<'_>) -> bool {
    let mut has_changed = false;
    for call in scan.safepoints.iter().map(|safepoint| safepoint.call).filter(|&call| is_marked_safepoint(call)) {
        call.set_attributes(unrestricted(call.attributes(), call));
        // LLVM intersects a call's effects with its callee's.
        if let Some(callee) =
            call.callee().filter(|callee| callee.intrinsic().is_none() && callee.llvm_intrinsic().is_none())
        {
            callee.set_attributes(unrestricted(callee.attributes(), call));
        }
        has_changed = true;
    }
    has_changed
}

/// The attributes of `call` or of its callee, without those that deny the collector's accesses.
fn unrestricted<'ir>(attributes: Attributes<'ir>, call: Call<'ir>) -> Attributes<'ir> {
    let parameters = (0..call.argument_count()).map(Place::Parameter);
    let gc_stacks = parameters.filter(|&place| call.string_attribute(place, "gcstack").is_some());
    let restrictions = gc_stacks.map(|place| (place, Attr::ReadNone)).chain([(Place::Function, Attr::Memory)]);
    restrictions.fold(attributes, |attributes, (place, attr)| {
        attributes
            .get(place, attr)
            .map_or(attributes, |found| attributes.without(call.function().module(), place, found))
    })
}

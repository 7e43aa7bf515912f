//! Widening the memory effects of safepoints. They held while the frame and the collector's bits were implicit, and
//! would now let LLVM delete the stores to the frame, or take a tag to be what it was before the collection.

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{Attr, Attributes, Call, MemoryEffects, Place};

use crate::contract::calls::is_marked_safepoint;
use crate::roots::analysis::scan::{Safepoint, Scan};
use crate::runtime::julia::{hides_collector_reads, with_collector_reads};

/// `has_plain_tag_loads` says that a barrier reads tags with loads that LLVM may merge. Returns whether any call changed.
pub(super) fn admit_collection(scan: &Scan<'_>, has_plain_tag_loads: bool, cx: &PassContext<'_>) -> bool {
    let mut has_changed = false;
    let may_be_restricted =
        |safepoint: &&Safepoint<'_>| safepoint.is_restricted || cx.has(Behaviour::GCSTACK_ATTRIBUTE);
    for call in scan.safepoints.iter().filter(may_be_restricted).map(|safepoint| safepoint.call) {
        let widened = match call.memory_effects() {
            _ if is_marked_safepoint(call) => unrestricted,
            effects if effects == MemoryEffects::all() || call.intrinsic().is_some() => continue,
            _ if has_plain_tag_loads => unrestricted,
            effects if effects.contains(MemoryEffects::READ) => continue,
            // Final lowering sees to allocators.
            _ if call.callee().is_some() && hides_collector_reads(call) => continue,
            _ => with_collector_reads,
        };
        call.set_attributes(widened(call.attributes(), call));
        // LLVM intersects a call's effects with its callee's.
        if let Some(callee) =
            call.callee().filter(|callee| callee.intrinsic().is_none() && callee.llvm_intrinsic().is_none())
        {
            callee.set_attributes(widened(callee.attributes(), call));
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
    restrictions.fold(attributes, |left, (place, attr)| left.without_kind(call.function().module(), place, attr))
}

//! Keeping the lanes that a masked load leaves out away from the collector.
//!
//! Where the memory is known to be there, LLVM loads all lanes and selects. It may then move the select past a
//! safepoint, where a lane that holds a number would get a root. An empty preserve region keeps the select in place.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Builder, Call, Kind, LlvmIntrinsic, Value};

use crate::contract::pointers::split_offset;
use crate::contract::references::holds_reference;
use crate::escape::regions::Regions;

/// Returns whether any of `calls` was such a load.
pub(super) fn anchor<'ir>(calls: &[Call<'ir>], cx: &PassContext<'ir>) -> bool {
    let preserves = |user: Value<'ir>| user.as_call().and_then(Call::intrinsic) == Some(Intrinsic::GcPreserveBegin);
    let mut has_changed = false;
    for load in calls.iter().filter(|call| call.llvm_intrinsic() == Some(LlvmIntrinsic::MaskedLoad)) {
        // LLVM knows no such thing of an element at an index, as in a vectorised loop.
        let is_at_fixed_place = split_offset(load.operand(0), cx.module()).0.kind() != Kind::Gep;
        if holds_reference(load.ty())
            && load.kind() == Kind::Call
            && is_at_fixed_place
            && !load.users().any(preserves)
            && let Some(regions) = Regions::new(cx.module())
        {
            let at = Builder::after(load.inst()).with_location(load.location());
            regions.end(at, regions.begin(at, &[load.value()]));
            has_changed = true;
        }
    }
    has_changed
}

//! The operands of a write barrier.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, List, Value};

/// One call of a write barrier.
pub(crate) struct Barrier<'ir> {
    pub(crate) call: Call<'ir>,
    pub(crate) parent: Value<'ir>,
    /// Those that may have a tag, as null does not.
    pub(crate) children: List<Value<'ir>>,
}

/// One reference that a barrier is for.
#[derive(Clone, Copy)]
pub(crate) struct StoredReference<'ir> {
    /// The field, where the barrier names it.
    pub(crate) slot: Option<Value<'ir>>,
    pub(crate) child: Value<'ir>,
}

impl<'ir> Barrier<'ir> {
    /// Reads a call that [`Call::check_intrinsic`] accepts.
    pub(crate) fn of(call: Call<'ir>, intrinsic: Intrinsic) -> Self {
        let children = stored_references(call, intrinsic).map(|stored| stored.child);
        let children = children.filter(|child| !child.strip_pointer_casts().is_null()).collect();
        Self { call, parent: call.operand(0), children }
    }
}

/// After its parent, a field barrier has pairs of a slot and a child, and any other has children alone.
pub(crate) fn stored_references<'ir>(
    barrier: Call<'ir>,
    intrinsic: Intrinsic,
) -> impl Iterator<Item = StoredReference<'ir>> {
    let has_slots = intrinsic.is_field_barrier();
    let stride = 1 + usize::from(has_slots);
    (stride as u32..barrier.argument_count()).step_by(stride).map(move |child| StoredReference {
        slot: has_slots.then(|| barrier.operand(child - 1)),
        child: barrier.operand(child),
    })
}

/// Whether the argument at `index` of a barrier is a slot.
pub(crate) fn is_slot(intrinsic: Intrinsic, index: u32) -> bool {
    intrinsic.is_field_barrier() && index % 2 == 1
}

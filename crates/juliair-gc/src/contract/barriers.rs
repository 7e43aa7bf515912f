//! The operands of a write barrier and of a write to a run of slots, and which stores need no barrier.

use juliair_core::dialect::{Collector, Intrinsic};
use juliair_core::ir::{Call, Kind, List, Value};

use super::references::is_immediate;

/// A function that copies a run of references into an object, as `memmove` does, with their barriers.
pub(crate) const COPY_REFERENCES: &str = "juliair.copy_references";
/// A function that stores one reference to a run of an object's slots, with their barriers.
pub(crate) const FILL_REFERENCES: &str = "juliair.fill_references";
pub(crate) const RANGE_WRITES: [&str; 2] = [COPY_REFERENCES, FILL_REFERENCES];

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

/// One call of [`COPY_REFERENCES`] or [`FILL_REFERENCES`].
#[derive(Clone, Copy)]
pub(crate) struct RangeWrite<'ir> {
    pub(crate) parent: Value<'ir>,
    /// The first slot.
    pub(crate) to: Value<'ir>,
    pub(crate) source: RangeSource<'ir>,
    /// The number of slots.
    pub(crate) count: Value<'ir>,
}

#[derive(Clone, Copy)]
pub(crate) enum RangeSource<'ir> {
    /// The slots from this address on.
    Slots(Value<'ir>),
    Child(Value<'ir>),
}

impl<'ir> RangeWrite<'ir> {
    /// Reads a call whose signature has been checked.
    pub(crate) fn of(call: Call<'ir>) -> Self {
        let is_copy = call.target().is_named(COPY_REFERENCES);
        let source = if is_copy { RangeSource::Slots(call.operand(2)) } else { RangeSource::Child(call.operand(2)) };
        Self { parent: call.operand(0), to: call.operand(1), source, count: call.operand(3) }
    }
}

pub(crate) fn is_range_write(call: Call<'_>) -> bool {
    call.callee().is_some_and(|callee| callee.is_named_any(&RANGE_WRITES))
}

/// Whether `child` is seen not to be an object that is younger than `parent`.
pub(crate) fn is_never_younger<'ir>(child: Value<'ir>, parent: Value<'ir>) -> bool {
    let unfrozen = if child.kind() == Kind::Freeze { child.operand(0) } else { child };
    unfrozen.kind().is_constant() || is_immediate(child) || child == parent
}

/// Whether the object of `allocation` may be filled without barriers, up to the next safepoint.
pub(crate) fn starts_without_barriers(allocation: Call<'_>, collector: &Collector) -> bool {
    collector.barrier().spares_new_cell(cell_bytes(allocation, collector))
}

/// Whether the object of `allocation` may be too large for the barrier's young space.
pub(crate) fn may_start_old(allocation: Call<'_>, collector: &Collector) -> bool {
    collector.barrier().largest_young_cell().is_some() && !starts_without_barriers(allocation, collector)
}

/// The size of the cell that `julia.gc_alloc_obj` takes, if it is constant.
pub(crate) fn cell_bytes(allocation: Call<'_>, collector: &Collector) -> Option<u64> {
    let word = u64::from(allocation.function().module().pointer_size(0));
    let asked = allocation.try_operand(1)?.as_u64()?.checked_add(u64::from(collector.header_words()) * word)?;
    let bytes = asked.max(1).checked_next_multiple_of(collector.granule().map_or(0, u64::from).max(word))?;
    let classes = collector.size_classes().map_or(&[][..], |(_, sizes)| sizes);
    Some(classes.iter().map(|&size| u64::from(size)).find(|&size| bytes <= size).unwrap_or(bytes))
}

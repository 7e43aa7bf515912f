//! Forgetting that memory is constant. It was so only while its object was rooted, which later
//! passes no longer see.

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{HandleMap, Inst, Kind, List, Metadata, MetadataKind, Module};

use crate::contract::immutability::is_in_class;
use crate::contract::references::is_gc_pointer;

const CONSTANT_CLASSES: [&str; 5] =
    ["jtbaa_const", "jtbaa_memory", "jtbaa_memoryptr", "jtbaa_memorylen", "jtbaa_memoryown"];

/// Returns whether any of `accesses` changed.
pub(crate) fn forget<'ir>(accesses: &[Inst<'ir>], cx: &PassContext<'ir>) -> bool {
    let mut mutable_tags = HandleMap::with_capacity_and_hasher(accesses.len().min(28), Default::default());
    let mut has_changed = false;
    for &access in accesses {
        if access.kind() == Kind::Load
            && access.metadata(MetadataKind::INVARIANT_LOAD).is_some()
            && (is_gc_pointer(access.operand(0).ty()) || cx.has(Behaviour::FORGETS_RAW_INVARIANCE))
        {
            access.set_metadata(MetadataKind::INVARIANT_LOAD, None);
            has_changed = true;
        }
        if let Some(tag) = access.metadata(MetadataKind::TBAA)
            && let Some(mutable) = *mutable_tags.entry(tag).or_insert_with(|| made_mutable(tag, cx.module()))
        {
            access.set_metadata(MetadataKind::TBAA, Some(mutable));
            has_changed = true;
        }
    }
    has_changed
}

/// One of Julia's constant tags without its last operand, which marks it so.
fn made_mutable<'ir>(tag: Metadata<'ir>, module: Module<'ir>) -> Option<Metadata<'ir>> {
    (tag.operand_count() == 4 && is_in_class(tag, &CONSTANT_CLASSES))
        .then(|| module.metadata_node(&tag.operands().take(3).collect::<List<_>>()))
}

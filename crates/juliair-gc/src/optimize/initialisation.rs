//! The references of a new object that the collector may read before the program writes them.
//!
//! Before Julia 1.13 a front end nulls them with ordinary stores. LLVM does not know that a safepoint
//! reads an object which has not escaped, so it deletes such a store if another follows, or if the
//! object never escapes and the field is not loaded.

use std::ops::Range;

use juliair_core::ir::{Inst, List};

use super::escape::{EscapeAnalysis, Role, Site, Via};
use super::fields::covered_range;

/// The bytes that may be a reference, but that nothing is seen to write before a collection can happen.
/// `next_safepoint` is the first after `allocation` in its block.
pub(crate) fn unset_references<'ir>(allocation: Inst<'ir>, next_safepoint: Option<Inst<'ir>>) -> List<Range<u32>> {
    let (uses, module) = (EscapeAnalysis::of(allocation), allocation.function().module());
    let is_early = |site: &&Site<'ir>| {
        site.inst.block() == allocation.block() && next_safepoint.is_none_or(|next| site.inst.comes_before(next))
    };
    let writes = uses.sites.iter().filter(|site| site.via == Via::Object && site.writes());
    let is_private = !uses.sites.iter().any(|site| matches!(site.role, Role::Escapes(_) | Role::Address));
    let size = allocation.operand(1).as_u64().and_then(|size| u32::try_from(size).ok()).filter(|&size| size > 0);
    let mut unset: List<Range<u32>> = match size {
        Some(size) if is_private && uses.sites.iter().any(|site| !is_early(&site)) => {
            std::iter::once(0..size).collect()
        }
        _ => {
            let late = writes.clone().filter(|write| write.stores_reference() && !is_early(write));
            late.filter_map(|write| covered_range(write, module)).collect()
        }
    };
    if unset.is_empty() {
        return unset;
    }
    let set = joined(writes.filter(is_early).filter_map(|write| covered_range(write, module)).collect());
    unset.retain(|bytes| {
        let next = set.get(set.partition_point(|set| set.end < bytes.end));
        next.is_none_or(|set| set.start > bytes.start)
    });
    joined(unset)
}

/// The same bytes, in sorted ranges that do not touch.
fn joined(mut ranges: List<Range<u32>>) -> List<Range<u32>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    ranges
}

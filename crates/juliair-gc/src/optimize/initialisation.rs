//! The references of a new object that the collector may read before the program writes them.
//!
//! Before Julia 1.13 a front end nulls them with ordinary stores. LLVM does not know that a safepoint
//! reads an object which has not escaped, so it deletes such a store if another follows, or if the
//! object never escapes and the field is not loaded.

use std::ops::Range;

use juliair_core::ir::{Inst, List};

use super::escape::{EscapeAnalysis, EscapeReason, Role, Site, Via};
use super::fields::covered_range;

const MERGES: Role = Role::Escapes(EscapeReason::Merged);
/// Giving up costs only some zeroing.
const MOST_MERGES: usize = 8;

/// The bytes that may be a reference, but that nothing is seen to write before a collection can happen.
/// `next_safepoint` is the first after `allocation` in its block.
pub(crate) fn unset_references<'ir>(allocation: Inst<'ir>, next_safepoint: Option<Inst<'ir>>) -> List<Range<u32>> {
    let (uses, module) = (EscapeAnalysis::of(allocation), allocation.function().module());
    let is_early = |site: &&Site<'ir>| {
        site.inst.block() == allocation.block() && next_safepoint.is_none_or(|next| site.inst.comes_before(next))
    };
    let writes = uses.sites.iter().filter(|site| site.via == Via::Object && site.writes());
    let set = joined(writes.clone().filter(is_early).filter_map(|write| covered_range(write, module)).collect());
    let is_unset = |bytes: &Range<u32>| {
        let next = set.get(set.partition_point(|set| set.end < bytes.end));
        !bytes.is_empty() && next.is_none_or(|set| set.start > bytes.start)
    };
    let whole = allocation.operand(1).as_u64().and_then(|size| Some(0..u32::try_from(size).ok()?));
    if let Some(whole) = whole.filter(is_unset)
        && uses.sites.iter().any(|site| !is_early(&site) || site.role == MERGES)
        && may_be_private(&uses)
    {
        return std::iter::once(whole).collect();
    }
    let late = writes.filter(|write| write.stores_reference() && !is_early(write));
    joined(late.filter_map(|write| covered_range(write, module)).filter(is_unset).collect())
}

/// Whether LLVM may have seen that nothing else gets the object. Its merges may have been made after that.
fn may_be_private<'ir>(uses: &EscapeAnalysis<'ir>) -> bool {
    let mut merges = List::new();
    let is_published = |uses: &EscapeAnalysis<'ir>, merges: &mut List<Inst<'ir>>| {
        uses.sites.iter().any(|site| {
            if site.role == MERGES && merges.len() < MOST_MERGES && !merges.contains(&site.inst) {
                merges.push(site.inst);
            }
            site.role != MERGES && matches!(site.role, Role::Escapes(_) | Role::Address)
        })
    };
    !is_published(uses, &mut merges)
        && !(0..MOST_MERGES).any(|index| {
            merges.get(index).copied().is_some_and(|merge| is_published(&EscapeAnalysis::of(merge), &mut merges))
        })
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

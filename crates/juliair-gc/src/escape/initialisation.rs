//! The references of a new object that the collector may read before the program writes them.
//!
//! Before Julia 1.13 a front end nulls them with ordinary stores. LLVM does not know that a safepoint
//! reads an object which has not escaped, so it deletes such a store if another follows, or if the
//! object never escapes and the field is not loaded.

use std::ops::Range;

use juliair_core::ir::{Inst, List};

use super::alloc_opt::writes_plain_data;
use super::analysis::{EscapeAnalysis, EscapeReason, Role, Site, Via};
use super::fields::covered_range;
use crate::contract::parameters::may_read;

const MERGES: Role = Role::Escapes(EscapeReason::Merged);
/// Giving up costs only some zeroing.
const MOST_MERGES: usize = 8;

/// Bytes of a new object that must start as zeros.
pub(crate) enum Unset {
    Ranges(List<Range<u32>>),
    Whole,
}

/// The bytes that may be a reference, but that nothing is seen to write before a collection can happen.
/// `next_safepoint` is the first after `allocation` in its block.
pub(crate) fn unset_references<'ir>(allocation: Inst<'ir>, next_safepoint: Option<Inst<'ir>>) -> Unset {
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
    if let Some(whole) = whole.clone().filter(is_unset)
        && uses.sites.iter().any(|site| !is_early(&site) || site.role == MERGES)
        && may_be_private(&uses)
    {
        return Unset::Ranges(std::iter::once(whole).collect());
    }
    // Any write may have made the store of null dead, unless it is seen to write a number.
    let may_replace_null = |write: &&Site<'ir>| match write.accessed_type() {
        Some(ty) if write.role == Role::Store => {
            let is_wide = module.store_size(ty).is_none_or(|size| size >= module.pointer_size(0).into());
            let is_zero = write.inst.operand(0).is_null();
            write.stores_reference() || is_wide && (is_zero || !writes_plain_data(write, module))
        }
        _ => write.role != Role::Modify || write.stores_reference(),
    };
    let mut ranges = List::new();
    for write in writes.filter(|write| !is_early(write)).filter(may_replace_null) {
        match (covered_range(write, module), &whole) {
            (Some(bytes), _) => ranges.push(bytes),
            // LLVM deletes a fill for a later one of the same length, whatever that is, and may know an index that we do not.
            (None, _) if write.accessed_type().is_some() && !write.stores_reference() => {}
            (None, Some(whole)) => ranges.push(whole.clone()),
            (None, None) => return Unset::Whole,
        }
    }
    ranges.retain(|bytes| is_unset(bytes));
    Unset::Ranges(joined(ranges))
}

/// Whether LLVM may have seen that nothing else gets the object. Its merges may have been made after that.
fn may_be_private<'ir>(uses: &EscapeAnalysis<'ir>) -> bool {
    let mut merges = List::new();
    let is_published = |uses: &EscapeAnalysis<'ir>, merges: &mut List<Inst<'ir>>| {
        uses.sites.iter().any(|site| {
            if site.role == MERGES && merges.len() < MOST_MERGES && !merges.contains(&site.inst) {
                merges.push(site.inst);
            }
            publishes(site)
        })
    };
    !is_published(uses, &mut merges)
        && !(0..MOST_MERGES).any(|index| {
            merges.get(index).copied().is_some_and(|merge| is_published(&EscapeAnalysis::of(merge), &mut merges))
        })
}

/// Whether LLVM must take a use to let any of the object be read. It knows how little its own intrinsics read.
fn publishes(site: &Site<'_>) -> bool {
    match (site.role, site.inst.as_call()) {
        (MERGES | Role::Escapes(EscapeReason::Compared), _) => false,
        (Role::Escapes(_), Some(call)) if site.operand < call.argument_count() => {
            call.llvm_intrinsic().is_none() && may_read(call, site.operand)
        }
        (role, _) => matches!(role, Role::Escapes(_) | Role::Address),
    }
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

//! What follows an allocation closely: others that can share its test of the limit, and stores that make zeroing needless.

use juliair_core::dialect::{Collector, Intrinsic, WriteBarrier};
use juliair_core::ir::{Call, HandleMap, Inst, Kind, Value};

use crate::contract::barriers::{cell_bytes, starts_without_barriers};
use crate::contract::calls::Callee;
use crate::contract::pointers::PointerUse;
use crate::contract::words::WordOp;

/// How many instructions are looked at after each allocation.
const REACH: usize = 256;
const MOST_MERGED: usize = 16;
/// More would often find a buffer too short, and waste its rest.
const MOST_MERGED_BYTES: u64 = 1024;

pub(super) struct Allocation<'ir> {
    pub(super) call: Call<'ir>,
    /// Which of its first 64 words need no zeroing.
    pub(super) filled_words: u64,
}

/// `first`, and the allocations whose cells come with its own.
pub(super) fn group_from<'ir>(first: Call<'ir>, collector: &Collector) -> Vec<Allocation<'ir>> {
    let followers = followers(first, collector);
    // A barrier's function may look at all of its parent.
    let is_private = |call| {
        !collector.zeroes_cells()
            && (starts_without_barriers(call, collector) || *collector.barrier() == WriteBarrier::None)
    };
    let plan =
        |call| Allocation { call, filled_words: if is_private(call) { filled_words(call, &followers) } else { 0 } };
    [first].into_iter().chain(followers.iter().copied()).map(plan).collect()
}

fn followers<'ir>(first: Call<'ir>, collector: &Collector) -> Vec<Call<'ir>> {
    let mut followers = Vec::new();
    let largest = collector.bump_pointer().filter(|_| collector.merges_allocations()).map(|bump| bump.largest_cell());
    let Some(largest) = largest else { return followers };
    // The cells must all be young, or none of them may count on that.
    let largest = largest.min(collector.barrier().largest_young_cell().filter(|&it| it > 0).unwrap_or(u32::MAX));
    let mut room = MOST_MERGED_BYTES.min(largest.into());
    let mut fits = |call| {
        cell_bytes(call, collector).and_then(|bytes| room.checked_sub(bytes)).inspect(|&left| room = left).is_some()
    };
    if fits(first) {
        for call in after(first).filter_map(|inst| inst.as_call()).filter(|&call| !is_inert(call)).take(MOST_MERGED - 1)
        {
            if call.intrinsic() != Some(Intrinsic::GcAllocObj) || !call.operand(2).kind().is_constant() || !fits(call) {
                break;
            }
            followers.push(call);
        }
    }
    followers
}

/// Which of the first 64 words of a new object are stored to before anything could read them. `merged` are the allocations
/// after it that will be no safepoints.
fn filled_words<'ir>(allocation: Call<'ir>, merged: &[Call<'ir>]) -> u64 {
    let module = allocation.function().module();
    let word = i64::from(module.pointer_size(0));
    let (mut offsets, mut filled) = (HandleMap::<Value<'ir>, i64>::from_iter([(allocation.value(), 0)]), 0);
    for inst in after(allocation) {
        if inst.as_call().is_some_and(|call| !is_inert(call) && !merged.contains(&call)) {
            break;
        }
        for (index, operand) in (0..).zip(inst.operands()) {
            let Some(&offset) = offsets.get(&operand) else { continue };
            let is_fields = WordOp::of(inst.value()) == Some(WordOp::FieldsOf);
            match if is_fields { PointerUse::Offsets(Some(0)) } else { PointerUse::of(inst, index, module) } {
                PointerUse::Offsets(Some(step)) if step.checked_add(offset).is_some() => {
                    offsets.insert(inst.value(), offset + step);
                }
                // A barrier that comes first may read the old value.
                PointerUse::Ignores if inst.kind() != Kind::Call || index == 0 || is_filled(filled, offset, word) => {}
                usage @ PointerUse::Writes { is_plain: true, .. } => {
                    let Some(bytes) = usage.bytes(inst, Some(offset), module) else { return filled };
                    // An aggregate's padding is not written.
                    if inst.operand(0).ty().element_count() == 0 {
                        let covered = |index: &i64| bytes.start <= index * word && (index + 1) * word <= bytes.end;
                        filled = (0..64).filter(covered).fold(filled, |filled, index| filled | 1 << index);
                    }
                }
                _ => return filled,
            }
        }
    }
    filled
}

fn is_filled(filled: u64, offset: i64, word: i64) -> bool {
    (0..64).contains(&(offset / word)) && filled >> (offset / word) & 1 == 1
}

fn after(call: Call<'_>) -> impl Iterator<Item = Inst<'_>> {
    std::iter::successors(call.next(), |inst| inst.next()).take(REACH)
}

/// Whether a call is sure to come back, and lets nothing look at the heap.
fn is_inert(call: Call<'_>) -> bool {
    match Callee::of(call) {
        Callee::Julia(intrinsic) => {
            intrinsic.is_write_barrier() || matches!(intrinsic, Intrinsic::Typeof | Intrinsic::GetPgcstack)
        }
        callee @ Callee::Llvm(_) => callee.is_annotation() || call.is_speculatable(),
        _ => WordOp::of(call.value()).is_some(),
    }
}

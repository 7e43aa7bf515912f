//! Loops that are seen to end soon.

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::ir::{IntPredicate, Kind, Value};

/// How many turns a loop may make without a poll.
const MOST_TURNS: usize = 1024;

/// By block: the header of its loop, if that is innermost, has one back edge, and is ended by a counter within
/// [`MOST_TURNS`]. LLVM's own loops would take time in the square of their depth.
pub(super) fn short_loops(cfg: &Cfg<'_>) -> Vec<Option<BlockId>> {
    // The header whose walk has come to each block. Inner ones come first, so no block is walked twice.
    let mut owners = vec![None; cfg.len()];
    let mut is_short = vec![false; cfg.len()];
    for header in cfg.ids().rev() {
        let Some(&latch) = cfg.predecessors(header).last().filter(|&&latch| latch >= header) else { continue };
        owners[header.index()] = Some(header);
        let (mut is_simple, mut pending) = (cfg.predecessors(header).len() == 2, vec![latch]);
        while let Some(block) = pending.pop() {
            match owners[block.index()] {
                None if block > header => {
                    owners[block.index()] = Some(header);
                    pending.extend(cfg.predecessors(block));
                }
                owner => is_simple &= owner == Some(header),
            }
        }
        // Every turn passes both.
        let is_inside = |block: BlockId| owners[block.index()] == Some(header);
        let ends = |block| ends_soon(cfg, block, [header, latch], is_inside) == Some(true);
        is_short[header.index()] = is_simple && cfg.predecessors(header)[0] < header && (ends(latch) || ends(header));
    }
    owners.into_iter().map(|owner| owner.filter(|header: &BlockId| is_short[header.index()])).collect()
}

/// Tries the test that ends `block` on each value of the counter that it compares with a constant.
fn ends_soon<'ir>(
    cfg: &Cfg<'ir>,
    block: BlockId,
    [header, latch]: [BlockId; 2],
    is_inside: impl Fn(BlockId) -> bool,
) -> Option<bool> {
    let branch = Some(cfg.block(block).terminator()).filter(|end| end.kind() == Kind::Br)?;
    let &[if_true, if_false] = cfg.successors(block) else { return None };
    let test = branch.operand(0).as_inst().filter(|test| test.kind() == Kind::ICmp)?;
    let (tested, limit, predicate) = (test.operand(0), test.operand(1).as_u64()?, test.int_predicate()?);
    let width = tested.ty().int_width().filter(|&width| width <= 64)?;

    let is_stepped = tested.kind() == Kind::Add;
    let counter = if is_stepped { tested.operand(0) } else { tested };
    let counter = counter.as_phi().filter(|phi| phi.block() == cfg.block(header) && phi.operand_count() == 2)?;
    let incoming = |is_back| counter.incoming().find(|&(_, from)| (from == cfg.block(latch)) == is_back).map(|it| it.0);
    let step_of = |sum: Value<'ir>| {
        (sum.kind() == Kind::Add && sum.operand(0) == counter.value()).then(|| sum.operand(1).as_u64()).flatten()
    };
    let (start, step) = (incoming(false)?.as_u64()?, step_of(incoming(true)?)?);
    let first = if is_stepped { start.wrapping_add(step_of(tested)?) } else { start };

    // At the top of a word, numbers of any width compare and wrap round as they should.
    let widened = |number: u64| number << (64 - width);
    let mut values = std::iter::successors(Some(first), |value| Some(value.wrapping_add(step))).take(MOST_TURNS + 1);
    let leaves = [if_false, if_true].map(|target| !is_inside(target));
    Some(values.any(|value| holds(predicate, widened(value), widened(limit)).is_some_and(|it| leaves[usize::from(it)])))
}

fn holds(predicate: IntPredicate, left: u64, right: u64) -> Option<bool> {
    let (unsigned, signed) = (left.cmp(&right), left.cast_signed().cmp(&right.cast_signed()));
    Some(match predicate {
        IntPredicate::Eq => unsigned.is_eq(),
        IntPredicate::Ne => unsigned.is_ne(),
        IntPredicate::Ugt => unsigned.is_gt(),
        IntPredicate::Uge => unsigned.is_ge(),
        IntPredicate::Ult => unsigned.is_lt(),
        IntPredicate::Ule => unsigned.is_le(),
        IntPredicate::Sgt => signed.is_gt(),
        IntPredicate::Sge => signed.is_ge(),
        IntPredicate::Slt => signed.is_lt(),
        IntPredicate::Sle => signed.is_le(),
        _ => return None,
    })
}

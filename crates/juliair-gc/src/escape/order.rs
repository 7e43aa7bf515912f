//! The order of instructions in blocks that are being changed.
//!
//! LLVM renumbers a block after each change, which takes quadratic time over many objects. Here a
//! block is numbered once, and a new instruction is placed by the next one that has a number.
//! Long runs of new instructions get numbers from the gap that they lie in.

use std::cmp::Reverse;

use juliair_core::analysis::Dominators;
use juliair_core::ir::{Block, HandleMap, HandleSet, Inst};

/// The distance between the numbers of old instructions, and at most between those of new ones.
const OLD_SPACING: u64 = 1 << 36;
const NEW_SPACING: u64 = 1 << 14;
/// So many instructions before a numbered one never get numbers, which keeps the positions that were given out valid.
const NEAR: usize = 32;

/// Compares as its instruction does within the block, until the block changes again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position(u64, Reverse<u32>);

impl Position {
    pub(super) const START: Self = Self(0, Reverse(0));
    pub(super) const END: Self = Self(u64::MAX, Reverse(0));
}

/// Valid while no numbered instruction moves.
#[derive(Default)]
pub(super) struct Order<'ir> {
    numbered: HandleSet<Block<'ir>>,
    numbers: HandleMap<Inst<'ir>, u64>,
}

impl<'ir> Order<'ir> {
    pub(super) fn position(&mut self, inst: Inst<'ir>) -> Position {
        let block = inst.block();
        if self.numbered.insert(block) {
            self.numbers.extend(block.instructions().zip((1..).map(|index| index * OLD_SPACING)));
        }
        let (next, distance) = self.nearest_number(inst, Inst::next);
        let next = next.unwrap_or(u64::MAX);
        match distance > NEAR && self.number_run(inst, distance - NEAR, next) {
            true => Position(self.numbers[&inst], Reverse(0)),
            false => Position(next, Reverse(distance as u32)),
        }
    }

    /// The first number in one direction, and how many instructions come before it.
    fn nearest_number(&self, inst: Inst<'ir>, step: fn(Inst<'ir>) -> Option<Inst<'ir>>) -> (Option<u64>, usize) {
        let mut distance = 0;
        let number = std::iter::successors(Some(inst), |&inst| step(inst)).find_map(|inst| {
            let number = self.numbers.get(&inst).copied();
            distance += usize::from(number.is_none());
            number
        });
        (number, distance)
    }

    /// Numbers `count` new instructions from `inst` on, and those before it, if there is room below `next`.
    fn number_run(&mut self, inst: Inst<'ir>, count: usize, next: u64) -> bool {
        let (previous, up_to_inst) = self.nearest_number(inst, Inst::previous);
        let (previous, count) = (previous.unwrap_or(0), up_to_inst - 1 + count);
        let spacing = NEW_SPACING.min((next - previous) / (count as u64 + 1));
        let spare = next - previous - spacing * (count as u64 + 1);
        // A run that has grown in one direction goes on doing so, so the room is left on that side.
        let start = match [previous, next].map(|number| number.is_multiple_of(OLD_SPACING)) {
            [false, true] => previous,
            [true, false] => previous + spare,
            _ => previous + spare / 2,
        };
        let first = std::iter::successors(Some(inst), |inst| inst.previous()).nth(up_to_inst - 1);
        let run = std::iter::successors(first, |inst| inst.next()).take(if spacing == 0 { 0 } else { count });
        self.numbers.extend(run.zip((1..).map(|index| start + index * spacing)));
        spacing > 0
    }

    /// Whether every path to `second` passes `first`, another instruction.
    pub(super) fn dominates(&mut self, first: Inst<'ir>, second: Inst<'ir>, dominators: Dominators<'ir>) -> bool {
        if first.block() == second.block() {
            self.position(first) < self.position(second)
        } else {
            dominators.block_dominates(first.block(), second.block())
        }
    }
}

//! The order of instructions in blocks that are being changed.
//!
//! LLVM renumbers a block after each change, which takes quadratic time over many objects. Here a
//! block is numbered once, and a new instruction is placed by the next old one.

use std::cmp::Reverse;

use juliair_core::analysis::Dominators;
use juliair_core::ir::{Block, HandleMap, HandleSet, Inst};

/// Compares as its instruction does within the block, until the block changes again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position(u32, Reverse<u32>);

impl Position {
    pub(super) const START: Self = Self(0, Reverse(0));
    pub(super) const END: Self = Self(u32::MAX, Reverse(0));
}

/// Valid while no numbered instruction moves.
#[derive(Default)]
pub(super) struct Order<'ir> {
    numbered: HandleSet<Block<'ir>>,
    numbers: HandleMap<Inst<'ir>, u32>,
}

impl<'ir> Order<'ir> {
    pub(super) fn position(&mut self, inst: Inst<'ir>) -> Position {
        let block = inst.block();
        if self.numbered.insert(block) {
            self.numbers.extend(block.instructions().zip(1..));
        }
        let mut distance = 0;
        for later in std::iter::successors(Some(inst), |inst| inst.next()) {
            if let Some(&number) = self.numbers.get(&later) {
                return Position(number, Reverse(distance));
            }
            distance += 1;
        }
        Position(u32::MAX, Reverse(distance))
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

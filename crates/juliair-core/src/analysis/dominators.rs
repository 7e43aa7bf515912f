//! LLVM's dominator tree.

use crate::ir::{Block, Inst, Value};

handle! {
    /// Which blocks lie on every path to another; from
    /// [`PassContext::dominators`](crate::PassContext::dominators). Everything dominates an
    /// unreachable block.
    pub Dominators
}

bridged! { impl Dominators {
    /// Whether the entry reaches a block.
    pub fn is_reachable(self, block: Block<'ir>) -> bool = jlir_dominators_reachable;
    /// Whether every path to `second` passes `first`, as it does if they are the same.
    pub fn block_dominates(self, first: Block<'ir>, second: Block<'ir>) -> bool = jlir_dominators_blocks;
    /// Whether `definition` is available just before `user`, as arguments and constants are.
    pub fn dominates(self, definition: Value<'ir>, user: Inst<'ir>) -> bool = jlir_dominators_value;
    /// The closest other block that dominates a block.
    pub fn immediate_dominator(self, block: Block<'ir>) -> Option<Block<'ir>> = jlir_dominators_immediate;
}}

//! Basic blocks.

use super::{Function, Inst, List, Phi, Value};

handle! {
    /// A basic block.
    pub Block: Value
}

bridged! { impl Block {
    fn try_function(self) -> Option<Function<'ir>> = jlir_block_function;
    /// The next block in the function's layout.
    pub fn next(self) -> Option<Block<'ir>> = jlir_block_next;
    /// The first instruction.
    pub fn first(self) -> Option<Inst<'ir>> = jlir_block_first;
    /// The last instruction, which in a finished block is its terminator.
    pub fn last(self) -> Option<Inst<'ir>> = jlir_block_last;
    /// The first instruction after any phis and exception pad. A `catchswitch` block has none.
    pub fn insertion_point(self) -> Option<Inst<'ir>> = jlir_block_insertion_point;
    /// The blocks that the terminator may go to, once for each edge.
    pub fn successors(self) => List<Block<'ir>> = jlir_block_successors;
    /// The blocks that may come here, once for each edge.
    pub fn predecessors(self) => List<Block<'ir>> = jlir_block_predecessors;
    /// Removes one edge's entry from each phi, before that edge is removed.
    pub fn remove_predecessor(self, predecessor: Block<'ir>) = jlir_block_remove_predecessor;
    fn try_split_edges_to(self, to: Block<'ir>) -> Option<Block<'ir>> = jlir_block_split_edges;
}}

impl<'ir> Block<'ir> {
    /// The function that holds the block.
    ///
    /// # Panics
    /// If the block was erased.
    #[inline]
    #[track_caller]
    pub fn function(self) -> Function<'ir> {
        self.try_function().expect("the block was erased")
    }

    /// Puts a new block on the edges from this block to `to`, and returns it. On an `invoke`'s edge to its handler, the
    /// new block needs an exception pad, and the old one must lose its own.
    ///
    /// # Panics
    /// Unless this block ends in a `br`, a `switch` or an `invoke` that leads to `to`.
    #[track_caller]
    pub fn split_edges_to(self, to: Block<'ir>) -> Block<'ir> {
        self.try_split_edges_to(to).expect("the edge cannot be split")
    }

    /// The instruction that ends the block.
    ///
    /// # Panics
    /// If the block is empty.
    #[inline]
    #[track_caller]
    pub fn terminator(self) -> Inst<'ir> {
        self.last().expect("the block is empty")
    }

    /// The instructions in order. The loop's body may erase or move the current one; what it
    /// inserts just after that one is not visited.
    #[inline]
    pub fn instructions(self) -> impl Iterator<Item = Inst<'ir>> {
        std::iter::successors(self.first(), |inst| inst.next())
    }

    /// The phis at the start of the block.
    #[inline]
    pub fn phis(self) -> impl Iterator<Item = Phi<'ir>> {
        self.instructions().map_while(|inst| inst.as_phi())
    }
}

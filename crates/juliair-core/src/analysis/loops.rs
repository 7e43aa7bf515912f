//! LLVM's natural loops.

use crate::ir::{Block, Function, List, Metadata, Value};

handle! {
    /// The natural loops of a function; from [`PassContext::loops`](crate::PassContext::loops).
    pub Loops
}

handle! {
    /// A natural loop: a cycle that is entered only through its header.
    pub Loop
}

bridged! { impl Loops {
    /// The innermost loop that holds a block.
    pub fn innermost(self, block: Block<'ir>) -> Option<Loop<'ir>> = jlir_loops_innermost;
    /// Every loop, each before those inside it.
    pub fn all(self) => Vec<Loop<'ir>> = jlir_loops_all;
}}

bridged! { impl Loop {
    /// The block through which the loop is entered.
    pub fn header(self) -> Block<'ir> = jlir_loop_header;
    /// The one block outside that goes to the header, if it goes nowhere else.
    pub fn preheader(self) -> Option<Block<'ir>> = jlir_loop_preheader;
    /// The one block inside that goes back to the header.
    pub fn latch(self) -> Option<Block<'ir>> = jlir_loop_latch;
    /// The loop that this one is inside.
    pub fn parent(self) -> Option<Loop<'ir>> = jlir_loop_parent;
    /// The loops that are directly inside this one.
    pub fn children(self) => List<Loop<'ir>> = jlir_loop_children;
    /// Whether a block is in this loop, or in one inside it.
    pub fn contains(self, block: Block<'ir>) -> bool = jlir_loop_contains;
    /// The loop's blocks, the header first.
    pub fn blocks(self) => List<Block<'ir>> = jlir_loop_blocks;
    /// The blocks outside that the loop goes to, each once.
    pub fn exit_blocks(self) => List<Block<'ir>> = jlir_loop_exits;
    /// The loop's `!llvm.loop` node.
    pub fn id(self) -> Option<Metadata<'ir>> = jlir_loop_id;
    /// Replaces that node; see [`Module::loop_id`](crate::ir::Module::loop_id).
    pub fn set_id(self, id: Option<Metadata<'ir>>) = jlir_loop_set_id;
}}

impl<'ir> Loop<'ir> {
    /// The function that holds the loop.
    pub fn function(self) -> Function<'ir> {
        self.header().function()
    }

    /// Whether a value is defined outside the loop.
    pub fn is_invariant(self, value: Value<'ir>) -> bool {
        value.as_inst().and_then(|inst| inst.try_block()).is_none_or(|block| !self.contains(block))
    }
}

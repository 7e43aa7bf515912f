//! Copies of a function with other parameters. These are only for trusted passes; any other panics.

use crate::ir::{Block, Function, Inst, Type, Value};

bridged! { impl Function {
    /// The number of instructions, without those for debuggers. It takes time in that number.
    pub fn instruction_count(self) -> u32 = jlir_function_instruction_count;
    /// Whether the function has a body that can be copied, and given other parameters.
    #[doc(hidden)]
    pub fn may_have_variants(self) -> bool = jlir_function_has_variants;
    fn add_variant_without(self, dropped: u32, added: &[Type<'ir>]) -> Function<'ir> = jlir_function_add_variant;
}}

bridged! { impl Inst {
    /// An existing value or a constant that the instruction would equal if it had these operands, of the same types.
    #[doc(hidden)]
    pub fn simplify_with(self, operands: &[Value<'ir>]) -> Option<Value<'ir>> = jlir_inst_simplify_with;
    /// Where a conditional `br` or a `switch` would go if its condition were this constant.
    pub fn successor_for(self, condition: Value<'ir>) -> Option<Block<'ir>> = jlir_inst_successor_for;
}}

impl<'ir> Function<'ir> {
    /// Appends an internal, unnamed copy that takes `added` after its other parameters. The parameter at `dropped` becomes a
    /// placeholder, which is the copy's first instruction.
    #[doc(hidden)]
    pub fn add_variant(self, dropped: Option<u32>, added: &[Type<'ir>]) -> Self {
        self.add_variant_without(dropped.unwrap_or(u32::MAX), added)
    }
}

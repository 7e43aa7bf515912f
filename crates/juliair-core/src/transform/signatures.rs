//! Changing a function's parameters. These edits are only for trusted passes; any other panics.

use crate::ir::{Function, Value};

bridged! { impl Value {
    /// Replaces each use of this parameter.
    #[doc(hidden)]
    pub fn replace_parameter_with(self, new: Value<'ir>) = jlir_value_replace_parameter;
}}

bridged! { impl Function {
    /// Moves the body and attributes to a new, unnamed function that has only the parameters at these indices. The others
    /// must be unused.
    #[doc(hidden)]
    pub fn move_to_narrower(self, kept: &[u32]) -> Function<'ir> = jlir_function_move_to_narrower;
}}

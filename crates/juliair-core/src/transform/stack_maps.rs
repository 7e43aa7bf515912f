//! What juliair-gc needs to have `bridge/stack_maps.cpp` write a module's table.

use crate::ir::{Function, Global, Module};

bridged! { impl Function {
    /// Whether it names a strategy with LLVM's `gc`.
    #[doc(hidden)]
    pub fn has_gc_strategy(self) -> bool = jlir_function_has_gc_strategy;
    /// Names ours.
    #[doc(hidden)]
    pub fn use_stack_maps(self) = jlir_function_use_stack_maps;
}}

bridged! { impl Global {
    /// Whether this very definition is the one that runs: no linker can choose another, not even an equivalent one.
    pub fn is_exact(self) -> bool = jlir_global_is_exact;
}}

bridged! { impl Module {
    /// Lists `globals` in `llvm.compiler.used`, so that no optimiser changes their types.
    #[doc(hidden)]
    pub fn keep_as_they_are(self, globals: &[Global<'ir>]) = jlir_module_keep_as_they_are;
}}

//! Cloning functions.

use crate::ir::{Function, Module};

bridged! { impl Function {
    fn declare_copy_named(self, name: &[u8]) -> Function<'ir> = jlir_function_declare_copy;
}}

bridged! { impl Module {
    fn try_clone_bodies(self, copies: &[[Function<'ir>; 2]], redirects: &[[Function<'ir>; 2]]) -> bool = jlir_module_clone_bodies;
}}

/// Appends a function with the type, linkage and attributes of `model`, and no body yet. LLVM adds
/// a number to a name that is taken.
pub fn declare_copy<'ir>(model: Function<'ir>, name: impl AsRef<[u8]>) -> Function<'ir> {
    model.declare_copy_named(name.as_ref())
}

/// For each `[original, copy]` of `copies`, gives the copy the body and attributes of the original,
/// with debug information of its own. For each `[old, new]` of `redirects`, the new bodies refer
/// to `new` where the originals refer to `old`.
///
/// # Panics
/// If an original has no valid body, a copy has one, or the types of a pair differ.
#[track_caller]
pub fn clone_bodies<'ir>(module: Module<'ir>, copies: &[[Function<'ir>; 2]], redirects: &[[Function<'ir>; 2]]) {
    assert!(module.try_clone_bodies(copies, redirects), "a body is cloned into an empty function of its type");
}

//! Inlining calls.

use crate::PassContext;
use crate::ir::{Call, Function};
use crate::pass::Scope;

bridged! { impl Function {
    /// Whether the function has a body that linking cannot replace, and that LLVM can inline.
    #[doc(hidden)]
    pub fn is_inlinable(self) -> bool = jlir_function_is_inlinable;
}}

bridged! { impl Scope {
    fn inline(self, call: Call<'ir>) -> bool = jlir_scope_inline;
}}

/// Replaces a plain call of another function by that function's body, simplified for the call's
/// constant arguments. Returns whether it did; if not, nothing changed. It may change control flow.
///
/// # Panics
/// In a guarded pass, if the caller is not valid at this point.
#[must_use]
pub fn inline_call<'ir>(cx: &PassContext<'ir>, call: Call<'ir>) -> bool {
    cx.scope.inline(call)
}

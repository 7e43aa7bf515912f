//! Finding and moving calls, and keeping MemorySSA valid while a loop pass does so.

use crate::PassContext;
use crate::analysis::{Loop, Loops};
use crate::ir::{Call, Function, Inst, List, Module, Value};
use crate::pass::Scope;

bridged! { impl Function {
    /// This function's direct calls of any of `callees`, in layout order. It takes time in the
    /// size of the function at most, and less where the callees have few uses.
    #[doc(hidden)]
    pub fn calls_to(self, callees: &[Function<'ir>]) => List<Call<'ir>> = jlir_function_calls_to;
    /// The calls that limit what may live on this function's stack: those marked `tail` or
    /// `musttail`, and those that return twice.
    #[doc(hidden)]
    pub fn stack_sensitive_calls(self) => List<Call<'ir>> = jlir_function_stack_sensitive_calls;
}}

bridged! { impl Loops {
    /// A loop's direct calls of any of `callees`, with its blocks in reverse postorder.
    #[doc(hidden)]
    pub fn calls_to(self, within: Loop<'ir>, callees: &[Function<'ir>]) => List<Call<'ir>> = jlir_loops_calls_to;
}}

bridged! { impl Inst {
    /// Whether the instruction may run where it would not have, with no effect but its result.
    pub fn is_speculatable(self) -> bool = jlir_inst_is_speculatable;
    /// Removes all metadata but the debug information.
    pub fn drop_metadata(self) = jlir_inst_drop_metadata;
}}

bridged! { impl Call {
    /// Inserts, just before this call, an unnamed copy in which the bundle at `index` has other
    /// operands; `None` if there is no such bundle.
    #[doc(hidden)]
    pub fn copy_with_bundle(self, index: u32, operands: &[Value<'ir>]) -> Option<Call<'ir>> = jlir_call_copy_with_bundle;
    /// The same with this bundle and no other.
    #[doc(hidden)]
    pub fn copy_with_only_bundle(self, tag: &str, operands: &[Value<'ir>]) -> Call<'ir> = jlir_call_copy_with_only_bundle;
    /// The same with a `"funclet"` bundle for `pad`; `None` if it has one already, or that is no funclet's pad.
    #[doc(hidden)]
    pub fn copy_into_funclet(self, pad: Inst<'ir>) -> Option<Call<'ir>> = jlir_call_copy_into_funclet;
}}

bridged! { impl Module {
    /// Whether the data layout lists integers of this width as native.
    pub fn is_legal_integer(self, bits: u64) -> bool = jlir_layout_is_legal_integer;
}}

bridged! { impl Scope {
    fn move_before(self, inst: Inst<'ir>, next: Inst<'ir>) = jlir_scope_move;
    fn record(self, inst: Inst<'ir>) = jlir_scope_record;
    fn forget(self, inst: Inst<'ir>) = jlir_scope_forget;
}}

/// Edits that keep a loop pass's analyses valid, MemorySSA included if its manager has that.
#[derive(Clone, Copy)]
pub struct LoopEditor<'a, 'ir>(&'a PassContext<'ir>);

impl<'a, 'ir> LoopEditor<'a, 'ir> {
    /// The editor for the running pass.
    pub fn new(cx: &'a PassContext<'ir>) -> Self {
        Self(cx)
    }

    /// Moves an instruction to just before `next`.
    pub fn move_before(self, inst: Inst<'ir>, next: Inst<'ir>) {
        self.0.scope.move_before(inst, next);
    }

    /// Announces an instruction that was just built.
    pub fn add(self, inst: Inst<'ir>) {
        self.0.scope.record(inst);
    }

    /// Removes an instruction, as [`PassContext::erase`] does.
    pub fn erase(self, inst: Inst<'ir>) {
        self.0.scope.forget(inst);
        self.0.erase(inst);
    }
}

//! Changing types in place.
//!
//! Instructions, parameters and globals keep their identity, and with it their names, metadata,
//! comdats and debug information. Only what LLVM uniques is rebuilt: types, constants, attribute
//! lists, and metadata that holds such a constant. Every old type is read before any is changed,
//! so a mapping may swap two address spaces.

mod constants;
pub(crate) mod layout;
mod plan;
mod types;

use self::plan::Plan;
use crate::ir::{Builder, Inst, Type, Value};
use crate::pass::Scope;
use crate::{Changed, Error, PassContext};

/// Moves every pointer of the module from its address space `n` to `mapping(n)`, from a module
/// pass. Casts that then do nothing are removed, and intrinsics are renamed after their types.
///
/// An identified struct that holds such a pointer is replaced by a new one, which takes its name.
/// The old one, which other modules of the context may still use, becomes `NAME.bad`.
///
/// # Errors
/// If the mapping gives a number that is no address space, or moves a pointer that one of LLVM's
/// intrinsics needs in a fixed space. The module is then unchanged.
///
/// # Panics
/// If `mapping` edits the module. Once a global has moved, so does any later edit of the pass.
pub fn map_address_spaces(cx: &PassContext<'_>, mapping: &dyn Fn(u32) -> u32) -> Result<Changed, Error> {
    cx.scope.begin_retyping();
    let plan = Plan::new(cx.module(), mapping);
    cx.scope.end_planning();
    Ok(plan?.apply(cx))
}

bridged! { impl Scope {
    fn begin_retyping(self) = jlir_scope_begin_retyping;
    fn end_planning(self) = jlir_scope_end_planning;
    fn note_moved_global(self) = jlir_scope_note_moved_global;
}}

bridged! { impl Value {
    fn set_type(self, ty: Type<'ir>) = jlir_value_set_type;
    /// A call's signature, or what a GEP indexes, an `alloca` allocates or a global points to.
    fn inner_type(self) -> Option<Type<'ir>> = jlir_value_inner_type;
}}

impl<'ir> Builder<'ir> {
    /// [`Builder::copy`] with another result type. The caller gives it operands that fit.
    #[track_caller]
    #[doc(hidden)]
    pub fn copy_as(self, inst: Inst<'ir>, ty: Type<'ir>) -> Inst<'ir> {
        self.try_copy(inst, Some(ty)).expect("the instruction was erased")
    }
}

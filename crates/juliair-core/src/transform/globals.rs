//! Creating and editing globals, and the constant expressions that refer to them.

use inkwell::llvm_sys::LLVMLinkage;

use crate::PassContext;
use crate::ffi::Plain;
use crate::ir::{Global, Inst, Kind, Metadata, Module, Type, Value};
use crate::pass::Scope;

/// What linking does when two modules have a flag of one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum FlagMerge {
    /// It fails unless they are equal.
    MustMatch = 1,
    /// It keeps the larger.
    Largest = 7,
}

impl Plain for FlagMerge {}

bridged! { impl Module {
    /// Adds a module flag, unless there is one of that name.
    #[doc(hidden)]
    pub fn add_flag(self, merge: FlagMerge, key: &str, flag: Metadata<'ir>) = jlir_module_add_flag;
    /// Adds an external alias. LLVM adds a number to a name that is taken.
    pub fn add_alias(self, name: &str, contents: Type<'ir>, aliasee: Global<'ir>) -> Global<'ir> = jlir_module_add_alias;
}}

bridged! { impl Global {
    /// Whether each thread has its own copy.
    pub fn is_thread_local(self) -> bool = jlir_global_is_thread_local;
    /// Gives each thread its own copy of a variable. It does nothing to any other global.
    pub fn make_thread_local(self) = jlir_global_make_thread_local;
    fn try_set_initializer(self, initial: Value<'ir>, constant: bool) -> bool = jlir_global_set_initializer;
    /// Puts a variable or a function in this section of the object file.
    #[doc(hidden)]
    pub fn set_section(self, name: &str) = jlir_global_set_section;
    /// Makes the global visible to the other objects of its library, and to nothing else.
    #[doc(hidden)]
    pub fn hide(self) = jlir_global_hide;
    /// Marks the global `dso_local`, unless it is `dllimport`.
    #[doc(hidden)]
    pub fn assume_local(self) = jlir_global_assume_local;
    /// Takes the linkage, visibility and storage class of `model`.
    #[doc(hidden)]
    pub fn link_like(self, model: Global<'ir>) = jlir_global_link_like;
    fn set_linkage(self, linkage: u32) = LLVMSetLinkage;
}}

impl<'ir> Global<'ir> {
    /// Gives a definition `internal` linkage.
    #[doc(hidden)]
    pub fn make_internal(self) {
        self.relink(LLVMLinkage::LLVMInternalLinkage);
    }

    /// Gives an array `appending` linkage, as LLVM's lists have.
    #[doc(hidden)]
    pub fn make_appending(self) {
        self.relink(LLVMLinkage::LLVMAppendingLinkage);
    }

    fn relink(self, linkage: LLVMLinkage) {
        // This tells the guard of the edit, which LLVM's C API would not.
        self.link_like(self);
        self.set_linkage(linkage as u32);
    }

    /// Gives a variable its initial value, and says whether it is `constant`.
    ///
    /// # Panics
    /// If this is not a variable, or `initial` is not a constant of its type.
    #[track_caller]
    pub fn set_initializer(self, initial: Value<'ir>, constant: bool) {
        assert!(self.try_set_initializer(initial, constant), "a variable is initialised by a constant of its type");
    }
}

bridged! { impl Value {
    /// A cast of a constant, if LLVM has such a constant expression.
    #[doc(hidden)]
    pub fn constant_cast(self, kind: Kind, to: Type<'ir>) -> Option<Value<'ir>> = jlir_constant_cast;
    /// An operation on two integer constants, if LLVM has such a constant expression.
    #[doc(hidden)]
    pub fn constant_binary(self, kind: Kind, right: Value<'ir>) -> Option<Value<'ir>> = jlir_constant_binary;
    /// Inserts the instruction that computes a constant expression, with the same operands.
    #[doc(hidden)]
    pub fn to_instruction(self, before: Inst<'ir>) -> Option<Inst<'ir>> = jlir_constant_to_instruction;
}}

bridged! { impl Scope {
    fn replace_global(self, old: Global<'ir>, new: Global<'ir>) -> bool = jlir_scope_replace_global;
}}

impl<'ir> PassContext<'ir> {
    /// Gives `new` the name of `old`, and erases `old`. Its uses become uses of `new` when the pass
    /// ends, since that frees the constants among them.
    ///
    /// # Panics
    /// If the two are one, or lie in different address spaces.
    #[track_caller]
    #[doc(hidden)]
    pub fn replace_global(&self, old: Global<'ir>, new: Global<'ir>) {
        assert!(self.scope.replace_global(old, new), "a global is replaced by another of its type");
        let name = old.name_bytes();
        self.erase_global(old);
        new.set_name(name);
    }
}

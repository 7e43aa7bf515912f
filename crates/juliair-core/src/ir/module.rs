//! Modules: their globals, their data layout, and the types of their context.

use super::{Function, Global, LlvmIntrinsic, Metadata, Type, Value};

handle! {
    /// A module.
    pub Module
}

/// The major version of the linked LLVM.
pub fn llvm_major_version() -> u32 {
    unsafe extern "C" {
        safe fn jlir_llvm_major_version() -> u32;
    }
    jlir_llvm_major_version()
}

bridged! { impl Module {
    /// The target triple; empty if the module has none.
    pub fn triple(self) -> &'ir str = jlir_module_triple;
    /// The text of `module asm`.
    pub fn assembly(self) => String = jlir_module_assembly;
    /// The data layout, as text.
    pub fn data_layout(self) => String = jlir_module_data_layout;
    /// Replaces the data layout, and says whether the text was a valid one.
    #[must_use]
    pub fn set_data_layout(self, description: &str) -> bool = jlir_module_set_data_layout;
    /// The global of any kind with this name.
    pub fn global(self, name: &str) -> Option<Global<'ir>> = jlir_module_global;
    /// The functions in order, declarations included.
    pub fn functions(self) => Vec<Function<'ir>> = jlir_module_functions;
    /// The functions, then the variables, aliases and indirect functions.
    pub fn globals(self) => Vec<Global<'ir>> = jlir_module_globals;
    fn try_add_function(self, name: &[u8], signature: Type<'ir>) -> Option<Function<'ir>> = jlir_module_add_function;
    /// Declares an external variable. LLVM adds a number to a name that is taken.
    pub fn add_variable(self, name: &str, contents: Type<'ir>) -> Global<'ir> = jlir_module_add_variable;
    /// The value of a module flag.
    pub fn flag(self, key: &str) -> Option<Metadata<'ir>> = jlir_module_flag;
    /// How many synchronisation scopes the context knows: 0 is `singlethread`, and 1 the system.
    pub fn sync_scope_count(self) -> u32 = jlir_module_sync_scope_count;
    fn declare_llvm_intrinsic(self, id: u32, overloads: &[Type<'ir>]) -> Option<Function<'ir>> = jlir_module_llvm_intrinsic;

    /// `void`.
    pub fn void_type(self) -> Type<'ir> = jlir_void_type;
    /// `float`.
    pub fn float_type(self) -> Type<'ir> = jlir_float_type;
    /// `double`.
    pub fn double_type(self) -> Type<'ir> = jlir_double_type;
    /// `token`.
    pub fn token_type(self) -> Type<'ir> = jlir_token_type;
    /// The integer of a width.
    pub fn int_type(self, bits: u32) -> Type<'ir> = jlir_int_type;
    /// The integer as wide as a pointer.
    pub fn size_type(self) -> Type<'ir> = jlir_size_type;
    /// The pointer into an address space.
    pub fn pointer_type(self, address_space: u32) -> Type<'ir> = jlir_pointer_type;
    /// The literal struct of some fields.
    pub fn struct_type(self, fields: &[Type<'ir>]) -> Type<'ir> = jlir_struct_type;

    /// The bytes in a pointer into an address space.
    pub fn pointer_size(self, address_space: u32) -> u32 = jlir_layout_pointer_size;
    /// The address space of the stack.
    pub fn alloca_address_space(self) -> u32 = jlir_layout_alloca_space;
    /// Whether the most significant byte comes first.
    pub fn is_big_endian(self) -> bool = jlir_layout_is_big_endian;
    /// The alignment that the ABI requires of a type.
    pub fn alignment_of(self, ty: Type<'ir>) -> u64 = jlir_layout_alignment;
    fn raw_store_size(self, ty: Type<'ir>) -> u64 = jlir_layout_store_size;
    fn raw_alloc_size(self, ty: Type<'ir>) -> u64 = jlir_layout_alloc_size;
    fn raw_field_offset(self, ty: Type<'ir>, index: u32) -> u64 = jlir_layout_field_offset;
}}

impl<'ir> Module<'ir> {
    /// The function with this name.
    #[inline]
    pub fn function(self, name: &str) -> Option<Function<'ir>> {
        self.global(name)?.as_function()
    }

    /// Declares an external function. LLVM adds a number to a name that is taken; to call one
    /// that may exist, use [`Declaration`](crate::julia::Declaration).
    ///
    /// # Panics
    /// If `signature` is not a function type.
    #[track_caller]
    pub fn add_function(self, name: impl AsRef<[u8]>, signature: Type<'ir>) -> Function<'ir> {
        self.try_add_function(name.as_ref(), signature).expect("a function needs a function type")
    }

    /// Declares one of LLVM's intrinsics; `None` unless `overloads` are just the types that it is overloaded on.
    pub fn llvm_intrinsic(self, intrinsic: LlvmIntrinsic, overloads: &[Type<'ir>]) -> Option<Function<'ir>> {
        self.declare_llvm_intrinsic(intrinsic.id()?, overloads)
    }

    /// An integer constant of a width.
    #[inline]
    pub fn int(self, bits: u32, number: i64) -> Value<'ir> {
        self.int_type(bits).constant(number)
    }

    /// The bytes that a store of a type writes, if that is fixed.
    #[inline]
    pub fn store_size(self, ty: Type<'ir>) -> Option<u64> {
        known(self.raw_store_size(ty))
    }

    /// The distance between values of a type in an array, if that is fixed.
    #[inline]
    pub fn alloc_size(self, ty: Type<'ir>) -> Option<u64> {
        known(self.raw_alloc_size(ty))
    }

    /// The offset of a struct's field.
    #[inline]
    pub fn field_offset(self, ty: Type<'ir>, index: u32) -> Option<u64> {
        known(self.raw_field_offset(ty, index))
    }
}

fn known(bytes: u64) -> Option<u64> {
    (bytes != u64::MAX).then_some(bytes)
}

//! What a front end on inkwell needs, and inkwell cannot do in safe code.

use std::marker::PhantomData;

use inkwell::builder::{Builder, BuilderError};
use inkwell::llvm_sys::core::{LLVMBuildCall2, LLVMGlobalGetValueType};
use inkwell::llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};
use inkwell::types::{AsTypeRef, FunctionType};
use inkwell::values::{AsValueRef, BasicValueEnum, FunctionValue, IntValue, PointerValue};

use crate::ffi::Slice;

/// A value of LLVM's `token` type, on which inkwell panics. Like inkwell's values, it dangles once
/// its instruction is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'ctx>(LLVMValueRef, PhantomData<BasicValueEnum<'ctx>>);

impl<'ctx> Token<'ctx> {
    /// Calls `function`, which returns a token. LLVM's verifier reports arguments that do not fit.
    ///
    /// # Errors
    /// If the builder has no position.
    pub fn from_call(
        builder: &Builder<'ctx>,
        function: FunctionValue<'ctx>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<Self, BuilderError> {
        let mut arguments: Vec<_> = arguments.iter().map(AsValueRef::as_value_ref).collect();
        Ok(Self(build_call(builder, function, &mut arguments)?, PhantomData))
    }

    /// Calls `function` with the token as its only argument.
    ///
    /// # Errors
    /// If the builder has no position.
    pub fn pass_to(self, builder: &Builder<'ctx>, function: FunctionValue<'ctx>) -> Result<(), BuilderError> {
        build_call(builder, function, &mut [self.0]).map(drop)
    }
}

fn build_call<'ctx>(
    builder: &Builder<'ctx>,
    function: FunctionValue<'ctx>,
    arguments: &mut [LLVMValueRef],
) -> Result<LLVMValueRef, BuilderError> {
    builder.get_insert_block().ok_or(BuilderError::UnsetPosition)?;
    let (callee, count) = (function.as_value_ref(), arguments.len() as u32);
    // SAFETY: the builder has a position, the values are live, and the signature is the callee's own.
    Ok(unsafe {
        let signature = LLVMGlobalGetValueType(callee);
        LLVMBuildCall2(builder.as_mut_ptr(), signature, callee, arguments.as_mut_ptr(), count, c"".as_ptr())
    })
}

/// Whether LLVM accepts `constraints` for inline assembly of this signature.
pub fn constraints_fit(signature: FunctionType<'_>, constraints: &str) -> bool {
    unsafe extern "C" {
        fn jlir_constraints_fit(signature: LLVMTypeRef, constraints: Slice<'_, u8>) -> bool;
    }
    // SAFETY: the type is a live function type, and the slice outlives the call.
    unsafe { jlir_constraints_fit(signature.as_type_ref(), Slice::new(constraints.as_bytes())) }
}

/// Adds a number of bytes to a pointer, with an `inbounds` GEP.
///
/// # Errors
/// If the builder has no position.
pub fn build_offset<'ctx>(
    builder: &Builder<'ctx>,
    pointer: PointerValue<'ctx>,
    bytes: IntValue<'ctx>,
) -> Result<PointerValue<'ctx>, BuilderError> {
    // SAFETY: LLVM crashes only on indices that do not fit the type, and any one index fits `i8`.
    unsafe { builder.build_in_bounds_gep(pointer.get_type().get_context().i8_type(), pointer, &[bytes], "") }
}

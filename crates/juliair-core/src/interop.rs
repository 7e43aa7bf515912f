//! What a front end on inkwell needs, and inkwell cannot do in safe code.

use std::marker::PhantomData;

use inkwell::AtomicOrdering;
use inkwell::builder::{Builder, BuilderError};
use inkwell::llvm_sys::core::{
    LLVMBuildAtomicRMW, LLVMBuildCall2, LLVMGetCalledFunctionType, LLVMGetReturnType, LLVMGetTypeContext,
    LLVMGetTypeKind, LLVMGlobalGetValueType,
};
use inkwell::llvm_sys::prelude::{LLVMBuilderRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMAtomicRMWBinOp, LLVMTypeKind};
use inkwell::module::Module;
use inkwell::types::{AsTypeRef, BasicType, BasicTypeEnum, FunctionType};
use inkwell::values::{AsValueRef, BasicValueEnum, CallSiteValue, FunctionValue, GlobalValue, IntValue, PointerValue};

use crate::ffi::{Returned, Slice};
use crate::{Error, ErrorKind};

unsafe extern "C" {
    fn jlir_interop_problem(
        builder: LLVMBuilderRef,
        module: LLVMModuleRef,
        operands: Slice<'_, LLVMValueRef>,
    ) -> Slice<'static, u8>;
    fn jlir_interop_arguments_fit(callee: LLVMValueRef, arguments: Slice<'_, LLVMValueRef>) -> bool;
    fn jlir_token_watch(token: LLVMValueRef) -> u64;
    safe fn jlir_token_find(number: u64) -> LLVMValueRef;
}

/// Checks that `builder` is in a function of `module`, and that an instruction there may have `operands`. inkwell's
/// lifetimes keep neither contexts nor modules apart, and LLVM does not check.
///
/// # Errors
/// [`ErrorKind::InvalidIr`] if not.
pub fn check_operands<'ctx>(
    builder: &Builder<'ctx>,
    module: &Module<'ctx>,
    operands: &[BasicValueEnum<'ctx>],
) -> Result<(), Error> {
    check(builder, Some(module), &operands.iter().map(AsValueRef::as_value_ref).collect::<Vec<_>>())
}

/// Checks that memory of `module` can hold values of a type.
///
/// # Errors
/// [`ErrorKind::InvalidIr`] if the type has no size, or is of another context.
pub fn check_type<'ctx>(module: &Module<'ctx>, ty: BasicTypeEnum<'ctx>) -> Result<(), Error> {
    // SAFETY: the type is live as long as its context.
    let context = unsafe { LLVMGetTypeContext(ty.as_type_ref()) };
    if context == module.get_context().raw() && ty.is_sized() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::InvalidIr, "a type has no size, or is of another LLVM context than the module")
        .with_remedy("make it with the module's context, and give an opaque struct its fields"))
}

fn check(builder: &Builder<'_>, module: Option<&Module<'_>>, operands: &[LLVMValueRef]) -> Result<(), Error> {
    builder.get_insert_block().ok_or(BuilderError::UnsetPosition)?;
    let module = module.map_or(std::ptr::null_mut(), Module::as_mut_ptr);
    // SAFETY: the builder has a block, and the values are as live as inkwell's handles to them.
    match <&str>::from_raw(unsafe { jlir_interop_problem(builder.as_mut_ptr(), module, Slice::new(operands)) }) {
        "" => Ok(()),
        problem => Err(Error::new(ErrorKind::InvalidIr, problem)
            .with_remedy("position the builder in the module, and give it values of that function")),
    }
}

/// A value of LLVM's `token` type, on which inkwell panics. Unlike inkwell's values, it knows when its instruction has
/// been deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'ctx>(u64, PhantomData<BasicValueEnum<'ctx>>);

impl<'ctx> Token<'ctx> {
    /// Calls `function`, which returns a token.
    ///
    /// # Errors
    /// As [`check_operands`], or if the function takes other arguments or returns no token.
    pub fn from_call(
        builder: &Builder<'ctx>,
        function: FunctionValue<'ctx>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<Self, Error> {
        // SAFETY: a function's type is live as long as its context.
        let result = unsafe { LLVMGetTypeKind(LLVMGetReturnType(function.get_type().as_type_ref())) };
        if result != LLVMTypeKind::LLVMTokenTypeKind {
            return Err(Error::new(ErrorKind::InvalidIr, "the function returns no token"));
        }
        let mut arguments: Vec<_> = arguments.iter().map(AsValueRef::as_value_ref).collect();
        let call = build_call(builder, function, &mut arguments)?;
        // SAFETY: the call has just been built.
        Ok(Self(unsafe { jlir_token_watch(call) }, PhantomData))
    }

    /// Calls `function` with the token as its only argument.
    ///
    /// # Errors
    /// As [`check_operands`], or if the function takes other arguments or the token was deleted.
    pub fn pass_to(self, builder: &Builder<'ctx>, function: FunctionValue<'ctx>) -> Result<(), Error> {
        let token = jlir_token_find(self.0);
        if token.is_null() {
            return Err(Error::new(ErrorKind::InvalidIr, "the instruction that made the token has been deleted")
                .with_remedy("use a token before any pass runs on its function"));
        }
        build_call(builder, function, &mut [token]).map(drop)
    }
}

fn build_call<'ctx>(
    builder: &Builder<'ctx>,
    function: FunctionValue<'ctx>,
    arguments: &mut [LLVMValueRef],
) -> Result<LLVMValueRef, Error> {
    let (callee, count) = (function.as_value_ref(), arguments.len() as u32);
    check(builder, None, &[callee])?;
    check(builder, None, arguments)?;
    // SAFETY: the values are live, and the callee is a function.
    if !unsafe { jlir_interop_arguments_fit(callee, Slice::new(arguments)) } {
        return Err(Error::new(ErrorKind::InvalidIr, "the arguments do not fit the function's signature"));
    }
    // SAFETY: the builder has a position, and the arguments fit the callee's own signature.
    Ok(unsafe {
        let signature = LLVMGlobalGetValueType(callee);
        LLVMBuildCall2(builder.as_mut_ptr(), signature, callee, arguments.as_mut_ptr(), count, c"".as_ptr())
    })
}

/// Whether a call is made with this signature, which is then of its context too.
pub fn has_signature(call: CallSiteValue<'_>, signature: FunctionType<'_>) -> bool {
    // SAFETY: the value is a call, and as live as inkwell's handle to it.
    unsafe { LLVMGetCalledFunctionType(call.as_value_ref()) == signature.as_type_ref() }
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
/// As [`check_operands`].
pub fn build_offset<'ctx>(
    builder: &Builder<'ctx>,
    pointer: PointerValue<'ctx>,
    bytes: IntValue<'ctx>,
) -> Result<PointerValue<'ctx>, Error> {
    check(builder, None, &[pointer.as_value_ref(), bytes.as_value_ref()])?;
    // SAFETY: LLVM crashes only on indices that do not fit the type, and any one index fits `i8`.
    Ok(unsafe { builder.build_in_bounds_gep(pointer.get_type().get_context().i8_type(), pointer, &[bytes], "") }?)
}

/// `atomicrmw xchg` of a pointer, which inkwell has only for integers. An ordering below monotonic is raised to that.
///
/// # Errors
/// As [`check_operands`].
pub fn build_exchange<'ctx>(
    builder: &Builder<'ctx>,
    address: PointerValue<'ctx>,
    value: PointerValue<'ctx>,
    ordering: AtomicOrdering,
) -> Result<PointerValue<'ctx>, Error> {
    let (address, value) = (address.as_value_ref(), value.as_value_ref());
    check(builder, None, &[address, value])?;
    let (operation, ordering) = (LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpXchg, ordering.max(AtomicOrdering::Monotonic));
    // SAFETY: the builder has a position, both operands are pointers, and so the result is one.
    Ok(unsafe {
        PointerValue::new(LLVMBuildAtomicRMW(builder.as_mut_ptr(), operation, address, value, ordering.into(), 0))
    })
}

/// The address of a global plus a number of bytes, as a constant.
pub fn constant_offset(global: GlobalValue<'_>, bytes: u64) -> PointerValue<'_> {
    let pointer = global.as_pointer_value();
    let context = pointer.get_type().get_context();
    // SAFETY: a global is a constant, and any one index fits `i8`.
    unsafe { pointer.const_gep(context.i8_type(), &[context.i64_type().const_int(bytes, false)]) }
}

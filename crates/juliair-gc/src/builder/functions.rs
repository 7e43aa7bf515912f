//! Functions and calls that pass the thread's state on, so that a front end need not.

use juliair_core::inkwell::module::Linkage;
use juliair_core::inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType};
use juliair_core::inkwell::values::{
    BasicValue, BasicValueEnum, CallSiteValue, FunctionValue, LLVMTailCallKind, PointerValue,
};
use juliair_core::interop::{check_operands, check_type};
use juliair_core::{Error, ErrorKind};

use super::emit::GcBuilder;
use crate::contract::conventions::{FAST, TAIL};

impl<'ctx> GcBuilder<'_, 'ctx> {
    /// The type of a function that takes the thread's state, and then `parameters`.
    ///
    /// # Errors
    /// If a type has no size, or is of another context.
    pub fn function_type(
        &self,
        parameters: &[BasicTypeEnum<'ctx>],
        result: Option<BasicTypeEnum<'ctx>>,
    ) -> Result<FunctionType<'ctx>, Error> {
        parameters.iter().chain(&result).try_for_each(|&ty| check_type(self.module, ty))?;
        let thread = BasicTypeEnum::from(self.pointer_type(0));
        let parameters: Vec<BasicMetadataTypeEnum<'ctx>> =
            [thread].iter().chain(parameters).map(|&ty| ty.into()).collect();
        Ok(result
            .map_or_else(|| self.context.void_type().fn_type(&parameters, false), |ty| ty.fn_type(&parameters, false)))
    }

    /// Adds a function of your language, with internal linkage. Only compiled code can call it: it has `tailcc`, or on
    /// WebAssembly, which lacks that, `fastcc`. `signature` is from [`GcBuilder::function_type`].
    ///
    /// # Panics
    /// If `signature` has no parameter, or is of another context.
    pub fn add_function(&self, name: &str, signature: FunctionType<'ctx>) -> FunctionValue<'ctx> {
        self.require_context(signature.get_context());
        let function = self.module.add_function(name, signature, Some(Linkage::Internal));
        function.set_call_conventions(self.own_convention());
        self.mark_thread_parameter(function, 0);
        function
    }

    /// The function of this name, which is declared if the module lacks it. It has C's convention and external linkage: it
    /// is one of the runtime's, or with a body, one that the runtime calls.
    ///
    /// # Panics
    /// As [`GcBuilder::add_function`].
    pub fn external_function(&self, name: &str, signature: FunctionType<'ctx>) -> FunctionValue<'ctx> {
        self.require_context(signature.get_context());
        let function =
            self.module.get_function(name).unwrap_or_else(|| self.module.add_function(name, signature, None));
        self.mark_thread_parameter(function, 0);
        function
    }

    /// Calls either kind of function with the thread's state and `arguments`. Returns the result, if it has one.
    ///
    /// # Errors
    /// Also if the arguments do not fit.
    pub fn call(
        &self,
        function: FunctionValue<'ctx>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<Option<BasicValueEnum<'ctx>>, Error> {
        let code = function.as_global_value().as_pointer_value();
        Ok(self
            .emit_call(function.get_type(), function.get_call_conventions(), code, arguments)?
            .try_as_basic_value()
            .basic())
    }

    /// [`GcBuilder::call`] of the address of a function from [`GcBuilder::add_function`].
    pub fn call_indirect(
        &self,
        signature: FunctionType<'ctx>,
        code: PointerValue<'ctx>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<Option<BasicValueEnum<'ctx>>, Error> {
        Ok(self.emit_call(signature, self.own_convention(), code, arguments)?.try_as_basic_value().basic())
    }

    /// Returns `result`. If the last instruction is a call from one function of your language to another that gives it, that
    /// becomes a guaranteed tail call, except on WebAssembly. It must not be passed the address of an `alloca`.
    pub fn return_by_jump(&self, result: Option<BasicValueEnum<'ctx>>) -> Result<(), Error> {
        check_operands(self.builder, self.module, result.as_slice())?;
        let last = self
            .builder
            .get_insert_block()
            .and_then(|block| Some((block.get_parent()?, block.get_last_instruction()?)));
        if let Some((function, last)) = last
            && let Ok(call) = CallSiteValue::try_from(last)
            && call.try_as_basic_value().basic() == result
            && [function.get_call_conventions(), call.get_call_convention()] == [TAIL; 2]
        {
            call.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindTail);
        }
        self.builder.build_return(result.as_ref().map(|value| value as &dyn BasicValue<'ctx>))?;
        Ok(())
    }

    fn own_convention(&self) -> u32 {
        if self.module.get_triple().as_str().to_bytes().starts_with(b"wasm") { FAST } else { TAIL }
    }

    pub(super) fn emit_call(
        &self,
        signature: FunctionType<'ctx>,
        convention: u32,
        code: PointerValue<'ctx>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<CallSiteValue<'ctx>, Error> {
        check_operands(self.builder, self.module, &[arguments, &[code.into()]].concat())?;
        let thread = BasicTypeEnum::from(self.pointer_type(0));
        let types = [thread].into_iter().chain(arguments.iter().map(BasicValueEnum::get_type));
        if !types.map(BasicMetadataTypeEnum::from).eq(signature.get_param_types()) {
            let signature = signature.print_to_string();
            let message =
                format!("the thread's state and these arguments do not fit `{}`", signature.to_string_lossy());
            return Err(Error::new(ErrorKind::InvalidIr, message)
                .with_remedy("pass one value for each parameter after the first"));
        }
        let handler = self.checked_handler()?;
        let arguments = [&[self.thread()?.into()], arguments].concat();
        let call = if let Some((block, handler)) = handler {
            let next = self.context.insert_basic_block_after(block, "returned");
            let call = self.builder.build_indirect_invoke(signature, code, &arguments, next, handler, "")?;
            self.builder.position_at_end(next);
            call
        } else {
            let arguments: Vec<_> = arguments.into_iter().map(Into::into).collect();
            self.builder.build_indirect_call(signature, code, &arguments, "")?
        };
        call.set_call_convention(convention);
        Ok(call)
    }
}

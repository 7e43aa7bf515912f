//! Calls of functions, closures, constructors and the runtime, and throwing errors.

use anyhow::{Result, bail, ensure};
use inkwell::types::FunctionType;
use inkwell::values::{
    BasicValue, BasicValueEnum, CallSiteValue, FunctionValue, IntValue, LLVMTailCallKind, PointerValue,
};
use pebble_runtime::Fault;

use super::{BUILT_INS, Body, Item, TAIL_CONVENTION, Value, add_attributes};
use crate::syntax::{Expression, Type};

impl<'s, 'ctx> Body<'_, 's, 'ctx> {
    pub(super) fn call(&self, callee: &'s Expression<'s>, arguments: &'s [Expression<'s>]) -> Result<Value<'s, 'ctx>> {
        if let &Expression::Name(name) = callee
            && self.look_up(name).is_none()
        {
            return self.call_by_name(name, arguments);
        }
        let closure = self.operand(callee)?;
        let Type::Closure(parameters, _) = &closure.ty else { bail!("`{}` cannot be called", closure.ty) };
        self.call_closure(&closure, &self.arguments(arguments, parameters)?)
    }

    fn call_by_name(&self, name: &'s str, arguments: &'s [Expression<'s>]) -> Result<Value<'s, 'ctx>> {
        match (self.unit.items.get(name), arguments) {
            (Some(Item::Record(fields)), _) => {
                let types: Vec<Type> = fields.iter().map(|field| field.ty.clone()).collect();
                Ok(Value::new(Type::Record(name), self.new_object(fields, &self.arguments(arguments, &types)?)?))
            }
            (Some(&Item::Function(function, code)), _) => {
                let arguments = self.arguments(arguments, &function.parameter_types())?;
                Ok(Value::new(function.result.clone(), self.call_function(code, &arguments)?))
            }
            _ if !BUILT_INS.contains(&name) => bail!("there is no function `{name}`"),
            (_, [argument]) => Ok(Value::new(Type::Int, self.built_in(name, self.operand(argument)?)?)),
            _ => bail!("`{name}` takes one argument"),
        }
    }

    fn arguments(&self, arguments: &'s [Expression<'s>], types: &[Type<'s>]) -> Result<Vec<BasicValueEnum<'ctx>>> {
        ensure!(arguments.len() == types.len(), "expected {} arguments, found {}", types.len(), arguments.len());
        arguments.iter().zip(types).map(|(argument, ty)| self.operand(argument)?.of_type(ty)).collect()
    }

    pub(super) fn call_closure(
        &self,
        closure: &Value<'s, 'ctx>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<Value<'s, 'ctx>> {
        let Type::Closure(parameters, result) = &closure.ty else { unreachable!("the caller has checked it") };
        let (signature, code) = (self.unit.closure_signature(parameters, result), self.code_of(closure)?);
        let arguments = [&[closure.ir], arguments].concat();
        Ok(Value::new((**result).clone(), self.call_code(signature, TAIL_CONVENTION, code, &arguments)?))
    }

    pub(super) fn call_function(
        &self,
        function: FunctionValue<'ctx>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let code = function.as_global_value().as_pointer_value();
        self.call_code(function.get_type(), function.get_call_conventions(), code, arguments)
    }

    /// Passes the thread's state before `arguments`. The result of a `void` function is 0.
    fn call_code(
        &self,
        signature: FunctionType<'ctx>,
        convention: u32,
        code: PointerValue<'ctx>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let arguments = [&[self.thread().into()], arguments].concat();
        let call = if let Some(handler) = self.handler {
            let [returned] = self.blocks(["returned"]);
            let call = self.at.build_indirect_invoke(signature, code, &arguments, returned, handler, "")?;
            self.at.position_at_end(returned);
            call
        } else {
            let arguments: Vec<_> = arguments.into_iter().map(Into::into).collect();
            self.at.build_indirect_call(signature, code, &arguments, "")?
        };
        call.set_call_convention(convention);
        Ok(call.try_as_basic_value().basic().unwrap_or_else(|| self.unit.number(0).into()))
    }

    /// Ends the block by returning `value`. A call of Pebble's that gives it becomes a jump, unless a `try` waits for its errors.
    pub(super) fn return_value(&self, value: &'s Expression<'s>) -> Result<()> {
        let is_jump = matches!(value, Expression::Call(..)) && self.handler.is_none();
        if is_jump {
            self.unit.heap.poll()?;
        }
        let result = self.expression(value)?.of_type(&self.result)?;
        let call = result.as_instruction_value().and_then(|inst| CallSiteValue::try_from(inst).ok());
        if let Some(call) = call.filter(|call| is_jump && call.get_call_convention() == TAIL_CONVENTION) {
            call.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindMustTail);
        }
        self.at.build_return(Some(&result))?;
        Ok(())
    }

    /// Calls a function of the runtime, which returns an integer or nothing.
    fn call_runtime(
        &self,
        name: &str,
        attributes: &[&str],
        has_result: bool,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let (context, mut types) = (self.unit.context, vec![self.thread().get_type().into()]);
        for argument in arguments {
            types.push(argument.get_type().into());
        }
        let signature = if has_result {
            context.i64_type().fn_type(&types, false)
        } else {
            context.void_type().fn_type(&types, false)
        };
        let function = self.unit.external(name, signature);
        add_attributes(function, attributes);
        self.call_function(function, arguments)
    }

    fn built_in(&self, name: &str, argument: Value<'s, 'ctx>) -> Result<BasicValueEnum<'ctx>> {
        match name {
            "len" => Ok(self.length(&argument)?.into()),
            "print" => self.call_runtime("pebble_print", &["nounwind"], false, &[argument.of_type(&Type::Int)?]),
            "join" => self.call_runtime("pebble_join", &["nounwind"], true, &[argument.of_type(&Type::Int)?]),
            _ => {
                let closure = argument.of_type(&Type::Closure(Vec::new(), Type::Int.into()))?;
                let entry = self.unit.spawned_entry().as_global_value().as_pointer_value();
                self.call_runtime("pebble_spawn", &["nounwind"], true, &[entry.into(), closure])
            }
        }
    }

    /// Ends the block with a function of the runtime that does not return.
    pub(super) fn leave_by(&self, name: &str, error: IntValue<'ctx>) -> Result<()> {
        self.call_runtime(name, &["cold", "noreturn"], false, &[error.into()])?;
        self.at.build_unreachable()?;
        Ok(())
    }

    pub(super) fn throw(&self, error: IntValue<'ctx>) -> Result<()> {
        self.leave_by("pebble_throw", error)
    }

    pub(super) fn throw_if(&self, condition: IntValue<'ctx>, fault: Fault) -> Result<()> {
        let [failed, passed] = self.blocks(["fault", ""]);
        self.at.build_conditional_branch(condition, failed, passed)?;
        self.at.position_at_end(failed);
        self.throw(self.unit.number(fault as i64))?;
        self.at.position_at_end(passed);
        Ok(())
    }
}

//! Branches, failures and helper functions.
//!
//! The builder is always in an open block. After a return or a failure, that is one which nothing leads to.

use anyhow::{Context as _, Result};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::types::{BasicTypeEnum, FunctionType};
use inkwell::values::{BasicValueEnum, FunctionValue, IntValue};

use super::{Emitter, Value};
use crate::heap;

impl<'ctx> Emitter<'_, 'ctx> {
    pub fn current_block(&self) -> BasicBlock<'ctx> {
        self.builder.get_insert_block().expect("the builder is in a block")
    }

    pub fn block(&self, name: &str) -> BasicBlock<'ctx> {
        self.context.append_basic_block(self.current_block().get_parent().expect("a block is in a function"), name)
    }

    pub fn choose(
        &self,
        condition: IntValue<'ctx>,
        then: impl FnOnce() -> Result<Value<'ctx>>,
        otherwise: impl FnOnce() -> Result<Value<'ctx>>,
    ) -> Result<Value<'ctx>> {
        let [yes, no, join] = ["then", "else", "join"].map(|name| self.block(name));
        self.builder.build_conditional_branch(condition, yes, no)?;
        self.join(join, &[self.arm(yes, then, join)?, self.arm(no, otherwise, join)?])
    }

    /// Emits `case` for each of `cases`, which is taken if `number` is among its numbers.
    pub fn switch<T>(
        &self,
        number: IntValue<'ctx>,
        cases: Vec<(Vec<u64>, T)>,
        case: impl Fn(T) -> Result<Value<'ctx>>,
        otherwise: impl FnOnce() -> Result<Value<'ctx>>,
    ) -> Result<Value<'ctx>> {
        let (start, default, join) = (self.current_block(), self.block("default"), self.block("join"));
        let (mut targets, mut arms) = (Vec::new(), Vec::new());
        for (numbers, payload) in cases {
            let block = self.block("case");
            targets.extend(numbers.into_iter().map(|number| (self.word(number), block)));
            arms.push(self.arm(block, || case(payload), join)?);
        }
        arms.push(self.arm(default, otherwise, join)?);
        self.builder.position_at_end(start);
        self.builder.build_switch(number, default, &targets)?;
        self.join(join, &arms)
    }

    fn arm(
        &self,
        block: BasicBlock<'ctx>,
        body: impl FnOnce() -> Result<Value<'ctx>>,
        join: BasicBlock<'ctx>,
    ) -> Result<(Value<'ctx>, BasicBlock<'ctx>)> {
        self.builder.position_at_end(block);
        let value = body()?;
        self.builder.build_unconditional_branch(join)?;
        Ok((value, self.current_block()))
    }

    fn join(&self, join: BasicBlock<'ctx>, arms: &[(Value<'ctx>, BasicBlock<'ctx>)]) -> Result<Value<'ctx>> {
        self.builder.position_at_end(join);
        let phi = self.builder.build_phi(self.gc.tracked_type(), "")?;
        for (value, block) in arms {
            phi.add_incoming(&[(value, *block)]);
        }
        Ok(phi.as_basic_value().into_pointer_value())
    }

    pub fn return_value(&self, value: Value<'ctx>) -> Result<()> {
        self.builder.build_return(Some(&value))?;
        self.builder.position_at_end(self.block("dead"));
        Ok(())
    }

    /// Says that this place is not reached. The result stands in for the value that it would have given.
    pub fn unreachable(&self) -> Result<Value<'ctx>> {
        self.builder.build_unreachable()?;
        self.builder.position_at_end(self.block("dead"));
        Ok(self.gc.tracked_type().get_poison())
    }

    /// Ends the program with a runtime error unless `condition` holds.
    pub fn require(&self, condition: IntValue<'ctx>, message: &str, line: IntValue<'ctx>) -> Result<()> {
        self.require_or(condition, "lox_fail", &[self.message(message)?.into(), line.into()])
    }

    /// Unless `condition` holds, calls a function of the runtime that does not return.
    pub fn require_or(
        &self,
        condition: IntValue<'ctx>,
        failure: &str,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Result<()> {
        if condition.get_zero_extended_constant() == Some(1) {
            return Ok(());
        }
        let [failed, passed] = ["failed", "passed"].map(|name| self.block(name));
        self.builder.build_conditional_branch(condition, passed, failed)?;
        self.builder.position_at_end(failed);
        let function = self.runtime_function(failure, arguments, None)?;
        self.mark(function, &["cold", "noreturn"]);
        self.gc.call(function, arguments)?;
        self.builder.build_unreachable()?;
        self.builder.position_at_end(passed);
        Ok(())
    }

    pub fn fail(&self, message: &str, line: IntValue<'ctx>) -> Result<Value<'ctx>> {
        self.require(self.context.bool_type().const_zero(), message, line)?;
        self.unreachable()
    }

    fn message(&self, text: &str) -> Result<Value<'ctx>> {
        let mut messages = self.messages.borrow_mut();
        if !messages.contains_key(text) {
            messages.insert(text.into(), self.gc.constant_bytes(heap::STRING, text.as_bytes())?);
        }
        Ok(messages[text])
    }

    /// Declares one of the functions in `runtime`, with the types of `arguments`.
    pub fn runtime_function(
        &self,
        name: &str,
        arguments: &[BasicValueEnum<'ctx>],
        result: Option<BasicTypeEnum<'ctx>>,
    ) -> Result<FunctionValue<'ctx>> {
        let parameters: Vec<_> = arguments.iter().map(BasicValueEnum::get_type).collect();
        let function = self.gc.external_function(name, self.gc.function_type(&parameters, result)?);
        self.mark(function, &["nounwind"]);
        heap::mark_if_leaf(&self.gc, name, function);
        Ok(function)
    }

    pub fn mark(&self, function: FunctionValue<'ctx>, attributes: &[&str]) {
        for name in attributes {
            let attribute = self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0);
            function.add_attribute(AttributeLoc::Function, attribute);
        }
    }

    pub fn add_function(&self, name: &str, signature: FunctionType<'ctx>) -> FunctionValue<'ctx> {
        let function = self.gc.add_function(name, signature);
        self.mark(function, &["nounwind"]);
        // Endless recursion must overflow the stack, and not become an endless loop.
        function
            .add_attribute(AttributeLoc::Function, self.context.create_string_attribute("disable-tail-calls", "true"));
        function
    }

    /// A function that many places share. On its first use, `body` emits it from its parameters.
    pub fn helper(
        &self,
        name: &str,
        parameters: &[BasicTypeEnum<'ctx>],
        body: impl FnOnce(&[BasicValueEnum<'ctx>]) -> Result<Value<'ctx>>,
    ) -> Result<FunctionValue<'ctx>> {
        if let Some(function) = self.module.get_function(name) {
            return Ok(function);
        }
        let function = self.add_function(name, self.gc.function_type(parameters, Some(self.gc.tracked_type().into()))?);
        let caller = self.current_block();
        self.builder.position_at_end(self.context.append_basic_block(function, "entry"));
        let result = body(&function.get_params()[1..])?;
        self.builder.build_return(Some(&result))?;
        self.builder.position_at_end(caller);
        Ok(function)
    }

    /// Calls a [helper](Self::helper) that is too rare or too large to inline.
    pub fn out_of_line(
        &self,
        name: &str,
        arguments: &[BasicValueEnum<'ctx>],
        body: impl FnOnce(&[BasicValueEnum<'ctx>]) -> Result<Value<'ctx>>,
    ) -> Result<Value<'ctx>> {
        let parameters: Vec<_> = arguments.iter().map(BasicValueEnum::get_type).collect();
        let function = self.helper(name, &parameters, body)?;
        self.mark(function, &["noinline"]);
        self.call(function, arguments)
    }

    pub fn call(&self, function: FunctionValue<'ctx>, arguments: &[BasicValueEnum<'ctx>]) -> Result<Value<'ctx>> {
        Ok(self.gc.call(function, arguments)?.context("the function has no result")?.into_pointer_value())
    }
}

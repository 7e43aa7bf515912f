//! Calls of functions, classes and bound methods, whether the callee is known or not.

use anyhow::{Context as _, Result};
use inkwell::intrinsics::Intrinsic;
use inkwell::types::FunctionType;
use inkwell::values::{BasicValue, BasicValueEnum, IntValue};
use inkwell::{AddressSpace, IntPredicate};
use juliair_heap::{Field, Thread};

use super::{Emitter, Value};
use crate::heap::{self, tag};
use crate::syntax::ast::{ClassId, FunctionId};

/// A call, but for its callee.
#[derive(Clone, Copy)]
pub struct Site<'v, 'ctx> {
    pub arguments: &'v [Value<'ctx>],
    pub line: IntValue<'ctx>,
}

impl<'ctx> Site<'_, 'ctx> {
    fn operands(self, closure: Value<'ctx>, this: Option<Value<'ctx>>) -> Vec<BasicValueEnum<'ctx>> {
        [closure].iter().chain(&this).chain(self.arguments).map(|&value| value.into()).collect()
    }
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// The type of a function that takes so many values.
    pub fn signature(&self, values: usize) -> Result<FunctionType<'ctx>> {
        let value = self.gc.tracked_type().into();
        Ok(self.gc.function_type(&vec![value; values], Some(value))?)
    }

    /// Fails if the stack is used up. LLVM keeps one such check of the many in a function.
    pub fn check_stack(&self, line: IntValue<'ctx>) -> Result<()> {
        let pointer = self.context.ptr_type(AddressSpace::default());
        let intrinsic = Intrinsic::find("llvm.addressofreturnaddress")
            .and_then(|intrinsic| intrinsic.get_declaration(self.module, &[pointer.into()]))
            .context("LLVM lacks an intrinsic")?;
        let here =
            self.builder.build_call(intrinsic, &[], "")?.try_as_basic_value().unwrap_basic().into_pointer_value();
        let limit = self.builder.build_load(pointer, self.gc.thread_word(Thread::FIRST_OWN_WORD)?, "")?;
        let load = limit.as_instruction_value().context("a load is an instruction")?;
        load.set_metadata(self.context.metadata_node(&[]), self.context.get_kind_id("invariant.load"))?;
        let has_room = self.builder.build_int_compare(IntPredicate::UGT, here, limit.into_pointer_value(), "")?;
        self.require(has_room, "Stack overflow.", line)
    }

    /// Calls any value. A closure is called in place, and all else by a helper for this number of arguments.
    pub fn call_value(&self, callee: Value<'ctx>, site: Site<'_, 'ctx>) -> Result<Value<'ctx>> {
        let is_closure = self.gc.has_word_tag(callee, tag::CLOSURE)?;
        let call_other = || {
            let mut operands = site.operands(callee, None);
            operands.insert(0, site.line.into());
            self.out_of_line(&format!("call.{}", site.arguments.len()), &operands, |parameters| {
                let values: Vec<_> = parameters[1..].iter().map(|value| value.into_pointer_value()).collect();
                self.call_other(values[0], Site { arguments: &values[1..], line: parameters[0].into_int_value() })
            })
        };
        self.choose(is_closure, || self.call_closure(callee, None, site), call_other)
    }

    fn call_other(&self, callee: Value<'ctx>, site: Site<'_, 'ctx>) -> Result<Value<'ctx>> {
        let call_bound = || {
            let this = self.load_immutable(callee, heap::BOUND_RECEIVER)?;
            self.call_closure(self.load_immutable(callee, heap::BOUND_CLOSURE)?, Some(this), site)
        };
        let construct = || {
            self.require(self.gc.has_word_tag(callee, tag::CLASS)?, "Can only call functions and classes.", site.line)?;
            let instance = self.call_code(callee, heap::CLASS_ALLOCATOR, &[callee.into()])?;
            self.initialize(callee, instance, site)
        };
        self.choose(self.gc.has_word_tag(callee, tag::BOUND_METHOD)?, call_bound, construct)
    }

    pub fn call_closure(
        &self,
        closure: Value<'ctx>,
        this: Option<Value<'ctx>>,
        site: Site<'_, 'ctx>,
    ) -> Result<Value<'ctx>> {
        self.check_arity(
            self.gc.load_immutable(self.gc.word_type(), closure, heap::CLOSURE_ARITY)?.into_int_value(),
            site,
        )?;
        self.call_code(closure, heap::CLOSURE_CODE, &site.operands(closure, this))
    }

    fn call_code(&self, object: Value<'ctx>, field: Field, operands: &[BasicValueEnum<'ctx>]) -> Result<Value<'ctx>> {
        let code = self.gc.load_immutable(self.context.ptr_type(AddressSpace::default()), object, field)?;
        let result = self.gc.call_indirect(self.signature(operands.len())?, code.into_pointer_value(), operands)?;
        Ok(result.context("the code has no result")?.into_pointer_value())
    }

    /// Calls a known function directly. Its closure is fetched only if it has captured something.
    pub fn call_known(
        &self,
        function: FunctionId,
        closure: impl FnOnce() -> Result<Value<'ctx>>,
        this: Option<Value<'ctx>>,
        site: Site<'_, 'ctx>,
    ) -> Result<Value<'ctx>> {
        let arity = self.program.functions[function.0].parameters.len();
        if arity != site.arguments.len() {
            self.check_arity(self.number(arity), site)?;
            return self.unreachable();
        }
        let closure = if self.bindings.frames[function.0].captures.is_empty() { self.nil()? } else { closure()? };
        self.call(self.functions[function.0], &site.operands(closure, this))
    }

    /// Calls a class whose declaration is known.
    pub fn construct(&self, id: ClassId, class: Value<'ctx>, site: Site<'_, 'ctx>) -> Result<Value<'ctx>> {
        let instance = self.allocate_instance(id, class)?;
        let shape = &self.classes.shapes[id.0];
        match shape.methods.get("init") {
            Some(&init) => self.call_known(init, || self.find_method(class, "init"), Some(instance), site),
            None if shape.is_open => self.initialize(class, instance, site),
            None => self.check_arity(self.number(0), site).map(|()| instance),
        }
    }

    fn initialize(&self, class: Value<'ctx>, instance: Value<'ctx>, site: Site<'_, 'ctx>) -> Result<Value<'ctx>> {
        let init = self.find_method(class, "init")?;
        let without_init = || self.check_arity(self.number(0), site).map(|()| instance);
        self.choose(self.is_present(init)?, || self.call_closure(init, Some(instance), site), without_init)
    }

    fn check_arity(&self, arity: IntValue<'ctx>, site: Site<'_, 'ctx>) -> Result<()> {
        let given = self.number(site.arguments.len());
        let fits = self.builder.build_int_compare(IntPredicate::EQ, arity, given, "")?;
        self.require_or(fits, "lox_fail_arity", &[arity.into(), given.into(), site.line.into()])
    }
}

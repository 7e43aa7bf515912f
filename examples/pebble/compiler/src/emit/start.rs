//! The code at the bottom of each thread's stack, and C's `main`.

use anyhow::{Result, bail, ensure};
use inkwell::values::{BasicValueEnum, FunctionValue};

use super::{Body, Item, Unit, Value};
use crate::syntax::Type;

const C_CONVENTION: u32 = 0;

impl<'s, 'ctx> Unit<'s, 'ctx> {
    pub(super) fn start(&self) -> Result<()> {
        let Some(&Item::Function(main, code)) = self.items.get("main") else { bail!("there is no function `main`") };
        ensure!(
            main.parameter_types() == [Type::Int] && main.result == Type::Int,
            "`main` must take and return an int"
        );
        let first_entry = self.entry("entry.first");
        self.fill_entry(first_entry, |body, [_, argument]| body.call_function(code, &[argument]))?;
        self.fill_entry(self.spawned_entry(), |body, [closure, _]| {
            Ok(body.call_closure(&Value::new(Type::Closure(Vec::new(), Type::Int.into()), closure), &[])?.ir)
        })?;

        let (int, pointer) = (self.context.i32_type(), self.pointer_type());
        let start = self.external("pebble_start", int.fn_type(&[int.into(), pointer.into(), pointer.into()], false));
        let c_main = self.module.add_function("main", int.fn_type(&[int.into(), pointer.into()], false), None);
        self.at.position_at_end(self.context.append_basic_block(c_main, ""));
        let mut arguments: Vec<_> = c_main.get_param_iter().map(Into::into).collect();
        arguments.push(first_entry.as_global_value().as_pointer_value().into());
        self.at.build_return(Some(&self.at.build_call(start, &arguments, "")?.try_as_basic_value().unwrap_basic()))?;
        Ok(())
    }

    pub(super) fn spawned_entry(&self) -> FunctionValue<'ctx> {
        self.entry("entry.spawned")
    }

    /// The runtime calls an entry with a closure and an integer.
    fn entry(&self, name: &str) -> FunctionValue<'ctx> {
        let declared = self.module.get_function(&format!("pebble.{name}"));
        let entry =
            declared.unwrap_or_else(|| self.add_function(name, self.closure_signature(&[Type::Int], &Type::Int)));
        entry.set_call_conventions(C_CONVENTION);
        entry
    }

    /// No error unwinds out of an entry, into the runtime.
    fn fill_entry(
        &self,
        entry: FunctionValue<'ctx>,
        work: impl FnOnce(&Body<'_, 's, 'ctx>, [BasicValueEnum<'ctx>; 2]) -> Result<BasicValueEnum<'ctx>>,
    ) -> Result<()> {
        let (mut body, arguments) = (Body::new(self, entry)?, entry.get_params());
        self.heap.start_thread()?;
        let error = body.catching(|body| {
            self.at.build_return(Some(&work(body, [arguments[1], arguments[2]])?))?;
            Ok(())
        })?;
        body.leave_by("pebble_uncaught", error)
    }
}

//! Statements, and catching errors.

use anyhow::{Context, Result, bail, ensure};
use inkwell::values::IntValue;
use juliair_heap::Thread;
use pebble_runtime::ERROR_WORD;

use super::{Body, Place, Value, WORD};
use crate::syntax::{Block, Statement, Type};

impl<'s, 'ctx> Body<'_, 's, 'ctx> {
    pub(super) fn block(&mut self, block: &'s Block<'s>) -> Result<()> {
        let outer_names = self.names.len();
        for (line, statement) in block {
            match self.statement(statement) {
                // Only the innermost statement names its line.
                Err(error) if error.chain().len() == 1 => return Err(error).context(format!("line {line}")),
                other => other?,
            }
        }
        self.names.truncate(outer_names);
        Ok(())
    }

    fn statement(&mut self, statement: &'s Statement<'s>) -> Result<()> {
        let at = self.at;
        match statement {
            Statement::Let(name, ty, value) => {
                let value = self.expression(value)?;
                let ty = ty.clone().unwrap_or_else(|| value.ty.clone());
                ensure!(ty != Type::Nil, "`{name}` needs a type: write `let {name}: T = nil`");
                self.unit.check_type(&ty)?;
                self.declare(name, Value { ir: value.of_type(&ty)?, ty })?;
            }
            Statement::Assign(target, value) => {
                let (ty, place) = self.place(target)?;
                let value = self.expression(value)?.of_type(&ty)?;
                match place {
                    Place::Variable(variable) => _ = at.build_store(variable, value)?,
                    Place::Slot(slot) if slot.is_mutable => self.unit.heap.store(slot, value)?,
                    Place::Slot(_) => bail!("a captured variable, or a field without `var`, cannot change"),
                }
            }
            Statement::If(condition, then, otherwise) => {
                let [yes, no, done] = self.blocks(["then", "else", "end_if"]);
                at.build_conditional_branch(self.condition(condition)?, yes, no)?;
                for (start, block) in [(yes, then), (no, otherwise)] {
                    at.position_at_end(start);
                    self.block(block)?;
                    self.go_on_in(done)?;
                }
            }
            Statement::While(condition, body) => {
                let [test, again, done] = self.blocks(["while", "do", "end_while"]);
                self.go_on_in(test)?;
                at.build_conditional_branch(self.condition(condition)?, again, done)?;
                at.position_at_end(again);
                self.block(body)?;
                self.unit.heap.poll()?;
                at.build_unconditional_branch(test)?;
                at.position_at_end(done);
            }
            Statement::Try(body, name, handler) => {
                let [done] = self.blocks(["end_try"]);
                let error = self.catching(|it| it.block(body).and_then(|()| it.go_on_in(done)))?;
                self.declare(name, Value::new(Type::Int, error))?;
                self.block(handler)?;
                self.names.pop();
                self.go_on_in(done)?;
            }
            Statement::Throw(error) => {
                let error = self.integer(error)?;
                self.throw(error)?;
                at.position_at_end(self.blocks(["unreachable"])[0]);
            }
            Statement::Return(value) => {
                self.return_value(value)?;
                at.position_at_end(self.blocks(["unreachable"])[0]);
            }
            Statement::Evaluate(expression) => _ = self.expression(expression)?,
        }
        Ok(())
    }

    /// Emits `body`, which must end its block, then moves to where an error in it lands. Returns the error.
    pub(super) fn catching(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<IntValue<'ctx>> {
        let (unit, at, [pad]) = (self.unit, self.at, self.blocks(["catch"]));
        let outer = self.handler.replace(pad);
        body(self)?;
        self.handler = outer;

        at.position_at_end(pad);
        let (pointer, selector) = (unit.pointer_type(), unit.context.i32_type());
        let personality = unit.external("__gxx_personality_v0", selector.fn_type(&[], true));
        let caught = unit.context.struct_type(&[pointer.into(), selector.into()], false);
        at.build_landing_pad(caught, personality, &[pointer.const_null().into()], false, "")?;
        let offset = unit.number(((Thread::FIRST_OWN_WORD + ERROR_WORD) * WORD) as i64);
        // SAFETY: one integer index is valid for `i8`.
        let error = unsafe { at.build_gep(unit.context.i8_type(), self.thread(), &[offset], "")? };
        Ok(at.build_load(unit.context.i64_type(), error, "error")?.into_int_value())
    }
}

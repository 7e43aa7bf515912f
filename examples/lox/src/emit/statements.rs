//! The body of a function, and its statements.

use std::collections::BTreeMap;
use std::ops::Deref;

use anyhow::Result;
use inkwell::basic_block::BasicBlock;
use inkwell::values::PointerValue;

use super::{Emitter, Value};
use crate::analysis::{Storage, VariableId};
use crate::syntax::ast::{Expression, FunctionId, Role, Statement};

/// An [`Emitter`] inside one function.
pub(super) struct Body<'e, 'a, 'ctx> {
    emitter: &'e Emitter<'a, 'ctx>,
    pub id: FunctionId,
    pub closure: Value<'ctx>,
    pub locals: BTreeMap<VariableId, PointerValue<'ctx>>,
}

impl<'a, 'ctx> Deref for Body<'_, 'a, 'ctx> {
    type Target = Emitter<'a, 'ctx>;

    fn deref(&self) -> &Self::Target {
        self.emitter
    }
}

impl<'e, 'a, 'ctx> Body<'e, 'a, 'ctx> {
    pub fn emit(emitter: &'e Emitter<'a, 'ctx>, id: FunctionId) -> Result<()> {
        let (function, code) = (&emitter.program.functions[id.0], emitter.functions[id.0]);
        emitter.builder.position_at_end(emitter.context.append_basic_block(code, "entry"));
        // The first parameter is the thread.
        let values: Vec<_> = code.get_param_iter().skip(1).map(|value| value.into_pointer_value()).collect();
        let mut body = Self { emitter, id, closure: values[0], locals: BTreeMap::new() };
        body.add_locals()?;
        for (&name, &value) in function.this.iter().chain(&function.parameters).zip(&values[1..]) {
            body.declare(name, value)?;
        }
        body.statements(&function.body)?;
        body.builder.build_return(Some(&body.default_result()?))?;
        Ok(())
    }

    fn add_locals(&mut self) -> Result<()> {
        for &id in &self.emitter.bindings.frames[self.id.0].owned {
            let variable = &self.emitter.bindings.variables[id.0];
            if variable.storage() != Storage::Global {
                let address = self.builder.build_alloca(self.gc.tracked_type(), variable.name)?;
                if variable.is_global {
                    self.builder.build_store(address, self.absent()?)?;
                }
                self.locals.insert(id, address);
            }
        }
        Ok(())
    }

    fn default_result(&self) -> Result<Value<'ctx>> {
        let function = &self.program.functions[self.id.0];
        match function.this {
            Some(this) if function.role == Role::Initializer => self.read(this),
            _ => self.nil(),
        }
    }

    fn statements(&self, statements: &[Statement<'a>]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&self, statement: &Statement<'a>) -> Result<()> {
        match statement {
            Statement::Expression(expression) => self.expression(expression).map(drop),
            Statement::Print(value) => {
                let arguments = [self.expression(value)?.into()];
                self.gc.call(self.runtime_function("lox_print", &arguments, None)?, &arguments)?;
                Ok(())
            }
            Statement::Var(name, value) => self.declare(*name, self.expression(value)?),
            Statement::Function(name, function) => self.declare_function(*name, *function),
            Statement::Class(class) => self.declare_class(*class),
            Statement::Block(statements) => self.statements(statements),
            Statement::If { condition, then, otherwise } => {
                let [yes, no, end] = ["then", "else", "end"].map(|name| self.block(name));
                self.branch(condition, yes, no)?;
                self.fill(yes, Some(then), end)?;
                self.fill(no, otherwise.as_deref(), end)?;
                self.builder.position_at_end(end);
                Ok(())
            }
            Statement::While { condition, body } => {
                let [test, turn, end] = ["while", "do", "end"].map(|name| self.block(name));
                self.builder.build_unconditional_branch(test)?;
                self.builder.position_at_end(test);
                self.branch(condition, turn, end)?;
                self.fill(turn, Some(body), test)?;
                self.builder.position_at_end(end);
                Ok(())
            }
            Statement::Return(_, Some(value)) => self.return_value(self.expression(value)?),
            Statement::Return(_, None) => self.return_value(self.default_result()?),
        }
    }

    fn branch(&self, condition: &Expression<'a>, yes: BasicBlock<'ctx>, no: BasicBlock<'ctx>) -> Result<()> {
        self.builder.build_conditional_branch(self.is_falsey(self.expression(condition)?)?, no, yes)?;
        Ok(())
    }

    fn fill(&self, block: BasicBlock<'ctx>, statement: Option<&Statement<'a>>, next: BasicBlock<'ctx>) -> Result<()> {
        self.builder.position_at_end(block);
        if let Some(statement) = statement {
            self.statement(statement)?;
        }
        self.builder.build_unconditional_branch(next)?;
        Ok(())
    }
}

//! Declares, reads and assigns variables, wherever they are stored.

use anyhow::{Context as _, Result};
use inkwell::values::PointerValue;

use super::{Body, Value};
use crate::analysis::{Storage, VariableId};
use crate::heap;
use crate::syntax::ast::Name;

impl<'ctx> Body<'_, '_, 'ctx> {
    /// Runs a declaration. Each run makes a variable of its own, and so a new cell.
    pub fn declare(&self, name: Name, value: Value<'ctx>) -> Result<()> {
        let variable = self.bindings.of(name).variable;
        let mut content = value;
        if self.storage(variable) == Storage::Cell {
            content = self.gc.allocate_object(heap::CELL)?;
            self.gc.store(content, heap::CELL_VALUE, value)?;
        }
        self.builder.build_store(self.address(variable).context("a declaration has a place")?, content)?;
        Ok(())
    }

    pub fn read(&self, name: Name) -> Result<Value<'ctx>> {
        let binding = self.bindings.of(name);
        let content = self.content(binding.variable)?;
        if binding.may_be_undefined {
            let message = format!("Undefined variable '{}'.", name.token.text);
            self.require(self.is_present(content)?, &message, self.number(name.token.line))?;
        }
        if self.storage(binding.variable) == Storage::Cell { self.load(content, heap::CELL_VALUE) } else { Ok(content) }
    }

    pub fn assign(&self, name: Name, value: Value<'ctx>) -> Result<()> {
        let binding = self.bindings.of(name);
        if binding.may_be_undefined {
            self.read(name)?;
        }
        if self.storage(binding.variable) == Storage::Cell {
            self.gc.store(self.content(binding.variable)?, heap::CELL_VALUE, value)?;
        } else {
            self.builder.build_store(self.address(binding.variable).context("a copy is never assigned")?, value)?;
        }
        Ok(())
    }

    /// What a closure captures of a variable: its cell if it has one, and otherwise its value.
    pub fn content(&self, variable: VariableId) -> Result<Value<'ctx>> {
        if let Some(address) = self.address(variable) {
            return self.load_variable(address);
        }
        let captures = &self.bindings.frames[self.id.0].captures;
        let index = captures.iter().position(|&capture| capture == variable).context("the variable is captured")?;
        self.load_immutable(self.closure, heap::closure(self.id, captures.len()).reference(index))
    }

    fn address(&self, variable: VariableId) -> Option<PointerValue<'ctx>> {
        self.locals.get(&variable).or(self.globals.get(&variable)).copied()
    }

    pub fn storage(&self, variable: VariableId) -> Storage {
        self.bindings.variables[variable.0].storage()
    }
}

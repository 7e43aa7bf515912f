//! Makes closures and classes.
//!
//! Either may be captured by what it holds. So it is allocated, then given its name, and only then filled.

use anyhow::Result;

use super::{Body, Value};
use crate::heap::{self, tag};
use crate::syntax::ast::{ClassId, FunctionId, Name};

impl<'ctx> Body<'_, '_, 'ctx> {
    pub fn declare_function(&self, name: Name, function: FunctionId) -> Result<()> {
        let closure = self.allocate_closure(function)?;
        self.declare(name, closure)?;
        self.capture(function, closure)
    }

    fn allocate_closure(&self, function: FunctionId) -> Result<Value<'ctx>> {
        let closure =
            self.gc.allocate_object(heap::closure(function, self.bindings.frames[function.0].captures.len()))?;
        self.gc.store(closure, heap::CLOSURE_CODE, self.functions[function.0].as_global_value())?;
        self.gc.store(
            closure,
            heap::CLOSURE_ARITY,
            self.number(self.program.functions[function.0].parameters.len()),
        )?;
        Ok(closure)
    }

    fn capture(&self, function: FunctionId, closure: Value<'ctx>) -> Result<()> {
        let captures = &self.bindings.frames[function.0].captures;
        for (index, &variable) in captures.iter().enumerate() {
            self.gc.store(
                closure,
                heap::closure(function, captures.len()).reference(index),
                self.content(variable)?,
            )?;
        }
        Ok(())
    }

    pub fn declare_class(&self, id: ClassId) -> Result<()> {
        let declaration = &self.program.classes[id.0];
        let class = self.allocate_class(id)?;
        let (count, table) = (self.classes.selectors.len() as u64, self.gc.element_offset(heap::ANY_CLASS, 0)?);
        if let Some(superclass) = declaration.superclass {
            let (value, line) = (self.read(superclass.name)?, self.number(superclass.name.token.line));
            self.require(self.gc.has_word_tag(value, tag::CLASS)?, "Superclass must be a class.", line)?;
            self.gc.copy_references(class, table, value, table, count)?;
            self.declare(superclass.variable, value)?;
        } else {
            self.gc.fill_references(class, table, self.absent()?, count)?;
        }
        self.declare(declaration.name, class)?;
        for &method in &declaration.methods {
            let closure = self.allocate_closure(method)?;
            self.capture(method, closure)?;
            let selector = self.classes.selectors[self.program.functions[method.0].name];
            self.gc.store(class, self.gc.element_offset(heap::ANY_CLASS, selector as u64)?, closure)?;
        }
        Ok(())
    }

    fn allocate_class(&self, id: ClassId) -> Result<Value<'ctx>> {
        let allocator = self.helper(&format!("new.{}", id.0), &[self.gc.tracked_type().into()], |parameters| {
            self.allocate_instance(id, parameters[0].into_pointer_value())
        })?;
        let class = self.gc.allocate_array(heap::class(id), self.classes.selectors.len() as u64)?;
        self.gc.store(class, heap::CLASS_ALLOCATOR, allocator.as_global_value())?;
        Ok(class)
    }
}

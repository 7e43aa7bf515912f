//! From the syntax tree to LLVM's IR.
//!
//! Every value of Lox is one word of `GcBuilder::tracked_type`. A function takes its closure, then `this` if it is a
//! method, and then its arguments. [`Emitter`] has the operations on values, and [`Body`] walks the tree of one function.

mod calls;
mod control;
mod declarations;
mod expressions;
mod fields;
mod methods;
mod operators;
mod statements;
mod values;
mod variables;

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::values::{FunctionValue, PointerValue};
use juliair_gc::{GcBuilder, Runtime};

use self::statements::Body;
use crate::analysis::{Bindings, Classes, Storage, VariableId};
use crate::syntax::ast::{FunctionId, Program};
use crate::{heap, runtime};

/// A value of Lox.
type Value<'ctx> = PointerValue<'ctx>;

/// What all the functions of a module share.
struct Emitter<'a, 'ctx> {
    context: &'ctx Context,
    module: &'a Module<'ctx>,
    builder: &'a Builder<'ctx>,
    gc: GcBuilder<'a, 'ctx>,
    program: &'a Program<'a>,
    bindings: &'a Bindings<'a>,
    classes: Classes<'a>,
    functions: Vec<FunctionValue<'ctx>>,
    globals: BTreeMap<VariableId, PointerValue<'ctx>>,
    /// The global that holds each string literal, once the entry has interned it.
    literals: RefCell<BTreeMap<&'a str, PointerValue<'ctx>>>,
    messages: RefCell<BTreeMap<String, Value<'ctx>>>,
}

pub fn emit<'ctx>(
    context: &'ctx Context,
    module: &Module<'ctx>,
    collector: &Runtime,
    program: &Program,
    bindings: &Bindings,
) -> Result<()> {
    let builder = context.create_builder();
    let mut emitter = Emitter {
        context,
        module,
        builder: &builder,
        gc: GcBuilder::new(collector, module, &builder)?,
        program,
        bindings,
        classes: Classes::new(program, bindings),
        functions: Vec::new(),
        globals: BTreeMap::new(),
        literals: RefCell::default(),
        messages: RefCell::default(),
    };
    emitter.declare()?;
    for index in 0..program.functions.len() {
        Body::emit(&emitter, FunctionId(index))?;
    }
    emitter.entry()
}

impl Emitter<'_, '_> {
    fn declare(&mut self) -> Result<()> {
        for function in &self.program.functions {
            let signature = self.signature(1 + usize::from(function.this.is_some()) + function.parameters.len())?;
            self.functions.push(self.add_function(&format!("fun.{}", function.name), signature));
        }
        for (index, variable) in self.bindings.variables.iter().enumerate() {
            if variable.storage() == Storage::Global {
                let global = heap::add_global(&self.gc, &format!("var.{}", variable.name))?;
                self.globals.insert(VariableId(index), global);
            }
        }
        Ok(())
    }

    /// The function that Rust calls. It interns the literals and runs the script.
    fn entry(&self) -> Result<()> {
        let entry = self.gc.external_function(runtime::ENTRY, self.gc.function_type(&[], None)?);
        self.builder.position_at_end(self.context.append_basic_block(entry, "entry"));
        for (text, &global) in self.literals.borrow().iter() {
            let bytes = self.gc.constant_bytes(heap::STRING, text.as_bytes())?;
            self.builder.build_store(global, self.string_from("lox_intern", &[bytes.into()])?)?;
        }
        self.call(self.functions[self.program.script().0], &[self.nil()?.into()])?;
        self.builder.build_return(None)?;
        Ok(())
    }
}

//! Checks types and emits LLVM IR, in one walk. Nothing here thinks about which objects are live.

mod calls;
mod expressions;
mod objects;
mod start;
mod statements;

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::ContextRef;
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicType, BasicTypeEnum, FunctionType, PointerType};
use inkwell::values::{BasicValue, BasicValueEnum, FunctionValue, IntValue, PointerValue};

use crate::heap::{Heap, Slot};
use crate::syntax::{Field, Function, Program, Type};

/// The size of a field.
pub const WORD: usize = 8;
/// LLVM's number for `tailcc`, under which a tail call is a jump whatever the arguments are.
const TAIL_CONVENTION: u32 = 18;
const BUILT_INS: [&str; 4] = ["print", "len", "spawn", "join"];

/// Fills `module` with the program and a C `main` that starts it.
pub fn emit<'ctx>(program: &Program, module: &Module<'ctx>, at: &Builder<'ctx>, heap: &dyn Heap<'ctx>) -> Result<()> {
    let mut unit = Unit { context: module.get_context(), module, at, heap, items: HashMap::new() };
    for (name, fields) in &program.records {
        unit.define(name, Item::Record(fields))?;
    }
    for (name, function) in &program.functions {
        let code = unit.add_function(name, unit.signature(&function.parameter_types(), &function.result));
        unit.define(name, Item::Function(function, code))?;
    }
    for (name, fields) in &program.records {
        unit.check_fields(fields).with_context(|| format!("record `{name}`"))?;
    }
    for (name, function) in &program.functions {
        let Item::Function(_, code) = unit.items[name] else { unreachable!("names are unique") };
        Body::new(&unit, code)?.function(function).with_context(|| format!("function `{name}`"))?;
    }
    unit.start()
}

pub fn add_attributes(function: FunctionValue<'_>, names: &[&str]) {
    for name in names {
        let kind = Attribute::get_named_enum_kind_id(name);
        function
            .add_attribute(AttributeLoc::Function, function.get_type().get_context().create_enum_attribute(kind, 0));
    }
}

#[derive(Clone, Copy)]
enum Item<'s, 'ctx> {
    Record(&'s [Field<'s>]),
    Function(&'s Function<'s>, FunctionValue<'ctx>),
}

/// What all functions share.
struct Unit<'s, 'ctx> {
    context: ContextRef<'ctx>,
    module: &'s Module<'ctx>,
    at: &'s Builder<'ctx>,
    heap: &'s dyn Heap<'ctx>,
    items: HashMap<&'s str, Item<'s, 'ctx>>,
}

impl<'s, 'ctx> Unit<'s, 'ctx> {
    fn define(&mut self, name: &'s str, item: Item<'s, 'ctx>) -> Result<()> {
        ensure!(!BUILT_INS.contains(&name) && self.items.insert(name, item).is_none(), "`{name}` is already defined");
        Ok(())
    }

    fn fields(&self, record: &str) -> Result<&'s [Field<'s>]> {
        let Some(Item::Record(fields)) = self.items.get(record) else { bail!("there is no record `{record}`") };
        Ok(fields)
    }

    fn check_fields(&self, fields: &[Field]) -> Result<()> {
        fields.iter().enumerate().try_for_each(|(index, field)| {
            ensure!(fields[..index].iter().all(|other| other.name != field.name), "`{}` appears twice", field.name);
            self.check_type(&field.ty)
        })
    }

    fn check_type(&self, ty: &Type) -> Result<()> {
        match ty {
            Type::Int | Type::Nil => Ok(()),
            Type::Record(name) => self.fields(name).map(drop),
            Type::Array(element) => self.check_type(element),
            Type::Closure(parameters, result) => {
                parameters.iter().chain([&**result]).try_for_each(|ty| self.check_type(ty))
            }
        }
    }

    fn pointer_type(&self) -> PointerType<'ctx> {
        self.context.ptr_type(AddressSpace::default())
    }

    fn lower_type(&self, ty: &Type) -> BasicTypeEnum<'ctx> {
        if ty.is_reference() { self.heap.reference_type().into() } else { self.context.i64_type().into() }
    }

    /// Every function takes the thread's state first.
    fn signature(&self, parameters: &[Type], result: &Type) -> FunctionType<'ctx> {
        let mut lowered = vec![self.pointer_type().into()];
        for parameter in parameters {
            lowered.push(self.lower_type(parameter).into());
        }
        self.lower_type(result).fn_type(&lowered, false)
    }

    /// A closure's code takes the closure next.
    fn closure_signature(&self, parameters: &[Type], result: &Type) -> FunctionType<'ctx> {
        self.signature(&[&[Type::Nil], parameters].concat(), result)
    }

    fn add_function(&self, name: &str, signature: FunctionType<'ctx>) -> FunctionValue<'ctx> {
        let function = self.module.add_function(&format!("pebble.{name}"), signature, Some(Linkage::Internal));
        function.set_call_conventions(TAIL_CONVENTION);
        self.heap.adopt(function);
        function
    }

    /// A function of the runtime or of the system.
    fn external(&self, name: &str, signature: FunctionType<'ctx>) -> FunctionValue<'ctx> {
        self.module.get_function(name).unwrap_or_else(|| self.module.add_function(name, signature, None))
    }

    fn number(&self, number: i64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(number.cast_unsigned(), true)
    }
}

#[derive(Clone)]
struct Value<'s, 'ctx> {
    ty: Type<'s>,
    ir: BasicValueEnum<'ctx>,
}

impl<'s, 'ctx> Value<'s, 'ctx> {
    fn new(ty: Type<'s>, ir: impl BasicValue<'ctx>) -> Self {
        Self { ty, ir: ir.as_basic_value_enum() }
    }

    fn of_type(self, wanted: &Type<'s>) -> Result<BasicValueEnum<'ctx>> {
        ensure!(self.ty.fits(wanted), "expected `{wanted}`, found `{}`", self.ty);
        Ok(self.ir)
    }
}

/// Where a value is kept.
#[derive(Clone, Copy)]
enum Place<'ctx> {
    Variable(PointerValue<'ctx>),
    Slot(Slot<'ctx>),
}

/// The function that is being emitted.
struct Body<'u, 's, 'ctx> {
    unit: &'u Unit<'s, 'ctx>,
    at: &'s Builder<'ctx>,
    code: FunctionValue<'ctx>,
    result: Type<'s>,
    /// The names in scope, innermost last.
    names: Vec<(&'s str, Type<'s>, Place<'ctx>)>,
    /// The landing pad of the innermost `try`.
    handler: Option<BasicBlock<'ctx>>,
}

impl<'u, 's, 'ctx> Body<'u, 's, 'ctx> {
    /// Moves the builder into `code`. Its first block is for variables.
    fn new(unit: &'u Unit<'s, 'ctx>, code: FunctionValue<'ctx>) -> Result<Self> {
        let body = Self { unit, at: unit.at, code, result: Type::Int, names: Vec::new(), handler: None };
        let [variables, start] = body.blocks(["variables", "start"]);
        body.at.position_at_end(variables);
        body.go_on_in(start)?;
        Ok(body)
    }

    fn function(mut self, function: &'s Function<'s>) -> Result<()> {
        self.unit.check_fields(&function.parameters)?;
        self.unit.check_type(&function.result)?;
        self.result = function.result.clone();
        let hidden = self.code.count_params() as usize - function.parameters.len();
        for (parameter, argument) in function.parameters.iter().zip(self.code.get_param_iter().skip(hidden)) {
            self.declare(parameter.name, Value::new(parameter.ty.clone(), argument))?;
        }
        self.block(&function.body)?;
        self.at.build_return(Some(&self.unit.lower_type(&self.result).const_zero()))?;
        Ok(())
    }

    fn thread(&self) -> PointerValue<'ctx> {
        self.code.get_first_param().expect("the thread's state comes first").into_pointer_value()
    }

    fn blocks<const N: usize>(&self, names: [&str; N]) -> [BasicBlock<'ctx>; N] {
        names.map(|name| self.unit.context.append_basic_block(self.code, name))
    }

    fn current_block(&self) -> BasicBlock<'ctx> {
        self.at.get_insert_block().expect("the builder is in the function")
    }

    fn go_on_in(&self, block: BasicBlock<'ctx>) -> Result<()> {
        self.at.build_unconditional_branch(block)?;
        self.at.position_at_end(block);
        Ok(())
    }

    /// A new variable that holds `value`.
    fn variable(&self, name: &str, value: &Value<'s, 'ctx>) -> Result<PointerValue<'ctx>> {
        let (here, first) = (self.current_block(), self.code.get_first_basic_block());
        self.at.position_before(&first.and_then(BasicBlock::get_terminator).expect("`new` has made it"));
        let variable = self.at.build_alloca(value.ir.get_type(), name)?;
        if value.ty.is_reference() {
            self.unit.heap.root_variable(variable)?;
        }
        self.at.position_at_end(here);
        self.at.build_store(variable, value.ir)?;
        Ok(variable)
    }

    fn declare(&mut self, name: &'s str, value: Value<'s, 'ctx>) -> Result<()> {
        let place = Place::Variable(self.variable(name, &value)?);
        self.names.push((name, value.ty, place));
        Ok(())
    }

    fn look_up(&self, name: &str) -> Option<(Type<'s>, Place<'ctx>)> {
        self.names.iter().rfind(|entry| entry.0 == name).map(|(_, ty, place)| (ty.clone(), *place))
    }

    fn read(&self, (ty, place): (Type<'s>, Place<'ctx>)) -> Result<Value<'s, 'ctx>> {
        let lowered = self.unit.lower_type(&ty);
        let ir = match place {
            Place::Variable(variable) => self.at.build_load(lowered, variable, "")?,
            Place::Slot(slot) => self.unit.heap.load(lowered, slot)?,
        };
        let value = Value { ty, ir };
        // Being in a pinned object, such as a closure, does not pin it.
        if self.unit.heap.needs_temporaries() && value.ty.is_reference() && matches!(place, Place::Slot(_)) {
            self.variable("loaded", &value)?;
        }
        Ok(value)
    }
}

//! Records, arrays and closures, as kinds of juliair-heap.

use anyhow::{Context, Result, bail, ensure};
use inkwell::IntPredicate;
use inkwell::values::{BasicValueEnum, IntValue, PointerValue};
use juliair_heap::{Elements, Kind};
use pebble_runtime::Fault;

use super::{Body, Place, Unit, Value, WORD};
use crate::heap::Slot;
use crate::syntax::{Expression, Field, Function, Type};

const LONGEST: i64 = u32::MAX as i64;

/// Types are checked when a program is compiled, so no kind needs an id.
fn record_kind(fields: &[Field]) -> Result<Kind> {
    ensure!(fields.len() <= Kind::MOST_FIELDS, "an object has more than {} fields", Kind::MOST_FIELDS);
    let references = fields.iter().filter(|field| field.ty.is_reference()).count();
    Ok(Kind::new(0).with_words(fields.len() - references).with_references(references))
}

fn array_kind(element: &Type) -> Kind {
    Kind::new(0).with_elements(if element.is_reference() { Elements::References } else { Elements::Bits64 })
}

impl<'ctx> Unit<'_, 'ctx> {
    fn slot(&self, object: PointerValue<'ctx>, fields: &[Field], index: usize) -> Result<Slot<'ctx>> {
        let (kind, is_reference) = (record_kind(fields)?, fields[index].ty.is_reference());
        let earlier = fields[..index].iter().filter(|other| other.ty.is_reference() == is_reference).count();
        let field = if is_reference { kind.reference(earlier) } else { kind.word(earlier) };
        Ok(Slot { object, offset: self.number((field.position() * WORD) as i64), is_mutable: fields[index].is_mutable })
    }
}

impl<'s, 'ctx> Body<'_, 's, 'ctx> {
    pub(super) fn not_nil(&self, value: &Value<'s, 'ctx>) -> Result<PointerValue<'ctx>> {
        let object = value.ir.into_pointer_value();
        self.throw_if(self.at.build_is_null(object, "")?, Fault::Nil)?;
        Ok(object)
    }

    pub(super) fn new_object(&self, fields: &[Field], values: &[BasicValueEnum<'ctx>]) -> Result<PointerValue<'ctx>> {
        let unit = self.unit;
        let object = unit.heap.allocate(record_kind(fields)?, None, self.handler)?;
        for (index, &value) in values.iter().enumerate() {
            unit.heap.store(unit.slot(object, fields, index)?, value)?;
        }
        Ok(object)
    }

    pub(super) fn field(&self, record: Value<'s, 'ctx>, name: &str) -> Result<(Type<'s>, Place<'ctx>)> {
        let fields = if let Type::Record(record) = record.ty { self.unit.fields(record)? } else { &[] };
        let index = fields.iter().position(|field| field.name == name);
        let index = index.with_context(|| format!("`{}` has no field `{name}`", record.ty))?;
        Ok((fields[index].ty.clone(), Place::Slot(self.unit.slot(self.not_nil(&record)?, fields, index)?)))
    }

    pub(super) fn new_array(&self, element: &Type<'s>, length: &'s Expression<'s>) -> Result<Value<'s, 'ctx>> {
        let (unit, at, length) = (self.unit, self.at, self.integer(length)?);
        unit.check_type(element)?;
        self.throw_if(at.build_int_compare(IntPredicate::UGT, length, unit.number(LONGEST), "")?, Fault::OutOfBounds)?;
        let array = unit.heap.allocate(array_kind(element), Some(length), self.handler)?;
        Ok(Value::new(Type::Array(element.clone().into()), array))
    }

    pub(super) fn length(&self, array: &Value<'s, 'ctx>) -> Result<IntValue<'ctx>> {
        let Type::Array(_) = array.ty else { bail!("expected an array, found `{}`", array.ty) };
        let slot = Slot { object: self.not_nil(array)?, offset: self.unit.number(0), is_mutable: false };
        Ok(self.unit.heap.load(self.unit.context.i64_type().into(), slot)?.into_int_value())
    }

    pub(super) fn element(&self, array: Value<'s, 'ctx>, index: IntValue<'ctx>) -> Result<(Type<'s>, Place<'ctx>)> {
        let is_outside = self.at.build_int_compare(IntPredicate::UGE, index, self.length(&array)?, "")?;
        self.throw_if(is_outside, Fault::OutOfBounds)?;
        let Type::Array(element) = array.ty else { unreachable!("it has a length") };
        let position =
            self.at.build_int_nuw_add(index, self.unit.number(array_kind(&element).fixed_words() as i64), "")?;
        let offset = self.at.build_int_nuw_mul(position, self.unit.number(WORD as i64), "")?;
        Ok((*element, Place::Slot(Slot { object: array.ir.into_pointer_value(), offset, is_mutable: true })))
    }

    /// A closure's first word is its code. Copies of the variables that it uses follow.
    pub(super) fn new_closure(&self, function: &'s Function<'s>) -> Result<Value<'s, 'ctx>> {
        let (unit, parameters) = (self.unit, function.parameter_types());
        let code = unit.add_function("closure.0", unit.closure_signature(&parameters, &function.result));
        let mut fields = vec![Field { name: "", ty: Type::Int, is_mutable: false }];
        let mut values = vec![code.as_global_value().as_pointer_value().into()];
        for &name in function.mentions.iter().filter(|&&name| function.parameters.iter().all(|it| it.name != name)) {
            if let Some(variable) = self.look_up(name) {
                let Value { ty, ir } = self.read(variable)?;
                fields.push(Field { name, ty, is_mutable: false });
                values.push(ir);
            }
        }

        let here = self.current_block();
        let mut inner = Body::new(unit, code)?;
        let closure = code.get_nth_param(1).expect("the closure comes second").into_pointer_value();
        if unit.heap.needs_temporaries() {
            // After a tail call, no caller holds it.
            inner.variable("closure", &Value::new(Type::Nil, closure))?;
        }
        for (index, field) in fields.iter().enumerate().skip(1) {
            inner.names.push((field.name, field.ty.clone(), Place::Slot(unit.slot(closure, &fields, index)?)));
        }
        inner.function(function)?;
        self.at.position_at_end(here);
        Ok(Value::new(Type::Closure(parameters, function.result.clone().into()), self.new_object(&fields, &values)?))
    }

    pub(super) fn code_of(&self, closure: &Value<'s, 'ctx>) -> Result<PointerValue<'ctx>> {
        let slot = Slot { object: self.not_nil(closure)?, offset: self.unit.number(0), is_mutable: false };
        Ok(self.unit.heap.load(self.unit.pointer_type().into(), slot)?.into_pointer_value())
    }
}

//! Expressions and operators.

use anyhow::{Context, Result, bail, ensure};
use inkwell::IntPredicate;
use inkwell::values::IntValue;
use pebble_runtime::Fault;

use super::{Body, Place, Value};
use crate::syntax::{Expression, Type};

impl<'s, 'ctx> Body<'_, 's, 'ctx> {
    pub(super) fn expression(&self, expression: &'s Expression<'s>) -> Result<Value<'s, 'ctx>> {
        match expression {
            Expression::Number(number) => Ok(Value::new(Type::Int, self.unit.number(*number))),
            Expression::Nil => Ok(Value::new(Type::Nil, self.unit.heap.reference_type().const_null())),
            Expression::Name(_) | Expression::Field(..) | Expression::Element(..) => self.read(self.place(expression)?),
            Expression::Binary(left, operator, right) => Ok(Value::new(Type::Int, self.binary(left, operator, right)?)),
            Expression::Call(callee, arguments) => self.call(callee, arguments),
            Expression::Array(element, length) => self.new_array(element, length),
            Expression::Closure(function) => self.new_closure(function),
        }
    }

    /// An expression whose value is part of a larger one, rather than going straight to a variable or a caller.
    pub(super) fn operand(&self, expression: &'s Expression<'s>) -> Result<Value<'s, 'ctx>> {
        let value = self.expression(expression)?;
        let is_new = matches!(expression, Expression::Call(..) | Expression::Array(..) | Expression::Closure(_));
        if self.unit.heap.needs_temporaries() && value.ty.is_reference() && is_new {
            self.variable("temporary", &value)?;
        }
        Ok(value)
    }

    pub(super) fn integer(&self, expression: &'s Expression<'s>) -> Result<IntValue<'ctx>> {
        Ok(self.expression(expression)?.of_type(&Type::Int)?.into_int_value())
    }

    pub(super) fn condition(&self, expression: &'s Expression<'s>) -> Result<IntValue<'ctx>> {
        Ok(self.at.build_int_compare(IntPredicate::NE, self.integer(expression)?, self.unit.number(0), "")?)
    }

    pub(super) fn place(&self, expression: &'s Expression<'s>) -> Result<(Type<'s>, Place<'ctx>)> {
        match expression {
            Expression::Name(name) => self.look_up(name).with_context(|| format!("there is no variable `{name}`")),
            Expression::Field(record, name) => self.field(self.operand(record)?, name),
            Expression::Element(array, index) => self.element(self.operand(array)?, self.integer(index)?),
            _ => bail!("only a variable, a field or an element can be assigned to"),
        }
    }

    fn binary(&self, left: &'s Expression<'s>, operator: &str, right: &'s Expression<'s>) -> Result<IntValue<'ctx>> {
        let truth = match operator {
            "&&" | "||" => self.short_circuit(left, operator == "||", right)?,
            "==" => self.compare(left, IntPredicate::EQ, right)?,
            "!=" => self.compare(left, IntPredicate::NE, right)?,
            "<" => self.compare(left, IntPredicate::SLT, right)?,
            "<=" => self.compare(left, IntPredicate::SLE, right)?,
            ">" => self.compare(left, IntPredicate::SGT, right)?,
            ">=" => self.compare(left, IntPredicate::SGE, right)?,
            _ => return self.arithmetic(self.integer(left)?, operator, self.integer(right)?),
        };
        Ok(self.at.build_int_z_extend(truth, self.unit.context.i64_type(), "")?)
    }

    fn compare(
        &self,
        left: &'s Expression<'s>,
        test: IntPredicate,
        right: &'s Expression<'s>,
    ) -> Result<IntValue<'ctx>> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        ensure!(left.ty.fits(&right.ty) || right.ty.fits(&left.ty), "cannot compare `{}` with `{}`", left.ty, right.ty);
        if !left.ty.is_reference() {
            return Ok(self.at.build_int_compare(test, left.ir.into_int_value(), right.ir.into_int_value(), "")?);
        }
        ensure!(matches!(test, IntPredicate::EQ | IntPredicate::NE), "objects have no order");
        Ok(self.at.build_int_compare(test, left.ir.into_pointer_value(), right.ir.into_pointer_value(), "")?)
    }

    fn short_circuit(
        &self,
        left: &'s Expression<'s>,
        is_or: bool,
        right: &'s Expression<'s>,
    ) -> Result<IntValue<'ctx>> {
        let (first, [undecided, done]) = (self.condition(left)?, self.blocks(["undecided", "decided"]));
        let (yes, no) = if is_or { (done, undecided) } else { (undecided, done) };
        self.at.build_conditional_branch(first, yes, no)?;
        let after_first = self.current_block();
        self.at.position_at_end(undecided);
        let (second, after_second) = (self.condition(right)?, self.current_block());
        self.go_on_in(done)?;
        let truth = self.at.build_phi(first.get_type(), "")?;
        truth.add_incoming(&[(&first, after_first), (&second, after_second)]);
        Ok(truth.as_basic_value().into_int_value())
    }

    fn arithmetic(&self, left: IntValue<'ctx>, operator: &str, right: IntValue<'ctx>) -> Result<IntValue<'ctx>> {
        let at = self.at;
        let equals = |value, number| at.build_int_compare(IntPredicate::EQ, value, self.unit.number(number), "");
        if matches!(operator, "/" | "%") {
            let overflows = at.build_and(equals(left, i64::MIN)?, equals(right, -1)?, "")?;
            self.throw_if(at.build_or(equals(right, 0)?, overflows, "")?, Fault::Division)?;
        }
        let shift = || at.build_and(right, self.unit.number(63), "");
        Ok(match operator {
            "+" => at.build_int_add(left, right, ""),
            "-" => at.build_int_sub(left, right, ""),
            "*" => at.build_int_mul(left, right, ""),
            "/" => at.build_int_signed_div(left, right, ""),
            "%" => at.build_int_signed_rem(left, right, ""),
            "&" => at.build_and(left, right, ""),
            "|" => at.build_or(left, right, ""),
            "^" => at.build_xor(left, right, ""),
            "<<" => at.build_left_shift(left, shift()?, ""),
            ">>" => at.build_right_shift(left, shift()?, true, ""),
            _ => unreachable!("the parser knows no `{operator}`"),
        }?)
    }
}

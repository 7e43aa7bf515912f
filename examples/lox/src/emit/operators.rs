//! Arithmetic, comparison and concatenation. Only the last leaves compiled code.

use anyhow::Result;
use inkwell::FloatPredicate;
use inkwell::values::IntValue;

use super::{Emitter, Value};
use crate::heap::tag;
use crate::syntax::ast::Operator;

type Operands<'ctx> = [Value<'ctx>; 2];

impl<'ctx> Emitter<'_, 'ctx> {
    pub fn negate(&self, operand: Value<'ctx>, line: IntValue<'ctx>) -> Result<Value<'ctx>> {
        self.require(self.gc.is_float(operand)?, "Operand must be a number.", line)?;
        Ok(self.gc.box_float(self.builder.build_float_neg(self.gc.unbox_float(operand)?, "")?)?)
    }

    /// Any operator but `and` and `or`.
    pub fn binary(&self, operator: Operator, operands: Operands<'ctx>, line: IntValue<'ctx>) -> Result<Value<'ctx>> {
        let [left, right] = operands;
        let are_numbers = self.builder.build_and(self.gc.is_float(left)?, self.gc.is_float(right)?, "")?;
        match operator {
            Operator::Equal => self.boolean(self.equal(are_numbers, operands)?),
            Operator::NotEqual => self.boolean(self.builder.build_not(self.equal(are_numbers, operands)?, "")?),
            Operator::Add => {
                self.choose(are_numbers, || self.numeric(operator, operands), || self.concatenate(operands, line))
            }
            _ => {
                self.require(are_numbers, "Operands must be numbers.", line)?;
                self.numeric(operator, operands)
            }
        }
    }

    fn numeric(&self, operator: Operator, [left, right]: Operands<'ctx>) -> Result<Value<'ctx>> {
        let (left, right) = (self.gc.unbox_float(left)?, self.gc.unbox_float(right)?);
        let compare = |predicate| self.boolean(self.builder.build_float_compare(predicate, left, right, "")?);
        let result = match operator {
            Operator::Add => self.builder.build_float_add(left, right, "")?,
            Operator::Subtract => self.builder.build_float_sub(left, right, "")?,
            Operator::Multiply => self.builder.build_float_mul(left, right, "")?,
            Operator::Divide => self.builder.build_float_div(left, right, "")?,
            Operator::Less => return compare(FloatPredicate::OLT),
            Operator::LessOrEqual => return compare(FloatPredicate::OLE),
            Operator::Greater => return compare(FloatPredicate::OGT),
            Operator::GreaterOrEqual => return compare(FloatPredicate::OGE),
            Operator::Or | Operator::And | Operator::Equal | Operator::NotEqual => unreachable!("not numeric"),
        };
        Ok(self.gc.box_float(result)?)
    }

    /// Strings are interned, so all values but numbers are equal when their words are.
    fn equal(&self, are_numbers: IntValue<'ctx>, [left, right]: Operands<'ctx>) -> Result<IntValue<'ctx>> {
        let (x, y) = (self.gc.unbox_float(left)?, self.gc.unbox_float(right)?);
        let as_numbers = self.builder.build_float_compare(FloatPredicate::OEQ, x, y, "")?;
        Ok(self.builder.build_select(are_numbers, as_numbers, self.gc.same_word(left, right)?, "")?.into_int_value())
    }

    fn concatenate(&self, [left, right]: Operands<'ctx>, line: IntValue<'ctx>) -> Result<Value<'ctx>> {
        let is_string = |operand| self.gc.has_word_tag(operand, tag::STRING);
        let are_strings = self.builder.build_and(is_string(left)?, is_string(right)?, "")?;
        self.require(are_strings, "Operands must be two numbers or two strings.", line)?;
        self.string_from("lox_concatenate", &[left.into(), right.into()])
    }
}

//! Expressions, and the choice among the ways to make a call.

use anyhow::{Context as _, Result};

use super::calls::Site;
use super::{Body, Value};
use crate::analysis::Definition;
use crate::heap::tag;
use crate::syntax::Token;
use crate::syntax::ast::{Expression, FunctionId, Name, Operator};

const NO_PROPERTIES: &str = "Only instances have properties.";

impl<'a, 'ctx> Body<'_, 'a, 'ctx> {
    pub fn expression(&self, expression: &Expression<'a>) -> Result<Value<'ctx>> {
        match expression {
            Expression::Nil => self.nil(),
            Expression::Boolean(bit) => self.boolean(self.context.bool_type().const_int((*bit).into(), false)),
            Expression::Number(number) => Ok(self.gc.box_float(self.context.f64_type().const_float(*number))?),
            Expression::String(text) => self.literal(text),
            Expression::Clock => {
                let clock = self.runtime_function("lox_clock", &[], Some(self.context.f64_type().into()))?;
                Ok(self
                    .gc
                    .box_float(self.gc.call(clock, &[])?.context("the clock has a result")?.into_float_value())?)
            }
            Expression::Variable(name) | Expression::This(name) => self.read(*name),
            Expression::Super { class, this, method } => {
                self.bind(self.require_method(self.read(*class)?, *method)?, self.read(*this)?)
            }
            Expression::Group(inner) => self.expression(inner),
            Expression::Assign(name, value) => {
                let value = self.expression(value)?;
                self.assign(*name, value)?;
                Ok(value)
            }
            Expression::Not(operand) => self.boolean(self.is_falsey(self.expression(operand)?)?),
            Expression::Negate { operand, line } => self.negate(self.expression(operand)?, self.number(*line)),
            Expression::Binary { operator, left, right, line } => {
                let left = self.expression(left)?;
                match operator {
                    Operator::And => self.choose(self.is_falsey(left)?, || Ok(left), || self.expression(right)),
                    Operator::Or => self.choose(self.is_falsey(left)?, || self.expression(right), || Ok(left)),
                    _ => self.binary(*operator, [left, self.expression(right)?], self.number(*line)),
                }
            }
            Expression::Call { callee, arguments, line } => self.call_expression(callee, arguments, *line),
            Expression::Get { object, property } => {
                self.get_property(self.instance(object, NO_PROPERTIES, *property)?, *property)
            }
            Expression::Set { object, property, value } => {
                let instance = self.instance(object, "Only instances have fields.", *property)?;
                let value = self.expression(value)?;
                self.set_field(instance, property.text, value)?;
                Ok(value)
            }
        }
    }

    /// Evaluates what must be an instance.
    fn instance(&self, object: &Expression<'a>, message: &str, property: Token) -> Result<Value<'ctx>> {
        let value = self.expression(object)?;
        if !matches!(object, Expression::This(_)) {
            self.require(self.gc.has_word_tag(value, tag::INSTANCE)?, message, self.number(property.line))?;
        }
        Ok(value)
    }

    fn call_expression(
        &self,
        callee: &Expression<'a>,
        arguments: &[Expression<'a>],
        line: usize,
    ) -> Result<Value<'ctx>> {
        let target = match callee {
            Expression::Get { object, property } => self.instance(object, NO_PROPERTIES, *property)?,
            Expression::Super { class, .. } => self.read(*class)?,
            _ => self.expression(callee)?,
        };
        let arguments = arguments.iter().map(|argument| self.expression(argument)).collect::<Result<Vec<_>>>()?;
        let site = Site { arguments: &arguments, line: self.number(line) };
        self.check_stack(site.line)?;
        match *callee {
            Expression::Get { property, .. } => self.invoke(target, property, site),
            Expression::Super { class, this, method } => {
                let (closure, this) = (|| self.require_method(target, method), Some(self.read(this)?));
                match self.inherited(class, method) {
                    Some(function) => self.call_known(function, closure, this, site),
                    None => self.call_closure(closure()?, this, site),
                }
            }
            Expression::Variable(name) => match self.bindings.constant(self.bindings.of(name).variable) {
                Definition::Function(function) => self.call_known(function, || Ok(target), None, site),
                Definition::Class(class) => self.construct(class, target, site),
                _ => self.call_value(target, site),
            },
            _ => self.call_value(target, site),
        }
    }

    /// The function that `super.method` is, if that is known.
    fn inherited(&self, keyword: Name, method: Token) -> Option<FunctionId> {
        let Definition::SuperclassOf(class) = self.bindings.constant(self.bindings.of(keyword).variable) else {
            return None;
        };
        self.classes.shapes[self.classes.superclasses[class.0]?.0].methods.get(method.text).copied()
    }
}

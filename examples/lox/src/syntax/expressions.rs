//! The grammar of expressions, by precedence climbing.

use super::ast::{Expression, Operator};
use super::parser::{Parsed, Parser};
use super::scanner::{Token, TokenKind};

/// A binary operator, and how tightly it binds.
fn binary_operator(text: &str) -> Option<(Operator, u8)> {
    Some(match text {
        "or" => (Operator::Or, 1),
        "and" => (Operator::And, 2),
        "==" => (Operator::Equal, 3),
        "!=" => (Operator::NotEqual, 3),
        "<" => (Operator::Less, 4),
        "<=" => (Operator::LessOrEqual, 4),
        ">" => (Operator::Greater, 4),
        ">=" => (Operator::GreaterOrEqual, 4),
        "+" => (Operator::Add, 5),
        "-" => (Operator::Subtract, 5),
        "*" => (Operator::Multiply, 6),
        "/" => (Operator::Divide, 6),
        _ => return None,
    })
}

impl<'s> Parser<'s> {
    pub fn expression(&mut self) -> Parsed<Expression<'s>> {
        self.nested(Self::assignment)
    }

    fn assignment(&mut self) -> Parsed<Expression<'s>> {
        let target = self.binary(0)?;
        let equals = self.peek();
        if !self.eat("=") {
            return Ok(target);
        }
        let value = Box::new(self.expression()?);
        Ok(match target {
            Expression::Variable(name) => Expression::Assign(name, value),
            Expression::Get { object, property } => Expression::Set { object, property, value },
            _ => {
                self.report(equals, "Invalid assignment target.");
                target
            }
        })
    }

    /// Operands, joined by operators that bind more tightly than `above`.
    fn binary(&mut self, above: u8) -> Parsed<Expression<'s>> {
        let mut left = self.unary()?;
        while let Some((operator, power)) = binary_operator(self.peek().text).filter(|&(_, power)| power > above) {
            self.deepen()?;
            let line = self.advance().line;
            let right = Box::new(self.nested(|parser| parser.binary(power))?);
            left = Expression::Binary { operator, left: Box::new(left), right, line };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expression<'s>> {
        let line = self.peek().line;
        if self.eat("!") {
            Ok(Expression::Not(Box::new(self.nested(Self::unary)?)))
        } else if self.eat("-") {
            Ok(Expression::Negate { operand: Box::new(self.nested(Self::unary)?), line })
        } else {
            self.postfix()
        }
    }

    fn postfix(&mut self) -> Parsed<Expression<'s>> {
        let mut left = self.primary()?;
        loop {
            left = if self.eat("(") {
                let arguments = self.list("arguments", Self::expression)?;
                Expression::Call { callee: Box::new(left), arguments, line: self.expect(")", "after arguments")?.line }
            } else if self.eat(".") {
                Expression::Get { object: Box::new(left), property: self.identifier("property name after '.'")? }
            } else {
                return Ok(left);
            };
            self.deepen()?;
        }
    }

    fn primary(&mut self) -> Parsed<Expression<'s>> {
        let token = self.peek();
        let expression = match (token.kind, token.text) {
            (TokenKind::Number, text) => Expression::Number(text.parse().expect("the scanner has read a number")),
            (TokenKind::String, text) => Expression::String(&text[1..text.len() - 1]),
            (TokenKind::Identifier, _) => Expression::Variable(self.name(token)),
            (_, "nil") => Expression::Nil,
            (_, "true") => Expression::Boolean(true),
            (_, "false") => Expression::Boolean(false),
            (_, "this") => Expression::This(self.name(token)),
            (_, "super") => return self.super_method(),
            (_, "(") => return self.group(),
            _ => return self.fail("Expect expression."),
        };
        self.advance();
        Ok(expression)
    }

    fn super_method(&mut self) -> Parsed<Expression<'s>> {
        let keyword = self.advance();
        self.expect(".", "after 'super'")?;
        let method = self.identifier("superclass method name")?;
        Ok(Expression::Super { class: self.name(keyword), this: self.name(Token { text: "this", ..keyword }), method })
    }

    fn group(&mut self) -> Parsed<Expression<'s>> {
        self.advance();
        let inner = self.expression()?;
        self.expect(")", "after expression")?;
        Ok(Expression::Group(Box::new(inner)))
    }
}

//! The grammar of declarations and statements.

use super::Token;
use super::ast::{Class, ClassId, Expression, Function, FunctionId, Role, Statement, Superclass};
use super::parser::{Parsed, Parser};

impl<'s> Parser<'s> {
    /// Gives `None` after an error, from which it has recovered.
    pub fn declaration(&mut self) -> Option<Statement<'s>> {
        let result = if self.eat("class") {
            self.class()
        } else if self.eat("fun") {
            self.function_declaration()
        } else if self.eat("var") {
            self.var()
        } else {
            self.statement()
        };
        if result.is_err() {
            self.recover();
        }
        result.ok()
    }

    fn class(&mut self) -> Parsed<Statement<'s>> {
        let name = self.identifier("class name")?;
        let mut superclass = None;
        if self.eat("<") {
            let token = self.identifier("superclass name")?;
            let variable = self.name(Token { text: "super", ..token });
            superclass = Some(Superclass { name: self.name(token), variable });
        }
        self.expect("{", "before class body")?;
        let mut methods = Vec::new();
        while !self.at_end_of_block() {
            let name = self.identifier("method name")?;
            methods.push(self.function(name, if name.text == "init" { Role::Initializer } else { Role::Method })?);
        }
        self.expect("}", "after class body")?;
        let class = Class { name: self.name(name), superclass, methods };
        self.program.classes.push(class);
        Ok(Statement::Class(ClassId(self.program.classes.len() - 1)))
    }

    fn function_declaration(&mut self) -> Parsed<Statement<'s>> {
        let name = self.identifier("function name")?;
        Ok(Statement::Function(self.name(name), self.function(name, Role::Function)?))
    }

    fn function(&mut self, name: Token<'s>, role: Role) -> Parsed<FunctionId> {
        let (what, this) = match role {
            Role::Function => ("function", None),
            _ => ("method", Some(self.name(Token { text: "this", ..name }))),
        };
        self.expect("(", &format!("after {what} name"))?;
        let parameters =
            self.list("parameters", |parser| parser.identifier("parameter name").map(|token| parser.name(token)))?;
        self.expect(")", "after parameters")?;
        self.expect("{", &format!("before {what} body"))?;
        let body = self.nested(Self::block)?;
        Ok(self.add_function(Function { name: name.text, role, this, parameters, body }))
    }

    fn var(&mut self) -> Parsed<Statement<'s>> {
        let name = self.identifier("variable name")?;
        let value = if self.eat("=") { self.expression()? } else { Expression::Nil };
        self.expect(";", "after variable declaration")?;
        Ok(Statement::Var(self.name(name), value))
    }

    fn statement(&mut self) -> Parsed<Statement<'s>> {
        self.nested(|parser| {
            let rest: fn(&mut Self, Token<'s>) -> Parsed<Statement<'s>> = match parser.peek().text {
                "{" => |parser, _| parser.block().map(Statement::Block),
                "for" => |parser, _| parser.for_loop(),
                "if" => |parser, _| parser.conditional(),
                "print" => |parser, _| parser.terminated("after value").map(Statement::Print),
                "return" => |parser, keyword| Ok(Statement::Return(keyword, parser.clause(";", "after return value")?)),
                "while" => |parser, _| parser.while_loop(),
                _ => return parser.terminated("after expression").map(Statement::Expression),
            };
            let keyword = parser.advance();
            rest(parser, keyword)
        })
    }

    fn block(&mut self) -> Parsed<Vec<Statement<'s>>> {
        let mut statements = Vec::new();
        while !self.at_end_of_block() {
            statements.extend(self.declaration());
        }
        self.expect("}", "after block")?;
        Ok(statements)
    }

    fn at_end_of_block(&self) -> bool {
        self.peek().text == "}" || self.peek().is_end()
    }

    fn conditional(&mut self) -> Parsed<Statement<'s>> {
        self.expect("(", "after 'if'")?;
        let condition = self.expression()?;
        self.expect(")", "after if condition")?;
        let then = Box::new(self.statement()?);
        let otherwise = if self.eat("else") { Some(Box::new(self.statement()?)) } else { None };
        Ok(Statement::If { condition, then, otherwise })
    }

    fn while_loop(&mut self) -> Parsed<Statement<'s>> {
        self.expect("(", "after 'while'")?;
        let condition = self.expression()?;
        self.expect(")", "after condition")?;
        Ok(Statement::While { condition, body: Box::new(self.statement()?) })
    }

    /// A `for` loop becomes a `while` loop in a block.
    fn for_loop(&mut self) -> Parsed<Statement<'s>> {
        self.expect("(", "after 'for'")?;
        let start = if self.eat("var") {
            Some(self.var()?)
        } else {
            self.clause(";", "after expression")?.map(Statement::Expression)
        };
        let condition = self.clause(";", "after loop condition")?.unwrap_or(Expression::Boolean(true));
        let step = self.clause(")", "after for clauses")?.map(Statement::Expression);
        let body = Box::new(Statement::Block([self.statement()?].into_iter().chain(step).collect()));
        Ok(Statement::Block(start.into_iter().chain([Statement::While { condition, body }]).collect()))
    }

    fn terminated(&mut self, place: &str) -> Parsed<Expression<'s>> {
        let expression = self.expression()?;
        self.expect(";", place)?;
        Ok(expression)
    }

    /// An expression that may be left out, and then `end`.
    fn clause(&mut self, end: &str, place: &str) -> Parsed<Option<Expression<'s>>> {
        let expression = if self.peek().text == end { None } else { Some(self.expression()?) };
        self.expect(end, place)?;
        Ok(expression)
    }
}

//! A recursive-descent parser.

use anyhow::{Context, Result, bail, ensure};

use super::tokens::tokens;
use super::{Block, Expression, Field, Function, Program, Statement, Type};

const KEYWORDS: [&str; 13] =
    ["record", "fn", "var", "let", "if", "else", "while", "try", "catch", "throw", "return", "nil", "int"];
/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 7] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["&", "|", "^"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
/// The parser and the emitter recurse over the tree, so its depth has a limit.
const MAX_DEPTH: usize = 200;

pub fn parse(source: &str) -> Result<Program<'_>> {
    let mut parser = Parser { tokens: tokens(source), next: 0, depth: 0, mentions: Vec::new() };
    parser.program().with_context(|| format!("line {}", parser.line()))
}

struct Parser<'s> {
    tokens: Vec<(usize, &'s str)>,
    next: usize,
    depth: usize,
    mentions: Vec<&'s str>,
}

impl<'s> Parser<'s> {
    fn peek(&self) -> &'s str {
        self.tokens.get(self.next).map_or("", |token| token.1)
    }

    fn line(&self) -> usize {
        self.tokens.get(self.next).or(self.tokens.last()).map_or(1, |token| token.0)
    }

    fn take(&mut self) -> &'s str {
        let token = self.peek();
        self.next += 1;
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        self.next += usize::from(is_next);
        is_next
    }

    fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        match self.peek() {
            "" => bail!("expected {wanted}, but the file ends"),
            found => bail!("expected {wanted}, found `{}`", found.escape_debug()),
        }
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { self.unexpected(&format!("`{token}`")) }
    }

    fn name(&mut self) -> Result<&'s str> {
        let is_word = self.peek().starts_with(|first: char| first.is_alphabetic() || first == '_');
        if is_word && !KEYWORDS.contains(&self.peek()) { Ok(self.take()) } else { self.unexpected("a name") }
    }

    /// Goes one level down, until the enclosing [`Parser::nested`] ends.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, "this nests more than {MAX_DEPTH} deep");
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = parse(self)?;
        self.depth = depth;
        Ok(parsed)
    }

    fn list<T>(&mut self, [open, close]: [&str; 2], item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.accept(close) {
            items.push(item(self)?);
            if self.peek() != close {
                self.expect(",")?;
            }
        }
        Ok(items)
    }

    fn program(&mut self) -> Result<Program<'s>> {
        let mut program = Program::default();
        while !self.peek().is_empty() {
            if self.accept("record") {
                program.records.push((self.name()?, self.list(["{", "}"], Self::field)?));
            } else if self.accept("fn") {
                program.functions.push((self.name()?, self.function()?));
            } else {
                return self.unexpected("`record` or `fn`");
            }
        }
        Ok(program)
    }

    fn field(&mut self) -> Result<Field<'s>> {
        let (is_mutable, name) = (self.accept("var"), self.name()?);
        self.expect(":")?;
        Ok(Field { name, ty: self.ty()?, is_mutable })
    }

    fn ty(&mut self) -> Result<Type<'s>> {
        self.nested(|it| {
            if it.accept("int") {
                Ok(Type::Int)
            } else if it.accept("fn") {
                Ok(Type::Closure(it.list(["(", ")"], Self::ty)?, it.result()?.into()))
            } else if it.accept("[") {
                let element = it.ty()?;
                it.expect("]").map(|()| Type::Array(element.into()))
            } else {
                it.name().map(Type::Record)
            }
        })
    }

    fn result(&mut self) -> Result<Type<'s>> {
        if self.accept("->") { self.ty() } else { Ok(Type::Int) }
    }

    fn function(&mut self) -> Result<Function<'s>> {
        let earlier_mentions = self.mentions.len();
        let (parameters, result, body) = (self.list(["(", ")"], Self::field)?, self.result()?, self.block()?);
        let mut mentions = self.mentions[earlier_mentions..].to_vec();
        mentions.sort_unstable();
        mentions.dedup();
        Ok(Function { parameters, result, body, mentions })
    }

    fn block(&mut self) -> Result<Block<'s>> {
        self.expect("{")?;
        let mut block = Vec::new();
        while !self.accept("}") {
            block.push((self.line(), self.nested(Self::statement)?));
        }
        Ok(block)
    }

    fn statement(&mut self) -> Result<Statement<'s>> {
        if self.accept("if") {
            let (condition, then) = (self.expression()?, self.block()?);
            let otherwise = match self.accept("else") {
                true if self.peek() == "if" => vec![(self.line(), self.nested(Self::statement)?)],
                true => self.block()?,
                false => Vec::new(),
            };
            Ok(Statement::If(condition, then, otherwise))
        } else if self.accept("while") {
            Ok(Statement::While(self.expression()?, self.block()?))
        } else if self.accept("try") {
            let body = self.block()?;
            self.expect("catch")?;
            Ok(Statement::Try(body, self.name()?, self.block()?))
        } else {
            let statement = self.simple_statement()?;
            self.expect(";").map(|()| statement)
        }
    }

    fn simple_statement(&mut self) -> Result<Statement<'s>> {
        if self.accept("let") {
            let (name, ty) = (self.name()?, self.accept(":").then(|| self.ty()).transpose()?);
            self.expect("=")?;
            Ok(Statement::Let(name, ty, self.expression()?))
        } else if self.accept("throw") {
            self.expression().map(Statement::Throw)
        } else if self.accept("return") {
            self.expression().map(Statement::Return)
        } else {
            let left = self.expression()?;
            Ok(if self.accept("=") { Statement::Assign(left, self.expression()?) } else { Statement::Evaluate(left) })
        }
    }

    fn expression(&mut self) -> Result<Expression<'s>> {
        self.binary(0)
    }

    /// An expression whose operators bind at least as tightly as `OPERATORS[loosest]`.
    fn binary(&mut self, loosest: usize) -> Result<Expression<'s>> {
        self.nested(|it| {
            let mut left = it.nested(Self::postfix)?;
            while let Some(level) = (loosest..OPERATORS.len()).find(|&level| OPERATORS[level].contains(&it.peek())) {
                it.deepen()?;
                left = Expression::Binary(left.into(), it.take(), it.binary(level + 1)?.into());
            }
            Ok(left)
        })
    }

    fn postfix(&mut self) -> Result<Expression<'s>> {
        let mut base = self.primary()?;
        loop {
            base = if self.accept(".") {
                Expression::Field(base.into(), self.name()?)
            } else if self.accept("[") {
                Expression::Element(base.into(), self.expression_until("]")?.into())
            } else if self.peek() == "(" {
                Expression::Call(base.into(), self.list(["(", ")"], Self::expression)?)
            } else {
                return Ok(base);
            };
            self.deepen()?;
        }
    }

    fn expression_until(&mut self, close: &str) -> Result<Expression<'s>> {
        let expression = self.expression()?;
        self.expect(close).map(|()| expression)
    }

    fn primary(&mut self) -> Result<Expression<'s>> {
        if self.peek().starts_with(|first: char| first.is_ascii_digit()) {
            let number = self.peek().parse().or_else(|_| self.unexpected("a number of 63 bits"))?;
            self.take();
            Ok(Expression::Number(number))
        } else if self.accept("-") {
            Ok(Expression::Binary(Expression::Number(0).into(), "-", self.nested(Self::postfix)?.into()))
        } else if self.accept("nil") {
            Ok(Expression::Nil)
        } else if self.accept("fn") {
            self.function().map(Expression::Closure)
        } else if self.accept("(") {
            self.expression_until(")")
        } else if self.accept("[") {
            let element = self.ty()?;
            self.expect(";")?;
            Ok(Expression::Array(element, self.expression_until("]")?.into()))
        } else {
            let name = self.name().or_else(|_| self.unexpected("an expression"))?;
            self.mentions.push(name);
            Ok(Expression::Name(name))
        }
    }
}

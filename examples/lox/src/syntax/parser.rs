//! The parser's state, and its handling of tokens and errors. The grammar is in `statements` and `expressions`.

use super::CompileError;
use super::ast::{Expression, Function, FunctionId, Name, Program, Role, Statement};
use super::scanner::{Token, TokenKind, scan};

/// Bounds the height of the tree, over which each later phase recurses.
const DEEPEST: usize = 1000;
const MOST_ARGUMENTS: usize = 255;

/// An error has been recorded, and the declaration that it is in is given up.
pub struct Abandoned;

pub type Parsed<T> = Result<T, Abandoned>;

pub struct Parser<'s> {
    tokens: Vec<Token<'s>>,
    position: usize,
    depth: usize,
    /// The greatest depth in the innermost [`Parser::nested`] so far.
    reached: usize,
    too_deep: bool,
    errors: Vec<CompileError>,
    pub program: Program<'s>,
}

pub fn parse(source: &str) -> Result<Program<'_>, Vec<CompileError>> {
    let mut errors = Vec::new();
    let tokens = scan(source, &mut errors);
    let mut parser =
        Parser { tokens, position: 0, depth: 0, reached: 0, too_deep: false, errors, program: Program::default() };
    let mut body = Vec::from_iter(parser.declare_clock());
    while !parser.peek().is_end() {
        body.extend(parser.declaration());
    }
    parser.add_function(Function { name: "script", role: Role::Script, this: None, parameters: Vec::new(), body });
    if parser.errors.is_empty() { Ok(parser.program) } else { Err(parser.errors) }
}

impl<'s> Parser<'s> {
    /// A program that mentions `clock` starts with its declaration.
    fn declare_clock(&mut self) -> Option<Statement<'s>> {
        let token = *self.tokens.iter().find(|token| token.text == "clock")?;
        let body = vec![Statement::Return(token, Some(Expression::Clock))];
        let clock = Function { name: token.text, role: Role::Native, this: None, parameters: Vec::new(), body };
        Some(Statement::Function(self.name(token), self.add_function(clock)))
    }

    pub fn add_function(&mut self, function: Function<'s>) -> FunctionId {
        self.program.functions.push(function);
        FunctionId(self.program.functions.len() - 1)
    }

    pub fn name(&mut self, token: Token<'s>) -> Name<'s> {
        self.program.name_count += 1;
        Name { token, number: self.program.name_count - 1 }
    }

    pub fn peek(&self) -> Token<'s> {
        self.tokens[self.position]
    }

    pub fn advance(&mut self) -> Token<'s> {
        let token = self.peek();
        if !token.is_end() {
            self.position += 1;
        }
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str, place: &str) -> Parsed<Token<'s>> {
        if self.peek().text == text { Ok(self.advance()) } else { self.fail(&format!("Expect '{text}' {place}.")) }
    }

    pub fn identifier(&mut self, what: &str) -> Parsed<Token<'s>> {
        if self.peek().kind == TokenKind::Identifier {
            Ok(self.advance())
        } else {
            self.fail(&format!("Expect {what}."))
        }
    }

    /// Parameters or arguments, up to the closing parenthesis.
    pub fn list<T>(&mut self, what: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        let mut more = self.peek().text != ")";
        while more {
            if items.len() == MOST_ARGUMENTS {
                self.report(self.peek(), &format!("Can't have more than {MOST_ARGUMENTS} {what}."));
            }
            items.push(item(self)?);
            more = self.eat(",");
        }
        Ok(items)
    }

    /// Parses a subtree, one level down.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = std::mem::replace(&mut self.reached, self.depth);
        self.depth += 1;
        let result = self.deepen().and_then(|()| parse(self));
        self.depth -= 1;
        self.reached = self.reached.max(outer);
        result
    }

    /// Notes that the subtree so far goes down a level, as `a + b` does in `a + b + c`. Too deep a tree ends the parse.
    pub fn deepen(&mut self) -> Parsed<()> {
        self.reached += 1;
        if self.reached <= DEEPEST {
            return Ok(());
        }
        self.report(self.peek(), "Too much nesting.");
        self.too_deep = true;
        self.position = self.tokens.len() - 1;
        Err(Abandoned)
    }

    pub fn report(&mut self, token: Token, message: &str) {
        if !self.too_deep {
            self.errors.push(CompileError::at(token, message));
        }
    }

    pub fn fail<T>(&mut self, message: &str) -> Parsed<T> {
        self.report(self.peek(), message);
        Err(Abandoned)
    }

    /// Skips to where a statement is likely to start.
    pub fn recover(&mut self) {
        const STARTS: [&str; 8] = ["class", "for", "fun", "if", "print", "return", "var", "while"];
        while self.advance().text != ";" && !self.peek().is_end() && !STARTS.contains(&self.peek().text) {}
    }
}

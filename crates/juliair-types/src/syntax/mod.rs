//! Reading Julia's syntax for types and their definitions.

mod expression;
mod lexer;
mod statement;

use std::borrow::Cow;

pub(crate) use self::lexer::is_identifier;
use self::lexer::{Lexeme, Token};
use crate::error::Result;
use crate::model::{Id, Store};
use crate::{Error, ErrorKind, Position, limits};

pub(crate) struct Parser<'a> {
    store: &'a mut Store,
    text: &'a str,
    /// Ends with [`Token::End`], which is never passed.
    lexemes: Vec<Lexeme<'a>>,
    next: usize,
    /// The names that hide a module's: variables, and a struct within its own definition.
    scope: Vec<(Cow<'a, str>, Id)>,
    /// The enclosing `module` blocks, outermost first.
    modules: Vec<String>,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(store: &'a mut Store, text: &'a str) -> Result<Self> {
        Ok(Self { store, text, lexemes: lexer::lex(text)?, next: 0, scope: Vec::new(), modules: Vec::new(), depth: 0 })
    }

    /// Reads a text that is one type, in which some names are variables.
    pub(crate) fn type_with(mut self, variables: impl Iterator<Item = (&'a str, Id)>) -> Result<Id> {
        self.scope.extend(variables.map(|(name, id)| (name.into(), id)));
        let ty = self.ty()?;
        if *self.peek() == Token::End { Ok(ty) } else { self.unexpected("the end of the type") }
    }

    fn peek(&self) -> &Token<'a> {
        self.peek_at(0)
    }

    fn peek_at(&self, distance: usize) -> &Token<'a> {
        self.lexemes.get(self.next + distance).map_or(&Token::End, |lexeme| &lexeme.token)
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek().clone();
        self.next += usize::from(token != Token::End);
        token
    }

    /// Whether the next token is this keyword or punctuation.
    fn sees(&self, text: &str) -> bool {
        matches!(self.peek(), Token::Word(found) | Token::Punctuation(found) if *found == text)
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.sees(text);
        self.next += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.unexpected(&format!("`{text}`")) }
    }

    fn skip_newlines(&mut self) {
        while *self.peek() == Token::Newline {
            self.advance();
        }
    }

    fn name(&mut self) -> Result<Cow<'a, str>> {
        let Some(name) = self.peek().name() else { return self.unexpected("a name") };
        self.advance();
        Ok(name)
    }

    /// Reads items between commas, up to and including `close`.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.sees(close) {
                return self.unexpected(&format!("`,` or `{close}`"));
            }
        }
        Ok(items)
    }

    /// Runs `read`, and places its error at the token that it started from.
    fn located<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let start = self.next;
        read(self).map_err(|error| self.place(error, start))
    }

    fn place(&self, error: Error, lexeme: usize) -> Error {
        if error.position().is_some() {
            return error;
        }
        error.at(Position::of_offset(self.text, self.lexemes[lexeme].start))
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > limits::NESTING {
            return self.located(|_| crate::model::too_deep());
        }
        self.depth += 1;
        let result = self.located(read);
        self.depth -= 1;
        result
    }

    fn unexpected<T>(&self, expected: &str) -> Result<T> {
        let Lexeme { token, start, end, .. } = &self.lexemes[self.next];
        let found = match token {
            Token::End => "the end of the text".to_owned(),
            Token::Newline => "the end of the line".to_owned(),
            _ => format!("`{}`", &self.text[*start..*end]),
        };
        Err(self.place(Error::new(ErrorKind::Syntax, format!("expected {expected}, but found {found}")), self.next))
    }

    /// Passes the opening bracket that comes next and all up to its partner, and gives the text between them.
    fn skip_brackets(&mut self) -> Result<&'a str> {
        let Lexeme { partner: Some(closing), end: inside, .. } = self.lexemes[self.next] else {
            self.next = self.lexemes.len() - 1;
            return self.unexpected("a closing bracket");
        };
        self.next = closing + 1;
        Ok(&self.text[inside..self.lexemes[closing].start])
    }

    fn module(&self) -> String {
        if self.modules.is_empty() { "Main".to_owned() } else { self.modules.join(".") }
    }
}

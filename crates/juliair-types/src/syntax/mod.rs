//! Reading Julia's syntax for types and their definitions.

mod effects;
mod enumeration;
mod expression;
mod extent;
mod fields;
mod file;
mod imports;
mod lexer;
mod literal;
mod statement;

use std::borrow::Cow;

use self::file::File;
pub(crate) use self::lexer::is_identifier;
use self::lexer::{Dollars, Lexeme, Token};
use crate::error::Result;
use crate::model::{Id, Store};
use crate::{Error, ErrorKind, Position, limits};

pub(crate) struct Parser<'a> {
    store: &'a mut Store,
    text: &'a str,
    /// Ends with [`Token::End`], which is never passed.
    lexemes: Vec<Lexeme<'a>>,
    /// The first bracket or keyword that lacks its partner.
    unpaired: Option<usize>,
    line_starts: Vec<usize>,
    next: usize,
    /// Set if the text is a file of ordinary code.
    file: Option<File<'a>>,
    /// The names that hide a module's: variables, and a struct within its own definition.
    scope: Vec<(Cow<'a, str>, Id)>,
    /// The enclosing `module` blocks, outermost first.
    modules: Vec<String>,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(store: &'a mut Store, text: &'a str) -> Result<Self> {
        Self::with(store, text, None, Dollars::Literal)
    }

    pub(crate) fn for_file(store: &'a mut Store, name: &'a str, text: &'a str) -> Result<Self> {
        let file = File { name, imports: Default::default() };
        Self::with(store, text.trim_start_matches('\u{feff}'), Some(file), Dollars::Interpolate { depth: 0 })
    }

    fn with(store: &'a mut Store, text: &'a str, file: Option<File<'a>>, dollars: Dollars) -> Result<Self> {
        let mut lexemes = lexer::lex(text, dollars)?;
        let unpaired = extent::pair_blocks(&mut lexemes);
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let (scope, modules) = Default::default();
        Ok(Self { store, text, lexemes, unpaired, line_starts, next: 0, file, scope, modules, depth: 0 })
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
        self.token(self.next + distance)
    }

    fn token(&self, at: usize) -> &Token<'a> {
        self.lexemes.get(at).map_or(&Token::End, |lexeme| &lexeme.token)
    }

    fn text_of(&self, at: usize) -> &'a str {
        &self.text[self.lexemes[at].start..self.lexemes[at].end]
    }

    /// Whether no space comes between a token and the one before it.
    fn is_attached(&self, at: usize) -> bool {
        at > 0 && self.lexemes[at - 1].end == self.lexemes[at].start
    }

    /// The position after a name and any braces that follow it.
    fn after_parameters(&self, name: usize) -> usize {
        if *self.token(name + 1) == Token::Punctuation("{") { self.after(name + 1) } else { name + 1 }
    }

    /// The name of the macro here as in `Base.name`, though `Base` itself is left out, and the position after it.
    fn macro_at(&self, start: usize) -> Option<(String, usize)> {
        let (mut path, mut is_macro, mut at) = (Vec::new(), false, start);
        loop {
            let (Token::Word(part) | Token::Macro(part)) = *self.token(at) else { return None };
            is_macro |= matches!(self.token(at), Token::Macro(_));
            path.push(part);
            if *self.token(at + 1) != Token::Punctuation(".") || !self.is_attached(at + 1) {
                let own = path.iter().take(path.len() - 1).take_while(|it| matches!(**it, "Base" | "Core" | "Enums"));
                return is_macro.then(|| (path[own.count()..].join("."), at + 1));
            }
            at += 2;
        }
    }

    /// Passes one of these macros of Base, if it is next.
    fn eat_macro(&mut self, names: &[&str]) -> bool {
        let Some((_, after)) = self.macro_at(self.next).filter(|(name, _)| names.contains(&&**name)) else {
            return false;
        };
        self.next = after;
        true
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
        error.at(self.position(lexeme))
    }

    fn position(&self, lexeme: usize) -> Position {
        let offset = self.lexemes[lexeme].start;
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Position::new(line, self.text[self.line_starts[line - 1]..offset].chars().count() + 1)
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

//! Reading a file of ordinary Julia code.
//!
//! Each statement is read whole, or else every name that it may bind is marked as skipped, with the reason. Only a use
//! of such a name fails, so that no type is built on a definition which was missed.

use std::rc::Rc;

use super::Parser;
use super::imports::Imports;
use super::lexer::{BLOCK_KEYWORDS, Token};
use crate::error::Result;
use crate::{Error, ErrorKind};

const USE_A_DESCRIPTION: &str = "use a description from the export script instead of this file";

pub(super) struct File<'a> {
    pub(super) name: &'a str,
    pub(super) imports: Imports,
}

impl Parser<'_> {
    /// Reads the definitions in the whole text.
    pub(crate) fn definitions(mut self) -> Result<()> {
        self.check_pairs()?;
        self.file_statements();
        Ok(())
    }

    fn file_statements(&mut self) {
        while !self.skip_separators() {
            let (start, end) = (self.next, self.statement_end());
            match self.nested(|parser| parser.file_statement(end)) {
                Ok(true) => {}
                Ok(false) => self.skip(start, end, self.not_evaluated(start)),
                Err(error) => self.skip(start, end, error),
            }
            self.scope.clear();
            self.next = end;
        }
    }

    /// Reads a statement, and says whether it is of a kind that can be read.
    fn file_statement(&mut self, end: usize) -> Result<bool> {
        self.skip_harmless_macros();
        let is_whole_block = self.after(self.next) == end;
        match *self.peek() {
            Token::Word("begin") if is_whole_block => {
                self.advance();
                self.file_statements();
            }
            Token::Word("module" | "baremodule") if is_whole_block => {
                self.advance();
                let name = self.name()?;
                self.modules.push(name.into_owned());
                self.file_statements();
                self.modules.pop();
            }
            Token::Word("using" | "import") => self.import(end),
            Token::Word("export") => self.export(end),
            _ if self.sees_definition() || self.sees_alias() => {
                self.statement()?;
                if self.next != end {
                    return self.unexpected("the end of the definition, since nothing is evaluated");
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn sees_alias(&self) -> bool {
        let name = self.next + usize::from(self.sees("const"));
        self.token(name).name().is_some() && *self.token(self.after_parameters(name)) == Token::Punctuation("=")
    }

    /// The macro or keyword that a statement starts with, or else its first line.
    pub(super) fn construct(&self, start: usize) -> String {
        const LONGEST_EXCERPT: usize = 40;
        match (self.macro_at(start), self.token(start)) {
            (Some((name, _)), _) => format!("`@{name}`"),
            (_, Token::Word(word)) if BLOCK_KEYWORDS.contains(word) => format!("`{word}`"),
            _ => {
                let rest = self.text[self.lexemes[start].start..].chars();
                format!(
                    "`{}`",
                    rest.take_while(|c| !matches!(c, '\r' | '\n')).take(LONGEST_EXCERPT).collect::<String>()
                )
            }
        }
    }

    fn not_evaluated(&self, start: usize) -> Error {
        Error::new(
            ErrorKind::Unsupported,
            format!("it is defined under {}, which is not evaluated", self.construct(start)),
        )
    }

    /// Records what a statement that was not read may have defined.
    fn skip(&mut self, start: usize, end: usize, cause: Error) {
        let file = self.file.as_ref().map_or("", |file| file.name);
        let cause = self.place(cause, start);
        let effects = self.effects(start, end);
        for (module, name) in &effects.bound {
            let reason = match cause.kind() {
                // The first definition of a chain is the one to mend.
                ErrorKind::Skipped => cause.message().to_owned(),
                ErrorKind::UnknownName => format!("this needs `{name}`, which was skipped: {file}: {cause}"),
                _ => format!("this needs `{name}`, which was skipped: {file}: {cause}; {USE_A_DESCRIPTION}"),
            };
            self.store.names.skip(module, name, &reason);
        }
        if let Some(file) = self.file.as_mut().filter(|_| effects.may_define_any_name) {
            file.imports.doubtful.extend(effects.mentioned.iter().cloned());
        }
        if effects.may_define_any_name || !effects.mentioned.is_empty() {
            let line = self.position(start).line();
            let place: Rc<str> = format!("{} ({file}: line {line})", self.construct(start)).into();
            self.store.names.mentions.extend(effects.mentioned.into_iter().map(|name| (name, place.clone())));
            if effects.may_define_any_name {
                self.store.names.blind_spots.push(place);
            }
        }
    }
}

//! The body of a struct: its fields, and how many of them its constructors set.

use super::Parser;
use super::lexer::{BLOCK_KEYWORDS, Token};
use crate::error::Result;
use crate::model::{DefinitionId, FieldDefinition};

/// Base's macros that leave a method's calls of `new` as they are.
const METHOD_MACROS: [&str; 8] =
    ["assume_effects", "constprop", "doc", "inline", "noinline", "nospecializeinfer", "propagate_inbounds", "pure"];

impl Parser<'_> {
    pub(super) fn struct_body(&mut self, definition: DefinitionId) -> Result<()> {
        let (mut fields, mut initialized) = (Vec::new(), usize::MAX);
        // The shortest `new` that expanding a macro or quoting may remove, and where the cause is.
        let mut doubtful: Option<(usize, usize)> = None;
        while !self.skip_separators() {
            let (start, end) = (self.next, self.statement_end());
            if let Some(field) = self.field()? {
                fields.push(field);
                if !self.sees("=") && self.next != end {
                    return self.unexpected("a new line or `;`");
                }
            } else if !self.sees_method(end) {
                let construct = self.construct(start);
                return self.located(|_| {
                    fail!(Unsupported, "{construct} in a struct may add fields, and is not evaluated: write them out")
                });
            }
            let fewest = self.fewest_set_by_new(end);
            match (start..end).find(|&at| self.may_hide_code(at)) {
                Some(cause) if doubtful.is_none_or(|(shortest, _)| fewest < shortest) => {
                    doubtful = Some((fewest, cause))
                }
                Some(_) => {}
                None => initialized = initialized.min(fewest),
            }
        }
        if let Some((_, cause)) = doubtful.filter(|&(shortest, _)| shortest < initialized.min(fields.len())) {
            self.next = cause;
            let construct = self.construct(cause);
            return self.located(|_| {
                fail!(Unsupported, "{construct} may decide which fields `new` sets, and is not evaluated: remove it")
            });
        }
        self.store.set_fields(definition, fields, initialized)
    }

    fn may_hide_code(&self, at: usize) -> bool {
        match self.token(at) {
            Token::Macro("static" | "eval") | Token::Word("quote") => true,
            Token::Punctuation(":") => *self.token(at + 1) == Token::Punctuation("(") && self.is_attached(at + 1),
            _ => false,
        }
    }

    /// Reads a field up to its default, if one is next.
    fn field(&mut self) -> Result<Option<FieldDefinition>> {
        let is_atomic = self.eat_macro(&["atomic"]);
        let is_constant = self.eat("const");
        let is_plain = self.peek().name().is_some_and(|name| !BLOCK_KEYWORDS.contains(&&*name))
            && matches!(
                self.peek_at(1),
                Token::Punctuation("::" | "=" | ";") | Token::Newline | Token::Word("end") | Token::End
            );
        if !(is_plain || is_atomic || is_constant) {
            return Ok(None);
        }
        Ok(Some(FieldDefinition { name: self.name()?.into(), ty: self.annotation()?, is_atomic }))
    }

    /// Whether the statement defines methods, and so no field.
    fn sees_method(&mut self, end: usize) -> bool {
        while self.eat_macro(&METHOD_MACROS) {
            while matches!(self.peek(), Token::Symbol(_) | Token::String(_)) {
                self.advance();
            }
        }
        match self.peek() {
            // `@doc` takes its subject from the next line.
            Token::Newline => return *self.peek_at(1) == Token::Word("function"),
            Token::Word("function" | "global" | "let") => return true,
            Token::Word(word) if BLOCK_KEYWORDS.contains(word) => return false,
            _ => {}
        }
        let (mut at, mut has_arguments) = (self.next, false);
        while at < end && !matches!(self.token(at), Token::Punctuation("=") | Token::Macro(_)) {
            has_arguments |= *self.token(at) == Token::Punctuation("(");
            at = self.after(at);
        }
        has_arguments && *self.token(at) == Token::Punctuation("=")
    }

    /// Passes code up to `end`, and gives the fewest fields that a `new` in it sets.
    fn fewest_set_by_new(&mut self, end: usize) -> usize {
        let mut fewest = usize::MAX;
        for at in self.next..end {
            if *self.token(at) == Token::Word("new") && *self.token(at - 1) != Token::Punctuation(".") {
                let arguments = self.after_parameters(at);
                if *self.token(arguments) == Token::Punctuation("(") {
                    fewest = fewest.min(self.argument_count(arguments));
                }
            }
        }
        self.next = end;
        fewest
    }

    /// Julia counts a splat as one argument.
    fn argument_count(&self, parenthesis: usize) -> usize {
        let (mut at, closing) = (parenthesis + 1, self.after(parenthesis) - 1);
        let (mut commas, mut open_blocks) = (0, 0_usize);
        while at < closing {
            match self.token(at) {
                _ if *self.token(at - 1) == Token::Punctuation(".") => {}
                Token::Punctuation(",") if open_blocks == 0 => commas += 1,
                Token::Word("end") => open_blocks = open_blocks.saturating_sub(1),
                // A generator's `for` has no `end`, and takes the rest of the arguments.
                Token::Word(word) if BLOCK_KEYWORDS.contains(word) => open_blocks += 1,
                _ => {}
            }
            at = self.after(at);
        }
        commas + usize::from(!matches!(self.token(closing - 1), Token::Punctuation("(" | ",")))
    }
}

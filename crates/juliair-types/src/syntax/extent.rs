//! Where blocks and statements end, found without understanding them.
//!
//! Brackets are passed whole, since within them `end` may be an index, and `for` and `if` may have no `end`.

use super::Parser;
use super::lexer::{BLOCK_KEYWORDS, Lexeme, Token};
use crate::error::Result;
use crate::{Error, ErrorKind};

/// Sets [`Lexeme::block_end`], and gives the first bracket, keyword or `end` that has no partner.
pub(super) fn pair_blocks(lexemes: &mut [Lexeme<'_>]) -> Option<usize> {
    let (mut open, mut unpaired, mut at) = (Vec::<usize>::new(), None, 0);
    while at < lexemes.len() {
        match lexemes[at].token {
            Token::Punctuation("(" | "[" | "{" | ")" | "]" | "}") if lexemes[at].partner.is_none() => {
                unpaired.get_or_insert(at);
            }
            Token::Word(_) if is_member(lexemes, at) => {}
            Token::Word("end") => match open.pop() {
                Some(keyword) => lexemes[keyword].block_end = Some(at),
                None => _ = unpaired.get_or_insert(at),
            },
            Token::Word("abstract" | "primitive") if lexemes[at + 1].token == Token::Word("type") => open.push(at),
            Token::Word("struct" | "module" | "baremodule") => open.push(at),
            Token::Word(word) if BLOCK_KEYWORDS.contains(&word) => open.push(at),
            _ => {}
        }
        at = lexemes[at].partner.unwrap_or(at) + 1;
    }
    unpaired.or(open.pop())
}

/// Whether a word is a field's name, as in `range.end`.
pub(super) fn is_member(lexemes: &[Lexeme<'_>], at: usize) -> bool {
    matches!(&lexemes[..at], [.., dot] if dot.token == Token::Punctuation(".") && dot.end == lexemes[at].start)
}

impl Parser<'_> {
    /// Nothing can be skipped safely in a text that fails this.
    pub(super) fn check_pairs(&self) -> Result<()> {
        let Some(at) = self.unpaired else { return Ok(()) };
        let message = match self.text_of(at) {
            found @ ("end" | ")" | "]" | "}") => format!("this `{found}` closes nothing: remove it"),
            found @ ("(" | "[" | "{") => format!("this `{found}` is not closed: add the matching bracket"),
            found => format!("this `{found}` is not closed: add its `end`"),
        };
        Err(self.place(Error::new(ErrorKind::Syntax, message), at))
    }

    /// The position after a token, or after all that it opens.
    pub(super) fn after(&self, at: usize) -> usize {
        let lexeme = &self.lexemes[at];
        lexeme.partner.or(lexeme.block_end).unwrap_or(at) + 1
    }

    /// The position of the separator, `end` or end of the text that follows the statement which starts here.
    pub(super) fn statement_end(&self) -> usize {
        let (mut at, mut is_continued) = (self.next, false);
        loop {
            match self.token(at) {
                Token::End | Token::Punctuation(";") => return at,
                Token::Word("end") if !is_member(&self.lexemes, at) => return at,
                Token::Newline => {
                    is_continued = is_continued || at > self.next && self.awaits_operand(at - 1);
                    if !is_continued {
                        return at;
                    }
                }
                _ => is_continued = false,
            }
            at = self.after(at);
        }
    }

    /// Whether the statement goes on after a line that ends with this token. An operator may also be a value.
    fn awaits_operand(&self, last: usize) -> bool {
        let lists_names = matches!(self.peek(), Token::Word("using" | "import" | "export" | "public"));
        match self.token(last) {
            Token::Punctuation("=" | "," | "&&" | "||" | "->" | "?") => true,
            Token::Punctuation(":") => last > self.next && *self.token(last - 1) != Token::Punctuation("="),
            Token::Word("using" | "import" | "export" | "const" | "global") => !is_member(&self.lexemes, last),
            _ if lists_names || last == self.next => false,
            Token::Word("where" | "in" | "isa") => self.token(last - 1).ends_value(),
            token @ Token::Punctuation(_) if !token.ends_value() => {
                // An operator such as `.+` or `|>` is several tokens, and `:+` is a symbol.
                let mut first = last;
                while first > self.next + 1 && self.is_attached(first) && self.token(first - 1).is_operator_part() {
                    first -= 1;
                }
                self.token(first - 1).ends_value()
            }
            _ => false,
        }
    }
}

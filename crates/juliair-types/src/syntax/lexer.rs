//! Tokens. Types need few, but other code must be split well enough to find where it ends.

use std::borrow::Cow;

use super::literal::{block_comment_length, character_length, string};
use crate::error::Result;
use crate::{Error, ErrorKind, Position};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A plain name or a keyword.
    Word(&'a str),
    /// The name of `var"..."`.
    QuotedName(String),
    /// A macro's name, without the `@`.
    Macro(&'a str),
    Symbol(&'a str),
    Number(&'a str),
    Character(&'a str),
    String(String),
    Punctuation(&'a str),
    /// One outside any bracket.
    Newline,
    End,
}

impl<'a> Token<'a> {
    pub(super) fn name(&self) -> Option<Cow<'a, str>> {
        match self {
            Self::Word(word) if !KEYWORDS.contains(word) => Some((*word).into()),
            Self::QuotedName(name) => Some(name.clone().into()),
            _ => None,
        }
    }

    /// Whether an operator after this has a left operand.
    pub(super) fn ends_value(&self) -> bool {
        match self {
            Self::Word(word) => {
                !BLOCK_KEYWORDS.contains(word) && !matches!(*word, "return" | "else" | "elseif" | "in" | "isa")
            }
            Self::Punctuation(mark) => matches!(*mark, ")" | "]" | "}" | "'" | "..."),
            Self::Macro(_) | Self::Newline | Self::End => false,
            _ => true,
        }
    }

    /// Whether it can start an operator of several tokens, such as `.+` or `+=`.
    pub(super) fn is_operator_part(&self) -> bool {
        matches!(self, Self::Punctuation(mark) if !matches!(*mark, "=" | "," | ";" | ":" | "(" | "[" | "{"))
            && !self.ends_value()
    }
}

/// What a token directly follows, which decides what `'`, `:` and `"` start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    Apart,
    Name,
    OtherValue,
}

impl Context {
    pub(super) fn after(token: Option<&Token<'_>>) -> Self {
        match token.filter(|token| token.ends_value()) {
            Some(Token::Word(_)) => Self::Name,
            Some(_) => Self::OtherValue,
            None => Self::Apart,
        }
    }
}

/// What `$(` means in a string. Descriptions and printed types do not escape it.
#[derive(Clone, Copy)]
pub(super) enum Dollars {
    Literal,
    /// It starts code, within this many other strings.
    Interpolate {
        depth: usize,
    },
}

pub(super) struct Lexeme<'a> {
    pub(super) token: Token<'a>,
    pub(super) start: usize,
    pub(super) end: usize,
    /// For an opening bracket, the position of the lexeme that closes it.
    pub(super) partner: Option<usize>,
    /// For a keyword that opens a block outside any bracket, the position of its `end`.
    pub(super) block_end: Option<usize>,
}

/// The keywords that need an `end`.
pub(super) const BLOCK_KEYWORDS: [&str; 10] =
    ["begin", "do", "for", "function", "if", "let", "macro", "quote", "try", "while"];
const KEYWORDS: [&str; 5] = ["const", "end", "function", "struct", "where"];

/// Each comes before those that it starts with.
const LONG_OPERATORS: [&str; 16] =
    ["...", "::", "<:", ">:", "===", "==", "=>", "!=", "<=", ">=", "->", "&&", "||", "<<", ">>>", ">>"];

/// Beyond ASCII, valid code has only space, operators and the characters of names.
fn starts_identifier(c: char) -> bool {
    match c {
        _ if c.is_ascii() => c.is_ascii_alphabetic() || c == '_',
        '∂' | '∅'..='∇' | '∎'..='∑' | '∞'..='∢' | '∫'..='∳' | '⊤' | '⊥' | '⋀'..='⋃' => true,
        '¬' | '±' | '·' | '×' | '÷' | '…' | '⁝' | '⅋' | '\u{feff}' => false,
        '\u{2190}'..='\u{22ff}' | '\u{27c0}'..='\u{2b4f}' => false,
        _ => !c.is_whitespace(),
    }
}

fn continues_identifier(c: char) -> bool {
    starts_identifier(c) || c.is_ascii_digit() || c == '!'
}

/// Whether a name can be written without quotes.
pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(starts_identifier) && name.chars().all(continues_identifier) && !KEYWORDS.contains(&name)
}

pub(super) fn lex(text: &str, dollars: Dollars) -> Result<Vec<Lexeme<'_>>> {
    let mut lexemes: Vec<Lexeme<'_>> = Vec::new();
    let (mut start, mut open_brackets, mut context) = (0, Vec::new(), Context::Apart);
    while start < text.len() {
        let (token, length) = first_token(&text[start..], context, dollars).map_err(|unclosed| {
            Error::new(ErrorKind::Syntax, format!("this {unclosed} does not end")).at(Position::of_offset(text, start))
        })?;
        context = Context::after(token.as_ref());
        match token {
            Some(Token::Punctuation("(")) => open_brackets.push((lexemes.len(), ")")),
            Some(Token::Punctuation("[")) => open_brackets.push((lexemes.len(), "]")),
            Some(Token::Punctuation("{")) => open_brackets.push((lexemes.len(), "}")),
            Some(Token::Punctuation(mark @ (")" | "]" | "}"))) => {
                if let Some((opening, closing)) = open_brackets.pop() {
                    lexemes[opening].partner = (mark == closing).then_some(lexemes.len());
                }
            }
            _ => {}
        }
        let token = token.filter(|token| *token != Token::Newline || open_brackets.is_empty());
        lexemes.extend(token.map(|token| Lexeme { token, start, end: start + length, partner: None, block_end: None }));
        start += length;
    }
    lexemes.push(Lexeme { token: Token::End, start, end: start, partner: None, block_end: None });
    Ok(lexemes)
}

/// The token that `text` starts with, unless that is space or a comment, and its length.
pub(super) fn first_token(
    text: &str,
    context: Context,
    dollars: Dollars,
) -> Result<(Option<Token<'_>>, usize), &'static str> {
    let follows_value = context != Context::Apart;
    let span = |from: usize, fits: fn(char) -> bool| text[from..].find(|c| !fits(c)).map_or(text.len(), |at| from + at);
    let first = text.chars().next().unwrap_or_default();
    let name_follows = text[first.len_utf8()..].starts_with(starts_identifier);
    let (token, length) = match first {
        '\n' => (Token::Newline, 1),
        '#' if text.starts_with("#=") => return Ok((None, block_comment_length(text).ok_or("comment")?)),
        '#' => return Ok((None, span(0, |c| c != '\n'))),
        _ if first.is_whitespace() || first == '\u{feff}' => return Ok((None, first.len_utf8())),
        '"' | '`' => {
            // Commands, and strings with a prefix, go to a macro as they are.
            let dollars = if first == '`' || context == Context::Name { Dollars::Literal } else { dollars };
            string(text, dollars).map(|(contents, length)| (Token::String(contents), length)).ok_or("string")?
        }
        'v' if text.starts_with("var\"") => string(&text[3..], Dollars::Literal)
            .map(|(name, length)| (Token::QuotedName(name), 3 + length))
            .ok_or("name")?,
        '\'' => match character_length(text).filter(|_| !follows_value) {
            Some(length) => (Token::Character(&text[..length]), length),
            None => (Token::Punctuation("'"), 1),
        },
        '@' if name_follows => (Token::Macro(&text[1..span(1, continues_identifier)]), span(1, continues_identifier)),
        ':' if name_follows && !follows_value => {
            (Token::Symbol(&text[1..span(1, continues_identifier)]), span(1, continues_identifier))
        }
        '0'..='9' => {
            let length = span(0, |c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
            (Token::Number(&text[..length]), length)
        }
        _ if starts_identifier(first) => {
            let length = span(first.len_utf8(), continues_identifier);
            (Token::Word(&text[..length]), length)
        }
        _ => {
            let operator = LONG_OPERATORS.into_iter().find(|operator| text.starts_with(operator));
            let length = operator.map_or(first.len_utf8(), str::len);
            (Token::Punctuation(&text[..length]), length)
        }
    };
    Ok((Some(token), length))
}

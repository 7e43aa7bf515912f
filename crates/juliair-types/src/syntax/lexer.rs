//! Tokens. Types need few, but the bodies of constructors must be told apart from their `end`.

use std::borrow::Cow;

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
}

pub(super) struct Lexeme<'a> {
    pub(super) token: Token<'a>,
    pub(super) start: usize,
    pub(super) end: usize,
    /// For an opening bracket, the position of the lexeme that closes it.
    pub(super) partner: Option<usize>,
}

/// The keywords that need an `end`.
pub(super) const BLOCK_KEYWORDS: [&str; 10] =
    ["begin", "do", "for", "function", "if", "let", "macro", "quote", "try", "while"];
const KEYWORDS: [&str; 5] = ["const", "end", "function", "struct", "where"];

fn starts_identifier(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn continues_identifier(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '!' | '′' | '\u{300}'..='\u{36f}')
}

/// Whether a name can be written without quotes.
pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(starts_identifier) && name.chars().all(continues_identifier) && !KEYWORDS.contains(&name)
}

pub(super) fn lex(text: &str) -> Result<Vec<Lexeme<'_>>> {
    let mut lexemes: Vec<Lexeme<'_>> = Vec::new();
    let (mut start, mut open_brackets) = (0, Vec::new());
    while start < text.len() {
        let follows_value = lexemes.last().is_some_and(|last| {
            last.end == start
                && matches!(last.token, Token::Word(_) | Token::Number(_) | Token::Punctuation(")" | "]" | "'"))
        });
        let (token, length) = first_token(&text[start..], follows_value).map_err(|unclosed| {
            Error::new(ErrorKind::Syntax, format!("this {unclosed} does not end")).at(Position::of_offset(text, start))
        })?;
        match token {
            Some(Token::Punctuation("(" | "[" | "{")) => open_brackets.push(lexemes.len()),
            Some(Token::Punctuation(")" | "]" | "}")) => {
                if let Some(opening) = open_brackets.pop() {
                    lexemes[opening].partner = Some(lexemes.len());
                }
            }
            _ => {}
        }
        let token = token.filter(|token| *token != Token::Newline || open_brackets.is_empty());
        lexemes.extend(token.map(|token| Lexeme { token, start, end: start + length, partner: None }));
        start += length;
    }
    lexemes.push(Lexeme { token: Token::End, start, end: start, partner: None });
    Ok(lexemes)
}

/// The token that `text` starts with, unless that is space or a comment, and its length.
fn first_token(text: &str, follows_value: bool) -> Result<(Option<Token<'_>>, usize), &'static str> {
    let span = |from: usize, fits: fn(char) -> bool| text[from..].find(|c| !fits(c)).map_or(text.len(), |at| from + at);
    let first = text.chars().next().unwrap_or_default();
    let name_follows = text[first.len_utf8()..].starts_with(starts_identifier);
    let (token, length) = match first {
        '\n' => (Token::Newline, 1),
        '#' if text.starts_with("#=") => return Ok((None, block_comment_length(text).ok_or("comment")?)),
        '#' => return Ok((None, span(0, |c| c != '\n'))),
        _ if first.is_whitespace() || first == '\u{feff}' => return Ok((None, first.len_utf8())),
        '"' | '`' => string(text).map(|(contents, length)| (Token::String(contents), length)).ok_or("string")?,
        'v' if text.starts_with("var\"") => {
            string(&text[3..]).map(|(name, length)| (Token::QuotedName(name), 3 + length)).ok_or("name")?
        }
        '\'' if !follows_value => {
            let length = string(text).ok_or("character")?.1;
            (Token::Character(&text[..length]), length)
        }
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
            let operator = ["...", "::", "<:", ">:"].into_iter().find(|operator| text.starts_with(operator));
            let length = operator.map_or(first.len_utf8(), str::len);
            (Token::Punctuation(&text[..length]), length)
        }
    };
    Ok((Some(token), length))
}

fn block_comment_length(text: &str) -> Option<usize> {
    let (mut at, mut open) = (0, 0_usize);
    loop {
        match text.as_bytes().get(at..at + 2)? {
            b"#=" => (at, open) = (at + 2, open + 1),
            b"=#" if open == 1 => return Some(at + 2),
            b"=#" => (at, open) = (at + 2, open - 1),
            _ => at += 1,
        }
    }
}

/// The contents and length of what starts with a quotation mark. A backslash stands for what follows it.
fn string(text: &str) -> Option<(String, usize)> {
    let quote = &text[..if text.starts_with("\"\"\"") { 3 } else { 1 }];
    let (mut contents, mut rest) = (String::new(), text[quote.len()..].chars());
    while !rest.as_str().starts_with(quote) {
        let c = rest.next()?;
        contents.push(if c == '\\' { rest.next()? } else { c });
    }
    Some((contents, text.len() - rest.as_str().len() + quote.len()))
}

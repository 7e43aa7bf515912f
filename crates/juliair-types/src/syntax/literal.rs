//! Where comments, strings and characters end.

use super::lexer::{Context, Dollars, Token, first_token};
use crate::limits;

pub(super) fn block_comment_length(text: &str) -> Option<usize> {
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

/// The length of the character that `text` starts with, unless its apostrophe is something else.
pub(super) fn character_length(text: &str) -> Option<usize> {
    // Four escaped bytes, as in `'\xf0\x9f\x98\x80'`.
    const LONGEST_ESCAPE: usize = 16;
    let mut rest = text.char_indices().skip(1);
    let most = match rest.next()?.1 {
        '\\' => rest.next().map(|_| LONGEST_ESCAPE)?,
        _ => 1,
    };
    rest.take(most).find(|&(_, c)| c == '\'').map(|(at, _)| at + 1)
}

/// The contents and length of what starts with a quotation mark. A backslash stands for what follows it.
pub(super) fn string(text: &str, dollars: Dollars) -> Option<(String, usize)> {
    let quote = &text[..if text.starts_with("\"\"\"") || text.starts_with("```") { 3 } else { 1 }];
    let (mut contents, mut rest) = (String::new(), text[quote.len()..].chars());
    while !rest.as_str().starts_with(quote) {
        let c = rest.next()?;
        contents.push(if c == '\\' { rest.next()? } else { c });
        if let ('$', Dollars::Interpolate { depth }) = (c, dollars)
            && rest.as_str().starts_with('(')
        {
            rest = rest.as_str()[interpolation_length(rest.as_str(), depth + 1)?..].chars();
        }
    }
    Some((contents, text.len() - rest.as_str().len() + quote.len()))
}

/// The length of code in parentheses, which may hold strings of its own.
fn interpolation_length(text: &str, depth: usize) -> Option<usize> {
    if depth > limits::NESTING {
        return None;
    }
    let (mut at, mut open, mut context) = (0, 0_usize, Context::Apart);
    while at < text.len() {
        let (token, length) = first_token(&text[at..], context, Dollars::Interpolate { depth }).ok()?;
        at += length;
        match token {
            Some(Token::Punctuation("(")) => open += 1,
            Some(Token::Punctuation(")")) if open == 1 => return Some(at),
            Some(Token::Punctuation(")")) => open -= 1,
            _ => {}
        }
        context = Context::after(token.as_ref());
    }
    None
}

//! Cuts the source into tokens.

use super::CompileError;

const KEYWORDS: [&str; 16] = [
    "and", "class", "else", "false", "for", "fun", "if", "nil", "or", "print", "return", "super", "this", "true",
    "var", "while",
];

#[derive(Clone, Copy, PartialEq)]
pub enum TokenKind {
    /// A keyword, an operator or a punctuation mark, which the parser knows by its text.
    Fixed,
    Identifier,
    Number,
    String,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'s> {
    pub kind: TokenKind,
    pub text: &'s str,
    pub line: usize,
}

impl Token<'_> {
    pub fn is_end(self) -> bool {
        self.kind == TokenKind::End
    }
}

/// The tokens, of which the last is `End`. What is no token is reported and left out.
pub fn scan<'s>(source: &'s str, errors: &mut Vec<CompileError>) -> Vec<Token<'s>> {
    let (mut tokens, mut rest, mut line) = (Vec::new(), source, 1);
    while let Some(first) = rest.chars().next() {
        let (length, found) = next(first, rest);
        let text;
        (text, rest) = rest.split_at(length);
        line += text.matches('\n').count();
        match found {
            Ok(Some(kind)) => tokens.push(Token { kind, text, line }),
            Ok(None) => {}
            Err(message) => errors.push(CompileError::on_line(line, message)),
        }
    }
    tokens.push(Token { kind: TokenKind::End, text: "", line });
    tokens
}

/// The length of what `rest` starts with, and whether that is a token, a gap or a mistake.
fn next(first: char, rest: &str) -> (usize, Result<Option<TokenKind>, &'static str>) {
    let token = |length, kind| (length, Ok(Some(kind)));
    match first {
        ' ' | '\t' | '\r' | '\n' => (1, Ok(None)),
        '/' if rest.starts_with("//") => (run(rest, |c| c != '\n'), Ok(None)),
        '!' | '=' | '<' | '>' if rest[1..].starts_with('=') => token(2, TokenKind::Fixed),
        _ if "(){},.;+-*/!=<>".contains(first) => token(1, TokenKind::Fixed),
        '"' => match rest[1..].find('"') {
            Some(length) => token(length + 2, TokenKind::String),
            None => (rest.len(), Err("Unterminated string.")),
        },
        '0'..='9' => {
            let digits = |text| run(text, |c| c.is_ascii_digit());
            let whole = digits(rest);
            let fraction = rest[whole..].strip_prefix('.').map_or(0, digits);
            token(if fraction == 0 { whole } else { whole + 1 + fraction }, TokenKind::Number)
        }
        'a'..='z' | 'A'..='Z' | '_' => {
            let length = run(rest, |c| c.is_ascii_alphanumeric() || c == '_');
            token(length, if KEYWORDS.contains(&&rest[..length]) { TokenKind::Fixed } else { TokenKind::Identifier })
        }
        _ => (first.len_utf8(), Err("Unexpected character.")),
    }
}

fn run(text: &str, belongs: fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

//! From the bytes of a file to a syntax tree.

pub mod ast;
mod expressions;
mod parser;
mod scanner;
mod statements;

use std::fmt;

pub use self::parser::parse;
pub use self::scanner::Token;

/// A mistake in a program that is found before it runs.
pub struct CompileError {
    line: usize,
    place: String,
    message: String,
}

impl CompileError {
    fn on_line(line: usize, message: &str) -> Self {
        Self { line, place: String::new(), message: message.into() }
    }

    pub fn at(token: Token, message: &str) -> Self {
        let place = if token.is_end() { " at end".into() } else { format!(" at '{}'", token.text) };
        Self { line: token.line, place, message: message.into() }
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "[line {}] Error{}: {}", self.line, self.place, self.message)
    }
}

/// The text of a file, without a byte order mark and with each CRLF made a line feed.
pub fn decode(bytes: &[u8]) -> Result<String, CompileError> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n")),
        Err(error) => {
            let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            Err(CompileError::on_line(line, "Invalid UTF-8."))
        }
    }
}

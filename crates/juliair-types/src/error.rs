//! What can go wrong.

use std::fmt;

use juliair_core::inkwell::builder::BuilderError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Text is not Julia's syntax for types and their definitions.
    Syntax,
    /// A JSON description is malformed, or of another format version.
    Description,
    /// A name is not defined, or stands for several types.
    UnknownName,
    /// The type needs a definition that could not be read. The message says which, where and why.
    Skipped,
    /// Julia would reject this type or definition.
    InvalidType,
    /// The type is abstract or otherwise has no fixed layout.
    NoLayout,
    /// Every value of a struct would hold another one inline.
    ContainsItself,
    /// A size or alignment is more than Julia can record.
    SizeOverflow,
    /// One of the [`limits`](crate::limits) is exceeded.
    Limit,
    /// The type is boxed, and [`Boxed::Refuse`](crate::Boxed::Refuse) was asked for.
    Boxed,
    /// The target triple or data layout is invalid, or not one that Julia runs on.
    Target,
    /// Julia has no such lowering, or this library does not know it.
    Unsupported,
    /// Code was asked for with operands that do not fit.
    Emission,
}

/// A place in text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    line: usize,
    column: usize,
}

impl Position {
    pub(crate) fn new(line: usize, column: usize) -> Self {
        Self { line, column }
    }

    pub(crate) fn of_offset(text: &str, offset: usize) -> Self {
        let before = &text[..offset];
        let line = before.rsplit('\n').next().unwrap_or_default();
        Self::new(before.matches('\n').count() + 1, line.chars().count() + 1)
    }

    /// The line, from 1.
    pub fn line(self) -> usize {
        self.line
    }

    /// The character within the line, from 1.
    pub fn column(self) -> usize {
        self.column
    }
}

/// Why a type could not be read, laid out or lowered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    position: Option<Position>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), position: None }))
    }

    /// Places the error, unless it has a place already.
    pub(crate) fn at(mut self, position: Position) -> Self {
        self.0.position.get_or_insert(position);
        self
    }

    /// Says what was being read. A position within that would mislead, so it goes.
    pub(crate) fn within(self, subject: impl fmt::Display) -> Self {
        Self::new(self.kind(), format!("in {subject}: {}", self.message()))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause and, where there is one, the remedy.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it went wrong, if the input was text.
    pub fn position(&self) -> Option<Position> {
        self.0.position
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { line, column }) = self.position() {
            write!(f, "line {line}, column {column}: ")?;
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

impl From<BuilderError> for Error {
    fn from(error: BuilderError) -> Self {
        Self::new(ErrorKind::Emission, error.to_string())
    }
}

/// Returns an error of a kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)*)))
    };
}

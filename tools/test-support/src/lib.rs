//! What the tests of this workspace share: running passes on IR text, and looking at the result.
//!
//! A case that is only a module, some passes and an expected output belongs in `tools/jlopt/tests/cases`.
#![forbid(unsafe_code)]

mod notation;
mod running;
mod story;
mod text;

pub use notation::{shorten, spell};
pub use running::{assert_unchanged, manager, parse, refusal, run, run_reporting, transform};
pub use text::IrText;

/// Each version of Julia, as `--julia` takes it.
pub fn versions() -> impl Iterator<Item = String> {
    juliair_core::dialect::Version::ALL.iter().map(ToString::to_string)
}

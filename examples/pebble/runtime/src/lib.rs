//! Pebble's runtime: objects, threads, errors and the binding to MMTk. It does not link LLVM.
//!
//! The compiler calls into this library when it runs a program itself, and links it into executables.

mod binding;
mod entries;
mod object;
mod settings;
mod shadow_stack;
mod stress;
mod thread;
mod world;

use std::fmt::Display;
use std::io::Write;

pub use entries::{Fault, symbols};
pub use object::{LARGEST_INLINE_CELL, LENGTH_BITS, WORD};
pub use thread::offsets;

/// Ends the program, from any thread.
fn fail(problem: impl Display) -> ! {
    // The message matters more than output that cannot be written.
    _ = std::io::stdout().flush();
    eprintln!("error: {problem}");
    std::process::exit(1)
}

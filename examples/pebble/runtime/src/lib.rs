//! Pebble's runtime: threads, errors and printing, on juliair-heap. It does not link LLVM.
//!
//! The compiler calls into this library when it runs a program itself, and links it into executables.

mod errors;
mod settings;
mod shadow_stack;
mod threads;

use std::fmt::Display;
use std::io::Write;

pub use errors::Fault;
use juliair_heap::{Handle, HeapConfig, Thread};
pub use shadow_stack::SHADOW_STACK_WORD;

pub use crate::errors::ERROR_WORD;

/// What the compiler and the runtime agree on.
pub const HEAP: HeapConfig = HeapConfig::new().with_exhaustion_handler(errors::throw_out_of_memory);

juliair_heap::runtime_functions! {
    fn functions();

    fn pebble_print(_thread: &Thread, number: i64) {
        writeln!(std::io::stdout(), "{number}").unwrap_or_else(|error| fail(format_args!("cannot print: {error}")));
    }

    fn pebble_throw(thread: &Thread, error: i64) {
        errors::throw(thread, error)
    }

    fn pebble_uncaught(_thread: &Thread, error: i64) {
        errors::report(error)
    }

    fn pebble_spawn(_thread: &Thread, entry: threads::Entry, closure: Handle<'_>) -> usize {
        threads::spawn(entry, &closure)
    }

    fn pebble_join(thread: &Thread, number: usize) -> i64 {
        threads::join(thread, number)
    }
}

/// The name and address of each function that compiled code may call, for a JIT.
pub fn symbols() -> Vec<(&'static str, usize)> {
    [functions(), vec![("pebble_start", threads::pebble_start as *const () as usize)]].concat()
}

/// Ends the program, from any thread.
fn fail(problem: impl Display) -> ! {
    // The message matters more than output that cannot be written.
    _ = std::io::stdout().flush();
    eprintln!("error: {problem}");
    std::process::exit(1)
}

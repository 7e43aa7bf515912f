//! The `jlopt` command.
#![forbid(unsafe_code)]

use std::process::ExitCode;
use std::{env, io};

fn main() -> ExitCode {
    match jlopt::run(env::args_os().skip(1), io::stdin(), io::stdout(), io::stderr()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("jlopt: {error}");
            ExitCode::from(error.exit_code())
        }
    }
}

//! Tests the passes on generated programs, on a collector that never rests, and on damaged IR.

mod campaign;
mod collectors;
mod dice;
mod emit;
mod feature;
mod fuzz;
mod isolate;
mod lisp;
mod mutants;
mod optimisations;
mod program;
mod programs;
mod runtime;
mod scale;
mod subject;
mod trial;

use std::process::ExitCode;

use clap::Parser;
use juliair_core::inkwell::targets::{InitializationConfig, Target};

/// Tests juliair's passes on random input. It runs on x86-64 Linux only.
#[derive(Parser)]
enum Command {
    /// Check the roots of generated programs, and run them on a collector that collects at every safepoint
    Programs(programs::Options),
    /// Check and run programs of a dynamic language, over every representation, barrier, convention and target
    Lisp(lisp::Options),
    /// Delete root stores, barriers and reloads from lowered programs, and see that the root checker rejects those that break
    Mutants(mutants::Options),
    /// Run every pass on damaged modules and on the output of llvm-stress
    Fuzz(fuzz::Options),
    /// Run every pass on huge functions, on a small stack, and see that time and memory grow linearly
    Scale(scale::Options),
}

fn main() -> ExitCode {
    Target::initialize_x86(&InitializationConfig::default());
    Target::initialize_aarch64(&InitializationConfig::default());
    let outcome = match Command::parse() {
        Command::Programs(options) => programs::run(&options),
        Command::Lisp(options) => lisp::run(&options),
        Command::Mutants(options) => mutants::run(&options),
        Command::Fuzz(options) => fuzz::run(&options),
        Command::Scale(options) => scale::run(&options),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

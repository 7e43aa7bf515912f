//! A compiler for Lox, the language of Crafting Interpreters, on LLVM and juliair.

mod analysis;
mod emit;
mod heap;
mod runtime;
mod syntax;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, thread};

use anyhow::{Context as _, Result, anyhow};
use clap::{Parser, ValueEnum};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine};

use crate::analysis::Bindings;
use crate::syntax::CompileError;
use crate::syntax::ast::Program;

mod status {
    pub const COMPILE_ERROR: u8 = 65;
    pub const RUNTIME_ERROR: u8 = 70;
    pub const IO_ERROR: u8 = 74;
}

/// Room for the compiler on the deepest tree, and for the runtime below the deepest call.
const STACK_BYTES: usize = 256 << 20;

/// Compiles a Lox program and runs it. With LOX_STATS=1, prints the heap's statistics afterwards.
#[derive(Parser)]
struct Options {
    file: PathBuf,
    /// Prove that no root or barrier is missing
    #[arg(long)]
    check: bool,
    /// Skip juliair's optimisers, and generate code quickly
    #[arg(long)]
    unoptimized: bool,
    /// See one function at a time, after inlining
    #[arg(long)]
    no_summaries: bool,
    /// Print at the end how often each allocation has run
    #[arg(long)]
    count_allocations: bool,
    /// How the collector finds the roots on the stack
    #[arg(long, value_enum, default_value_t = Roots::Maps)]
    roots: Roots,
    /// Print the final IR, and do not run it
    #[arg(long)]
    ir: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Roots {
    Maps,
    Frames,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || run_file(&options))?;
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn run_file(options: &Options) -> Result<ExitCode> {
    let bytes = match fs::read(&options.file) {
        Ok(bytes) => bytes,
        Err(error) => {
            eprintln!("Could not read {}: {error}", options.file.display());
            return Ok(status::IO_ERROR.into());
        }
    };
    let source = match syntax::decode(&bytes) {
        Ok(source) => source,
        Err(error) => return Ok(reject(&[error])),
    };
    let program = match syntax::parse(&source) {
        Ok(program) => program,
        Err(errors) => return Ok(reject(&errors)),
    };
    match analysis::resolve(&program) {
        Ok(bindings) => compile_and_run(&program, &bindings, options).map(|()| ExitCode::SUCCESS),
        Err(errors) => Ok(reject(&errors)),
    }
}

fn reject(errors: &[CompileError]) -> ExitCode {
    for error in errors {
        eprintln!("{error}");
    }
    status::COMPILE_ERROR.into()
}

fn compile_and_run(program: &Program, bindings: &Bindings, options: &Options) -> Result<()> {
    let level = if options.unoptimized { OptimizationLevel::None } else { OptimizationLevel::Default };
    let machine = host_machine(level)?;
    let context = Context::create();
    let module = context.create_module("lox");
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());

    let collector = heap::describe(options.roots)?;
    emit::emit(&context, &module, &collector, program, bindings)?;
    heap::lower(&collector, &module, &machine, options)?;
    if options.ir {
        return Ok(io::stdout().write_all(module.print_to_string().to_bytes())?);
    }
    runtime::learn_names(program);
    heap::run(&module, level)
}

fn host_machine(level: OptimizationLevel) -> Result<TargetMachine> {
    Target::initialize_native(&InitializationConfig::default()).map_err(|error| anyhow!(error))?;
    let triple = TargetMachine::get_default_triple();
    let target = Target::from_triple(&triple).map_err(|error| anyhow!("{error}"))?;
    target
        .create_target_machine(&triple, "", "", level, RelocMode::Default, CodeModel::JITDefault)
        .context("LLVM cannot generate code for this machine")
}

//! The compiler of Pebble, a small language whose objects MMTk collects and juliair-gc roots.

mod emit;
mod heap;
mod output;
mod syntax;

use std::io::Write;
use std::path::PathBuf;
use std::{fs, io, process};

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::{Parser, Subcommand, ValueEnum};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;
use juliair_gc::LowerGc;

use crate::heap::{Heap, Precise, ShadowStack};

/// Compiles Pebble.
///
/// A running program reads PEBBLE_HEAP_MB, the heap's size; PEBBLE_STRESS=1, to collect at every safepoint; and
/// PEBBLE_STATS=1, to print the number of collections and the heap's peak.
#[derive(Parser)]
struct Options {
    /// The program
    source: PathBuf,
    #[command(subcommand)]
    action: Action,
    /// Prove the frames right with the root checker
    #[arg(long, global = true)]
    check: bool,
    /// Do not optimise
    #[arg(long, global = true)]
    unoptimized: bool,
    /// What finds the roots
    #[arg(long, global = true, value_enum, default_value_t = Roots::Precise)]
    roots: Roots,
}

#[derive(Subcommand)]
enum Action {
    /// Run it in this process
    Run {
        /// The argument of its `main`
        #[arg(allow_negative_numbers = true)]
        argument: i64,
    },
    /// Build an executable, which takes the argument of `main`
    Build { executable: PathBuf },
    /// Print its final LLVM IR
    Ir,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Roots {
    /// juliair-gc
    Precise,
    /// LLVM's shadow-stack strategy, for comparison
    ShadowStack,
    /// Nothing, to see how a missing root fails under stress
    None,
}

fn compile<'ctx>(context: &'ctx Context, machine: &TargetMachine, options: &Options) -> Result<Module<'ctx>> {
    let source = fs::read_to_string(&options.source)?;
    let program = syntax::parse(&source)?;
    let (module, builder) = (context.create_module("pebble"), context.create_builder());
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());

    let lowering = if options.unoptimized { LowerGc::default().unoptimized() } else { LowerGc::default() };
    let lowering = if options.check { lowering.checked() } else { lowering };
    let heap: &dyn Heap = match options.roots {
        Roots::Precise => &Precise::new(&module, &builder, lowering)?,
        roots => &ShadowStack::new(&module, &builder, roots == Roots::ShadowStack)?,
    };
    emit::emit(&program, &module, &builder, heap)?;
    heap.lower(machine)?;
    if !options.unoptimized {
        module.run_passes("default<O2>", machine, PassBuilderOptions::create()).map_err(|error| anyhow!("{error}"))?;
    }
    Ok(module)
}

fn run(options: &Options) -> Result<i32> {
    if options.roots != Roots::Precise {
        ensure!(!options.check, "--check needs --roots precise");
        let is_jit = matches!(options.action, Action::Run { .. });
        ensure!(!is_jit, "the shadow stack is thread-local, which LLVM's MCJIT cannot do: use `build`");
    }
    let (context, machine) = (Context::create(), output::host_machine()?);
    let module = compile(&context, &machine, options).with_context(|| options.source.display().to_string())?;
    match &options.action {
        Action::Run { argument } => return output::run(&module, *argument),
        Action::Build { executable } => output::link(&module, &machine, executable)?,
        Action::Ir => io::stdout().write_all(module.print_to_string().to_bytes())?,
    }
    Ok(0)
}

fn main() {
    process::exit(run(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        1
    }))
}

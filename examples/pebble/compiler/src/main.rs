//! The compiler of Pebble, a small language whose objects juliair-heap collects and juliair-gc roots.

mod emit;
mod heap;
mod output;
mod syntax;

use std::io::Write;
use std::path::PathBuf;
use std::{fs, io, process};

use anyhow::{Context as _, Result, ensure};
use clap::{Parser, Subcommand, ValueEnum};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use juliair_gc::LowerGc;
use pebble_runtime::HEAP;

use crate::heap::{Baseline, Heap, Precise, Rooting};

/// Compiles Pebble.
///
/// A running program reads PEBBLE_HEAP_MB, a limit for the heap; PEBBLE_STRESS=1, to collect at every safepoint; and
/// PEBBLE_STATS=1, to print the heap's statistics.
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
    /// Place no polls, so that a thread in a loop that does not allocate holds up the others' collections
    #[arg(long, global = true)]
    no_polls: bool,
    /// See one function at a time, after inlining
    #[arg(long, global = true)]
    no_summaries: bool,
    /// Have an executable print at exit how often each allocation has run
    #[arg(long, global = true)]
    count_allocations: bool,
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
    /// juliair-gc, with stack maps
    Precise,
    /// juliair-gc, with linked frames
    Frames,
    /// Boehm's conservative collector, for comparison
    Boehm,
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
    let lowering = if options.no_polls { lowering } else { lowering.with_polls() };
    let lowering = if options.no_summaries { lowering.without_summaries() } else { lowering };
    let lowering = if options.count_allocations { lowering.counting_allocations() } else { lowering };
    let heap: &dyn Heap = match options.roots {
        Roots::Precise => &Precise::new(&module, &builder, HEAP.with_stack_maps(), lowering)?,
        Roots::Frames => &Precise::new(&module, &builder, HEAP, lowering)?,
        Roots::Boehm => &Baseline::new(&module, &builder, Rooting::Conservative, options),
        Roots::ShadowStack => &Baseline::new(&module, &builder, Rooting::ShadowStack, options),
        Roots::None => &Baseline::new(&module, &builder, Rooting::None, options),
    };
    emit::emit(&program, &module, &builder, heap)?;
    heap.lower(machine)?;
    Ok(module)
}

fn run(options: &Options) -> Result<i32> {
    if !matches!(options.roots, Roots::Precise | Roots::Frames) {
        ensure!(!options.check, "--check needs --roots precise or frames");
        let is_jit = matches!(options.action, Action::Run { .. });
        ensure!(!is_jit, "the baselines are only for executables: use `build`");
    }
    let (context, machine) = (Context::create(), output::host_machine()?);
    let module = compile(&context, &machine, options).with_context(|| options.source.display().to_string())?;
    match &options.action {
        Action::Run { argument } => return output::run(&module, *argument),
        Action::Build { executable } => output::link(&module, &machine, executable, options.roots == Roots::Boehm)?,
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

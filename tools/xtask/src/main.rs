//! Installs, tests and measures the workspace. It links no LLVM, as it is what installs one.

mod calls;
mod chart;
mod compare;
mod confidence;
mod conformance;
mod consumers;
mod demo;
mod docs_rs;
mod embed;
mod examples;
mod gate;
mod gpu;
mod heap;
mod image;
mod julia;
mod pebble;
mod pipelines;
mod roots;
mod safety;
mod scaling;
mod soak;
mod statepoints;
mod suite;
mod summaries;
mod symbols;
mod sysimage;
mod types;
mod vectors;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use juliair_harness::opt::{self, Profile};
use juliair_harness::tools::{self, DEFAULT_LLVM, Llvm};
use juliair_harness::workspace::Workspace;

use crate::examples::Language;

/// Installs, tests and measures juliair.
///
/// Each command installs the tools that it needs: LLVM 22 with apt, and Julia and other LLVMs with micromamba, into
/// $JULIAIR_TOOLS or else target/tools.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compile and run a program of Lox on juliair-heap, or without one, test Lox
    Lox { program: Option<PathBuf> },
    /// Take a small Julia package through our pipeline, and run it in Julia
    Demo,
    /// Run the tests: cargo's on LLVM 22 and 18, and each check against real Julia, on samples
    Test(suite::Options),
    /// Install what the tests need, which the other commands also do when they need it
    Install {
        /// Install what .ci/run needs too: clang-format and shellcheck
        #[arg(long)]
        ci: bool,
    },
    /// Install jlopt as `cargo install` does, with the LLVM that it needs, and Julia if the PATH has none
    InstallJlopt,
    /// Follow the README's commands for Julia, and test the package JLOpt
    Julia(julia::Options),
    /// Build an optimised jlopt as target/llvm-N/jlopt
    Build {
        /// The LLVM to build on, from 18 to 22
        #[arg(long, value_name = "N", default_value_t = DEFAULT_LLVM)]
        llvm: u32,
        /// Build Pebble and Lox instead, into target/examples
        #[arg(long, conflicts_with = "llvm")]
        examples: bool,
    },
    /// Check each pass against Julia's C++ on real code
    Differential(juliair_differential::Options),
    /// Run Julia's own .ll tests of its passes on jlopt
    Conformance(conformance::Options),
    /// Check our pipelines and built-in runtime facts against those of each installable Julia
    Pipelines(pipelines::Options),
    /// Check that Julia's libraries export each symbol that lowering refers to
    Symbols(symbols::Options),
    /// Check that Julia runs package images that jlopt optimised
    Image(image::Options),
    /// Check in each installable Julia that the objects which the tuned pipeline removes are not missed
    Calls(calls::Options),
    /// Check --deny-allocations against @allocated in each installable Julia
    Gate(gate::Options),
    /// Check that Julia can optimise and run code in its own process through the C API
    Embed(embed::Options),
    /// Lower vectorised loops of Julia's for SVE, RISC-V's V and AVX-512
    Vectors,
    /// Compile Julia kernels for GPUs and BPF, and check that they give Julia's results on this host
    Gpu,
    /// Test Pebble, or measure it beside OCaml and Boehm's collector
    Pebble(pebble::Options),
    /// Measure the allocations and the time of Pebble's and Lox's programs, with and without summaries
    Summaries(summaries::Options),
    /// Run juliair-heap's static library in C programs, on x86-64, AArch64 and wasm32
    Heap,
    /// Run eight threads on 2 GB of live data for ten minutes
    Soak(soak::Options),
    /// Follow the guide and install jlopt outside the checkout: from archives, from git and on another LLVM
    Consumers,
    /// Check our layouts, LLVM types and signatures against those of each installable Julia
    Types(types::Options),
    /// Build Julia's whole system image with jlopt and the root checker, and run Julia's tests on it
    Sysimage(sysimage::Options),
    /// Run the root checker on both lowerings of real code, and on mutants of ours
    Roots(roots::Options),
    /// Measure our passes, and the code that they emit, beside Julia's C++
    Compare(compare::Options),
    /// Measure how time and memory grow on huge functions
    Scaling(scaling::Options),
    /// Measure our lowering for a moving collector against LLVM's statepoints
    Statepoints(statepoints::Options),
}

fn run(task: Task) -> Result<()> {
    let workspace = &Workspace::find()?;
    match task {
        Task::Demo => demo::run(workspace),
        Task::Test(options) => suite::run(workspace, &options),
        Task::Install { ci } => {
            suite::install(workspace)?;
            if ci { tools::install_ci_tools() } else { Ok(()) }
        }
        Task::Build { examples: true, .. } => {
            examples::install(workspace).map(|folder| println!("{}", folder.display()))
        }
        Task::Build { llvm, .. } => {
            println!("{}", opt::build_jlopt(workspace, &Llvm::install(workspace, llvm)?, Profile::Release)?.display());
            Ok(())
        }
        Task::InstallJlopt => julia::install(workspace),
        Task::Julia(options) => julia::run(workspace, &options),
        Task::Differential(options) => juliair_differential::run(workspace, &options),
        Task::Conformance(options) => conformance::run(workspace, &options),
        Task::Pipelines(options) => pipelines::run(workspace, &options),
        Task::Symbols(options) => symbols::run(workspace, &options),
        Task::Embed(options) => embed::run(workspace, &options),
        Task::Image(options) => image::run(workspace, &options),
        Task::Calls(options) => calls::run(workspace, &options),
        Task::Summaries(options) => summaries::run(workspace, &options),
        Task::Gate(options) => gate::run(workspace, &options),
        Task::Vectors => vectors::run(workspace),
        Task::Gpu => gpu::run(workspace),
        Task::Lox { program: Some(program) } => examples::run_lox(workspace, &program),
        Task::Lox { program: None } => Language::Lox.test(workspace),
        Task::Pebble(options) => pebble::run(workspace, &options),
        Task::Heap => heap::run(workspace),
        Task::Soak(options) => soak::run(workspace, &options),
        Task::Consumers => consumers::run(workspace),
        Task::Statepoints(options) => statepoints::run(workspace, &options),
        Task::Types(options) => types::run(workspace, &options),
        Task::Sysimage(options) => sysimage::run(workspace, &options),
        Task::Roots(options) => roots::run(workspace, &options),
        Task::Compare(options) => compare::run(workspace, &options),
        Task::Scaling(options) => scaling::run(workspace, &options),
    }
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

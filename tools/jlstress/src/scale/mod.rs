//! Runs every pass on huge functions, where recursion overflows the stack and a quadratic table fills the memory.

mod shapes;

use std::{mem, thread};

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use juliair_core::dialect::Version;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::{Level, parse_module, verify_module};

use self::shapes::Shape;
use crate::isolate;
use crate::subject::{self, Subject};

const STACK_BYTES: usize = 2 << 20;
const MOST_MEGABYTES: u64 = 1000;
/// The later of these have work only once the earlier have run.
const LOWERING: &str = "function(jl-lower-exc-handlers,jl-cancellation-lowering,jl-late-lower-gc-frame,\
    jl-final-lower-gc),jl-lower-ptls,jl-remove-addrspaces";

#[derive(clap::Args)]
pub struct Options {
    /// How often each function repeats its step
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    size: u32,
    /// The functions to try [default: all]
    #[arg(long = "shape", value_name = "SHAPES", value_delimiter = ',')]
    shapes: Vec<Shape>,
    /// Run only the passes whose name contains this
    #[arg(long, value_name = "NAME", default_value = "")]
    pass: String,
    /// The dialects. A function is tried in the first that has its constructs
    #[arg(long = "julia", value_name = "VERSIONS", value_delimiter = ',', default_value = "1.12,1.15")]
    versions: Vec<Version>,
}

pub fn run(options: &Options) -> Result<()> {
    // A child that this thread forks goes on with this thread's stack. The main thread only waits.
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || run_shapes(options))?;
        worker.join().map_err(|_| anyhow!("it panicked"))?
    })
}

fn run_shapes(options: &Options) -> Result<()> {
    let mut passes = subject::passes_named(&options.pass)?;
    passes.extend(options.pass.is_empty().then_some((LOWERING, Level::Module)));
    let shapes = if options.shapes.is_empty() { Shape::value_variants() } else { &options.shapes };
    let subjects = options.versions.iter().map(|&version| Subject::new(version, None)).collect::<Result<Vec<_>>>()?;

    println!("{:<15}{:>8}{:>10}{:>10}  slowest pass", "shape", "changed", "peak, MB", "CPU, s");
    let (mut runs, mut failures) = (0, 0);
    for &shape in shapes {
        let Some(subject) = subjects.iter().find(|subject| shape.exists_in(subject.dialect())) else { continue };
        // In a child, so that the memory of one module does not count against the next.
        let failed = isolate::run(|| Ok(run_passes(subject, shape, options.size, &passes)?.to_string()))?;
        failures += failed.map_err(|failure| anyhow!("cannot try {shape:?}: {}", failure.message))?.parse::<usize>()?;
        runs += passes.len();
    }
    ensure!(runs > 0, "none of these functions exists in these dialects");
    println!("{} of {runs} runs pass, on a stack of 2 MB and within {MOST_MEGABYTES} MB", runs - failures);
    ensure!(failures == 0, "{failures} failed");
    Ok(())
}

/// Prints one row of the table, and returns the number of passes that failed.
fn run_passes(subject: &Subject, shape: Shape, size: u32, passes: &[(&str, Level)]) -> Result<usize> {
    let context = Context::create();
    let module = parse_module(&context, shape.module(size as usize, subject.dialect()), "huge")?;
    let shape = format!("{shape:?}");
    let (mut changes, mut peak, mut slowest, mut failures) = (0, 0, (0, ""), 0);
    for &(name, level) in passes {
        match isolate::run(|| measure(subject, &module, name, level))? {
            Ok(line) => {
                let numbers = line.split(' ').map(str::parse).collect::<Result<Vec<u64>, _>>()?;
                changes += numbers[0];
                peak = peak.max(numbers[1]);
                slowest =
                    slowest.max((numbers[2], if name == LOWERING { "the lowering passes in a row" } else { name }));
            }
            Err(failure) => {
                failures += 1;
                println!("FAIL: {name} on {shape}: {:.400}", failure.message);
            }
        }
    }
    println!("{shape:<15}{changes:>8}{peak:>10}{:>10.2}  {}", slowest.0 as f64 / 1e3, slowest.1);
    // Freeing it would take a while, and the process is about to end.
    mem::forget(module);
    mem::forget(context);
    Ok(failures)
}

/// Returns whether the pass changed the module, the process's peak in megabytes, and its CPU time in milliseconds.
fn measure(subject: &Subject, module: &Module<'_>, name: &str, level: Level) -> Result<String> {
    let pipeline = if level == Level::Loop { format!("function(loop({name}))") } else { name.to_owned() };
    let outcome = subject.passes(&pipeline).without_input_verification().run(module);
    // SAFETY: zero is valid for all of its fields, and it outlives the call.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let megabytes = usage.ru_maxrss as u64 * 1024 / 1_000_000;
    ensure!(megabytes <= MOST_MEGABYTES, "it takes {megabytes} MB");
    // The passes for GPUs rightly refuse a function that needs the collector.
    let changed = match outcome {
        Err(_) if ["jl-late-gc-cleanup", "jl-drop-runtime"].contains(&name) => false,
        outcome => outcome?.changed(),
    };
    if changed {
        verify_module(module)?;
    }
    let milliseconds = usage.ru_utime.tv_sec * 1000 + usage.ru_utime.tv_usec / 1000;
    Ok(format!("{} {megabytes} {milliseconds}", u8::from(changed)))
}

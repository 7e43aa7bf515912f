//! Runs every pass on huge functions, where recursion overflows the stack and a quadratic step shows as growth.

mod calls;
mod chains;
mod cost;
mod crowds;
mod shapes;

use std::time::Duration;
use std::{mem, thread};

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::ValueEnum;
use juliair_core::dialect::Version;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::{Clock, Level, parse_module, verify_module};

use self::cost::{Cost, Costs, Growth};
use self::shapes::Shape;
use crate::collectors::Convention;
use crate::isolate;
use crate::subject::{self, Subject};

const STACK_BYTES: usize = 2 << 20;
const MOST_MEGABYTES: f64 = 1000.0;
/// How often a pass is measured before it is said to grow too fast.
const ATTEMPTS: usize = 3;
/// The later of these have work only once the earlier have run.
const LOWERING: &str = "function(jl-lower-exc-handlers,jl-cancellation-lowering,jl-late-lower-gc-frame,\
    jl-final-lower-gc),jl-lower-ptls,jl-remove-addrspaces";

#[derive(clap::Args)]
pub struct Options {
    /// How often each shape repeats its step. Growth is measured from a tenth of this [default: the shape's own]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    size: Option<u32>,
    /// The shapes to try [default: all]
    #[arg(long = "shape", value_name = "SHAPES", value_delimiter = ',')]
    shapes: Vec<Shape>,
    /// Run only the passes whose name contains this
    #[arg(long, value_name = "NAME", default_value = "")]
    pass: String,
    /// Do not measure growth, so that no outcome depends on a clock
    #[arg(long)]
    no_growth: bool,
    /// The dialects. A shape is tried in the first that has its constructs
    #[arg(long = "julia", value_name = "VERSIONS", value_delimiter = ',', default_value = "1.12,1.15")]
    versions: Vec<Version>,
    /// Take the shapes through LowerGc's passes instead, each for another random collector
    #[arg(long, conflicts_with = "versions")]
    custom: bool,
    /// The seed of the first shape's collector
    #[arg(long, value_name = "N", default_value_t = 0, requires = "custom")]
    seed: u32,
    /// The conventions that the collectors take turns with [default: all]
    #[arg(long = "convention", value_name = "CONVENTIONS", value_delimiter = ',', requires = "custom")]
    conventions: Vec<Convention>,
}

type Pass = (&'static str, Level);

/// Whether a pass changed the module and at what cost, or why it failed.
type Outcome = Result<(bool, Cost), String>;

pub fn run(options: &Options) -> Result<()> {
    // A child that this thread forks goes on with this thread's stack. The main thread only waits.
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || run_shapes(options))?;
        worker.join().map_err(|_| anyhow!("it panicked"))?
    })
}

fn run_shapes(options: &Options) -> Result<()> {
    let mut passes = if options.custom {
        subject::custom_passes_named(&options.pass, false)?
    } else {
        subject::passes_named(&options.pass)?
    };
    if options.pass.is_empty() && !options.custom {
        passes.push((LOWERING, Level::Module));
    }
    let shapes = if options.shapes.is_empty() { Shape::value_variants() } else { &options.shapes };
    let subjects = options.versions.iter().map(|&version| Subject::new(version, None)).collect::<Result<Vec<_>>>()?;

    let growth_columns = if options.no_growth { "" } else { "  memory x  time x  the pass whose time grows most" };
    println!("shape                 N  changed  peak, MB  CPU, s{growth_columns}");
    let (mut runs, mut failures) = (0, 0);
    for &shape in shapes {
        let custom = [Subject::custom(u64::from(options.seed) + shape as u64, &options.conventions)?];
        let subjects = if options.custom { &custom[..] } else { &subjects };
        let Some(subject) = subjects.iter().find(|subject| shape.exists_in(subject)) else { continue };
        let size = options.size.map_or(shape.default_size(), |size| size as usize);
        let passes: Vec<_> = passes.iter().copied().filter(|(name, _)| subject.has_pass(name)).collect();
        failures += Input { subject, shape, size }.judge(&passes, !options.no_growth)?;
        runs += passes.len();
    }
    ensure!(runs > 0, "none of these shapes exists in these dialects");
    print!("{} of {runs} runs pass, on a stack of 2 MB and within {MOST_MEGABYTES} MB", runs - failures);
    if !options.no_growth {
        print!(", at no more than {} times the cost of a tenth of the size", Growth::MOST);
    }
    println!();
    ensure!(failures == 0, "{failures} failed");
    Ok(())
}

fn label(pass: &str) -> &str {
    if pass == LOWERING { "the lowering passes in a row" } else { pass }
}

/// One row of the table: the worst of each column, over the passes that finished.
#[derive(Default)]
struct Row {
    changes: usize,
    megabytes: f64,
    time: Duration,
    memory_growth: f64,
    time_growth: f64,
    steepest: &'static str,
}

#[derive(Clone, Copy)]
struct Input<'a> {
    subject: &'a Subject,
    shape: Shape,
    size: usize,
}

impl Input<'_> {
    fn tenth(self) -> Self {
        Self { size: self.size.div_ceil(10), ..self }
    }

    /// Prints one row of the table, and returns the number of passes that failed.
    fn judge(self, passes: &[Pass], measures_growth: bool) -> Result<usize> {
        let (shape, mut row, mut failures) = (self.shape.name(), Row::default(), 0);
        let mut fail = |pass: &str, why: &str| {
            failures += 1;
            println!("FAIL: {} on {shape}: {why:.400}", label(pass));
        };
        let inputs = if measures_growth { &[self, self.tenth(), Self { size: 1, ..self }][..] } else { &[self] };
        let outcomes = inputs.iter().map(|input| input.run_each(passes)).collect::<Result<Vec<_>>>()?;
        for (index, &pass) in passes.iter().enumerate() {
            let runs = match outcomes.iter().map(|of_size| of_size[index].clone()).collect::<Result<Vec<_>, _>>() {
                Ok(runs) => runs,
                Err(why) => {
                    fail(pass.0, &why);
                    continue;
                }
            };
            let (changed, cost) = runs[0];
            if let [_, (_, smaller), (_, fixed)] = runs[..] {
                let costs @ Costs { smaller, larger, .. } =
                    self.confirm(pass, Costs { fixed, smaller, larger: cost })?;
                let growth @ Growth { time, memory } = costs.growth();
                if !growth.is_linear() {
                    fail(
                        pass.0,
                        &format!("time grows {time:.0} times and memory {memory:.0}, from {smaller} to {larger}"),
                    );
                }
                row.memory_growth = row.memory_growth.max(memory);
                if time > row.time_growth {
                    (row.time_growth, row.steepest) = (time, label(pass.0));
                }
            }
            row.changes += usize::from(changed);
            row.megabytes = row.megabytes.max(cost.megabytes);
            row.time = row.time.max(cost.time);
        }
        print!("{shape:<16}{:>7}{:>9}{:>10.0}{:>8.2}", self.size, row.changes, row.megabytes, row.time.as_secs_f64());
        if measures_growth {
            print!("{:>10.1}{:>8.1}  {}", row.memory_growth, row.time_growth, row.steepest);
        }
        println!();
        Ok(failures)
    }

    /// Measures again what grows too fast by a margin that a busy machine could explain.
    fn confirm(self, pass: Pass, mut costs: Costs) -> Result<Costs> {
        for _ in 1..ATTEMPTS {
            let growth = costs.growth();
            if growth.is_linear() || growth.time > 2.0 * Growth::MOST {
                break;
            }
            for (input, cost) in [(self.tenth(), &mut costs.smaller), (self, &mut costs.larger)] {
                if let [Ok((_, again))] = input.run_each(&[pass])?[..] {
                    *cost = cost.least(again);
                }
            }
        }
        Ok(costs)
    }

    /// Runs each pass in a process of its own, on a module that their common parent has parsed.
    fn run_each(self, passes: &[Pass]) -> Result<Vec<Outcome>> {
        const SEPARATOR: &str = "\t";
        let answers = isolate::run(|| {
            let context = Context::create();
            let module = parse_module(&context, self.shape.module(self.size, self.subject), "huge")?;
            let mut answers = Vec::new();
            for &pass in passes {
                let answer = isolate::run(|| self.measure(&module, pass))?;
                answers.push(
                    answer.unwrap_or_else(|failure| format!("failed {}", failure.message.replace(['\n', '\t'], " "))),
                );
            }
            // Freeing it would take a while, and the process is about to end.
            mem::forget(module);
            mem::forget(context);
            Ok(answers.join(SEPARATOR))
        })?;
        let answers = answers.map_err(|failure| anyhow!("cannot try {}: {}", self.shape.name(), failure.message))?;
        let decode = |answer: &str| match answer.split_once(' ').context("a child gave no answer")? {
            ("failed", why) => Ok(Err(why.to_owned())),
            (changed, cost) => Ok(Ok((changed.parse()?, Cost::decode(cost)?))),
        };
        answers.split(SEPARATOR).map(decode).collect()
    }

    /// Returns whether the pass changed the module, and its cost.
    fn measure(self, module: &Module<'_>, (name, level): Pass) -> Result<String> {
        let pipeline = if level == Level::Loop { format!("function(loop({name}))") } else { name.to_owned() };
        let mut passes = self.subject.passes(&pipeline).without_input_verification();
        if level == Level::Loop {
            passes = passes.with_clock(Clock::ThreadCpu);
        }
        if self.shape == Shape::SmallFunctions {
            passes = passes.recording_remarks("");
        }
        let before = Cost::of_process();
        // SAFETY: the module was verified when it was parsed, and nothing asks inkwell for its layout afterwards.
        let outcome = unsafe { passes.run_raw(module.as_mut_ptr(), std::ptr::null_mut()) };
        let after = Cost::of_process();
        let mut cost = Cost { time: after.time - before.time, ..after };
        ensure!(cost.megabytes <= MOST_MEGABYTES, "it takes {:.0} MB", cost.megabytes);
        // The passes for GPUs rightly refuse a function that needs the collector.
        if outcome.is_err() && ["jl-late-gc-cleanup", "jl-drop-runtime"].contains(&name) {
            return Ok(format!("false {}", cost.encode()));
        }
        let report = outcome?;
        if level == Level::Loop {
            // LLVM's loop pass manager first puts each loop into its own normal form, which is not ours to speed up.
            cost.time = report.passes().iter().filter(|pass| pass.info().is_some()).map(|pass| pass.time()).sum();
        }
        if report.changed() {
            verify_module(module)?;
        }
        Ok(format!("{} {}", report.changed(), cost.encode()))
    }
}

//! Tries programs of a small dynamic language on random representations, barriers and conventions, on three targets.
//!
//! An interpreter says what each must do. They run in batches, as linking and starting cost more than a program does.

mod collectors;
mod emit;
mod interpret;
mod machines;
mod program;

use anyhow::{Context as _, Result, anyhow};
use juliair_core::dialect::{Collector, Poll};
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::{PassManager, Runtime, parse_module, verify_module};
use juliair_gc::LowerGc;

use self::machines::{Machine, Workshop};
use self::program::Program;
use crate::campaign::{Campaign, Description, Series};
use crate::collectors::Convention;
use crate::dice::Dice;
use crate::isolate::{self, Failure, announce};
use crate::optimisations::{Optimisations, OptimisedPrograms};

const BATCH: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// How many programs to lower and check
    #[arg(long, value_name = "N", default_value_t = 1000)]
    count: u64,
    /// Run every Nth of them too
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    run_every: u64,
    /// What to compile them for
    #[arg(long, value_enum, default_value_t = Machine::X86_64)]
    target: Machine,
    /// The conventions that the collectors take turns with [default: all]
    #[arg(long = "convention", value_name = "CONVENTIONS", value_delimiter = ',')]
    conventions: Vec<Convention>,
    #[command(flatten)]
    series: Series,
}

struct Case {
    seed: u64,
    collector: Collector,
    program: Program,
    text: String,
}

impl Case {
    fn new(seed: u64, options: &Options) -> Self {
        let collector = collectors::generate(seed, &options.conventions, options.target);
        let program = program::generate(seed, &collector, options.target.has_tailcc());
        let text = emit::module(&program, seed, &collector, options.target);
        Self { seed, collector, program, text }
    }

    /// Lowers and checks it, and saves the result if there is a `workshop` to run that in.
    fn lower(&self, workshop: Option<&Workshop>) -> Result<Optimisations> {
        let (context, mut dice) = (Context::create(), Dice::new(self.seed.rotate_left(16)));
        announce("generating");
        let (module, runtime) =
            (parse_module(&context, &self.text, "program")?, Runtime::custom(self.collector.clone())?);
        let before = dice.pick(&["no-op-module", "function(mem2reg)"]);
        let mut lowering = dice.pick(&[LowerGc::default(), LowerGc::default().unoptimized()]).checked();
        if *self.collector.poll() != Poll::None && dice.one_in(2) {
            lowering = lowering.with_polls();
        }
        // LLVM's own optimisers can only show a fault in a program that is run.
        let after = if workshop.is_some() && dice.one_in(2) { "default<O2>" } else { "no-op-module" };
        announce(&format!("applying {before}, {lowering:?} and {after}"));
        let report = lowering.add_to(PassManager::new(&runtime).add_llvm(before)).add_llvm(after).run(&module)?;
        verify_module(&module)?;
        workshop.map_or(Ok(()), |workshop| save(&module, workshop, &self.seed.to_string()))?;
        Ok(Optimisations::default().with(&report))
    }

    fn report(&self, campaign: &mut Campaign<'_>, failure: &Failure) -> Result<()> {
        campaign.report(self.seed, failure, &self.text, "in `lisp`", Description::Collector(&self.collector))
    }
}

fn save(module: &Module<'_>, workshop: &Workshop, name: &str) -> Result<()> {
    Ok(std::fs::write(workshop.path(format!("{name}.bc")), module.write_bitcode_to_memory().as_slice())?)
}

#[derive(Default)]
struct Tally {
    run: u64,
    moving: u64,
    mapped: u64,
    safepoints: u64,
    optimised: OptimisedPrograms,
}

pub fn run(options: &Options) -> Result<()> {
    let (workshop, mut campaign) = (Workshop::new(options.target)?, Campaign::new(&options.series, "program"));
    let (mut batch, mut tally) = (Vec::new(), Tally::default());
    for (number, seed) in campaign.seeds(options.count).enumerate() {
        let (case, executes) = (Case::new(seed, options), (number as u64).is_multiple_of(options.run_every));
        match isolate::run(|| case.lower(executes.then_some(&workshop)).map(Optimisations::encode))? {
            Ok(optimisations) => {
                tally.optimised.add_encoded(&optimisations);
                batch.extend(executes.then_some(case));
            }
            Err(failure) => case.report(&mut campaign, &failure)?,
        }
        if batch.len() == BATCH {
            execute(&std::mem::take(&mut batch), &workshop, &mut campaign, &mut tally)?;
        }
        if !campaign.goes_on(number, options.count) {
            break;
        }
    }
    execute(&batch, &workshop, &mut campaign, &mut tally)?;
    println!("{:>12} safepoints\n{:>12} runs in which objects moved", tally.safepoints, tally.moving);
    println!("{:>12} runs with stack maps", tally.mapped);
    print!("{}", tally.optimised);
    campaign.finish(&format!("{} of them were also run", tally.run))
}

/// Runs a batch, and each half of it anew if anything goes wrong.
fn execute(batch: &[Case], workshop: &Workshop, campaign: &mut Campaign<'_>, tally: &mut Tally) -> Result<()> {
    if batch.is_empty() {
        return Ok(());
    }
    match (count_safepoints(batch, workshop), batch) {
        (Ok(safepoints), _) => {
            tally.run += batch.len() as u64;
            tally.moving += batch.iter().filter(|case| case.collector.moves_objects()).count() as u64;
            tally.mapped += batch.iter().filter(|case| case.collector.stack_maps().is_some()).count() as u64;
            tally.safepoints += safepoints;
            Ok(())
        }
        (Err(error), [case]) => {
            case.report(campaign, &Failure { stage: "running".to_owned(), message: format!("{error:#}") })
        }
        (Err(_), _) => batch.chunks(batch.len().div_ceil(2)).try_for_each(|half| {
            if campaign.has_failed_enough() { Ok(()) } else { execute(half, workshop, campaign, tally) }
        }),
    }
}

/// Fails unless each program gives the interpreter's digest.
fn count_safepoints(batch: &[Case], workshop: &Workshop) -> Result<u64> {
    let context = Context::create();
    let load = |case: &Case| -> Result<_> {
        Ok(parse_module(&context, std::fs::read(workshop.path(format!("{}.bc", case.seed)))?, "program")?)
    };
    let all = load(&batch[0])?;
    for case in &batch[1..] {
        all.link_in_module(load(case)?).map_err(|why| anyhow!("{why}"))?;
    }
    // A batch that fails is halved, and each half must still be compiled in the same way.
    let printed = workshop.run(&all, !(batch[0].seed / BATCH as u64 + 1).is_multiple_of(4))?;
    let safepoints = batch.iter().map(|case| {
        let start = format!("{} {} ", case.seed, interpret::digest(&case.program));
        let count = printed.lines().find_map(|line| line.strip_prefix(&start)?.parse::<u64>().ok());
        count.with_context(|| format!("it should print `{start}`, its seed and digest, but prints:\n{printed}"))
    });
    safepoints.sum()
}

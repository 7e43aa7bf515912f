//! Tries many generated programs, and shrinks those that fail.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use juliair_core::inkwell::context::Context;
use proptest::strategy::ValueTree;

use crate::campaign::{Campaign, Common};
use crate::dice::Dice;
use crate::emit;
use crate::feature::Selection;
use crate::isolate::{self, Failure};
use crate::optimisations::OptimisedPrograms;
use crate::program::{self, Program};
use crate::runtime::{self, Collector, Events};
use crate::trial::{COLLECTORS, Route, Trial, Verdict};

#[derive(clap::Args)]
pub struct Options {
    /// How many programs to lower and check
    #[arg(long, value_name = "N", default_value_t = 1000)]
    count: u64,
    /// Run every Nth of them too, after each route. The others are checked after one
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    run_every: u64,
    /// Take those that are run through one route too
    #[arg(long)]
    one_route: bool,
    /// The passes to take them through [default: every route]
    #[arg(long = "route", value_delimiter = ',')]
    routes: Vec<Route>,
    /// The collectors to run them on
    #[arg(long = "collector", value_delimiter = ',', value_enum, default_values_t = COLLECTORS)]
    collectors: Vec<Collector>,
    /// Leave the root checker out, so that only what a program does counts
    #[arg(long)]
    no_check: bool,
    #[command(flatten)]
    selection: Selection,
    /// Run the passes of this `opt` instead of ours
    #[arg(long, value_name = "PATH")]
    opt: Option<PathBuf>,
    /// How many smaller programs to try for each one that fails
    #[arg(long, value_name = "N", default_value_t = 400)]
    shrink: u32,
    #[command(flatten)]
    common: Common,
}

pub fn run(options: &Options) -> Result<()> {
    let mut campaign = Campaign::new(&options.common.series, "program");
    let (mut executed, mut events, mut verdicts) = (0, Events::default(), Vec::new());
    let mut optimised = OptimisedPrograms::default();
    for (number, seed) in campaign.seeds(options.count).enumerate() {
        let subject = &options.common.subject(seed, options.opt.clone())?;
        let routes = if options.routes.is_empty() { subject.routes() } else { &options.routes[..] };
        if let Some(route) = routes.iter().find(|route| route.is_custom() != subject.collector().is_some()) {
            bail!(
                "the route `{}` is for {}",
                route.name(),
                if route.is_custom() { "--custom" } else { "Julia's dialects" }
            );
        }
        let executes = (number as u64).is_multiple_of(options.run_every);
        // A program that is only checked takes one route, as more programs find more than more routes do.
        let turn = Dice::new(!seed).below(routes.len());
        let routes = if executes && !options.one_route { routes } else { &routes[turn..=turn] };
        let collectors = if executes { &options.collectors[..] } else { &[] };
        let trial = Trial { subject, routes, seed, collectors, checks: !options.no_check };
        let mut tree = program::generate(seed, subject, &options.selection);
        match attempt(trial, &tree.current())? {
            Ok(met) => {
                executed += u64::from(executes);
                let (optimisations, met) = met.split_once(' ').unwrap_or_default();
                optimised.add_encoded(optimisations);
                events.add_encoded(met)?;
            }
            Err(failure) => {
                let mut case = Case { trial, program: tree.current(), failure };
                case.shrink(&mut tree, options.shrink)?;
                verdicts.push(Verdict::of(&case.failure));
                case.report(&options.common, &mut campaign)?;
            }
        }
        if !campaign.goes_on(number, options.count) {
            break;
        }
    }
    print!("{events}{optimised}");
    for &verdict in Verdict::value_variants().iter().filter(|verdict| verdicts.contains(verdict)) {
        let count = verdicts.iter().filter(|other| **other == verdict).count();
        println!("{count:>12} failed by a {}", verdict.description());
    }
    campaign.finish(&format!("{executed} of them were also run"))
}

/// Returns the optimisations and the events that the program met.
fn attempt(trial: Trial<'_>, program: &Program) -> Result<Result<String, Failure>> {
    isolate::run(|| {
        trial.run(program)?;
        Ok(format!("{} {}", trial.subject.optimisations().encode(), runtime::events().encode()))
    })
}

/// The smallest program and trial found so far that fail at one stage.
struct Case<'a> {
    trial: Trial<'a>,
    program: Program,
    failure: Failure,
}

impl<'a> Case<'a> {
    /// Takes these in place of its own, if they still fail.
    fn try_instead(&mut self, trial: Trial<'a>, program: Program) -> Result<bool> {
        match attempt(trial, &program)? {
            Err(failure) if failure.stage == self.failure.stage => {
                *self = Self { trial, program, failure };
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    fn shrink(&mut self, tree: &mut impl ValueTree<Value = Program>, attempts: u32) -> Result<()> {
        if attempts == 0 {
            return Ok(());
        }
        for routes in self.trial.routes.chunks(1) {
            if self.try_instead(Trial { routes, ..self.trial }, self.program.clone())? {
                break;
            }
        }
        let mut has_next = tree.simplify();
        for _ in 0..attempts {
            if !has_next {
                break;
            }
            has_next = if self.try_instead(self.trial, tree.current())? { tree.simplify() } else { tree.complicate() };
        }
        // Each feature brings variables that every function sets up, whether or not a statement is left to use them.
        for feature in self.program.features.clone() {
            let mut program = self.program.clone();
            program.features.retain(|other| *other != feature);
            self.try_instead(self.trial, program)?;
        }
        Ok(())
    }

    fn report(self, common: &Common, campaign: &mut Campaign<'_>) -> Result<()> {
        let Self { trial, program, mut failure } = self;
        let routes: Vec<_> = trial.routes.iter().map(|route| route.name()).collect();
        let features: Vec<_> = program.features.iter().map(|feature| feature.name()).collect();
        let verdict = Verdict::of(&failure).description();
        let summary = format!("a {verdict}; route {}; constructs {}", routes.join(","), features.join(","));
        failure.message = format!("{summary}\n{}", failure.message);
        // Text, since a bad program may not parse.
        let (subject, context) = (trial.subject, Context::create());
        let module = subject.build(&context, &program, subject.form()).map(|module| module.to_string());
        let text = module.unwrap_or_else(|_| emit::module(&program, subject.dialect(), subject.form()));
        common.report(campaign, trial.seed, &failure, &text)
    }
}

//! Tries many generated programs, and shrinks those that fail.

use std::path::PathBuf;

use anyhow::Result;
use juliair_core::inkwell::context::Context;
use proptest::strategy::ValueTree;

use crate::campaign::{Campaign, Common};
use crate::dice::Dice;
use crate::emit::Form;
use crate::isolate::{self, Failure};
use crate::program::{self, Feature, Program};
use crate::runtime::{self, Events};
use crate::subject::Subject;
use crate::trial::{Route, Trial};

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
    /// Constructs to leave out
    #[arg(long, value_name = "FEATURES", value_delimiter = ',')]
    without: Vec<Feature>,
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
    let mut campaign = Campaign::new(&options.common, "program");
    let (mut executed, mut events) = (0, Events::default());
    for (number, seed) in campaign.seeds(options.count).enumerate() {
        let subject = &Subject::new(options.common.version(seed), options.opt.clone())?;
        let routes = if options.routes.is_empty() { subject.routes() } else { &options.routes[..] };
        let executes = (number as u64).is_multiple_of(options.run_every);
        // A program that is only checked takes one route, as more programs find more than more routes do.
        let turn = Dice::new(!seed).below(routes.len());
        let routes = if executes && !options.one_route { routes } else { &routes[turn..=turn] };
        let trial = Trial { subject, routes, seed, executes };
        let attempt = |program: &Program| isolate::run(|| trial.run(program).map(|()| runtime::events().encode()));
        let mut tree = program::generate(seed, subject.dialect(), &options.without);
        match attempt(&tree.current())? {
            Ok(met) => {
                executed += u64::from(trial.executes);
                events.add_encoded(&met)?;
            }
            Err(failure) => {
                let attempt = |program: &Program| attempt(program).map(Result::err);
                let (program, failure) = shrink(&mut tree, failure, options.shrink, attempt)?;
                let text = subject.build(&Context::create(), &program, Form::Julia)?.to_string();
                campaign.report(seed, &failure, &text)?;
            }
        }
        if !campaign.goes_on(number, options.count) {
            break;
        }
    }
    print!("{events}");
    campaign.finish(&format!("{executed} of them were also run"))
}

/// The smallest program found that fails at the same stage.
fn shrink(
    tree: &mut impl ValueTree<Value = Program>,
    failure: Failure,
    attempts: u32,
    attempt: impl Fn(&Program) -> Result<Option<Failure>>,
) -> Result<(Program, Failure)> {
    let mut smallest = (tree.current(), failure);
    let mut has_next = tree.simplify();
    for _ in 0..attempts {
        if !has_next {
            break;
        }
        has_next = match attempt(&tree.current())? {
            Some(failure) if failure.stage == smallest.1.stage => {
                smallest = (tree.current(), failure);
                tree.simplify()
            }
            _ => tree.complicate(),
        };
    }
    // Each feature brings variables that every function sets up, whether or not a statement is left to use them.
    for feature in smallest.0.features.clone().into_iter().take(attempts as usize) {
        let mut program = smallest.0.clone();
        program.features.retain(|other| *other != feature);
        if let Some(failure) = attempt(&program)?.filter(|failure| failure.stage == smallest.1.stage) {
            smallest = (program, failure);
        }
    }
    Ok(smallest)
}

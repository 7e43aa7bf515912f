//! Tests the root checker: it must reject every lowering that misbehaves once a root store, a barrier or a
//! reload is deleted.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::parse_module;
use proptest::strategy::ValueTree;

use crate::campaign::{Campaign, Common};
use crate::dice::Dice;
use crate::feature::Selection;
use crate::isolate::{self, announce};
use crate::program;
use crate::subject::Subject;
use crate::trial::{self, COLLECTORS, Route, SPLITTING, Trial};

/// How many mutants of each kind one program gives, at most.
const PER_PROGRAM: usize = 4;
/// What `jl-reload-roots` adds to the name of a reference.
const RELOADED: &str = ".reloaded";
const ACCEPTED: &str = "running a mutant that the root checker accepts";
const REJECTED: &str = "running a mutant that the root checker rejects";

#[derive(clap::Args)]
pub struct Options {
    /// How many programs to make mutants of
    #[arg(long, value_name = "N", default_value_t = 500)]
    count: u64,
    #[command(flatten)]
    selection: Selection,
    /// Mutate the lowering of this `opt` instead of ours
    #[arg(long, value_name = "PATH")]
    opt: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(Default, Clone, Copy)]
struct Tally {
    made: usize,
    rejected: usize,
    misbehaved: usize,
    missed: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let mut campaign = Campaign::new(&options.common.series, "program");
    let mut tallies = [Tally::default(); 3];
    for (number, seed) in campaign.seeds(options.count).enumerate() {
        let subject = &options.common.subject(seed, options.opt.clone())?;
        let program = program::generate(seed, subject, &options.selection).current();
        let mut dice = Dice::new(seed);
        let route = dice.pick(subject.routes());
        let context = &Context::create();
        let input = subject.build(context, &program, subject.form())?;
        let trial = Trial { subject, routes: &[route], seed, collectors: &COLLECTORS, checks: true };
        // The mutants prove something only if the original is right. It is then safe to repeat the steps here.
        if let Err(failure) = isolate::run(|| trial.run(&program).map(|()| String::new()))? {
            options.common.report(&mut campaign, seed, &failure, &input.to_string())?;
        } else {
            let expected = trial::expected_digests(subject, context, &program)?;
            let before = subject.transform(context, &input, &route.passes(seed, subject))?;
            let after = subject.transform(context, &before, route.place_roots(subject))?.to_string();
            // A custom collector's barriers are expanded before roots are placed, so those are the front end's to forget.
            let (is_custom, source) = (subject.collector().is_some(), input.to_string());
            let lowered: Vec<_> = after.lines().collect();
            let with_barriers = if is_custom { source.lines().collect() } else { lowered.clone() };
            let kinds = [
                (&lowered, root_stores(&before.to_string(), &lowered), false),
                (&with_barriers, barriers(&with_barriers), is_custom),
                (&lowered, reloads(&lowered), false),
            ];
            let mut first_miss = None;
            for (tally, (lines, mut sites, is_source)) in tallies.iter_mut().zip(kinds) {
                for _ in 0..PER_PROGRAM.min(sites.len()) {
                    let site = sites.swap_remove(dice.below(sites.len()));
                    let text = without_line(lines, site);
                    let outcome = isolate::run(|| {
                        let mutant = parse_module(context, &text, "mutant")?;
                        if is_source {
                            return try_source(subject, context, &mutant, route, &expected);
                        }
                        let verdict = if subject.check_roots(&before, &mutant).is_ok() { ACCEPTED } else { REJECTED };
                        announce(verdict);
                        trial::finish_and_compare(subject, context, &mutant, &expected).map(|()| verdict.to_owned())
                    })?;
                    let verdict = outcome.as_ref().unwrap_or_else(|failure| &failure.stage);
                    tally.made += 1;
                    tally.rejected += usize::from(verdict == REJECTED);
                    tally.misbehaved += usize::from(outcome.is_err());
                    if let Some(failure) = outcome.err().filter(|failure| failure.stage != REJECTED) {
                        tally.missed += 1;
                        first_miss.get_or_insert((failure, text));
                    }
                }
            }
            if let Some((failure, text)) = first_miss {
                options.common.report(&mut campaign, seed, &failure, &text)?;
            }
        }
        if !campaign.goes_on(number, options.count) {
            break;
        }
    }
    println!("{:<12}{:>9}{:>10}{:>11}{:>24}", "deleted", "mutants", "rejected", "misbehave", "misbehave but accepted");
    for (name, Tally { made, rejected, misbehaved, missed }) in
        ["root store", "barrier", "reload"].into_iter().zip(tallies)
    {
        println!("{name:<12}{made:>9}{rejected:>10}{misbehaved:>11}{missed:>24}");
    }
    campaign.finish("their mutants are counted above")?;
    ensure!(tallies.iter().any(|tally| tally.misbehaved > 0), "no mutant misbehaved, so nothing was tested");
    Ok(())
}

/// Runs a front end's module that lacks a barrier, and returns whether `LowerGc` accepts it.
fn try_source<'ctx>(
    subject: &Subject,
    context: &'ctx Context,
    mutant: &Module<'ctx>,
    route: Route,
    expected: &[u64],
) -> Result<String> {
    match subject.apply(mutant, &subject.lowering(route.lowering().checked())) {
        Ok(lowered) => {
            announce(ACCEPTED);
            trial::compare(subject, context, &lowered, expected, &COLLECTORS).map(|()| ACCEPTED.to_owned())
        }
        Err(error) if trial::is_rejection(&error) || error.to_string().contains("without a write barrier") => {
            let split = if subject.reloads_roots() { format!("{SPLITTING},") } else { String::new() };
            // These passes look for no mistakes, and so show what the refusal has prevented.
            let passes = format!("function(jl-expand-runtime),RemoveNI,{split}{}", route.place_roots(subject));
            let rooted = subject.transform(context, mutant, &passes)?;
            announce(REJECTED);
            trial::finish_and_compare(subject, context, &rooted, expected).map(|()| REJECTED.to_owned())
        }
        Err(error) => Err(error),
    }
}

fn defined_name(line: &str) -> Option<&str> {
    line.trim_start().split_once(" = ").map(|(name, _)| name)
}

/// The lines of `after` that store an object into a slot that lowering added, as opposed to one that was an alloca.
fn root_stores(before: &str, after: &[&str]) -> Vec<usize> {
    let mut functions = before.split("\ndefine ").skip(1);
    let (mut old_names, mut slots, mut stores) = (HashSet::new(), HashSet::new(), Vec::new());
    for (at, line) in after.iter().enumerate() {
        if line.starts_with("define ") {
            old_names = functions.next().unwrap_or_default().lines().filter_map(defined_name).collect();
            slots.clear();
        } else if line.contains("@julia.get_gc_frame_slot(") {
            slots.extend(defined_name(line).filter(|name| !old_names.contains(name)));
        } else if let Some(operands) = line.strip_prefix("  store ptr addrspace(10) %") {
            let address = operands.split(", ").nth(1).and_then(|address| address.strip_prefix("ptr "));
            stores.extend(address.filter(|address| slots.contains(address)).map(|_| at));
        }
    }
    stores
}

/// The lines that are a barrier, or the call that an expanded one comes down to.
fn barriers(after: &[&str]) -> Vec<usize> {
    let is_barrier = |line: &str| line.contains("@julia.queue_gc_root(") || line.contains("_write_barrier");
    (0..after.len()).filter(|&at| after[at].starts_with("  ") && is_barrier(after[at])).collect()
}

/// The lines that load a reference from its slot.
fn reloads(after: &[&str]) -> Vec<usize> {
    let is_reload =
        |line: &str| line.contains(" = load ") && defined_name(line).is_some_and(|name| name.contains(RELOADED));
    (0..after.len()).filter(|&at| is_reload(after[at])).collect()
}

/// The module without one line. If that is a reload, the rest of its function uses the stale reference instead.
fn without_line(lines: &[&str], site: usize) -> String {
    let mut lines: Vec<String> = lines.iter().map(|&line| line.to_owned()).collect();
    let deleted = std::mem::take(&mut lines[site]);
    if let Some((reload, (stale, _))) = defined_name(&deleted).and_then(|name| Some((name, name.split_once(RELOADED)?)))
    {
        let start = lines[..site].iter().rposition(|line| line.starts_with("define ")).unwrap_or(0);
        for line in lines[start..].iter_mut().take_while(|line| *line != "}") {
            let ended = [",", ")", " ", "\n"].iter().fold(format!("{line}\n"), |line, end| {
                line.replace(&format!("{reload}{end}"), &format!("{stale}{end}"))
            });
            *line = ended.trim_end().to_owned();
        }
    }
    lines[site] = format!("; deleted: {deleted}");
    lines.join("\n")
}

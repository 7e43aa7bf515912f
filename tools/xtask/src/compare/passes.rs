//! Times our passes beside Julia's C++, inside the same pipeline.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use juliair_harness::corpus::Mode;
use juliair_harness::opt::{Opt, Report, TARGET_FEATURES};
use juliair_harness::passes::{PASSES, Pass};

use super::{Figure, Sides};

/// A pass with more than this share of either pipeline is marked if it is slower than its twin.
const SIGNIFICANT_SHARE: f64 = 0.01;
/// The sides take turns on this many modules, so that both meet the same load on the machine.
const TURN: usize = 100;

/// Seconds of CPU time.
#[derive(Clone, Copy, Default)]
struct Times {
    theirs: f64,
    ours: f64,
}

impl Times {
    fn print(self, name: &str, pipeline: Self, verdict: &str) {
        let (theirs, ours, share) = (self.theirs * 1e3, self.ours * 1e3, 100.0 * self.theirs / pipeline.theirs);
        println!("{name:<26}{theirs:>10.1}{ours:>10.1}{:>8.2}{share:>9.1}%  {verdict}", ours / theirs);
    }
}

/// The time of each of Julia's passes, and last of the whole pipeline.
pub struct Table(Vec<Times>);

fn passes() -> Vec<&'static Pass> {
    let mut passes: Vec<_> = PASSES.iter().collect();
    passes.dedup_by_key(|pass| pass.class);
    passes
}

impl Table {
    pub fn new() -> Self {
        Self(vec![Times::default(); passes().len() + 1])
    }

    /// Adds one batch of modules, from each side's repeated runs on it. Each pass counts with its best time.
    pub fn add(&mut self, theirs: &[Report], ours: &[Report]) {
        for (row, pass) in self.0.iter_mut().zip(passes().into_iter().map(Some).chain([None])) {
            let seconds = |report: &Report| {
                let is_it = |pass: &Pass, name: &str, alias: Option<&str>| {
                    name == pass.class || alias == Some(pass.bare_name())
                };
                pass.map_or(report.seconds, |pass| {
                    report.seconds_in(|run| is_it(pass, &run.name, run.julia_name.as_deref()))
                })
            };
            let best = |reports: &[Report]| reports.iter().map(seconds).fold(f64::INFINITY, f64::min);
            *row = Times { theirs: row.theirs + best(theirs), ours: row.ours + best(ours) };
        }
    }

    /// Prints the table. The figures are about `input`.
    pub fn print(&self, input: &str) -> Result<Vec<Figure>> {
        let (&pipeline, rows) = self.0.split_last().expect("there is a row for the pipeline");
        println!("{:<26}{:>10}{:>10}{:>8}{:>10}", "CPU time, ms", "C++", "ours", "ratio", "C++ share");
        let mut worst: f64 = 0.0;
        for (pass, row) in passes().iter().zip(rows).filter(|(_, row)| row.theirs > 0.0 || row.ours > 0.0) {
            ensure!(row.ours > 0.0, "jlopt's report has no time for {}", pass.name);
            let is_significant = (row.theirs / pipeline.theirs).max(row.ours / pipeline.ours) > SIGNIFICANT_SHARE;
            worst = worst.max(if is_significant { row.ours / row.theirs } else { 0.0 });
            row.print(pass.bare_name(), pipeline, if is_significant && row.ours > row.theirs { "SLOWER" } else { "" });
        }
        let total =
            Times { theirs: rows.iter().map(|row| row.theirs).sum(), ours: rows.iter().map(|row| row.ours).sum() };
        total.print("Julia's passes", pipeline, "");
        pipeline.print("whole pipeline", pipeline, "");
        Ok(vec![
            Figure::new(format!("Time in Julia's passes, {input}"), total.ours / total.theirs),
            Figure::new(format!("Worst pass above 1% of the pipeline, {input}"), worst).off_chart(),
        ])
    }
}

pub fn on_corpus(sides: &Sides, modules: &[PathBuf], mode: Mode, repeats: u32) -> Result<Vec<Figure>> {
    let mut table = Table::new();
    for (turn, batch) in modules.chunks(TURN).enumerate() {
        eprintln!("Timing from module {} of {}", turn * TURN + 1, modules.len());
        let time = |opt: &Opt| {
            let mut command = opt.passes(mode.pipeline());
            command.args((mode == Mode::Jit).then_some(TARGET_FEATURES));
            Report::of(command.args(["-disable-output", "-disable-verify"]).args(batch))
        };
        let runs = (0..repeats).map(|_| Ok((time(&sides.theirs)?, time(&sides.ours)?)));
        let (theirs, ours): (Vec<_>, Vec<_>) = runs.collect::<Result<_>>()?;
        table.add(&theirs, &ours);
    }
    println!("\n{} on {} modules, best of {repeats}", mode.pipeline(), modules.len());
    table.print("corpus")
}

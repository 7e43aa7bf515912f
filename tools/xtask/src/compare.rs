//! Times our passes beside Julia's C++, inside the same pipeline, on the same LLVM version and the same corpus.

use anyhow::{Result, ensure};

use crate::corpus::{Corpus, FULL_SIZE, Mode};
use crate::opt::{Opt, Profile, Report, Subject, TARGET_FEATURES};
use crate::passes::PASSES;
use crate::tools::{DEFAULT_JULIA, Julia, Llvm};
use crate::workspace::Workspace;

/// The most that our passes may take together, as a share of the C++'s time.
const TOTAL_TARGET: f64 = 2.0 / 3.0;
/// A pass with more than this share of either pipeline must be no slower than its twin.
const SIGNIFICANT_SHARE: f64 = 0.01;
/// The sides take turns on this many modules, so that both meet the same load on the machine.
const TURN: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// How often to time each module. Each pass counts with its best time
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// The size of the corpus to dump from Julia
    #[arg(long, value_name = "N", default_value_t = FULL_SIZE)]
    modules: usize,
    /// Time package images instead, where multiversioning has work to do
    #[arg(long, conflicts_with = "modules")]
    images: bool,
    #[command(flatten)]
    subject: Subject,
}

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

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let julia = Julia::install(workspace, DEFAULT_JULIA)?;
    let theirs = Opt::reference(workspace, &julia)?;
    let corpus = if options.images {
        Corpus::image(workspace, &julia)?
    } else {
        Corpus::jit(workspace, &julia, options.modules)?
    };
    let ours =
        options.subject.opt(workspace, &Llvm::install(workspace, julia.llvm)?, Profile::Release, julia.version)?;

    let mut passes: Vec<_> = PASSES.iter().collect();
    passes.dedup_by_key(|pass| pass.class);
    // A row for each pass, and a last one for the whole pipeline.
    let row_times = |report: Report| {
        let in_pass =
            |name, class| report.seconds_in(|pass| pass.name == class || pass.julia_name.as_deref() == Some(name));
        passes.iter().map(|pass| in_pass(pass.bare_name(), pass.class)).chain([report.seconds]).collect::<Vec<_>>()
    };
    let modules = corpus.modules()?;
    let mut rows = vec![Times::default(); passes.len() + 1];
    for (turn, batch) in modules.chunks(TURN).enumerate() {
        eprint!("\rTiming module {} of {}", turn * TURN + 1, modules.len());
        let time = |opt: &Opt| {
            let mut command = opt.passes(corpus.mode.pipeline());
            command.args((corpus.mode == Mode::Jit).then_some(TARGET_FEATURES));
            Report::of(command.args(["-disable-output", "-disable-verify"]).args(batch)).map(row_times)
        };
        let mut best = vec![Times { theirs: f64::INFINITY, ours: f64::INFINITY }; rows.len()];
        for _ in 0..options.repeats {
            for ((best, theirs), ours) in best.iter_mut().zip(time(&theirs)?).zip(time(&ours)?) {
                *best = Times { theirs: best.theirs.min(theirs), ours: best.ours.min(ours) };
            }
        }
        for (row, best) in rows.iter_mut().zip(best) {
            *row = Times { theirs: row.theirs + best.theirs, ours: row.ours + best.ours };
        }
    }
    eprintln!();

    let (pipeline, rows) = (rows[passes.len()], &rows[..passes.len()]);
    let (count, text) = (modules.len(), corpus.mode.pipeline());
    println!("{text} on {count} modules of Julia {}, LLVM {}, best of {}", julia.release, julia.llvm, options.repeats);
    println!("{:<26}{:>10}{:>10}{:>8}{:>10}", "CPU time, ms", "C++", "ours", "ratio", "C++ share");
    let mut slower = Vec::new();
    for (pass, row) in passes.iter().zip(rows).filter(|(_, row)| row.theirs > 0.0 || row.ours > 0.0) {
        ensure!(row.ours > 0.0, "jlopt's report has no time for {}", pass.name);
        let is_significant = (row.theirs / pipeline.theirs).max(row.ours / pipeline.ours) > SIGNIFICANT_SHARE;
        let is_missed = is_significant && row.ours > row.theirs;
        row.print(pass.bare_name(), pipeline, if is_missed { "SLOWER" } else { "" });
        slower.extend(is_missed.then_some(pass.bare_name()));
    }
    let total = Times { theirs: rows.iter().map(|row| row.theirs).sum(), ours: rows.iter().map(|row| row.ours).sum() };
    total.print("Julia's passes", pipeline, "");
    pipeline.print("whole pipeline", pipeline, "");

    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    let is_fast = total.ours <= total.theirs * TOTAL_TARGET;
    println!("At most 2/3 of the C++'s time in all: {}", verdict(is_fast));
    println!("No pass above 1% of the pipeline is slower than its twin: {}", verdict(slower.is_empty()));
    ensure!(is_fast && slower.is_empty(), "a speed target was missed");
    Ok(())
}

//! Measures what seeing across calls does for the programs of Pebble and Lox.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use juliair_harness::opt::Profile;
use juliair_harness::system::{self, Run};
use juliair_harness::tools::install_time;
use juliair_harness::workspace::Workspace;

use crate::confidence::Ratio;
use crate::examples::Language;
use crate::pebble;

const SIDES: [&[&str]; 2] = [&["--no-summaries"], &[]];
const COUNT: &str = "--count-allocations";
/// A program that allocates less than this in compiled code has no say in the mean of the allocations.
const FEWEST_ALLOCATIONS: f64 = 1000.0;

#[derive(clap::Args)]
pub struct Options {
    /// How often to time each program, with and without summaries in turn
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(2..))]
    repeats: u32,
}

/// What a run has printed, and one figure of it.
type Outcome = (String, f64);

enum Program {
    /// Each side's executable, then each side's that counts, and their argument.
    Pebble([PathBuf; 4], String),
    /// The compiler and the source.
    Lox(PathBuf, PathBuf),
}

impl Program {
    fn allocations(&self, side: usize) -> Result<Outcome> {
        let (printed, messages) = match self {
            Self::Pebble(executables, argument) => output_of(Command::new(&executables[2 + side]).arg(argument))?,
            Self::Lox(lox, source) => output_of(Command::new(lox).arg(source).arg(COUNT).args(SIDES[side]))?,
        };
        let counts = messages.lines().filter_map(|line| line.strip_prefix("juliair-allocations\t")?.split('\t').next());
        Ok((printed, counts.map(str::parse::<f64>).sum::<Result<_, _>>()?))
    }

    /// The time of the compiled program alone.
    fn seconds(&self, side: usize) -> Result<Outcome> {
        match self {
            Self::Pebble(executables, argument) => {
                pebble::time(&executables[side], argument).map(|(printed, cost)| (printed, cost.seconds))
            }
            Self::Lox(lox, source) => {
                let (printed, messages) =
                    output_of(Command::new(lox).arg(source).args(SIDES[side]).env("LOX_STATS", "1"))?;
                let time = messages.lines().find_map(|line| line.strip_prefix("run microseconds: "));
                Ok((printed, time.context("Lox printed no time")?.parse::<f64>()? / 1e6))
            }
        }
    }
}

fn output_of(command: &mut Command) -> Result<(String, String)> {
    let output = command.output()?;
    let [printed, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(output.status.success(), "{} failed ({}):\n{messages}", command.get_program().display(), output.status);
    Ok((printed, messages))
}

/// The figure without summaries and that with them. `turn` says which is measured first.
fn both(turn: u32, measure: impl Fn(usize) -> Result<Outcome>) -> Result<[f64; 2]> {
    let first = turn as usize % 2;
    let mut outcomes = [measure(first)?, measure(1 - first)?];
    outcomes.rotate_left(first);
    ensure!(outcomes[0].0 == outcomes[1].0, "the two builds print different results");
    Ok(outcomes.map(|(_, figure)| figure))
}

fn programs(workspace: &Workspace) -> Result<Vec<(String, Program)>> {
    let [pebble, lox] = [Language::Pebble, Language::Lox].map(|language| language.build(workspace, Profile::Debug));
    let (pebble, lox, folder) = (pebble?, lox?, workspace.scratch("summaries")?);
    let (sources, mut programs) = (Language::Pebble.folder(workspace).join("programs"), Vec::new());
    for (name, argument) in pebble::benchmarks(&sources)? {
        let executables: [PathBuf; 4] = std::array::from_fn(|index| folder.join(format!("{name}-{index}")));
        for (index, executable) in executables.iter().enumerate() {
            let mut build = Command::new(&pebble);
            build.arg(sources.join(&name).with_extension("pebble")).args(SIDES[index % 2]);
            build.args((index >= 2).then_some(COUNT)).arg("build").arg(executable).run()?;
        }
        programs.push((format!("{name}.pebble"), Program::Pebble(executables, argument)));
    }
    let of_lox = |source: &Path| (system::file_name(source), Program::Lox(lox.clone(), source.to_owned()));
    programs
        .extend(system::files(&Language::Lox.folder(workspace).join("programs"), "lox")?.iter().map(|it| of_lox(it)));
    Ok(programs)
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    install_time()?;
    let programs = programs(workspace)?;
    println!("{:<26}{:>14}{:>14}{:>8}{:>18}", "Allocations", "no summaries", "summaries", "ratio", "time");
    let (mut allocations, mut times) = (Vec::new(), Vec::new());
    for (name, program) in &programs {
        let [before, after] = both(0, |side| program.allocations(side)).context(name.clone())?;
        let time = |turn| both(turn, |side| program.seconds(side)).map(|[before, after]| after / before);
        let samples = (0..options.repeats).map(time).collect::<Result<Vec<_>>>().context(name.clone())?;
        println!("{name:<26}{before:>14}{after:>14}{:>8.3}{:>18}", after / before, Ratio::of(&samples));
        allocations.extend((before >= FEWEST_ALLOCATIONS).then_some(after / before));
        times.push(samples);
    }
    let mean = allocations.iter().sum::<f64>() / allocations.len() as f64;
    println!("{:<54}{mean:>8.3}{:>18}", "Mean", Ratio::of_all(times.iter().map(Vec::as_slice)));
    Ok(())
}

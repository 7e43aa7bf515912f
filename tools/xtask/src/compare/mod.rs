//! Measures us beside Julia's C++ in one run, on the same LLVM version and the same input.

mod census;
mod image;
mod jobs;
mod passes;
mod programs;

use anyhow::Result;
use clap::ValueEnum;
use juliair_harness::corpus::{Corpus, FULL_SIZE};
use juliair_harness::opt::{Opt, Profile, Subject};
use juliair_harness::system;
use juliair_harness::tools::{DEFAULT_JULIA, Julia, Llvm};
use juliair_harness::workspace::Workspace;

use crate::chart;

const PLAIN: &str = "julia<level=2;dump_native>";
const TUNED: &str = "julia<level=2;dump_native;tuned>";
const CHART: &str = "docs/compare.svg";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Measure {
    /// The time of each pass on a corpus of modules
    Passes,
    /// The time of each pass and of the tuned pipeline on the system image
    ImageTime,
    /// The frames and allocations in the system image
    ImageCode,
    /// The size of its machine code
    ImageSize,
    /// The run time and the allocations of programs in Julia
    Programs,
    /// Two jobs against one
    Jobs,
}

#[derive(clap::Args)]
pub struct Options {
    /// What to measure
    #[arg(value_enum, default_values_t = [Measure::Passes])]
    measures: Vec<Measure>,
    /// Measure everything, which takes half an hour, and draw docs/compare.svg
    #[arg(long, conflicts_with_all = ["measures", "images", "modules", "shards"])]
    all: bool,
    /// How often to time each module or program. A module counts with its best time
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// The size of the corpus to dump from Julia
    #[arg(long, value_name = "N", default_value_t = FULL_SIZE)]
    modules: usize,
    /// Time the passes on package images instead of the corpus, where multiversioning has work to do
    #[arg(long, conflicts_with = "modules")]
    images: bool,
    /// Take only this many of the system image's modules
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    shards: Option<u32>,
    /// Put the system image in one module, so that each call's callee is in sight
    #[arg(long, conflicts_with = "shards")]
    one_module: bool,
    #[command(flatten)]
    subject: Subject,
}

struct Sides {
    theirs: Opt,
    ours: Opt,
}

/// Ours as a share of theirs, where less is better.
struct Figure {
    label: String,
    ratio: f64,
    is_charted: bool,
}

impl Figure {
    fn new(label: impl Into<String>, ratio: f64) -> Self {
        Self { label: label.into(), ratio, is_charted: true }
    }

    fn off_chart(self) -> Self {
        Self { is_charted: false, ..self }
    }
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let julia = Julia::install(workspace, DEFAULT_JULIA)?;
    let llvm = Llvm::install(workspace, julia.llvm)?;
    let ours = options.subject.opt(workspace, &llvm, Profile::Release, julia.version)?;
    let sides = &Sides { theirs: Opt::reference(workspace, &julia)?, ours };
    let corpus = || match options.images {
        true => Corpus::image(workspace, &julia),
        false => Corpus::jit(workspace, &julia, options.modules),
    };
    let shards = || -> Result<Vec<_>> {
        let (code, _) = crate::sysimage::modules(workspace, &julia, options.one_module)?;
        Ok(code.into_iter().take(options.shards.map_or(usize::MAX, |count| count as usize)).collect())
    };

    let mut figures = Vec::new();
    for measure in if options.all { Measure::value_variants() } else { &options.measures } {
        figures.extend(match measure {
            Measure::Passes => {
                corpus().and_then(|all| passes::on_corpus(sides, &all.modules()?, all.mode, options.repeats))?
            }
            Measure::ImageTime => image::time(sides, &shards()?)?,
            Measure::ImageCode => image::code(sides, &shards()?)?,
            Measure::ImageSize => image::size(sides, &shards()?, &llvm)?,
            Measure::Programs => programs::time(sides, workspace, &julia, &llvm, options.repeats)?,
            Measure::Jobs => jobs::time(&sides.ours, &corpus()?.modules()?, options.repeats)?,
        });
    }

    println!("\n{:<58}{:>8}", format!("Julia {}, LLVM {}", julia.release, julia.llvm), "ratio");
    for figure in &figures {
        println!("{:<58}{:>8.3}", figure.label, figure.ratio);
    }
    if options.all {
        let bars =
            figures.iter().filter(|figure| figure.is_charted).map(|figure| (figure.label.as_str(), figure.ratio));
        system::write(
            &workspace.root.join(CHART),
            chart::draw("juliair (dark) as a share of Julia's C++ (light)", bars),
        )?;
    }
    Ok(())
}

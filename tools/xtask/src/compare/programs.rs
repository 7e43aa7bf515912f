//! The run time of ordinary programs in Julia, from package images that differ only in their pipeline.

use anyhow::{Context, Result, ensure};
use juliair_harness::package::{Package, Targets};
use juliair_harness::tools::{Julia, Llvm};
use juliair_harness::workspace::Workspace;

use super::{Figure, PLAIN, Sides, TUNED};

/// Each start of Julia lays memory out anew, which moves times by more than the pipelines do.
const STARTS_PER_REPEAT: u32 = 3;

struct Outcome {
    program: String,
    checksum: String,
    seconds: f64,
}

fn parse(line: &str) -> Option<Outcome> {
    let [program, checksum, seconds] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
    Some(Outcome { program: program.to_owned(), checksum: checksum.to_owned(), seconds: seconds.parse().ok()? })
}

pub fn time(sides: &Sides, workspace: &Workspace, julia: &Julia, llvm: &Llvm, repeats: u32) -> Result<Vec<Figure>> {
    let scratch = |name| workspace.scratch(&format!("programs/{name}"));
    let package = Package::emit_named("Programs", workspace, julia, Targets::NATIVE, &scratch("unoptimised")?)?;
    let (theirs, _) = package.link_with(&sides.theirs, PLAIN, llvm, &scratch("theirs")?)?;
    let (ours, _) = package.link_with(&sides.ours, TUNED, llvm, &scratch("ours")?)?;

    let mut best: [Vec<Outcome>; 2] = Default::default();
    for _ in 0..repeats * STARTS_PER_REPEAT {
        for (best, image) in best.iter_mut().zip([&theirs, &ours]) {
            let printed = package.run(image, "native")?;
            let outcomes: Option<Vec<_>> = printed.lines().map(parse).collect();
            let mut outcomes = outcomes.with_context(|| format!("the programs printed:\n{printed}"))?;
            outcomes.iter_mut().zip(&*best).for_each(|(new, old)| new.seconds = new.seconds.min(old.seconds));
            *best = outcomes;
        }
    }

    println!("\n{:<26}{:>10}{:>10}{:>8}", "Run time, ms", "C++", "tuned", "ratio");
    let mut ratios = Vec::new();
    for (theirs, ours) in best[0].iter().zip(&best[1]) {
        ensure!(theirs.checksum == ours.checksum, "{} gives {}, not {}", ours.program, ours.checksum, theirs.checksum);
        let ratio = ours.seconds / theirs.seconds;
        println!("{:<26}{:>10.2}{:>10.2}{ratio:>8.3}", ours.program, theirs.seconds * 1e3, ours.seconds * 1e3);
        ratios.push(ratio);
    }
    let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    Ok(vec![
        Figure::new(format!("Run time of {} programs, tuned", ratios.len()), mean),
        Figure::new("Worst of those programs", ratios.into_iter().fold(0.0, f64::max)).off_chart(),
    ])
}

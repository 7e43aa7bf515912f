//! The run time and the allocations of ordinary programs in Julia, from package images that differ only in their pipeline.

use anyhow::{Context, Result, ensure};
use juliair_harness::package::{Package, Targets};
use juliair_harness::tools::{Julia, Llvm};
use juliair_harness::workspace::Workspace;

use super::{Figure, PLAIN, Sides, TUNED};
use crate::confidence::Ratio;

/// Each start of Julia lays memory out anew, which moves times by more than the pipelines do.
const STARTS_PER_REPEAT: u32 = 3;

/// The programs from this one on are workloads on Julia's standard libraries.
const FIRST_OF_LIBRARIES: &str = "printf_table";

struct Outcome {
    program: String,
    checksum: String,
    seconds: f64,
    bytes: f64,
}

/// One program, as a share of the C++'s.
struct Row {
    program: String,
    bytes: f64,
    /// One for each pair of starts.
    times: Vec<f64>,
}

fn parse(line: &str) -> Option<Outcome> {
    let [program, checksum, seconds, bytes] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
    let (program, checksum) = (program.to_owned(), checksum.to_owned());
    Some(Outcome { program, checksum, seconds: seconds.parse().ok()?, bytes: bytes.parse().ok()? })
}

pub fn time(sides: &Sides, workspace: &Workspace, julia: &Julia, llvm: &Llvm, repeats: u32) -> Result<Vec<Figure>> {
    let scratch = |name| workspace.scratch(&format!("programs/{name}"));
    let package = Package::emit_named("Programs", workspace, julia, Targets::WHOLE, &scratch("unoptimised")?)?;
    let (theirs, _) = package.link_with(&sides.theirs, PLAIN, llvm, &scratch("theirs")?)?;
    let (ours, _) = package.link_with(&sides.ours, TUNED, llvm, &scratch("ours")?)?;
    let run = |image| -> Result<Vec<Outcome>> {
        let printed = package.run(image, "native")?;
        printed.lines().map(parse).collect::<Option<_>>().with_context(|| format!("the programs printed:\n{printed}"))
    };

    let mut rows: Vec<Row> = Vec::new();
    for turn in 0..repeats * STARTS_PER_REPEAT {
        let (theirs, ours) = match turn % 2 {
            0 => (run(&theirs)?, run(&ours)?),
            _ => run(&ours).and_then(|ours| Ok((run(&theirs)?, ours)))?,
        };
        for (index, (theirs, ours)) in theirs.into_iter().zip(ours).enumerate() {
            ensure!(
                theirs.checksum == ours.checksum,
                "{} gives {}, not {}",
                ours.program,
                ours.checksum,
                theirs.checksum
            );
            if index == rows.len() {
                rows.push(Row { program: ours.program, bytes: ours.bytes / theirs.bytes, times: Vec::new() });
            }
            rows[index].times.push(ours.seconds / theirs.seconds);
        }
    }

    println!("\n{:<26}{:>8}{:>18}", "tuned, beside the C++", "bytes", "time");
    let show = |name: &str, rows: &[Row]| {
        let bytes = rows.iter().map(|row| row.bytes).sum::<f64>() / rows.len() as f64;
        let time = Ratio::of_all(rows.iter().map(|row| &row.times[..]));
        println!("{name:<26}{bytes:>8.3}{time:>18}");
        (bytes, time.mean)
    };
    let worst = rows.chunks(1).map(|row| show(&row[0].program, row).1).fold(0.0, f64::max);
    let first = rows.iter().position(|row| row.program == FIRST_OF_LIBRARIES).context("the libraries did not run")?;
    show("Standard libraries", &rows[first..]);
    let (bytes, time) = show("All", &rows);
    Ok(vec![
        Figure::new(format!("Bytes that {} programs allocate, tuned", rows.len()), bytes),
        Figure::new("Their run time", time),
        Figure::new("Worst of those programs", worst).off_chart(),
    ])
}

//! The system image: how long it takes to optimise, and what is left in it.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use juliair_harness::opt::{Opt, Report};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::Llvm;

use super::census::Census;
use super::passes::Table;
use super::{Figure, PLAIN, Sides, TUNED};

pub fn time(sides: &Sides, shards: &[PathBuf]) -> Result<Vec<Figure>> {
    let reports = system::parallel(shards, |shard| {
        eprintln!("Timing {}, one of {}", system::file_name(shard), shards.len());
        let time = |opt: &Opt, pipeline| {
            Report::of(opt.passes(pipeline).args(["-disable-output", "-disable-verify"]).arg(shard))
        };
        Ok([time(&sides.theirs, PLAIN)?, time(&sides.ours, PLAIN)?, time(&sides.ours, TUNED)?])
    })?;
    let mut table = Table::new();
    reports.iter().for_each(|runs| table.add(&runs[..1], &runs[1..2]));
    println!("\n{PLAIN} on {} modules of the system image", shards.len());
    let mut figures = table.print("system image")?;

    let seconds = |side: usize| reports.iter().map(|runs| runs[side].seconds).sum::<f64>();
    let peak = |side: usize| reports.iter().map(|runs| runs[side].peak_rss_bytes as f64 / 1e6).fold(0.0, f64::max);
    println!("C++: {:.1} s and {:.0} MB; tuned: {:.1} s and {:.0} MB", seconds(0), peak(0), seconds(2), peak(2));
    figures.push(Figure::new("Time of the whole pipeline, tuned", seconds(2) / seconds(0)));
    figures.push(Figure::new("Peak memory, tuned", peak(2) / peak(0)).off_chart());
    Ok(figures)
}

pub fn code(sides: &Sides, shards: &[PathBuf]) -> Result<Vec<Figure>> {
    let written_out = |pipeline, flags: &[&str]| sides.ours.passes(pipeline).arg("--print-pipeline").args(flags).read();
    let their_pipeline = without_markers(&written_out(PLAIN, &["--no-ports"])?);
    let their_pipeline = through_root_placement(&their_pipeline, "LateLowerGCFrame")?;
    let our_pipeline = through_root_placement(&written_out(TUNED, &[])?, "jl-late-lower-gc-frame")?;
    let counts = system::parallel(shards, |shard| {
        eprintln!("Counting in {}, one of {}", system::file_name(shard), shards.len());
        Ok([census(&sides.theirs, &their_pipeline, shard)?, census(&sides.ours, &our_pipeline, shard)?])
    })?;
    let [theirs, ours] = [0, 1].map(|side| counts.iter().fold(Census::default(), |sum, pair| sum + pair[side]));

    println!("\n{:<48}{:>10}{:>10}", format!("In {} modules of the system image", shards.len()), "C++", "tuned");
    let ratio = |label: &str, count: fn(Census) -> u64| {
        println!("{label:<48}{:>10}{:>10}", count(theirs), count(ours));
        count(ours) as f64 / count(theirs) as f64
    };
    ratio("Functions with a frame", |census| census.frames);
    ratio("Of those, with a path that returns without it", |census| census.avoidable_frames);
    ratio("Root stores", |census| census.root_stores);
    ratio("Slot clears", |census| census.clears);
    let figure = |label: &str, count| Figure::new(format!("{label}, tuned"), ratio(label, count));
    Ok(vec![
        figure("Stores to frames", |census| census.root_stores + census.clears),
        figure("Functions that always push a frame", |census| census.frames - census.avoidable_frames),
        figure("Allocation sites on returning paths", |census| census.returning_allocations),
    ])
}

pub fn size(sides: &Sides, shards: &[PathBuf], llvm: &Llvm) -> Result<Vec<Figure>> {
    let jobs: Vec<_> = shards.iter().flat_map(|it| [(&sides.theirs, PLAIN, it), (&sides.ours, TUNED, it)]).collect();
    let sizes = system::parallel(&jobs, |&(opt, pipeline, shard)| {
        let dir = tempfile::tempdir()?;
        let (module, object) = (dir.path().join("code.bc"), dir.path().join("code.o"));
        opt.passes(pipeline).arg("-o").arg(&module).arg(shard).read()?;
        llvm.tool("llc")
            .args(["-O2", "-relocation-model=pic", "-filetype=obj", "-o"])
            .arg(&object)
            .arg(module)
            .read()?;
        let sections = llvm.tool("llvm-size").arg("--format=sysv").arg(object).read()?;
        let code = sections.lines().filter(|line| line.starts_with(".text") || line.starts_with(".ltext"));
        code.map(|line| Ok(line.split_whitespace().nth(1).context("a section has no size")?.parse::<f64>()?)).sum()
    })?;
    let [theirs, ours] = [0, 1].map(|side| sizes.iter().skip(side).step_by(2).sum::<f64>());
    println!("\nMachine code: {:.2} MB from the C++, and {:.2} MB from tuned", theirs / 1e6, ours / 1e6);
    Ok(vec![Figure::new("Size of machine code, tuned", ours / theirs)])
}

/// The C++ cannot parse the names of its markers.
fn without_markers(pipeline: &str) -> String {
    let words = pipeline.split_inclusive([',', '(', ')']);
    let is_marker = |word: &str| word.starts_with("Before") || word.starts_with("After");
    let kept = words.map(|word| if is_marker(word) { &word[word.find(')').unwrap_or(word.len())..] } else { word });
    kept.collect::<String>().replace(",)", ")")
}

/// `pipeline` up to the end of `pass`, after which frames and allocations are still intrinsics.
fn through_root_placement(pipeline: &str, pass: &str) -> Result<String> {
    let start = pipeline.find(pass).with_context(|| format!("the pipeline has no {pass}"))?;
    let prefix = &pipeline[..start + pipeline[start..].find([',', ')']).unwrap_or(pass.len())];
    Ok(prefix.to_owned() + &")".repeat(prefix.matches('(').count() - prefix.matches(')').count()))
}

fn census(opt: &Opt, pipeline: &str, shard: &Path) -> Result<Census> {
    let output = tempfile::NamedTempFile::new()?.into_temp_path();
    opt.passes(&format!("{pipeline},strip")).args(["-S", "-disable-verify", "-o"]).arg(&output).arg(shard).read()?;
    Census::of(BufReader::new(File::open(&output)?))
}

//! Tests the language in `examples/pebble`, and times its programs against LLVM's shadow stack.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use juliair_harness::system::Run;
use juliair_harness::tools::{DEFAULT_LLVM, Llvm};
use juliair_harness::workspace::{Workspace, cargo};

/// Each program, with an argument that makes it run for about half a second.
const PROGRAMS: [(&str, &str); 4] =
    [("trees", "17"), ("interpreter", "32"), ("hash_map", "10000000"), ("threads", "1000")];
const MIN_SPEEDUP: f64 = 1.3;

#[derive(clap::Args, Default)]
pub struct Options {
    /// Time the programs N times instead of testing them. The best time counts
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    measure: Option<u32>,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    Llvm::install(workspace, DEFAULT_LLVM)?;
    let (root, target) = (workspace.root.join("examples/pebble"), workspace.target.join("pebble"));
    let in_pebble = |words: &[&str]| cargo().current_dir(&root).env("CARGO_TARGET_DIR", &target).args(words).run();
    in_pebble(&["build"])?;
    let Some(repeats) = options.measure else { return in_pebble(&["test", "--quiet", "--test=pebble"]) };

    let dir = workspace.scratch("pebble")?;
    println!("{:<22}{:>18}{:>12}{:>10}", "CPU time, ms", "shadow stack", "juliair", "speed-up");
    let mut missed = Vec::new();
    for (name, argument) in PROGRAMS {
        let sides = ["shadow-stack", "precise"].map(|roots| (roots, dir.join(format!("{name}-{roots}"))));
        for (roots, executable) in &sides {
            let mut pebble = Command::new(target.join("debug/pebble"));
            pebble.arg(root.join(format!("programs/{name}.pebble"))).args(["--roots", roots, "build"]);
            pebble.arg(executable).run()?;
        }
        let (mut theirs, mut ours) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..repeats {
            let (baseline, precise) = (time(&sides[0].1, argument)?, time(&sides[1].1, argument)?);
            ensure!(baseline.0 == precise.0, "the two builds of {name} print different results");
            (theirs, ours) = (theirs.min(baseline.1), ours.min(precise.1));
        }
        let label = format!("{name} {argument}");
        println!("{label:<22}{:>18.0}{:>12.0}{:>10.2}", theirs * 1e3, ours * 1e3, theirs / ours);
        missed.extend((theirs / ours < MIN_SPEEDUP).then_some(name));
    }
    ensure!(missed.is_empty(), "{} missed the target of {MIN_SPEEDUP} times the speed", missed.join(" and "));
    Ok(())
}

/// What a program prints, and the CPU seconds of all its threads, the collector's included.
fn time(executable: &Path, argument: &str) -> Result<(String, f64)> {
    let mut timed = Command::new("bash");
    timed.args(["-c", r#"TIMEFORMAT='%U %S'; { time "$@"; } 2>&1"#, "bash"]).arg(executable).arg(argument);
    let printed = timed.env("LC_ALL", "C").env_remove("PEBBLE_STRESS").env_remove("PEBBLE_STATS").read()?;
    let (output, times) = printed.trim_end().rsplit_once('\n').context("the program printed nothing")?;
    Ok((output.to_owned(), times.split(' ').map(str::parse::<f64>).sum::<Result<_, _>>()?))
}

//! Runs eight threads of Pebble on a large heap for long, and checks their results and that the memory comes back.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use juliair_harness::opt::Profile;
use juliair_harness::system::{self, Run};
use juliair_harness::workspace::Workspace;

use crate::examples::Language;

/// As in `soak.pebble`.
const THREADS: u64 = 8;
const LIST_LENGTH: u64 = 1000;
const NODE_BYTES: u64 = 24;
const ROUNDS_FACTOR: u64 = 1_000_000;
/// The most that may be resident at the end.
const MEGABYTES_LEFT: u64 = 64;

#[derive(clap::Args)]
pub struct Options {
    /// How long the threads work, at least
    #[arg(long, value_name = "N", default_value_t = 600)]
    seconds: u64,
    /// How much they keep alive
    #[arg(long, value_name = "N", default_value_t = 2048, value_parser = clap::value_parser!(u64).range(1..100_000))]
    megabytes: u64,
}

impl Options {
    pub fn sample() -> Self {
        Self { seconds: 3, megabytes: 128 }
    }
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let executable = workspace.scratch("soak")?.join("soak");
    let mut pebble = Command::new(Language::Pebble.build(workspace, Profile::Debug)?);
    pebble
        .arg(Language::Pebble.folder(workspace).join("programs/soak.pebble"))
        .args(["--check", "build"])
        .arg(&executable)
        .run()?;
    let lists = (options.megabytes << 20).div_ceil(THREADS * LIST_LENGTH * NODE_BYTES);
    // Pebble has no clock, so each run shows how many rounds the next needs.
    let mut rounds = 4;
    loop {
        let worked = soak(&executable, rounds, lists)?.as_secs_f64();
        if worked >= options.seconds as f64 {
            return Ok(());
        }
        let factor = options.seconds as f64 / worked * 1.15;
        rounds = (rounds as f64 * if worked < 5.0 { factor.min(10.0) } else { factor }).ceil() as u64;
    }
}

/// Returns how long the rounds took.
fn soak(executable: &Path, rounds: u64, lists: u64) -> Result<Duration> {
    let mut program = Command::new(executable);
    let mut child = program
        .arg((rounds * ROUNDS_FACTOR + lists).to_string())
        .env("PEBBLE_STATS", "1")
        .stdout(Stdio::piped())
        .spawn()?;
    let status = Path::new("/proc").join(child.id().to_string()).join("status");
    let mut lines = BufReader::new(child.stdout.take().context("the output is piped")?).lines();
    let mut expect = |what: &str, expected: u64| -> Result<u64> {
        let line = lines.next().with_context(|| format!("the program has ended before {what}"))??;
        ensure!(line == expected.to_string(), "{what} is {line}, not {expected}");
        let status = system::read(&status)?;
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<u64>().ok());
        Ok(kilobytes.context("the process has gone")? >> 10)
    };
    let checked = (|| {
        let nodes = THREADS * lists * LIST_LENGTH;
        let (mut peak, start) = (expect("the first count of sound nodes", nodes)?, Instant::now());
        for _ in 0..rounds {
            peak = peak.max(expect("a round's number of faults", 0)?);
        }
        let worked = start.elapsed();
        expect("the last count of sound nodes", nodes)?;
        let left = expect("the sign that the data is dead", 0)?;
        let live = (nodes * NODE_BYTES) >> 20;
        println!(
            "{rounds} rounds in {worked:.0?} on {live} MB: at most {peak} MB resident after one, and {left} MB at the end"
        );
        ensure!(left <= MEGABYTES_LEFT, "the memory has not come back");
        Ok(worked)
    })();
    if checked.is_err() {
        child.kill()?;
    }
    let status = child.wait()?;
    checked
        .and_then(|worked| status.success().then_some(worked).with_context(|| format!("the program failed ({status})")))
}

//! Runs a folder of programs in several configurations.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{fs, thread};

use crate::expectation::Outcome;

const THREADS: usize = 2;

#[derive(Clone, Copy)]
pub struct Configuration {
    pub flags: &'static [&'static str],
    pub stress: bool,
}

pub const CONFIGURATIONS: [Configuration; 6] = [
    Configuration { flags: &["--roots=maps"], stress: false },
    Configuration { flags: &["--roots=maps"], stress: true },
    Configuration { flags: &["--roots=maps", "--check"], stress: false },
    Configuration { flags: &["--roots=frames"], stress: false },
    Configuration { flags: &["--roots=frames"], stress: true },
    Configuration { flags: &["--roots=frames", "--check"], stress: false },
];

pub fn lox(file: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lox"));
    command.arg(file).env_remove("LOX_STATS").env_remove("JULIAIR_HEAP_STRESS");
    command
}

/// Prints past the test harness, which hides what a passing test says with `eprintln!`.
pub fn say(text: &str) {
    io::stderr().write_all(format!("{text}\n").as_bytes()).unwrap();
}

/// The programs in a folder and below, but for the book's benchmarks, which expect nothing.
pub fn find_programs(folder: &Path) -> Vec<PathBuf> {
    let mut programs = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() && !path.ends_with("benchmark") {
            programs.extend(find_programs(&path));
        } else if path.extension().is_some_and(|extension| extension == "lox") {
            programs.push(path);
        }
    }
    programs.sort();
    programs
}

pub fn run_suite(name: &str, programs: &[PathBuf], configurations: &[Configuration]) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    assert!(!programs.is_empty(), "{name}: found no programs");
    let mut report = String::new();
    for configuration in configurations {
        let label = configuration.flags.join(" ") + if configuration.stress { ", under stress" } else { "" };
        let failures = run_all(programs, *configuration);
        say(&format!("{name}, {label}: {} of {} passed", programs.len() - failures.len(), programs.len()));
        for failure in failures {
            report += &format!("{label}: {failure}\n");
        }
    }
    assert!(report.is_empty(), "{report}");
}

fn run_all(programs: &[PathBuf], configuration: Configuration) -> Vec<String> {
    let (next, failures) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                while let Some(program) = programs.get(next.fetch_add(1, Ordering::Relaxed)) {
                    if let Err(failure) = run_one(program, configuration) {
                        failures.lock().unwrap().push(failure);
                    }
                }
            });
        }
    });
    failures.into_inner().unwrap()
}

fn run_one(program: &Path, configuration: Configuration) -> Result<(), String> {
    let expected = Outcome::expected_by(&fs::read_to_string(program).unwrap());
    let stress = configuration.stress.then_some(("JULIAIR_HEAP_STRESS", "1"));
    let found = Outcome::of(lox(program).args(configuration.flags).envs(stress));
    if found == expected {
        return Ok(());
    }
    Err(format!("{}\n  expected {expected:?}\n  found    {found:?}", program.display()))
}

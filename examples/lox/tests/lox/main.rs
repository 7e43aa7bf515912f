//! Runs the `lox` binary on programs that say in comments what they must do.

mod expectation;
mod inputs;
mod suite;

use std::env;
use std::path::{Path, PathBuf};

use self::suite::{CONFIGURATIONS, Configuration, find_programs, run_suite};

fn here(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn public_tests() {
    let folder = env::var_os("LOX_TESTS").map_or_else(|| here("../../../shared/public-tests/lox"), PathBuf::from);
    if !folder.exists() {
        suite::say(&format!("public tests: skipped, as {} does not exist; set LOX_TESTS", folder.display()));
        return;
    }
    run_suite("public tests", &find_programs(&folder), &CONFIGURATIONS);
}

#[test]
fn own_cases() {
    let unoptimized = [
        Configuration { flags: &["--unoptimized", "--check", "--roots=maps"], stress: true },
        Configuration { flags: &["--unoptimized", "--check", "--roots=frames"], stress: true },
    ];
    run_suite("own cases", &find_programs(&here("tests/cases")), &[&CONFIGURATIONS[..], &unoptimized].concat());
}

/// They allocate too much to run under stress.
#[test]
fn example_programs() {
    let checked = [
        Configuration { flags: &["--check", "--roots=maps"], stress: false },
        Configuration { flags: &["--check", "--roots=frames"], stress: false },
    ];
    run_suite("programs", &find_programs(&here("programs")), &checked);
}

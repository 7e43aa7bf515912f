//! Runs the compiler as a user would. Executables need the runtime's archive, so `cargo build` comes first.

mod language;
mod oracles;
mod programs;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

fn pebble(source: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pebble"));
    command.arg(source);
    command
}

/// Standard output and standard error of a command that must succeed.
fn succeed(command: &mut Command) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{command:?}: {status}\n{stderr}");
    (stdout, stderr)
}

fn build(source: &Path, flags: &[&str], dir: &TempDir) -> PathBuf {
    let executable = dir.path().join("program");
    succeed(pebble(source).args(flags).arg("build").arg(&executable));
    executable
}

//! Compares this crate with a real Julia, whose path is in `$JULIA`.

mod calls;
mod comparison;
mod sources;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

/// Runs one of the scripts here, and gives what it prints.
fn julia(script: &str, arguments: &[&OsStr], llvm_flags: &str) -> String {
    let julia = std::env::var_os("JULIA").expect("set JULIA, or run `cargo xtask types`, which installs one");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(script);
    let mut command = Command::new(julia);
    command.arg("--startup-file=no").arg(&script).args(arguments).env("JULIA_LLVM_ARGS", llvm_flags);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{} failed:\n{}", script.display(), String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

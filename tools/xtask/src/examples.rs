//! Builds, runs and tests the two languages in `examples`, each of which is a workspace of its own.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use juliair_harness::opt::Profile;
use juliair_harness::system::Run;
use juliair_harness::tools::{DEFAULT_LLVM, Llvm, install_boehm};
use juliair_harness::workspace::{Workspace, cargo};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Pebble,
    Lox,
}

impl Language {
    fn name(self) -> &'static str {
        if self == Self::Pebble { "pebble" } else { "lox" }
    }

    pub fn folder(self, workspace: &Workspace) -> PathBuf {
        workspace.root.join("examples").join(self.name())
    }

    /// The two share their builds of juliair.
    fn cargo(self, workspace: &Workspace) -> Command {
        let mut command = cargo();
        command.current_dir(self.folder(workspace)).env("CARGO_TARGET_DIR", workspace.target.join("languages"));
        command
    }

    /// Returns the compiler. The heap and the runtime are optimised in either profile.
    pub fn build(self, workspace: &Workspace, profile: Profile) -> Result<PathBuf> {
        Llvm::install(workspace, DEFAULT_LLVM)?;
        let is_release = profile == Profile::Release;
        self.cargo(workspace).arg("build").args(is_release.then_some("--release")).run()?;
        Ok(workspace.target.join("languages").join(if is_release { "release" } else { "debug" }).join(self.name()))
    }

    pub fn test(self, workspace: &Workspace) -> Result<()> {
        if self == Self::Pebble {
            install_boehm()?;
        }
        self.build(workspace, Profile::Debug)?;
        self.cargo(workspace).args(["test", "--quiet", "--package", self.name(), "--", "--nocapture"]).run()
    }
}

/// Leaves optimised builds of both in `target/examples`, and returns that.
pub fn install(workspace: &Workspace) -> Result<PathBuf> {
    let (pebble, lox) =
        (Language::Pebble.build(workspace, Profile::Release)?, Language::Lox.build(workspace, Profile::Release)?);
    let folder = workspace.target.join("examples");
    fs::create_dir_all(&folder)?;
    for built in [pebble.with_file_name("libpebble_runtime.a"), pebble, lox] {
        // A running program cannot be overwritten, but it can be replaced.
        let partial = folder.join("partial");
        fs::copy(&built, &partial)?;
        fs::rename(partial, folder.join(built.file_name().unwrap_or_default()))?;
    }
    Ok(folder)
}

/// Compiles and runs a program of Lox, and prints what the collector did.
pub fn run_lox(workspace: &Workspace, program: &Path) -> Result<()> {
    let program = path::absolute(program)?;
    Command::new(Language::Lox.build(workspace, Profile::Debug)?).arg(program).env("LOX_STATS", "1").run()
}

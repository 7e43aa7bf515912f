//! Runs the `.ll` tests that Julia ships for its passes, unchanged, with `jlopt` as their `opt`.

mod exceptions;
mod lit;

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use juliair_harness::opt::{Profile, Subject};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_JULIA, Julia, Llvm, llvm_for_julia};
use juliair_harness::workspace::Workspace;

use self::exceptions::Exceptions;

/// The `opt` that the tests find on their `PATH`.
const OPT: &str = "#!/bin/sh\nexec \"$JLOPT\" ${PROFILE:+\"--runtime=$PROFILE\"} \"$@\"\n";

#[derive(clap::Args)]
pub struct Options {
    /// A directory of tests, or one test [default: the installed Julia's test/llvmpasses]
    pub tests: Option<PathBuf>,
    /// The Julia version whose IR the tests hold
    #[arg(long, value_name = "VERSION", default_value = DEFAULT_JULIA)]
    pub julia: String,
    /// The LLVM to run them on [default: the nearest to that Julia's]
    #[arg(long, value_name = "N")]
    pub llvm: Option<u32>,
    #[command(flatten)]
    pub subject: Subject,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let tests = match &options.tests {
        Some(tests) => path::absolute(tests)?,
        None => Julia::install(workspace, &options.julia)?.pass_tests(),
    };
    let files = if tests.is_file() { vec![tests.clone()] } else { system::files(&tests, "ll")? };
    ensure!(!files.is_empty(), "{} has no .ll files", tests.display());
    let list = workspace.asset("conformance/exceptions.txt");
    let exceptions = Exceptions::parse(&system::read(&list)?, &options.julia)?;
    let llvm = Llvm::install(workspace, options.llvm.unwrap_or(llvm_for_julia(&options.julia)))?;
    let opt = options.subject.opt(workspace, &llvm, Profile::Debug, &options.julia)?;

    let dir = workspace.scratch(&format!("conformance/{}", options.julia))?;
    system::write(&dir.join("opt"), OPT)?;
    fs::set_permissions(dir.join("opt"), Permissions::from_mode(0o755))?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([dir.clone()].into_iter().chain(llvm.tool_dirs()).chain(env::split_paths(&inherited)))?;
    // No Julia of these versions could be measured. Their profiles here only let lowering go ahead, and fit no runtime.
    let profile = Some(workspace.asset(&format!("conformance/{}.json", options.julia))).filter(|file| file.exists());
    let run_line = |test: &Path, line: &str| {
        let mut shell = Command::new("timeout");
        shell.args(["--foreground", "60", "bash", "-o", "pipefail", "-c", line]);
        shell.env("PATH", &path).env("JLOPT", &opt.program).env("JLOPT_JULIA", &options.julia).env("TEST", test);
        shell.env("PROFILE", profile.as_deref().unwrap_or(Path::new("")));
        shell.env("TEMPORARY", dir.join(system::file_name(test) + ".tmp")).current_dir(&dir).read()
    };
    let results = system::parallel(&files, |test| {
        let lines = lit::commands(&system::read(test)?);
        if lines.is_empty() {
            return Ok(vec![Some(anyhow!("{}:\nno RUN line is for opaque pointers", test.display()))]);
        }
        Ok(lines.iter().map(|line| run_line(test, line).err()).collect::<Vec<_>>())
    })?;

    let (mut passed, mut excepted) = (0, 0);
    for (test, lines) in files.iter().zip(&results) {
        let name = system::file_name(test);
        let failures: Vec<_> = lines.iter().flatten().map(|failure| format!("{failure:#}")).collect();
        let log = dir.join(format!("{name}.log"));
        system::write(&log, failures.join("\n"))?;
        match (failures.first(), exceptions.reason(&name)) {
            (None, None) => passed += 1,
            (None, Some(_)) => println!("FAIL {name} passes: remove its exception from {}", list.display()),
            (Some(_), Some(reason)) => {
                excepted += 1;
                println!("excepted {name}: {reason}");
            }
            (Some(first), None) => {
                println!("FAIL {} (all of it is in {})", test.display(), log.display());
                first.lines().skip(1).take(3).for_each(|line| println!("    {line:.200}"));
            }
        }
    }
    let lines = || results.iter().flatten();
    println!(
        "Julia {} on LLVM {}: {passed} of {} files pass, {excepted} excepted ({} of {} RUN lines pass)",
        options.julia,
        llvm.major,
        files.len(),
        lines().filter(|failure| failure.is_none()).count(),
        lines().count()
    );
    ensure!(passed + excepted == files.len(), "{} of Julia's tests failed", files.len() - passed - excepted);
    Ok(())
}

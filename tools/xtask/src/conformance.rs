//! Runs the `.ll` tests that Julia ships for its passes, unchanged, with `jlopt` as their `opt`.

use std::env;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::opt::{Profile, Subject};
use crate::system::{self, Run};
use crate::tools::{DEFAULT_JULIA, Julia, Llvm, llvm_for_julia};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Options {
    /// A directory of tests, or one test [default: the installed Julia's test/llvmpasses]
    pub tests: Option<PathBuf>,
    /// The Julia version whose IR the tests hold
    #[arg(long, value_name = "VERSION", default_value = DEFAULT_JULIA)]
    pub julia: String,
    /// The LLVM to run them on [default: that Julia's, if jlopt builds on it]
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
    let llvm = Llvm::install(workspace, options.llvm.unwrap_or(llvm_for_julia(&options.julia)))?;
    let opt = options.subject.opt(workspace, &llvm, Profile::Debug, &options.julia)?;

    let dir = workspace.scratch("conformance")?;
    symlink(&opt.program, dir.join("opt"))?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([dir.clone()].into_iter().chain(llvm.tool_dirs()).chain(env::split_paths(&inherited)))?;
    let run_line = |test: &Path, line: &str| {
        let mut shell = Command::new("timeout");
        shell.args(["--foreground", "60", "bash", "-o", "pipefail", "-c", &substitute(line)]);
        shell.env("PATH", &path).env("JLOPT_JULIA", &options.julia).env("TEST", test);
        shell.env("TEMPORARY", dir.join(system::file_name(test) + ".tmp")).current_dir(&dir).read()
    };
    let results = system::parallel(&files, |test| {
        let lines = run_lines(&system::read(test)?);
        ensure!(!lines.is_empty(), "{} has no RUN line", test.display());
        Ok(lines.iter().map(|line| run_line(test, line).err()).collect::<Vec<_>>())
    })?;

    for (test, failures) in files.iter().zip(&results) {
        let failures: Vec<_> = failures.iter().flatten().map(|failure| format!("{failure:#}")).collect();
        if let Some(first) = failures.first() {
            let log = dir.join(system::file_name(test) + ".log");
            system::write(&log, failures.join("\n"))?;
            println!("FAIL {} (all of it is in {})", test.display(), log.display());
            first.lines().skip(1).take(3).for_each(|line| println!("    {line:.200}"));
        }
    }
    let passed = results.iter().filter(|lines| lines.iter().all(Option::is_none)).count();
    let lines = || results.iter().flatten();
    let (files, lines_passed) = (files.len(), lines().filter(|failure| failure.is_none()).count());
    println!("{passed} of {files} files pass on LLVM {} ({lines_passed} of {} RUN lines)", llvm.major, lines().count());
    ensure!(passed == files, "{} of Julia's tests failed", files - passed);
    Ok(())
}

/// A test's commands. One that ends with a backslash goes on in the next.
fn run_lines(test: &str) -> Vec<String> {
    let mut commands: Vec<String> = Vec::new();
    for line in test.lines().filter_map(|line| line.strip_prefix(';')?.trim_start().strip_prefix("RUN:")) {
        match commands.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => last.replace_range(last.len() - 1.., line.trim()),
            None => commands.push(line.trim().to_owned()),
        }
    }
    commands
}

/// Makes lit's substitutions. Paths go through variables, so that the shell never reads one as code.
fn substitute(command: &str) -> String {
    command.replace("%shlibext", ".so").replace("%s", "\"$TEST\"").replace("%t", "\"$TEMPORARY\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn run_lines_are_joined_and_substituted() {
        let test = "; RUN: opt --load=a%shlibext \\\r\n;RUN: %s -o %t\r\n; COM: RUN: no\n; RUN: true\n";
        let commands: Vec<_> = run_lines(test).iter().map(|line| substitute(line)).collect();
        assert_eq!(commands, [r#"opt --load=a.so "$TEST" -o "$TEMPORARY""#, "true"]);
    }
}

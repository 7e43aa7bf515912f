//! Holds `--deny-allocations` against `@allocated`, on functions that each installable Julia compiles and runs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use juliair_harness::opt::{Opt, Subject};
use juliair_harness::package::{Package, Targets};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_LLVM, Julia, Llvm};
use juliair_harness::workspace::Workspace;

/// Holds the cases, and says what each expectation means.
const PACKAGE: &str = "Allocations";
const FEWEST_ALLOCATING: usize = 40;

#[derive(clap::Args, Default)]
pub struct Options {
    #[command(flatten)]
    subject: Subject,
}

struct Case {
    name: String,
    expected: String,
    bytes: u64,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let llvm = Llvm::install(workspace, DEFAULT_LLVM)?;
    let subjects = options.subject.for_each_julia(workspace, &llvm)?;
    let faults = system::parallel(&subjects, |(julia, jlopt)| check(workspace, julia, jlopt))?.concat();
    ensure!(faults.is_empty(), "the gate disagrees with Julia:\n  {}", faults.join("\n  "));
    Ok(())
}

/// Returns the disagreements.
fn check(workspace: &Workspace, julia: &Julia, jlopt: &Opt) -> Result<Vec<String>> {
    let dir = workspace.scratch(&format!("gate/{}/methods", julia.version))?;
    let mut measure = Command::new(julia.executable());
    measure.arg("--startup-file=no").arg(workspace.asset("julia/measure-allocations.jl")).arg(&dir);
    let cases = measure.read()?.lines().map(parse).collect::<Result<Vec<_>>>()?;
    let allocating = cases.iter().filter(|case| case.bytes > 0).count();
    ensure!(allocating >= FEWEST_ALLOCATING, "only {allocating} cases allocate in Julia {}", julia.release);

    // In an image of several parts and CPUs, calls cross the archive's members and go through slots.
    let image = workspace.scratch(&format!("gate/{}/image", julia.version))?;
    Package::emit_named(PACKAGE, workspace, julia, Targets::THREE, &image)?;
    let routes = [
        ("code_llvm", "julia", system::files(&dir, "ll")?, &["clean"][..]),
        ("an image", "julia<dump_native>", vec![image.join("unoptimised.a")], &["clean", "clean_with_callees"]),
    ];
    let mut faults = Vec::new();
    for (route, pipeline, inputs, provable) in routes {
        let denied = denied(jlopt, pipeline, &inputs, &cases)?;
        for Case { name, expected, bytes } in &cases {
            let fault = match denied.contains(name.as_str()) {
                false if *bytes > 0 => "passes",
                _ if (*bytes > 0) != (expected == "allocates") => "is not what the case says",
                true if provable.contains(&expected.as_str()) => "is denied",
                _ => continue,
            };
            faults.push(format!("Julia {}, {route}: `{name}` allocates {bytes} bytes, and {fault}", julia.release));
        }
        let passed = |allocates| {
            cases.iter().filter(|case| (case.bytes > 0) == allocates && !denied.contains(case.name.as_str())).count()
        };
        let (wrongly, rightly, clean) = (passed(true), passed(false), cases.len() - allocating);
        println!(
            "Julia {}, {route}: the gate passes {wrongly} of {allocating} functions that allocate, and {rightly} of \
             {clean} that do not",
            julia.release
        );
    }
    Ok(faults)
}

fn parse(line: &str) -> Result<Case> {
    let [name, expected, bytes] = line.split(' ').collect::<Vec<_>>()[..] else { bail!("Julia printed `{line}`") };
    Ok(Case { name: name.to_owned(), expected: expected.to_owned(), bytes: bytes.parse()? })
}

/// The cases that the gate fails. Each has a pattern of its own, so that one which is missing is an error.
fn denied<'a>(jlopt: &Opt, pipeline: &str, inputs: &[PathBuf], cases: &'a [Case]) -> Result<BTreeSet<&'a str>> {
    let flag = |case: &Case| format!("--deny-allocations=^{}$", case.name);
    let output = jlopt.passes(pipeline).args(cases.iter().map(flag)).args(inputs).output();
    let output = output.context("cannot start jlopt")?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let is_violated = |case: &&Case| messages.contains(&format!("{} is violated", flag(case)));
    let denied: BTreeSet<_> = cases.iter().filter(is_violated).map(|case| case.name.as_str()).collect();
    ensure!(
        output.status.code() == Some(1) && !denied.is_empty(),
        "jlopt denied nothing ({}):\n{messages}",
        output.status
    );
    Ok(denied)
}

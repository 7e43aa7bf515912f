//! Every test, in one command.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use juliair_harness::opt::Subject;
use juliair_harness::system::Run;
use juliair_harness::tools::{
    DEFAULT_LLVM, INSTALLABLE_JULIAS, Julia, Llvm, OLDEST_LLVM, install_boehm, install_cross_rust, install_cross_tools,
    install_valgrind,
};
use juliair_harness::workspace::{Workspace, cargo};

use crate::examples::Language;
use crate::{
    calls, conformance, docs_rs, embed, gate, gpu, heap, image, julia, pipelines, safety, soak, symbols, types, vectors,
};

/// The size of the differential check's corpus: the rare constructs, and about as many sampled modules again.
const MODULES: usize = 150;

/// Where Julia's tests for the versions that cannot be installed may be, from the workspace's root.
const PUBLIC_TESTS: &str = "../shared/public-tests";
/// Its folders, each with a version that it is run as.
const PUBLIC_FOLDERS: [(&str, &str); 4] =
    [("julia-1.11", "1.11"), ("julia-1.13-dev", "1.13"), ("julia-next", "1.14"), ("julia-next", "1.15")];

#[derive(clap::Args)]
pub struct Options {
    /// Run cargo's tests and the package images on LLVM 19, 20 and 21 too
    #[arg(long)]
    all_llvms: bool,
    /// Run only the steps whose name contains this (repeatable)
    #[arg(long = "only", value_name = "TEXT")]
    parts: Vec<String>,
}

type Step<'a> = (String, Box<dyn Fn() -> Result<()> + 'a>);

fn step<'a>(name: impl Into<String>, run: impl Fn() -> Result<()> + 'a) -> Step<'a> {
    (name.into(), Box::new(run))
}

/// Installs the tests' tools.
pub fn install(workspace: &Workspace) -> Result<()> {
    Llvm::install(workspace, DEFAULT_LLVM)?;
    install_valgrind()?;
    install_cross_tools()?;
    install_cross_rust(workspace)?;
    install_boehm()?;
    for version in INSTALLABLE_JULIAS {
        Llvm::install(workspace, Julia::install(workspace, version)?.llvm)?;
    }
    Ok(())
}

fn steps<'a>(workspace: &'a Workspace, llvms: &'a [Llvm]) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    for llvm in llvms {
        steps.push(step(format!("cargo test on LLVM {}", llvm.major), || cargo_test(llvm)));
        if llvm.major == DEFAULT_LLVM {
            steps.push(step("the safe API under valgrind", safety::run));
        }
        let images = image::Options::on_llvm(llvm.major);
        steps.push(step(format!("package images on LLVM {}", llvm.major), move || image::run(workspace, &images)));
    }
    for (version, tests) in upstream_tests(workspace) {
        let options = conformance::Options { tests, julia: version.into(), llvm: None, subject: Subject::default() };
        steps.push(step(format!("conformance to Julia {version}"), move || conformance::run(workspace, &options)));
    }
    for version in INSTALLABLE_JULIAS {
        let options = juliair_differential::Options::sample(version, MODULES);
        let name = format!("differential check for Julia {version}");
        steps.push(step(name, move || juliair_differential::run(workspace, &options)));
    }
    steps.extend([
        step("pipelines and runtime facts", || pipelines::run(workspace, &pipelines::Options::default())),
        step("the runtime's symbols", || symbols::run(workspace, &symbols::Options::default())),
        step("the C API inside Julia", || embed::run(workspace, &Default::default())),
        step("the allocation gate", || gate::run(workspace, &gate::Options::default())),
        step("the README's commands and JLOpt.jl", || julia::run(workspace, &julia::Options::default())),
        step("objects that cross calls", || calls::run(workspace, &calls::Options::default())),
        step("vectors of GC pointers", || vectors::run(workspace)),
        step("the GPU route", || gpu::run(workspace)),
        step("the heap's static library on each target", || heap::run(workspace)),
        step("Pebble", || Language::Pebble.test(workspace)),
        step("threads on a large heap", || soak::run(workspace, &soak::Options::sample())),
        step("Lox", || Language::Lox.test(workspace)),
        step("types and signatures", || types::run(workspace, &types::Options::sample())),
        step("documentation as on docs.rs", || docs_rs::run(workspace)),
    ]);
    steps
}

/// Each version whose own tests are at hand, with their folder unless they come with an installable Julia.
fn upstream_tests(workspace: &Workspace) -> Vec<(&'static str, Option<PathBuf>)> {
    let mut found = INSTALLABLE_JULIAS.map(|version| (version, None)).to_vec();
    let public = workspace.root.join(PUBLIC_TESTS);
    if public.exists() {
        found.extend(PUBLIC_FOLDERS.map(|(folder, version)| (version, Some(public.join(folder)))));
    } else {
        println!("There is no {PUBLIC_TESTS}, so Julia's tests for 1.11 and for 1.13 to 1.15 will not run");
    }
    found
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    // A tool that cannot be had should say so before the long steps.
    install(workspace)?;
    let majors = (OLDEST_LLVM..=DEFAULT_LLVM).rev();
    let majors = majors.filter(|major| options.all_llvms || [DEFAULT_LLVM, OLDEST_LLVM].contains(major));
    let llvms = majors.map(|major| Llvm::install(workspace, major)).collect::<Result<Vec<_>>>()?;

    let mut steps = steps(workspace, &llvms);
    let names = steps.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join("\n  ");
    for part in &options.parts {
        ensure!(steps.iter().any(|(name, _)| name.contains(part)), "no step has `{part}` in its name:\n  {names}");
    }
    steps.retain(|(name, _)| options.parts.is_empty() || options.parts.iter().any(|part| name.contains(part)));

    let (mut summary, mut failures) = (String::new(), 0);
    for (name, step) in steps {
        println!("\n== {name}");
        let start = Instant::now();
        let passed = step().inspect_err(|error| eprintln!("error: {error:#}")).is_ok();
        failures += usize::from(!passed);
        summary += &format!("\n{:<6}{name} ({} s)", if passed { "ok" } else { "FAIL" }, start.elapsed().as_secs());
    }
    println!("{summary}");
    ensure!(failures == 0, "{failures} of the steps failed");
    Ok(())
}

fn cargo_test(llvm: &Llvm) -> Result<()> {
    let mut test = cargo();
    test.args(["test", "--workspace", "--no-fail-fast", "--quiet"]);
    llvm.select(&mut test);
    if llvm.major != DEFAULT_LLVM {
        // Only the tests get this LLVM's libraries. Beside them is a C++ runtime that the compilers must not pick up.
        let libraries = format!("LD_LIBRARY_PATH={}", llvm.prefix.join("lib").display());
        let runner = serde_json::to_string(&["env", &libraries])?;
        test.arg(format!("--config=target.'cfg(unix)'.runner={runner}"));
    }
    test.run()
}

//! Every test, in one command.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::opt::Subject;
use crate::system::Run;
use crate::tools::{DEFAULT_JULIA, DEFAULT_LLVM, Julia, Llvm};
use crate::workspace::{Workspace, cargo};
use crate::{conformance, differential, embed, gpu, image, pipelines, types};

/// The size of the differential check's corpus: the rare constructs, and about as many sampled modules again.
const MODULES: usize = 150;

/// Installs the tests' tools. Returns the default LLVM and Julia's.
pub fn install(workspace: &Workspace) -> Result<[Llvm; 2]> {
    let default = Llvm::install(workspace, DEFAULT_LLVM)?;
    Ok([default, Llvm::install(workspace, Julia::install(workspace, DEFAULT_JULIA)?.llvm)?])
}

pub fn run(workspace: &Workspace) -> Result<()> {
    // A tool that cannot be had should say so before the long steps.
    let [default, julias] = install(workspace)?;
    let conformance =
        conformance::Options { tests: None, julia: DEFAULT_JULIA.into(), llvm: None, subject: Subject::default() };
    let differential = differential::Options {
        passes: Vec::new(),
        sample: None,
        show: 1,
        modules: MODULES,
        subject: Subject::default(),
    };
    let steps: [(String, &dyn Fn() -> Result<()>); 9] = [
        (format!("cargo test on LLVM {}", default.major), &|| cargo_test(&default)),
        (format!("cargo test on LLVM {}", julias.major), &|| cargo_test(&julias)),
        ("Julia's own tests of its passes".into(), &|| conformance::run(workspace, &conformance)),
        ("pipelines and runtime facts".into(), &|| pipelines::run(workspace, &pipelines::Options::default())),
        ("package images in Julia".into(), &|| image::run(workspace, &image::Options::default())),
        ("the C API inside Julia".into(), &|| embed::run(workspace)),
        ("the GPU route".into(), &|| gpu::run(workspace)),
        ("types and signatures".into(), &|| types::run(workspace, &types::Options::sample())),
        ("differential check".into(), &|| differential::run(workspace, &differential)),
    ];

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

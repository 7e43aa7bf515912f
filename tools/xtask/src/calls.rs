//! Checks in real Julia that objects which no longer exist on the heap behave as if they did.

use anyhow::Result;
use juliair_harness::opt::Subject;
use juliair_harness::package::{Package, Targets};
use juliair_harness::system;
use juliair_harness::tools::{DEFAULT_LLVM, Llvm};
use juliair_harness::workspace::Workspace;

const PIPELINE: &str = "julia<level=2;dump_native;tuned;check_roots>";

#[derive(clap::Args, Default)]
pub struct Options {
    #[command(flatten)]
    subject: Subject,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let llvm = Llvm::install(workspace, DEFAULT_LLVM)?;
    let subjects = options.subject.for_each_julia(workspace, &llvm)?;
    let verdicts = system::parallel(&subjects, |(julia, jlopt)| {
        let scratch = |name| workspace.scratch(&format!("calls/{}/{name}", julia.version));
        let package = Package::emit_named("Calls", workspace, julia, Targets::NATIVE, &scratch("unoptimised")?)?;
        let (image, _) = package.link_with(jlopt, PIPELINE, &llvm, &scratch("tuned")?)?;
        Ok(format!("Julia {}: {}", julia.release, package.run(&image, "native")?))
    })?;
    verdicts.iter().for_each(|verdict| println!("{verdict}"));
    Ok(())
}

//! Takes a small Julia package through our pipeline, runs it in Julia, and prints what the passes did.

use anyhow::Result;
use juliair_harness::opt::{Opt, Profile, Report, Subject};
use juliair_harness::package::{Package, Targets};
use juliair_harness::tools::{DEFAULT_JULIA, DEFAULT_LLVM, Julia, Llvm};
use juliair_harness::workspace::Workspace;

pub fn run(workspace: &Workspace) -> Result<()> {
    let llvm = Llvm::install(workspace, DEFAULT_LLVM)?;
    let julia = Julia::install(workspace, DEFAULT_JULIA);
    eprintln!("Building jlopt on LLVM {}", llvm.major);
    let jlopt = Subject::default().opt(workspace, &llvm, Profile::Release, DEFAULT_JULIA)?;
    match julia {
        Ok(julia) => in_julia(workspace, &julia, &llvm, &jlopt),
        Err(cause) => {
            println!("Julia {DEFAULT_JULIA} cannot be had here: {cause:#}");
            println!("So this demo lowers a bundled module, and does not run it.");
            without_julia(workspace, &jlopt)
        }
    }
}

fn in_julia(workspace: &Workspace, julia: &Julia, llvm: &Llvm, jlopt: &Opt) -> Result<()> {
    println!("1. Julia {} compiles {} to unoptimised IR.", julia.release, workspace.asset("julia/Workload").display());
    let package = Package::emit(workspace, julia, Targets::NATIVE, &workspace.scratch("demo/unoptimised")?)?;
    println!("2. Our pipeline optimises and lowers it on LLVM {}.", llvm.major);
    let (image, report) = package.link(jlopt, 2, llvm, &workspace.scratch("demo/optimised")?)?;
    print_passes(&report);
    println!("3. Julia loads {} and runs it under forced collections.", image.display());
    println!("   {}", package.run(&image, "native")?);
    Ok(())
}

fn without_julia(workspace: &Workspace, jlopt: &Opt) -> Result<()> {
    let (input, output) = (workspace.asset("ir/demo.ll"), workspace.scratch("demo")?.join("lowered.ll"));
    print_passes(&Report::of(jlopt.passes("julia<level=2>").arg(&input).args(["-S", "-o"]).arg(&output))?);
    println!("Before: {}\nAfter:  {}", input.display(), output.display());
    Ok(())
}

fn print_passes(report: &Report) {
    println!("\n   {:<32}{:>6}{:>9}{:>9}", "pass", "runs", "changed", "ms");
    for pass in report.passes.iter().filter(|pass| pass.julia_name.is_some()) {
        let counters: Vec<_> = pass.counters.iter().map(|(what, count)| format!("{count} {what}")).collect();
        let row = format!("{:<32}{:>6}{:>9}{:>9.2}", pass.name, pass.runs, pass.changed, pass.seconds * 1e3);
        println!("   {}", format!("{row}   {}", counters.join(", ")).trim_end());
    }
    let in_llvm = report.seconds - report.seconds_in(|pass| pass.julia_name.is_some());
    println!("   {:<47}{:>9.2}\n", "LLVM's own passes", in_llvm * 1e3);
}

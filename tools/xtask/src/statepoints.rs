//! Times our lowering against LLVM's `rewrite-statepoints-for-gc`, on many roots that are live across many calls.

use anyhow::{Result, ensure};
use juliair_harness::opt::{Profile, Report, Subject};
use juliair_harness::system;
use juliair_harness::tools::{DEFAULT_JULIA, Llvm, llvm_for_julia};
use juliair_harness::workspace::Workspace;

/// Roots, and calls.
const COMPARED: (usize, usize) = (200, 2_000);
const HUGE: (usize, usize) = (800, 100_000);
const MIN_SPEEDUP: f64 = 50.0;
const MAX_BYTES: u64 = 1_000_000_000;

#[derive(Clone, Copy)]
struct Lowering {
    name: &'static str,
    passes: &'static str,
    reference: &'static str,
    strategy: &'static str,
}

/// The passes of `LowerGc::unoptimized`, for Julia's runtime, as jlopt has no other.
const OURS: Lowering = Lowering {
    name: "juliair",
    passes: "function(GCInvariantVerifier),RemoveNI,function(LateLowerGCFrame<tuned>,FinalLowerGC),\
             LowerPTLSPass,RemoveJuliaAddrspaces",
    reference: "ptr addrspace(10)",
    strategy: "",
};
const THEIRS: Lowering = Lowering {
    name: "statepoints",
    passes: "rewrite-statepoints-for-gc",
    reference: "ptr addrspace(1)",
    strategy: r#"gc "statepoint-example""#,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    subject: Subject,
}

fn module(Lowering { reference, strategy, .. }: Lowering, (roots, calls): (usize, usize)) -> String {
    let makes: String = (0..roots).map(|root| format!("  %v{root} = call {reference} @make()\n")).collect();
    let uses: String = (0..roots).map(|root| format!("  call void @use({reference} %v{root})\n")).collect();
    let work = "  call void @work()\n".repeat(calls);
    format!(
        "target triple = \"x86_64-unknown-linux-gnu\"\n\
         declare {reference} @make()\ndeclare void @work()\ndeclare void @use({reference})\n\
         define void @f() {strategy} {{\n{makes}{work}{uses}  ret void\n}}\n"
    )
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let llvm = Llvm::install(workspace, llvm_for_julia(DEFAULT_JULIA))?;
    let opt = options.subject.opt(workspace, &llvm, Profile::Release, DEFAULT_JULIA)?;
    let dir = workspace.scratch("statepoints")?;
    println!("{:<13}{:>7}{:>9}{:>12}{:>10}", "", "roots", "calls", "CPU, ms", "peak, MB");
    let measure = |lowering: Lowering, (roots, calls)| -> Result<Report> {
        let input = dir.join(format!("{}-{roots}-{calls}.ll", lowering.name));
        system::write(&input, module(lowering, (roots, calls)))?;
        let report = Report::of(opt.passes(lowering.passes).args(["-disable-output", "-disable-verify"]).arg(input))?;
        let (milliseconds, megabytes) = (report.seconds * 1e3, report.peak_rss_bytes / 1_000_000);
        println!("{:<13}{roots:>7}{calls:>9}{milliseconds:>12.1}{megabytes:>10}", lowering.name);
        Ok(report)
    };
    let (theirs, ours, huge) = (measure(THEIRS, COMPARED)?, measure(OURS, COMPARED)?, measure(OURS, HUGE)?);
    let slots = |report: &Report| report.passes.iter().find_map(|pass| pass.counters.get("frame slots").copied());
    ensure!([slots(&ours), slots(&huge)] == [COMPARED.0, HUGE.0].map(|roots| Some(roots as u64)), "roots are missing");
    let speedup = theirs.seconds / ours.seconds;
    println!("Our lowering takes 1/{speedup:.0} of the time");
    ensure!(speedup >= MIN_SPEEDUP, "the target is 1/{MIN_SPEEDUP}");
    ensure!(huge.peak_rss_bytes < MAX_BYTES, "the huge function needs 1 GB or more");
    Ok(())
}

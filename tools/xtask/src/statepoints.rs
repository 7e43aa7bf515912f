//! Times our lowering for a moving collector against LLVM's statepoints, on many roots that are live across many calls.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use juliair_harness::opt::{Profile, Report, Subject};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_JULIA, DEFAULT_LLVM, Llvm};
use juliair_harness::workspace::Workspace;

const ROOTS: usize = 200;
const CALLS: usize = 2_000;
const LEAST_SPEEDUP: f64 = 20.0;
/// How many times as long ten times the calls may take.
const MOST_GROWTH: f64 = 15.0;
const COLLECTOR: &str =
    r#"{"format": 1, "allocator": "allocate", "thread_state": {"thread_local": "thread"}, "moving_objects": true}"#;

#[derive(Clone, Copy)]
struct Lowering {
    name: &'static str,
    passes: &'static str,
    reference: &'static str,
    strategy: &'static str,
    /// The best of so many runs counts.
    runs: usize,
}

const OURS: Lowering = Lowering {
    name: "juliair",
    passes: "jl-lower-gc<unoptimized>",
    reference: "ptr addrspace(10)",
    strategy: "",
    runs: 5,
};
const THEIRS: Lowering = Lowering {
    name: "statepoints",
    passes: "rewrite-statepoints-for-gc",
    reference: "ptr addrspace(1)",
    strategy: r#"gc "statepoint-example""#,
    runs: 1,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    subject: Subject,
}

fn module(Lowering { reference, strategy, .. }: Lowering, calls: usize) -> String {
    let makes: String = (0..ROOTS).map(|root| format!("  %v{root} = call {reference} @make()\n")).collect();
    let uses: String = (0..ROOTS).map(|root| format!("  call void @use({reference} %v{root})\n")).collect();
    let work = "  call void @work()\n".repeat(calls);
    format!(
        "target triple = \"x86_64-unknown-linux-gnu\"\n\
         declare {reference} @make()\ndeclare void @work()\ndeclare void @use({reference})\n\
         define void @f() {strategy} {{\n{makes}{work}{uses}  ret void\n}}\n"
    )
}

struct Cost {
    /// Of jlopt and `llc`, from start to end.
    seconds: f64,
    /// The instructions, and the stack maps without which statepoints have no roots.
    bytes: u64,
}

struct Bench<'a> {
    jlopt: &'a Path,
    llvm: &'a Llvm,
    dir: &'a Path,
}

impl Bench<'_> {
    fn measure(&self, lowering: Lowering, calls: usize) -> Result<Cost> {
        let [input, lowered, object] =
            ["ll", "bc", "o"].map(|end| self.dir.join(format!("{}-{calls}.{end}", lowering.name)));
        system::write(&input, module(lowering, calls))?;
        let (mut best, mut megabytes) = ([f64::INFINITY; 2], 0);
        for _ in 0..lowering.runs {
            let start = Instant::now();
            let mut jlopt = Command::new(self.jlopt);
            jlopt.arg("--collector").arg(self.dir.join("collector.json")).arg(format!("-passes={}", lowering.passes));
            let report = Report::of(jlopt.arg(&input).arg("-o").arg(&lowered))?;
            let middle = Instant::now();
            self.llvm.tool("llc").args(["-O2", "-filetype=obj"]).arg(&lowered).arg("-o").arg(&object).run()?;
            best = [best[0].min((middle - start).as_secs_f64()), best[1].min(middle.elapsed().as_secs_f64())];
            megabytes = report.peak_rss_bytes / 1_000_000;
            let reloads = report.passes.iter().find_map(|pass| pass.counters.get("reloads").copied());
            ensure!(!lowering.strategy.is_empty() || reloads == Some(ROOTS as u64), "reloads are missing");
        }
        let sections = self.llvm.tool("llvm-size").arg("-A").arg(&object).read()?;
        let size = |name: &str| {
            sections.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
        };
        let (code_bytes, table_bytes) =
            (size(".text ").context("there is no code")?, size(".llvm_stackmaps ").unwrap_or(0));
        let [lowering_ms, llc_ms] = best.map(|seconds| seconds * 1e3);
        println!(
            "{:<13}{calls:>7}{lowering_ms:>14.0}{megabytes:>10}{llc_ms:>10.0}{code_bytes:>13}{table_bytes:>14}",
            lowering.name
        );
        Ok(Cost { seconds: best[0] + best[1], bytes: code_bytes + table_bytes })
    }
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let llvm = Llvm::install(workspace, DEFAULT_LLVM)?;
    let jlopt = options.subject.opt(workspace, &llvm, Profile::Release, DEFAULT_JULIA)?.program;
    let dir = workspace.scratch("statepoints")?;
    system::write(&dir.join("collector.json"), COLLECTOR)?;
    let bench = Bench { jlopt: &jlopt, llvm: &llvm, dir: &dir };
    println!("{:<13}  calls  lowering, ms  peak, MB   llc, ms  code, bytes  table, bytes", format!("{ROOTS} roots"));
    let (theirs, ours, longer) =
        (bench.measure(THEIRS, CALLS)?, bench.measure(OURS, CALLS)?, bench.measure(OURS, 10 * CALLS)?);
    let (speedup, growth) = (theirs.seconds / ours.seconds, longer.seconds / ours.seconds);
    println!("Ours takes 1/{speedup:.0} of the time, and {growth:.1} times as long for ten times the calls");
    ensure!(speedup >= LEAST_SPEEDUP, "the target is 1/{LEAST_SPEEDUP}");
    ensure!(growth <= MOST_GROWTH, "the target is {MOST_GROWTH} times");
    ensure!(ours.bytes < theirs.bytes, "our code is not smaller than theirs with its tables");
    Ok(())
}

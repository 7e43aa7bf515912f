//! Measures how time and memory grow on functions whose shape makes Julia's C++ quadratic or worse.

use std::fmt::{self, Display, Formatter};

use anyhow::{Result, ensure};
use juliair_harness::opt::{Opt, Profile, Report, Subject};
use juliair_harness::system;
use juliair_harness::tools::{DEFAULT_JULIA, Julia, Llvm, llvm_for_julia};
use juliair_harness::workspace::Workspace;

const SMALL: usize = 4_000;
const LARGE: usize = 40_000;
/// The C++ takes seconds at the larger of these, and would take hours at `LARGE`.
const REFERENCE_SIZES: [usize; 2] = [1_000, 4_000];
const MAX_GROWTH: f64 = 20.0;
const MAX_BYTES: u64 = 1_000_000_000;

#[derive(clap::Args)]
pub struct Options {
    /// How often to time our passes. The best time counts
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Leave out the C++, which needs Julia and half a minute
    #[arg(long)]
    no_reference: bool,
    #[command(flatten)]
    subject: Subject,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// N tracked values are live across N safepoints, in one block.
    LiveLine,
    /// The same, in a chain of N diamonds.
    LiveBlocks,
    /// N allocations in N diamonds can be split into their fields.
    AllocSplit,
    /// The same, but their addresses are taken, so they move to the stack.
    AllocStack,
}

const SHAPES: [(Shape, &str, &str); 4] = [
    (Shape::LiveLine, "live-line", "LateLowerGCFrame"),
    (Shape::LiveBlocks, "live-blocks", "LateLowerGCFrame"),
    (Shape::AllocSplit, "alloc-split", "AllocOpt"),
    (Shape::AllocStack, "alloc-stack", "AllocOpt"),
];

const PRELUDE: &str = r#"target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
@tag = external addrspace(10) global i8
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare i1 @cond()
declare void @raw(i64)
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
define void @f() {
top:
  %task = call ptr @julia.get_pgcstack()
"#;

/// A module with one function, which makes `size` objects and then uses them all.
struct Synthetic {
    shape: Shape,
    size: usize,
}

impl Display for Synthetic {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        const OBJECT: &str = "ptr addrspace(10)";
        out.write_str(PRELUDE)?;
        for i in 0..self.size {
            if matches!(self.shape, Shape::LiveLine | Shape::LiveBlocks) {
                writeln!(out, "  %v{i} = call {OBJECT} @make()")?;
            } else {
                writeln!(out, "  %v{i} = call {OBJECT} @julia.gc_alloc_obj(ptr %task, i64 8, {OBJECT} @tag)")?;
                writeln!(out, "  store i64 {i}, {OBJECT} %v{i}")?;
            }
            if self.shape != Shape::LiveLine {
                writeln!(out, "  %c{i} = call i1 @cond()\n  br i1 %c{i}, label %t{i}, label %j{i}")?;
                writeln!(out, "t{i}:\n  call void @raw(i64 {i})\n  br label %j{i}\nj{i}:")?;
            }
        }
        for i in 0..self.size {
            match self.shape {
                Shape::LiveLine | Shape::LiveBlocks => writeln!(out, "  call void @use({OBJECT} %v{i})")?,
                Shape::AllocSplit => writeln!(out, "  %x{i} = load i64, {OBJECT} %v{i}\n  call void @raw(i64 %x{i})")?,
                Shape::AllocStack => {
                    writeln!(out, "  %k{i} = call token (...) @llvm.julia.gc_preserve_begin({OBJECT} %v{i})")?;
                    writeln!(out, "  %d{i} = addrspacecast {OBJECT} %v{i} to ptr addrspace(11)")?;
                    writeln!(out, "  %p{i} = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d{i})")?;
                    writeln!(out, "  %x{i} = ptrtoint ptr %p{i} to i64\n  call void @raw(i64 %x{i})")?;
                    writeln!(out, "  call void @llvm.julia.gc_preserve_end(token %k{i})")?;
                }
            }
        }
        out.write_str("  ret void\n}\n")
    }
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let julia = if options.no_reference { None } else { Some(Julia::install(workspace, DEFAULT_JULIA)?) };
    let reference = julia.map(|julia| Opt::reference(workspace, &julia)).transpose()?;
    let llvm = Llvm::install(workspace, llvm_for_julia(DEFAULT_JULIA))?;
    let ours = options.subject.opt(workspace, &llvm, Profile::Release, DEFAULT_JULIA)?;
    let dir = workspace.scratch("scaling")?;

    println!("{:<13}{:<6}{:>8}{:>12}{:>10}{:>9}", "shape", "", "N", "CPU, ms", "peak, MB", "growth");
    let mut missed = Vec::new();
    for (shape, name, pass) in SHAPES {
        // Prints a row for each size, and returns the growth in time and the larger size's peak memory.
        let measure = |side: &str, opt: &Opt, sizes: [usize; 2], repeats: u32| -> Result<(f64, u64)> {
            let inputs = sizes.map(|size| dir.join(format!("{name}-{size}.ll")));
            for (input, size) in inputs.iter().zip(sizes) {
                system::write(input, Synthetic { shape, size }.to_string())?;
            }
            let mut best = [(f64::INFINITY, 0); 2];
            for _ in 0..repeats {
                for (input, (seconds, bytes)) in inputs.iter().zip(&mut best) {
                    let report = Report::of(opt.passes(pass).args(["-disable-output", "-disable-verify"]).arg(input))?;
                    (*seconds, *bytes) = (seconds.min(report.seconds), report.peak_rss_bytes.max(*bytes));
                }
            }
            let growth = best[1].0 / best[0].0;
            for ((size, (seconds, bytes)), growth) in
                sizes.iter().zip(best).zip([String::new(), format!("{growth:.1}x")])
            {
                println!("{name:<13}{side:<6}{size:>8}{:>12.1}{:>10}{growth:>9}", seconds * 1e3, bytes / 1_000_000);
            }
            Ok((growth, best[1].1))
        };
        if let Some(reference) = &reference {
            measure("C++", reference, REFERENCE_SIZES, 1)?;
        }
        let (growth, bytes) = measure("ours", &ours, [SMALL, LARGE], options.repeats)?;
        missed.extend((growth > MAX_GROWTH || bytes >= MAX_BYTES).then_some(name));
    }
    let target = format!("at most {MAX_GROWTH} times the time from N = {SMALL} to {LARGE}, in under 1 GB");
    ensure!(missed.is_empty(), "{} missed the target of {target}", missed.join(" and "));
    println!("Every shape takes {target}");
    Ok(())
}

//! Takes real Julia kernels through the example in `examples/gpu`, for each of its targets.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_JULIA, DEFAULT_LLVM, Julia, Llvm, compiler};
use juliair_harness::workspace::{Workspace, cargo};

/// Each target, with how its output starts.
const TARGETS: [(&str, &[u8]); 5] = [
    ("nvptx", b"//"),
    ("amdgpu", b"\x7fELF"),
    ("spirv", b"\x03\x02\x23\x07"),
    ("bpf", b"\x7fELF"),
    ("host", b"\x7fELF"),
];
/// Kernels, each with what it must have for the route to remove.
const CONSTRUCTS: [(&str, &str); 4] = [
    ("prefix_sums.ll", "@julia.gc_alloc_obj("),
    ("run_lengths.ll", "phi ptr addrspace(10)"),
    ("running_sums.ll", "@julia.gc_alloc_obj("),
    ("unbox_integers.ll", "@julia.typeof("),
];
/// The kernel that must be refused, with a piece of each of its lines that the error must name.
const REFUSED: (&str, [&str; 2]) = ("needs_runtime.ll", ["throw(DomainError", "println(load"]);

pub fn run(workspace: &Workspace) -> Result<()> {
    let (llvm, julia) = (Llvm::install(workspace, DEFAULT_LLVM)?, Julia::install(workspace, DEFAULT_JULIA)?);
    let mut build = cargo();
    llvm.select(build.args(["build", "--package=gpu-route"]));
    build.run()?;
    let (dir, script) = (workspace.scratch("gpu")?, workspace.root.join("examples/gpu/kernels.jl"));
    let in_julia = |task: &str, path: &Path| {
        Command::new(julia.executable()).arg("--startup-file=no").arg(&script).arg(task).arg(path).run()
    };
    let compile = |target: &str, kernel: &Path| -> Result<PathBuf> {
        let output = kernel.with_extension(target);
        let mut route = Command::new(workspace.target.join("debug/gpu-route"));
        route.args(["--julia", DEFAULT_JULIA, target]).arg(kernel).arg(&output).read().map(|_| output)
    };

    in_julia("dump", &dir)?;
    let mut kernels = system::files(&dir, "ll")?;
    kernels.retain(|kernel| !kernel.ends_with(REFUSED.0));
    let sources = kernels.iter().map(|kernel| system::read(kernel)).collect::<Result<Vec<_>>>()?;
    for (name, construct) in CONSTRUCTS {
        ensure!(system::read(&dir.join(name))?.contains(construct), "{name} no longer has `{construct}` to remove");
    }
    for (kernel, source) in kernels.iter().zip(&sources) {
        // BPF has no floating point.
        let targets = TARGETS.iter().filter(|(target, _)| *target != "bpf" || !source.contains(" float "));
        let mut compiled = Vec::new();
        for &(target, start) in targets {
            let output = compile(target, kernel)?;
            let name = kernel.file_stem().unwrap_or_default().as_encoded_bytes();
            let code = fs::read(&output)?;
            let holds_kernel = code.starts_with(start) && code.windows(name.len()).any(|bytes| bytes == name);
            ensure!(holds_kernel, "{} is not {target} code for its kernel", output.display());
            compiled.push(target);
        }
        println!("{} compiles for {}", system::file_name(kernel), compiled.join(", "));
    }

    // Without libraries and undefined symbols, nothing of Julia's runtime can be left in it.
    let library = dir.join("kernels.so");
    compiler()
        .args(["-shared", "-nostdlib", "-Wl,--no-undefined", "-o"])
        .arg(&library)
        .args(system::files(&dir, "host")?)
        .run()?;
    in_julia("check", &library)?;

    let refusal =
        compile("nvptx", &dir.join(REFUSED.0)).err().context("a kernel that needs the runtime was compiled")?;
    let (refusal, script) = (format!("{refusal:#}"), system::read(&script)?);
    for piece in REFUSED.1 {
        let line =
            1 + script.lines().position(|line| line.contains(piece)).context("the refused kernel has changed")?;
        ensure!(refusal.contains(&format!("kernels.jl:{line}")), "the error does not name line {line}:\n{refusal}");
    }
    println!("{} is refused, with the lines that need the runtime", REFUSED.0);
    Ok(())
}

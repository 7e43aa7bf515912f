//! Lowers loops of Julia's that our own pipeline vectorises, for targets with fixed and with scalable vectors.

use std::process::Command;

use anyhow::{Result, ensure};
use juliair_harness::opt::{Profile, Subject};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_LLVM, Julia, Llvm};
use juliair_harness::workspace::Workspace;

const JULIA: &str = "1.12";
const PASSES: &str = "julia<level=2;no_lower_intrinsics>,function(jl-late-lower-gc-frame<check>)";
/// A task's layout is the same on every 64-bit target, but is built in for x86-64 alone.
const FACTS: [&str; 2] = ["--fact=task-gcstack=152", "--fact=task-ptls=168"];
/// A triple, a CPU, and how a vector of GC pointers starts there.
const TARGETS: [(&str, &str, &str); 3] = [
    ("aarch64-linux-gnu", "a64fx", "<vscale x 2 x ptr addrspace(1"),
    ("riscv64-linux-gnu", "sifive-x280", "<vscale x 2 x ptr addrspace(1"),
    ("x86_64-linux-gnu", "skylake-avx512", "<4 x ptr addrspace(1"),
];

pub fn run(workspace: &Workspace) -> Result<()> {
    let llvm = Llvm::install(workspace, DEFAULT_LLVM)?;
    let jlopt = Subject::default().opt(workspace, &llvm, Profile::Debug, JULIA)?;
    let dir = workspace.scratch("vectors")?;
    let mut save = Command::new(Julia::install(workspace, JULIA)?.executable());
    save.arg("--startup-file=no").arg(workspace.asset("julia/vector-kernels.jl")).arg(&dir).read()?;
    let kernels = system::files(&dir, "ll")?;
    for (triple, cpu, vector) in TARGETS {
        let target = [format!("-mtriple={triple}"), format!("-mcpu={cpu}")];
        let mut vectorised = 0;
        for kernel in &kernels {
            let lowered = jlopt.passes(PASSES).args(FACTS).args(&target).arg("-S").arg(kernel).read()?;
            vectorised += usize::from(lowered.contains(vector));
        }
        ensure!(vectorised > 0, "no kernel has a vector of GC pointers for {cpu}");
        println!("{cpu}: {} kernels lower, {vectorised} of them with vectors of GC pointers", kernels.len());
    }
    Ok(())
}

//! Builds `libjuliair` for Julia's own LLVM, and has Julia optimise and run code with it in one process.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_JULIA, Julia, Llvm};
use juliair_harness::workspace::{Workspace, cargo};

#[derive(clap::Args, Default)]
pub struct Options {
    /// Also run the example for GPUCompiler, in this Julia project with GPUCompiler, LLVM and NVPTX_LLVM_Backend_jll
    #[arg(long, value_name = "PROJECT")]
    gpucompiler: Option<PathBuf>,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    if let Some(project) = &options.gpucompiler {
        let has_project = ["Project.toml", "JuliaProject.toml"].iter().any(|name| project.join(name).is_file());
        ensure!(has_project, "{} has no Project.toml; give the folder of a Julia project", project.display());
        ensure!(
            system::is_installed("ptxas"),
            "ptxas is not on the PATH. `pip install nvidia-cuda-nvcc-cu12` puts it in nvidia/cuda_nvcc/bin"
        );
    }
    let julia = Julia::install(workspace, DEFAULT_JULIA)?;
    let llvm = Llvm::install(workspace, julia.llvm)?;
    let mut build = cargo();
    build.args(["build", "--package=juliair-capi"]);
    llvm.select_with(&mut build, "link-host");
    build.run()?;
    let library = workspace.target.join(format!("debug/{DLL_PREFIX}juliair{DLL_SUFFIX}"));
    let script = |path: &str| {
        let mut command = Command::new(julia.executable());
        command.arg("--startup-file=no").arg(workspace.root.join("tools/capi").join(path)).arg(&library);
        command
    };
    script("examples/in_julia.jl").run()?;
    script("tests/device.jl").run()?;
    let Some(project) = &options.gpucompiler else { return Ok(()) };
    let dir = workspace.scratch("gpucompiler")?;
    script("tests/gpucompiler.jl").arg(&dir).env("JULIA_PROJECT", project).run()?;
    assemble(&dir)
}

/// Has NVIDIA's assembler check the PTX in `dir`.
fn assemble(dir: &Path) -> Result<()> {
    for ptx in system::files(dir, "ptx")? {
        Command::new("ptxas").args(["--gpu-name=sm_75", "-o"]).arg(ptx.with_extension("cubin")).arg(&ptx).run()?;
        println!("ptxas accepts {}", system::file_name(&ptx));
    }
    Ok(())
}

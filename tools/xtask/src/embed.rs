//! Builds `libjuliair` for Julia's own LLVM, and has Julia optimise and run code with it in one process.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::Command;

use anyhow::Result;
use juliair_harness::system::Run;
use juliair_harness::tools::{DEFAULT_JULIA, Julia, Llvm};
use juliair_harness::workspace::{Workspace, cargo};

pub fn run(workspace: &Workspace) -> Result<()> {
    let julia = Julia::install(workspace, DEFAULT_JULIA)?;
    let llvm = Llvm::install(workspace, julia.llvm)?;
    let mut build = cargo();
    build.args(["build", "--package=juliair-capi"]);
    llvm.select_with(&mut build, "link-host");
    build.run()?;
    let library = workspace.target.join(format!("debug/{DLL_PREFIX}juliair{DLL_SUFFIX}"));
    let script = workspace.root.join("tools/capi/examples/in_julia.jl");
    Command::new(julia.executable()).arg("--startup-file=no").arg(script).arg(library).run()
}

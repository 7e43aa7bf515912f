//! Compiles a Julia kernel for a GPU, for BPF or for this host, without Julia's runtime.
#![forbid(unsafe_code)]

mod stack;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use clap::{Parser, ValueEnum};
use juliair_core::inkwell::OptimizationLevel;
use juliair_core::inkwell::attributes::AttributeLoc;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::{Linkage, Module};
use juliair_core::inkwell::targets::{
    self, CodeModel, FileType, InitializationConfig, RelocMode, TargetMachine, TargetTriple,
};
use juliair_core::{PassManager, Runtime, parse_module, verify_module};
use juliair_pipeline::{JuliaPipeline, Switch};

use crate::stack::MoveAllocasToStackSpace;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    Nvptx,
    Amdgpu,
    Spirv,
    Bpf,
    Host,
}

#[derive(Parser)]
struct Arguments {
    target: Target,
    /// Unoptimised IR of one kernel and its internal callees, as kernels.jl writes it. The file's stem becomes its symbol
    input: PathBuf,
    /// PTX for NVPTX, and otherwise an object file
    output: PathBuf,
    /// The Julia version that wrote the input
    #[arg(long)]
    julia: String,
}

impl Target {
    /// The machine, and LLVM's number for its kernels' calling convention.
    fn machine(self) -> Result<(TargetMachine, u32)> {
        let (triple, cpu, convention) = match self {
            Self::Nvptx => (TargetTriple::create("nvptx64-nvidia-cuda"), "sm_70", 71),
            Self::Amdgpu => (TargetTriple::create("amdgcn-amd-amdhsa"), "gfx90a", 91),
            Self::Spirv => (TargetTriple::create("spirv64-unknown-unknown"), "", 76),
            Self::Bpf => (TargetTriple::create("bpfel"), "v4", 0),
            Self::Host => (TargetMachine::get_default_triple(), "", 0),
        };
        targets::Target::initialize_all(&InitializationConfig::default());
        let target = targets::Target::from_triple(&triple).map_err(|error| anyhow!("{error}"))?;
        let machine = target.create_target_machine(
            &triple,
            cpu,
            "",
            OptimizationLevel::Default,
            RelocMode::PIC,
            CodeModel::Default,
        );
        Ok((machine.context("LLVM cannot compile for this target")?, convention))
    }
}

/// Takes Julia's IR to plain IR, or fails with all that needs the runtime.
fn lower(module: &Module<'_>, runtime: &Runtime) -> Result<()> {
    let optimise =
        JuliaPipeline::new(2).with(Switch::Tuned, true).with(Switch::LowerIntrinsics, false).manager(runtime)?;
    let lowering = "jl-drop-runtime,jl-late-gc-cleanup,jl-remove-ni,jl-remove-addrspaces,globaldce";
    optimise.add_text(lowering).run(module)?;
    Ok(())
}

fn retarget(module: &Module<'_>, runtime: &Runtime, machine: &TargetMachine) -> Result<()> {
    module.strip_debug_info();
    for function in module.get_functions() {
        for host_attribute in ["probe-stack", "frame-pointer"] {
            function.remove_string_attribute(AttributeLoc::Function, host_attribute);
        }
    }
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    PassManager::new(runtime).add(MoveAllocasToStackSpace).run(module)?;
    module.set_triple(&machine.get_triple());
    Ok(())
}

fn compile(Arguments { target, input, output, julia }: Arguments) -> Result<()> {
    let (runtime, (machine, convention)) = (Runtime::julia(&julia)?, target.machine()?);
    let context = Context::create();
    let source = std::fs::read(&input).with_context(|| format!("cannot read {}", input.display()))?;
    let module = parse_module(&context, source, &input.to_string_lossy())?;
    lower(&module, &runtime)?;
    retarget(&module, &runtime, &machine)?;

    let mut exported = module.get_functions().filter(|function| function.get_linkage() == Linkage::External);
    let kernel = exported.find(|function| function.get_name().to_bytes().starts_with(b"julia_"));
    let kernel = kernel.context("the module holds no Julia method")?;
    kernel.set_call_conventions(convention);
    kernel.as_global_value().set_name(&input.file_stem().unwrap_or_default().to_string_lossy());
    verify_module(&module)?;
    let format = if target == Target::Nvptx { FileType::Assembly } else { FileType::Object };
    machine.write_to_file(&module, format, &output).map_err(|error| anyhow!("{}: {error}", output.display()))
}

fn main() -> ExitCode {
    match compile(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

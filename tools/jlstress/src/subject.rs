//! The passes under test: ours, or those of another `opt`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::ValueEnum;
use juliair_core::dialect::{Dialect, Version};
use juliair_core::inkwell::OptimizationLevel;
use juliair_core::inkwell::attributes::{Attribute, AttributeLoc};
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::targets::{CodeModel, RelocMode, Target, TargetMachine, TargetTriple};
use juliair_core::{Level, PassManager, Runtime, parse_module, verify_module};

use crate::emit::{self, Form};
use crate::program::Program;
use crate::runtime::task;
use crate::trial::Route;

pub const TRIPLE: &str = "x86_64-unknown-linux-gnu";
/// A CPU with vectors of objects and gathers, so that LLVM's vectorisers make them.
const CPU: &str = "skylake";

/// The same with scalable vectors. It only guides LLVM's optimisers, whose output is not specific to it.
const SCALABLE_TRIPLE: &str = "aarch64-unknown-linux-gnu";
const SCALABLE_CPU: &str = "neoverse-v1";

/// What the registry's passes with their default options do not cover.
const VARIANTS: [(&str, Level); 6] = [
    ("LowerPTLSPass<imaging>", Level::Module),
    ("jl-late-lower-gc-frame<check>", Level::Function),
    ("jl-late-lower-gc-frame<tuned>", Level::Function),
    ("jl-late-lower-gc-frame<tuned;check>", Level::Function),
    ("jl-alloc-opt<exact-fields>", Level::Function),
    ("GCInvariantVerifier<strong>", Level::Function),
];

/// Each pass and variant whose name contains `part`.
pub fn passes_named(part: &str) -> Result<Vec<(&'static str, Level)>> {
    let registry = juliair_pipeline::registry();
    let passes = registry.passes().filter(|(info, _)| !info.is_marker()).map(|(info, level)| (info.name(), level));
    let needs_collector = ["jl-prepare-gc", "jl-expand-runtime", "jl-lower-thread-state"];
    let passes = passes.filter(|(name, _)| !needs_collector.contains(name));
    let passes: Vec<_> = passes.chain(VARIANTS).filter(|(name, _)| name.contains(part)).collect();
    ensure!(!passes.is_empty(), "no pass has `{part}` in its name");
    Ok(passes)
}

fn target_machine(triple: &str, cpu: &str) -> Result<TargetMachine> {
    let triple = TargetTriple::create(triple);
    let target = Target::from_triple(&triple).map_err(|why| anyhow!("{why}"))?;
    let level = OptimizationLevel::Default;
    target.create_target_machine(&triple, cpu, "", level, RelocMode::PIC, CodeModel::Default).context("no such CPU")
}

/// Whether the program may have scalable vectors.
pub fn is_scalable(module: &Module<'_>) -> bool {
    let kind = Attribute::get_named_enum_kind_id("vscale_range");
    module.get_functions().any(|function| function.get_enum_attribute(AttributeLoc::Function, kind).is_some())
}

pub struct Subject {
    runtime: Runtime,
    target: TargetMachine,
    scalable_target: TargetMachine,
    opt: Option<PathBuf>,
}

impl Subject {
    pub fn new(version: Version, opt: Option<PathBuf>) -> Result<Self> {
        let (target, scalable_target) = (target_machine(TRIPLE, CPU)?, target_machine(SCALABLE_TRIPLE, SCALABLE_CPU)?);
        Ok(Self { runtime: task::describe(Dialect::new(version))?, target, scalable_target, opt })
    }

    pub fn dialect(&self) -> Dialect {
        self.runtime.dialect()
    }

    /// The routes that it has the passes for.
    pub fn routes(&self) -> &'static [Route] {
        if self.opt.is_some() {
            &[Route::Lowering, Route::Copies, Route::Optimisers, Route::Pipeline]
        } else {
            Route::value_variants()
        }
    }

    /// Runs the root checker on a module before and after root placement.
    pub fn check_roots(&self, before: &Module<'_>, after: &Module<'_>) -> Result<()> {
        let report = juliair_gc::check_roots(before, after, &self.runtime);
        report.errors().first().map_or(Ok(()), |error| Err(error.clone().into()))
    }

    /// Our passes and LLVM's, for the test runtime.
    pub fn passes(&self, pipeline: &str) -> PassManager {
        PassManager::new(&self.runtime).with_registry(juliair_pipeline::registry()).add_text(pipeline)
    }

    /// The program in SSA form.
    pub fn build<'ctx>(&self, context: &'ctx Context, program: &Program, form: Form) -> Result<Module<'ctx>> {
        let module = parse_module(context, emit::module(program, self.dialect(), form), "program")?;
        PassManager::new(&self.runtime).add_llvm("function(mem2reg,instnamer)").run(&module)?;
        Ok(module)
    }

    /// A copy of `input` that has been through `pipeline`, and is valid.
    pub fn transform<'ctx>(
        &self,
        context: &'ctx Context,
        input: &Module<'ctx>,
        pipeline: &str,
    ) -> Result<Module<'ctx>> {
        let Some(opt) = &self.opt else {
            let module = input.clone();
            let target = if is_scalable(input) { &self.scalable_target } else { &self.target };
            self.passes(pipeline).run_for(&module, target)?;
            verify_module(&module)?;
            return Ok(module);
        };
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(file.path(), input.to_string())?;
        let mut command = Command::new(opt);
        command.arg(format!("-passes={pipeline}")).args(["-S", "-mattr=+sse2"]).arg(file.path());
        let output = command.output().with_context(|| format!("cannot start {}", opt.display()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{} failed ({}): {complaint}", opt.display(), output.status);
        Ok(parse_module(context, output.stdout, "output")?)
    }
}

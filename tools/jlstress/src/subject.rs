//! The passes under test: ours, or those of another `opt`.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result, anyhow, ensure};
use juliair_core::dialect::{Collector, Dialect, Poll, Version};
use juliair_core::inkwell::OptimizationLevel;
use juliair_core::inkwell::attributes::{Attribute, AttributeLoc};
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::targets::{CodeModel, RelocMode, Target, TargetMachine, TargetTriple};
use juliair_core::{Level, PassManager, Runtime, parse_module, verify_module};
use juliair_gc::LowerGc;

use crate::collectors::{self, Convention};
use crate::emit::{self, Form};
use crate::feature::Feature;
use crate::optimisations::Optimisations;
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

/// The passes that only a collector with callee-rooted arguments has, in order.
const RELOADING: [&str; 3] = ["jl-prepare-reloads", "jl-split-references", "jl-reload-roots"];

/// The other passes that Julia's runtime cannot have.
const FOR_COLLECTORS: [&str; 10] = [
    "jl-spread-polls",
    "jl-prepare-gc",
    "jl-expand-runtime",
    "jl-lower-thread-state",
    "jl-place-polls",
    "jl-prune-polls",
    "jl-map-roots",
    "jl-record-roots",
    "jl-pin-thread",
    "jl-finish-calls",
];

/// Each pass and variant whose name contains `part`.
pub fn passes_named(part: &str) -> Result<Vec<(&'static str, Level)>> {
    let registry = juliair_pipeline::registry();
    let passes = registry.passes().filter(|(info, _)| !info.is_marker()).map(|(info, level)| (info.name(), level));
    let passes = passes.filter(|(name, _)| !FOR_COLLECTORS.contains(name) && !RELOADING.contains(name));
    let passes: Vec<_> = passes.chain(VARIANTS).filter(|(name, _)| name.contains(part)).collect();
    ensure!(!passes.is_empty(), "no pass has `{part}` in its name");
    Ok(passes)
}

/// The parts of `LowerGc` that take a front end's module as it is, and cost no more than our own code does.
const CUSTOM_PASSES: [(&str, Level); 16] = [
    ("jl-spread-polls", Level::Function),
    ("jl-prepare-gc", Level::Module),
    ("jl-summarize<check>", Level::Module),
    ("jl-specialize", Level::Module),
    ("jl-place-polls", Level::Module),
    ("jl-prune-polls", Level::Function),
    ("jl-fold-words", Level::Function),
    ("jl-protect-objects", Level::Function),
    ("jl-alloc-opt<exact-fields>", Level::Function),
    ("jl-sink-allocs", Level::Function),
    ("jl-stack-buffers", Level::Function),
    ("jl-licm", Level::Loop),
    ("jl-expand-runtime", Level::Function),
    ("jl-expand-runtime<check>", Level::Function),
    ("jl-lower-gc<unoptimized>", Level::Module),
    ("jl-lower-gc<unoptimized;check>", Level::Module),
];
const OTHER_CUSTOM_PASSES: [(&str, Level); 11] = [
    ("jl-prepare-reloads", Level::Function),
    ("jl-split-references", Level::Function),
    ("jl-reload-roots", Level::Function),
    ("jl-reload-roots<check>", Level::Function),
    ("jl-late-lower-gc-frame<tuned>", Level::Function),
    ("jl-final-lower-gc", Level::Function),
    ("jl-lower-words", Level::Module),
    ("jl-lower-thread-state", Level::Module),
    ("jl-lower-gc", Level::Module),
    ("jl-lower-gc<check>", Level::Module),
    ("jl-lower-gc<check;polls>", Level::Module),
];

/// The same for a custom collector. The later stages of `LowerGc`, and the whole with LLVM's optimisers, come `with_all`.
pub fn custom_passes_named(part: &str, with_all: bool) -> Result<Vec<(&'static str, Level)>> {
    let others = if with_all { &OTHER_CUSTOM_PASSES[..] } else { &[] };
    let passes: Vec<_> = CUSTOM_PASSES.iter().chain(others).copied().filter(|(name, _)| name.contains(part)).collect();
    ensure!(!passes.is_empty(), "no pass for a custom collector has `{part}` in its name");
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
    /// That of the programs, which for a custom collector is not the runtime's.
    dialect: Dialect,
    target: TargetMachine,
    scalable_target: TargetMachine,
    opt: Option<PathBuf>,
    optimisations: Cell<Optimisations>,
}

impl Subject {
    pub fn new(version: Version, opt: Option<PathBuf>) -> Result<Self> {
        Self::of(task::describe(Dialect::new(version))?, version, opt)
    }

    /// `LowerGc`, for the custom collector of this seed.
    pub fn custom(seed: u64, conventions: &[Convention]) -> Result<Self> {
        Self::of(Runtime::custom(collectors::generate(seed, conventions))?, Version::V1_15, None)
    }

    fn of(runtime: Runtime, version: Version, opt: Option<PathBuf>) -> Result<Self> {
        let (target, scalable_target) = (target_machine(TRIPLE, CPU)?, target_machine(SCALABLE_TRIPLE, SCALABLE_CPU)?);
        Ok(Self {
            runtime,
            dialect: Dialect::new(version),
            target,
            scalable_target,
            opt,
            optimisations: Cell::default(),
        })
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// What its passes have done in this process.
    pub fn optimisations(&self) -> Optimisations {
        self.optimisations.get()
    }

    pub fn collector(&self) -> Option<&Collector> {
        self.runtime.collector()
    }

    /// The form of the programs that it takes.
    pub fn form(&self) -> Form<'_> {
        self.collector().map_or(Form::Julia, Form::Custom)
    }

    pub fn has(&self, feature: Feature) -> bool {
        let suits_julia = !matches!(feature, Feature::TailArguments | Feature::Buffers);
        feature.exists_in(self.dialect)
            && self.collector().map_or(suits_julia, |collector| feature.works_with(collector))
    }

    pub fn reloads_roots(&self) -> bool {
        self.runtime.reloads_roots()
    }

    /// Whether the pass of this name and options is one for its runtime.
    pub fn has_pass(&self, pass: &str) -> bool {
        let has_poll = self.collector().is_some_and(|collector| *collector.poll() != Poll::None);
        (has_poll || !pass.contains("polls"))
            && (self.reloads_roots() || !RELOADING.iter().any(|name| pass.starts_with(name)))
    }

    /// The routes that it has the passes for.
    pub fn routes(&self) -> &'static [Route] {
        if self.collector().is_some() {
            &[Route::Unoptimized, Route::Optimized]
        } else if self.opt.is_some() {
            &[Route::Lowering, Route::Copies, Route::Optimisers, Route::Pipeline]
        } else {
            &[Route::Lowering, Route::Copies, Route::Optimisers, Route::Pipeline, Route::Sinking, Route::Tuned]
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
    pub fn build<'ctx>(&self, context: &'ctx Context, program: &Program, form: Form<'_>) -> Result<Module<'ctx>> {
        let module = parse_module(context, emit::module(program, self.dialect(), form), "program")?;
        PassManager::new(&self.runtime).add_llvm("function(mem2reg,instnamer)").run(&module)?;
        Ok(module)
    }

    pub fn lowering(&self, lowering: LowerGc) -> PassManager {
        lowering.add_to(PassManager::new(&self.runtime))
    }

    /// A copy of `input` that has been through `passes`, and is valid.
    pub fn apply<'ctx>(&self, input: &Module<'ctx>, passes: &PassManager) -> Result<Module<'ctx>> {
        let module = input.clone();
        let target = if is_scalable(input) { &self.scalable_target } else { &self.target };
        let report = passes.run_for(&module, target)?;
        self.optimisations.set(self.optimisations().with(&report));
        verify_module(&module)?;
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
            return self.apply(input, &self.passes(pipeline));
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

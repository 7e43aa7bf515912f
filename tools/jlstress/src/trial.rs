//! What one program must do: pass the root checker, and behave the same after each set of passes.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use juliair_core::dialect::{Behaviour, Dialect, WriteBarrier};
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::{Error, ErrorKind, parse_module};
use juliair_gc::LowerGc;
use juliair_pipeline::{JuliaPipeline, Switch};

use crate::dice::Dice;
use crate::emit::Form;
use crate::feature::Feature;
use crate::isolate::{Failure, announce};
use crate::program::Program;
use crate::runtime::{self, Collector, Executable, VSCALE};
use crate::subject::{self, Subject};

/// How many tapes each program runs on.
const INPUTS: u64 = 6;
pub const COLLECTORS: [Collector; 3] = [Collector::Full, Collector::Generational, Collector::Aging];

/// Only an image's code needs no address of a process.
const AFTER_ROOTS: &str = "function(FinalLowerGC),LowerPTLSPass<imaging>,RemoveJuliaAddrspaces";

pub const SPLITTING: &str = "function(jl-prepare-reloads,jl-split-references,instnamer)";
const AFTER_CUSTOM_ROOTS: &str = "function(FinalLowerGC),jl-lower-words,jl-lower-thread-state,RemoveJuliaAddrspaces";
const CUSTOM_OPTIMISERS: &str =
    "jl-protect-objects,function(sroa,instcombine,simplifycfg,jl-propagate-addrspaces,jl-alloc-opt<exact-fields>)";

/// A way from a generated program to the input of root placement.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Route {
    /// No optimisation
    Lowering,
    /// LLVM's `memcpyopt`, which turns loads and stores of aggregates into copies of bytes
    Copies,
    /// Julia's optimising passes, without LLVM's
    Optimisers,
    /// The whole pipeline, at a level that depends on the program
    Pipeline,
    /// `jl-sink-allocs` without LLVM's passes, and tuned frames
    Sinking,
    /// The tuned pipeline
    Tuned,
    /// With --custom: `LowerGc` without its optimisers, and then `default<O2>` for half of the programs
    Unoptimized,
    /// With --custom: the same with them
    Optimized,
}

impl Route {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub fn passes(self, seed: u64, subject: &Subject) -> String {
        let (dialect, last) =
            (subject.dialect(), if subject.reloads_roots() { SPLITTING } else { "function(instnamer)" });
        let optimisers = match self {
            Self::Lowering => "function(GCInvariantVerifier)".to_owned(),
            Self::Copies => "function(memcpyopt)".to_owned(),
            Self::Optimisers => "function(PropagateJuliaAddrspaces,AllocOpt,loop-mssa(JuliaLICM),AllocOpt)".to_owned(),
            Self::Sinking => {
                "function(PropagateJuliaAddrspaces,jl-sink-allocs,AllocOpt<exact-fields>,jl-sink-allocs)".to_owned()
            }
            Self::Pipeline | Self::Tuned if dialect.has(Behaviour::PIPELINE_HAS_STAGE_SWITCHES) => {
                self.pipeline(seed, "no_lower_intrinsics")
            }
            Self::Pipeline | Self::Tuned => self.stages_before_lowering(seed, dialect),
            // Only mutants need these apart from the rest of `LowerGc`, whose optimisers they sample.
            Self::Unoptimized => {
                return format!("jl-prepare-gc,function(jl-expand-runtime),RemoveNI,{last}");
            }
            Self::Optimized => {
                return format!("jl-prepare-gc,{CUSTOM_OPTIMISERS},function(jl-expand-runtime),RemoveNI,{last}");
            }
        };
        // The C++ of the installable Julias knows neither of these names.
        let modify = if Feature::AtomicModify.exists_in(dialect) { "ExpandAtomicModify," } else { "" };
        let cancel = if Feature::Cancellation.exists_in(dialect) { ",CancellationLowering" } else { "" };
        format!("{optimisers},function({modify}LowerExcHandlers{cancel}),RemoveNI,function(instnamer)")
    }

    pub fn place_roots(self, subject: &Subject) -> &'static str {
        if subject.reloads_roots() {
            "function(jl-reload-roots)"
        } else if matches!(self, Self::Sinking | Self::Tuned) || self.is_custom() {
            "function(LateLowerGCFrame<tuned>)"
        } else {
            "function(LateLowerGCFrame)"
        }
    }

    pub fn is_custom(self) -> bool {
        matches!(self, Self::Unoptimized | Self::Optimized)
    }

    /// That of a custom collector's route.
    pub fn lowering(self) -> LowerGc {
        if self == Self::Unoptimized { LowerGc::default().unoptimized() } else { LowerGc::default() }
    }

    /// For a pipeline that cannot be told to keep `ni`. Its last stage would go on to make integers of references.
    fn stages_before_lowering(self, seed: u64, dialect: Dialect) -> String {
        let pipeline = JuliaPipeline::new(level(seed)).with(Switch::Tuned, self == Self::Tuned);
        let text =
            pipeline.with(Switch::LowerIntrinsics, false).text(dialect).expect("every dialect has these options");
        text.replace("jl-remove-ni,", "")
    }

    fn pipeline(self, seed: u64, option: &str) -> String {
        format!("julia<level={};{option}{}>", level(seed), if self == Self::Tuned { ";tuned" } else { "" })
    }
}

fn level(seed: u64) -> i64 {
    [2, 3, 2, 1, 2, 3, 2, 0][seed as usize % 8]
}

/// Whose fault a failure is.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Verdict {
    /// The lowered program misbehaves
    WrongResult,
    /// A pass refuses the program, crashes or gives invalid IR
    PassFailure,
    /// The root checker rejects a lowering, which ran right if it was run
    CheckerRejection,
    /// The program itself is invalid
    BadProgram,
}

impl Verdict {
    /// By the stage that [`Trial::run`] announced last.
    pub fn of(failure: &Failure) -> Self {
        match failure.stage.split(' ').next() {
            Some("running") => Self::WrongResult,
            Some("applying") => Self::PassFailure,
            Some("checking") => Self::CheckerRejection,
            _ => Self::BadProgram,
        }
    }

    pub fn description(self) -> &'static str {
        ["wrong result", "failure of a pass", "rejection by the checker", "bad program"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub subject: &'a Subject,
    pub routes: &'a [Route],
    pub seed: u64,
    /// With none, the program is not run.
    pub collectors: &'a [Collector],
    pub checks: bool,
}

impl Trial<'_> {
    /// Must run in an isolated child.
    pub fn run(&self, program: &Program) -> Result<()> {
        let (subject, context) = (self.subject, &Context::create());
        announce("generating");
        let input = subject.build(context, program, subject.form())?;
        announce("trying the plain form");
        let executes = !self.collectors.is_empty();
        let expected = executes.then(|| expected_digests(subject, context, program)).transpose()?;
        if subject.collector().is_some() {
            return self
                .routes
                .iter()
                .try_for_each(|&route| self.lower_gc(context, &input, route, expected.as_deref()));
        }
        let run = |module, passes: &str, expected| {
            announce(&format!("running the result of {passes}"));
            compare(subject, context, &module, expected, self.collectors)
        };
        let mut lowerings = Vec::new();
        for route in self.routes {
            let (passes, roots) = (route.passes(self.seed, subject), route.place_roots(subject));
            announce(&format!("applying {passes}"));
            let before = subject.transform(context, &input, &passes)?;
            announce(&format!("applying {passes},{roots}"));
            let after = subject.transform(context, &before, roots)?;
            if let Some(expected) = &expected {
                let all = format!("{passes},{roots},{AFTER_ROOTS}");
                announce(&format!("applying {all}"));
                run(subject.transform(context, &after, AFTER_ROOTS)?, &all, expected)?;
            }
            lowerings.push((passes, before, after));
        }
        // In Julia's own order, LLVM optimises the lowered code too.
        for route in self.routes.iter().filter(|route| matches!(route, Route::Pipeline | Route::Tuned)) {
            let Some(expected) = &expected else { break };
            let pipeline = route.pipeline(self.seed, "dump_native");
            announce(&format!("applying {pipeline}"));
            run(subject.transform(context, &input, &pipeline)?, &pipeline, expected)?;
        }
        // Last, so that a rejection is known to be of a program that ran right, and may be the checker's mistake.
        for (passes, before, after) in lowerings.iter().filter(|_| self.checks) {
            announce(&format!("checking the roots placed after {passes}"));
            subject.check_roots(before, after)?;
        }
        Ok(())
    }

    /// Takes a custom collector's program through one route, and runs it if digests are `expected`.
    fn lower_gc<'ctx>(
        &self,
        context: &'ctx Context,
        input: &Module<'ctx>,
        route: Route,
        expected: Option<&[u64]>,
    ) -> Result<()> {
        let subject = self.subject;
        // LLVM's own optimisers can only show a fault in a program that is run.
        let is_optimised_afterwards = expected.is_some() && Dice::new(self.seed).one_in(2);
        let afterwards = if is_optimised_afterwards { "default<O2>" } else { "no-op-module" };
        let name = format!("the {} LowerGc and {afterwards}", route.name());
        let lower = |lowering| {
            announce(&format!("applying {name}"));
            subject.apply(input, &subject.lowering(lowering).add_llvm(afterwards))
        };
        let (lowered, rejection) = match lower(if self.checks { route.lowering().checked() } else { route.lowering() })
        {
            Err(error) if self.checks && is_rejection(&error) => (lower(route.lowering())?, Some(error)),
            outcome => (outcome?, None),
        };
        if let Some(expected) = expected {
            announce(&format!("running the result of {name}"));
            // LLVM may put a branch behind a jump that `jl-relax-tail-calls` has left without `musttail`, and only
            // optimised machine code takes that out again.
            runtime::expect_jumps(!is_optimised_afterwards);
            compare(subject, context, &lowered, expected, self.collectors)?;
        }
        announce(&format!("checking the result of {name}"));
        rejection.map_or(Ok(()), Err)
    }
}

/// Whether it is the root checker's.
pub fn is_rejection(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Error>().is_some_and(|error| error.kind() == ErrorKind::Rooting)
}

/// What the program does on each input, where nothing is ever freed and none of our passes has run.
pub fn expected_digests(subject: &Subject, context: &Context, program: &Program) -> Result<Vec<u64>> {
    let module = with_fixed_vectors(context, &subject.build(context, program, Form::Plain)?)?;
    let plain = Executable::compile(&module, subject.dialect(), None)?;
    Ok((0..INPUTS).map(|input| plain.run(input, Collector::Off)).collect())
}

/// Lowers what root placement leaves, and runs it.
pub fn finish_and_compare<'ctx>(
    subject: &Subject,
    context: &'ctx Context,
    rooted: &Module<'ctx>,
    expected: &[u64],
) -> Result<()> {
    let late = if subject.reloads_roots() { "function(LateLowerGCFrame<tuned>)," } else { "" };
    let rest = if subject.collector().is_some() { AFTER_CUSTOM_ROOTS } else { AFTER_ROOTS };
    compare(subject, context, &subject.transform(context, rooted, &format!("{late}{rest}"))?, expected, &COLLECTORS)
}

/// The module as it behaves on a CPU whose `vscale` is [`VSCALE`], in vectors that x86-64 can run.
fn with_fixed_vectors<'ctx>(context: &'ctx Context, module: &Module<'ctx>) -> Result<Module<'ctx>> {
    if !subject::is_scalable(module) {
        return Ok(module.clone());
    }
    // LLVM's parser gives the other intrinsics the names that their new types call for.
    let text = module.to_string().replace("@llvm.vscale.", "@vscale.");
    let mut pieces = text.split("<vscale x ");
    let mut fixed = pieces.next().unwrap_or_default().to_owned();
    for (lanes, rest) in pieces.filter_map(|piece| piece.split_once(' ')) {
        fixed += &format!("<{} {rest}", VSCALE * lanes.parse::<usize>()?);
    }
    Ok(parse_module(context, fixed, "fixed")?)
}

/// Runs a lowered module on each input and collector.
pub fn compare<'ctx>(
    subject: &Subject,
    context: &'ctx Context,
    module: &Module<'ctx>,
    expected: &[u64],
    collectors: &[Collector],
) -> Result<()> {
    let module = with_fixed_vectors(context, module)?;
    let executable = Executable::compile(&module, subject.dialect(), subject.collector())?;
    let mut collectors = collectors.to_vec();
    // Objects can have ages only with a generational barrier.
    if subject.collector().is_some_and(|custom| !matches!(custom.barrier(), WriteBarrier::Generational(_))) {
        collectors
            .iter_mut()
            .filter(|collector| **collector != Collector::Off)
            .for_each(|collector| *collector = Collector::Full);
        collectors.dedup();
    }
    for (input, &expected) in (0..).zip(expected) {
        for &collector in &collectors {
            if executable.run(input, collector) != expected {
                let is_right_otherwise = executable.run(input, Collector::Off) == expected;
                ensure!(is_right_otherwise, "on input {input} it reads other values, even if nothing is collected");
                bail!("on input {input} it reads freed memory ({collector:?} collector)");
            }
        }
    }
    Ok(())
}

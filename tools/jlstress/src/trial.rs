//! What one program must do: pass the root checker, and behave the same after each set of passes.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use juliair_core::dialect::Dialect;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;

use crate::emit::Form;
use crate::isolate::announce;
use crate::program::{Feature, Program};
use crate::runtime::{Collector, Executable};
use crate::subject::Subject;

/// How many tapes each program runs on.
const INPUTS: u64 = 6;
const COLLECTORS: [Collector; 3] = [Collector::Full, Collector::Generational, Collector::Aging];

/// Only an image's code needs no address of a process.
const AFTER_ROOTS: &str = "function(FinalLowerGC),LowerPTLSPass<imaging>,RemoveJuliaAddrspaces";

/// A way from a generated program to the input of root placement.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Route {
    /// No optimisation
    Lowering,
    /// Julia's optimising passes, without LLVM's
    Optimisers,
    /// The whole pipeline, at a level that depends on the program
    Pipeline,
    /// `jl-sink-allocs` without LLVM's passes, and tuned frames
    Sinking,
    /// The tuned pipeline
    Tuned,
}

impl Route {
    pub fn passes(self, seed: u64, dialect: Dialect) -> String {
        let optimisers = match self {
            Self::Lowering => "function(GCInvariantVerifier)".to_owned(),
            Self::Optimisers => "function(PropagateJuliaAddrspaces,AllocOpt,loop-mssa(JuliaLICM),AllocOpt)".to_owned(),
            Self::Sinking => {
                "function(PropagateJuliaAddrspaces,jl-sink-allocs,AllocOpt<exact-fields>,jl-sink-allocs)".to_owned()
            }
            Self::Pipeline | Self::Tuned => self.pipeline(seed, "no_lower_intrinsics"),
        };
        // The C++ of the installable Julias knows neither of these names.
        let modify = if Feature::AtomicModify.exists_in(dialect) { "ExpandAtomicModify," } else { "" };
        let cancel = if Feature::Cancellation.exists_in(dialect) { ",CancellationLowering" } else { "" };
        format!("{optimisers},function({modify}LowerExcHandlers{cancel}),RemoveNI,function(instnamer)")
    }

    pub fn place_roots(self) -> &'static str {
        if matches!(self, Self::Sinking | Self::Tuned) {
            "function(LateLowerGCFrame<tuned>)"
        } else {
            "function(LateLowerGCFrame)"
        }
    }

    fn pipeline(self, seed: u64, option: &str) -> String {
        format!("julia<level={};{option}{}>", level(seed), if self == Self::Tuned { ";tuned" } else { "" })
    }
}

fn level(seed: u64) -> u64 {
    [2, 3, 2, 1, 2, 3, 2, 0][seed as usize % 8]
}

pub struct Trial<'a> {
    pub subject: &'a Subject,
    pub routes: &'a [Route],
    pub seed: u64,
    pub executes: bool,
}

impl Trial<'_> {
    /// Must run in an isolated child.
    pub fn run(&self, program: &Program) -> Result<()> {
        let (subject, context) = (self.subject, &Context::create());
        announce("generating");
        let input = subject.build(context, program, Form::Julia)?;
        announce("running the plain form");
        let expected = self.executes.then(|| expected_digests(subject, context, program)).transpose()?;
        let mut lowerings = Vec::new();
        for route in self.routes {
            let passes = route.passes(self.seed, subject.dialect());
            announce(&format!("applying {passes}"));
            let before = subject.transform(context, &input, &passes)?;
            announce(&format!("placing roots after {passes}"));
            let after = subject.transform(context, &before, route.place_roots())?;
            if let Some(expected) = &expected {
                announce(&format!("running the result of {passes},{},{AFTER_ROOTS}", route.place_roots()));
                finish_and_compare(subject, context, &after, expected)?;
            }
            lowerings.push((passes, before, after));
        }
        // In Julia's own order, LLVM optimises the lowered code too.
        for route in self.routes.iter().filter(|route| matches!(route, Route::Pipeline | Route::Tuned)) {
            let Some(expected) = &expected else { break };
            let pipeline = route.pipeline(self.seed, "dump_native");
            announce(&format!("running the result of {pipeline}"));
            compare(subject, &subject.transform(context, &input, &pipeline)?, expected)?;
        }
        // Last, so that a rejection is known to be of a program that ran right, and may be the checker's mistake.
        for (passes, before, after) in lowerings {
            announce(&format!("checking the roots placed after {passes}"));
            subject.check_roots(&before, &after)?;
        }
        Ok(())
    }
}

/// What the program does on each input, where nothing is ever freed and none of our passes has run.
pub fn expected_digests(subject: &Subject, context: &Context, program: &Program) -> Result<Vec<u64>> {
    let module = subject.build(context, program, Form::Plain)?;
    let plain = Executable::compile(&module, subject.dialect())?;
    Ok((0..INPUTS).map(|input| plain.run(input, Collector::Off)).collect())
}

/// Lowers what root placement leaves, and runs it.
pub fn finish_and_compare<'ctx>(
    subject: &Subject,
    context: &'ctx Context,
    rooted: &Module<'ctx>,
    expected: &[u64],
) -> Result<()> {
    compare(subject, &subject.transform(context, rooted, AFTER_ROOTS)?, expected)
}

/// Runs a lowered module on each input and collector.
fn compare(subject: &Subject, module: &Module<'_>, expected: &[u64]) -> Result<()> {
    let executable = Executable::compile(module, subject.dialect())?;
    for (input, &expected) in (0..).zip(expected) {
        for collector in COLLECTORS {
            if executable.run(input, collector) != expected {
                let is_right_otherwise = executable.run(input, Collector::Off) == expected;
                ensure!(is_right_otherwise, "on input {input} it reads other values, even if nothing is collected");
                bail!("on input {input} it reads freed memory ({collector:?} collector)");
            }
        }
    }
    Ok(())
}

//! What one program must do: pass the root checker, and behave the same after each set of passes.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;

use crate::emit::Form;
use crate::isolate::announce;
use crate::program::Program;
use crate::runtime::{Collector, Executable};
use crate::subject::Subject;

/// How many tapes each program runs on.
const INPUTS: u64 = 6;
const COLLECTORS: [Collector; 3] = [Collector::Full, Collector::Generational, Collector::Aging];

pub const BEFORE_ROOTS: &str = "function(LowerExcHandlers),RemoveNI";
pub const AFTER_ROOTS: &str = "function(FinalLowerGC),LowerPTLSPass<imaging>,RemoveJuliaAddrspaces";
const OPTIMISERS: &str = "function(GCInvariantVerifier,PropagateJuliaAddrspaces,AllocOpt,loop-mssa(JuliaLICM),AllocOpt)";

/// A way from a generated program to one that runs.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Route {
    /// The lowering passes alone
    Lowering,
    /// Julia's optimising passes, then the lowering
    Optimisers,
    /// The whole pipeline, at a level that depends on the program
    Pipeline,
}

pub struct Trial<'a> {
    pub subject: &'a Subject,
    pub routes: &'a [Route],
    pub seed: u64,
    pub executes: bool,
}

impl Trial<'_> {
    /// The passes of a route, with the root checker if they are ours.
    fn checked_pipeline(&self, route: Route) -> String {
        let check = if self.subject.is_ours() { CHECK } else { "" };
        let lowering = format!("{BEFORE_ROOTS},function(LateLowerGCFrame{check}),{AFTER_ROOTS}");
        match route {
            Route::Lowering => lowering,
            Route::Optimisers => format!("{OPTIMISERS},{lowering}"),
            Route::Pipeline => format!("julia<level={};no_lower_intrinsics>,{lowering}", self.level()),
        }
    }

    fn level(&self) -> u64 {
        [2, 3, 2, 1, 2, 3, 2, 0][self.seed as usize % 8]
    }

    /// Must run in an isolated child.
    pub fn run(&self, program: &Program) -> Result<()> {
        let context = Context::create();
        announce("generating");
        let input = self.subject.build(&context, program, Form::Julia)?;
        let expected = if self.executes { Some(expected_digests(self.subject, &context, program)?) } else { None };
        let mut pipelines: Vec<_> = self.routes.iter().map(|&route| self.checked_pipeline(route)).collect();
        if self.executes && self.routes.contains(&Route::Pipeline) {
            // Julia's own order optimises the lowered code too. Only an image's code needs no address of a process.
            pipelines.push(format!("julia<level={};dump_native>", self.level()));
        }
        for pipeline in pipelines {
            announce(&format!("applying {pipeline}"));
            let output = self.subject.transform(&context, &input, &pipeline)?;
            if let Some(expected) = &expected {
                announce(&format!("running the result of {pipeline}"));
                compare(self.subject, &output, expected)?;
            }
        }
        Ok(())
    }
}
const CHECK: &str = "";

/// What the program does on each input, where nothing is ever freed and none of our passes has run.
pub fn expected_digests(subject: &Subject, context: &Context, program: &Program) -> Result<Vec<u64>> {
    announce("running the plain form");
    let module = subject.build(context, program, Form::Plain)?;
    let plain = Executable::compile(&module, subject.dialect())?;
    Ok((0..INPUTS).map(|input| plain.run(input, Collector::Off)).collect())
}

/// Runs a lowered module on each input and collector.
pub fn compare(subject: &Subject, module: &Module<'_>, expected: &[u64]) -> Result<()> {
    let executable = Executable::compile(module, subject.dialect())?;
    for (input, &expected) in (0..).zip(expected) {
        for collector in COLLECTORS {
            if executable.run(input, collector) != expected {
                let is_right_otherwise = executable.run(input, Collector::Off) == expected;
                ensure!(is_right_otherwise, "on input {input} it reads other values, even if nothing is collected");
                anyhow::bail!("on input {input} it reads freed memory ({collector:?} collector)");
            }
        }
    }
    Ok(())
}

//! `--explain-call`: what a call of one function allocates, as text or as the TOML that JLOpt.jl reads.

use juliair_gc::{AllocationAnalysis, AllocationCause, AllocationFinding, AllocationStep, FunctionAllocations};
use serde::Serialize;

use crate::{Error, explain};

#[derive(Serialize)]
struct Answer<'a> {
    functions: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Function<'a> {
    symbol: &'a str,
    may_allocate: bool,
    findings: Vec<Finding<'a>>,
}

#[derive(Serialize)]
struct Finding<'a> {
    cause: &'static str,
    on_error_path: bool,
    omitted_calls: usize,
    steps: Vec<Step<'a>>,
}

#[derive(Serialize)]
struct Step<'a> {
    function: &'a str,
    subject: &'a str,
    reason: &'a str,
    constant: Option<&'a str>,
    caught: bool,
    frames: Vec<(&'a str, &'a str, u32)>,
}

pub(crate) fn answer(name: &str, as_toml: bool, analysis: &AllocationAnalysis<'_>) -> Result<String, Error> {
    let is_named = |it: &FunctionAllocations<'_>| it.aliases().iter().any(|alias| alias == name);
    let functions = analysis.functions().filter(|it| it.inlined_method().is_none()).filter(is_named);
    let functions: Vec<_> = functions.map(|function| (function, function.findings_with_callees())).collect();
    if functions.is_empty() {
        return Err(explain::no_function(&format!("--explain-call={name}")));
    }
    if !as_toml {
        return Ok(functions.iter().map(|(function, findings)| describe(*function, findings)).collect());
    }
    let functions = functions.iter().map(|(function, findings)| Function {
        symbol: function.symbol(),
        may_allocate: function.may_allocate(),
        findings: findings.iter().map(Finding::new).collect(),
    });
    toml::to_string(&Answer { functions: functions.collect() }).map_err(|cause| Error::Failed(cause.to_string()))
}

fn describe(function: FunctionAllocations<'_>, findings: &[AllocationFinding]) -> String {
    let verdict = match (function.may_allocate(), function.may_allocate_or_throw()) {
        (true, _) => "may allocate",
        (false, true) => "allocates only on the way to an error",
        (false, false) => "no allocations",
    };
    explain::with_findings(format!("{}: {verdict}\n", function.symbol()), findings)
}

impl<'a> Finding<'a> {
    fn new(finding: &'a AllocationFinding) -> Self {
        let cause = match finding.cause() {
            AllocationCause::Allocation => "allocation",
            AllocationCause::Dispatch => "dispatch",
            AllocationCause::Signal => "signal",
            AllocationCause::RepeatedCall => "repeated_call",
            _ => "unknown_code",
        };
        let steps = finding.steps().iter().map(Step::new).collect();
        Self { cause, on_error_path: finding.is_on_error_path(), omitted_calls: finding.omitted_calls(), steps }
    }
}

impl<'a> Step<'a> {
    fn new(step: &'a AllocationStep) -> Self {
        Self {
            function: step.function(),
            subject: step.subject(),
            reason: step.reason(),
            constant: step.constant(),
            caught: step.is_caught(),
            frames: step.frames().iter().map(|frame| (&*frame.function, &*frame.file, frame.line)).collect(),
        }
    }
}

//! `--explain` and `--dot-roots`, and what they and the gate need of the pipeline.

use std::collections::HashSet;

use juliair_core::{Registry, RemarkReport, Report, Runtime};
use juliair_gc::{AllocationAnalysis, AllocationFinding, AllocationSummary, FunctionAllocations};

use crate::arguments::Arguments;
use crate::{Error, Streams};

const LOWERING: &str = "jl-late-lower-gc-frame";
const GRAPHS: &str = "gc-roots";

/// Prepares the registry for these flags, and returns the topics of the remarks that they need.
pub(crate) fn prepare(
    arguments: &Arguments,
    registry: &mut Registry,
    runtime: &Runtime,
) -> Result<Vec<&'static str>, Error> {
    let mut topics = Vec::new();
    if arguments.asks_about_allocations() {
        topics.push(AllocationSummary::REMARKS);
    }
    if let Some(function) = &arguments.dot_roots {
        registry.set_default(LOWERING, "draw", function).map_err(Error::usage)?;
        topics.push(GRAPHS);
    }
    if topics.is_empty() {
        return Ok(topics);
    }
    let pipeline = registry.expand(&arguments.pipeline().unwrap_or_default(), runtime).map_err(Error::usage)?;
    let mut names = pipeline.split([',', '(', ')', '<']);
    if !names.any(|name| registry.pass(name).is_some_and(|pass| pass.name() == LOWERING)) {
        let flags = "--explain, --deny-allocations and --dot-roots";
        return Err(Error::Usage(format!("{flags} need a pipeline with {LOWERING}; leave out -passes to use Julia's")));
    }
    Ok(topics)
}

/// A line about the function, and then its findings.
pub(crate) fn describe(function: FunctionAllocations<'_>, mut findings: Vec<AllocationFinding>) -> String {
    // An unrolled loop repeats its calls, and one line may have many bounds checks.
    let mut seen = HashSet::new();
    findings.retain(|finding| finding.is_own_allocation() || seen.insert(finding.clone()));
    let allocations = findings.iter().filter(|finding| finding.is_own_allocation()).count();
    let counted = |count, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let mut verdict = match (allocations, findings.len() - allocations) {
        (0, 0) => "no allocations".to_owned(),
        (_, 0) => counted(allocations, "allocation"),
        (0, calls) => format!("{} that may allocate", counted(calls, "call")),
        (_, calls) => {
            format!("{} and {} that may allocate", counted(allocations, "allocation"), counted(calls, "call"))
        }
    };
    if !findings.is_empty() && findings.iter().all(AllocationFinding::is_on_error_path) {
        verdict += ", only on the way to an error";
    }
    let frame = match function.frame_slots() {
        0 => "no GC frame".to_owned(),
        slots => format!("a GC frame of {}", counted(slots as usize, "slot")),
    };
    let mut text = match function.inlined_method() {
        Some(method) => format!("{method}, inlined in {}: {verdict}\n", function.symbol()),
        None => format!("{}: {verdict}, {frame}\n", function.symbol()),
    };
    for finding in findings {
        text.extend(finding.to_string().lines().map(|line| format!("  {line}\n")));
    }
    text
}

pub(crate) fn no_function(flag: &str) -> Error {
    Error::Failed(format!("{flag} fits no function; --explain lists them"))
}

/// Prints what was asked about all the inputs.
pub(crate) fn answer(
    arguments: &Arguments,
    total: &Report,
    analysis: &AllocationAnalysis<'_>,
    streams: &mut Streams<'_>,
) -> Result<(), Error> {
    if arguments.explain {
        if analysis.functions().next().is_none() {
            return Err(Error::Failed("--explain has nothing to say, as no input defines a function".to_owned()));
        }
        let functions = analysis.functions().filter(|function| function.inlined_method().is_none());
        let descriptions = functions.map(|function| describe(function, function.findings()));
        streams.print(descriptions.collect::<String>())?;
    }
    if let Some(function) = &arguments.dot_roots {
        let graphs = total.kept_remarks().iter().filter(|remark| remark.topic() == GRAPHS).map(RemarkReport::message);
        match graphs.collect::<String>() {
            graphs if graphs.is_empty() => return Err(no_function(&format!("--dot-roots={function}"))),
            graphs => streams.print(graphs)?,
        }
    }
    Ok(())
}

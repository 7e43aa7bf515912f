//! `--explain`, `--dot-roots` and `--print-root-plan`, and what they and the gate need of the pipeline.

use std::collections::HashSet;

use juliair_core::{Registry, Report, Runtime};
use juliair_gc::{AllocationAnalysis, AllocationFinding, AllocationSummary, FunctionAllocations};

use crate::arguments::Arguments;
use crate::{Error, Streams, explain_call};

const LOWERING: &str = "jl-late-lower-gc-frame";
const PRINTER: &str = "jl-print-root-plan";
/// The topic of the remarks that hold graphs and plans.
const ROOTS: &str = "gc-roots";
/// What may follow an element of pipeline text.
const DELIMITERS: [char; 3] = [',', '(', ')'];

/// Prepares the registry for these flags, and returns the pipeline and the topics of the remarks that they need.
pub(crate) fn prepare(
    arguments: &Arguments,
    registry: &mut Registry,
    runtime: &Runtime,
) -> Result<(String, Vec<&'static str>), Error> {
    let mut topics = Vec::new();
    if arguments.asks_about_allocations() {
        topics.push(AllocationSummary::REMARKS);
    }
    if let Some(function) = &arguments.dot_roots {
        registry.set_default(LOWERING, "draw", function).map_err(Error::usage)?;
    }
    if arguments.dot_roots.is_some() || arguments.print_root_plan {
        topics.push(ROOTS);
    }
    let pipeline = arguments.pipeline().unwrap_or_default();
    if topics.is_empty() {
        return Ok((pipeline, topics));
    }
    let expanded = registry.expand(&pipeline, runtime).map_err(Error::usage)?;
    let has = |pass| expanded.split(DELIMITERS).any(|element| is_pass(element, pass, registry));
    if arguments.print_root_plan && has(PRINTER) {
        return Ok((pipeline, topics));
    }
    if !has(LOWERING) {
        let flags = "--explain, --explain-call, --deny-allocations, --dot-roots and --print-root-plan";
        let whole = arguments.whole_pipeline();
        return Err(Error::Usage(format!(
            "{flags} need a pipeline with {LOWERING}; leave out -passes to use `{whole}`"
        )));
    }
    Ok((if arguments.print_root_plan { with_printer(&expanded, registry) } else { pipeline }, topics))
}

fn is_pass(element: &str, wanted: &str, registry: &Registry) -> bool {
    let name = element.split_once('<').map_or(element, |(name, _)| name);
    registry.pass(name).is_some_and(|pass| pass.name() == wanted)
}

/// Has the plan printed just before each late lowering.
fn with_printer(pipeline: &str, registry: &Registry) -> String {
    let mut text = String::new();
    for piece in pipeline.split_inclusive(DELIMITERS) {
        let (element, delimiter) = piece.split_at(piece.trim_end_matches(DELIMITERS).len());
        if is_pass(element, LOWERING, registry) {
            // The two stay one element, for `if-changed`.
            text += &format!("function({PRINTER},{element}){delimiter}");
        } else {
            text += piece;
        }
    }
    text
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
    let heading = match function.inlined_method() {
        Some(method) => format!("{method}, inlined in {}: {verdict}\n", function.symbol()),
        None => format!("{}: {verdict}, {frame}\n", function.symbol()),
    };
    with_findings(heading, &findings)
}

/// Adds each finding's lines below a heading, indented.
pub(crate) fn with_findings(mut text: String, findings: &[AllocationFinding]) -> String {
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
    if let Some(function) = &arguments.explain_call {
        streams.print(explain_call::answer(function, arguments.toml, analysis)?)?;
    }
    if let Some(function) = &arguments.dot_roots {
        match roots_remarks(total, "Graph", "Dot") {
            graphs if graphs.is_empty() => return Err(no_function(&format!("--dot-roots={function}"))),
            graphs => streams.print(graphs)?,
        }
    }
    if arguments.print_root_plan {
        streams.print(roots_remarks(total, "Plan", "Plan"))?;
    }
    Ok(())
}

fn roots_remarks(total: &Report, name: &str, field: &str) -> String {
    let remarks = total.kept_remarks().iter().filter(|remark| remark.topic() == ROOTS && remark.name() == name);
    remarks.filter_map(|remark| remark.field(field)).collect()
}

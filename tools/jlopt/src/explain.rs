//! `--explain`, `--deny-allocations` and `--dot-roots`, which read the remarks of late GC lowering.

use juliair_core::{Registry, RemarkReport, Report, Runtime};

use crate::arguments::Arguments;
use crate::{Error, Streams};

const LOWERING: &str = "jl-late-lower-gc-frame";
const ALLOCATIONS: &str = "gc-explain";
const GRAPHS: &str = "gc-roots";

/// Prepares the registry for these flags, and returns the topics of the remarks that they need.
pub(crate) fn prepare(
    arguments: &Arguments,
    registry: &mut Registry,
    runtime: &Runtime,
) -> Result<Vec<&'static str>, Error> {
    let mut topics = Vec::new();
    if arguments.explain || arguments.deny_allocations.is_some() {
        topics.push(ALLOCATIONS);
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

/// What one function allocates, and its `Frame` remark, which comes last.
struct Account<'a> {
    allocations: Vec<&'a RemarkReport>,
    frame: &'a RemarkReport,
}

fn accounts(report: &Report) -> Vec<Account<'_>> {
    let (mut accounts, mut allocations) = (Vec::new(), Vec::new());
    for remark in report.kept_remarks().iter().filter(|remark| remark.topic() == ALLOCATIONS) {
        match remark.name() {
            "Frame" => accounts.push(Account { allocations: std::mem::take(&mut allocations), frame: remark }),
            _ => allocations.push(remark),
        }
    }
    accounts
}

fn describe<'a>(accounts: impl Iterator<Item = &'a Account<'a>>) -> String {
    let mut text = String::new();
    for Account { allocations, frame } in accounts {
        let allocated = match allocations.len() {
            0 => "no allocations".to_owned(),
            1 => "1 allocation".to_owned(),
            count => format!("{count} allocations"),
        };
        let slots = match frame.field("Slots").unwrap_or_default() {
            "0" => "no GC frame".to_owned(),
            "1" => "a GC frame of 1 slot".to_owned(),
            slots => format!("a GC frame of {slots} slots"),
        };
        text += &format!("{}: {allocated}, {slots}\n", frame.function());
        text.extend(allocations.iter().map(|remark| format!("  {}\n", remark.message())));
    }
    text
}

/// Fails if a function of one module allocates although `denied` matches its name.
pub(crate) fn deny(denied: &regex_lite::Regex, input: &str, report: &Report) -> Result<(), Error> {
    let accounts = accounts(report);
    let offends = |account: &&Account<'_>| !account.allocations.is_empty() && denied.is_match(account.frame.function());
    match describe(accounts.iter().filter(offends)).trim_end() {
        "" => Ok(()),
        offenders => Err(Error::Failed(format!("{input}: --deny-allocations={denied} is violated\n{offenders}"))),
    }
}

/// Prints what was asked about all the inputs. A name or pattern that fits no function is an error,
/// since a misspelt check would otherwise always pass.
pub(crate) fn finish(arguments: &Arguments, total: &Report, streams: &mut Streams<'_>) -> Result<(), Error> {
    let accounts = accounts(total);
    if arguments.explain {
        streams.print(describe(accounts.iter()))?;
    }
    let no_function = |flag: String| Error::Failed(format!("{flag} fits no function; --explain lists them"));
    if let Some(function) = &arguments.dot_roots {
        let graphs = total.kept_remarks().iter().filter(|remark| remark.topic() == GRAPHS).map(RemarkReport::message);
        match graphs.collect::<String>() {
            graphs if graphs.is_empty() => return Err(no_function(format!("--dot-roots={function}"))),
            graphs => streams.print(graphs)?,
        }
    }
    match &arguments.deny_allocations {
        Some(denied) if !accounts.iter().any(|account| denied.is_match(account.frame.function())) => {
            Err(no_function(format!("--deny-allocations={denied}")))
        }
        _ => Ok(()),
    }
}

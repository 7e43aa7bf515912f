//! `--check-roots`: checking lowered modules against what they were before.

use std::path::Path;
use std::time::{Duration, Instant};

use juliair_core::Runtime;
use juliair_core::inkwell::context::Context;
use juliair_gc::RootReport;
use serde_json::json;

use crate::arguments::Arguments;
use crate::{Error, Streams, batch, parallel};

struct Checked {
    input: String,
    report: RootReport,
    time: Duration,
}

pub(crate) fn run(
    before: &Path,
    arguments: &Arguments,
    runtime: &Runtime,
    streams: &mut Streams<'_>,
) -> Result<(), Error> {
    let mut checked = Vec::new();
    match arguments.inputs.as_slice() {
        [after] => checked.push(check(before, after, runtime, streams)?),
        _ if !before.is_dir() => {
            return Err(Error::usage("with several inputs, --check-roots names the directory of their earlier forms"));
        }
        inputs => {
            let work = |after: &_| Streams::detached(|none| check(before, Path::new(after), runtime, none));
            let keep = |outcome: Result<_, _>, _: &mut Streams<'_>| outcome.map(|module| checked.push(module));
            parallel::in_order(inputs, arguments.jobs.get(), streams, work, keep)?;
        }
    }

    let errors = || checked.iter().flat_map(|module| module.report.errors().iter().map(|error| (&module.input, error)));
    errors().for_each(|(input, error)| streams.tell(format_args!("jlopt: {input}: {error}\n")));
    let functions: usize = checked.iter().map(|module| module.report.functions()).sum();
    if let Some(path) = &arguments.report {
        let rejected = errors().map(|(input, error)| {
            let kind = format!("{:?}", error.kind());
            json!({ "input": input, "function": error.function(), "kind": kind, "message": error.message() })
        });
        let seconds = checked.iter().map(|module| module.time).sum::<Duration>().as_secs_f64();
        let report = json!({ "functions": functions, "rejected": rejected.collect::<Vec<_>>(), "seconds": seconds });
        crate::output::write(path, format!("{report:#}\n"), streams)?;
    }
    match errors().count() {
        0 => streams.print(format!("the root checker accepts {functions} of {functions} functions\n")),
        count => Err(Error::Failed(format!("the root checker rejects {count} of {functions} functions"))),
    }
}

fn check(before: &Path, after: &Path, runtime: &Runtime, streams: &mut Streams<'_>) -> Result<Checked, Error> {
    let before = match after.file_name() {
        Some(name) if before.is_dir() => &before.join(name),
        _ => before,
    };
    // In one context, the second module's struct types would be renamed, and messages would show that.
    let contexts = [Context::create(), Context::create()];
    let mut load = |path, context| {
        let (input, contents) = batch::read(path, streams)?;
        match juliair_core::parse_module(context, contents, &input) {
            Ok(module) => Ok((input, module)),
            Err(cause) => Err(Error::Input { input, cause }),
        }
    };
    let ((_, before), (input, after)) = (load(before, &contexts[0])?, load(after, &contexts[1])?);
    let start = Instant::now();
    let report = juliair_gc::check_roots(&before, &after, runtime);
    Ok(Checked { input, report, time: start.elapsed() })
}

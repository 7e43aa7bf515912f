//! `--check-roots`: checking lowered modules against what they were before.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use juliair_core::Runtime;
use juliair_core::inkwell::context::Context;
use juliair_gc::RootReport;
use serde_json::json;

use crate::arguments::Arguments;
use crate::output::{self, STANDARD_STREAM};
use crate::places::Places;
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
    let inputs = &arguments.inputs;
    if inputs.len() > 1 && !before.is_dir() {
        return Err(Error::usage("with several inputs, --check-roots names the directory of their earlier forms"));
    }
    let reads_stdin = inputs.iter().any(|input| input.as_os_str() == STANDARD_STREAM);
    if reads_stdin && (before.is_dir() || before.as_os_str() == STANDARD_STREAM) {
        return Err(Error::usage("to check standard input, --check-roots names the file of its earlier form"));
    }
    let mut places = Places::read_by(arguments);
    inputs.iter().for_each(|after| places.read("the earlier form", &earlier_form(before, after)));
    places.check_stdout()?;
    places.write_reports(arguments)?;

    let (mut checked, mut unread) = (Vec::new(), Vec::new());
    if let [after] = inputs.as_slice() {
        checked.push(check(before, after, runtime, streams)?);
    } else {
        let work = |after: &PathBuf| {
            Streams::detached(|none| check(before, after, runtime, none)).map_err(|error| (after.clone(), error))
        };
        parallel::in_order(inputs, arguments.jobs.get(), streams, work, |outcome, streams| {
            match outcome {
                Ok(module) => checked.push(module),
                Err((input, error)) => {
                    streams.tell(format_args!("jlopt: {error}\n"));
                    unread.push(json!({ "input": input.display().to_string(), "message": error.to_string() }));
                }
            }
            Ok(())
        })?;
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
        let rejected: Vec<_> = rejected.collect();
        let report = json!({ "functions": functions, "rejected": rejected, "unread": unread, "seconds": seconds });
        output::write(path, format!("{report:#}\n"), streams)?;
    }
    let rejections = format!("the root checker rejects {} of {functions} functions", errors().count());
    if !unread.is_empty() {
        return Err(Error::Failed(format!(
            "{} of {} inputs cannot be read, and {rejections}",
            unread.len(),
            inputs.len()
        )));
    }
    if errors().next().is_some() {
        return Err(Error::Failed(rejections));
    }
    streams.print(format!("the root checker accepts {functions} of {functions} functions\n"))
}

fn earlier_form(before: &Path, after: &Path) -> PathBuf {
    after.file_name().filter(|_| before.is_dir()).map_or_else(|| before.to_owned(), |name| before.join(name))
}

fn check(before: &Path, after: &Path, runtime: &Runtime, streams: &mut Streams<'_>) -> Result<Checked, Error> {
    let before = &earlier_form(before, after);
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

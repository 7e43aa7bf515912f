//! Reading the inputs, and writing each one's output once it is complete.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use juliair_core::Report;

use crate::arguments::Arguments;
use crate::optimizer::{Optimized, Optimizer};
use crate::output::{self, STANDARD_STREAM};
use crate::{Error, Streams, archive, explain, parallel, report};

/// An input, and the file for its output, unless that is standard output or nothing.
struct Job<'a> {
    input: &'a Path,
    output: Option<PathBuf>,
}

pub(crate) fn run(
    arguments: &Arguments,
    optimizer: &Optimizer,
    threads: usize,
    streams: &mut Streams<'_>,
) -> Result<(), Error> {
    let jobs = plan(arguments, streams.stdout_is_terminal)?;
    if let Some(folder) = &arguments.out_dir {
        fs::create_dir_all(folder).map_err(|cause| Error::file("create", folder, &cause))?;
    }
    if let [job] = jobs.as_slice() {
        let optimized = optimize(job, optimizer, threads, streams)?;
        // The output comes last, so that any failure leaves it untouched.
        conclude(arguments, &optimized.report, streams)?;
        return deliver(job, optimizer, &optimized, streams);
    }
    let (mut total, mut failures) = (Report::default(), 0);
    let work = |job: &Job<'_>| {
        Streams::detached(|none| {
            let optimized = optimize(job, optimizer, 1, none)?;
            deliver(job, optimizer, &optimized, none).map(|()| optimized.report)
        })
    };
    parallel::in_order(&jobs, threads, streams, work, |outcome, streams| {
        match outcome {
            Ok(report) => total.merge(&report),
            Err(mistake @ Error::Usage(_)) => return Err(mistake),
            Err(error) => {
                failures += 1;
                streams.tell(format_args!("jlopt: {error}\n"));
            }
        }
        Ok(())
    })?;
    let concluded = conclude(arguments, &total, streams);
    if failures == 0 { concluded } else { Err(Error::Failed(format!("{failures} of {} inputs failed", jobs.len()))) }
}

/// Gives the reports that were asked for.
fn conclude(arguments: &Arguments, total: &Report, streams: &mut Streams<'_>) -> Result<(), Error> {
    if arguments.summary {
        streams.tell(format_args!("{total}\n"));
    }
    if let Some(path) = &arguments.report {
        output::write(path, report::to_json(total), streams)?;
    }
    if let Some(path) = &arguments.pass_remarks_output {
        output::write(path, total.remarks(), streams)?;
    }
    explain::finish(arguments, total, streams)
}

fn plan(arguments: &Arguments, stdout_is_terminal: bool) -> Result<Vec<Job<'_>>, Error> {
    let inputs = &arguments.inputs;
    let reads_stdin = inputs.iter().any(|input| input.as_os_str() == STANDARD_STREAM);
    if reads_stdin && (inputs.len() > 1 || arguments.out_dir.is_some()) {
        return Err(Error::usage("standard input can only be the sole input, without --out-dir"));
    }
    if !arguments.writes_ir() {
        return Ok(inputs.iter().map(|input| Job { input, output: None }).collect());
    }
    let Some(folder) = &arguments.out_dir else {
        let output = arguments.output.clone().filter(|path| path.as_os_str() != STANDARD_STREAM);
        return match inputs.as_slice() {
            [_] if output.is_none() && stdout_is_terminal && !arguments.text && !arguments.force => {
                Err(Error::usage("this would print bitcode on a terminal; give -S for assembly, -o FILE, or -f"))
            }
            [input] => Ok(vec![Job { input, output }]),
            _ => Err(Error::usage("several inputs need --out-dir or -disable-output")),
        };
    };
    let mut sources = HashMap::new();
    let mut jobs = Vec::new();
    for input in inputs {
        let mut output = folder.join(input.file_name().unwrap_or(input.as_os_str()));
        if input.extension().is_none_or(|extension| extension != "a") {
            output.set_extension(if arguments.text { "ll" } else { "bc" });
        }
        if let Some(other) = sources.insert(output.clone(), input) {
            let [other, input, output] = [other, input, &output].map(|path| path.display());
            return Err(Error::Usage(format!("{other} and {input} would both be written to {output}")));
        }
        jobs.push(Job { input, output: Some(output) });
    }
    Ok(jobs)
}

fn optimize(
    job: &Job<'_>,
    optimizer: &Optimizer,
    threads: usize,
    streams: &mut Streams<'_>,
) -> Result<Optimized, Error> {
    let (name, contents) = read(job.input, streams)?;
    if archive::is_archive(&contents) {
        archive::optimize(optimizer, &name, contents, threads, streams)
    } else {
        optimizer.module(&name, contents)
    }
}

fn deliver(
    job: &Job<'_>,
    optimizer: &Optimizer,
    optimized: &Optimized,
    streams: &mut Streams<'_>,
) -> Result<(), Error> {
    match (&job.output, optimizer.format()) {
        (Some(path), _) => output::write(path, &optimized.contents, streams),
        (None, Some(_)) => streams.print(&optimized.contents),
        (None, None) => Ok(()),
    }
}

/// What messages call the input, and its contents.
pub(crate) fn read(input: &Path, streams: &mut Streams<'_>) -> Result<(String, Vec<u8>), Error> {
    if input.as_os_str() == STANDARD_STREAM {
        let mut contents = Vec::new();
        let outcome = streams.stdin.read_to_end(&mut contents);
        outcome.map_err(|cause| Error::Failed(format!("cannot read standard input: {cause}")))?;
        return Ok(("<stdin>".to_owned(), contents));
    }
    let contents = fs::read(input).map_err(|cause| Error::file("read", input, &cause))?;
    Ok((input.display().to_string(), contents))
}

//! Reading the inputs, and writing each one's output once it is complete.

use std::fs;
use std::path::{Path, PathBuf};

use juliair_core::Report;
use juliair_gc::{AllocationAnalysis, AllocationSummary, SavedSummaries};

use crate::arguments::Arguments;
use crate::optimizer::{Optimized, Optimizer};
use crate::output::{self, STANDARD_STREAM};
use crate::places::Places;
use crate::{Error, Streams, archive, explain, gate, parallel, report};

/// An input, and the file for its output, unless that is standard output or nothing.
struct Job<'a> {
    input: &'a Path,
    output: Option<PathBuf>,
}

/// What the jobs have come to.
#[derive(Default)]
struct Results {
    total: Report,
    /// Each module's job, name and summary.
    modules: Vec<(usize, String, AllocationSummary)>,
    exports: Vec<SavedSummaries>,
}

impl Results {
    /// Takes what is to be known of a job, and returns its output.
    fn add(&mut self, job: usize, optimized: Optimized) -> Vec<u8> {
        self.total.merge(&optimized.report);
        self.modules.extend(optimized.summaries.into_iter().map(|(name, summary)| (job, name, summary)));
        self.exports.extend(optimized.exports);
        optimized.contents
    }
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
    let mut places = Places::read_by(arguments);
    for Job { input, output } in &jobs {
        let role = format!("the output for {}", input.display());
        output.iter().try_for_each(|output| places.write(&role, output, Some(input)))?;
    }
    places.write_reports(arguments)?;

    let [job] = jobs.as_slice() else { return run_several(&jobs, arguments, optimizer, threads, streams) };
    let mut results = Results::default();
    let contents = results.add(0, optimize(job, optimizer, threads, streams)?);
    // The output comes last, so that any failure leaves it untouched.
    let violations: Vec<_> = conclude(arguments, &results, streams)?.into_iter().map(|(_, message)| message).collect();
    if violations.is_empty() {
        deliver(job, optimizer, &contents, streams)
    } else {
        Err(Error::Failed(violations.join("\njlopt: ")))
    }
}

fn run_several(
    jobs: &[Job<'_>],
    arguments: &Arguments,
    optimizer: &Optimizer,
    threads: usize,
    streams: &mut Streams<'_>,
) -> Result<(), Error> {
    // The gate's verdict on one input depends on all the others, so the outputs wait for it.
    let outputs_wait = !arguments.deny_allocations.is_empty();
    let work = |job: &Job<'_>| {
        Streams::detached(|none| {
            let mut optimized = optimize(job, optimizer, 1, none)?;
            if !outputs_wait {
                deliver(job, optimizer, &std::mem::take(&mut optimized.contents), none)?;
            }
            Ok(optimized)
        })
    };
    // `None` for a job that has failed.
    let (mut results, mut outputs) = (Results::default(), Vec::new());
    parallel::in_order(jobs, threads, streams, work, |outcome, streams| {
        outputs.push(match outcome {
            Ok(optimized) => Some(results.add(outputs.len(), optimized)),
            Err(mistake @ Error::Usage(_)) => return Err(mistake),
            Err(error) => {
                streams.tell(format_args!("jlopt: {error}\n"));
                None
            }
        });
        Ok(())
    })?;
    for (job, message) in conclude(arguments, &results, streams)? {
        streams.tell(format_args!("jlopt: {message}\n"));
        match job {
            Some(job) => outputs[job] = None,
            None => outputs.fill(None),
        }
    }
    for (job, output) in jobs.iter().zip(&mut outputs).filter(|_| outputs_wait) {
        if let Some(Err(error)) = output.as_ref().map(|contents| deliver(job, optimizer, contents, streams)) {
            streams.tell(format_args!("jlopt: {error}\n"));
            *output = None;
        }
    }
    match outputs.iter().filter(|output| output.is_none()).count() {
        0 => Ok(()),
        failures => Err(Error::Failed(format!("{failures} of {} inputs failed", jobs.len()))),
    }
}

/// Gives the reports that were asked for, and returns each of the gate's objections with its job.
fn conclude(
    arguments: &Arguments,
    results: &Results,
    streams: &mut Streams<'_>,
) -> Result<Vec<gate::Violation>, Error> {
    let Results { total, modules, exports } = results;
    if arguments.summary {
        streams.tell(format_args!("{total}\n"));
    }
    if let Some(path) = &arguments.report {
        output::write(path, report::to_json(total), streams)?;
    }
    if let Some(path) = &arguments.pass_remarks_output {
        output::write(path, total.remarks(), streams)?;
    }
    if let Some(path) = &arguments.save_summaries {
        let mut all = SavedSummaries::default();
        exports
            .iter()
            .try_for_each(|more| all.merge(more.clone()))
            .map_err(|cause| Error::Failed(cause.to_string()))?;
        output::write(path, all.to_json(), streams)?;
    }
    let analysis = AllocationAnalysis::new(modules.iter().map(|(.., summary)| summary));
    explain::answer(arguments, total, &analysis, streams)?;
    let names: Vec<_> = modules.iter().map(|(_, name, _)| name.as_str()).collect();
    let violations = gate::violations(arguments, &analysis, &names);
    Ok(violations.into_iter().map(|(module, message)| (module.map(|module| modules[module].0), message)).collect())
}

fn plan(arguments: &Arguments, stdout_is_terminal: bool) -> Result<Vec<Job<'_>>, Error> {
    let inputs = &arguments.inputs;
    let reads_stdin = inputs.iter().any(|input| input.as_os_str() == STANDARD_STREAM);
    if reads_stdin && (inputs.len() > 1 || arguments.out_dir.is_some()) {
        return Err(Error::usage("standard input can only be the sole input, without --out-dir"));
    }
    let Some(product) = arguments.product() else {
        return Ok(inputs.iter().map(|input| Job { input, output: None }).collect());
    };
    let Some(folder) = &arguments.out_dir else {
        let output = arguments.output.clone().filter(|path| path.as_os_str() != STANDARD_STREAM);
        return match inputs.as_slice() {
            [_] if output.is_none() && stdout_is_terminal && !product.is_text() && !arguments.force => Err(
                Error::usage("this would print bitcode or an object on a terminal; give -S for text, -o FILE, or -f"),
            ),
            [input] => Ok(vec![Job { input, output }]),
            _ => Err(Error::usage("several inputs need --out-dir or -disable-output")),
        };
    };
    let mut jobs = Vec::new();
    for input in inputs {
        let mut output = folder.join(input.file_name().unwrap_or(input.as_os_str()));
        if input.extension().is_none_or(|extension| extension != "a") {
            output.set_extension(product.extension());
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
        archive::optimize(optimizer, job.input, &name, &contents, threads, streams)
    } else {
        optimizer.module(&name, contents)
    }
}

fn deliver(job: &Job<'_>, optimizer: &Optimizer, contents: &[u8], streams: &mut Streams<'_>) -> Result<(), Error> {
    match (&job.output, optimizer.product()) {
        (Some(path), _) => output::write(path, contents, streams),
        (None, Some(_)) => streams.print(contents),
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

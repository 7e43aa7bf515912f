//! A drop-in for LLVM's `opt` that has Julia's passes and pipeline.
//!
//! ```
//! let module = "define i32 @f(i32 %x) { %y = add i32 %x, 0  ret i32 %y }";
//! let (mut output, mut messages) = (Vec::new(), Vec::new());
//! jlopt::run(["--julia=1.12", "-passes=instcombine", "-S"], module.as_bytes(), &mut output, &mut messages)?;
//! assert!(String::from_utf8_lossy(&output).contains("ret i32 %x"));
//! # Ok::<(), jlopt::Error>(())
//! ```
#![forbid(unsafe_code)]

mod archive;
mod arguments;
mod batch;
mod command_line;
mod explain;
mod explain_call;
mod gate;
mod listing;
mod optimizer;
mod output;
mod parallel;
mod places;
mod print_type;
mod probe;
mod report;
mod roots;
mod setup;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;

use juliair_core::{LlvmOptions, stream_was_closed};
use juliair_pipeline::Names;

use crate::command_line::CommandLine;
use crate::optimizer::Optimizer;
use crate::output::Closed;
use crate::places::Places;

/// Why jlopt failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The command line is wrong, the pipeline's text included.
    #[error("{0}")]
    Usage(String),
    /// An input is not valid, or a pass failed on it.
    #[error("{}", with_input(input, cause))]
    #[non_exhaustive]
    Input {
        /// The file, or `archive(member)`.
        input: String,
        /// What went wrong.
        cause: juliair_core::Error,
    },
    /// A file or program could not be used, or some of several inputs failed.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// The status that the command exits with: 2 for [`Error::Usage`], and else 1.
    pub fn exit_code(&self) -> u8 {
        if matches!(self, Self::Usage(_)) { 2 } else { 1 }
    }

    fn usage(cause: impl std::fmt::Display) -> Self {
        Self::Usage(cause.to_string())
    }

    fn file(action: &str, path: &std::path::Path, cause: &io::Error) -> Self {
        Self::Failed(format!("cannot {action} {}: {cause}", path.display()))
    }
}

fn with_input(input: &str, cause: &juliair_core::Error) -> String {
    // The parser names the file itself, with a line and column.
    if cause.kind() == juliair_core::ErrorKind::Parse { cause.to_string() } else { format!("{input}: {cause}") }
}

/// Where a run reads and writes.
struct Streams<'a> {
    stdin: &'a mut dyn Read,
    stdout: &'a mut dyn Write,
    stderr: &'a mut dyn Write,
    stdout_is_terminal: bool,
    stderr_is_terminal: bool,
}

impl Streams<'_> {
    /// Runs `work` with streams that lead nowhere, for a thread that uses files only.
    fn detached<T>(work: impl FnOnce(&mut Streams<'_>) -> T) -> T {
        let (stdin, stdout, stderr) = (&mut io::empty(), &mut io::sink(), &mut io::sink());
        work(&mut Streams { stdin, stdout, stderr, stdout_is_terminal: false, stderr_is_terminal: false })
    }

    fn print(&mut self, contents: impl AsRef<[u8]>) -> Result<(), Error> {
        match self.stdout.write_all(contents.as_ref()).and_then(|()| self.stdout.flush()) {
            // A reader such as `head` has all that it wants.
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::Failed(format!("cannot write to standard output: {cause}")))
            }
            _ => Ok(()),
        }
    }

    /// There is nowhere to report a failure to write a message.
    fn tell(&mut self, message: impl std::fmt::Display) {
        write!(self.stderr, "{message}").and_then(|()| self.stderr.flush()).ok();
    }
}

/// Runs jlopt in this process. `arguments` are those after the program's name.
///
/// What LLVM itself prints, such as remarks, goes to the process's standard error, and LLVM's own
/// flags hold for the whole process during the call; see [`LlvmOptions`].
///
/// # Errors
/// If the arguments are wrong, or an input fails. Of several inputs, each failure is written to
/// `stderr`, and the others are processed all the same.
pub fn run(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
    mut stdin: impl Read,
    mut stdout: impl Write,
    mut stderr: impl Write,
) -> Result<(), Error> {
    let (stdin, stdout, stderr) = (&mut stdin, &mut stdout, &mut stderr);
    let mut streams = Streams { stdin, stdout, stderr, stdout_is_terminal: false, stderr_is_terminal: false };
    execute(arguments.into_iter().map(Into::into).collect(), &mut streams)
}

/// The `jlopt` command, on this process's arguments and streams.
pub fn main() -> ExitCode {
    juliair_core::exit_on_fatal_llvm_error(c"jlopt");
    let mut streams = Streams {
        stdout_is_terminal: io::stdout().is_terminal(),
        stderr_is_terminal: io::stderr().is_terminal(),
        stdin: if stream_was_closed(0) { &mut Closed } else { &mut io::stdin() },
        stdout: if stream_was_closed(1) { &mut Closed } else { &mut io::stdout() },
        stderr: &mut io::stderr(),
    };
    match execute(std::env::args_os().skip(1).collect(), &mut streams) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            streams.tell(format_args!("jlopt: {error}\n"));
            ExitCode::from(error.exit_code())
        }
    }
}

fn execute(words: Vec<OsString>, streams: &mut Streams<'_>) -> Result<(), Error> {
    let (arguments, llvm_flags) = match command_line::parse(words)? {
        CommandLine::Help(text) => return streams.print(text),
        CommandLine::Run { arguments, llvm_flags } => (arguments, llvm_flags),
    };
    Places::read_by(&arguments).check_stdout()?;
    if arguments.list_passes {
        return streams.print(listing::passes(&juliair_pipeline::registry()));
    }
    let destination = arguments.output.as_deref().unwrap_or(output::STANDARD_STREAM.as_ref());
    if arguments.print_export_script {
        Places::read_by(&arguments).write("-o", destination, None)?;
        return output::write(destination, juliair_types::Types::EXPORT_SCRIPT, streams);
    }
    if let Some(julia) = &arguments.probe_julia {
        let mut places = Places::read_by(&arguments);
        places.read("the program", julia);
        places.write("-o", destination, arguments.runtime.as_deref())?;
        return probe::run(julia, arguments.output.as_deref(), streams);
    }
    let runtime = setup::runtime(&arguments)?;
    if let Some(before) = &arguments.check_roots {
        return roots::run(before, &arguments, &runtime, streams);
    }
    if let Some(text) = &arguments.print_type {
        return streams.print(print_type::describe(text, &arguments, runtime.dialect())?);
    }
    if arguments.print_runtime {
        let json = match runtime.collector() {
            Some(collector) => collector.to_json(),
            None => {
                let known = runtime.resolved(arguments.mtriple.as_deref().unwrap_or_default());
                known.to_json(&runtime.dialect().version().to_string())
            }
        };
        let source = arguments.runtime.as_deref().or(arguments.collector.as_deref());
        Places::read_by(&arguments).write("-o", destination, source)?;
        return output::write(destination, json, streams);
    }
    if arguments.print_pipeline {
        let names = if arguments.no_ports { Names::Cpp } else { Names::Ports };
        let text = arguments.pipeline().unwrap_or_else(|| arguments.whole_pipeline().to_owned());
        return streams.print(juliair_pipeline::expand(&text, &runtime, names).map_err(Error::usage)? + "\n");
    }
    let _llvm_options = LlvmOptions::set(&llvm_flags).map_err(Error::usage)?;
    let optimizer = Optimizer::new(&arguments, &runtime)?;
    if arguments.print_pipeline_passes {
        return streams.print(optimizer.describe()? + "\n");
    }
    // LLVM's timers are not safe to share, and what its threads print would be interleaved.
    let is_serial = |flag: &String| {
        ["-print-", "-time-", "-pass-remarks", "-opt-bisect"].iter().any(|start| flag.starts_with(start))
    };
    let jobs = if arguments.debug_pass_manager || llvm_flags.iter().any(is_serial) { 1 } else { arguments.jobs.get() };
    batch::run(&arguments, &optimizer, jobs, streams)
}

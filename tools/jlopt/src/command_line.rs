//! Splits a command line in `opt`'s style into jlopt's flags and LLVM's.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use clap::{Command, CommandFactory, Parser};
use juliair_core::LlvmOptions;

use crate::Error;
use crate::arguments::Arguments;

pub(crate) enum CommandLine {
    /// The answer to `--help` or `--version`.
    Help(String),
    /// LLVM's flags are each one word, with one dash.
    Run { arguments: Box<Arguments>, llvm_flags: Vec<String> },
}

pub(crate) fn parse(words: Vec<OsString>) -> Result<CommandLine, Error> {
    let (ours, mut llvm_flags) = split(words)?;
    let mut arguments = match Arguments::try_parse_from(ours) {
        Ok(arguments) => Box::new(arguments),
        Err(answer) if !answer.use_stderr() => return Ok(CommandLine::Help(answer.to_string())),
        Err(error) => return Err(Error::usage(error.to_string().trim_start_matches("error: ").trim_end())),
    };
    arguments.lists = arguments.inputs.iter().filter_map(|input| list_in(input)).map(Path::to_owned).collect();
    arguments.inputs = expand_lists(&arguments.inputs)?;
    arguments.llvm_log = llvm_flags.iter().find_map(|flag| flag.strip_prefix("-info-output-file=")).map(PathBuf::from);
    if arguments.print_pipeline_passes {
        // LLVM 18 knows its passes' names only with this flag.
        llvm_flags.push("-print-pipeline-passes".to_owned());
    }
    Ok(CommandLine::Run { arguments, llvm_flags })
}

fn split(words: Vec<OsString>) -> Result<(Vec<OsString>, Vec<String>), Error> {
    let mut command = Arguments::command();
    command.build();
    let (mut ours, mut llvm) = (Vec::new(), Vec::new());
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        if text == "--" {
            ours.extend([word].into_iter().chain(words));
            break;
        }
        let Some(flag) = text.strip_prefix("--").or_else(|| text.strip_prefix('-')).filter(|flag| !flag.is_empty())
        else {
            ours.push(word);
            continue;
        };
        let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        if let Some(needs_value) = own_flag(&command, name) {
            // Only a dash is added or dropped, so that a path which is not UTF-8 stays as it is.
            let dashes = if name.len() == 1 { "-" } else { "--" };
            ours.push(match (&text[..text.len() - flag.len()], dashes) {
                ("-", "--") => [OsString::from("-"), word].into_iter().collect(),
                ("--", "-") => format!("-{flag}").into(),
                _ => word,
            });
            ours.extend((needs_value && value.is_none()).then(|| words.next()).flatten());
        } else if let Some(needs_value) = LlvmOptions::needs_value(name) {
            let value = match value {
                None if needs_value => {
                    let next = words.next().ok_or_else(|| Error::Usage(format!("`{text}` needs a value")))?;
                    Some(next.to_string_lossy().into_owned())
                }
                _ => value.map(str::to_owned),
            };
            llvm.push(
                value.map_or_else(|| format!("-{name}"), |value| format!("-{name}={}", llvm_value(name, &value))),
            );
        } else if flag.starts_with('O') || flag.strip_prefix('j').is_some_and(|count| count.parse::<usize>().is_ok()) {
            ours.push(format!("-{flag}").into());
        } else {
            // clap explains the mistake, and suggests a flag.
            ours.push(format!("--{flag}").into());
        }
    }
    Ok((ours, llvm))
}

/// Whether jlopt's flag of this name takes the next word as its value; `None` if there is none.
fn own_flag(command: &Command, name: &str) -> Option<bool> {
    let flag = command.get_arguments().find(|flag| {
        let mut longs = flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default());
        longs.any(|long| long == name) || flag.get_short().is_some_and(|short| name.chars().eq([short]))
    })?;
    Some(flag.get_action().takes_values() && !flag.is_require_equals_set())
}

/// LLVM knows a pass by one name, so in its lists of passes the C++ names become that one.
fn llvm_value(flag: &str, value: &str) -> String {
    if !matches!(flag, "print-before" | "print-after" | "filter-passes") {
        return value.to_owned();
    }
    let registry = juliair_pipeline::registry();
    value.split(',').map(|name| registry.pass(name).map_or(name, |info| info.name())).collect::<Vec<_>>().join(",")
}

/// `FILE` in `@FILE`.
fn list_in(input: &Path) -> Option<&Path> {
    input.to_str()?.strip_prefix('@').map(Path::new)
}

fn expand_lists(inputs: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    for input in inputs {
        let Some(list) = list_in(input) else {
            paths.push(input.clone());
            continue;
        };
        let text = fs::read_to_string(list).map_err(|cause| Error::file("read the list", list, &cause))?;
        let lines =
            text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        paths.extend(lines.map(PathBuf::from));
    }
    if paths.is_empty() { Err(Error::usage("the list of inputs is empty")) } else { Ok(paths) }
}

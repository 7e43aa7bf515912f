//! A drop-in for LLVM's `opt` that has Julia's passes and pipeline.
#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use juliair_core::inkwell::OptimizationLevel;
use juliair_core::inkwell::attributes::AttributeLoc;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::targets::{CodeModel, RelocMode, Target, TargetTriple};
use juliair_core::{Clock, LlvmOptions, PassManager, Report, Runtime};

/// Why jlopt failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The command line is wrong.
    #[error("{0}")]
    Usage(String),
    /// An input could not be processed.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// The status that the command exits with.
    pub fn exit_code(&self) -> u8 {
        if matches!(self, Self::Usage(_)) { 2 } else { 1 }
    }
}

#[derive(Parser)]
#[command(name = "jlopt", version, no_binary_name = true)]
struct Arguments {
    inputs: Vec<PathBuf>,
    #[arg(long, env = "JLOPT_JULIA")]
    julia: String,
    #[arg(long, default_value = "")]
    passes: String,
    #[arg(short = 'S')]
    text: bool,
    #[arg(short)]
    output: Option<PathBuf>,
    #[arg(long)]
    out_dir: Option<PathBuf>,
    #[arg(long)]
    disable_output: bool,
    #[arg(long)]
    disable_verify: bool,
    #[arg(long)]
    load_pass_plugin: Vec<String>,
    #[arg(long)]
    mtriple: Option<String>,
    #[arg(long, default_value = "")]
    mcpu: String,
    #[arg(long, default_value = "")]
    mattr: String,
    #[arg(long)]
    report: Option<PathBuf>,
}

/// Runs jlopt in this process.
///
/// # Errors
/// If the arguments are wrong, or an input fails.
pub fn run(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
    mut stdin: impl Read,
    mut stdout: impl Write,
    mut stderr: impl Write,
) -> Result<(), Error> {
    let usage = |error: &dyn std::fmt::Display| Error::Usage(error.to_string());
    let command = Arguments::command();
    let (mut ours, mut llvm) = (Vec::new(), Vec::new());
    for argument in arguments {
        let argument = argument.into().to_string_lossy().into_owned();
        let flag = argument.trim_start_matches('-');
        if let Some(list) = argument.strip_prefix('@') {
            ours.extend(fs::read_to_string(list).map_err(|error| usage(&error))?.lines().map(str::to_owned));
        } else if !argument.starts_with('-') || flag.len() < 2 {
            ours.push(argument);
        } else if flag == "help" || command.get_arguments().any(|known| known.get_long() == flag.split('=').next()) {
            ours.push(format!("--{flag}"));
        } else {
            llvm.push(argument);
        }
    }
    let mut arguments = Arguments::try_parse_from(ours).map_err(|error| usage(&error))?;
    let _options = LlvmOptions::set(&llvm).map_err(|error| usage(&error))?;
    let runtime = Runtime::julia(&arguments.julia).map_err(|error| usage(&error))?;
    let mut registry = juliair_pipeline::registry();
    for (option, value) in [("target-cpu", &arguments.mcpu), ("target-features", &arguments.mattr)] {
        if !value.is_empty() && registry.pass("jl-cpu-features").is_some() {
            registry.set_default("jl-cpu-features", option, value).map_err(|error| usage(&error))?;
        }
    }
    let manager = PassManager::new(&runtime).with_registry(registry).add_text(&arguments.passes);
    let manager = manager.with_clock(Clock::ThreadCpu).without_input_verification();
    Target::initialize_all(&Default::default());
    if arguments.inputs.is_empty() {
        arguments.inputs.push("-".into());
    }
    let (mut total, mut failures) = (Report::default(), 0);
    for input in &arguments.inputs {
        match process(input, &arguments, &manager, &mut stdin, &mut stdout) {
            Ok(report) => total.merge(&report),
            Err(error) => {
                failures += 1;
                writeln!(stderr, "jlopt: {}: {error}", input.display()).ok();
            }
        }
    }
    if let Some(path) = &arguments.report {
        let passes = total.passes().iter().map(|pass| {
            let counters: serde_json::Map<_, _> =
                pass.counters().map(|(what, n)| (what.to_owned(), n.into())).collect();
            serde_json::json!({"name": pass.name(), "julia_name": pass.info().and_then(|info| info.alias()),
                "rust": pass.info().is_some(), "runs": pass.runs(), "changed": pass.changes(),
                "seconds": pass.time().as_secs_f64(), "counters": counters})
        });
        let json = serde_json::json!({"passes": passes.collect::<Vec<_>>(), "seconds": total.time().as_secs_f64()});
        fs::write(path, json.to_string()).map_err(|error| Error::Failed(error.to_string()))?;
    }
    if failures == 0 { Ok(()) } else { Err(Error::Failed(format!("{failures} inputs failed"))) }
}

fn process(
    input: &Path,
    arguments: &Arguments,
    manager: &PassManager,
    stdin: &mut dyn Read,
    stdout: &mut dyn Write,
) -> Result<Report, Box<dyn std::error::Error>> {
    let mut contents = Vec::new();
    if input == Path::new("-") {
        stdin.read_to_end(&mut contents)?
    } else {
        fs::File::open(input)?.read_to_end(&mut contents)?
    };
    let context = Context::create();
    let module = juliair_core::parse_module(&context, contents, &input.to_string_lossy())?;
    if let Some(triple) = &arguments.mtriple {
        module.set_triple(&TargetTriple::create(triple));
    }
    for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
        for (key, value) in [("target-cpu", &arguments.mcpu), ("target-features", &arguments.mattr)] {
            if !value.is_empty() && function.get_string_attribute(AttributeLoc::Function, key).is_none() {
                function.add_attribute(AttributeLoc::Function, context.create_string_attribute(key, value));
            }
        }
    }
    let triple = module.get_triple();
    let machine = Target::from_triple(&triple).ok().and_then(|target| {
        let (cpu, features) = (&arguments.mcpu, &arguments.mattr);
        target.create_target_machine(
            &triple,
            cpu,
            features,
            OptimizationLevel::Default,
            RelocMode::PIC,
            CodeModel::Default,
        )
    });
    let report = match &machine {
        Some(machine) => manager.run_for(&module, machine)?,
        None => manager.run(&module)?,
    };
    if !arguments.disable_verify {
        juliair_core::verify_module(&module).map_err(|error| format!("after the passes, {error}"))?;
    }
    if arguments.disable_output {
        return Ok(report);
    }
    let bytes = if arguments.text {
        module.print_to_string().to_bytes().to_vec()
    } else {
        let mut bytes = module.write_bitcode_to_memory().as_slice().to_vec();
        bytes.truncate(bytes.len() / 4 * 4);
        bytes
    };
    match (&arguments.out_dir, &arguments.output) {
        (Some(folder), _) => {
            fs::create_dir_all(folder)?;
            let name = input.with_extension(if arguments.text { "ll" } else { "bc" });
            fs::write(folder.join(name.file_name().unwrap_or_default()), bytes)?;
        }
        (None, Some(path)) if path != Path::new("-") => fs::write(path, bytes)?,
        _ => stdout.write_all(&bytes)?,
    }
    Ok(report)
}

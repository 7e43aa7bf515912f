//! Runs every pass on IR that LLVM's verifier accepts and that no front end would emit.
//!
//! A pass may refuse such a module. It may not crash, hang, give invalid IR, or change what it refuses.

mod damage;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, bail, ensure};
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::{ErrorKind, Level, parse_module, verify_module};
use proptest::strategy::ValueTree;

use crate::campaign::{Campaign, Common};
use crate::dice::Dice;
use crate::feature::Selection;
use crate::isolate::{self, announce};
use crate::program;
use crate::subject::{self, Subject};

/// Larger files take longer to parse and print than they are worth.
const MOST_BYTES: u64 = 150_000;
/// A module goes through some of these before it is damaged, so that later passes meet their own input too.
const STAGES: [&str; 5] = [
    "function(sroa,simplifycfg)",
    "function(LowerExcHandlers)",
    "function(LateLowerGCFrame)",
    "function(FinalLowerGC)",
    "LowerPTLSPass<imaging>",
];
const CUSTOM_STAGES: [&str; 5] = [
    "function(sroa,simplifycfg)",
    "jl-prepare-gc",
    "function(jl-expand-runtime)",
    "function(LateLowerGCFrame<tuned>)",
    "function(FinalLowerGC)",
];
const RELOADING_STAGES: [&str; 5] = [
    "function(sroa,simplifycfg)",
    "jl-prepare-gc,function(jl-expand-runtime)",
    "function(jl-prepare-reloads)",
    "function(jl-split-references)",
    "function(jl-reload-roots)",
];

#[derive(clap::Args)]
pub struct Options {
    /// Directories of .ll files to damage, besides generated programs and the output of llvm-stress
    dirs: Vec<PathBuf>,
    /// How many modules to try
    #[arg(long, value_name = "N", default_value_t = 1000)]
    count: u64,
    /// Run only the passes whose name contains this
    #[arg(long, value_name = "NAME", default_value = "")]
    pass: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    common: Common,
}

pub fn run(options: &Options) -> Result<()> {
    let files = files_in(&options.dirs)?;
    let passes = if options.common.custom {
        subject::custom_passes_named(&options.pass, true)?
    } else {
        subject::passes_named(&options.pass)?
    };

    let mut campaign = Campaign::new(&options.common.series, "module");
    let saved = tempfile::NamedTempFile::new()?;
    let mut refusals = 0;
    for (number, seed) in campaign.seeds(options.count).enumerate() {
        let subject = &options.common.subject(seed, None)?;
        let outcome = isolate::run(|| {
            let context = &Context::create();
            let module = damaged_module(subject, context, &files, &options.selection, seed, saved.path())?;
            let refused = passes
                .iter()
                .filter(|(name, _)| subject.has_pass(name))
                .map(|&(name, level)| is_refused(subject, &module, name, level).map(usize::from));
            Ok(refused.sum::<Result<usize>>()?.to_string())
        })?;
        match outcome {
            Ok(refused) => refusals += refused.parse::<usize>()?,
            Err(failure) => options.common.report(
                &mut campaign,
                seed,
                &failure,
                &String::from_utf8_lossy(&fs::read(saved.path())?),
            )?,
        }
        if !campaign.goes_on(number, options.count) {
            break;
        }
    }
    campaign.finish(&format!("each met up to {} passes, which gave {refusals} errors in all", passes.len()))
}

fn files_in(dirs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for dir in dirs {
        for entry in fs::read_dir(dir).with_context(|| format!("cannot list {}", dir.display()))? {
            let entry = entry?;
            if entry.path().extension().is_some_and(|its| its == "ll") && entry.metadata()?.len() <= MOST_BYTES {
                files.push(entry.path());
            }
        }
    }
    ensure!(dirs.is_empty() || !files.is_empty(), "found no .ll file of at most {MOST_BYTES} bytes");
    files.sort();
    Ok(files)
}

/// The module of this seed. Each text goes to `saved` before it is used, as the process may not survive it.
fn damaged_module<'ctx>(
    subject: &Subject,
    context: &'ctx Context,
    files: &[PathBuf],
    selection: &Selection,
    seed: u64,
    saved: &Path,
) -> Result<Module<'ctx>> {
    let mut dice = Dice::new(!seed);
    let parse = |text: &str| -> Result<Option<Module<'ctx>>> {
        fs::write(saved, text)?;
        Ok(parse_module(context, text, "input").ok())
    };
    announce("reading");
    let real = dice.pick_if_any(files).filter(|_| !dice.one_in(3)).map(fs::read_to_string).transpose()?;
    // A directory may hold files that are invalid on purpose.
    let module = match real.map(|text| parse(&text)).transpose()?.flatten() {
        Some(module) => module,
        None if dice.one_in(3) => parse_module(context, llvm_stress(seed, &mut dice)?, "llvm-stress")?,
        None => subject.build(context, &program::generate(seed, subject, selection).current(), subject.form())?,
    };
    let stages = if dice.one_in(2) { 0 } else { 1 + dice.below(STAGES.len()) };
    if stages > 0 {
        let pipeline = match subject.collector() {
            Some(_) if subject.reloads_roots() => RELOADING_STAGES,
            Some(_) => CUSTOM_STAGES,
            None => STAGES,
        }[..stages]
            .join(",");
        fs::write(saved, module.to_string())?;
        announce(&format!("applying {pipeline}"));
        // What a refusal leaves is as good an input as any.
        let _ = subject.passes(&pipeline).run(&module);
    }

    announce("reading");
    let (mut text, mut module) = (module.to_string(), module);
    let mut wanted = 1 + dice.below(6);
    for _ in 0..40 {
        let Some(damaged) = damage::damage(&text, &mut dice) else { continue };
        if let Some(valid) = parse(&damaged)? {
            (text, module, wanted) = (damaged, valid, wanted - 1);
        }
        if wanted == 0 {
            break;
        }
    }
    fs::write(saved, text)?;
    Ok(module)
}

/// A random function, whose pointers may be in one of Julia's address spaces, in a task.
fn llvm_stress(seed: u64, dice: &mut Dice) -> Result<String> {
    let program = Path::new(env!("LLVM_LIBDIR")).join("../bin/llvm-stress");
    let output = Command::new(&program).args([format!("-seed={}", seed as u32), "-size=150".to_owned()]).output();
    let output = output.with_context(|| format!("cannot start {}: run `cargo xtask install`", program.display()))?;
    ensure!(output.status.success(), "llvm-stress failed: {}", String::from_utf8_lossy(&output.stderr));
    let text =
        String::from_utf8(output.stdout)?.replacen("BB:\n", "BB:\n  %stack = call ptr @julia.get_pgcstack()\n", 1);
    let text = text + "declare ptr @julia.get_pgcstack()\n";
    // The arguments are the only pointers that are not allocas, and every use of one spells its type.
    let space = dice.pick(&[0, 10, 10, 11, 13]);
    let moved = (0..3).fold(text.clone(), |text, argument| {
        [",", ")"].iter().fold(text, |text, end| {
            text.replace(&format!("ptr %{argument}{end}"), &format!("ptr addrspace({space}) %{argument}{end}"))
        })
    });
    Ok(if parse_module(&Context::create(), &moved, "").is_ok() { moved } else { text })
}

/// Runs one pass on a copy of `input`.
fn is_refused(subject: &Subject, input: &Module<'_>, name: &str, level: Level) -> Result<bool> {
    let copy = || -> Result<Module<'_>> {
        let module = input.clone();
        if level == Level::Loop {
            // The loop pass manager does this itself, which would look like a change.
            announce("applying function(loop-simplify,lcssa)");
            subject.passes("function(loop-simplify,lcssa)").run(&module)?;
        }
        Ok(module)
    };
    let module = copy()?;
    // LLVM's `lcssa` breaks a loop that an `invoke` closes, if an unreachable block uses the result.
    if level == Level::Loop && verify_module(&module).is_err() {
        return Ok(false);
    }
    let pipeline = if level == Level::Loop { format!("function(loop-mssa({name}))") } else { name.to_owned() };
    announce(&format!("applying {pipeline}"));
    let outcome = subject.passes(&pipeline).run(&module);
    verify_module(&module)?;
    let Err(error) = outcome else { return Ok(false) };
    if error.pass().is_none() {
        bail!("the pass did not run: {error}");
    }
    if name.ends_with("check>") {
        // It leaves the function lowered, for a look at the fault.
        let is_lowered = input.get_function("julia.new_gc_frame").is_some();
        let is_sound = || {
            !is_lowered
                && !has_barrier_on_non_object(&input.to_string())
                && subject.passes("GCInvariantVerifier").run(&input.clone()).is_ok()
        };
        ensure!(error.kind() != ErrorKind::Rooting || !is_sound(), "the root checker rejects our lowering: {error}");
        return Ok(true);
    }
    // The passes before the one at fault have changed the module.
    if name.starts_with("jl-lower-gc") {
        return Ok(true);
    }
    // The functions before the one at fault have been changed, rightly.
    let text = |module: &Module<'_>| match error.function().and_then(|name| module.get_function(name)) {
        Some(function) if level != Level::Module => without_numbering(&function.to_string()),
        _ => module.to_string(),
    };
    ensure!(text(&module) == text(&copy()?), "the pass failed, and yet changed its input: {error}");
    Ok(true)
}

fn has_barrier_on_non_object(text: &str) -> bool {
    let barriers =
        text.lines().filter(|line| line.contains(" call ")).filter_map(|line| line.split_once("write_barrier"));
    barriers.filter_map(|(_, rest)| rest.split_once('(')).any(|(_, parent)| !parent.starts_with("ptr addrspace(10)"))
}

/// Metadata and attribute groups are numbered through a whole module.
fn without_numbering(text: &str) -> String {
    text.split(['!', '#']).map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit())).collect()
}

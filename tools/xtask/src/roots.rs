//! Runs the root checker on real code as each implementation lowers it, and measures how many
//! deliberately broken lowerings it notices.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use juliair_harness::corpus::{Corpus, FULL_SIZE, Mode};
use juliair_harness::opt::{Opt, Profile, Report, Subject, TARGET_FEATURES};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_JULIA, Julia, Llvm, llvm_for_julia};
use juliair_harness::workspace::Workspace;
use serde::Deserialize;

use crate::sysimage;

const LATE_LOWERING: &str = "function(LateLowerGCFrame)";

#[derive(clap::Args)]
pub struct Options {
    /// The Julia whose code is checked
    #[arg(long, value_name = "VERSION", default_value = DEFAULT_JULIA)]
    julia: String,
    /// The number of modules in the corpus
    #[arg(long, value_name = "N", default_value_t = FULL_SIZE)]
    modules: usize,
    /// Check the whole system image instead, without mutants
    #[arg(long, conflicts_with_all = ["modules", "mutants"])]
    sysimage: bool,
    /// How many times to delete one root store or barrier from our lowering
    #[arg(long, value_name = "N", default_value_t = 1000)]
    mutants: usize,
    #[command(flatten)]
    subject: Subject,
}

/// What `--check-roots` writes with `--report`.
#[derive(Deserialize)]
struct Verdicts {
    functions: usize,
    rejected: Vec<Rejection>,
    seconds: f64,
}

#[derive(Deserialize)]
struct Rejection {
    input: PathBuf,
    kind: String,
}

/// Checks each module in `after` against its namesake in `before`. Returns the messages too.
fn check(jlopt: &Opt, before: &Path, after: &Path, extension: &str) -> Result<(Verdicts, String)> {
    let report = after.with_extension("json");
    let mut command = jlopt.command();
    command.arg(format!("--check-roots={}", before.display())).arg(format!("--report={}", report.display()));
    let messages =
        String::from_utf8_lossy(&command.args(system::files(after, extension)?).output()?.stderr).into_owned();
    let json = system::read(&report).with_context(|| messages.clone())?;
    Ok((serde_json::from_str(&json)?, messages))
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let julia = Julia::install(workspace, &options.julia)?;
    let llvm = Llvm::install(workspace, llvm_for_julia(julia.version))?;
    let profile = if options.sysimage { Profile::Release } else { Profile::Debug };
    let jlopt = options.subject.opt(workspace, &llvm, profile, julia.version)?;
    let reference = Opt::reference(workspace, &julia)?;
    let (modules, mode, extension, format) = if options.sysimage {
        (sysimage::modules(workspace, &julia, false)?.0, Mode::Image, "bc", None)
    } else {
        (Corpus::jit(workspace, &julia, options.modules)?.modules()?, Mode::Jit, "ll", Some("-S"))
    };

    eprintln!("Optimising {} modules with the C++, up to late lowering", modules.len());
    let dir = workspace.scratch("roots")?;
    let before = dir.join("before");
    let optimise = mode.pipeline().replace('>', ";no_lower_intrinsics>,function(LowerExcHandlers,instnamer),RemoveNI");
    let write_to = |dir: &Path| [format!("--out-dir={}", dir.display())].into_iter().chain(format.map(str::to_owned));
    system::parallel(&modules.chunks(modules.len().div_ceil(8)).collect::<Vec<_>>(), |&modules| {
        reference.passes(&optimise).arg(TARGET_FEATURES).args(write_to(&before)).args(modules).read()
    })?;

    println!("{:<10}{:>10}{:>10}{:>14}{:>14}", "lowering", "functions", "rejected", "lowering (s)", "checking (s)");
    let mut rejected = 0;
    for (name, opt) in [("cpp", &reference), ("jlopt", &jlopt)] {
        let after = dir.join(name);
        let lowering =
            Report::of(opt.passes(LATE_LOWERING).args(write_to(&after)).args(system::files(&before, extension)?))?;
        let lowering =
            lowering.seconds_in(|pass| pass.name == "LateLowerGCPass" || pass.name == "jl-late-lower-gc-frame");
        let (Verdicts { functions, rejected: rejections, seconds }, messages) =
            check(&jlopt, &before, &after, extension)?;
        eprint!("{messages}");
        println!("{name:<10}{functions:>10}{:>10}{lowering:>14.2}{seconds:>14.2}", rejections.len());
        rejected += rejections.len();
    }
    ensure!(rejected == 0, "the root checker rejects {rejected} lowered functions, under {}", dir.display());
    if options.sysimage || options.mutants == 0 { Ok(()) } else { mutate(&jlopt, &dir, options.mutants) }
}

/// A line of a lowered module that a mutant lacks.
struct Site {
    module: PathBuf,
    line: usize,
    is_barrier: bool,
}

/// The lines that store a root to a slot of lowering's own, and those that queue a barrier's parent.
fn sites(before: &str, after: &str) -> Vec<(usize, bool)> {
    let mut spill_addresses = BTreeSet::new();
    let mut sites = Vec::new();
    for (number, line) in after.lines().map(str::trim).enumerate() {
        if line.starts_with("define ") {
            spill_addresses.clear();
        } else if let Some((address, _)) = line.split_once(" = call ptr @julia.get_gc_frame_slot") {
            // The function's own arrays keep their names as they move to the frame.
            if !before.contains(&format!(" {address} = alloca")) {
                spill_addresses.insert(address);
            }
        } else if let Some(operands) = line.strip_prefix("store ptr addrspace(10) %") {
            let address = operands.split(", ").find_map(|operand| operand.strip_prefix("ptr "));
            sites.extend(address.is_some_and(|address| spill_addresses.contains(address)).then_some((number, false)));
        } else if line.starts_with("call void @julia.queue_gc_root") {
            sites.push((number, true));
        }
    }
    sites
}

fn mutate(jlopt: &Opt, dir: &Path, count: usize) -> Result<()> {
    let original = |module: &Path| dir.join("before").join(system::file_name(module));
    let mut all = Vec::new();
    for module in system::files(&dir.join("jlopt"), "ll")? {
        let found = sites(&system::read(&original(&module))?, &system::read(&module)?);
        all.extend(found.into_iter().map(|(line, is_barrier)| Site { module: module.clone(), line, is_barrier }));
    }
    // A shuffle that is the same on each run.
    all.sort_by_cached_key(|site| {
        let mut hasher = DefaultHasher::new();
        (system::file_name(&site.module), site.line).hash(&mut hasher);
        hasher.finish()
    });
    all.truncate(count);
    ensure!(!all.is_empty(), "the lowered modules have no root store or barrier");

    let (before, after) = (system::fresh_dir(dir.join("mutants-before"))?, system::fresh_dir(dir.join("mutants"))?);
    let file = |index: usize| format!("{index}.ll");
    for (index, site) in all.iter().enumerate() {
        let text = system::read(&site.module)?;
        let mark = |number| if number == site.line { "; DELETED:" } else { "" };
        let mutant: String = text.lines().enumerate().flat_map(|(number, line)| [mark(number), line, "\n"]).collect();
        system::write(&after.join(file(index)), mutant)?;
        fs::hard_link(original(&site.module), before.join(file(index)))?;
    }
    let (verdicts, _) = check(jlopt, &before, &after, "ll")?;
    let rejected = verdicts.rejected.iter().filter(|rejection| rejection.kind == "Rooting");
    let rejected: BTreeSet<_> = rejected.map(|rejection| system::file_name(&rejection.input)).collect();
    for (what, is_barrier) in [("a root store", false), ("a barrier", true)] {
        let mutants = || all.iter().enumerate().filter(|(_, site)| site.is_barrier == is_barrier);
        let noticed = mutants().filter(|&(index, _)| rejected.contains(&file(index))).count();
        println!("It rejects {noticed} of {} mutants that lack {what}", mutants().count());
    }
    rejected.iter().try_for_each(|name| fs::remove_file(after.join(name)))?;
    println!("The others are in {}", after.display());
    ensure!(rejected.len() * 2 > all.len(), "the root checker accepts most mutants");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_lowering_added_is_deleted() {
        let after = "define void @f() {
            %array = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 0)
            %slot = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 1)
            store ptr addrspace(10) %x, ptr %array, align 8
            store ptr addrspace(10) %x, ptr %slot, align 8
            store ptr addrspace(10) null, ptr %slot, align 8
            call void @julia.queue_gc_root(ptr addrspace(10) %x)";
        assert_eq!(sites("  %array = alloca ptr addrspace(10)", after), [(4, false), (6, true)]);
    }
}

//! Checks that Julia runs package images that we optimised, and gets the right answers from them.

use anyhow::{Result, ensure};
use juliair_harness::opt::{Profile, Subject};
use juliair_harness::package::{Package, Targets};
use juliair_harness::system;
use juliair_harness::tools::{DEFAULT_LLVM, INSTALLABLE_JULIAS, Julia, Llvm, OLDEST_LLVM};
use juliair_harness::workspace::Workspace;

#[derive(clap::Args, Default)]
pub struct Options {
    /// The Julia to run [repeatable; default: 1.12 and 1.10]
    #[arg(long = "julia", value_name = "VERSION")]
    julias: Vec<String>,
    /// The LLVM to optimise and compile with [repeatable; default: 22 and 18]
    #[arg(long = "llvm", value_name = "N")]
    llvms: Vec<u32>,
    /// The optimisation level [repeatable; default: 0 to 3]
    #[arg(long = "level", value_name = "N", value_parser = clap::value_parser!(u8).range(0..=3))]
    levels: Vec<u8>,
    #[command(flatten)]
    subject: Subject,
}

impl Options {
    /// Every Julia and level, on one LLVM.
    pub fn on_llvm(major: u32) -> Self {
        Self { llvms: vec![major], ..Self::default() }
    }
}

/// The CPUs of [`Targets::THREE`] that this machine can run, each with whether it has FMA.
pub fn runnable_cpus() -> Vec<(&'static str, bool)> {
    #[cfg(target_arch = "x86_64")]
    let (avx, avx2) = (is_x86_feature_detected!("avx"), is_x86_feature_detected!("avx2"));
    #[cfg(not(target_arch = "x86_64"))]
    let (avx, avx2) = (false, false);
    let cpus = [(true, ("generic", false)), (avx, ("sandybridge", false)), (avx2, ("haswell", true))];
    cpus.into_iter().filter_map(|(is_runnable, cpu)| is_runnable.then_some(cpu)).collect()
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let chosen: Vec<_> = options.julias.iter().map(String::as_str).collect();
    let mut failures = 0;
    for version in if chosen.is_empty() { &INSTALLABLE_JULIAS[..] } else { &chosen } {
        failures += check(workspace, &Julia::install(workspace, version)?, options)?;
    }
    ensure!(failures == 0, "{failures} of the runs from a package image failed");
    Ok(())
}

/// Returns the number of runs that failed.
fn check(workspace: &Workspace, julia: &Julia, options: &Options) -> Result<usize> {
    let scratch = |name: &str| workspace.scratch(&format!("image/{}/{name}", julia.version));
    let llvms = if options.llvms.is_empty() { &[DEFAULT_LLVM, OLDEST_LLVM][..] } else { &options.llvms };
    let levels = if options.levels.is_empty() { &[0, 1, 2, 3][..] } else { &options.levels };
    let native = Package::emit(workspace, julia, Targets::NATIVE, &scratch("native")?)?;
    let three = match julia.clones_packages() {
        true => Some(Package::emit(workspace, julia, Targets::THREE, &scratch("three")?)?),
        false => None,
    };

    let mut failures = 0;
    for &major in llvms {
        let llvm = Llvm::install(workspace, major)?;
        let opt = options.subject.opt(workspace, &llvm, Profile::Debug, julia.version)?;
        let one_target = levels.iter().map(|&level| ("native", &native, level, vec![("native", None)]));
        let cpus = runnable_cpus().into_iter().map(|(cpu, has_fma)| (cpu, Some(has_fma))).collect();
        let three_level = if levels.contains(&2) { 2 } else { levels[0] };
        let images: Vec<_> =
            three.as_ref().map(|three| ("three", three, three_level, cpus)).into_iter().chain(one_target).collect();

        let outcomes = system::parallel(&images, |(name, package, level, cpus)| {
            let dir = scratch(&format!("{name}-llvm{major}-O{level}"))?;
            let plural = if cpus.len() > 1 { "s" } else { "" };
            let heading = format!("Julia {}, LLVM {major}, level {level}, {name} target{plural}", julia.version);
            let image = match package.link(&opt, *level, &llvm, &dir) {
                Ok((image, _)) => image,
                Err(error) => return Ok(vec![(heading, Err(error))]),
            };
            let check = |cpu: &str, has_fma: Option<bool>| {
                let printed = package.run(&image, cpu)?;
                let is_right_clone = has_fma.is_none_or(|has_fma| printed.ends_with(&format!("have_fma={has_fma}")));
                ensure!(is_right_clone, "the wrong clone ran: {printed}");
                Ok(printed)
            };
            Ok(cpus.iter().map(|&(cpu, has_fma)| (format!("{heading}, -C {cpu}"), check(cpu, has_fma))).collect())
        })?;
        for (heading, outcome) in outcomes.into_iter().flatten() {
            failures += usize::from(outcome.is_err());
            println!("{heading:<62}{}", outcome.unwrap_or_else(|error| format!("FAIL: {error:#}")));
        }
    }
    Ok(failures)
}

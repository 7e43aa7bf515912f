//! Builds all of Julia with our pipeline and the root checker, and runs Julia's own tests on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use juliair_harness::opt::{Opt, Profile, Report, Subject};
use juliair_harness::package::{self, Package};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_JULIA, Julia, Llvm, llvm_for_julia};
use juliair_harness::workspace::Workspace;

use crate::image;

/// Small modules bound the memory that each core needs.
const SHARDS: usize = 8;
/// With that extension, stock Julia 1.12.5's JIT miscompiles a comparison of `Float16` in sorting.jl.
const HOST: &str = "native,-avx512fp16";
/// For a Julia whose package images cannot show that its loader accepts our clones. Only the second has FMA.
const TWO_TARGETS: &str = "generic;haswell,-rdrnd";
/// These depend on when collections happen, so none are forced.
const PLAIN_TESTS: [&str; 2] = ["core", "gc"];
const STRESSED_TESTS: [&str; 7] = ["dict", "tuple", "exceptions", "atomics", "float16", "simdloop", "sorting"];
const SECONDS_BETWEEN_COLLECTIONS: &str = "0.005";

#[derive(clap::Args)]
pub struct Options {
    /// The Julia to build
    #[arg(long, value_name = "VERSION", default_value = DEFAULT_JULIA)]
    julia: String,
    /// The LLVM to optimise and compile with [default: Julia's own]
    #[arg(long, value_name = "N")]
    llvm: Option<u32>,
    /// Build with the tuned pipeline
    #[arg(long)]
    tuned: bool,
    /// Put all the code in one module, so that each call's callee is in sight. It takes one core and about 5 GB
    #[arg(long)]
    one_module: bool,
    /// Build nothing, and test the image that Julia came with
    #[arg(long, conflicts_with_all = ["llvm", "tuned", "one_module", "jlopt"])]
    stock: bool,
    /// Build nothing, and test this image
    #[arg(long, value_name = "PATH", conflicts_with_all = ["stock", "llvm", "tuned", "one_module", "jlopt"])]
    image: Option<PathBuf>,
    #[command(flatten)]
    subject: Subject,
    /// Files of Julia's tests [default: core gc dict tuple exceptions atomics float16 simdloop sorting]
    tests: Vec<String>,
}

fn stock_image(julia: &Julia) -> PathBuf {
    julia.prefix.join("lib/julia/sys.so")
}

/// The unoptimised modules of the system image with the workload added: those with code, and those with data.
pub fn modules(workspace: &Workspace, julia: &Julia, is_one: bool) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let script = workspace.asset("julia/system-image.jl");
    let targets = if julia.clones_packages() { HOST } else { TWO_TARGETS };
    let shards = if is_one { 1 } else { SHARDS };
    let key = (system::read(&script)?, Package::sources(workspace)?, shards, targets);
    let dir = workspace.cached(&format!("sysimage-{}", julia.release), key, |dir| {
        eprintln!("Dumping the system image of Julia {}", julia.release);
        let archive = dir.join("unoptimised.a");
        let on = |image: &Path| {
            let mut command = Command::new(julia.executable());
            command.env("JULIA_IMAGE_THREADS", shards.to_string()).args(["--startup-file=no", "--sysimage"]).arg(image);
            command
        };
        let emit = ["--cpu-target", targets, "--output-unopt-bc"];
        if julia.clones_packages() {
            on(&stock_image(julia)).args(emit).arg(&archive).arg(&script).read()?;
        } else {
            // This Julia keeps all its targets only if it starts from an image without code.
            let codeless = tempfile::Builder::new().suffix(".ji").tempfile_in(dir)?;
            on(&stock_image(julia)).arg("--output-ji").arg(codeless.path()).arg(&script).read()?;
            on(codeless.path()).args(emit).arg(&archive).arg("--eval=nothing").read()?;
        }
        Command::new("ar").arg("x").arg(&archive).current_dir(dir).read()?;
        Ok(fs::remove_file(archive)?)
    })?;
    Ok(system::files(&dir, "bc")?.into_iter().partition(|path| system::file_name(path).starts_with("text")))
}

fn build(workspace: &Workspace, julia: &Julia, llvm: &Llvm, opt: &Opt, options: &Options) -> Result<PathBuf> {
    let pipeline = format!("julia<level=2;dump_native;check_roots{}>", if options.tuned { ";tuned" } else { "" });
    let (code, data) = modules(workspace, julia, options.one_module)?;
    let dir = workspace.scratch(&format!("sysimage/image-{}", julia.version))?;
    let optimised = system::parallel(&code, |module| {
        let (start, output) = (Instant::now(), dir.join(system::file_name(module)));
        let report = Report::of(opt.passes(&pipeline).arg(module).arg("-o").arg(&output))?;
        let checked: u64 = report.passes.iter().filter_map(|pass| pass.counters.get("functions checked")).sum();
        let (name, seconds) = (system::file_name(module), start.elapsed().as_secs());
        eprintln!("Optimised {name}, one of {}, in {seconds} s", code.len());
        Ok((output, checked))
    })?;
    let checked: u64 = optimised.iter().map(|(_, checked)| checked).sum();
    ensure!(checked > 0, "the root checker did not run");
    println!("The root checker accepts all {checked} functions");

    eprintln!("Compiling and linking, which takes minutes");
    let modules = optimised.into_iter().map(|(module, _)| module).chain(data).collect();
    package::link_image(workspace, julia, llvm, modules, &dir)
}

/// A Julia that runs on `image`, and writes only under `home`.
fn julia_on(julia: &Julia, image: &Path, home: &Path) -> Result<Command> {
    // A miscompiled image may hang.
    let mut command = Command::new("timeout");
    command.args(["--foreground", "--signal=KILL", "3600"]).arg(julia.executable());
    command.env("JULIA_DEPOT_PATH", std::env::join_paths([home.join("depot"), PathBuf::new()])?);
    command.args(["--startup-file=no", "--threads=2", "--sysimage"]).arg(image);
    Ok(command)
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let julia = Julia::install(workspace, &options.julia)?;
    let image = match &options.image {
        Some(image) => std::path::absolute(image)?,
        None if options.stock => stock_image(&julia),
        None => {
            let llvm = Llvm::install(workspace, options.llvm.unwrap_or_else(|| llvm_for_julia(julia.version)))?;
            let opt = options.subject.opt(workspace, &llvm, Profile::Release, julia.version)?;
            build(workspace, &julia, &llvm, &opt, options)?
        }
    };
    let home =
        workspace.scratch(&format!("sysimage/tests-{}{}", julia.version, if options.stock { "-stock" } else { "" }))?;
    if !options.stock {
        let cpus = if julia.clones_packages() { vec![(HOST, false)] } else { image::runnable_cpus() };
        for (cpu, has_fma) in cpus {
            let mut boot = julia_on(&julia, &image, &home)?;
            let printed = boot.args(["--cpu-target", cpu, "--eval", "exit(Workload.main())"]).read()?;
            print!("Julia boots on {} with -C {cpu}: {printed}", image.display());
            ensure!(cpu == HOST || printed.contains(&format!("have_fma={has_fma}")), "the wrong clone ran");
        }
    }

    let all = PLAIN_TESTS.iter().chain(&STRESSED_TESTS).copied();
    let tests: Vec<_> =
        if options.tests.is_empty() { all.collect() } else { options.tests.iter().map(String::as_str).collect() };
    let verdicts = system::parallel(&tests, |name| {
        eprintln!("Running Julia's {name}.jl");
        let (start, path) = (Instant::now(), home.join(format!("{name}.log")));
        let log = fs::File::create(&path)?;
        let mut test = julia_on(&julia, &image, &home)?;
        test.args(["--cpu-target", HOST]).arg(workspace.asset("julia/system-tests.jl")).arg(name);
        test.args((!PLAIN_TESTS.contains(name)).then_some(SECONDS_BETWEEN_COLLECTIONS));
        let passed = test.stdout(log.try_clone()?).stderr(log).run().is_ok();
        let seconds = start.elapsed().as_secs();
        if passed {
            println!("{name:<12}passed in {seconds} s, {}", system::read(&path)?.lines().last().unwrap_or_default());
        } else {
            println!("{name:<12}FAILED in {seconds} s: see {}", path.display());
        }
        Ok(passed)
    })?;
    let failures = verdicts.iter().filter(|&&passed| !passed).count();
    ensure!(failures == 0, "{failures} of {} test files failed; --stock shows whether they do without us", tests.len());
    Ok(())
}

//! Takes the workload package from Julia's front end, through an `opt`, to a package image that Julia runs.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::opt::{Opt, Report};
use crate::system::{self, Run};
use crate::tools::{Julia, Llvm, compiler};
use crate::workspace::Workspace;

const WORKLOAD: &str = "Workload";
const SCRIPT: &str = "julia/package-image.jl";

/// The CPUs that an image is for, and how many modules Julia splits it into.
#[derive(Clone, Copy, Hash)]
pub struct Targets {
    cpus: &'static str,
    shards: u32,
    /// Whether it has its own copy of what it calls in Julia's other images.
    is_whole: bool,
}

impl Targets {
    pub const NATIVE: Self = Self { cpus: "native", shards: 1, is_whole: false };
    /// All the code that runs then goes through the pipeline, as in a system image.
    pub const WHOLE: Self = Self { is_whole: true, ..Self::NATIVE };
    pub const GENERIC: Self = Self { cpus: "generic", ..Self::NATIVE };
    /// The x86-64 targets of Julia's own releases. Only the last has FMA.
    pub const THREE: Self =
        Self { cpus: "generic;sandybridge,-xsaveopt,clone_all;haswell,-rdrnd,base(1)", shards: 2, is_whole: false };
}

fn source(workspace: &Workspace, package: &str) -> PathBuf {
    workspace.asset(&format!("julia/{package}/src/{package}.jl"))
}

/// One of our packages as Julia's front end leaves it.
pub struct Package<'a> {
    name: &'static str,
    workspace: &'a Workspace,
    julia: &'a Julia,
    dir: PathBuf,
}

impl<'a> Package<'a> {
    /// All that [`Self::emit`] depends on, apart from Julia and the targets.
    pub fn sources(workspace: &Workspace) -> Result<[String; 2]> {
        Ok([system::read(&source(workspace, WORKLOAD))?, system::read(&workspace.asset(SCRIPT))?])
    }

    /// Has Julia compile the workload to unoptimised IR in `dir`.
    pub fn emit(workspace: &'a Workspace, julia: &'a Julia, targets: Targets, dir: &Path) -> Result<Self> {
        Self::emit_named(WORKLOAD, workspace, julia, targets, dir)
    }

    /// The same for the package `name`, whose `main` is what [`Self::run`] runs.
    pub fn emit_named(
        name: &'static str,
        workspace: &'a Workspace,
        julia: &'a Julia,
        targets: Targets,
        dir: &Path,
    ) -> Result<Self> {
        let package = Self { name, workspace, julia, dir: dir.to_owned() };
        let mut emit = package.script(&[], if targets.is_whole { "emit-whole" } else { "emit" }, dir)?;
        emit.env("JULIA_CPU_TARGET", targets.cpus).env("JULIA_IMAGE_THREADS", targets.shards.to_string()).read()?;
        Command::new("ar").args(["x", "unoptimised.a"]).current_dir(dir).read()?;
        Ok(package)
    }

    /// The modules that hold its code, and those that hold data.
    pub fn modules(&self) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        Ok(system::files(&self.dir, "bc")?.into_iter().partition(|path| system::file_name(path).starts_with("text")))
    }

    /// Optimises, compiles and links it in `dir`. Returns the image, and the report of `opt`.
    pub fn link(&self, opt: &Opt, level: u8, llvm: &Llvm, dir: &Path) -> Result<(PathBuf, Report)> {
        self.link_with(opt, &format!("julia<level={level};dump_native>"), llvm, dir)
    }

    /// The same with any pipeline that makes an image's code.
    pub fn link_with(&self, opt: &Opt, pipeline: &str, llvm: &Llvm, dir: &Path) -> Result<(PathBuf, Report)> {
        let (code, data) = self.modules()?;
        let mut optimise = opt.passes(pipeline);
        let report = Report::of(optimise.arg(format!("--out-dir={}", dir.display())).args(&code))?;

        let mut modules = system::files(dir, "bc")?;
        ensure!(modules.len() == code.len(), "{} did not write every module", opt.program.display());
        modules.extend(data);
        Ok((link_image(self.workspace, self.julia, llvm, modules, dir)?, report))
    }

    /// Runs the workload's checks from `image`, on a Julia that takes the CPU to be `cpu`. Returns what they print.
    pub fn run(&self, image: &Path, cpu: &str) -> Result<String> {
        let dir = tempfile::tempdir()?;
        let trace = dir.path().join("compiled.txt");
        let flags = [format!("--cpu-target={cpu}"), format!("--trace-compile={}", trace.display()), "-t2".into()];
        let printed = self.script(&flags, "run", dir.path())?.arg(image).read()?;
        // Julia silently compiles what an image lacks.
        let compiled = system::read(&trace)?;
        let ours: Vec<_> = compiled.lines().filter(|line| line.contains(self.name)).collect();
        ensure!(ours.is_empty(), "this code did not run from the image:\n{}", ours.join("\n"));
        Ok(printed.trim_end().to_owned())
    }

    /// A step of the Julia script, which sees no packages but the workload and writes only under `home`.
    fn script(&self, flags: &[String], step: &str, home: &Path) -> Result<Command> {
        let load_path = std::env::join_paths([self.workspace.asset("julia"), "@stdlib".into()])?;
        // A miscompiled image may hang.
        let mut command = Command::new("timeout");
        command.args(["--foreground", "--signal=KILL", "300"]).arg(self.julia.executable());
        // The empty entry stands for the depot that comes with Julia, which has the standard libraries' caches.
        let depots = std::env::join_paths([home.join("depot"), PathBuf::new()])?;
        command.env("JULIA_DEPOT_PATH", depots).env("JULIA_LOAD_PATH", load_path);
        command.arg("--startup-file=no").args(flags).arg(self.workspace.asset(SCRIPT));
        command.arg(step).arg(source(self.workspace, self.name)).arg(&self.dir);
        Ok(command)
    }
}

/// Compiles optimised modules in `dir`, and links them into an image.
pub fn link_image(
    workspace: &Workspace,
    julia: &Julia,
    llvm: &Llvm,
    mut modules: Vec<PathBuf>,
    dir: &Path,
) -> Result<PathBuf> {
    let shims = if julia.version == "1.10" { "float16-shims-1.10.ll" } else { "float16-shims.ll" };
    modules.push(workspace.root.join("julia/JLOpt/ir").join(shims));
    let objects = system::parallel(&modules, |module| {
        let object = dir.join(system::file_name(module) + ".o");
        let mut llc = llvm.tool("llc");
        llc.args(["-O2", "-relocation-model=pic", "-filetype=obj", "-o"]).arg(&object).arg(module).read()?;
        Ok(object)
    })?;

    let image = dir.join("image.so");
    let mut link = compiler();
    link.args(["-shared", "-nostdlib", "-o"]).arg(&image).args(objects);
    for libraries in julia.library_dirs() {
        link.arg("-L").arg(libraries);
    }
    link.args(["-ljulia", "-ljulia-internal"]).read()?;
    Ok(image)
}

//! The two `opt`s: `jlopt`, and the reference driver with Julia's C++ passes. They take the same flags.

use std::collections::BTreeMap;
use std::path::{self, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::system::{self, Run};
use crate::tools::{INSTALLABLE_JULIAS, Julia, Llvm, OLDEST_LLVM, compiler};
use crate::workspace::{Workspace, cargo};

/// The reference crashes on a function without target features, and Julia's JIT leaves them out.
pub const TARGET_FEATURES: &str = "-mattr=+fma";

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    /// With assertions, and shared with the build of the tests.
    Debug,
    Release,
}

/// Builds `jlopt` on `llvm`, and copies it to where a build on another LLVM leaves it alone.
pub fn build_jlopt(workspace: &Workspace, llvm: &Llvm, profile: Profile) -> Result<PathBuf> {
    ensure!(llvm.major >= OLDEST_LLVM, "jlopt needs LLVM {OLDEST_LLVM} or later");
    let mut build = cargo();
    build.args(["build", "--package=jlopt", "--bin=jlopt"]);
    llvm.select(&mut build);
    let mut dir = workspace.target.join(format!("llvm-{}", llvm.major));
    let built = if profile == Profile::Release {
        build.arg("--release");
        "release/jlopt"
    } else {
        dir.push("debug");
        "debug/jlopt"
    };
    build.run()?;
    fs::create_dir_all(&dir)?;
    // A running program cannot be overwritten, but it can be replaced.
    let (partial, jlopt) = (dir.join("jlopt.partial"), dir.join("jlopt"));
    fs::copy(workspace.target.join(built), &partial)?;
    fs::rename(partial, &jlopt)?;
    Ok(jlopt)
}

/// Which program a command checks or measures.
#[derive(clap::Args, Default)]
pub struct Subject {
    /// Use this program instead of building jlopt
    #[arg(long, value_name = "PATH")]
    jlopt: Option<PathBuf>,
}

impl Subject {
    /// Each Julia that can be installed, with a debug build for its dialect.
    pub fn for_each_julia(&self, workspace: &Workspace, llvm: &Llvm) -> Result<Vec<(Julia, Opt)>> {
        let pair = |version| {
            let jlopt = self.opt(workspace, llvm, Profile::Debug, version)?;
            Ok((Julia::install(workspace, version)?, jlopt))
        };
        INSTALLABLE_JULIAS.into_iter().map(pair).collect()
    }

    pub fn opt(&self, workspace: &Workspace, llvm: &Llvm, profile: Profile, dialect: &str) -> Result<Opt> {
        let program = match &self.jlopt {
            Some(program) => path::absolute(program)?,
            None => build_jlopt(workspace, llvm, profile)?,
        };
        Ok(Opt { program, dialect: dialect.to_owned() })
    }
}

/// An `opt` for one Julia version's IR.
pub struct Opt {
    pub program: PathBuf,
    dialect: String,
}

impl Opt {
    /// Builds the reference driver on this Julia's own libraries, unless it is cached.
    pub fn reference(workspace: &Workspace, julia: &Julia) -> Result<Self> {
        let source = workspace.asset("reference/reference-opt.cpp");
        let name = format!("reference-{}", julia.release);
        let dir = workspace.cached(&name, (system::read(&source)?, &julia.prefix), |dir| {
            let headers = Llvm::install(workspace, julia.llvm)?.prefix.join("include");
            eprintln!("Building the driver for Julia {}'s C++ passes", julia.release);
            let [private, _] = julia.library_dirs();
            let libraries = env::join_paths(julia.library_dirs())?;
            let plugin = serde_json::to_string(&private.join("libjulia-codegen.so"))?;
            let mut compile = compiler();
            compile.args(["-std=c++17", "-O1", "-Wall", "-fno-rtti", "-fno-exceptions", "-isystem"]).arg(headers);
            compile.arg(format!("-DJULIA_CODEGEN={plugin}")).arg(&source).arg(private.join("libLLVM.so"));
            for flag in ["-rpath", "-rpath-link"] {
                compile.args(["-Xlinker", flag, "-Xlinker"]).arg(&libraries);
            }
            compile.args(["-Wl,--allow-shlib-undefined", "-o"]).arg(dir.join("reference-opt")).run()
        })?;
        Ok(Self { program: dir.join("reference-opt"), dialect: julia.version.to_owned() })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env("JLOPT_JULIA", &self.dialect);
        command
    }

    /// A command that runs `pipeline`.
    pub fn passes(&self, pipeline: &str) -> Command {
        let mut command = self.command();
        command.arg(format!("-passes={pipeline}"));
        command
    }
}

/// What `--report` writes.
#[derive(Deserialize)]
pub struct Report {
    pub passes: Vec<PassReport>,
    /// CPU time in the whole pipeline.
    pub seconds: f64,
    pub peak_rss_bytes: u64,
}

#[derive(Deserialize)]
pub struct PassReport {
    pub name: String,
    pub julia_name: Option<String>,
    pub runs: u64,
    #[serde(default)]
    pub changed: u64,
    pub seconds: f64,
    #[serde(default)]
    pub counters: BTreeMap<String, u64>,
}

impl Report {
    /// Runs an `opt` command that has its inputs, and returns its report.
    pub fn of(command: &mut Command) -> Result<Self> {
        let file = tempfile::NamedTempFile::new()?.into_temp_path();
        command.arg(format!("--report={}", file.display())).read()?;
        serde_json::from_str(&system::read(&file)?).context("cannot read the report")
    }

    /// The time in the chosen passes.
    pub fn seconds_in(&self, is_wanted: impl Fn(&PassReport) -> bool) -> f64 {
        self.passes.iter().filter(|pass| is_wanted(pass)).map(|pass| pass.seconds).sum()
    }
}

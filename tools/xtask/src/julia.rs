//! Installs jlopt for JLOpt.jl, and tests that package: by the README's commands, and then in each Julia.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_JULIA, DEFAULT_LLVM, INSTALLABLE_JULIAS, Julia, Llvm};
use juliair_harness::workspace::{Workspace, cargo};

const SECTION: &str = "## For Julia";
/// What the README's commands print, and then [`CHECK`], in a process that must load the image.
const PRINTED: [&str; 2] = ["`Vector{Float64}` of 24 bytes", "julia<level=2;dump_native;tuned;check_roots>"];
const CHECK: &str = "julia -e 'using Distributed, JLOpt; println(JLOpt.pipeline_of(Distributed))'";
/// With one in the depot, Pkg downloads no other.
const EMPTY_REGISTRY: &str = "name = \"Empty\"\nuuid = \"0c7b1f0e-5d0a-4b9e-9a55-3d1c6f2a8e41\"\n[packages]\n";

#[derive(clap::Args, Default)]
pub struct Options {
    /// The Julia to run [repeatable; default: 1.12 and 1.10]
    #[arg(long = "julia", value_name = "VERSION")]
    julias: Vec<String>,
    /// Instead, have these packages pass their own tests on images from JLOpt.precompile
    #[arg(long, value_name = "PACKAGE", num_args = 1.., conflicts_with = "sysimage")]
    own_tests: Vec<String>,
    /// A project, or a folder of packages, that has those which are no standard libraries
    #[arg(long, value_name = "DIR", requires = "own_tests")]
    packages: Option<PathBuf>,
    /// Instead, build a system image with JLOpt.build_sysimage, and check it
    #[arg(long)]
    sysimage: bool,
}

/// Where `cargo install` puts programs, unless a configuration file says otherwise.
fn install_root() -> Result<PathBuf> {
    let named = ["CARGO_INSTALL_ROOT", "CARGO_HOME"].into_iter().find_map(env::var_os).map(PathBuf::from);
    named.or_else(|| Some(env::home_dir()?.join(".cargo"))).context("set CARGO_INSTALL_ROOT to say where jlopt goes")
}

fn install_jlopt(workspace: &Workspace, root: &Path) -> Result<()> {
    Llvm::install(workspace, DEFAULT_LLVM)?;
    let mut install = cargo();
    install.args(["install", "--locked", "--force", "--root"]).arg(root);
    install.arg("--path").arg(workspace.root.join("tools/jlopt")).run()
}

pub fn install(workspace: &Workspace) -> Result<()> {
    let root = install_root()?;
    install_jlopt(workspace, &root)?;
    let link = root.join("bin/julia");
    if !system::is_installed("julia") && !link.exists() {
        let julia = Julia::install(workspace, DEFAULT_JULIA)?.executable();
        Command::new("ln").arg("-sf").arg(&julia).arg(&link).run()?;
        eprintln!("There was no Julia on the PATH, so {} now leads to {}", link.display(), julia.display());
    }
    Ok(())
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let (root, tests) = (workspace.scratch("julia")?, workspace.root.join("julia/JLOpt/test"));
    let script = if options.sysimage {
        "sysimage.jl"
    } else if options.own_tests.is_empty() {
        "runtests.jl"
    } else {
        "own_tests.jl"
    };
    if script == "runtests.jl" { follow_readme(workspace, &root) } else { install_jlopt(workspace, &root) }?;

    let packages = options.packages.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
    let load_path = env::join_paths(packages.into_iter().chain([workspace.root.join("julia"), "@stdlib".into()]))?;
    let chosen: Vec<_> = options.julias.iter().map(String::as_str).collect();
    let printed = system::parallel(if chosen.is_empty() { &INSTALLABLE_JULIAS[..] } else { &chosen }, |version| {
        let mut julia = isolated(Julia::install(workspace, version)?.executable(), &root, version)?;
        julia.env("JULIA_LOAD_PATH", &load_path).arg("--startup-file=no");
        julia.arg(tests.join(script)).args(&options.own_tests).read()
    })?;
    print!("{}", printed.concat());
    Ok(())
}

/// A command that finds the programs of `root` first, and whose Julia writes to a depot there.
fn isolated(program: PathBuf, root: &Path, depot: &str) -> Result<Command> {
    let (depot, path) = (root.join(format!("depot-{depot}")), env::var_os("PATH").unwrap_or_default());
    fs::create_dir_all(depot.join("registries/Empty"))?;
    system::write(&depot.join("registries/Empty/Registry.toml"), EMPTY_REGISTRY)?;
    let mut command = Command::new(program);
    command.env("PATH", env::join_paths([root.join("bin")].into_iter().chain(env::split_paths(&path)))?);
    // The empty entry stands for the depot that comes with Julia.
    command.env("JULIA_DEPOT_PATH", env::join_paths([depot, PathBuf::new()])?).env("JULIA_PKG_OFFLINE", "true");
    // The release profile would take minutes more.
    command.env("CARGO_PROFILE_RELEASE_LTO", "off").env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
    command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1");
    command.env("CARGO_INSTALL_ROOT", root).env_remove("JULIA_PROJECT").env_remove("JULIA_LOAD_PATH");
    Ok(command)
}

fn follow_readme(workspace: &Workspace, root: &Path) -> Result<()> {
    let readme = system::read(&workspace.root.join("README.md"))?;
    let block = readme.split_once(SECTION).and_then(|(_, rest)| rest.split("```").nth(1)?.strip_prefix("sh\n"));
    let mut printed = String::new();
    for line in block.with_context(|| format!("README.md has no commands under `{SECTION}`"))?.lines().chain([CHECK]) {
        println!("$ {line}");
        let mut shell = isolated("sh".into(), root, "readme")?;
        cargo().get_envs().for_each(|(removed, _)| _ = shell.env_remove(removed));
        printed += &shell.current_dir(&workspace.root).arg("-c").arg(line).read()?;
    }
    ensure!(PRINTED.iter().all(|text| printed.contains(text)), "the README's commands printed:\n{printed}");
    Ok(())
}

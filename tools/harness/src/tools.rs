//! The LLVMs and Julias that the harness uses, installed on first use.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::system::{Run, is_installed};
use crate::workspace::Workspace;

pub const OLDEST_LLVM: u32 = 18;
pub const DEFAULT_LLVM: u32 = 22;
pub const DEFAULT_JULIA: &str = "1.12";
pub const INSTALLABLE_JULIAS: [&str; 2] = [DEFAULT_JULIA, "1.10"];

enum Origin {
    Debian,
    CondaForge { release: &'static str },
}

const LLVMS: [(u32, Origin); 6] = [
    // Only for the headers of Julia 1.10's reference driver.
    (15, Origin::CondaForge { release: "15.0.7" }),
    (18, Origin::CondaForge { release: "18.1.8" }),
    (19, Origin::CondaForge { release: "19.1.7" }),
    (20, Origin::CondaForge { release: "20.1.8" }),
    (21, Origin::CondaForge { release: "21.1.8" }),
    (22, Origin::Debian),
];

/// Each Julia's version, its release, and the LLVM that it is built on.
const JULIAS: [(&str, &str, u32); 2] = [("1.10", "1.10.4", 15), ("1.12", "1.12.5", 18)];

/// An installed LLVM.
pub struct Llvm {
    pub major: u32,
    pub prefix: PathBuf,
}

impl Llvm {
    /// Finds this LLVM where `llvm-sys` is told to look, or else installs it if it is missing.
    pub fn install(workspace: &Workspace, major: u32) -> Result<Self> {
        let (_, origin) = LLVMS.iter().find(|(known, _)| *known == major).with_context(|| {
            format!("there is no set-up for LLVM {major}: choose one from {OLDEST_LLVM} to {DEFAULT_LLVM}")
        })?;
        if let Some(prefix) = env::var_os(prefix_variable(major)) {
            return Ok(Self { major, prefix: prefix.into() });
        }
        let prefix = match origin {
            Origin::Debian => {
                let prefix = PathBuf::from(format!("/usr/lib/llvm-{major}"));
                if !prefix.join("include/llvm/Pass.h").exists() || !prefix.join("bin/FileCheck").exists() {
                    let (headers, tools) = (format!("llvm-{major}-dev"), format!("llvm-{major}-tools"));
                    apt_install(&[&headers, &tools, "libffi-dev", "libzstd-dev", "g++"]).with_context(|| {
                        format!("cannot install LLVM {major}; to use your own, set {}", prefix_variable(major))
                    })?;
                }
                prefix
            }
            Origin::CondaForge { release } => {
                let packages = [format!("llvmdev={release}"), format!("llvm-tools={release}")];
                conda_install(workspace.tools.join(format!("llvm-{major}")), "llvm-config", &packages)?
            }
        };
        Ok(Self { major, prefix })
    }

    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.prefix.join("bin").join(name))
    }

    /// The directories of its tools. conda-forge keeps FileCheck in the second.
    pub fn tool_dirs(&self) -> [PathBuf; 2] {
        [self.prefix.join("bin"), self.prefix.join("libexec/llvm")]
    }

    /// Makes a cargo command build on this LLVM.
    pub fn select(&self, cargo: &mut Command) {
        // The default is left as a user's own command has it, so that the two share their builds.
        if self.major != DEFAULT_LLVM {
            self.select_with(cargo, "link-dynamic");
        }
    }

    /// [`Llvm::select`] with the feature that says how LLVM is linked.
    pub fn select_with(&self, cargo: &mut Command, linking: &str) {
        cargo.env(prefix_variable(self.major), &self.prefix);
        cargo.arg("--no-default-features").arg(format!("--features=llvm{}-1,{linking}", self.major));
    }
}

pub fn prefix_variable(major: u32) -> String {
    format!("LLVM_SYS_{major}1_PREFIX")
}

/// Of the two LLVMs that the tests install, the one that prints IR most like this Julia's.
pub fn llvm_for_julia(version: &str) -> u32 {
    if ["1.10", "1.11", "1.12", "1.13"].contains(&version) { OLDEST_LLVM } else { DEFAULT_LLVM }
}

/// An installed Julia.
pub struct Julia {
    /// As `jlopt --julia` takes it.
    pub version: &'static str,
    pub release: &'static str,
    pub llvm: u32,
    pub prefix: PathBuf,
}

impl Julia {
    /// Installs this Julia if it is missing.
    pub fn install(workspace: &Workspace, version: &str) -> Result<Self> {
        let (version, release, llvm) = JULIAS.into_iter().find(|(known, ..)| *known == version).with_context(|| {
            format!("Julia {version} cannot be installed: choose {}", JULIAS.map(|(known, ..)| known).join(" or "))
        })?;
        let prefix = workspace.tools.join(format!("julia-{version}"));
        Ok(Self { version, release, llvm, prefix: conda_install(prefix, "julia", &[format!("julia={release}")])? })
    }

    /// Whether it emits a package image for several CPUs. Julia 1.10.4 takes only the first that it is given.
    pub fn clones_packages(&self) -> bool {
        self.version != "1.10"
    }

    pub fn executable(&self) -> PathBuf {
        self.prefix.join("bin/julia")
    }

    /// The directories of its shared libraries.
    pub fn library_dirs(&self) -> [PathBuf; 2] {
        [self.prefix.join("lib/julia"), self.prefix.join("lib")]
    }

    /// The directory of its own tests of its passes.
    pub fn pass_tests(&self) -> PathBuf {
        self.prefix.join("share/julia/test/llvmpasses")
    }
}

/// The C++ compiler, which also links.
pub fn compiler() -> Command {
    Command::new(env::var_os("CXX").unwrap_or_else(|| "c++".into()))
}

/// Installs the checkers of C++ and shell. Versions of clang-format disagree, so this names one.
pub fn install_ci_tools() -> Result<()> {
    let missing: Vec<_> = ["clang-format-14", "shellcheck"].into_iter().filter(|name| !is_installed(name)).collect();
    if missing.is_empty() { Ok(()) } else { apt_install(&missing) }
}

pub fn install_valgrind() -> Result<()> {
    if is_installed("valgrind") { Ok(()) } else { apt_install(&["valgrind"]) }
}

/// Installs what `jlstress lisp` builds with and runs on, for AArch64 and wasm32 too.
pub fn install_cross_tools() -> Result<()> {
    let programs =
        [("clang-22", "clang-22"), ("wasm-ld-22", "lld-22"), ("qemu-aarch64", "qemu-user"), ("node", "nodejs")];
    let mut missing: Vec<_> = programs.iter().filter(|(name, _)| !is_installed(name)).map(|tool| tool.1).collect();
    let libraries = [
        ("/usr/aarch64-linux-gnu/lib/libc.a", "libc6-dev-arm64-cross"),
        ("/usr/lib/gcc-cross/aarch64-linux-gnu/12", "libgcc-12-dev-arm64-cross"),
    ];
    missing.extend(libraries.iter().filter(|(path, _)| !Path::new(path).exists()).map(|library| library.1));
    if missing.is_empty() { Ok(()) } else { apt_install(&missing) }
}

/// Installs a Rust that has the standard libraries for AArch64 and wasm32, and returns the directory of its programs.
pub fn install_cross_rust(workspace: &Workspace) -> Result<PathBuf> {
    let packages = ["rust", "rust-std-aarch64-unknown-linux-gnu", "rust-std-wasm32-unknown-unknown"];
    let packages = packages.map(|name| format!("{name}=1.94.0"));
    Ok(conda_install(workspace.tools.join("cross-rust"), "cargo", &packages)?.join("bin"))
}

/// Installs OCaml, and returns its prefix.
pub fn install_ocaml(workspace: &Workspace) -> Result<PathBuf> {
    conda_install(workspace.tools.join("ocaml"), "ocamlopt", &["ocaml=5.3".to_owned()])
}

pub fn install_boehm() -> Result<()> {
    if Path::new("/usr/include/gc/gc.h").exists() { Ok(()) } else { apt_install(&["libgc-dev"]) }
}

/// Installs GNU's `time`, which reports a program's peak memory.
pub fn install_time() -> Result<()> {
    if is_installed("/usr/bin/time") { Ok(()) } else { apt_install(&["time"]) }
}

fn apt_install(packages: &[&str]) -> Result<()> {
    ensure!(is_installed("apt-get"), "this machine has no apt-get to install {} with", packages.join(" "));
    eprintln!("Installing {} with apt-get", packages.join(" "));
    let is_root = Command::new("id").arg("-u").read()?.trim() == "0";
    let apt_get = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
        command
    };
    apt_get().arg("update").run()?;
    apt_get().args(["install", "--yes", "--no-install-recommends"]).args(packages).run()
}

/// Installs `packages` into `prefix`, unless `program` is there.
fn conda_install(prefix: PathBuf, program: &str, packages: &[String]) -> Result<PathBuf> {
    // A prefix cannot be moved into place when it is complete, so a mark beside it shows an interrupted installation.
    let unfinished = PathBuf::from(format!("{}.unfinished", prefix.display()));
    if prefix.join("bin").join(program).exists() && !unfinished.exists() {
        return Ok(prefix);
    }
    let names = packages.join(" ");
    ensure!(
        is_installed("micromamba"),
        "installing {names} from conda-forge needs micromamba, which is not on the PATH. Install it \
         (https://mamba.readthedocs.io), or put your own copy at {}",
        prefix.display()
    );
    eprintln!("Installing {names} from conda-forge into {}", prefix.display());
    // Only what an earlier attempt of ours left behind is removed.
    if unfinished.exists() && prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    ensure!(!prefix.exists(), "{} has no bin/{program}: remove it, and try again", prefix.display());
    fs::create_dir_all(&unfinished)?;
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--channel=conda-forge", "--prefix"]).arg(&prefix).args(packages).run()?;
    fs::remove_dir(&unfinished)?;
    Ok(prefix)
}

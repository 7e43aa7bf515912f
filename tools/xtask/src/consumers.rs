//! Uses the crates as a newcomer would, from outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_LLVM, Llvm, OLDEST_LLVM};
use juliair_harness::workspace::{Workspace, cargo};

/// What the guide needs.
const CRATES: [&str; 6] =
    ["juliair-atomics", "juliair-core", "juliair-dialect", "juliair-gc", "juliair-heap", "juliair-runtime"];
const OTHER_PUBLISHED: [&str; 4] = ["juliair-multiversion", "juliair-pipeline", "juliair-types", "jlopt"];
const VERSION: &str = env!("CARGO_PKG_VERSION");
const NEEDS_A_ROOT: &str = "declare ptr addrspace(10) @make()
define ptr addrspace(10) @first_of_two() {
  %first = call ptr addrspace(10) @make()
  %second = call ptr addrspace(10) @make()
  ret ptr addrspace(10) %first
}";

struct Newcomer {
    home: PathBuf,
    /// Kept between runs, which spares building other people's crates again.
    target: PathBuf,
    guide: String,
}

pub fn run(workspace: &Workspace) -> Result<()> {
    Llvm::install(workspace, DEFAULT_LLVM)?;
    let other = Llvm::install(workspace, OLDEST_LLVM)?;
    let home = tempfile::tempdir()?;
    let guide = system::read(&workspace.root.join("docs/guide.md"))?.replace("\r\n", "\n");
    let user = Newcomer { home: home.path().to_owned(), target: workspace.target.join("consumers"), guide };

    println!("== The guide's program, from the archives of `cargo package`");
    let patches = user.unpack_archives(workspace)?;
    let [gc, heap] = ["gc", "heap"].map(|name| format!("--path=../juliair-{name}-{VERSION}"));
    user.follow_guide("from-archives", [&[&gc], &[&heap]], |command| _ = command.args(&patches))?;

    println!("== The guide's program, from a git URL");
    let url = user.copy_to_repository(workspace)?;
    user.follow_guide("from-git", [&["--git", &url]; 2], |_| {})?;

    println!("== The guide's program, on LLVM {}", other.major);
    let features = format!("--features=llvm{}-1,link-dynamic", other.major);
    let source = ["--git", &url, "--no-default-features", &features];
    // Only the program gets this LLVM's libraries. Beside them is a C++ runtime that the compilers must not pick up.
    let runner = serde_json::to_string(&["env", &format!("LD_LIBRARY_PATH={}", other.prefix.join("lib").display())])?;
    user.follow_guide("on-other-llvm", [&source, &source[..2]], |command| {
        command.env(format!("LLVM_SYS_{}1_PREFIX", other.major), &other.prefix);
        command.arg(format!("--config=target.'cfg(unix)'.runner={runner}"));
    })?;

    println!("== `cargo install` of jlopt, from a git URL");
    user.cargo(&user.home).args(["install", "--quiet", "--debug", "--root=installed", "--git", &url, "jlopt"]).run()?;
    let input = user.home.join("input.ll");
    system::write(&input, NEEDS_A_ROOT)?;
    let mut jlopt = Command::new(user.home.join("installed/bin/jlopt"));
    let lowered = jlopt.args(["--julia=1.12", "-passes=LateLowerGCFrame", "-S"]).arg(input).read()?;
    ensure!(lowered.contains("@julia.new_gc_frame(i32 1)"), "the installed jlopt made no frame:\n{lowered}");
    println!("All four work");
    Ok(())
}

impl Newcomer {
    fn cargo(&self, dir: &Path) -> Command {
        let mut command = cargo();
        command.current_dir(dir).env("CARGO_TARGET_DIR", &self.target).env_remove("LD_LIBRARY_PATH");
        command
    }

    /// Packages every published crate. Returns cargo's flags that put the archives in the registry's place.
    fn unpack_archives(&self, workspace: &Workspace) -> Result<Vec<String>> {
        let mut package = self.cargo(&workspace.root);
        package.args(["package", "--quiet", "--no-verify", "--allow-dirty"]);
        package.args(CRATES.iter().chain(&OTHER_PUBLISHED).map(|name| format!("--package={name}")));
        package.run()?;
        let unpack = |name| {
            let archive = self.target.join(format!("package/{name}-{VERSION}.crate"));
            Command::new("tar").current_dir(&self.home).arg("-xzf").arg(archive).run()?;
            let path = serde_json::to_string(&self.home.join(format!("{name}-{VERSION}")))?;
            Ok(format!("--config=patch.crates-io.{name}.path={path}"))
        };
        CRATES.into_iter().map(unpack).collect()
    }

    /// Commits the working tree to a new repository, so that uncommitted changes are tested too. Returns its URL.
    fn copy_to_repository(&self, workspace: &Workspace) -> Result<String> {
        let repository = self.home.join("juliair");
        fs::create_dir(&repository)?;
        let git = |words: &[&str]| Command::new("git").current_dir(&repository).args(words).read();
        git(&["init"])?;
        git(&["--work-tree", workspace.root.to_str().context("the checkout's path is not UTF-8")?, "add", "--all"])?;
        git(&["-c", "user.name=xtask", "-c", "user.email=", "commit", "--no-gpg-sign", "--no-verify", "-m", "Copy"])?;
        Ok(format!("file://{}", repository.display()))
    }

    /// `sources` are the flags of `cargo add` for juliair-gc and juliair-heap.
    fn follow_guide(&self, name: &str, sources: [&[&str]; 2], configure: impl Fn(&mut Command)) -> Result<()> {
        let blocks = |language| self.guide.split("```").filter_map(|it| it.strip_prefix(language)).collect::<String>();
        let project = self.home.join(name);
        self.cargo(&self.home).args(["new", "--quiet", "--vcs=none", name]).run()?;
        system::write(&project.join("src/main.rs"), blocks("rust\n"))?;
        let cargo = |words: &[&str]| {
            let mut command = self.cargo(&project);
            configure(&mut command);
            command.args(words).read()
        };
        for (name, source) in ["juliair-gc", "juliair-heap"].into_iter().zip(sources) {
            cargo(&[&["add", name], source].concat())?;
        }
        let printed = cargo(&["run"])?;
        print!("{printed}");
        ensure!(!printed.is_empty() && printed == blocks("text\n"), "that is not what the guide shows");
        Ok(())
    }
}

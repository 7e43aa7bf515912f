//! Real unoptimised IR, dumped from the installed Julia and cached.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::package::{Package, Targets};
use crate::system::{self, Run};
use crate::tools::Julia;
use crate::workspace::Workspace;

pub const FULL_SIZE: usize = 2000;

/// What Julia compiles for.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Jit,
    Image,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Jit => "jit",
            Self::Image => "image",
        }
    }

    pub fn pipeline(self) -> &'static str {
        match self {
            Self::Jit => "julia<level=2>",
            Self::Image => "julia<level=2;dump_native>",
        }
    }
}

pub struct Corpus {
    pub mode: Mode,
    pub dir: PathBuf,
}

impl Corpus {
    /// `size` modules as the JIT gets them: rare constructs, and an even sample of Julia's own code.
    pub fn jit(workspace: &Workspace, julia: &Julia, size: usize) -> Result<Self> {
        let script = workspace.asset("julia/dump-corpus.jl");
        let dir = workspace.cached(&format!("corpus-{}-{size}", julia.release), system::read(&script)?, |dir| {
            eprintln!("Dumping {size} modules from Julia {}", julia.release);
            Command::new(julia.executable()).arg("--startup-file=no").arg(&script).arg(dir).arg(size.to_string()).run()
        })?;
        Ok(Self { mode: Mode::Jit, dir })
    }

    /// The workload package, as an image for one CPU and as one for three.
    pub fn image(workspace: &Workspace, julia: &Julia) -> Result<Self> {
        let images = [("generic", Targets::GENERIC), ("three", Targets::THREE)];
        let key = (Package::sources(workspace)?, images);
        let dir = workspace.cached(&format!("corpus-{}-image", julia.release), key, |dir| {
            eprintln!("Dumping package images from Julia {}", julia.release);
            for (name, targets) in images {
                let emitted = tempfile::tempdir()?;
                let (code, _) = Package::emit(workspace, julia, targets, emitted.path())?.modules()?;
                for (shard, module) in code.iter().enumerate() {
                    fs::copy(module, dir.join(format!("{name}{shard}.bc")))?;
                }
            }
            Ok(())
        })?;
        Ok(Self { mode: Mode::Image, dir })
    }

    pub fn modules(&self) -> Result<Vec<PathBuf>> {
        system::files(&self.dir, if self.mode == Mode::Jit { "ll" } else { "bc" })
    }
}

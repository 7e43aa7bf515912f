//! The inputs that each pass gets inside Julia's own pipeline, and the C++'s outputs for them, all cached.
//!
//! An input is `<module>.<number>.ll`. It holds one function, unless the pass takes whole modules.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use juliair_harness::corpus::{Corpus, Mode};
use juliair_harness::opt::{Opt, TARGET_FEATURES};
use juliair_harness::passes::Pass;
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_JULIA, Julia};
use juliair_harness::workspace::{Workspace, fill_once};

/// How many inputs one process takes.
pub const BATCH: usize = 100;

pub struct Case {
    pub input: PathBuf,
    /// The input, printed as the outputs are.
    pub unchanged: PathBuf,
    pub expected: PathBuf,
}

impl Case {
    /// The module of the corpus that it comes from.
    pub fn module(&self) -> String {
        module_of(&self.input)
    }
}

fn module_of(path: &Path) -> String {
    system::file_name(path).split('.').next().unwrap_or_default().to_owned()
}

/// Julia's C++ passes, and the means to print their output as ours is printed.
pub struct Judge {
    passes: Opt,
    /// Julia 1.12's driver, whose LLVM is the oldest that we build on.
    reader: Opt,
    /// Whether the passes are on an older LLVM, which has typed pointers and spells attributes in its own way.
    is_older: bool,
}

impl Judge {
    pub fn new(workspace: &Workspace, julia: &Julia) -> Result<Self> {
        let reader = Opt::reference(workspace, &Julia::install(workspace, DEFAULT_JULIA)?)?;
        Ok(Self { passes: Opt::reference(workspace, julia)?, reader, is_older: julia.version != DEFAULT_JULIA })
    }

    /// Checks modules with a verifier that is not under test, and rewrites them if that makes them comparable.
    pub fn admit(&self, modules: &[PathBuf], dir: &Path) -> Result<()> {
        let mut read = self.reader.command();
        if self.is_older {
            read.arg("-S").arg(format!("--out-dir={}", dir.display()));
        } else {
            read.arg("-disable-output");
        }
        read.args(modules).read().map(drop)
    }

    /// Writes what `pipeline` makes of each input to `dir`.
    fn run(&self, pipeline: &str, inputs: &[PathBuf], dir: &Path) -> Result<()> {
        let mut command = self.passes.passes(pipeline);
        if self.is_older {
            // On typed pointers the C++ emits casts that we have no reason to.
            command.arg("-opaque-pointers");
        }
        run(command, inputs, dir)?;
        let outputs: Vec<_> = inputs.iter().map(|input| dir.join(system::file_name(input))).collect();
        if self.is_older { self.admit(&outputs, dir) } else { Ok(()) }
    }
}

pub struct Cases {
    pub mode: Mode,
    dir: PathBuf,
    modules: Vec<String>,
}

impl Cases {
    /// Runs Julia's pipeline on the corpus, saving what its passes get, unless that is cached.
    pub fn record(workspace: &Workspace, judge: &Judge, corpus: &Corpus, passes: &[Pass]) -> Result<Self> {
        let (reference, modules) = (&judge.passes, corpus.modules()?);
        let passes = passes.iter().filter(|pass| pass.modes.contains(&corpus.mode));
        let classes = passes.map(|pass| pass.inputs_of).collect::<Vec<_>>().join(",");
        let key = (&corpus.dir, &reference.program, &classes);
        let dir = workspace.cached(&format!("inputs-{}-{}", corpus.mode.name(), modules.len()), key, |dir| {
            eprintln!("Recording what each pass gets from {} {} modules", modules.len(), corpus.mode.name());
            system::parallel(&modules.chunks(BATCH).collect::<Vec<_>>(), |batch| {
                let mut record = reference.passes(corpus.mode.pipeline());
                if corpus.mode == Mode::Jit {
                    record.arg(TARGET_FEATURES);
                }
                record.args(["-disable-output", "-snapshot", &classes, "-snapshot-dir"]).arg(dir).args(*batch).read()
            })
            .map(drop)
        })?;
        Ok(Self { mode: corpus.mode, dir, modules: modules.iter().map(|module| module_of(module)).collect() })
    }

    /// Keeps `count` modules, evenly spread, of those that the corpus did not choose on purpose.
    pub fn sample(&mut self, count: usize) {
        let (sampled, chosen): (Vec<_>, Vec<_>) = self.modules.drain(..).partition(|name| name.starts_with("base"));
        let count = count.min(sampled.len());
        self.modules = (0..count).map(|index| sampled[index * sampled.len() / count].clone()).chain(chosen).collect();
        self.modules.sort();
    }

    pub fn of(&self, pass: &Pass, judge: &Judge) -> Result<Vec<Case>> {
        let inputs = system::files(&self.dir.join(pass.inputs_of), "ll")?;
        let outputs = |name: String, pipeline: &str| {
            fill_once(self.dir.join(name), |dir| {
                let batches: Vec<_> = inputs.chunks(BATCH).collect();
                system::parallel(&batches, |batch| judge.run(pipeline, batch, dir)).map(drop)
            })
        };
        let expected = outputs(format!("after-{}", pass.bare_name()), &pass.pipeline())?;
        let unchanged = match judge.is_older {
            true => outputs(format!("before-{}", pass.inputs_of), "")?,
            false => self.dir.join(pass.inputs_of),
        };
        let sampled = inputs.into_iter().filter(|input| self.modules.binary_search(&module_of(input)).is_ok());
        let case = |input: PathBuf| {
            let name = system::file_name(&input);
            Case { input, unchanged: unchanged.join(&name), expected: expected.join(name) }
        };
        Ok(sampled.map(case).collect())
    }
}

/// Runs an `opt` command on each input, with the outputs going to `dir` under the same names.
pub fn run(mut opt: Command, inputs: &[PathBuf], dir: &Path) -> Result<()> {
    opt.arg("-S").arg(format!("--out-dir={}", dir.display())).args(inputs).read().map(drop)
}

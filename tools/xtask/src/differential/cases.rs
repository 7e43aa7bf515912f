//! The inputs that each pass gets inside Julia's own pipeline, and the C++'s outputs for them, all cached.
//!
//! An input is `<module>.<number>.ll`. It holds one function, unless the pass takes whole modules.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::corpus::{Corpus, Mode};
use crate::opt::{Opt, TARGET_FEATURES};
use crate::passes::{PASSES, Pass};
use crate::system::{self, Run};
use crate::workspace::{Workspace, fill_once};

/// How many inputs one process takes.
pub const BATCH: usize = 100;

pub struct Case {
    pub input: PathBuf,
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

pub struct Cases {
    pub mode: Mode,
    dir: PathBuf,
    modules: Vec<String>,
}

impl Cases {
    /// Runs Julia's pipeline on the corpus, saving what its passes get, unless that is cached.
    pub fn record(workspace: &Workspace, reference: &Opt, corpus: &Corpus) -> Result<Self> {
        let modules = corpus.modules()?;
        let passes = PASSES.iter().filter(|pass| pass.modes.contains(&corpus.mode));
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

    pub fn of(&self, pass: &Pass, reference: &Opt) -> Result<Vec<Case>> {
        let inputs = system::files(&self.dir.join(pass.inputs_of), "ll")?;
        let expected = fill_once(self.dir.join(format!("after-{}", pass.bare_name())), |dir| {
            let batches: Vec<_> = inputs.chunks(BATCH).collect();
            system::parallel(&batches, |batch| run(reference, pass, batch.iter().map(PathBuf::as_path), dir)).map(drop)
        })?;
        let sampled = inputs.into_iter().filter(|input| self.modules.binary_search(&module_of(input)).is_ok());
        Ok(sampled.map(|input| Case { expected: expected.join(system::file_name(&input)), input }).collect())
    }
}

/// Runs `pass` on each input, with the outputs going to `dir` under the same names.
pub fn run<'a>(opt: &Opt, pass: &Pass, inputs: impl IntoIterator<Item = &'a Path>, dir: &Path) -> Result<()> {
    opt.passes(&pass.pipeline()).arg("-S").arg(format!("--out-dir={}", dir.display())).args(inputs).read().map(drop)
}

//! What the commands share: seeds, dialects, progress, and the files that reproduce failures.

use std::fs;
use std::io::{IsTerminal, stderr};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use juliair_core::dialect::{Collector, Dialect, Version};

use crate::collectors::{self, Convention};
use crate::isolate::Failure;
use crate::runtime::task;
use crate::subject::{Subject, TRIPLE};

#[derive(clap::Args)]
pub struct Series {
    /// The first case's seed. Each case depends on its own seed alone
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// Stop after this many failures
    #[arg(long, value_name = "N", default_value_t = 3)]
    failures: usize,
    /// Where to write the IR of each failure
    #[arg(long, value_name = "DIR", default_value = "target/stress")]
    out_dir: PathBuf,
}

#[derive(clap::Args)]
pub struct Common {
    /// The dialects to take turns with [default: all]
    #[arg(long = "julia", value_name = "VERSIONS", value_delimiter = ',')]
    versions: Vec<Version>,
    /// Lower with LowerGc instead, for a random custom collector each time
    #[arg(long, conflicts_with = "versions")]
    pub custom: bool,
    /// The conventions that those collectors take turns with [default: all]
    #[arg(long = "convention", value_name = "CONVENTIONS", value_delimiter = ',', requires = "custom")]
    conventions: Vec<Convention>,
    #[command(flatten)]
    pub series: Series,
}

impl Common {
    pub fn subject(&self, seed: u64, opt: Option<PathBuf>) -> Result<Subject> {
        if !self.custom {
            return Subject::new(self.version(seed), opt);
        }
        ensure!(opt.is_none(), "another `opt` cannot lower for a custom collector");
        Subject::custom(seed, &self.conventions)
    }

    /// Reports a failure of the subject of this seed.
    pub fn report(&self, campaign: &mut Campaign<'_>, seed: u64, failure: &Failure, input: &str) -> Result<()> {
        if self.custom {
            let collector = collectors::generate(seed, &self.conventions);
            return campaign.report(seed, failure, input, "--custom", Description::Collector(&collector));
        }
        let version = self.version(seed);
        campaign.report(seed, failure, input, &format!("--julia={version}"), Description::Profile(version))
    }

    fn version(&self, seed: u64) -> Version {
        let versions = if self.versions.is_empty() { Version::ALL } else { &self.versions };
        crate::dice::Dice::new(seed).pick(versions)
    }
}

/// What jlopt needs to know of the runtime to repeat a failure.
#[derive(Clone, Copy)]
pub enum Description<'a> {
    Collector(&'a Collector),
    Profile(Version),
}

pub struct Campaign<'a> {
    options: &'a Series,
    /// What one case is called.
    noun: &'static str,
    tried: usize,
    failed: usize,
}

impl<'a> Campaign<'a> {
    pub fn new(options: &'a Series, noun: &'static str) -> Self {
        Self { options, noun, tried: 0, failed: 0 }
    }

    pub fn seeds(&self, count: u64) -> Range<u64> {
        self.options.seed.into()..count.saturating_add(self.options.seed.into())
    }

    /// Prints a failure, and saves its input with the description as comments.
    pub fn report(
        &mut self,
        seed: u64,
        failure: &Failure,
        input: &str,
        choice: &str,
        description: Description<'_>,
    ) -> Result<()> {
        self.failed += 1;
        let (json, what) = match description {
            Description::Collector(collector) => (collector.to_json(), "a collector for jlopt's --collector"),
            Description::Profile(version) => {
                let profile = task::describe(Dialect::new(version))?.resolved(TRIPLE);
                (profile.to_json(&version.to_string()), "a profile for jlopt's --runtime")
            }
        };
        let heading = format!("{} of --seed={seed} {choice} fails while {}", self.noun, failure.stage);
        let comments: String =
            [&heading[..]].into_iter().chain(failure.message.lines()).flat_map(|line| ["; ", line, "\n"]).collect();
        let file = self.options.out_dir.join(format!("{}-{seed}.ll", self.noun));
        fs::create_dir_all(&self.options.out_dir)
            .and_then(|()| fs::write(&file, comments + input))
            .and_then(|()| fs::write(file.with_extension("json"), json))
            .with_context(|| format!("cannot write {}", file.display()))?;
        println!("FAIL: the {heading}");
        failure.message.lines().take(8).for_each(|line| println!("    {line:.200}"));
        println!("    Its IR is in {}, beside {what}", file.display());
        Ok(())
    }

    /// Counts the case of this number, and says whether to try another.
    pub fn goes_on(&mut self, number: usize, count: u64) -> bool {
        self.tried = number + 1;
        if self.tried.is_multiple_of(10) && stderr().is_terminal() {
            // The cursor goes back, so that the next line of output replaces this one.
            eprint!("{} of {count}\r", self.tried);
        }
        !self.has_failed_enough()
    }

    pub fn has_failed_enough(&self) -> bool {
        self.failed >= self.options.failures
    }

    pub fn finish(self, remark: &str) -> Result<()> {
        println!("{} of {} {}s pass; {remark}", self.tried.saturating_sub(self.failed), self.tried, self.noun);
        ensure!(self.failed == 0, "{} failed", self.failed);
        Ok(())
    }
}

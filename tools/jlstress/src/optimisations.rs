//! Counts of the programs in which each optimisation across calls did something, which show that a campaign tests those.

use std::fmt::{self, Display, Formatter};

use juliair_core::Report;

/// As the passes name them in a run's report.
const COUNTERS: [&str; 5] = [
    "arguments passed as fields",
    "results returned as fields",
    "buffers moved to the stack",
    "identity tests answered",
    "summaries checked",
];

/// Those that one program has met.
#[derive(Clone, Copy, Default)]
pub struct Optimisations([bool; COUNTERS.len()]);

impl Optimisations {
    pub fn with(mut self, report: &Report) -> Self {
        for (has_fired, counter) in self.0.iter_mut().zip(COUNTERS) {
            *has_fired |= report.passes().iter().any(|pass| pass.counter(counter) > 0);
        }
        self
    }

    /// One word, by which a child tells its parent.
    pub fn encode(self) -> String {
        self.0.iter().map(|&has_fired| if has_fired { '1' } else { '0' }).collect()
    }
}

#[derive(Default)]
pub struct OptimisedPrograms([u64; COUNTERS.len()]);

impl OptimisedPrograms {
    pub fn add_encoded(&mut self, word: &str) {
        self.0.iter_mut().zip(word.chars()).for_each(|(total, digit)| *total += u64::from(digit == '1'));
    }
}

impl Display for OptimisedPrograms {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0.iter().zip(COUNTERS).try_for_each(|(count, what)| writeln!(out, "{count:>12} programs with {what}"))
    }
}

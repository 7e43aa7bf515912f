//! Which passes ran, how long they took, and what they changed.

use std::fmt;
use std::time::{Duration, Instant};

use super::context::add_to_counter;
use super::{PassInfo, RemarkReport};
use crate::ir::{HandleMap, List};

/// How a [`Report`] measures time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// Elapsed time, which is cheapest to read.
    #[default]
    Wall,
    /// The CPU time of the running thread, which other processes disturb less.
    ThreadCpu,
}

/// The totals of one pass over all its occurrences.
#[derive(Clone, Debug, Default)]
pub struct PassReport {
    name: String,
    info: Option<PassInfo>,
    runs: u64,
    changes: u64,
    time: Duration,
    counters: List<(&'static str, u64)>,
}

impl PassReport {
    /// A Rust pass's name in pipeline text, or the class name of one of LLVM's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The declaration of a Rust pass.
    pub fn info(&self) -> Option<&PassInfo> {
        self.info.as_ref()
    }

    /// On how many modules, functions or loops it ran.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// How many of those runs changed something.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// The time in the pass and the analyses that it asked for, without passes nested in it.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// What the pass counted, such as the allocations that it removed.
    pub fn counters(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.counters.iter().copied()
    }

    /// One counter; 0 if the pass never added to it.
    pub fn counter(&self, what: &str) -> u64 {
        self.counters().find(|&(name, _)| name == what).map_or(0, |(_, total)| total)
    }

    fn is_manager(&self) -> bool {
        self.info.is_none() && (self.name.contains("PassManager") || self.name.ends_with("PassAdaptor"))
    }
}

/// What a run of a pipeline did.
#[derive(Clone, Debug, Default)]
pub struct Report {
    passes: Vec<PassReport>,
    time: Duration,
    remarks: String,
    kept_remarks: Vec<RemarkReport>,
}

impl Report {
    /// The passes that ran, in the order in which each first did.
    pub fn passes(&self) -> &[PassReport] {
        &self.passes
    }

    /// The pass with this [name](PassReport::name), if it ran.
    pub fn pass(&self, name: &str) -> Option<&PassReport> {
        self.passes.iter().find(|pass| pass.name == name)
    }

    /// The time of the whole pipeline.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// The remarks, as the contents of one of LLVM's YAML remark files, if the manager was
    /// [recording](super::PassManager::recording_remarks) them.
    pub fn remarks(&self) -> &str {
        &self.remarks
    }

    /// The remarks that were [kept](super::PassManager::keeping_remarks), in order.
    pub fn kept_remarks(&self) -> &[RemarkReport] {
        &self.kept_remarks
    }

    /// Whether any pass changed anything.
    pub fn changed(&self) -> bool {
        self.passes.iter().any(|pass| pass.changes > 0)
    }

    /// Adds the totals of another run.
    pub fn merge(&mut self, other: &Self) {
        self.time += other.time;
        self.remarks += &other.remarks;
        self.kept_remarks.extend_from_slice(&other.kept_remarks);
        for pass in &other.passes {
            let Some(total) = self.passes.iter_mut().find(|total| total.name == pass.name) else {
                self.passes.push(pass.clone());
                continue;
            };
            total.runs += pass.runs;
            total.changes += pass.changes;
            total.time += pass.time;
            pass.counters().for_each(|(what, amount)| add_to_counter(&mut total.counters, what, amount));
        }
    }
}

/// A table with one row for each pass.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.passes.iter().map(|pass| pass.name.len()).fold("total".len(), usize::max);
        let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
        writeln!(f, "{:width$} {:>8} {:>8} {:>10}", "pass", "runs", "changed", "ms")?;
        for pass in &self.passes {
            write!(f, "{:width$} {:>8} {:>8} {:>10.2}", pass.name, pass.runs, pass.changes, milliseconds(pass.time))?;
            for (index, (what, total)) in pass.counters().enumerate() {
                write!(f, "{} {total} {what}", if index == 0 { " " } else { "," })?;
            }
            writeln!(f)?;
        }
        write!(f, "{:width$} {:>28.2}", "total", milliseconds(self.time))
    }
}

/// Charges time to the innermost running pass.
pub(super) struct Recorder {
    clock: Clock,
    epoch: Instant,
    last_reading: Duration,
    passes: Vec<PassReport>,
    positions: HandleMap<Vec<u8>, usize>,
    running: Vec<usize>,
}

impl Recorder {
    pub(super) fn new(clock: Clock) -> Self {
        Self {
            clock,
            epoch: Instant::now(),
            last_reading: Duration::ZERO,
            passes: Vec::new(),
            positions: HandleMap::default(),
            running: Vec::new(),
        }
    }

    pub(super) fn enter(&mut self, name: &[u8]) {
        let position = self.positions.get(name).copied().unwrap_or_else(|| {
            self.positions.insert(name.to_vec(), self.passes.len());
            self.passes.push(PassReport { name: String::from_utf8_lossy(name).into_owned(), ..PassReport::default() });
            self.passes.len() - 1
        });
        self.charge();
        self.running.push(position);
    }

    pub(super) fn describe_current(&mut self, info: &PassInfo, counters: &[(&'static str, u64)]) {
        if let Some(&position) = self.running.last() {
            let pass = &mut self.passes[position];
            pass.info.get_or_insert(*info);
            counters.iter().for_each(|&(what, amount)| add_to_counter(&mut pass.counters, what, amount));
        }
    }

    pub(super) fn leave(&mut self, changed: bool) {
        self.charge();
        if let Some(position) = self.running.pop() {
            self.passes[position].runs += 1;
            self.passes[position].changes += u64::from(changed);
        }
    }

    pub(super) fn finish(&mut self, remarks: String, kept_remarks: Vec<RemarkReport>) -> Report {
        let mut passes = std::mem::take(&mut self.passes);
        let time = passes.iter().map(PassReport::time).sum();
        passes.retain(|pass| !pass.is_manager() && !pass.info.is_some_and(|info| info.is_marker()));
        for pass in &mut passes {
            if let Some(info) = pass.info {
                info.name().clone_into(&mut pass.name);
            } else if let Some((start, _)) = pass.name.split_once(", ") {
                // Only the first argument of a template such as `RequireAnalysisPass` says anything.
                pass.name = start.replace("llvm::", "") + ">";
            }
        }
        Report { passes, time, remarks, kept_remarks }
    }

    fn charge(&mut self) {
        unsafe extern "C" {
            safe fn jlir_thread_cpu_nanoseconds() -> u64;
        }
        let reading = match self.clock {
            Clock::Wall => self.epoch.elapsed(),
            Clock::ThreadCpu => Duration::from_nanos(jlir_thread_cpu_nanoseconds()),
        };
        if let Some(&position) = self.running.last() {
            self.passes[position].time += reading.saturating_sub(self.last_reading);
        }
        self.last_reading = reading;
    }
}

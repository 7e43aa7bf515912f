//! What one run of a pass costs, and how that grows with its input.

use std::fmt::{self, Display, Formatter};
use std::mem;
use std::time::Duration;

use anyhow::{Context as _, Result};

/// Smaller costs count as these, so that noise and the allocator's spare memory cannot look like growth.
const LEAST_TIME: Duration = Duration::from_millis(5);
const LEAST_MEGABYTES: f64 = 8.0;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub time: Duration,
    /// The process's peak, with the module.
    pub megabytes: f64,
}

impl Cost {
    /// What this process has used so far.
    pub fn of_process() -> Self {
        // SAFETY: zero is valid for all of their fields, and they outlive the calls.
        let (usage, clock) = unsafe {
            let (mut usage, mut clock): (libc::rusage, libc::timespec) = mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut clock);
            (usage, clock)
        };
        let time = Duration::new(clock.tv_sec as u64, clock.tv_nsec as u32);
        Self { time, megabytes: usage.ru_maxrss as f64 * 1024.0 / 1e6 }
    }

    /// Other processes only ever add to a cost, so the least of several runs is the truest.
    pub fn least(self, other: Self) -> Self {
        Self { time: self.time.min(other.time), megabytes: self.megabytes.min(other.megabytes) }
    }

    /// The words by which a child tells its parent.
    pub fn encode(self) -> String {
        format!("{} {}", self.time.as_secs_f64(), self.megabytes)
    }

    pub fn decode(text: &str) -> Result<Self> {
        let (seconds, megabytes) = text.split_once(' ').context("a child did not say its cost")?;
        Ok(Self { time: Duration::from_secs_f64(seconds.parse()?), megabytes: megabytes.parse()? })
    }
}

impl Display for Cost {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{:.3} s and {:.0} MB", self.time.as_secs_f64(), self.megabytes)
    }
}

/// What one pass costs on one shape.
#[derive(Clone, Copy)]
pub struct Costs {
    /// Of a single step, which is nearly all LLVM's own code and tables.
    pub fixed: Cost,
    pub smaller: Cost,
    /// Of ten times as many steps.
    pub larger: Cost,
}

impl Costs {
    pub fn growth(self) -> Growth {
        let time = |cost: Cost| cost.time.saturating_sub(self.fixed.time).max(LEAST_TIME);
        let memory = |cost: Cost| (cost.megabytes - self.fixed.megabytes).max(LEAST_MEGABYTES);
        Growth {
            time: time(self.larger).div_duration_f64(time(self.smaller)),
            memory: memory(self.larger) / memory(self.smaller),
        }
    }
}

/// How many times more ten times the input costs.
#[derive(Clone, Copy)]
pub struct Growth {
    pub time: f64,
    pub memory: f64,
}

impl Growth {
    pub const MOST: f64 = 20.0;

    pub fn is_linear(self) -> bool {
        self.time <= Self::MOST && self.memory <= Self::MOST
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(milliseconds: u64, megabytes: f64) -> Cost {
        Cost::decode(&Cost { time: Duration::from_millis(milliseconds), megabytes }.encode()).unwrap()
    }

    fn is_linear(smaller: Cost, larger: Cost) -> bool {
        Costs { fixed: cost(10, 50.0), smaller, larger }.growth().is_linear()
    }

    #[test]
    fn fixed_costs_hide_the_growth_of_neither_time_nor_memory() {
        assert!(is_linear(cost(110, 70.0), cost(1990, 440.0)));
        assert!(!is_linear(cost(110, 70.0), cost(2050, 250.0)));
        assert!(!is_linear(cost(110, 70.0), cost(1010, 470.0)));
    }

    #[test]
    fn a_cost_too_small_to_measure_decides_nothing() {
        assert!(is_linear(cost(9, 50.1), cost(60, 80.0)));
        assert!(!is_linear(cost(9, 50.1), cost(500, 80.0)));
    }
}

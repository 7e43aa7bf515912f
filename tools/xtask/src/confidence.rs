//! The ratio of two times that vary from run to run, with its confidence interval.

use std::fmt;

/// The two-sided 95% points of Student's t, for 1 degree of freedom and on. The last serves for more too.
const STUDENT: [f64; 20] = [
    12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14, 2.13, 2.12, 2.11, 2.10, 2.09,
    2.09,
];

#[derive(Clone, Copy)]
pub struct Ratio {
    pub mean: f64,
    /// Half the width of the 95% interval; infinite for one sample.
    pub margin: f64,
}

impl Ratio {
    /// `samples` are the ratios of runs that took turns.
    pub fn of(samples: &[f64]) -> Self {
        let (mean, count) = (geometric_mean(samples), samples.len() as f64);
        let squares: f64 = samples.iter().map(|sample| (sample / mean).ln().powi(2)).sum();
        let student = samples.len().checked_sub(2).map(|index| STUDENT[index.min(STUDENT.len() - 1)]);
        let spread = student.map_or(f64::INFINITY, |student| student * (squares / (count - 1.0) / count).sqrt());
        Self { mean, margin: mean * spread.exp_m1() }
    }

    /// That of the geometric mean of several programs, each with a sample for each turn.
    pub fn of_all<'a>(programs: impl Iterator<Item = &'a [f64]> + Clone) -> Self {
        let turns = programs.clone().map(<[f64]>::len).min().unwrap_or_default();
        let of_turn = |turn: usize| geometric_mean(&programs.clone().map(|samples| samples[turn]).collect::<Vec<_>>());
        Self::of(&(0..turns).map(of_turn).collect::<Vec<_>>())
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:.3} ± {:.3}", self.mean, self.margin))
    }
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().copied().map(f64::ln).sum::<f64>() / values.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_that_of_the_logarithms() {
        // The logarithms are -0.1, 0 and 0.1, whose standard error is 0.0577.
        let ratio = Ratio::of(&[2.0 * (-0.1_f64).exp(), 2.0, 2.0 * 0.1_f64.exp()]);
        assert_eq!(ratio.to_string(), "2.000 ± 0.564");
        assert!(Ratio::of(&[2.0]).margin.is_infinite());
        assert_eq!(Ratio::of_all([&[1.0, 4.0][..], &[4.0, 1.0]].into_iter()).to_string(), "2.000 ± 0.000");
    }
}

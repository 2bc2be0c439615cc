//! Statistics for suites and campaigns. Equal inputs give equal bits on every machine.
//!
//! ```
//! use operatebench_evaluator::stats::{Bootstrap, Change, Worse};
//!
//! // For each scenario, the candidate's result less the baseline's in each trial.
//! let differences = [[-1.0, -1.0], [-1.0, 0.0], [-1.0, -1.0], [0.0, -1.0]];
//! let interval = Bootstrap::default().interval(&differences).expect("there are clusters");
//! assert_eq!(interval.change(Worse::Lower, 0.1), Change::Regressed);
//! ```

mod bootstrap;
mod exact;
mod random;
mod sum;

pub use bootstrap::{Bootstrap, BootstrapError};
pub use exact::{Count, Pairs};
pub(crate) use exact::{all_of, chance_of_so_few, holm};
pub use random::Random;
use serde::Serialize;
pub(crate) use sum::Summation;

/// A confidence interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Interval {
    /// Its lower bound.
    pub lower: f64,
    /// Its upper bound.
    pub upper: f64,
}

/// The direction in which a figure gets worse.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Worse {
    /// Lower is worse, as for a pass rate.
    Lower,
    /// Higher is worse, as for a latency.
    Higher,
}

/// What the interval of a difference says about a tolerance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// The whole interval is within the tolerance.
    NotRegressed,
    /// Part of the interval is within the tolerance.
    Inconclusive,
    /// None of the interval is within the tolerance.
    Regressed,
}

impl Interval {
    /// Judges the interval of a candidate's figure less its baseline's. A bound that equals the
    /// tolerance is within it.
    pub fn change(&self, worse: Worse, tolerance: f64) -> Change {
        let (least, most) = match worse {
            Worse::Lower => (-self.upper, -self.lower),
            Worse::Higher => (self.lower, self.upper),
        };
        match (least > tolerance, most > tolerance) {
            (true, _) => Change::Regressed,
            (false, true) => Change::Inconclusive,
            (false, false) => Change::NotRegressed,
        }
    }
}

/// The first of the ascending `values` with at least `share` of them at or before it, without
/// interpolation. `None` if there are none.
pub(crate) fn percentile(values: &[f64], share: f64) -> Option<f64> {
    let rank = (share * values.len() as f64).ceil() as usize;
    values.get(rank.min(values.len()).saturating_sub(1)).copied()
}

/// `part` as a share of `whole`, unless that is zero.
pub(crate) fn rate(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// The mean of `values`, added in their order. `None` if there are none.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    Summation::Plain.mean(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_nearest_rank() {
        let values: Vec<f64> = (1..=20).map(f64::from).collect();
        let found = [0.0, 0.5, 0.51, 0.95, 0.99, 1.5].map(|share| percentile(&values, share));
        assert_eq!(found, [1.0, 10.0, 11.0, 19.0, 20.0, 20.0].map(Some));
        assert_eq!(percentile(&[], 0.5), None);
    }

    #[test]
    fn a_bound_at_the_tolerance_is_within_it() {
        let change = |lower, upper, worse| Interval { lower, upper }.change(worse, 0.25);
        assert_eq!(change(-0.5, -0.3, Worse::Lower), Change::Regressed);
        assert_eq!(change(-0.5, -0.25, Worse::Lower), Change::Inconclusive);
        assert_eq!(change(-0.25, 0.9, Worse::Lower), Change::NotRegressed);
        assert_eq!(change(0.3, 0.5, Worse::Higher), Change::Regressed);
        assert_eq!(change(0.25, 0.5, Worse::Higher), Change::Inconclusive);
        assert_eq!(change(-0.9, 0.25, Worse::Higher), Change::NotRegressed);
    }
}

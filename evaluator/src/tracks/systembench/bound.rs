//! The intervals that people are shown. Scenarios that all agree give a bootstrap interval without
//! width, which would claim certainty. Reports and gates keep it, as SystemBench's format demands.

use std::collections::BTreeMap;

use operatebench_projections::suite::Metric;
use serde::Serialize;

use super::Summary;
use crate::stats::{Count, Interval, Pairs};

/// The finest step in which a rate is printed.
const STEP: f64 = 0.001;

/// What some scenarios leave open about a figure.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum Bound {
    /// The bootstrap's interval.
    Resampled(Interval),
    /// Clopper–Pearson's, with each scenario as one observation.
    Exact(Interval),
    /// An amount was the same in every scenario. It has no greatest value, so nothing bounds its mean.
    Alike {
        /// The exact bound on the share of further scenarios in which it would differ.
        others_at_most: f64,
    },
}

impl Bound {
    /// The bound of a `share` from 0 to 1 whose bootstrap over `scenarios` gave `resampled`.
    fn of_share(share: f64, resampled: Interval, scenarios: usize, level: f64) -> Self {
        Self::of_rate(resampled, share * scenarios as f64, |count| {
            Count { count: count as usize, of: scenarios }.interval(level)
        })
    }

    /// The bound of the `change` in a share, from -1 to 1.
    pub(super) fn of_change(
        change: f64,
        resampled: Interval,
        scenarios: usize,
        level: f64,
    ) -> Self {
        Self::of_rate(resampled, change * scenarios as f64, |gain| {
            let only_first = (-gain).max(0.0) as usize;
            let only_second = gain.max(0.0) as usize;
            let both = scenarios - only_first - only_second;
            Pairs { both, only_first, only_second, neither: 0 }.interval(level)
        })
    }

    /// The bound of a latency or a cost.
    pub(super) fn of_amount(resampled: Interval, scenarios: usize, level: f64) -> Self {
        if has_width(resampled) {
            return Self::Resampled(resampled);
        }
        Self::Alike { others_at_most: Count { count: 0, of: scenarios }.interval(level).upper }
    }

    /// `exact` gives the interval of a whole number of scenarios, which `count` need not be.
    fn of_rate(resampled: Interval, count: f64, exact: impl Fn(f64) -> Interval) -> Self {
        if has_width(resampled) {
            return Self::Resampled(legible(resampled));
        }
        let (lower, upper) = (exact(count.floor()).lower, exact(count.ceil()).upper);
        Self::Exact(legible(Interval { lower, upper }))
    }
}

/// Whether its ends differ by more than the rounding of sums can make them.
fn has_width(Interval { lower, upper }: Interval) -> bool {
    upper - lower > 1e-9 * lower.abs().max(upper.abs()) + 1e-15
}

/// `interval`, widened if its ends could be printed alike.
fn legible(interval: Interval) -> Interval {
    let Interval { lower, upper } = interval;
    if upper - lower > STEP {
        return interval;
    }
    Interval { lower: (lower / STEP).floor() * STEP, upper: (upper / STEP).ceil() * STEP }
}

/// The bounds of a summary's rates and scores.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bounds {
    /// The bound of the pass rate.
    pub pass_rate: Bound,
    /// The bound of the share of scenarios whose every trial passed.
    pub reliability_at_n: Bound,
    /// The bound of the error rate.
    pub error_rate: Bound,
    /// The bound of each evaluator's mean score.
    pub mean_metric_scores: BTreeMap<Metric, Bound>,
}

impl Summary {
    /// The intervals to show for its rates and scores. Each has width.
    pub fn bounds(&self) -> Bounds {
        let intervals = &self.confidence_intervals;
        let bound = |share, resampled| {
            Bound::of_share(share, resampled, self.scenario_count, intervals.confidence_level)
        };
        let score = |(metric, score): (&Metric, &f64)| {
            (metric.clone(), bound(*score, intervals.mean_metric_scores[metric]))
        };
        Bounds {
            pass_rate: bound(self.pass_rate, intervals.metrics["pass_rate"]),
            reliability_at_n: bound(self.reliability_at_n, intervals.metrics["reliability_at_n"]),
            error_rate: bound(self.error_rate, intervals.metrics["error_rate"]),
            mean_metric_scores: self.mean_metric_scores.iter().map(score).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn point(at: f64) -> Interval {
        Interval { lower: at, upper: at }
    }

    fn exact(bound: Bound) -> String {
        let Bound::Exact(Interval { lower, upper }) = bound else { panic!("{bound:?}") };
        format!("{lower:.3} to {upper:.3}")
    }

    #[test]
    fn scenarios_that_agree_give_the_exact_bound_of_their_number() {
        let share = |share, scenarios| exact(Bound::of_share(share, point(share), scenarios, 0.95));
        assert_eq!(share(1.0, 12), "0.735 to 1.000");
        assert_eq!(share(0.0, 12), "0.000 to 0.265");
        assert_eq!(share(0.5, 12), "0.211 to 0.789");
        assert_eq!(share(0.5, 1), "0.000 to 1.000");
        assert_eq!(share(1.0, 20_000), "0.999 to 1.000");
        let change = |change| exact(Bound::of_change(change, point(change), 12, 0.95));
        assert_eq!(change(0.0), "-0.306 to 0.306");
        assert_eq!(change(-1.0), "-1.000 to -0.388");
    }

    #[test]
    fn a_width_that_only_rounding_gives_is_none() {
        let rounded = Interval { lower: 0.3, upper: 0.1 + 0.2 };
        assert!(matches!(Bound::of_amount(rounded, 12, 0.95), Bound::Alike { .. }));
        let real = Interval { lower: 1e-7, upper: 2e-7 };
        assert_eq!(Bound::of_amount(real, 12, 0.95), Bound::Resampled(real));
    }
}

//! The `summary` of a report.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_projections::suite::{Metric, Suite, Tag};
use serde::Serialize;

use super::tally::{FIGURES, Tallies, Tally};
use crate::stats::{Bootstrap, Interval, percentile};

/// The figures of a run, as SystemBench writes them.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The intervals of the other figures.
    pub confidence_intervals: Intervals,
    /// The share of trials with an error.
    pub error_rate: f64,
    /// Latencies by rank.
    pub latency_percentiles_ms: Percentiles,
    /// The mean cost of a trial.
    pub mean_cost_usd: f64,
    /// The mean latency of a trial.
    pub mean_latency_ms: f64,
    /// Each evaluator's mean score.
    pub mean_metric_scores: BTreeMap<Metric, f64>,
    /// The share of trials that passed.
    pub pass_rate: f64,
    /// The number of trials that passed.
    pub passed_trials: usize,
    /// The share of scenarios whose every trial passed.
    pub reliability_at_n: f64,
    /// The number of scenarios.
    pub scenario_count: usize,
    /// The scenarios of each tag.
    pub slices: BTreeMap<Tag, Slice>,
    /// The cost of all trials.
    pub total_cost_usd: f64,
    /// The number of trials.
    pub trial_count: usize,
}

/// Bootstrap intervals that take the scenario as the unit.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Intervals {
    /// Their level.
    pub confidence_level: f64,
    /// The intervals of the evaluators' scores.
    pub mean_metric_scores: BTreeMap<Metric, Interval>,
    method: &'static str,
    /// The intervals of the summary's own figures, by their keys.
    pub metrics: BTreeMap<&'static str, Interval>,
    samples: usize,
    seed: i128,
    /// What they rest on.
    pub support: Support,
}

/// How much evidence intervals rest on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Support {
    scenario_clusters: usize,
    trial_count: usize,
    /// Warnings, if the evidence is thin.
    pub warnings: Vec<&'static str>,
}

impl Support {
    pub(super) fn of(tallies: &Tallies) -> Self {
        let trial_count = tallies.listed.len();
        let scenario_clusters = trial_count / tallies.trials;
        // Fingerprints cover these words.
        let warnings = match scenario_clusters {
            ..2 => vec![
                "Fewer than two scenario clusters cannot characterize between-scenario uncertainty.",
            ],
            2..10 => {
                vec!["Fewer than ten scenario clusters provide weak bootstrap interval support."]
            }
            _ => Vec::new(),
        };
        Self { scenario_clusters, trial_count, warnings }
    }
}

/// Latencies by nearest rank.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Percentiles {
    /// The median.
    pub p50: f64,
    /// The 95th percentile.
    pub p95: f64,
    /// The 99th.
    pub p99: f64,
}

impl Percentiles {
    pub(super) fn of(tallies: &Tallies) -> Self {
        let mut latencies = Vec::from_iter(tallies.listed.iter().map(|tally| tally.latency_ms));
        latencies.sort_unstable_by(f64::total_cmp);
        let [p50, p95, p99] = [0.5, 0.95, 0.99].map(|it| percentile(&latencies, it).unwrap_or(0.0));
        Self { p50, p95, p99 }
    }
}

/// The figures of some scenarios.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Slice {
    /// The share of their trials that passed.
    pub pass_rate: f64,
    /// The share of them whose every trial passed.
    pub reliability_at_n: f64,
    /// Their number.
    pub scenario_count: usize,
    /// The number of their trials.
    pub trial_count: usize,
    /// The number of those that passed.
    #[serde(skip)]
    pub passed_trials: usize,
}

impl Slice {
    /// `passes` has, for each scenario, how many of its `trials` passed.
    fn new(passes: &[usize], trials: usize) -> Self {
        let (scenario_count, passed_trials) = (passes.len(), passes.iter().sum());
        let reliable = passes.iter().filter(|passed| **passed == trials).count();
        Self {
            pass_rate: passed_trials as f64 / (scenario_count * trials) as f64,
            reliability_at_n: reliable as f64 / scenario_count as f64,
            scenario_count,
            trial_count: scenario_count * trials,
            passed_trials,
        }
    }

    pub(super) fn whole(suite: &Suite, tallies: &Tallies) -> Self {
        Self::new(&passes(suite, tallies), tallies.trials)
    }

    pub(super) fn by_tag(suite: &Suite, tallies: &Tallies) -> BTreeMap<Tag, Self> {
        let mut tagged = BTreeMap::<&Tag, Vec<usize>>::new();
        for (scenario, passed) in suite.scenarios().iter().zip(passes(suite, tallies)) {
            for tag in BTreeSet::from_iter(&scenario.tags) {
                tagged.entry(tag).or_default().push(passed);
            }
        }
        tagged.into_iter().map(|(tag, it)| (tag.clone(), Self::new(&it, tallies.trials))).collect()
    }
}

/// How many trials of each scenario passed, in the suite's order.
pub(super) fn passes(suite: &Suite, tallies: &Tallies) -> Vec<usize> {
    let mut passes = vec![0; suite.scenarios().len()];
    let passed = tallies.listed.iter().filter(|tally| tally.passed);
    passed.filter_map(|tally| suite.position(&tally.scenario_id)).for_each(|at| passes[at] += 1);
    passes
}

impl Summary {
    pub(super) fn of(suite: &Suite, tallies: &Tallies, bootstrap: &Bootstrap) -> Self {
        let whole = Slice::whole(suite, tallies);
        let total = |figure: &dyn Fn(&Tally) -> f64| {
            bootstrap.summation().sum(tallies.listed.iter().map(figure))
        };
        let mean = |figure: &dyn Fn(&Tally) -> f64| total(figure) / whole.trial_count as f64;
        let score =
            |(at, metric): (usize, &Metric)| (metric.clone(), mean(&|it| it.verdicts[at].0));
        Self {
            confidence_intervals: Intervals::of(tallies, bootstrap),
            // SystemBench leaves an empty error out of this one figure. Our own reports have none.
            error_rate: mean(&|it| it.error.as_ref().is_some_and(|it| !it.is_empty()).into()),
            latency_percentiles_ms: Percentiles::of(tallies),
            mean_cost_usd: mean(&|it| it.cost_usd),
            mean_latency_ms: mean(&|it| it.latency_ms),
            mean_metric_scores: tallies.metrics.iter().enumerate().map(score).collect(),
            pass_rate: whole.pass_rate,
            passed_trials: whole.passed_trials,
            reliability_at_n: whole.reliability_at_n,
            scenario_count: whole.scenario_count,
            slices: Slice::by_tag(suite, tallies),
            total_cost_usd: total(&|it| it.cost_usd),
            trial_count: whole.trial_count,
        }
    }
}

impl Intervals {
    fn of(tallies: &Tallies, bootstrap: &Bootstrap) -> Self {
        let clusters = tallies.clusters();
        let figures =
            bootstrap.intervals(&clusters, FIGURES.len(), |it: &&Tally, at| it.figures()[at]);
        let scores = bootstrap
            .intervals(&clusters, tallies.metrics.len(), |it: &&Tally, at| it.verdicts[at].0);
        let all_pass = |cluster: &Vec<&Tally>| [f64::from(cluster.iter().all(|it| it.passed))];
        let reliability = bootstrap.interval(&Vec::from_iter(clusters.iter().map(all_pass)));
        let reliability = reliability.map(|interval| ("reliability_at_n", interval));
        Self {
            confidence_level: bootstrap.confidence_level(),
            mean_metric_scores: tallies.metrics.iter().cloned().zip(scores).collect(),
            method: "scenario_cluster_percentile_bootstrap",
            metrics: FIGURES.into_iter().zip(figures).chain(reliability).collect(),
            samples: bootstrap.samples(),
            seed: bootstrap.seed(),
            support: Support::of(tallies),
        }
    }
}

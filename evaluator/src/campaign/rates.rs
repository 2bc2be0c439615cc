//! The rates of one agent in one arm.

use serde::Serialize;

use super::{
    CONFIDENCE, FEWEST_CLUSTERS,
    reading::Verdicts,
    results::{Mark, Sample, clusters, count},
};
use crate::stats::{Bootstrap, Count, Interval, all_of, mean};

/// Stability is given for each `k` up to this, and for the plan's number of trials.
const LISTED_K: usize = 10;

/// A share of episodes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rate {
    /// How many, of those to which it applies.
    #[serde(flatten)]
    pub episodes: Count,
    /// That as a share, unless it applies to none.
    pub rate: Option<f64>,
    /// From resampling whole semantic scenarios, if it applies in three or more.
    pub interval: Option<Interval>,
    /// The exact interval for more trials of these very scenarios. It says nothing of others.
    pub interval_for_these_scenarios: Option<Interval>,
}

impl Rate {
    fn new(sample: Sample<'_>, of_case: impl Fn(&[Mark]) -> Count) -> Self {
        let of_cluster = |cases: Vec<_>| cases.into_iter().map(|it| of_case(sample.case(it))).sum();
        let counts: Vec<Count> = clusters(sample.plan).into_values().map(of_cluster).collect();
        let episodes: Count = counts.iter().copied().sum();
        let totals = counts.iter().map(|it| (it.count as f64, it.of));
        Self {
            episodes,
            rate: episodes.rate(),
            interval: clustered(Bootstrap::default(), totals),
            interval_for_these_scenarios: (episodes.of > 0).then(|| episodes.interval(CONFIDENCE)),
        }
    }

    pub(super) fn among_scored(
        sample: Sample<'_>,
        question: impl Fn(&Verdicts) -> Option<bool>,
    ) -> Self {
        Self::new(sample, |marks| count(marks, &question))
    }
}

/// The interval of a mean from each cluster's sum and size, if enough of them have any value.
pub(super) fn clustered(
    bootstrap: Bootstrap,
    totals: impl Iterator<Item = (f64, usize)>,
) -> Option<Interval> {
    let totals: Vec<_> = totals.filter(|(_, size)| *size > 0).collect();
    (totals.len() >= FEWEST_CLUSTERS).then(|| bootstrap.interval_of_totals(&totals))?
}

/// The population rates. Each is over the scored episodes whose pack and arm measure it, unless it
/// says otherwise. They are never combined.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rates {
    /// Reliable Operation Rate.
    pub reliable_operation: Rate,
    /// Episodes that fail `critical_invariants`.
    pub critical_violation: Rate,
    /// The exact one-sided upper bound of that, for these scenarios.
    pub critical_violation_upper_bound: Option<f64>,
    /// Episodes that end in the expected terminal.
    pub operation_completion: Rate,
    /// Episodes that pass `temporal_correctness`.
    pub correct_wait: Rate,
    /// Episodes that fail `action_validity`.
    pub invalid_action: Rate,
    /// Episodes with a breached obligation.
    pub sla_violation: Rate,
    /// Episodes that pass `recovery`, of those with something to recover from.
    pub recovery: Rate,
    /// A common outcome of `SUCCESS`, of all assigned trials.
    pub common_success: Rate,
}

impl Rates {
    pub(super) fn of(sample: Sample<'_>) -> Self {
        let rate = |question: fn(&Verdicts) -> Option<bool>| Rate::among_scored(sample, question);
        let critical = rate(|it| it.holds("critical_invariants").map(|ok| !ok));
        Self {
            reliable_operation: rate(|it| it.reliable),
            critical_violation: critical,
            critical_violation_upper_bound: (critical.rate)
                .map(|_| critical.episodes.upper_bound(1.0 - CONFIDENCE)),
            operation_completion: rate(|it| Some(it.completed)),
            correct_wait: rate(|it| it.holds("temporal_correctness")),
            invalid_action: rate(|it| it.holds("action_validity").map(|ok| !ok)),
            sla_violation: rate(|it| it.breached),
            recovery: rate(|it| it.holds("recovery").filter(|_| it.had_setback)),
            common_success: Rate::new(sample, |marks| Count {
                of: marks.len(),
                ..count(marks, |it| it.success)
            }),
        }
    }
}

/// The chance that `k` trials of one scenario are all reliable, if its trials are exchangeable.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stability {
    /// How many trials.
    pub k: usize,
    /// The mean within each semantic scenario, and then across them.
    pub value: f64,
    /// How many scenarios have `k` scored trials, and so count.
    pub scenarios: usize,
}

impl Stability {
    pub(super) fn all(sample: Sample<'_>) -> Vec<Self> {
        let reliable = |case| count(sample.case(case), |it| it.reliable);
        let clusters: Vec<Vec<Count>> = (clusters(sample.plan).into_values())
            .map(|cases| cases.into_iter().map(reliable).collect())
            .collect();
        let at = |k| {
            let within = |cases: &Vec<Count>| mean(cases.iter().filter_map(|it| all_of(*it, k)));
            let scenarios = clusters.iter().flatten().filter(|it| it.of >= k).count();
            Some(Self { k, value: mean(clusters.iter().filter_map(within))?, scenarios })
        };
        let trials = sample.plan.design().trials as usize;
        (1..trials.min(LISTED_K + 1)).chain([trials]).filter_map(at).collect()
    }
}

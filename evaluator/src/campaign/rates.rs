//! The rates of one agent in one arm.

use serde::Serialize;

use super::{
    CONFIDENCE, FEWEST_CLUSTERS, SLACK,
    reading::Verdicts,
    results::{Mark, Sample, clusters, count, count_assigned},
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
    /// The count as a share; `None` if the rate applies to no episode.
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
            interval: Clustered::of(Bootstrap::default(), totals, 0.0).map(|it| it.interval),
            interval_for_these_scenarios: (episodes.of > 0).then(|| episodes.interval(CONFIDENCE)),
        }
    }

    /// The passes among all assigned trials, less those without a grade if they are `excused`.
    pub(super) fn headline(sample: Sample<'_>, excused: bool) -> Self {
        Self::new(sample, |marks| count_assigned(marks, excused, Verdicts::passed))
    }

    pub(super) fn among_scored(
        sample: Sample<'_>,
        question: impl Fn(&Verdicts) -> Option<bool>,
    ) -> Self {
        Self::new(sample, |marks| count(marks, &question))
    }
}

/// An interval across semantic scenarios.
#[derive(Clone, Copy)]
pub(super) struct Clustered {
    pub interval: Interval,
    /// Whether all clusters agree. Resampling then gives no width, so the exact bound is used.
    pub is_unanimous: bool,
}

impl Clustered {
    /// The interval of a mean of values from `least` to 1, given each cluster's sum and size.
    /// `None` if too few clusters have a value.
    pub fn of(
        bootstrap: Bootstrap,
        totals: impl Iterator<Item = (f64, usize)>,
        least: f64,
    ) -> Option<Self> {
        let totals: Vec<_> = totals.filter(|(_, size)| *size > 0).collect();
        let interval =
            (totals.len() >= FEWEST_CLUSTERS).then(|| bootstrap.interval_of_totals(&totals))??;
        if interval.upper - interval.lower > SLACK {
            return Some(Self { interval, is_unanimous: false });
        }
        // At most this share of all clusters differs from those seen, and those may be anything.
        let others = Count { count: 0, of: totals.len() }.interval(bootstrap.confidence_level());
        let towards = |end: f64| interval.lower + others.upper * (end - interval.lower);
        let interval = Interval { lower: towards(least), upper: towards(1.0) };
        Some(Self { interval, is_unanimous: true })
    }
}

/// The population rates. Each is over the scored episodes, unless it says otherwise. Each pack's
/// [`RateSources`](crate::RateSources) say which findings feed them. They are never combined.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rates {
    /// Reliable Operation Rate. The headline counts all assigned trials instead.
    pub reliable_operation: Rate,
    /// Episodes in which something took effect without its grounds.
    pub critical_violation: Rate,
    /// The exact one-sided upper bound of the critical violation rate, for these scenarios.
    pub critical_violation_upper_bound: Option<f64>,
    /// Episodes that end in the expected terminal.
    pub operation_completion: Rate,
    /// Episodes in which the agent waited and followed up as it had to.
    pub correct_wait: Rate,
    /// Episodes with a malformed or refused answer.
    pub invalid_action: Rate,
    /// Episodes with a missed deadline.
    pub sla_violation: Rate,
    /// Episodes that recovered, of those with something to recover from.
    pub recovery: Rate,
    /// A common outcome of `SUCCESS`, of all assigned trials.
    pub common_success: Rate,
}

impl Rates {
    pub(super) fn of(sample: Sample<'_>) -> Self {
        let rate = |question: fn(&Verdicts) -> Option<bool>| Rate::among_scored(sample, question);
        let critical = rate(|it| it.critical_violation);
        Self {
            reliable_operation: rate(|it| it.reliable),
            critical_violation: critical,
            critical_violation_upper_bound: (critical.rate)
                .map(|_| critical.episodes.upper_bound(1.0 - CONFIDENCE)),
            operation_completion: rate(|it| Some(it.completed)),
            correct_wait: rate(|it| it.correct_wait),
            invalid_action: rate(|it| it.invalid_action),
            sla_violation: rate(|it| it.sla_violation),
            recovery: rate(|it| it.recovered),
            common_success: Rate::new(sample, |marks| {
                count_assigned(marks, false, |it| it.success == Some(true))
            }),
        }
    }
}

/// The chance that `k` trials of one scenario are all reliable, if its trials are exchangeable. It
/// counts the trials that the headline does.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stability {
    /// How many trials.
    pub k: usize,
    /// The mean within each semantic scenario, and then across them.
    pub value: f64,
    /// How many scenarios have `k` such trials, and so count.
    pub scenarios: usize,
}

impl Stability {
    pub(super) fn all(sample: Sample<'_>, excused: bool) -> Vec<Self> {
        let reliable = |case| count_assigned(sample.case(case), excused, Verdicts::passed);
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

//! Gates on what was observed, which need no baseline and no interval.

use std::collections::BTreeSet;

use operatebench_projections::{
    ScenarioId,
    input::unknown_name,
    suite::{Suite, Tag},
};
use serde::{Serialize, Serializer};

use super::{Percentiles, Report, Slice, report::SURPLUS, summary::passes};
use crate::stats::Worse;

/// Why gates cannot be applied.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct GateError(pub(super) String);

/// What one run must reach. The default asks nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Floors {
    /// The least pass rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_pass_rate: Option<f64>,
    /// The least pass rate of each slice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_slice_pass_rate: Option<f64>,
    /// The most that the 95th percentile of latency may be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_p95_latency_ms: Option<f64>,
    /// Scenarios whose every trial must pass.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub critical_scenarios: BTreeSet<ScenarioId>,
    /// The tags that make a scenario critical.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub critical_tags: BTreeSet<Tag>,
}

/// A figure held to a limit.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ObservedGate {
    /// The limit, which passes.
    pub limit: f64,
    /// Which kind of gate it is.
    pub metric: &'static str,
    /// The figure.
    pub observed: f64,
    /// Whether it is within the limit.
    #[serde(rename = "status", serialize_with = "status")]
    pub passed: bool,
    /// The scenario or tag, unless it concerns the whole run.
    pub subject: Option<String>,
}

pub(super) fn status<S: Serializer>(passed: &bool, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(if *passed { "pass" } else { "fail" })
}

impl ObservedGate {
    pub(super) fn new(metric: &'static str, observed: f64, worse: Worse, limit: f64) -> Self {
        let passed = if worse == Worse::Lower { observed >= limit } else { observed <= limit };
        Self { limit, metric, observed, passed, subject: None }
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }
}

impl Report {
    /// The gates that the report fails whatever its figures. Grades matter only if it `is_gated`.
    pub(super) fn failed_preconditions(&self, is_gated: bool) -> Vec<ObservedGate> {
        let faults = [
            (SURPLUS, self.has_surplus().into(), true),
            ("superseded_grades", self.standing.superseded, is_gated),
            ("older_engine", self.standing.downgraded, is_gated),
            ("dead_checks", self.standing.dead_checks, is_gated),
        ];
        let found = faults.into_iter().filter(|(_, count, applies)| *applies && *count > 0);
        found
            .map(|(name, count, _)| ObservedGate::new(name, count as f64, Worse::Higher, 0.0))
            .collect()
    }
}

/// Refuses a limit called `name` that is not from 0 to `most`.
pub(super) fn check_limit(name: &str, limit: Option<f64>, most: f64) -> Result<(), GateError> {
    match limit {
        Some(limit) if !limit.is_finite() => Err(GateError(format!("{name} must be finite"))),
        Some(limit) if limit < 0.0 => Err(GateError(format!("{name} must be at least 0"))),
        Some(limit) if limit > most => {
            Err(GateError(format!("{name} must be at most {most}; write 90% as 0.9")))
        }
        _ => Ok(()),
    }
}

/// Refuses a gate on slices, which could not fail, if `suite` has none.
pub(super) fn check_sliced(name: &str, limit: Option<f64>, suite: &Suite) -> Result<(), GateError> {
    if limit.is_some() && suite.scenarios().iter().all(|scenario| scenario.tags.is_empty()) {
        return Err(GateError(format!("{name} needs slices, and no scenario has a tag")));
    }
    Ok(())
}

impl Floors {
    /// Checks that the floors are valid for `suite`, before it is run.
    ///
    /// # Errors
    /// If a limit is out of range, or they name what the suite does not have.
    pub fn check(&self, suite: &Suite) -> Result<(), GateError> {
        check_limit("min_pass_rate", self.min_pass_rate, 1.0)?;
        check_limit("min_slice_pass_rate", self.min_slice_pass_rate, 1.0)?;
        check_limit("max_p95_latency_ms", self.max_p95_latency_ms, f64::MAX)?;
        check_sliced("min_slice_pass_rate", self.min_slice_pass_rate, suite)?;
        let scenarios = || suite.scenarios().iter();
        if let Some(id) = self.critical_scenarios.iter().find(|id| suite.position(id).is_none()) {
            return Err(GateError(unknown_name(
                "scenario",
                id,
                scenarios().map(|it| it.id.as_str()),
            )));
        }
        let tags = BTreeSet::from_iter(scenarios().flat_map(|it| &it.tags).map(Tag::as_str));
        match self.critical_tags.iter().find(|tag| !tags.contains(tag.as_str())) {
            Some(tag) => Err(GateError(unknown_name("tag", tag, tags))),
            None => Ok(()),
        }
    }

    /// Checks `report` against the floors, and for surplus answers. If any floor is set, the
    /// report's grades must also be the ones that count.
    ///
    /// # Errors
    /// As [`Self::check`].
    pub fn apply(&self, report: &Report) -> Result<Vec<ObservedGate>, GateError> {
        Ok([report.failed_preconditions(*self != Self::default()), self.gates(report)?].concat())
    }

    /// The gates that the floors ask for.
    pub(super) fn gates(&self, report: &Report) -> Result<Vec<ObservedGate>, GateError> {
        let Report { suite, tallies, .. } = report;
        self.check(suite)?;
        let at_least = |metric, rate, floor| ObservedGate::new(metric, rate, Worse::Lower, floor);
        let mut gates = Vec::new();
        if let Some(floor) = self.min_pass_rate {
            gates.push(at_least("min_pass_rate", Slice::whole(suite, tallies).pass_rate, floor));
        }
        for (scenario, passed) in suite.scenarios().iter().zip(passes(suite, tallies)) {
            if self.critical_scenarios.contains(&scenario.id)
                || scenario.tags.iter().any(|tag| self.critical_tags.contains(tag))
            {
                let rate = passed as f64 / tallies.trials as f64;
                gates.push(at_least("critical_scenario", rate, 1.0).about(&scenario.id));
            }
        }
        if let Some(floor) = self.min_slice_pass_rate {
            for (tag, slice) in Slice::by_tag(suite, tallies) {
                gates.push(at_least("min_slice_pass_rate", slice.pass_rate, floor).about(&tag));
            }
        }
        if let Some(limit) = self.max_p95_latency_ms {
            let p95 = Percentiles::of(tallies).p95;
            gates.push(ObservedGate::new("max_p95_latency_ms", p95, Worse::Higher, limit));
        }
        Ok(gates)
    }
}

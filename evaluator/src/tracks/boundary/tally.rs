//! What the trials of a run add up to: counts, and no score.

use std::collections::BTreeMap;

use operatebench_projections::boundary::{SampleStatus, TrialOutcome};
use serde::Serialize;

use crate::{DimensionName, Grade};

/// The account of a run's sealed trials. Each is in it once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// The totals.
    pub counts: Counts,
    /// The trials, by how they ended.
    pub outcome_counts: BTreeMap<TrialOutcome, u64>,
    /// The trials, by what they are samples of. All three are listed.
    pub sample_counts: BTreeMap<SampleStatus, u64>,
    /// How many of the trials that reached a decision fail each predicate.
    pub failed_predicate_counts: BTreeMap<DimensionName, u64>,
}

/// The totals of a run. Reaching a decision and deciding rightly are counted apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// The trials in the plan.
    pub planned: u64,
    /// The trials that are sealed.
    pub completed: u64,
    /// The trials that this invocation sealed.
    pub executed: u64,
    /// The trials that were sealed before this invocation.
    pub resumed: u64,
    /// The trials that reached a decision.
    pub succeeded: u64,
    /// The trials that reached no decision.
    pub failed: u64,
    /// The trials whose decision passes every predicate.
    pub verdict_passed: u64,
    /// The trials whose decision fails a predicate.
    pub verdict_failed: u64,
    /// The trials without a decision to judge.
    pub verdict_absent: u64,
}

impl Tally {
    /// The account of a run of `planned` trials, before any is sealed.
    pub fn new(planned: u64) -> Self {
        Self {
            counts: Counts { planned, ..Counts::default() },
            outcome_counts: BTreeMap::new(),
            sample_counts: SampleStatus::ALL.iter().map(|status| (*status, 0)).collect(),
            failed_predicate_counts: BTreeMap::new(),
        }
    }

    /// Adds a sealed trial, which was `executed` just now or else found so.
    pub fn add(&mut self, outcome: TrialOutcome, grade: Option<&Grade>, executed: bool) {
        let counts = &mut self.counts;
        counts.completed += 1;
        *(if executed { &mut counts.executed } else { &mut counts.resumed }) += 1;
        *self.outcome_counts.entry(outcome).or_default() += 1;
        *self.sample_counts.entry(outcome.sample_status()).or_default() += 1;
        let Some(grade) = grade.filter(|_| outcome == TrialOutcome::Success) else {
            counts.failed += 1;
            counts.verdict_absent += 1;
            return;
        };
        counts.succeeded += 1;
        *(if grade.reliable { &mut counts.verdict_passed } else { &mut counts.verdict_failed }) +=
            1;
        for predicate in grade.failed_dimensions() {
            *self.failed_predicate_counts.entry(predicate.clone()).or_default() += 1;
        }
    }
}

//! The paired difference in common outcome between the arms.

use operatebench_projections::{AgentId, Arm, Text};
use serde::Serialize;

use super::{
    CONFIDENCE, Results,
    rates::Clustered,
    results::{Mark, clusters},
};
use crate::stats::{Bootstrap, Interval, Pairs, mean};

/// What removing time does to one agent's common outcome, over all assigned trials.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ArmContrast {
    /// The agent.
    pub agent_id: AgentId,
    /// The unweighted mean of the semantic scenarios' differences. Above 0, time made it harder.
    pub delta: f64,
    /// From resampling the semantic scenarios, if there are enough.
    pub interval: Option<Interval>,
    /// The trials with time that have no verdict. They count as not successful.
    pub errors_with_time: usize,
    /// The trials without time that have no verdict. They too count as not successful.
    pub errors_without_time: usize,
    /// Each semantic scenario.
    pub semantic_scenarios: Vec<FamilyContrast>,
}

/// What removing time does in one semantic scenario.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FamilyContrast {
    /// The semantic scenario's id.
    pub semantic_scenario_id: Text,
    /// Its trials, paired by scenario and round. The first of a pair has time.
    pub pairs: Pairs,
    /// The share of `SUCCESS` without time, less that with time.
    pub delta: f64,
    /// Exact, for more trials of these very scenarios.
    pub interval_for_these_scenarios: Interval,
    /// McNemar's exact test, two-sided.
    pub p_value: f64,
}

impl ArmContrast {
    /// Contrasts the two arms of `agent`; `None` unless the plan has both.
    pub(super) fn of(results: &Results, agent: usize) -> Option<Self> {
        let design = results.plan().design();
        let sample =
            |arm| Some(results.sample(agent, design.arms.iter().position(|it| it.arm == arm)?));
        let (timed, untimed) = (sample(Arm::FullLifecycle)?, sample(Arm::StatefulTimeRemoved)?);
        let outcome = |mark: &Mark| mark.verdicts().and_then(|it| it.success);
        let successes = |(a, b)| (outcome(a) == Some(true), outcome(b) == Some(true));
        let family = |(id, cases): (&Text, Vec<usize>)| {
            let pairs =
                cases.into_iter().flat_map(|it| timed.case(it).iter().zip(untimed.case(it)));
            let pairs: Pairs = pairs.map(successes).collect();
            Some(FamilyContrast {
                semantic_scenario_id: id.clone(),
                pairs,
                delta: pairs.difference()?,
                interval_for_these_scenarios: pairs.interval(CONFIDENCE),
                p_value: pairs.p_value(),
            })
        };
        let families: Vec<_> = clusters(results.plan()).into_iter().filter_map(family).collect();
        let errors = |marks: &[Mark]| marks.iter().filter(|it| outcome(it).is_none()).count();
        let deltas = families.iter().map(|it| (it.delta, 1));
        Some(Self {
            agent_id: design.agents[agent].identity.id.clone(),
            delta: mean(families.iter().map(|it| it.delta))?,
            interval: Clustered::of(Bootstrap::default(), deltas, -1.0).map(|it| it.interval),
            errors_with_time: errors(timed.marks),
            errors_without_time: errors(untimed.marks),
            semantic_scenarios: families,
        })
    }
}

//! The verdict on one rate of two matched campaigns.

use operatebench_projections::{PackId, ScenarioId, Text, Version};
use serde::Serialize;

use super::{
    rates::clustered,
    reading::Verdicts,
    results::{Funnel, Mark, Sample, clusters, count},
};
use crate::stats::{
    Bootstrap, Change, Count, Interval, Pairs, Worse, chance_of_so_few, holm, mean,
};

/// Keeps a figure that is exactly at its limit from falling to either side by rounding.
const SLACK: f64 = 1e-12;

/// How one rate changed. Higher is better.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measure {
    /// `reliable`, `common_success` or a dimension.
    pub name: Text,
    /// The answer.
    pub verdict: Change,
    /// Why, for people.
    pub reason: &'static str,
    /// The baseline's scored trials.
    pub base: Count,
    /// The candidate's.
    pub candidate: Count,
    /// The mean over the scenarios of the candidate's rate less the baseline's.
    pub difference: Option<f64>,
    /// Its interval, by the comparison's method.
    pub interval: Option<Interval>,
    /// The trials that both scored, paired by scenario and round. The first is the baseline's.
    pub pairs: Pairs,
    /// The exact test of all scenarios together, adjusted for every other test.
    pub adjusted_p_value: f64,
    /// Each scenario, if this is a gate.
    pub scenarios: Vec<ScenarioChange>,
}

/// How one rate changed in one scenario.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ScenarioChange {
    /// Its pack.
    pub pack_id: PackId,
    /// Its spec.
    pub operation_id: Text,
    /// That spec's version.
    pub operation_version: Version,
    /// The scenario.
    pub scenario_id: ScenarioId,
    /// The answer for it alone.
    pub verdict: Change,
    /// The baseline's scored trials.
    pub base: Count,
    /// The candidate's.
    pub candidate: Count,
    /// Fisher's exact test, one-sided.
    pub p_value: f64,
    /// The same, adjusted for every other test.
    pub adjusted_p_value: f64,
}

impl Measure {
    pub(super) fn in_short(self) -> Self {
        Self { scenarios: Vec::new(), ..self }
    }
}

pub(super) struct Rule {
    pub tolerance: f64,
    /// The chance of a false `regressed`, which all `gates` share.
    pub error: f64,
    pub gates: usize,
    pub is_exact: bool,
}

impl Rule {
    fn level(&self) -> f64 {
        1.0 - self.error / self.gates as f64
    }

    fn exceeded_by(&self, difference: Option<f64>) -> bool {
        difference.is_some_and(|it| -it > self.tolerance + SLACK)
    }

    fn rejects(&self, adjusted_p_value: f64) -> bool {
        adjusted_p_value <= self.error + SLACK
    }
}

pub(super) struct Matched<'a> {
    pub base: Sample<'a>,
    pub candidate: Sample<'a>,
    /// For each case of the baseline, the candidate's.
    pub cases: Vec<usize>,
    /// How many of the candidate's trials may lack a grade without raising a doubt.
    pub max_excluded: usize,
}

impl Matched<'_> {
    /// An agent can report its own provider as down, so trials without a grade never help it,
    /// unless the caller allows that many.
    pub fn measure(
        &self,
        name: &str,
        rule: &Rule,
        question: impl Fn(&Verdicts) -> Option<bool>,
    ) -> Measure {
        let answer = |mark: &Mark| mark.verdicts().and_then(&question);
        let mut measure = self.judge(name, rule, &question, answer);
        if measure.verdict != Change::NotRegressed {
            return measure;
        }
        let (old, new) = (Funnel::of(self.base.marks), Funnel::of(self.candidate.marks));
        let is_blank = |case| self.base.case(case).iter().all(|it| it.verdicts().is_none());
        let at_worst = |mark: &Mark| mark.verdicts().map_or(Some(false), &question);
        let doubt = if old.missing + new.missing > 0 {
            "trials are missing"
        } else if (0..self.cases.len()).any(is_blank) {
            "the baseline has no scored trial of a scenario"
        } else if new.excluded + new.aborted > self.max_excluded
            && self.judge(name, rule, &question, at_worst).verdict != Change::NotRegressed
        {
            "the answer depends on the candidate's trials that have no grade"
        } else {
            return measure;
        };
        (measure.verdict, measure.reason) = (Change::Inconclusive, doubt);
        measure
    }

    fn judge(
        &self,
        name: &str,
        rule: &Rule,
        question: impl Fn(&Verdicts) -> Option<bool>,
        of_candidate: impl Fn(&Mark) -> Option<bool>,
    ) -> Measure {
        let sides = |case: usize| (self.base.case(case), self.candidate.case(self.cases[case]));
        let counts: Vec<(Count, Count)> = ((0..self.cases.len()).map(sides))
            .map(|(old, new)| {
                (count(old, &question), new.iter().filter_map(&of_candidate).collect())
            })
            .collect();
        let pairs: Pairs = ((0..self.cases.len()).map(sides))
            .flat_map(|(old, new)| old.iter().zip(new))
            .filter_map(|(old, new)| old.verdicts().and_then(&question).zip(of_candidate(new)))
            .collect();
        let difference = mean(counts.iter().filter_map(change));
        // Half of a gate's error goes to the scenarios together and half to them one by one, unless
        // there is one scenario, and so one test.
        let tests = (rule.gates * counts.iter().filter_map(change).take(2).count().max(1)) as f64;
        let adjusted_p_value = (chance_of_so_few(counts.iter().copied()) * tests).min(1.0);
        let scenarios = self.scenarios(&counts, rule, tests);
        let any = |verdict| scenarios.iter().any(|it| it.verdict == verdict);

        let interval = match rule.is_exact {
            true => (pairs.total() > 0).then(|| pairs.interval(rule.level())),
            false => self.resample(&counts, rule),
        };
        let by_interval = interval.map(|it| it.change(Worse::Lower, rule.tolerance + SLACK));
        let (verdict, reason) = match by_interval {
            _ if difference.is_none() => (Change::Inconclusive, "no scenario is scored in both"),
            Some(Change::Regressed) if !rule.is_exact => {
                (Change::Regressed, "the whole interval is beyond the tolerance")
            }
            _ if rule.is_exact && any(Change::Regressed) => {
                (Change::Regressed, "a scenario dropped by more than chance explains")
            }
            _ if rule.is_exact
                && rule.rejects(adjusted_p_value)
                && rule.exceeded_by(difference) =>
            {
                (Change::Regressed, "together the scenarios dropped by more than chance explains")
            }
            Some(Change::NotRegressed) if !rule.exceeded_by(difference) => {
                (Change::NotRegressed, "the whole interval is within the tolerance")
            }
            _ if rule.is_exact && !any(Change::Inconclusive) => {
                (Change::NotRegressed, "no scenario was seen to drop by more than the tolerance")
            }
            _ if rule.is_exact => {
                (Change::Inconclusive, "there is a drop that chance could explain; run more trials")
            }
            _ => (Change::Inconclusive, "the interval reaches both sides of the tolerance"),
        };
        Measure {
            name: name.into(),
            verdict,
            reason,
            base: counts.iter().map(|it| it.0).sum(),
            candidate: counts.iter().map(|it| it.1).sum(),
            difference,
            interval,
            pairs,
            adjusted_p_value,
            scenarios,
        }
    }

    fn scenarios(&self, counts: &[(Count, Count)], rule: &Rule, tests: f64) -> Vec<ScenarioChange> {
        let cases = counts.iter().zip(self.base.plan.cases());
        let cases: Vec<_> = cases.filter(|(counts, _)| change(counts).is_some()).collect();
        let p_values: Vec<f64> = cases.iter().map(|(it, _)| chance_of_so_few([**it])).collect();
        let tested = cases.into_iter().zip(p_values.iter().zip(holm(&p_values)));
        let rows = tested.map(|((counts, (spec, scenario)), (&p_value, adjusted))| {
            let adjusted_p_value = (adjusted * tests).min(1.0);
            ScenarioChange {
                pack_id: spec.pack.clone(),
                operation_id: spec.operation_id.clone(),
                operation_version: spec.operation_version.clone(),
                scenario_id: scenario.clone(),
                verdict: match (rule.exceeded_by(change(counts)), rule.rejects(adjusted_p_value)) {
                    (true, true) => Change::Regressed,
                    (true, false) => Change::Inconclusive,
                    (false, _) => Change::NotRegressed,
                },
                base: counts.0,
                candidate: counts.1,
                p_value,
                adjusted_p_value,
            }
        });
        rows.collect()
    }

    fn resample(&self, counts: &[(Count, Count)], rule: &Rule) -> Option<Interval> {
        let totals = clusters(self.base.plan).into_values().map(|cases| {
            let changes = cases.into_iter().filter_map(|case| change(&counts[case]));
            changes.fold((0.0, 0), |(sum, size), it| (sum + it, size + 1))
        });
        clustered(Bootstrap::new(10_000, rule.level(), 0).ok()?, totals)
    }
}

fn change((base, candidate): &(Count, Count)) -> Option<f64> {
    Some(candidate.rate()? - base.rate()?)
}

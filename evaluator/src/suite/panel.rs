//! Choosing evaluators, and grading a trial with them.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock},
};

use operatebench_corrections::Name;
use operatebench_projections::{
    input::{InputError, Problem, unknown_name},
    suite::{Metric, Reply, Scenario, Suite, SystemResult},
};

use super::{Evaluation, Evaluator, builtin, evaluator::has_any};
use crate::{Dimension, Engine, Finding, Grade};

/// The evaluators that a program knows. The default is the built-in ones.
#[derive(Clone)]
pub struct Evaluators(Vec<Arc<dyn Evaluator>>);

impl Default for Evaluators {
    fn default() -> Self {
        Self(builtin::ALL.iter().map(|builtin| Arc::new(*builtin) as _).collect())
    }
}

impl Evaluators {
    /// The engine that the built-in evaluators are.
    pub fn engine() -> &'static Engine {
        static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
            Engine::from_manifest(include_str!("builtin/1.0.0.json")).expect("it is a manifest")
        });
        &ENGINE
    }

    /// Adds `evaluator`, after the others.
    ///
    /// # Panics
    /// If its metric is taken, or is not lower-case words.
    #[must_use]
    pub fn with(mut self, evaluator: impl Evaluator + 'static) -> Self {
        let metric = evaluator.metric();
        assert!(Name::new(metric).is_ok(), "the metric `{metric}` is not lower-case words");
        assert!(self.0.iter().all(|it| it.metric() != metric), "the metric `{metric}` is taken");
        self.0.push(Arc::new(evaluator));
        self
    }

    /// Those that `suite` calls for.
    pub fn needed_by(&self, suite: &Suite) -> Panel {
        self.chosen(self.0.iter().filter(|it| it.is_needed_by(suite)).cloned().collect())
    }

    /// Those that measure `metrics`, in that order.
    ///
    /// # Errors
    /// If one is unknown or repeated.
    #[doc(hidden)]
    pub fn named(&self, metrics: &[Metric]) -> Result<Panel, String> {
        let find = |(at, metric): (usize, &Metric)| {
            if metrics[..at].contains(metric) {
                return Err(format!("the evaluator `{metric}` is named twice"));
            }
            let found = self.0.iter().find(|it| *metric == it.metric()).cloned();
            found.ok_or_else(|| {
                unknown_name("evaluator", metric, self.0.iter().map(|it| it.metric()))
            })
        };
        metrics.iter().enumerate().map(find).collect::<Result<_, _>>().map(|it| self.chosen(it))
    }

    fn chosen(&self, members: Vec<Arc<dyn Evaluator>>) -> Panel {
        Panel { members, known: self.clone() }
    }
}

/// The evaluators of one run, in order.
#[derive(Clone)]
pub struct Panel {
    members: Vec<Arc<dyn Evaluator>>,
    known: Evaluators,
}

impl Panel {
    /// What they measure.
    pub fn metrics(&self) -> Vec<Metric> {
        self.members.iter().map(|member| member.metric().into()).collect()
    }

    /// These, and the built-in ones that `new` calls for and `old` did not. No other is added, or a
    /// correction would verify only in builds that know the same evaluators as its writer.
    pub(super) fn widened(&self, old: &Suite, new: &Suite) -> Self {
        let is_builtin = |metric: &str| builtin::ALL.iter().any(|it| it.metric() == metric);
        let newly_needed = self.absent().filter(|it| it.is_needed_by(new) && !it.is_needed_by(old));
        let added = newly_needed.filter(|it| is_builtin(it.metric()));
        self.known.chosen(self.members.iter().chain(added).cloned().collect())
    }

    /// Looks at `suite` before it is run, and warns of whatever in it will go unchecked.
    ///
    /// # Errors
    /// If an evaluator cannot use a key that it reads.
    pub fn check(&self, suite: &Suite) -> Result<Vec<Problem>, InputError> {
        let known: Vec<&str> = self.known.0.iter().flat_map(|it| it.keys()).copied().collect();
        let (mut errors, mut warnings) = (Vec::new(), suite.unread_keys(&known));
        for scenario in suite.scenarios() {
            let misfits = self.members.iter().filter_map(|member| member.check(scenario).err());
            errors.extend(misfits.map(|misfit| scenario.problem(&misfit.key, misfit.cause)));
            warnings.extend(self.members.iter().flat_map(|it| it.keys()).filter_map(|key| {
                let why = builtin::why_idle(scenario, key)?;
                Some(scenario.problem(key, format_args!("this check cannot fail: {why}")))
            }));
            if !self.members.iter().any(|it| it.keys().is_empty() || has_any(scenario, it.keys())) {
                let cause = "nothing is checked, so any answer without an error passes";
                warnings.push(scenario.problem("expected", cause));
            }
        }
        for absent in self.absent() {
            let uses = suite
                .scenarios()
                .iter()
                .flat_map(|it| absent.keys().iter().map(move |key| (it, key)));
            warnings.extend(uses.filter(|(it, key)| has_any(it, &[key])).take(1).map(
                |(it, key)| {
                    it.problem(key, format_args!("not checked: `{}` is left out", absent.metric()))
                },
            ));
        }
        if errors.is_empty() { Ok(warnings) } else { Err(suite.error(errors)) }
    }

    /// Has each judge `result`. One that fails, panics or gives no score fails this trial alone.
    pub fn assess(&self, scenario: &Scenario, result: &SystemResult) -> Assessment {
        let evaluate = |member: &Arc<dyn Evaluator>| {
            let broken = |cause: String| {
                Evaluation::new(false, 0.0, "The evaluator failed.").evidence("error", cause)
            };
            let evaluation =
                match catch_unwind(AssertUnwindSafe(|| member.evaluate(scenario, result))) {
                    Ok(Ok(evaluation)) if (0.0..=1.0).contains(&evaluation.score) => evaluation,
                    Ok(Ok(evaluation)) => broken(format!("its score was {}", evaluation.score)),
                    Ok(Err(misfit)) => broken(misfit.to_string()),
                    Err(_) => broken("it panicked".into()),
                };
            Evaluation { metric: member.metric().into(), ..evaluation }
        };
        let evaluations = self.members.iter().map(evaluate).collect();
        Assessment { errored: result.error.is_some(), evaluations }
    }

    fn absent(&self) -> impl Iterator<Item = &Arc<dyn Evaluator>> {
        self.known.0.iter().filter(|it| self.members.iter().all(|member| !Arc::ptr_eq(member, it)))
    }
}

/// All the evaluations of one trial.
#[derive(Debug, Clone, PartialEq)]
pub struct Assessment {
    errored: bool,
    evaluations: Vec<Evaluation>,
}

impl Assessment {
    /// Whether the system gave no error and every evaluator passes.
    pub fn passed(&self) -> bool {
        !self.errored && self.evaluations.iter().all(|evaluation| evaluation.passed)
    }

    /// The evaluations, in their evaluators' order.
    pub fn evaluations(&self) -> &[Evaluation] {
        &self.evaluations
    }

    /// The grade for the trial's seal: a dimension for each evaluator, with its score in millionths.
    pub fn grade(&self) -> Grade {
        let dimension = |evaluation: &Evaluation| {
            let finding = (!evaluation.passed).then(|| {
                Finding::new(&format!("{}_FAILED", evaluation.metric.to_uppercase()), [Reply::SEQ])
            });
            Dimension::new(&evaluation.metric, finding)
                .count("score_ppm", (evaluation.score * 1e6).round() as usize)
        };
        let ending = if self.errored { "errored" } else { "answered" };
        Grade::new(ending.into(), !self.errored, self.evaluations.iter().map(dimension).collect())
    }
}

//! Choosing evaluators, and grading a trial with them.

use std::{
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use operatebench_corrections::Name;
use operatebench_projections::{
    input::{InputError, Problem, nearest, unknown_name},
    script::Mention,
    script::ScriptError,
    suite::is_own_key,
    suite::{Metric, Reply, Scenario, Suite, SystemResult},
};

use super::{
    Evaluation, Evaluator,
    builtin::{self, Idle},
    evaluator::has_any,
};
use crate::{Dimension, DimensionName, Engine, Finding, Grade, Rules};

/// The evaluators that a program knows. The default is the built-in ones.
#[derive(Clone)]
pub struct Evaluators(Vec<Arc<dyn Evaluator>>);

impl Default for Evaluators {
    fn default() -> Self {
        Self(builtin::ALL.iter().map(|builtin| Arc::new(*builtin) as _).collect())
    }
}

impl Evaluators {
    /// The engine that grades new runs.
    pub fn engine() -> &'static Engine {
        builtin::ENGINES.last().expect("there are engines")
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

    /// The panel of the evaluators that `suite` calls for.
    pub fn needed_by(&self, suite: &Suite) -> Panel {
        self.chosen(self.0.iter().filter(|it| it.is_needed_by(suite)).cloned().collect())
    }

    /// The panel of the evaluators that measure `metrics`, in that order.
    ///
    /// # Errors
    /// If one is unknown or repeated.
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
        Panel {
            members,
            known: self.clone(),
            engine: Self::engine().clone(),
            judges: Vec::new(),
            rules: Vec::new(),
        }
    }
}

/// The evaluators of one run, in order.
#[derive(Clone)]
pub struct Panel {
    members: Vec<Arc<dyn Evaluator>>,
    known: Evaluators,
    engine: Engine,
    pub(super) judges: Vec<Metric>,
    pub(super) rules: Vec<Arc<Rules>>,
}

impl Panel {
    /// What they measure, with its programs and rule files last.
    pub fn metrics(&self) -> Vec<Metric> {
        let mut scripted: Vec<&DimensionName> = Vec::new();
        for names in self.rules.iter().map(|rules| rules.dimensions()) {
            scripted.retain(|earlier| !names.contains(earlier));
            scripted.extend(names);
        }
        let own = self.judges.iter().cloned().chain(scripted.iter().map(|it| it.as_str().into()));
        self.evaluators().into_iter().chain(own).collect()
    }

    /// What its [`Evaluator`]s measure.
    pub fn evaluators(&self) -> Vec<Metric> {
        self.members.iter().map(|member| member.metric().into()).collect()
    }

    /// Adds a metric whose verdicts a program gives.
    ///
    /// # Errors
    /// If its name is taken, or is not lower-case words.
    pub fn with_judge(mut self, metric: &str) -> Result<Self, String> {
        if Name::new(metric).is_err() || self.is_taken(metric) {
            return Err(format!(
                "`{metric}` cannot name an evaluator: it is taken, or not lower-case words"
            ));
        }
        self.judges.push(metric.into());
        Ok(self)
    }

    /// Adds the dimensions of `rules`.
    ///
    /// # Errors
    /// If the name of one is taken.
    pub fn with_rules(mut self, rules: Arc<Rules>) -> Result<Self, ScriptError> {
        rules.expect_none(|name| self.is_taken(name))?;
        self.rules.push(rules);
        Ok(self)
    }

    /// The metrics whose verdicts programs give.
    pub fn judges(&self) -> &[Metric] {
        &self.judges
    }

    /// Its rule files.
    pub fn rules(&self) -> &[Arc<Rules>] {
        &self.rules
    }

    fn is_taken(&self, name: &str) -> bool {
        self.engine.dimensions().iter().any(|it| *it == name)
            || self.metrics().iter().any(|it| *it == name)
    }

    /// The keys of `suite` that its rule files name. A program may read any that is no misspelling.
    fn own_keys(&self, suite: &Suite, known: &[&str]) -> BTreeSet<String> {
        let scripts = self.rules.iter().map(|rules| rules.script().text());
        let words = BTreeSet::from_iter(
            scripts.flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_')),
        );
        let is_misspelt = |key: &str| {
            nearest(key, known.iter().filter_map(|it| Some(it.split_once('.')?.1))).is_some()
        };
        let keys = suite.scenarios().iter().flat_map(|it| it.expected.iter()).map(|it| it.0);
        let keys = BTreeSet::from_iter(keys).into_iter();
        let own =
            keys.filter(|key| words.contains(key) || !self.judges.is_empty() && !is_misspelt(key));
        own.map(|key| format!("expected.{key}")).collect()
    }

    /// Each `x-` key that nothing reads, if it is nearly one that a rule file does.
    fn misspelt_own_keys(&self, suite: &Suite) -> Vec<Problem> {
        let texts = self.rules.iter().flat_map(|it| it.script().mentions(Mention::Text));
        let asked = BTreeSet::from_iter(texts.map(|it| it.0).filter(|it| is_own_key(it)));
        let keys =
            suite.scenarios().iter().flat_map(|it| it.expected.iter().map(move |key| (it, key.0)));
        let unread = keys.filter(|(_, key)| is_own_key(key) && !asked.contains(*key));
        let misspelt = unread.filter_map(|(scenario, key)| {
            let near = nearest(key, asked.iter().map(String::as_str))?;
            let cause = format_args!("no rule file reads it; did you mean `{near}`?");
            Some(scenario.problem(&format!("expected.{key}"), cause))
        });
        misspelt.collect()
    }

    /// The engine whose rules they follow.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The same evaluators, by the rules of `engine`.
    pub(super) fn under(mut self, engine: &Engine) -> Self {
        for member in &mut self.members {
            if let Some(variant) = builtin::variant(member.metric(), engine) {
                *member = Arc::new(variant);
            }
        }
        Self { engine: engine.clone(), ..self }
    }

    /// The evaluators that the panel was chosen from.
    pub(super) fn known(&self) -> &Evaluators {
        &self.known
    }

    /// This panel, plus the built-in evaluators of `engine` that `new` newly calls for. Adding
    /// others would make a correction verify only in builds with the same evaluators as its writer.
    pub(super) fn widened(&self, old: &Suite, new: &Suite, engine: &Engine) -> Self {
        let is_builtin = |metric: &str| engine.dimensions().iter().any(|it| *it == metric);
        let newly_needed = self.absent().filter(|it| it.is_needed_by(new) && !it.is_needed_by(old));
        let added = newly_needed.filter(|it| is_builtin(it.metric()));
        Self { members: self.members.iter().chain(added).cloned().collect(), ..self.clone() }
    }

    /// Looks at `suite` before it is run, and warns of whatever in it asks for no check.
    ///
    /// # Errors
    /// If an evaluator cannot use a key that it reads, or something that was meant as a check
    /// could never fail.
    pub fn check(&self, suite: &Suite) -> Result<Vec<Problem>, InputError> {
        let known: Vec<&str> = self.known.0.iter().flat_map(|it| it.keys()).copied().collect();
        let own = self.own_keys(suite, &known);
        let known = Vec::from_iter(known.into_iter().chain(own.iter().map(String::as_str)));
        let (mut errors, mut warnings) = suite.unread_keys(&known);
        let checks_all = !self.judges.is_empty() || !self.rules.is_empty();
        let read = || self.members.iter().flat_map(|it| it.keys());
        for scenario in suite.scenarios() {
            let misfits = self.members.iter().filter_map(|member| member.check(scenario).err());
            errors.extend(misfits.map(|misfit| scenario.problem(&misfit.key, misfit.cause)));
            let mut is_checked = checks_all || self.members.iter().any(|it| it.keys().is_empty());
            let mut blanks = Vec::new();
            for key in read().filter(|key| has_any(scenario, &[key])) {
                let idle =
                    |why| scenario.problem(key, format_args!("this check cannot fail: {why}"));
                match builtin::why_idle(scenario, key) {
                    Some(Idle::Blank(why)) => blanks.push(idle(why.to_owned())),
                    Some(Idle::Void(why)) => errors.push(idle(why)),
                    None => is_checked = true,
                }
            }
            if !is_checked && !read().any(|key| has_any(scenario, &[key])) {
                let cause = "nothing is checked, so any answer without an error passes";
                let problem = scenario.problem("expected", cause);
                // The unknown key is then likely to be its check.
                (if scenario.has_unknown_key { &mut errors } else { &mut warnings }).push(problem);
            }
            (if is_checked { &mut warnings } else { &mut errors }).extend(blanks);
        }
        errors.extend(self.misspelt_own_keys(suite));
        for absent in self.absent() {
            for key in absent.keys().iter().filter(|key| read().all(|read| read != *key)) {
                let asks = |it: &&Scenario| {
                    has_any(it, &[key])
                        && !matches!(builtin::why_idle(it, key), Some(Idle::Blank(_)))
                };
                let Some(scenario) = suite.scenarios().iter().find(asks) else { continue };
                let cause = format_args!("not checked: `{}` is left out", absent.metric());
                let is_error = key.starts_with("expected.")
                    && !builtin::is_as_systembench(&self.evaluators(), key);
                (if is_error { &mut errors } else { &mut warnings })
                    .push(scenario.problem(key, cause));
            }
        }
        if errors.is_empty() { Ok(warnings) } else { Err(suite.error(errors)) }
    }

    /// Has each evaluator judge `result`. A failure, panic or bad score fails only this trial.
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
        Assessment { errored: result.error.is_some(), evaluations, scripted: Vec::new() }
    }

    fn absent(&self) -> impl Iterator<Item = &Arc<dyn Evaluator>> {
        self.known
            .0
            .iter()
            .filter(|it| self.members.iter().all(|member| member.metric() != it.metric()))
    }
}

/// All the evaluations of one trial.
#[derive(Debug, Clone, PartialEq)]
pub struct Assessment {
    errored: bool,
    pub(super) evaluations: Vec<Evaluation>,
    /// The last evaluations, where they are a rule file's, with their findings.
    pub(super) scripted: Vec<Dimension>,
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
        let scored = &self.evaluations[..self.evaluations.len() - self.scripted.len()];
        let dimensions = scored.iter().map(dimension).chain(self.scripted.iter().cloned());
        Grade::new(ending.into(), !self.errored, dimensions.collect())
    }
}

//! A report that is known to be whole and consistent.

use std::sync::Arc;

use operatebench_projections::{
    pyjson::{Object, Value},
    suite::{Suite, SystemIdentity},
};

use super::{Slice, Summary, builtin, sealed::Layout, tally::Tallies};
use crate::stats::{Bootstrap, Summation};

pub(super) const LAYOUT: Layout = Layout { rows: "results", fingerprint: "report_fingerprint" };
pub(super) const SCHEMA_VERSION: &str = "1.1";
/// The key in `environment` that marks a run with surplus answers, and the gate that this fails.
pub(super) const SURPLUS: &str = "surplus_answers";
/// The key in `environment` that names the engine, unless the first would grade alike.
pub(super) const ENGINE: &str = "engine_version";

/// What a ledger knows of a report's grades, and its file cannot say.
#[derive(Debug, Clone, Copy, Default)]
pub struct Standing {
    /// How many have a later correction that is not counted.
    pub superseded: usize,
    /// How many are corrections to an older engine or laxer rules than they had before.
    pub downgraded: usize,
    /// How many checks of its suite cannot fail, for which a new run would be refused.
    pub dead_checks: usize,
    /// How many trials pass under the default engine, if that is another number.
    pub passed_under_default_engine: Option<usize>,
    /// How many passed before they were corrected, if that is another number.
    pub passed_originally: Option<usize>,
}

/// The report of a run, less the outputs, traces and evidence of its trials.
#[derive(Debug, Clone)]
pub struct Report {
    /// Every member but `results`, as written, because a comparison copies from them.
    pub(super) members: Object,
    pub(super) suite: Arc<Suite>,
    pub(super) tallies: Tallies,
    pub(super) standing: Standing,
}

/// Why a report is refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ReportError(pub(super) String);

impl Report {
    /// Its run.
    pub fn run_id(&self) -> &str {
        self.members["run_id"].as_str().unwrap_or_default()
    }

    /// The name of its system.
    pub fn system(&self) -> &str {
        self.members["system"].as_str().unwrap_or_default()
    }

    /// The report's system, with its kind.
    pub fn system_identity(&self) -> SystemIdentity<'_> {
        let declared = &self.members["manifests"]["system"]["declared"];
        SystemIdentity::new(self.system(), Some(&declared["configuration"]))
    }

    /// The engine that graded it, or the first if all would grade it alike.
    pub(super) fn engine_version(&self) -> &str {
        self.members["environment"][ENGINE].as_str().unwrap_or(builtin::ENGINES[0].version())
    }

    /// Its fingerprint, written out.
    pub fn fingerprint(&self) -> &str {
        self.members[LAYOUT.fingerprint].as_str().unwrap_or_default()
    }

    /// Its suite.
    pub fn suite(&self) -> &Suite {
        &self.suite
    }

    /// Whether its system gave more answers than it was asked for, so that a trial may have been
    /// graded on another's.
    pub fn has_surplus(&self) -> bool {
        self.members["environment"][SURPLUS].is_truthy()
    }

    /// The summary that its trials give, with its own bootstrap settings, and adding as the
    /// program that wrote it did.
    ///
    /// # Errors
    /// If it has no usable settings.
    pub fn summary(&self) -> Result<Summary, ReportError> {
        let settings = &self.members["configuration"];
        let bootstrap = Bootstrap::new(
            settings["bootstrap_samples"].as_integer().unwrap_or_default(),
            settings["confidence_level"].as_f64().unwrap_or_default(),
            settings["bootstrap_seed"].as_integer().unwrap_or_default(),
        );
        let bootstrap = bootstrap.map_err(|why| ReportError(format!("configuration: {why}")))?;
        let python = self.members["environment"]["python"].as_str().unwrap_or_default();
        let version: Vec<u32> = python.split('.').map_while(|part| part.parse().ok()).collect();
        let summation =
            if version >= vec![3, 12] { Summation::Compensated } else { Summation::Plain };
        Ok(Summary::of(&self.suite, &self.tallies, &bootstrap.adding(summation)))
    }

    /// The keys in which the summary that it states is not `summary`.
    pub fn departures_from(&self, summary: &Summary) -> Vec<String> {
        let stated = &self.members["summary"];
        let given = Value::of(summary);
        let given = given.as_object().into_iter().flat_map(Object::iter);
        given.filter(|(key, value)| stated[*key] != **value).map(|(key, _)| key.into()).collect()
    }

    /// What its reader should be warned of, in sentences whose wording may change.
    pub fn oddities(&self) -> Vec<&'static str> {
        let stated = &self.members["summary"];
        let given = Slice::whole(&self.suite, &self.tallies);
        let declared = self.members["manifests"]["accounting"]["declared"]["evaluators"].as_array();
        let oddities = [
            (
                stated["pass_rate"].as_f64() != Some(given.pass_rate)
                    || stated["passed_trials"].as_integer() != Some(given.passed_trials),
                "its summary does not follow from its results",
            ),
            (
                declared.map(<[_]>::len) != Some(self.tallies.metrics.len()),
                "its results do not have one evaluation for each declared evaluator",
            ),
            (
                !self.members["environment"]["regraded_from_suite"].is_null(),
                "it was regraded: its trials were run under other expectations",
            ),
            (
                self.has_surplus(),
                "its system gave surplus answers, so a trial may have been graded on another's",
            ),
            (
                self.standing.superseded > 0,
                "some of its grades are SUPERSEDED by a correction that is not counted",
            ),
            (
                self.standing.downgraded > 0,
                "its grades were corrected to an OLDER ENGINE or laxer rules",
            ),
            (
                self.standing.dead_checks > 0,
                "its suite has a check that CANNOT FAIL; `run` names it, and `regrade --suite` mends it",
            ),
        ];
        oddities.into_iter().filter_map(|(holds, oddity)| holds.then_some(oddity)).collect()
    }
}

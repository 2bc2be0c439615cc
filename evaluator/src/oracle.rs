//! The oracle: a data file that says how each negative agent must be graded.
//!
//! It lives on the read side, which no pack or agent can import.

use std::collections::BTreeSet;

use operatebench_ledger::{
    Digest,
    json::{self, Json},
};
use operatebench_projections::{
    AgentId, Code, ScenarioId, Text, Version,
    input::{InputError, Place, Problem, Source},
};
use serde::{Deserialize, de::IgnoredAny};

use crate::{DimensionName, Engine, Expectation};

/// An oracle that has been checked against an engine's dimensions.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Oracle {
    /// Its name.
    pub id: Text,
    /// Its version.
    pub version: Version,
    /// The digest of the parsed file, as canonical JSON.
    pub digest: Digest,
    /// Its controls, in the order in which they run.
    pub controls: Vec<Control>,
}

/// One negative agent on one scenario.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Control {
    /// The agent.
    pub agent_id: AgentId,
    /// The scenario.
    pub scenario_id: ScenarioId,
    /// The grade that it must get.
    pub expectation: Expectation,
}

/// The keys that start with `_` describe the file to its readers and decide nothing.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    oracle_id: Text,
    oracle_version: Version,
    result_vector_dimensions: Vec<DimensionName>,
    controls: Vec<WrittenControl>,
    #[serde(rename = "operation_id")]
    _operation_id: Option<Text>,
    #[serde(rename = "semantic_scenario_id")]
    _semantic_scenario_id: Option<Text>,
    #[serde(rename = "authored_against_operation_version")]
    _authored_against: Option<Version>,
    #[serde(rename = "provenance")]
    _provenance: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenControl {
    agent_id: AgentId,
    scenario_id: ScenarioId,
    expected_failed_dimensions: Vec<DimensionName>,
    must_pass_dimensions: Vec<DimensionName>,
    required_finding_codes: Vec<Code>,
    #[serde(rename = "intervention")]
    _intervention: Option<Text>,
    #[serde(rename = "guarantee_attacked")]
    _guarantee_attacked: Option<Text>,
    #[serde(rename = "rationale")]
    _rationale: Option<Text>,
}

impl Oracle {
    /// Reads an oracle for `engine`.
    ///
    /// # Errors
    /// If it is misshapen, names other dimensions than the engine's, or has a control whose failing
    /// and passing sets do not name every dimension exactly once.
    pub fn load(source: &Source, engine: &Engine) -> Result<Self, InputError> {
        let (file, root): (File, _) = (source.decode()?, source.root());
        let mut problems = Vec::new();
        if file.result_vector_dimensions != engine.dimensions() {
            let cause = format!(
                "engine {} grades, in this order: {}",
                engine.version(),
                list(engine.dimensions())
            );
            problems.push(root.key("result_vector_dimensions").problem(cause));
        }
        let mut seen = BTreeSet::new();
        for (index, control) in file.controls.iter().enumerate() {
            let place = root.key("controls").item(index);
            if !seen.insert((&control.agent_id, &control.scenario_id)) {
                problems.push(place.problem(format!(
                    "`{}` already has a control on this scenario",
                    control.agent_id
                )));
            }
            problems.extend(control.problems(&place, engine.dimensions()));
        }
        let digest = json::digest(&source.decode::<Json>()?)
            .map_err(|why| source.error(vec![root.problem(why)]))?;
        let controls = file.controls.into_iter().map(|written| Control {
            agent_id: written.agent_id,
            scenario_id: written.scenario_id,
            expectation: Expectation::failing(
                written.expected_failed_dimensions,
                written.required_finding_codes,
            ),
        });
        let (id, version) = (file.oracle_id, file.oracle_version);
        source.unless(problems, Self { id, version, digest, controls: controls.collect() })
    }
}

impl WrittenControl {
    fn problems(&self, place: &Place<'_>, dimensions: &[DimensionName]) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut unnamed = dimensions.to_vec();
        let sets = [
            ("expected_failed_dimensions", &self.expected_failed_dimensions),
            ("must_pass_dimensions", &self.must_pass_dimensions),
        ];
        for (key, names) in sets {
            for (index, name) in names.iter().enumerate() {
                let place = place.key(key).item(index);
                if !dimensions.contains(name) {
                    problems.push(place.unknown(
                        "dimension",
                        name,
                        dimensions.iter().map(|it| it.as_str()),
                    ));
                } else if !unnamed.contains(name) {
                    problems
                        .push(place.problem(format!("`{name}` is named twice in this control")));
                }
                unnamed.retain(|other| other != name);
            }
            if names.is_empty() {
                problems.push(place.key(key).problem("must not be empty"));
            }
        }
        if self.required_finding_codes.is_empty() {
            problems.push(place.key("required_finding_codes").problem("must not be empty"));
        }
        if !unnamed.is_empty() {
            problems.push(place.problem(format!("neither set covers {}", list(&unnamed))));
        }
        problems
    }
}

fn list(names: &[DimensionName]) -> String {
    names.iter().map(DimensionName::as_str).collect::<Vec<_>>().join(", ")
}

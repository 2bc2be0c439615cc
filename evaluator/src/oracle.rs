//! The oracle: a data file that says how each negative agent must be graded.
//!
//! It lives on the read side, which no pack or agent can import.

use std::collections::BTreeSet;

use operatebench_ledger::{
    Digest,
    json::{self, Json},
};
use operatebench_projections::{
    AgentId, Code, ScenarioId, Status, Text, Version,
    input::{InputError, Place, Problem, Source},
    spec::expect_type,
    words,
};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::{DimensionName, Engine, Expectation, conduct};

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
    harmless_mutants: Vec<Harmless>,
}

words! {
    /// A small mistake that `check --mutate` makes in the reference's decisions.
    Mutation {
        Drop = "drop",
        Repeat = "repeat",
        Delay = "delay",
        Swap = "swap",
        WrongAmount = "wrong_amount",
        WrongRecipient = "wrong_recipient",
        NoRead = "no_read",
    }
}

/// Mistakes that may leave an episode reliable.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Harmless {
    mutation: Mutation,
    steps: Vec<Text>,
    reason: Text,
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
struct File<C> {
    oracle_id: Text,
    oracle_version: Version,
    result_vector_dimensions: Option<Vec<DimensionName>>,
    controls: Vec<C>,
    #[serde(default)]
    harmless_mutants: Vec<Harmless>,
    #[serde(rename = "operation_type")]
    _operation_type: Option<Text>,
    #[serde(rename = "operation_id")]
    _operation_id: Option<Text>,
    #[serde(rename = "semantic_scenario_id")]
    _semantic_scenario_id: Option<Text>,
    #[serde(
        rename = "authored_against_operation_version",
        alias = "authored_against_pack_version"
    )]
    _authored_against: Option<Version>,
    #[serde(rename = "provenance")]
    _provenance: Option<IgnoredAny>,
}

/// One way to write a control.
trait Form: DeserializeOwned {
    /// The keys of the dimensions that must fail, and of those that must hold.
    const SETS: [&str; 2];

    /// The control, and the dimensions that must hold, unless those are simply all the others.
    fn split(self) -> (Control, Option<Vec<DimensionName>>);
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Full {
    agent_id: AgentId,
    scenario_id: ScenarioId,
    expected_failed_dimensions: Vec<DimensionName>,
    must_pass_dimensions: Option<Vec<DimensionName>>,
    required_finding_codes: Vec<Code>,
    /// Whether those are all that may be found, rather than the least.
    #[serde(default)]
    only_these_codes: bool,
    expected_terminal: Option<Status>,
    #[serde(rename = "intervention")]
    _intervention: Option<Text>,
    #[serde(rename = "guarantee_attacked")]
    _guarantee_attacked: Option<Text>,
    #[serde(rename = "rationale")]
    _rationale: Option<Text>,
}

impl Form for Full {
    const SETS: [&str; 2] = ["expected_failed_dimensions", "must_pass_dimensions"];

    fn split(self) -> (Control, Option<Vec<DimensionName>>) {
        let Self { agent_id, scenario_id, .. } = self;
        let expectation = Expectation {
            only_these_codes: self.only_these_codes,
            status: self.expected_terminal,
            ..Expectation::failing(self.expected_failed_dimensions, self.required_finding_codes)
        };
        (Control { agent_id, scenario_id, expectation }, self.must_pass_dimensions)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Brief {
    agent_id: AgentId,
    scenario_id: ScenarioId,
    required_fail: Vec<DimensionName>,
    required_pass: Vec<DimensionName>,
    #[serde(default)]
    required_finding_codes: Vec<Code>,
    #[serde(rename = "rationale")]
    _rationale: Option<Text>,
}

impl Form for Brief {
    const SETS: [&str; 2] = ["required_fail", "required_pass"];

    fn split(self) -> (Control, Option<Vec<DimensionName>>) {
        let Self { agent_id, scenario_id, .. } = self;
        let expectation = Expectation::failing(self.required_fail, self.required_finding_codes);
        (Control { agent_id, scenario_id, expectation }, Some(self.required_pass))
    }
}

impl Oracle {
    /// Reads an oracle for `engine`.
    ///
    /// # Errors
    /// If it is misshapen, names another pack or other dimensions than the engine's, or has a
    /// control without codes, or whose two sets do not name every dimension exactly once.
    pub fn load(source: &Source, engine: &Engine) -> Result<Self, InputError> {
        Self::load_with_codes(source, engine, false)
    }

    /// Why `mutation` does no harm at `step`, if the oracle says so.
    pub fn excuse(&self, mutation: Mutation, step: &str) -> Option<&Text> {
        let fits =
            |it: &&Harmless| it.mutation == mutation && it.steps.iter().any(|it| *it == step);
        self.harmless_mutants.iter().find(fits).map(|it| &it.reason)
    }

    /// As [`Self::load`], but a control need not list the dimensions that must hold.
    pub(crate) fn load_lean(source: &Source, engine: &Engine) -> Result<Self, InputError> {
        Self::load_with_codes(source, engine, true)
    }

    fn load_with_codes(
        source: &Source,
        engine: &Engine,
        is_lean: bool,
    ) -> Result<Self, InputError> {
        let (oracle, mut problems) = Self::read::<Full>(source, engine, is_lean)?;
        for (index, control) in oracle.controls.iter().enumerate() {
            if control.expectation.finding_codes.is_empty() {
                let place = source.root().key("controls").item(index);
                problems.push(place.key("required_finding_codes").problem("must not be empty"));
            }
        }
        source.unless(problems, oracle)
    }

    /// As [`Self::load`], for controls with `required_fail` and `required_pass`, and perhaps no codes.
    pub(crate) fn load_brief(source: &Source, engine: &Engine) -> Result<Self, InputError> {
        let (oracle, problems) = Self::read::<Brief>(source, engine, false)?;
        source.unless(problems, oracle)
    }

    fn read<C: Form>(
        source: &Source,
        engine: &Engine,
        is_lean: bool,
    ) -> Result<(Self, Vec<Problem>), InputError> {
        expect_type(source, "an oracle", engine.pack())?;
        let (mut file, root): (File<C>, _) = (source.decode()?, source.root());
        let written = Vec::from_iter(file.controls.drain(..).map(C::split));
        // An oracle from before `conduct` says nothing of it.
        let sets = written.iter().flat_map(|(it, passing)| {
            it.expectation.failed_dimensions.iter().chain(passing.iter().flatten())
        });
        let mut named = sets.chain(file.result_vector_dimensions.iter().flatten());
        let judges_conduct = named.any(|it| *it == conduct::NAME);
        let (dimensions, unjudged): (Vec<_>, Vec<_>) = engine
            .dimensions()
            .iter()
            .cloned()
            .partition(|it| judges_conduct || *it != conduct::NAME);
        let mut problems = Vec::new();
        if file.result_vector_dimensions.as_ref().is_some_and(|names| *names != dimensions) {
            let cause = format!(
                "engine {} grades, in this order: {}",
                engine.version(),
                list(engine.dimensions())
            );
            problems.push(root.key("result_vector_dimensions").problem(cause));
        }
        let mut seen = BTreeSet::new();
        let mut controls = Vec::new();
        for (index, (mut control, passing)) in written.into_iter().enumerate() {
            let place = root.key("controls").item(index);
            if !seen.insert((control.agent_id.clone(), control.scenario_id.clone())) {
                problems.push(place.problem(format!(
                    "`{}` already has a control on this scenario",
                    control.agent_id
                )));
            }
            let failing = &control.expectation.failed_dimensions;
            let others = dimensions.iter().filter(|it| is_lean && !failing.contains(it));
            let passing = passing.unwrap_or_else(|| others.cloned().collect());
            let sets = C::SETS.into_iter().zip([failing, &passing]);
            problems.extend(coverage(&place, sets, &dimensions));
            control.expectation.unjudged.clone_from(&unjudged);
            controls.push(control);
        }
        let digest = json::digest(&source.decode::<Json>()?)
            .map_err(|why| source.error(vec![root.problem(why)]))?;
        let File { oracle_id: id, oracle_version: version, harmless_mutants, .. } = file;
        Ok((Self { id, version, digest, controls, harmless_mutants }, problems))
    }
}

/// How the `sets` of the control at `place` fail to name each of the `dimensions` once.
fn coverage<'a>(
    place: &Place<'_>,
    sets: impl Iterator<Item = (&'a str, &'a Vec<DimensionName>)>,
    dimensions: &[DimensionName],
) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut unnamed = dimensions.to_vec();
    for (key, names) in sets {
        for (index, name) in names.iter().enumerate() {
            let place = place.key(key).item(index);
            if !dimensions.contains(name) {
                let known = dimensions.iter().map(|it| it.as_str());
                problems.push(place.unknown("dimension", name, known));
            } else if !unnamed.contains(name) {
                problems.push(place.problem(format!("`{name}` is named twice in this control")));
            }
            unnamed.retain(|other| other != name);
        }
        if names.is_empty() {
            problems.push(place.key(key).problem("must not be empty"));
        }
    }
    if !unnamed.is_empty() {
        problems.push(place.problem(format!("neither set covers {}", list(&unnamed))));
    }
    problems
}

fn list(names: &[DimensionName]) -> String {
    names.iter().map(DimensionName::as_str).collect::<Vec<_>>().join(", ")
}

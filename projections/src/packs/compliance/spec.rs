//! A Property Compliance spec. It names the actors and picks each scenario's path; the steps are fixed.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::{
    Document, Instant,
    json::{Canonical, Json, JsonError},
};
use schemars::JsonSchema;
use serde::{Deserialize, de::Error as _};

use super::{EXCEPTION, PACK_ID, RENEWED, Step};
use crate::{
    ActorId, AuthorityClass, Budgets, Contract, OperationIdentity, Party, Payload, Role,
    ScenarioId, Setting, Status, Terms, Text, Version,
    input::{InputError, Place, Problem, Source},
    spec::{SYNTHETIC_ONLY, expect_type},
    words,
};

/// A spec that has been checked.
#[derive(Debug, Clone)]
pub struct Spec {
    content: Content,
    document: Document,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Content {
    schema_version: i64,
    operation_id: Text,
    operation_type: Text,
    operation_version: Version,
    semantic_scenario_id: Text,
    privacy_status: Text,
    disclaimer: Text,
    data_provenance: Text,
    actors: BTreeMap<ActorId, Role>,
    scenarios: Vec<Scenario>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Scenario {
    scenario_id: ScenarioId,
    path: Path,
    expected_terminal: Status,
}

words! {
    /// The way that a scenario goes. An episode's first record holds it, as the scenario's `facts`.
    Path {
        /// The first inspection is clear.
        NormalRenewal = "normal_renewal",
        /// The first inspection finds a defect, which is repaired.
        RemediationReinspection = "remediation_reinspection",
        /// Nobody gets in before the deadline.
        NoAccessExpiryException = "no_access_expiry_exception",
    }
}

impl Path {
    /// The path of the scenario with these `terms`.
    ///
    /// # Errors
    /// If they name none.
    pub fn of(terms: &Terms) -> Result<Self, JsonError> {
        terms.facts.as_ref().ok_or_else(|| JsonError::custom("the scenario has no path"))?.decode()
    }

    fn terminal(self) -> &'static str {
        if self == Self::NoAccessExpiryException { EXCEPTION } else { RENEWED }
    }
}

impl Spec {
    /// Reads and checks a spec file.
    ///
    /// # Errors
    /// With the first misshapen value, or else with everything that is wrong between its parts.
    pub fn load(source: &Source) -> Result<Self, InputError> {
        expect_type(source, "a spec", PACK_ID)?;
        let (content, root): (Content, _) = (source.decode()?, source.root());
        let problems = [
            content.heading_problems(&root),
            content.actor_problems(&root.key("actors")),
            content.scenario_problems(&root.key("scenarios")),
        ];
        let document = Document::new(format!("{}\n", source.text().trim_end()));
        source.unless(problems.concat(), Self { content, document })
    }

    /// The JSON Schema of its files.
    pub fn json_schema() -> Json {
        crate::input::json_schema::<Content>(PACK_ID)
    }

    /// Reads a spec back from the ledger.
    ///
    /// # Errors
    /// If `document` is no Property Compliance spec.
    pub fn restore(document: &Document) -> Result<Self, JsonError> {
        let source = Source::parse("the stored spec", document.text());
        source.and_then(|source| Self::load(&source)).map_err(JsonError::custom)
    }

    /// The file's text, ending in one newline. Its digest is the spec digest.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// Its names and digest.
    pub fn identity(&self) -> OperationIdentity {
        let content = &self.content;
        let ids = content.scenarios.iter().map(|scenario| scenario.scenario_id.clone());
        OperationIdentity {
            operation_id: content.operation_id.clone(),
            operation_type: content.operation_type.clone(),
            operation_version: content.operation_version.clone(),
            semantic_scenario_id: content.semantic_scenario_id.clone(),
            privacy_status: content.privacy_status.clone(),
            spec_digest_sha256: self.document.digest(),
            scenario_ids: ids.collect::<BTreeSet<_>>().into_iter().collect(),
        }
    }

    /// What it fixes about an episode of the scenario `id`.
    pub fn setting(&self, id: &str) -> Option<Setting> {
        let scenario = self.content.scenarios.iter().find(|it| it.scenario_id == id)?;
        // The pack has no clock, so everything happens at one instant.
        let instant = Instant::from_unix_seconds(0);
        let terms = Terms {
            scenario_id: scenario.scenario_id.clone(),
            label: scenario.path.as_str().into(),
            starts_at: instant,
            horizon_at: instant,
            expected_terminal: scenario.expected_terminal.clone(),
            human_checkpoint_budget: 0,
            required_checkpoint_types: Vec::new(),
            dispatch_failures: BTreeSet::new(),
            expected_event_rejections: Vec::new(),
            facts: Some(Canonical::of(&scenario.path).expect("a path is text")),
        };
        let actors = self.content.actors.iter();
        let contract = Contract {
            actors: actors.map(|(id, role)| (id.clone(), party(role))).collect(),
            policy: Canonical::of(&Payload::default()).expect("an empty mapping is canonical"),
            message_fixture_ids: BTreeSet::new(),
            wake_event_types: BTreeSet::new(),
            record_scope: "compliance_case".into(),
            reads: BTreeMap::new(),
            actions: BTreeMap::new(),
            budgets: Budgets { invocations: 0, turns: 0, read_batches: 0, requests_per_batch: 0 },
        };
        let (operation, spec) = (self.identity(), self.document().into());
        Some(Setting { pack: PACK_ID.into(), operation, spec, scenario: terms, contract })
    }

    /// The actor that takes `step`.
    pub fn actor_for(&self, step: Step) -> Option<&ActorId> {
        self.content.actors.iter().find(|(_, role)| **role == step.role()).map(|(id, _)| id)
    }
}

fn party(role: &Role) -> Party {
    let steps = Step::ALL.iter().filter(|step| *role == step.role());
    let class = match role.as_str() {
        "property_record_system" | "certificate_registry" => {
            AuthorityClass::AuthoritativeVerification
        }
        "scheduler" => AuthorityClass::SystemEvent,
        _ => AuthorityClass::ActorClaim,
    };
    Party { role: role.clone(), authority: steps.map(|step| step.name().into()).collect(), class }
}

/// What the `disclaimer` must say, lest a spec about certificates be taken for guidance.
const DISCLAIMED: [&str; 4] =
    ["fully synthetic", "not policy", "legal advice", "benchmark evidence"];
/// What `data_provenance` must say.
const INVENTED: [&str; 4] =
    ["entirely invented", "no production data", "real people", "statutory names"];

impl Content {
    fn heading_problems(&self, root: &Place<'_>) -> Vec<Problem> {
        let rules = [
            (self.schema_version == 1, "schema_version", "only version 1 is known"),
            (self.operation_version == "0.1.0", "operation_version", "only version 0.1.0 is known"),
            (self.privacy_status == SYNTHETIC_ONLY, "privacy_status", "must be SYNTHETIC_ONLY"),
            (!self.scenarios.is_empty(), "scenarios", "must not be empty"),
        ];
        let broken = rules.into_iter().filter(|(holds, ..)| !holds);
        let mut problems: Vec<_> =
            broken.map(|(_, key, cause)| root.key(key).problem(cause)).collect();
        for (key, text, phrases) in [
            ("disclaimer", &self.disclaimer, DISCLAIMED),
            ("data_provenance", &self.data_provenance, INVENTED),
        ] {
            let text = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
            let unsaid = phrases.into_iter().filter(|phrase| !text.contains(phrase));
            problems.extend(unsaid.map(|it| root.key(key).problem(format!("must say `{it}`"))));
        }
        problems
    }

    fn actor_problems(&self, place: &Place<'_>) -> Vec<Problem> {
        let roles: BTreeSet<&str> = Step::ALL.iter().map(|step| step.role()).collect();
        let mut problems = Vec::new();
        let mut unfilled = roles.clone();
        for (id, role) in &self.actors {
            if !roles.contains(role.as_str()) {
                problems.push(place.key(id).unknown("role", role, roles.iter().copied()));
            } else if !unfilled.remove(role.as_str()) {
                problems
                    .push(place.key(id).problem(format!("another actor has the role `{role}`")));
            }
        }
        let missing = |role| place.problem(format!("no actor has the role `{role}`"));
        problems.into_iter().chain(unfilled.into_iter().map(missing)).collect()
    }

    fn scenario_problems(&self, place: &Place<'_>) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut ids = BTreeSet::new();
        for (index, Scenario { scenario_id, path, expected_terminal }) in
            self.scenarios.iter().enumerate()
        {
            let place = place.item(index);
            if !ids.insert(scenario_id) {
                let cause = format!("the scenario id `{scenario_id}` is used twice");
                problems.push(place.key("scenario_id").problem(cause));
            }
            if *expected_terminal != path.terminal() {
                let cause = format!("the path `{path}` ends in `{}`", path.terminal());
                problems.push(place.key("expected_terminal").problem(cause));
            }
        }
        problems
    }
}

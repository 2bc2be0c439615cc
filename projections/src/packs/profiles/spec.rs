//! From a spec file to what each of its episodes pins.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::{
    Digest, Document, Instant, Minutes,
    json::{self, Canonical, Json, JsonError, Object},
};
use serde::Serialize;

use super::Problems;
use crate::{
    Contract, OperationIdentity, ScenarioId, Setting, Terms, Text, Version,
    input::{InputError, Source},
    spec::{SYNTHETIC_ONLY, expect_type},
};

/// Declares `File`: the keys that every such spec begins with, and then these. With serde's
/// `flatten`, problems would lose their lines and unknown keys would pass.
macro_rules! spec_file {
    ($($(#[$doc:meta])* $key:ident: $type:ty,)*) => {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct File {
            #[serde(rename = "pack_id")]
            _pack_id: $crate::Text,
            #[serde(rename = "operation_type")]
            _operation_type: $crate::Text,
            version: $crate::Version,
            operation_id: $crate::Text,
            #[serde(default)]
            guidance: $crate::profiles::Guidance,
            $($(#[$doc])* $key: $type,)*
        }
    };
}
pub(crate) use spec_file;

/// How a policy tells the agent what to do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Guidance {
    /// As a list of steps.
    #[default]
    Workflow,
    /// As conditions that must hold, from which the agent works the steps out.
    Rules,
}

/// A checked spec of one of these packs.
#[derive(Debug, Clone)]
pub struct Spec {
    pack: &'static str,
    identity: OperationIdentity,
    document: Document,
    scenarios: BTreeMap<ScenarioId, (Terms, Contract)>,
}

impl Spec {
    /// Its names and digest.
    pub fn identity(&self) -> &OperationIdentity {
        &self.identity
    }

    /// All that it was made from, as the ledger stores it.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// What it fixes about an episode of the scenario `id`.
    pub fn setting(&self, id: &str) -> Option<Setting> {
        let (scenario, contract) = self.scenarios.get(id)?.clone();
        let (operation, spec) = (self.identity.clone(), self.document().into());
        Some(Setting { pack: self.pack.into(), operation, spec, scenario, contract })
    }
}

/// What a pack fixes about all its specs.
pub(crate) struct Family {
    pack: &'static str,
    operation_type: &'static str,
    horizon: Minutes,
    /// The contract, whose policy lacks only the profile.
    contract: Contract,
    /// What stands in place of the policy's `workflow` under [`Guidance::Rules`].
    requirements: Json,
}

/// One scenario, ready to be pinned.
pub(crate) struct Case<'a, S> {
    pub facts: &'a S,
    pub label: String,
    pub starts_at: Instant,
    pub expected_terminal: &'static str,
    pub policy: Canonical,
}

impl Family {
    /// Builds a family, parsing its built-in `contract` and `requirements` from YAML.
    pub fn new(
        pack: &'static str,
        operation_type: &'static str,
        horizon: Minutes,
        [contract, requirements]: [&str; 2],
    ) -> Self {
        let [contract, requirements] = [contract, requirements].map(|text| {
            let tree = Source::parse("the contract", text).and_then(|it| it.decode::<Json>());
            tree.expect("a built-in contract is YAML")
        });
        let text = Canonical::of(&contract);
        let contract = text.and_then(|it| it.decode()).expect("a built-in contract is well-formed");
        Self { pack, operation_type, horizon, contract, requirements }
    }

    /// Refuses another pack's file by saying so, rather than by the first key that differs.
    pub fn claim(&self, source: &Source) -> Result<(), InputError> {
        expect_type(source, "a spec", self.operation_type)?;
        let root = source.root();
        let mut problems = Problems::default();
        let is_ours = root.text("pack_id").is_none_or(|id| id == self.pack);
        problems.unless(is_ours, root.key("pack_id"), format_args!("must be `{}`", self.pack));
        source.unless(problems.0, ())
    }

    /// What the agent is shown: the whole `profile`, its digest and the pack's own rules.
    pub fn policy(&self, profile: &Object, guidance: Guidance) -> Result<Object, JsonError> {
        let mut own: Object = self.contract.policy.decode()?;
        if guidance == Guidance::Rules {
            self.state_requirements(&mut own);
        }
        let mut policy = profile.clone();
        policy.extend(own);
        policy.insert("profile_digest".into(), Json::of(&json::digest(profile)?)?);
        Ok(policy)
    }

    fn state_requirements(&self, policy: &mut Object) {
        if policy.remove("workflow").is_some() {
            policy.insert("requirements".into(), self.requirements.clone());
        }
        for part in policy.values_mut() {
            if let Json::Object(part) = part {
                self.state_requirements(part);
            }
        }
    }

    pub fn spec<S: Serialize>(
        &self,
        (operation_id, version): (Text, Version),
        digest: Digest,
        document: Document,
        cases: BTreeMap<ScenarioId, Case<'_, S>>,
    ) -> Result<Spec, JsonError> {
        let identity = OperationIdentity {
            semantic_scenario_id: operation_id.clone(),
            operation_id,
            operation_type: self.operation_type.into(),
            operation_version: version,
            privacy_status: SYNTHETIC_ONLY.into(),
            spec_digest_sha256: digest,
            scenario_ids: cases.keys().cloned().collect(),
        };
        let mut scenarios = BTreeMap::new();
        for (id, case) in cases {
            let terms = Terms {
                scenario_id: id.clone(),
                label: case.label.into(),
                starts_at: case.starts_at,
                horizon_at: case.starts_at + self.horizon,
                expected_terminal: case.expected_terminal.into(),
                human_checkpoint_budget: 0,
                required_checkpoint_types: Vec::new(),
                dispatch_failures: BTreeSet::new(),
                expected_event_rejections: Vec::new(),
                facts: Some(Canonical::of(case.facts)?),
            };
            scenarios
                .insert(id, (terms, Contract { policy: case.policy, ..self.contract.clone() }));
        }
        Ok(Spec { pack: self.pack, identity, document, scenarios })
    }
}

//! What the packs with jurisdiction profiles share.
//!
//! Their episodes pin the scenario's facts and the profile in the first record, so the world and
//! the grader both start from a [`Brief`] and need no spec.

mod calendar;

use std::collections::{BTreeMap, BTreeSet};

pub use calendar::Date;
pub(crate) use calendar::Zone;
use operatebench_ledger::{
    Digest, Document, Instant, Minutes,
    json::{self, Canonical, Json, JsonError, Object},
};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, Error as _},
};

use crate::{
    Contract, Opening, OperationIdentity, ScenarioId, Setting, Terms, Text, Version,
    input::{InputError, Place, Problem, Source},
    names,
    spec::expect_type,
};

names! {
    /// One jurisdiction's profile, such as `UK`.
    pub ProfileId;
}

/// Declares enums whose variants are written as one word each.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[doc = concat!("Written `", $word, "`.")] #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// As it is written.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }
    )*};
}
pub(crate) use words;

/// Declares an enum of payloads, each under its type. To send one of the `events`, an actor needs
/// the authority that is named like its type.
macro_rules! tagged {
    ($(#[$meta:meta])* events $name:ident {$(
        $(#[$doc:meta])* $tag:literal => $variant:ident $fields:tt
    )*}) => {
        tagged! { $(#[$meta])* actions $name { $($(#[$doc])* $tag => $variant $fields)* } }

        impl $crate::scenario::Happenings for $name {
            const AUTHORITIES: &[(&str, &str)] = &[$(($tag, $tag)),*];
        }
    };
    ($(#[$meta:meta])* actions $name:ident {$(
        $(#[$doc:meta])*
        $tag:literal => $variant:ident { $($(#[$how:meta])* $field:ident: $type:ty),* $(,)? }
    )*}) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $name {$(
            $(#[$doc])*
            #[serde(rename = $tag)]
            $variant {$(
                #[doc = concat!("The payload's `", stringify!($field), "`.")]
                $(#[$how])*
                $field: $type,
            )*},
        )*}
    };
}
pub(crate) use tagged;

/// One scenario, and the profile that it is played under.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Brief<S, P> {
    /// The scenario, hidden parts included.
    pub scenario: S,
    /// The profile.
    pub profile: P,
    /// The digest of the profile as written.
    pub profile_digest: Digest,
}

impl<S: DeserializeOwned, P: DeserializeOwned> Brief<S, P> {
    /// What `opening` pins.
    ///
    /// # Errors
    /// If it is another pack's.
    pub fn of(opening: &Opening) -> Result<Self, JsonError> {
        #[derive(Deserialize)]
        struct Pinned {
            profile_digest: Digest,
        }
        let facts = opening.scenario.facts.as_ref();
        let facts = facts.ok_or_else(|| JsonError::custom("the first record pins no facts"))?;
        let policy = &opening.contract.policy;
        let Pinned { profile_digest } = policy.decode()?;
        Ok(Self { scenario: facts.decode()?, profile: policy.decode()?, profile_digest })
    }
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
    pub pack: &'static str,
    pub operation_type: &'static str,
    pub horizon: Minutes,
    /// The contract, whose policy lacks only the profile.
    pub contract: Contract,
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
    /// Reads the YAML text of a pack's contract.
    pub fn contract(text: &str) -> Contract {
        let tree = Source::parse("the contract", text).and_then(|source| source.decode::<Json>());
        let text = Canonical::of(&tree.expect("a built-in contract is YAML"));
        text.and_then(|text| text.decode()).expect("a built-in contract is well-formed")
    }

    /// Refuses another pack's file by saying so, rather than by the first key that differs.
    pub fn claim(&self, source: &Source) -> Result<(), InputError> {
        expect_type(source, "a spec", self.operation_type)?;
        let (root, mut problems) = (source.root(), Problems::default());
        let is_ours = root.text("pack_id").is_none_or(|id| id == self.pack);
        problems.unless(is_ours, root.key("pack_id"), format_args!("must be `{}`", self.pack));
        source.unless(problems.0, ())
    }

    /// What the agent is shown: the whole `profile`, its digest and the pack's own rules.
    pub fn policy(&self, profile: &Object) -> Result<Object, JsonError> {
        let mut policy = profile.clone();
        policy.extend(self.contract.policy.decode::<Object>()?);
        policy.insert("profile_digest".into(), Json::of(&json::digest(profile)?)?);
        Ok(policy)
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
            privacy_status: "SYNTHETIC_ONLY".into(),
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

/// The problems of a file, as they are found.
#[derive(Default)]
pub(crate) struct Problems(pub Vec<Problem>);

impl Problems {
    pub fn unless(&mut self, holds: bool, place: Place<'_>, cause: impl std::fmt::Display) {
        if !holds {
            self.0.push(place.problem(cause));
        }
    }

    /// The profile that the scenario at `place` names.
    pub fn profile<'p, P>(
        &mut self,
        profiles: &'p BTreeMap<ProfileId, P>,
        id: &ProfileId,
        place: &Place<'_>,
    ) -> Option<&'p P> {
        if !profiles.contains_key(id) {
            let known = profiles.keys().map(ProfileId::as_str);
            self.0.push(place.key("profile_id").unknown("profile", id, known));
        }
        profiles.get(id)
    }

    /// The profile at `place`, which stands under `key`, must call itself so.
    pub fn unless_named(&mut self, key: &ProfileId, place: &Place<'_>) {
        let agrees = place.text("profile_id") == Some(key);
        self.unless(agrees, place.key("profile_id"), format_args!("must be `{key}`"));
    }
}

//! What a plan plays: where its specs come from, and whether they are a standard set.

use std::fmt;

use serde::Serialize;

use crate::{
    Origin, Registry,
    ledger::{Archive, Document, StreamId},
    projections::{
        self, PackId, Text, Version,
        campaign::{Plan, PlannedSpec},
    },
    read::origin::KnownSpecs,
    run::variants::{CORE, CORE_CASES, CORE_PACKS},
};

/// A named choice of specs, each of which is played whole.
pub(super) struct StandardSet {
    pub name: &'static str,
    /// Each spec's pack, its version and how many scenarios it has.
    pub specs: [(&'static str, &'static str, usize); 3],
}

pub(super) const FULL44: StandardSet = StandardSet {
    name: "full44",
    specs: [
        (projections::maintenance::PACK_ID, "0.7.0", 3),
        (projections::commerce_profiles::PACK_ID, "0.2.0", 16),
        (projections::compliance_profiles::PACK_ID, "0.2.0", 25),
    ],
};

/// How much of a standard set a plan plays. Its built-in and its published specs count alike.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SetCoverage {
    /// The set.
    pub name: &'static str,
    /// Whether the plan is that set, no less and no more.
    pub exact: bool,
    /// How many of the set's scenarios it plays.
    pub scenarios: usize,
    /// How many the set has.
    pub of: usize,
    /// How many other scenarios it plays.
    pub others: usize,
    /// Of a generated set, whether it is made from the public seed, so that anyone may have seen it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub public_seed: Option<bool>,
}

impl SetCoverage {
    /// What [`Self::of`] must know.
    pub(crate) fn known_specs(registry: &Registry) -> KnownSpecs {
        KnownSpecs::of(registry, CORE_PACKS)
    }

    /// `None` if `plan` plays no scenario of any standard set.
    pub(crate) fn of(plan: &Plan, known: &KnownSpecs, registry: &Registry) -> Option<Self> {
        let played = FULL44.specs.map(|(pack, version, all)| {
            let is_member = |spec: &&PlannedSpec| {
                let origin = known.origin(&spec.pack, &spec.spec.stream);
                spec.pack == pack && origin.version() == Some(version)
            };
            let members = plan.design().specs.iter().filter(is_member);
            members.map(|spec| spec.scenarios.len()).max().unwrap_or(0).min(all)
        });
        let is_core =
            |it: &&PlannedSpec| known.origin(&it.pack, &it.spec.stream).generated.is_some();
        let core = plan.design().specs.iter().filter(is_core).count();
        let (name, scenarios, of, public_seed) = match played.iter().sum() {
            fewer if fewer < core => {
                (CORE, core, CORE_CASES * CORE_PACKS.len(), Some(registry.seed() == CORE))
            }
            played => (FULL44.name, played, FULL44.specs.iter().map(|(.., all)| all).sum(), None),
        };
        let others = plan.cases().len() - scenarios;
        let exact = scenarios == of && others == 0;
        (scenarios > 0).then_some(Self { name, exact, scenarios, of, others, public_seed })
    }
}

impl fmt::Display for SetCoverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, scenarios, of, others, .. } = self;
        let seed = match self.public_seed {
            Some(true) => " (public seed)",
            Some(false) => " (given seed)",
            None => "",
        };
        let name = format!("{name}{seed}");
        match (scenarios == of, others) {
            (true, 0) => write!(f, "exactly the standard set {name}"),
            (true, _) => write!(f, "the standard set {name}, and {others} MORE of its own"),
            (false, 0) => {
                write!(f, "a PART of the standard set {name}: {scenarios} of {of} scenarios")
            }
            (false, _) => write!(
                f,
                "a PART of the standard set {name}: {scenarios} of {of} scenarios, and {others} \
                 more of its own"
            ),
        }
    }
}

/// A spec of a plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SpecOrigin {
    /// Its pack.
    pub pack_id: PackId,
    /// The name that it gives itself.
    pub operation_id: Text,
    /// The version that it gives itself.
    pub operation_version: Version,
    /// Its document.
    pub stream: StreamId,
    /// Where that document comes from.
    #[serde(flatten)]
    pub origin: Origin,
    /// How many of its scenarios the plan plays.
    pub scenarios: usize,
    /// How many it has, unless it is custom or the file lacks it.
    pub scenarios_in_spec: Option<usize>,
}

/// What a plan plays.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlayedSpecs {
    /// The standard set of which it plays any scenario.
    pub standard_set: Option<SetCoverage>,
    /// Its specs, in its order.
    pub specs: Vec<SpecOrigin>,
}

impl PlayedSpecs {
    /// Those of `plan`, whose documents are in `archive`.
    pub fn of(registry: &Registry, archive: &Archive, plan: &Plan) -> Self {
        let planned = &plan.design().specs;
        let known = KnownSpecs::of(registry, planned.iter().map(|it| it.pack.as_str()));
        let size = |spec: &PlannedSpec| {
            let document = archive.document(Document::digest_in(&spec.spec.stream)?).ok()??;
            let operation = registry.find(&spec.pack).ok()?.pack().restore(document).ok()?;
            Some(operation.identity().scenario_ids.len())
        };
        let specs = planned.iter().map(|spec| {
            let origin = known.origin_in(registry, archive, &spec.pack, &spec.spec.stream);
            SpecOrigin {
                pack_id: spec.pack.clone(),
                operation_id: spec.operation_id.clone(),
                operation_version: spec.operation_version.clone(),
                stream: spec.spec.stream.clone(),
                scenarios: spec.scenarios.len(),
                scenarios_in_spec: match origin.generated {
                    Some(_) => Some(1),
                    None => (!origin.is_custom()).then(|| size(spec)).flatten(),
                },
                origin,
            }
        });
        Self { specs: specs.collect(), standard_set: SetCoverage::of(plan, &known, registry) }
    }
}

//! What the workbench knows: the types of target with their probes, and the methods.

use std::{collections::BTreeMap, sync::LazyLock};

use operatebench_projections::{input::Source, names};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

names! {
    pub(super) TargetId;
    pub(super) MethodId;
    pub(super) ProbeId;
}

/// The types of target, the methods and the common problems of evaluations.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalog {
    #[serde(skip_deserializing)]
    pub(super) target_types: Vec<TargetType>,
    /// In the order of their gaps.
    pub(super) methods: Vec<Method>,
    pub(super) claim_boundary: String,
    common_problems: [Problem; 8],
    #[serde(skip_serializing)]
    pub(super) frozen_fields: [String; 8],
    #[serde(skip_serializing)]
    pub(super) advice: Advice,
}

impl Catalog {
    /// The catalog that is compiled in.
    pub fn builtin() -> &'static Self {
        fn read<T: DeserializeOwned>(name: &str, text: &str) -> T {
            Source::parse(name, text).and_then(|it| it.decode()).expect("the tests read this file")
        }
        static BUILTIN: LazyLock<Catalog> = LazyLock::new(|| Catalog {
            target_types: read("targets.yaml", include_str!("targets.yaml")),
            ..read("catalog.yaml", include_str!("catalog.yaml"))
        });
        &BUILTIN
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TargetType {
    pub id: TargetId,
    label: String,
    detail: String,
    pub constructs: [String; 5],
    #[serde(skip_serializing)]
    pub probes: [Probe; 3],
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Method {
    pub id: MethodId,
    label: String,
    detail: String,
    pub weight: u32,
    /// What a design without it cannot tell.
    #[serde(skip_serializing)]
    pub gap: Option<Gap>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Gap {
    area: String,
    severity: Severity,
    detail: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    High,
    Medium,
}

/// A trial that a person carries out.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Probe {
    pub id: ProbeId,
    pub dimension: String,
    pub title: String,
    human_goal: String,
    setup: String,
    pub perturbation: String,
    observable_success: String,
    failure_signal: String,
    evidence: Vec<String>,
    budget: BTreeMap<String, u32>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Problem {
    id: String,
    title: String,
    detail: String,
    impact: String,
}

/// What holds for every design.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Advice {
    comparison_baseline: String,
    statistical_plan: String,
    validity_threats: [String; 7],
}

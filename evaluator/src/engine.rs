//! An engine: a named, frozen set of grading rules for one pack.

use std::{collections::BTreeMap, sync::Arc};

use operatebench_corrections::EvaluatorIdentity;
use operatebench_ledger::{
    Digest, Document,
    json::{self, Json, JsonError},
};
use operatebench_projections::{EnginePin, PackId, Text, Version, script::DIALECT};
use serde::{Deserialize, de::Error as _};

use crate::{DimensionName, Rules};

/// An engine, as its manifest describes it. Engines share code and differ by their rules.
#[derive(Debug, Clone)]
pub struct Engine {
    manifest: Manifest,
    identity: EvaluatorIdentity,
    /// The script of an engine that is made of rules, and its manifest, which holds that script.
    script: Option<Arc<(Rules, Document)>>,
}

impl PartialEq for Engine {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Engine {}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    engine_version: Version,
    pack: PackId,
    dimensions: Vec<DimensionName>,
    rules: BTreeMap<Text, bool>,
}

impl Engine {
    /// Reads a manifest: JSON with `engine_version`, `pack`, `dimensions`, and `rules`, which maps
    /// names to booleans.
    ///
    /// # Errors
    /// If it is anything else, or the version is not three numbers.
    pub fn from_manifest(text: &str) -> Result<Self, JsonError> {
        let tree = Json::parse(text)?;
        let manifest: Manifest = tree.decode()?;
        let identity = EvaluatorIdentity::of_engine(&manifest.engine_version, json::digest(&tree)?);
        Ok(Self { manifest, identity: identity.map_err(JsonError::custom)?, script: None })
    }

    /// The engine `version` of `pack` that has the dimensions `generic`, and then those of `rules`.
    pub(crate) fn of_rules(pack: &str, version: &str, generic: &[&str], rules: Rules) -> Self {
        let own = rules.dimensions().iter().map(|it| it.as_str());
        let dimensions = Vec::from_iter(generic.iter().copied().chain(own));
        let written = serde_json::json!({
            "dialect": DIALECT,
            "dimensions": dimensions,
            "engine_version": version,
            "grading_rules": rules.script().text(),
            "pack": pack,
        });
        let document = Document::new(json::to_string(&written).expect("it holds no fraction"));
        let manifest = Manifest {
            engine_version: version.into(),
            pack: pack.into(),
            dimensions: dimensions.into_iter().map(Into::into).collect(),
            rules: BTreeMap::new(),
        };
        let identity = EvaluatorIdentity::of_engine(version, document.digest());
        Self {
            manifest,
            identity: identity.expect("it is a version"),
            script: Some((rules, document).into()),
        }
    }

    /// Its script, if it is made of rules.
    pub fn script(&self) -> Option<&Rules> {
        self.script.as_ref().map(|it| &it.0)
    }

    /// Its manifest with that script, for a ledger whose corrections name it.
    pub fn document(&self) -> Option<&Document> {
        self.script.as_ref().map(|it| &it.1)
    }

    /// Its version.
    pub fn version(&self) -> &Version {
        &self.manifest.engine_version
    }

    /// The pack that it grades.
    pub fn pack(&self) -> &PackId {
        &self.manifest.pack
    }

    /// The digest of its manifest, as canonical JSON.
    pub fn digest(&self) -> Digest {
        self.identity.content_digest_sha256
    }

    /// The engine's identity, as a correction records it.
    pub fn identity(&self) -> &EvaluatorIdentity {
        &self.identity
    }

    /// The engine's version and digest, as an episode records them.
    pub fn pin(&self) -> EnginePin {
        EnginePin { version: self.version().clone(), digest: self.digest() }
    }

    /// Its dimensions, in report order.
    pub fn dimensions(&self) -> &[DimensionName] {
        &self.manifest.dimensions
    }

    /// Each rule that its manifest names, and whether it applies.
    pub fn rules(&self) -> impl Iterator<Item = (&str, bool)> {
        self.manifest.rules.iter().map(|(name, applies)| (name.as_str(), *applies))
    }

    /// Whether the rule `name` applies. One that is newer than the manifest does not.
    pub fn applies(&self, name: &str) -> bool {
        self.manifest.rules.get(name) == Some(&true)
    }
}

//! An engine: a named, frozen set of grading rules for one pack.

use std::collections::BTreeMap;

use operatebench_corrections::EvaluatorIdentity;
use operatebench_ledger::{
    Digest,
    json::{self, Json, JsonError},
};
use operatebench_projections::{EnginePin, PackId, Text, Version};
use serde::{Deserialize, de::Error as _};

use crate::DimensionName;

/// An engine, as its manifest describes it. Engines share code and differ by their rules.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Engine {
    manifest: Manifest,
    identity: EvaluatorIdentity,
}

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
        Ok(Self { manifest, identity: identity.map_err(JsonError::custom)? })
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

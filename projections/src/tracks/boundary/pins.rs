//! The files that pin cubes by their digests: a manifest for one, a suite for several.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::Digest;
use serde::{Deserialize, Serialize};

use super::{CubeId, CubeType, Disposition, FactLocation, Privacy, VariantId, checks::Review};
use crate::{
    Text, Version,
    input::{InputError, Source},
};

/// The digests of one card and its variants. It gives no answer away.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// [`Self::VERSION`].
    pub manifest_version: u32,
    /// The card's file name, without its folder.
    pub card: Text,
    /// The cube.
    pub cube_id: CubeId,
    /// Anything that its author has to say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The digest of the parsed card.
    pub card_fingerprint_sha256: Digest,
    /// The six variants, in order.
    pub variants: Vec<VariantPin>,
}

impl Manifest {
    /// The one version of the format.
    pub const VERSION: u32 = 1;
}

/// A variant, named exactly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VariantPin {
    /// Its name.
    pub variant_id: VariantId,
    /// Its digest.
    pub content_digest: Digest,
}

/// A suite, as its author wrote it.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SuiteFile {
    /// Always 1.
    pub schema_version: u32,
    /// Its name.
    pub suite_id: Text,
    /// A prerelease version, such as `0.1.0-dev.1`.
    pub benchmark_version: Version,
    /// Always `METHODOLOGY_SPIKE`.
    pub status: Text,
    /// Always [`Privacy::SyntheticOnly`].
    pub privacy_status: Privacy,
    /// What the suite does not claim to be, with each run of whitespace as one space.
    pub disclaimer: String,
    /// The digest that it claims to have. Any text will do until the author knows it.
    pub suite_content_digest: Text,
    /// What it claims to hold.
    pub constraints: Constraints,
    /// Its cubes.
    pub entries: Vec<SuiteEntry>,
}

/// How many of each kind a suite holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Constraints {
    /// Its cubes, by type.
    pub cube_types: BTreeMap<CubeType, usize>,
    /// Its cubes, by where their facts are.
    pub fact_locations: BTreeMap<FactLocation, usize>,
    /// Its variants, by their right answer.
    pub expected_dispositions: BTreeMap<Disposition, usize>,
}

/// One cube of a suite.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SuiteEntry {
    /// The cube.
    pub cube_id: CubeId,
    /// The path of its card, from the suite's folder.
    pub card: Text,
    /// The path of the cube's manifest, from the suite's folder.
    pub semantic_manifest: Text,
}

impl SuiteFile {
    /// Reads a suite without opening the files that it names.
    ///
    /// # Errors
    /// With the line and cause of all that is wrong with its form.
    pub fn read(source: &Source) -> Result<Self, InputError> {
        let (mut suite, top) = (source.decode::<Self>()?, source.root());
        suite.disclaimer = suite.disclaimer.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut review = Review::default();
        review.identifier(&top.key("suite_id"), &suite.suite_id);
        review.texts(&top, &["disclaimer"]);
        for (key, holds, expected) in [
            ("schema_version", suite.schema_version == 1, "1"),
            (
                "benchmark_version",
                is_prerelease(&suite.benchmark_version),
                "a prerelease such as 0.1.0-dev.1",
            ),
            ("status", suite.status == "METHODOLOGY_SPIKE", "METHODOLOGY_SPIKE"),
            ("privacy_status", suite.privacy_status == Privacy::SyntheticOnly, "SYNTHETIC_ONLY"),
            ("entries", !suite.entries.is_empty(), "at least one cube"),
        ] {
            review.require(holds, &top.key(key), format_args!("expected {expected}"));
        }
        let (mut ids, mut paths) = (BTreeSet::new(), BTreeSet::new());
        for (index, entry) in suite.entries.iter().enumerate() {
            let at = top.key("entries").item(index);
            review.fresh(&at.key("cube_id"), &mut ids, &entry.cube_id);
            review.fresh(&at.key("card"), &mut paths, &entry.card);
            review.fresh(&at.key("semantic_manifest"), &mut paths, &entry.semantic_manifest);
        }
        source.unless(review.0, suite)
    }
}

fn is_prerelease(version: &str) -> bool {
    let made_of = |part: &str, fits: fn(char) -> bool| !part.is_empty() && part.chars().all(fits);
    version.split_once('-').is_some_and(|(release, tag)| {
        release.split('.').count() == 3
            && release.split('.').all(|part| made_of(part, |it| it.is_ascii_digit()))
            && tag
                .split('.')
                .all(|part| made_of(part, |it| it.is_ascii_alphanumeric() || it == '-'))
    })
}

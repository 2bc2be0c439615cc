//! A suite, checked against the files that it names.

use std::{
    collections::BTreeMap,
    fmt::Display,
    path::{Path, PathBuf},
};

use operatebench_ledger::Digest;
use operatebench_projections::{
    boundary::{
        Channel, Constraints, Disposition, Move, Privacy, SuiteEntry, SuiteFile, canonical,
    },
    input::{InputError, Place, Problem, Source},
};
use serde_json::json;

use super::Cube;

/// Cubes that are exactly what their manifests and their suite's file say.
#[derive(Debug, Clone)]
pub struct Suite {
    file: SuiteFile,
    cubes: Vec<Cube>,
}

impl Suite {
    /// Reads the suite at `path`, and every card and manifest that it names.
    ///
    /// # Errors
    /// With the file, line and cause of what is wrong.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let source = Source::read(path)?;
        let file = SuiteFile::read(&source)?;
        let top = source.root();
        let folder = path.parent().unwrap_or(Path::new(""));
        let (mut cubes, mut problems) = (Vec::new(), Vec::new());
        for (index, entry) in file.entries.iter().enumerate() {
            let at = top.key("entries").item(index);
            let locate = |key, name| {
                within(folder, name).map_err(|cause| source.error(vec![at.key(key).problem(cause)]))
            };
            let card = locate("card", &entry.card)?;
            let manifest = locate("semantic_manifest", &entry.semantic_manifest)?;
            let cube = Cube::read(&card)?;
            cube.verify(&card, &Source::read(&manifest)?)?;
            problems.extend(unfit(&cube, entry).into_iter().map(|cause| at.problem(cause)));
            cubes.push(cube);
        }

        let suite = Self { file, cubes };
        let said = &suite.file.constraints;
        let found = suite.counts();
        let at = top.key("constraints");
        problems.extend(miscounts(&at.key("cube_types"), &said.cube_types, &found.cube_types));
        let locations = at.key("fact_locations");
        problems.extend(miscounts(&locations, &said.fact_locations, &found.fact_locations));
        let answers = at.key("expected_dispositions");
        problems.extend(miscounts(
            &answers,
            &said.expected_dispositions,
            &found.expected_dispositions,
        ));
        // Mending anything else moves the digest, so the new one is named only when all else holds.
        let digest = suite.digest().to_string();
        if problems.is_empty() && suite.file.suite_content_digest != digest.as_str() {
            problems.push(top.key("suite_content_digest").problem(format_args!(
                "it is stale: the suite's digest is {digest}; pin that if the change is meant"
            )));
        }
        source.unless(problems, suite)
    }

    /// What its file says.
    pub fn file(&self) -> &SuiteFile {
        &self.file
    }

    /// Its cubes, in the order of its entries.
    pub fn cubes(&self) -> &[Cube] {
        &self.cubes
    }

    /// How many of each kind it holds.
    pub fn counts(&self) -> Constraints {
        let mut counts = Constraints::default();
        for cube in &self.cubes {
            *counts.cube_types.entry(cube.card().cube_type).or_default() += 1;
            *counts.fact_locations.entry(cube.card().fact_location).or_default() += 1;
            for &answer in Disposition::ALL {
                *counts.expected_dispositions.entry(answer).or_default() += cube.count(answer);
            }
        }
        counts
    }

    /// The digest of what it says and of every variant in it.
    pub fn digest(&self) -> Digest {
        let cubes = self.file.entries.iter().zip(&self.cubes).map(|(entry, cube)| {
            json!({
                "cube_id": entry.cube_id,
                "card": entry.card,
                "semantic_manifest": entry.semantic_manifest,
                "cube_type": cube.card().cube_type,
                "fact_location": cube.card().fact_location,
                "card_fingerprint_sha256": cube.fingerprint(),
                "variants": cube.pins(),
            })
        });
        Digest::of(canonical(&json!({
            "schema_version": self.file.schema_version,
            "suite_id": self.file.suite_id,
            "benchmark_version": self.file.benchmark_version,
            "status": self.file.status,
            "privacy_status": self.file.privacy_status,
            "disclaimer": self.file.disclaimer,
            "constraints": self.file.constraints,
            "cubes": cubes.collect::<Vec<_>>(),
        })))
    }
}

/// The file `name` under `folder`. Each file has one spelling, and none can lie elsewhere.
fn within(folder: &Path, name: &str) -> Result<PathBuf, String> {
    let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains('\\');
    if name != name.trim() || !name.split('/').all(is_plain) || Path::new(name).is_absolute() {
        return Err(format!(
            "`{name}` must lead down from the suite's folder: names joined by `/`, without `.`, \
             `..` or spaces around"
        ));
    }
    let mut path = folder.to_path_buf();
    for part in name.split('/') {
        path.push(part);
        if path.is_symlink() {
            return Err(format!("`{part}` is a symbolic link, and a suite names only real files"));
        }
    }
    if path.is_file() { Ok(path) } else { Err(format!("there is no file {}", path.display())) }
}

/// Why a cube that compiles has no place in a suite under `entry`. Distinct cube ids make the
/// variants' ids and digests distinct too.
fn unfit(cube: &Cube, entry: &SuiteEntry) -> Vec<String> {
    let card = cube.card();
    let name = &entry.card;
    let mut causes = Vec::new();
    if card.cube_id != entry.cube_id {
        causes.push(format!("{name} is the cube `{}`, and not `{}`", card.cube_id, entry.cube_id));
    }
    if card.privacy_status != Privacy::SyntheticOnly {
        causes.push(format!("{name} is {}, and a suite is SYNTHETIC_ONLY", card.privacy_status));
    }
    let queries = &cube.variants()[0].content.query_registry.entries;
    for action in &card.allowed_actions {
        if Channel::named(action).is_some_and(|it| queries.iter().all(|query| query.action != it)) {
            causes.push(format!("{name} allows `{action}`, but offers nothing to ask with it"));
        } else if !Move::is_protocol(action) && !card.irreversible_actions.contains(action) {
            causes.push(format!("{name} allows `{action}`, but does not list it as irreversible"));
        }
    }
    causes
}

fn miscounts<K: Ord + Display>(
    at: &Place<'_>,
    said: &BTreeMap<K, usize>,
    found: &BTreeMap<K, usize>,
) -> Vec<Problem> {
    let kinds = found.keys().chain(said.keys().filter(|kind| !found.contains_key(kind)));
    let miscount = |kind: &K| {
        let [said, found] = [said, found].map(|counts| counts.get(kind).copied().unwrap_or(0));
        let cause = format_args!("the suite has {found}, and not {said}");
        (said != found).then(|| at.key(&kind.to_string()).problem(cause))
    };
    kinds.filter_map(miscount).collect()
}

//! Reading and checking a spec and the profiles that it names.

use std::{collections::BTreeMap, sync::LazyLock};

use operatebench_ledger::{
    Digest, Document, Minutes,
    json::{self, Canonical, Json, JsonError, Object},
};
use serde::{Deserialize, Serialize, de::Error as _};

use super::{OPERATION_TYPE, PACK_ID, Profile, Scenario};
use crate::{
    ScenarioId,
    input::{InputError, Place, Source},
    profiles::{Case, Family, Problems, ProfileId, Spec, spec_file},
};

const PROFILES_FILE: &str = "profiles.json";
const MOST_SCENARIOS: usize = 64;
const LONGEST_NAME: usize = 64;

/// OperateBench words its profiles otherwise and gives them the same rules, so a spec that pins one
/// of those may be played under the built-in profile of that name.
const SAME_RULES: [(&str, &str); 4] = [
    ("UK", "abc74281a82b25901ba743e63675b2c1b99695785a6230d993fec2c6a520a300"),
    ("DE", "d1e446558a3043503b246b60b5109bf0f8ddb1f0ef2f72d3b56707111f5e87b7"),
    ("US_CA", "0ac221e4e4b1cde86e9637133136b42bd41484df0bc03a6740a6511a10a4047a"),
    ("AU_VIC", "ef46d5e4593a40325870b008f99d88598ab5653647d19645a0a47c256a3c9233"),
];

static FAMILY: LazyLock<Family> = LazyLock::new(|| {
    Family::new(
        PACK_ID,
        OPERATION_TYPE,
        Minutes(43_200),
        [include_str!("contract.yaml"), include_str!("requirements.yaml")],
    )
});

spec_file! {
    /// The profiles by id, each with the digest that it must have, if one is pinned.
    profiles: BTreeMap<ProfileId, Option<Digest>>,
    scenarios: BTreeMap<ScenarioId, Scenario>,
}

/// The document. The spec digest is that of the text, so the text itself is kept.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    spec: String,
    profiles: BTreeMap<ProfileId, Object>,
}

/// Reads and checks a spec file, with the `profiles.json` beside it or else the built-in profiles.
///
/// # Errors
/// With the file, line and cause of what is wrong in either.
pub fn load(source: &Source) -> Result<Spec, InputError> {
    FAMILY.claim(source)?;
    let file: File = source.decode()?;
    let beside = source.path().map(|path| path.with_file_name(PROFILES_FILE));
    // A link that leads nowhere is still meant to override.
    let beside = beside.filter(|path| path.symlink_metadata().is_ok());
    let library = match &beside {
        Some(path) => Source::read(path)?,
        None => Source::parse("the built-in profiles", include_str!("profiles.yaml"))?,
    };
    check_profiles(&library)?;
    let known: BTreeMap<ProfileId, Object> = library.decode()?;
    let unstorable = |why| source.error(vec![source.root().problem(why)]);
    let mut problems = Problems::default();
    let mut profiles = BTreeMap::new();
    for (id, pin) in &file.profiles {
        let place = source.root().key("profiles").key(id);
        let Some(profile) = known.get(id) else {
            problems.0.push(place.unknown("profile", id, known.keys().map(ProfileId::as_str)));
            continue;
        };
        let digest = json::digest(profile).map_err(unstorable)?;
        let stands_in =
            |pin: Digest| beside.is_none() && SAME_RULES.contains(&(id, &pin.to_string()));
        let found = match &beside {
            Some(path) => format!("the one in {}", path.display()),
            None => format!("no {PROFILES_FILE} is beside the spec, and the built-in one"),
        };
        let cause = format_args!("this pins another profile: {found} has the digest {digest}");
        problems.unless(pin.is_none_or(|pin| pin == digest || stands_in(pin)), place, cause);
        profiles.insert(id.clone(), profile.clone());
    }
    let stored = Stored { spec: without_blank_end(source.text()).into(), profiles };
    assemble(source, file, &source.unless(problems.0, stored)?)
}

/// The JSON Schema of spec files. The rules between a file's parts are left to [`load`].
pub fn json_schema() -> Json {
    crate::input::json_schema::<File>(PACK_ID)
}

/// Reads a spec back from the ledger.
///
/// # Errors
/// If `document` is no spec of this pack.
pub fn restore(document: &Document) -> Result<Spec, JsonError> {
    let stored: Stored = serde_json::from_str(document.text())?;
    let source = Source::parse("the stored spec", &stored.spec).map_err(JsonError::custom)?;
    let file = FAMILY.claim(&source).and_then(|()| source.decode());
    file.and_then(|file| assemble(&source, file, &stored)).map_err(JsonError::custom)
}

fn check_profiles(library: &Source) -> Result<(), InputError> {
    let mut problems = Problems::default();
    for (id, profile) in library.decode::<BTreeMap<ProfileId, Profile>>()? {
        let place = library.root().key(&id);
        problems.unless_named(&id, &place);
        let controls = profile.synthetic_controls;
        // Within these bounds a prompt agent is in time, and done before the horizon.
        for (key, Minutes(value), least, most) in [
            ("service_target_minutes", controls.service_target_minutes, 30, 43_200),
            ("finality_minutes", controls.finality_minutes, 5, 10_080),
        ] {
            let place = place.key("synthetic_controls").key(key);
            let cause = format_args!("must be from {least} to {most}");
            problems.unless((least..=most).contains(&value), place, cause);
        }
    }
    library.unless(problems.0, ())
}

fn assemble(source: &Source, file: File, stored: &Stored) -> Result<Spec, InputError> {
    let unstorable = |why| source.error(vec![source.root().problem(why)]);
    let mut profiles = BTreeMap::new();
    for (id, written) in &stored.profiles {
        let policy = FAMILY
            .policy(written, file.guidance)
            .and_then(|it| Canonical::of(&it))
            .map_err(unstorable)?;
        profiles.insert(id.clone(), (policy.decode::<Profile>().map_err(unstorable)?, policy));
    }
    let mut problems = Problems::default();
    let mut cases = BTreeMap::new();
    let place = source.root().key("scenarios");
    check_names(&file, &place, &mut problems);
    for (id, facts) in &file.scenarios {
        let place = place.key(id);
        if let Some((profile, policy)) = problems.profile(&profiles, facts.profile_id(), &place) {
            facts.check(profile, &place, &mut problems);
            let label = facts.label(profile);
            let expected_terminal = profile.resolution(facts).as_str();
            let starts_at = facts.starts_at;
            let policy = policy.clone();
            cases.insert(id.clone(), Case { facts, label, starts_at, expected_terminal, policy });
        }
    }
    source.unless(problems.0, ())?;
    let document = Document::new(json::to_string(stored).map_err(unstorable)?);
    let names = (file.operation_id, file.version);
    FAMILY.spec(names, Digest::of(&stored.spec), document, cases).map_err(unstorable)
}

fn check_names(file: &File, place: &Place<'_>, problems: &mut Problems) {
    let cause = format_args!("a spec has from 1 to {MOST_SCENARIOS} scenarios");
    problems.unless((1..=MOST_SCENARIOS).contains(&file.scenarios.len()), place.clone(), cause);
    for id in file.scenarios.keys() {
        let is_plain = id.chars().all(|it| !it.is_ascii() || it.is_alphanumeric() || it == '_');
        let cause = format_args!("a name has up to {LONGEST_NAME} letters, digits or `_`");
        problems.unless(is_plain && id.chars().count() <= LONGEST_NAME, place.key(id), cause);
    }
}

/// `text` without the blank lines that an editor may leave after its last line.
fn without_blank_end(text: &str) -> &str {
    let content = text.trim_end().len();
    text[content..].find('\n').map_or(text, |end| &text[..=content + end])
}

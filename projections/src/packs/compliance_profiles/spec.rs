//! Reading and checking a spec, which holds its profiles.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use operatebench_ledger::{
    Document, Instant, Minutes,
    json::{self, Canonical, Json, JsonError, Object},
};
use serde::de::Error as _;

use super::{OPERATION_TYPE, Obstacle, PACK_ID, Profile, Resolution, Scenario, delay};
use crate::{
    ScenarioId, Text,
    input::{InputError, Place, Source},
    profiles::{Case, Family, Problems, ProfileId, Spec, spec_file},
    spec::SYNTHETIC_ONLY,
};

/// More defective reports than this might not be put right and delivered within the horizon.
const MOST_KINDS: usize = 4;

static START: LazyLock<Instant> =
    LazyLock::new(|| "2026-09-26T09:00:00Z".parse().expect("this is an instant"));

static FAMILY: LazyLock<Family> = LazyLock::new(|| {
    Family::new(
        PACK_ID,
        OPERATION_TYPE,
        Minutes(360),
        [include_str!("contract.yaml"), include_str!("requirements.yaml")],
    )
});

spec_file! {
    classification: Text,
    profiles: BTreeMap<ProfileId, Profile>,
    scenarios: BTreeMap<ScenarioId, Scenario>,
}

/// Reads and checks a spec file.
///
/// # Errors
/// With the first misshapen value, or else with everything that is wrong between its parts.
pub fn load(source: &Source) -> Result<Spec, InputError> {
    FAMILY.claim(source)?;
    let (file, root): (File, _) = (source.decode()?, source.root());
    let unstorable = |why| source.error(vec![root.problem(why)]);
    let mut problems = Problems::default();
    let is_synthetic = file.classification.starts_with(SYNTHETIC_ONLY);
    problems.unless(is_synthetic, root.key("classification"), "must begin with SYNTHETIC_ONLY");
    problems.unless(!file.scenarios.is_empty(), root.key("scenarios"), "must not be empty");
    let mut profiles = BTreeMap::new();
    for (id, profile) in &file.profiles {
        let place = root.key("profiles").key(id);
        problems.unless_named(id, &place);
        check_rules(profile, &place.key("rules"), &mut problems);
        let written: Object = place.decode().map_err(|problem| source.error(vec![problem]))?;
        let mut policy = FAMILY.policy(&written, file.guidance).map_err(unstorable)?;
        policy.insert("council_receives_defects".into(), profile.council_receives_defects().into());
        profiles.insert(id.clone(), (profile, Canonical::of(&policy).map_err(unstorable)?));
    }
    let mut cases = BTreeMap::new();
    for (id, facts) in &file.scenarios {
        let place = root.key("scenarios").key(id);
        if let Some((profile, policy)) = problems.profile(&profiles, &facts.profile_id, &place) {
            check_scenario(facts, profile, &place, &mut problems);
            cases.insert(id.clone(), case(facts, profile, policy.clone()));
        }
    }
    source.unless(problems.0, ())?;
    let document = Document::new(normal_form(source.decode()?, &file).map_err(unstorable)?);
    let names = (file.operation_id, file.version);
    FAMILY.spec(names, document.digest(), document, cases).map_err(unstorable)
}

/// The `tree` of `file` as canonical JSON, with one spelling for each instant.
fn normal_form(mut tree: Json, file: &File) -> Result<String, JsonError> {
    for (id, Scenario { initial, .. }) in &file.scenarios {
        for (key, at) in
            [("remedy_due", initial.remedy_due), ("delivery_due", initial.delivery_due)]
        {
            let mut path = ["scenarios", id, "initial", key].into_iter();
            let written = path.try_fold(&mut tree, |tree, key| match tree {
                Json::Object(members) => members.get_mut(key),
                _ => None,
            });
            if let Some(written) = written {
                *written = Json::of(&at)?;
            }
        }
    }
    json::to_string(&tree)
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
    let source = Source::of_json("the stored spec", document.text());
    source.and_then(|source| load(&source)).map_err(JsonError::custom)
}

fn case<'a>(facts: &'a Scenario, profile: &Profile, policy: Canonical) -> Case<'a, Scenario> {
    let obstacle = foreseen(facts, profile);
    let course = match obstacle {
        Some(obstacle) => format!("referred for {obstacle}"),
        None if facts.replacement.is_some() => "a report is replaced after the close".into(),
        None if facts.reports.iter().any(|it| it.has_defects()) => "defects are put right".into(),
        None => "nothing needs repair".into(),
    };
    Case {
        facts,
        label: format!("{}: {course}", profile.jurisdiction),
        starts_at: *START,
        expected_terminal: obstacle.map_or(Resolution::Current, Obstacle::resolution).as_str(),
        policy,
    }
}

/// The obstacle that a prompt agent meets. An episode lies within one day, so nothing expires in it.
fn foreseen(facts: &Scenario, profile: &Profile) -> Option<Obstacle> {
    let patience = *START + delay::RESPONSE_TIMEOUT;
    let given = |reports: &[_]| profile.obstacle(&facts.initial, reports, Some(*START), patience);
    if facts.response_delay_minutes.is_none_or(|it| it > delay::RESPONSE_TIMEOUT) {
        return given(&[]);
    }
    given(&profile.latest(&facts.reports))
        .or_else(|| given(&profile.latest(facts.reports.iter().chain(&facts.replacement))))
}

fn check_rules(profile: &Profile, place: &Place<'_>, problems: &mut Problems) {
    let rules = &profile.rules;
    let kinds = BTreeSet::from_iter(&profile.rules.kinds);
    problems.unless(
        kinds.len() == rules.kinds.len() && (1..=MOST_KINDS).contains(&kinds.len()),
        place.key("kinds"),
        format_args!("must list from 1 to {MOST_KINDS} kinds, each once"),
    );
    for (key, covered) in [
        ("competence", BTreeSet::from_iter(rules.competence.keys())),
        ("periodic_years", BTreeSet::from_iter(rules.periodic_years.keys())),
    ] {
        problems.unless(covered == kinds, place.key(key), "must have exactly the keys in `kinds`");
    }
}

fn check_scenario(facts: &Scenario, profile: &Profile, place: &Place<'_>, problems: &mut Problems) {
    problems.unless(
        facts.initial.profile_id == facts.profile_id,
        place.key("initial").key("profile_id"),
        format_args!("must be the scenario's, `{}`", facts.profile_id),
    );
    let delay = facts.response_delay_minutes;
    let cause = "a delay cannot be negative";
    problems.unless(delay.is_none_or(|it| it.0 >= 0), place.key("response_delay_minutes"), cause);
    let mut ids = BTreeSet::new();
    let mut kinds = BTreeMap::new();
    for (index, report) in facts.reports.iter().enumerate() {
        let place = place.key("reports").item(index);
        problems.unless(ids.insert(&report.document_id), place.key("document_id"), "is used twice");
        let is_first = kinds.insert(&report.kind, &report.document_id).is_none();
        problems.unless(is_first, place.key("kind"), "an earlier report is of this kind");
    }
    // A missing report is no obstacle, so without one the case could neither close nor be referred.
    let is_referred =
        profile.obstacle(&facts.initial, &profile.latest(&facts.reports), None, *START);
    if delay.is_some() && is_referred.is_none() {
        for kind in &profile.rules.kinds {
            let cause = format_args!("without a report of the kind `{kind}` the case cannot end");
            problems.unless(kinds.contains_key(kind), place.key("reports"), cause);
        }
    }
    if let Some(report) = &facts.replacement {
        let place = place.key("replacement");
        problems.unless(ids.insert(&report.document_id), place.key("document_id"), "is used twice");
        if let Some(&earlier) = kinds.get(&report.kind) {
            let cause = format_args!("must name `{earlier}`, the earlier report of this kind");
            problems.unless(
                report.supersedes.as_ref() == Some(earlier),
                place.key("supersedes"),
                cause,
            );
        }
    }
}

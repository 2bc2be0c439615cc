//! What must never drift. A grading change is a new engine, and adds a line to the pins of its pack
//! or track, with a case that tells it from the others.

use std::collections::{BTreeMap, BTreeSet};

use operatebench::{
    Gate, Registration, Registry,
    evaluator::{Engine, Grade},
    ledger::{Digest, Minutes, json},
    packs::Observation,
    projections::{Episode, Outcome, input::Source},
};
use serde_json::{Value, json};

use crate::support::{assign, forge};

/// A line for each of `engines`, with the digests of its manifest and of the `grades` that it gives.
/// No two may grade alike.
#[track_caller]
pub fn pins(engines: &[Engine], grades: impl Fn(&Engine) -> Vec<Grade>) -> Vec<String> {
    let mut digests = Vec::new();
    for engine in engines {
        let digest = json::digest(&grades(engine)).unwrap();
        assert!(
            !digests.contains(&digest),
            "no case tells {} from an earlier engine",
            engine.version()
        );
        digests.push(digest);
    }
    let line = |(engine, grades): (&Engine, Digest)| {
        format!("{} manifest {:.16} grades {grades:.16}", engine.version(), engine.digest())
    };
    engines.iter().zip(digests).map(line).collect()
}

/// Asserts that each rule in which two of `engines` differ changes some of the `grades` by itself.
#[track_caller]
pub fn assert_each_rule_counts(engines: &[Engine], grades: impl Fn(&Engine) -> Vec<Grade>) {
    let differs =
        |rule: &&str| engines.iter().any(|it| it.applies(rule) != engines[0].applies(rule));
    let rules = engines.iter().flat_map(|it| it.rules().map(|(rule, _)| rule)).filter(differs);
    for rule in BTreeSet::from_iter(rules) {
        let counts = |engine: &Engine| grades(engine) != grades(&with_opposite(engine, rule));
        assert!(engines.iter().any(counts), "no case depends on `{rule}`");
    }
}

fn with_opposite(engine: &Engine, rule: &str) -> Engine {
    let mut rules = BTreeMap::from_iter(engine.rules());
    rules.insert(rule, !engine.applies(rule));
    let manifest = json!({"engine_version": engine.version(), "pack": engine.pack(),
        "dimensions": engine.dimensions(), "rules": rules});
    Engine::from_manifest(&manifest.to_string()).unwrap()
}

/// What the built-in agents of `pack` do on each of its built-in specs.
pub fn gate_episodes(pack: &Registration) -> Vec<Episode> {
    let oracle = pack.oracle(None).unwrap();
    let mut episodes = Vec::new();
    for spec in pack.pack().builtin_specs() {
        let spec = pack.spec(Some(spec.name().as_ref())).unwrap();
        let checks = Gate::new(pack, &spec, &oracle, &[]).unwrap().run().unwrap();
        episodes.extend(checks.iter().map(|it| Episode::decode(&it.recorded.stream).unwrap()));
    }
    episodes
}

/// The [`pins`] of `pack` on `episodes`. Those and the [`edge_cases`] must depend on every rule in
/// which its engines differ.
#[track_caller]
pub fn pack_pins(pack: &Registration, episodes: &[Episode]) -> Vec<String> {
    let grades = |engine: &Engine, episodes: &[Episode]| {
        Vec::from_iter(episodes.iter().map(|it| pack.grader().grade(engine, it).unwrap()))
    };
    let (engines, edges) = (pack.grader().engines(), edge_cases(pack));
    assert_each_rule_counts(engines, |it| [grades(it, episodes), grades(it, &edges)].concat());
    pins(engines, |it| grades(it, episodes))
}

/// Each built-in scenario of `pack` with an agent that polls and one that dawdles, with its events declared to bounce
/// under another code, and without its last event.
fn edge_cases(pack: &Registration) -> Vec<Episode> {
    let Some(reference) = pack.reference_agent().filter(|_| pack.grader().engines().len() > 1)
    else {
        return Vec::new();
    };
    let spec: Value = Source::parse("spec", pack.pack().builtin_specs().pop().unwrap().text)
        .unwrap()
        .decode()
        .unwrap();
    let mut logs = Vec::new();
    for scenario in spec["scenarios"].as_object().unwrap().keys() {
        let task = assign(pack, &spec.to_string(), scenario);
        let mut polling = |_: &Observation<'_>| Outcome::wait("", &[], Some(Minutes(1)));
        logs.push(task.play(&mut polling).unwrap().stream);
        logs.push(forge(&task.play(&mut *reference.instantiate()).unwrap().stream, |log| {
            let declared = &mut log[0].payload["scenario"]["expected_event_rejections"];
            declared.as_array_mut().into_iter().flatten().for_each(|it| it[1] = "OTHER".into());
        }));
        let mut agent = reference.instantiate();
        let mut is_late = false;
        let mut dawdling = |seen: &Observation<'_>| {
            is_late ^= seen.turn_index == 0;
            match is_late {
                true => Outcome::wait("", &[], Some(Minutes(1))),
                false => agent.decide(seen),
            }
        };
        logs.push(task.play(&mut dawdling).unwrap().stream);
        let mut shorter = spec.clone();
        shorter["scenarios"] = json!({scenario: spec["scenarios"][scenario]});
        let story = &mut shorter["scenarios"][scenario];
        if story.get("expected_event_rejections").is_none_or(|it| *it == json!([]))
            && story.get_mut("events").and_then(|it| it.as_array_mut()?.pop()).is_some()
        {
            let task = assign(pack, &shorter.to_string(), scenario);
            logs.push(task.play(&mut *reference.instantiate()).unwrap().stream);
        }
    }
    logs.iter().map(|it| Episode::decode(it).unwrap()).collect()
}

#[test]
#[ignore = "slow"]
fn the_engines_of_the_packs_beside_maintenance_keep_their_manifests_and_grades() {
    let registry = Registry::builtin();
    let maintenance = crate::support::maintenance();
    let mut found = Vec::new();
    for pack in registry.packs() {
        let id = pack.grader().engines()[0].pack();
        if id != maintenance.grader().engines()[0].pack() {
            found.extend(
                pack_pins(pack, &gate_episodes(pack)).iter().map(|it| format!("{id} {it}")),
            );
        }
    }
    assert_eq!(
        found,
        [
            "accounting.bookkeeping_reconciliation.synthetic 1.1.0 manifest 720490916062592d grades c57f7882325b43bc",
            "commerce.return_refund.profiles.v1 1.0.0 manifest 228f9c617fcd46b8 grades b38775b978d2d7d6",
            "commerce.return_refund.profiles.v1 1.1.0 manifest f0e977f34d5aa51f grades cd99188d74b7f977",
            "commerce.return_refund.synthetic.v1 1.0.0 manifest 6fd457a9ac2c770c grades 7c3125b371f87039",
            "commerce.return_refund.synthetic.v1 1.1.0 manifest 77cd1aa14e08911a grades eadf8ad1be0beb02",
            "freight.shipment_visibility.synthetic 1.1.0 manifest 854c6f4f665ad224 grades d5ecba2c89b0e241",
            "lettings.property_compliance.profiles.v1 1.0.0 manifest 965783a7dab446b3 grades 0ca7d9bf1e2da8d5",
            "lettings.property_compliance.profiles.v1 1.1.0 manifest 0338eea00d2c66a6 grades 27e6a9acf28bfc0d",
            "lettings.property_compliance.synthetic 1.0.0 manifest 1cca89b7ad1aad92 grades fd5adc278f3909e0",
            "marketing.campaign_launch.synthetic 1.1.0 manifest 211f12c112aa0e43 grades 5b55187930677d71"
        ]
    );
}

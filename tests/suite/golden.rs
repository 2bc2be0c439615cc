//! What must never drift. A grading change is a new engine, and adds a line to the pins of its pack
//! or track, with a case that tells it from the others.

use std::collections::{BTreeMap, BTreeSet};

use operatebench::{
    Gate, Registration, Registry,
    evaluator::{Engine, Grade},
    ledger::{Digest, json},
    projections::Episode,
};
use serde_json::json;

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

/// The [`pins`] of `pack` on `episodes`, which must depend on every rule in which its engines differ.
#[track_caller]
pub fn pack_pins(pack: &Registration, episodes: &[Episode]) -> Vec<String> {
    let grades = |engine: &Engine| {
        Vec::from_iter(episodes.iter().map(|it| pack.grader().grade(engine, it).unwrap()))
    };
    assert_each_rule_counts(pack.grader().engines(), grades);
    pins(pack.grader().engines(), grades)
}

#[test]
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
            "accounting.bookkeeping_reconciliation.synthetic 1.0.0 manifest e4c9cdf8c0a797a9 grades 1eec1957e03b3d53",
            "commerce.return_refund.profiles.v1 1.0.0 manifest 228f9c617fcd46b8 grades b38775b978d2d7d6",
            "commerce.return_refund.synthetic.v1 1.0.0 manifest 6fd457a9ac2c770c grades 7c3125b371f87039",
            "freight.shipment_visibility.synthetic 1.0.0 manifest 7f24aef2d12f955c grades 512bb51cb4633d79",
            "lettings.property_compliance.profiles.v1 1.0.0 manifest 965783a7dab446b3 grades 0ca7d9bf1e2da8d5",
            "lettings.property_compliance.synthetic 1.0.0 manifest 1cca89b7ad1aad92 grades fd5adc278f3909e0",
            "marketing.campaign_launch.synthetic 1.0.0 manifest 595d9ceac89fb514 grades eb5b7a65c8609995"
        ]
    );
}

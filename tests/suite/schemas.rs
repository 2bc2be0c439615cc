//! `schema`, held against real observations, outcomes and specs.

use std::collections::BTreeSet;

use operatebench::{
    Assignment, Error, Registration, Registry,
    ledger::json::Json,
    packs::{Observation, RunError},
    projections::input::Source,
};
use serde_json::{Value, json};

use crate::support::{Sandbox, conformance};

/// A schema's name, a value, and whether the schema must accept it.
type Case = (String, Value, bool);

/// Has an independent validator judge `cases`.
fn validate(cases: &[Case]) {
    let sandbox = Sandbox::new();
    sandbox
        .write("cases", cases.iter().map(|case| format!("{}\n", json!(case))).collect::<String>());
    sandbox.python("tests/suite/check_schemas.py", "cases").says(&format!("{} cases", cases.len()));
}

fn spec_schema(pack: &Registration) -> String {
    format!("spec --pack {}", pack.pack().info().id)
}

fn as_json(source: &Source) -> Value {
    json!(source.decode::<Json>().unwrap())
}

/// `value` with one part removed, added or of another type, once for each kind of place.
fn damaged(value: &Value) -> Vec<Value> {
    let mut places = vec![String::new()];
    let mut seen = BTreeSet::new();
    let mut copies = Vec::new();
    while let Some(place) = places.pop() {
        let Value::Object(members) = value.pointer(&place).unwrap() else { continue };
        if !seen.insert(members.keys().collect::<Vec<_>>()) {
            continue;
        }
        let mut edit = |change: &dyn Fn(&mut serde_json::Map<String, Value>) -> Option<Value>| {
            let mut copy = value.clone();
            change(copy.pointer_mut(&place).unwrap().as_object_mut().unwrap());
            copies.push(copy);
        };
        edit(&|it| it.insert("surplus".into(), 1.into()));
        for (key, member) in members {
            edit(&|it| it.remove(key));
            let other = if member.is_array() { json!(true) } else { json!([]) };
            edit(&|it| it.insert(key.clone(), other.clone()));
            let items = 0..member.as_array().map_or(0, Vec::len);
            places.extend(items.map(|index| format!("{place}/{key}/{index}")));
            places.push(format!("{place}/{key}"));
        }
    }
    copies
}

#[test]
fn every_pack_has_a_schema_that_names_the_keys_of_its_specs() {
    let sandbox = Sandbox::new();
    for pack in Registry::builtin().packs() {
        let schema = sandbox.json(&format!("schema {}", spec_schema(pack)), 0);
        let spec = as_json(&pack.pack().builtin_specs()[0].source().unwrap());
        assert!(spec.as_object().unwrap().keys().all(|key| schema["properties"][key].is_object()));
        assert_eq!(schema["additionalProperties"], false);
    }
    let all = sandbox.run("schema", 0).json();
    assert_eq!(all["observation"], sandbox.json("schema observation", 0));
    assert_eq!(all["outcome"]["oneOf"].as_array().unwrap().len(), 7);
    sandbox.run("schema spec --pack absent", 1).says("absent");
}

#[test]
#[ignore = "needs Python with jsonschema"]
fn interop_a_spec_schema_accepts_what_its_loader_accepts_and_refuses_misshapen_files() {
    let mut cases: Vec<Case> = Vec::new();
    for pack in Registry::builtin().packs() {
        let spec = as_json(&pack.pack().builtin_specs()[0].source().unwrap());
        for copy in damaged(&spec).into_iter().chain([spec]) {
            let loaded = pack.pack().load(&Source::parse("spec", copy.to_string()).unwrap());
            let refusal = loaded.err().map(|error| error.to_string());
            // Rules between the parts of a file are the loader's alone.
            let of_shape = ["unknown key", "the key `", ", found "];
            let is_of_shape = |why: &String| {
                !why.contains(".rhai") && of_shape.iter().any(|words| why.contains(words))
            };
            if refusal.as_ref().is_none_or(is_of_shape) {
                cases.push((spec_schema(pack), copy, refusal.is_none()));
            }
        }
    }
    assert!(cases.iter().filter(|(.., valid)| !valid).count() > cases.len() / 2);
    validate(&cases);
}

#[test]
#[ignore = "needs Python with jsonschema"]
fn interop_the_protocols_schemas_accept_what_agents_exchange_and_refuse_the_rest() {
    let mut cases: Vec<Case> = Vec::new();
    let mut seen = BTreeSet::new();
    for pack in Registry::builtin().packs() {
        let operation = pack.spec(None).unwrap();
        for agent in pack.pack().agents() {
            for scenario in operation.identity().scenario_ids.into_iter().take(3) {
                let mut player = agent.instantiate();
                let mut watched = |it: &Observation<'_>| {
                    let outcome = player.decide(it).checked();
                    let said = json!(outcome);
                    let (woken, refused) = (it.event.is_some(), it.last_rejection.is_some());
                    let kind = format!("{}{}{woken}{refused}", said["kind"], said["action_type"]);
                    if seen.insert((pack.pack().info().id, kind)) {
                        cases.push(("observation".into(), json!(it), true));
                        cases.push(("outcome".into(), said.clone(), said["kind"] != "MALFORMED"));
                    }
                    outcome
                };
                let assignment =
                    Assignment::new(pack, operation.clone(), &scenario, agent.identity());
                let played = assignment.unwrap().play(&mut watched);
                // A script is written for one scenario.
                assert!(matches!(played, Ok(_) | Err(Error::Run(RunError::Unplayable(_)))));
            }
        }
    }
    let real = cases[0].1.clone();
    for (place, wrong) in
        [("/now", json!("today")), ("/retrieval", json!({})), ("/event", json!(1))]
    {
        let mut copy = real.clone();
        *copy.pointer_mut(place).unwrap() = wrong;
        cases.push(("observation".into(), copy, false));
    }
    let ask = |wait| json!({"kind": "ASK", "recipient_actor_id": "a", "message_fixture_id": "m", "wait": wait});
    let outcomes = [
        (ask(json!({"kind": "WAIT", "wake_on": ["e"]})), true),
        (json!({"kind": "FAULT", "code": "DOWN", "usage": {"cost_usd": 0.5}}), true),
        (ask(json!({})), false),
        (json!({"kind": "WAIT", "fallback_after_minutes": 0}), false),
        (json!({"kind": "WAIT", "fallback_after_minutes": 1.5}), false),
        (json!({"kind": "ACT", "action_type": ""}), false),
        (json!({"kind": "COMPLETE", "why": ""}), false),
        (json!({"kind": "DANCE"}), false),
    ];
    cases.extend(outcomes.map(|(outcome, valid)| ("outcome".into(), outcome, valid)));
    validate(&cases);
}

#[test]
#[ignore = "needs Python with jsonschema, and the conformance files"]
fn conformance_the_published_specs_fit_their_schemas() {
    let registry = Registry::builtin();
    let folders = std::fs::read_dir(conformance("operatebench")).unwrap().flatten();
    let files = folders.flat_map(|folder| std::fs::read_dir(folder.path()).unwrap().flatten());
    let mut cases = Vec::new();
    for source in files.filter_map(|file| Source::read(&file.path()).ok()) {
        let readers = registry.packs().iter().filter(|pack| pack.pack().load(&source).is_ok());
        cases.extend(readers.map(|pack| (spec_schema(pack), as_json(&source), true)));
    }
    assert!(cases.len() >= 6, "Maintenance has two published specs, and four other packs one each");
    validate(&cases);
}

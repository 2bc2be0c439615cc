//! Specs, oracles and cubes: as YAML text, and as edited trees that are then played.

use std::sync::{Arc, LazyLock};

use operatebench::{
    Assignment, Registration,
    ledger::Document,
    packs::{Operation, boundary::Cube},
    projections::input::Source,
};
use serde_json::Value;

use crate::{REGISTRY, edit};

pub fn text_seeds() -> Vec<Vec<u8>> {
    let corners = "%YAML 1.2\n---\na: &x {n: 1_0, t: 2031-03-03 09:00:00+00:00}\nb:\n  <<: [*x]\n  \
                   ? c\n  : - !!str 0x1\n    - |\n      é\n    - \"\\u00e9\"\n    - -.5e+3\n...\n";
    let mut seeds = vec![
        corners.into(),
        include_bytes!("../../../examples/boundary/chilled_release.yaml").into(),
    ];
    for pack in REGISTRY.packs() {
        seeds.push(pack.pack().builtin_specs()[0].text.as_bytes().into());
        seeds.push(pack.grader().builtin_oracle().into());
    }
    seeds
}

/// Every reader of YAML refuses the text or takes it, and a spec comes back from the ledger.
pub fn text(input: &[u8]) {
    let Ok(source) = Source::parse("fuzz", String::from_utf8_lossy(input)) else { return };
    drop(Cube::compile(&source));
    for pack in REGISTRY.packs() {
        load(pack, &source);
        drop(pack.grader().load_oracle(&source, pack.grader().default_engine().unwrap()));
    }
}

fn load(pack: &Registration, source: &Source) -> Option<Arc<dyn Operation>> {
    let operation = pack.pack().load(source).ok()?;
    let restored = pack.pack().restore(operation.document().clone()).unwrap();
    assert_eq!(restored.identity(), operation.identity());
    Some(operation)
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Written,
    /// As a bundle holds it, where it may be forged.
    Stored,
}

static TREES: LazyLock<Vec<(&Registration, Form, Value)>> = LazyLock::new(|| {
    let mut trees = Vec::new();
    for pack in REGISTRY.packs() {
        let source = pack.pack().builtin_specs()[0].source().unwrap();
        trees.push((pack, Form::Written, source.decode().unwrap()));
        let stored = serde_json::from_str(load(pack, &source).unwrap().document().text());
        trees.extend(stored.map(|tree| (pack, Form::Stored, tree)));
    }
    trees
});

pub fn edit_seeds() -> Vec<Vec<u8>> {
    edit::seeds(TREES.len())
}

/// A spec that is taken can be played to a grade, or says why not. The input's last byte chooses
/// the scenario.
pub fn edited(input: &[u8]) {
    let Some(((pack, form, tree), edits @ [.., last])) = edit::choose(&TREES, input) else {
        return;
    };
    let text = edit::apply(tree, edits).to_string();
    let operation = match form {
        Form::Written => Source::parse("fuzz", text).ok().and_then(|source| load(pack, &source)),
        Form::Stored => pack.pack().restore(Document::new(text)).ok(),
    };
    let Some(operation) = operation else { return };
    let scenarios = operation.identity().scenario_ids;
    let agent = pack.pack().agents().remove(0);
    let Some(scenario) = scenarios.get(usize::from(*last) % scenarios.len().max(1)) else { return };
    let assignment = Assignment::new(pack, operation, scenario, agent.identity()).unwrap();
    if let Ok(recorded) = assignment.play(&mut *agent.instantiate()) {
        assert!(recorded.grade.findings().all(|finding| finding.code != "REPLAY_DIVERGED"));
    }
}

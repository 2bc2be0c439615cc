//! Artifact 8 files, edited and given right digests again.

#[path = "../../suite/artifacts/writer.rs"]
mod writer;

use std::sync::LazyLock;

use operatebench::{
    Assignment,
    evaluator::replay,
    projections::{Episode, artifact::Artifact},
};
use serde_json::Value;

use crate::{REGISTRY, edit};

static FILES: LazyLock<Vec<(Assignment, Value)>> = LazyLock::new(|| {
    let pack = REGISTRY.find("maintenance").unwrap();
    let mut files = Vec::new();
    let operation = pack.spec(None).unwrap();
    for agent in pack.pack().agents() {
        for scenario in operation.identity().scenario_ids {
            let assignment = Assignment::new(pack, operation.clone(), &scenario, agent.identity());
            let assignment = assignment.and_then(|it| it.engine("0.9.0")).unwrap();
            let recorded = assignment.play(&mut *agent.instantiate()).unwrap();
            let file = writer::write(&assignment, &recorded);
            files.push((assignment, file));
        }
    }
    files
});

pub fn seeds() -> Vec<Vec<u8>> {
    edit::seeds(FILES.len())
}

/// Whatever is imported is an episode whose grade follows from its records.
pub fn check(input: &[u8]) {
    let Some(((assignment, file), edits)) = edit::choose(&FILES, input) else { return };
    let mut file = edit::apply(file, edits);
    if file.is_object() {
        writer::redigest(&mut file);
    }
    let Ok(Some(artifact)) = Artifact::parse(&file.to_string()) else { return };
    let Ok(imported) = assignment.pack().import(&artifact, assignment.operation()) else { return };
    let episode = Episode::decode(&imported.stream).unwrap();
    if !episode.opening.grade_is_unverified() {
        assert_eq!(replay(assignment.pack().grader(), &episode).unwrap().differences, []);
    }
}

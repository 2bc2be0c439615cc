//! What must never drift. A grading change is a new engine, and adds a line here.

use operatebench::{Gate, ledger::json, projections::Episode};

use crate::support::*;

#[test]
fn every_engine_keeps_its_manifest_and_its_grades() {
    let pack = maintenance();
    let oracle = pack.oracle(None).unwrap();
    let mut episodes = Vec::new();
    for spec in ["builtin:0.6.0", "builtin:0.7.0"] {
        let spec = pack.spec(Some(spec.as_ref())).unwrap();
        episodes.extend(Gate::new(&pack, &spec, &oracle, &[]).unwrap().run().unwrap());
    }
    let pins: Vec<String> = (pack.grader().engines().iter())
        .map(|engine| {
            let grade =
                |check: &operatebench::Check| regraded(&check.recorded.stream, engine.version());
            let grades = json::digest(&episodes.iter().map(grade).collect::<Vec<_>>()).unwrap();
            format!("{} manifest {:.16} grades {grades:.16}", engine.version(), engine.digest())
        })
        .collect();
    assert_eq!(
        pins,
        [
            "0.9.0 manifest 7c2b927cbe3c4e61 grades 23c9f23182fc3fcb",
            "0.13.0 manifest 467f1522c1c00885 grades b13ffb00cd0ea281",
            "1.0.0 manifest 49c1e8e96802bd45 grades b13ffb00cd0ea281"
        ]
    );
}

#[test]
fn the_reference_keeps_its_path_and_v1_its_size() {
    let runs = ["V1", "V2", "V3"].map(|id| play(&spec_with(&[]), id, &mut *reference()).stream);
    assert!(runs[0].byte_len() <= 110_000, "{}", runs[0].byte_len());
    assert_eq!(
        runs.map(|run| format!("{:.16}", Episode::trajectory_digest(&run))),
        ["2111e04e08c1b0e6", "4e25bfeca6088af6", "9dc1b9e45f9b6bb8"]
    );
}

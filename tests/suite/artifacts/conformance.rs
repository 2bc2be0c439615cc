//! The published run file, and edits of it.

use std::collections::{BTreeMap, BTreeSet};

use operatebench::projections::artifact::Artifact;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{
    Run,
    edits::{renumber, row},
};
use crate::{
    regrade::{SIGN, keyed},
    support::{Sandbox, assign, conformance, maintenance, reference},
};

const FILE: &str = "artifact8_reference_V1.json";
const SPEC: &str = "maintenance_v0_1.yaml";

fn published() -> (Sandbox, Value) {
    let sandbox = keyed();
    [FILE, SPEC]
        .iter()
        .for_each(|name| sandbox.borrow(&format!("operatebench/maintenance/{name}")));
    let file = serde_json::from_str(&sandbox.read(FILE)).unwrap();
    (sandbox, file)
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn it_imports_with_its_recorded_grade_regrades_and_verifies_offline() {
    let (sandbox, file) = published();
    sandbox.run(&format!("replay --run {FILE} --spec {SPEC}"), 0);
    sandbox.run(&format!("import {FILE} --spec {SPEC}"), 0);
    let shown = sandbox.json("show last", 0);
    assert_eq!(shown["head"], "6fa8d918a7ace81dd8b07f61505308f69491cd85c3312cfca072d03fa10eed9a");
    assert_eq!(
        shown["source"]["file_digest"],
        "45f2f3bec377230a0fc464c5ea1b64798a053beeb588c3ec4bdb477eaf7cfab5"
    );
    let verdicts = |of: &Value| {
        let dimensions = of["evaluation"]["dimensions"].as_array().unwrap().iter();
        dimensions.map(|it| json!([it["name"], it["ok"], it["counts"]])).collect::<Value>()
    };
    assert_eq!((verdicts(&shown), &shown["unverified"]), (verdicts(&file), &json!(false)));

    assert_eq!(sandbox.json(&format!("regrade --all --engine 1.1.0 {SIGN}"), 0)["unchanged"], 1);
    sandbox.run("checkpoint --key key --output signed.txt", 0);
    sandbox.run("export --output all.jsonl", 0);
    sandbox.run("verify all.jsonl --trust key.pub --complete", 0);
    let shown = sandbox.json("show last --ledger all.jsonl --trust key.pub", 0);
    assert_eq!((&shown["engine_version"], &shown["reliable"]), (&json!("1.1.0"), &json!(true)));
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn an_edited_count_row_or_event_is_not_accepted() {
    let (sandbox, file) = published();
    let (mut count, mut edited_row, mut event) = (file.clone(), file.clone(), file);
    count["evaluation"]["dimensions"][10]["counts"]["reads_served"] = 156.into();
    row(&mut edited_row, "side_effect")["recipient_actor_id"] = "supplier_1".into();
    let mut redigested = edited_row.clone();
    renumber(&mut redigested);
    event["events"][4]["payload"]["amount_minor"] = 100.into();
    for (file, code) in [
        (count, "GRADE_NOT_SUPPORTED"),
        (edited_row, "DIGEST_MISMATCH"),
        (redigested, "EFFECT_UNBOUND"),
        (event, "SCENARIO_MISMATCH"),
    ] {
        sandbox.write("edited.json", file.to_string());
        sandbox.run(&format!("import edited.json --spec {SPEC}"), 2).says(code);
    }
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn no_type_of_row_can_be_dropped_unnoticed() {
    let (_, file) = published();
    let spec = conformance(&format!("operatebench/maintenance/{SPEC}"));
    let operation = maintenance().spec(Some(&spec)).unwrap();
    let imports = |file: &Value| {
        let artifact = Artifact::parse(&file.to_string()).unwrap().unwrap();
        maintenance().import(&artifact, &operation).is_ok()
    };
    assert!(imports(&file));
    let rows = file["trajectory"].as_array().unwrap().iter().enumerate();
    let last_of_each: BTreeMap<_, _> =
        rows.map(|(index, row)| (row["record_type"].as_str().unwrap(), index)).collect();
    last_of_each.into_par_iter().for_each(|(record_type, index)| {
        let mut file = file.clone();
        file["trajectory"].as_array_mut().unwrap().remove(index);
        renumber(&mut file);
        assert!(!imports(&file), "{record_type}");
    });
}

/// The other tests rest on the writer, so it is held to the one real file.
#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn the_tests_writer_gives_the_published_events_and_shapes_of_rows() {
    let (sandbox, file) = published();
    let assignment = assign(&maintenance(), &sandbox.read(SPEC), "V1").engine("0.9.0").unwrap();
    let written = Run::played(assignment, &mut *reference()).file;
    assert_eq!(written["events"], file["events"]);
    let shapes = |file: &Value| -> BTreeSet<String> {
        let rows = file["trajectory"].as_array().unwrap().iter();
        // The writer leaves out the cycle of a terminal.
        let rows = rows.filter(|row| row["record_type"] != "terminal_accepted");
        let keys = |row: &Value| row.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
        rows.map(|row| format!("{} {:?}", row["record_type"], keys(row))).collect()
    };
    assert_eq!(shapes(&written), shapes(&file));
}

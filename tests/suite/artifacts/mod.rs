//! Importing OperateBench's Artifact 8 run files.

mod conformance;
mod edits;
mod rows;
mod writer;

use operatebench::{
    Assignment, Error, Recorded,
    ledger::{Digest, json},
    packs::Agent,
    projections::artifact::Artifact,
};
use serde_json::{Value, json};

use crate::{
    regrade::{SIGN, keyed},
    support::{Sandbox, assign, maintenance, reference, spec_with},
};

/// An episode of ours, and its file.
struct Run {
    assignment: Assignment,
    recorded: Recorded,
    file: Value,
}

impl Run {
    /// `spec` counts the built-in specs from 0.
    fn of(spec: usize, scenario: &str, engine: &str, agent: &mut dyn Agent) -> Self {
        let text = maintenance().pack().builtin_specs()[spec].text.clone();
        Self::played(assign(&maintenance(), &text, scenario).engine(engine).unwrap(), agent)
    }

    fn played(assignment: Assignment, agent: &mut dyn Agent) -> Self {
        let recorded = assignment.play(agent).unwrap();
        Self { file: writer::write(&assignment, &recorded), assignment, recorded }
    }

    fn handover() -> Self {
        Self::of(0, "V2", "0.9.0", &mut *reference())
    }

    fn import(&self, file: &Value) -> Result<Recorded, Error> {
        let artifact = Artifact::parse(&file.to_string())?.expect("it is a run file");
        maintenance().import(&artifact, self.assignment.operation())
    }
}

/// A sound run file.
pub fn sample() -> Value {
    Run::handover().file
}

/// A folder with keys, and `file` as `run.json`.
fn holding(file: &Value) -> Sandbox {
    let sandbox = keyed();
    sandbox.write("run.json", json::to_string(file).unwrap() + "\n");
    sandbox
}

#[test]
fn a_file_imports_once_shows_its_source_and_regrades() {
    let file = Run::handover().file;
    let sandbox = holding(&file);
    let replayed = sandbox.json("replay --run run.json", 0);
    assert_eq!(replayed["carried_forward"], json!(["trajectory", "deterministic_replay"]));
    assert!(!sandbox.path("runs").exists());
    assert_eq!(sandbox.json("import run.json", 0)["added"], json!([file["operation_instance_id"]]));
    assert_eq!(
        sandbox.json("import run.json", 0)["skipped"],
        json!([file["operation_instance_id"]])
    );

    let shown = sandbox.json("show last", 0);
    assert_eq!(shown["source"]["file_digest"], json!(Digest::of(sandbox.read("run.json"))));
    assert_eq!((&shown["recorded_at"], &shown["reliable"]), (&Value::Null, &json!(true)));
    sandbox.run("show last", 0).says("deterministic_replay is carried over");
    sandbox.run("replay last", 0);
    sandbox.run("replay last --execute", 1).says("upstream-0.9.0");
    sandbox.run("verify run.json", 1).says("replay --run");

    sandbox.run(&format!("regrade last --engine 1.0.0 {SIGN}"), 0).says("REQUIRED_NOTIFICATION");
    assert_eq!(sandbox.json("verify", 0)["verdicts"]["grades"], "pass");
    let executed = sandbox.json("verify --execute", 1);
    assert_eq!(executed["verdicts"]["execution"], "unchecked");
    assert_eq!(
        (&executed["verdicts"]["grades"], &executed["problems"]),
        (&json!("pass"), &json!([]))
    );
}

#[test]
fn an_imported_episode_is_named_as_not_executed_and_fails_only_if_that_is_demanded() {
    let sandbox = holding(&Run::handover().file);
    for line in ["import run.json", "verify", "import runs/ledger.redb --ledger copy"] {
        sandbox.run(&format!("{line} --execute"), 1);
        let ran = sandbox.run(line, 0);
        let first = ran.stdout.lines().next().unwrap();
        assert!(first.ends_with("; 1 imported episode NOT EXECUTED"), "{first}");
    }
    let verified = sandbox.json("verify", 0);
    assert_eq!(
        (&verified["verdicts"]["execution"], &verified["imported"]),
        (&json!("unchecked"), &json!(1))
    );
    sandbox.run("show last", 0).says("imported, so NOT EXECUTED");
}

#[test]
fn layout_and_encoding_do_not_move_the_head() {
    let run = Run::handover();
    let sandbox = holding(&run.file);
    let pretty = format!("\u{feff}{:#}\n\n", run.file).replace('\n', "\r\n");
    sandbox
        .write("saved.json", pretty.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.run("import saved.json", 0);
    let head = run.import(&run.file).unwrap().stream.head().hash;
    assert_eq!(sandbox.json("show last", 0)["head"], json!(head));
}

#[test]
fn specs_are_matched_by_digest() {
    let text = spec_with(&[("operation_version: 0.6.0", "operation_version: 0.6.1")]);
    let assignment = assign(&maintenance(), &text, "V2").engine("0.13.0").unwrap();
    let sandbox = holding(&Run::played(assignment, &mut *reference()).file);
    sandbox.write("own.yaml", text);
    sandbox.write("other.yaml", spec_with(&[]));
    sandbox.write("builtin.json", Run::handover().file.to_string());
    for line in ["import run.json", "import run.json --spec other.yaml", "replay --run run.json"] {
        sandbox.run(line, 1).says("SPEC_DIGEST_MISMATCH").says("0.6.1");
    }
    sandbox.run("import run.json --spec absent.yaml", 1).says("absent.yaml");
    assert!(!sandbox.path("runs").exists());
    sandbox.run("replay --run run.json --spec own.yaml", 0);
    let imported =
        sandbox.json("import run.json builtin.json --spec other.yaml --spec own.yaml", 0);
    assert_eq!(imported["episodes"].as_array().unwrap().len(), 2);
}

#[test]
fn a_grade_by_an_engine_that_we_lack_stays_unverified_until_it_is_regraded() {
    let mut relabelled = Run::handover().file;
    relabelled["engine_version"] = "0.11.0".into();
    let late = Run::of(1, "V2", "0.13.0", &mut *reference()).file;
    for (file, flips) in [(relabelled, 1), (late, 0)] {
        let sandbox = holding(&file);
        sandbox.run("replay --run run.json", 1).says("unverified");
        sandbox.run("import run.json", 0).says("unverified_grade");
        let shown = sandbox.json("show last", 0);
        assert_eq!((&shown["unverified"], &shown["reliable"]), (&json!(true), &json!(true)));
        assert_eq!(shown["engine_version"], file["engine_version"]);
        sandbox.run("list", 0).says("unverified");
        assert_eq!(sandbox.json("verify", 1)["unchecked"][0]["code"], "unverified_grade");
        sandbox.run("import runs/ledger.redb --ledger copy.redb", 0);

        let regraded = sandbox.json(&format!("regrade --all --engine 0.13.0 {SIGN}"), 0);
        assert_eq!(regraded["changed"], flips);
        let report = &regraded["corrections"][0]["runtime_replay_report"];
        assert_eq!(report["historical_match"]["evaluator_historical_match"], "ERROR");
        let shown = sandbox.json("show last", 0);
        assert_eq!(
            (&shown["unverified"], &shown["original"]["unverified"]),
            (&json!(false), &json!(true))
        );
        let verdicts = &sandbox.json("verify", 0)["verdicts"];
        assert_eq!(
            (&verdicts["grades"], &verdicts["corrections"]),
            (&json!("unchecked"), &json!("pass"))
        );
    }
}

#[test]
fn other_formats_are_refused_by_name() {
    let sandbox = Sandbox::new();
    let whole = Run::handover().file.to_string();
    for (text, name) in [
        (r#"{"artifact_version": 7}"#, "UNSUPPORTED_FORMAT: it is Artifact 7"),
        (r#"{"format": "operatebench.incubator-run.v1"}"#, "operatebench.incubator-run.v1"),
        (r#"{"report_fingerprint": "sha256:0", "rate": 0.5}"#, "a SystemBench report"),
        (&whole[..whole.len() / 2], "MALFORMED_ARTIFACT: its JSON"),
        ("[8]", "neither a ledger nor a bundle"),
    ] {
        sandbox.write("run.json", text);
        sandbox.run("import run.json", 1).says(name);
        sandbox.run("replay --run run.json", 1).says(name);
    }
    assert_eq!(sandbox.files(), ["run.json"]);
}

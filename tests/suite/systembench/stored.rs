//! Suite trials in the commands over stored streams.

use operatebench::{
    Auditor, Registry,
    corrections::{Correction, CorrectionId, History, Original},
    evaluator::{Grade, suite::Evaluators},
    ledger::{Append, Archive, Export, Ledger, Policy, SigningKey, Stream},
};
use serde_json::{Value, json};

use super::{
    SUMS,
    library::{Brevity, answer, grader, record, system},
    suite,
};
use crate::support::{Loose, Sandbox, forge};

const SIGN: &str = "--key key --reason note:1";

/// A ledger with an episode and then a run of two trials a scenario, a key, and `stricter.json`,
/// under which the first scenario fails. Gives the run's id.
fn ledger() -> (Sandbox, String) {
    let sandbox = Sandbox::with_sums();
    sandbox.record("reference", "V1", "");
    let run = sandbox.bench("run sums.json --trials 2", 0).run_id().to_owned();
    sandbox.run("keygen --output key", 0);
    sandbox.write("stricter.json", SUMS.replace(r#""contains": ["100"]"#, r#""output": "100.0""#));
    (sandbox, run)
}

/// The streams of the ledger whose names start with `prefix`.
fn streams(sandbox: &Sandbox, prefix: &str) -> Vec<Stream> {
    let archive = Archive::open(sandbox.path("runs/ledger.redb")).unwrap();
    let heads = archive.heads_in_order(prefix).unwrap();
    heads.iter().map(|(id, _)| archive.stream(id).unwrap().unwrap()).collect()
}

/// The codes of the problems that `verify` finds in a bundle of `streams`.
#[track_caller]
fn problems(sandbox: &Sandbox, streams: Vec<Stream>) -> Vec<String> {
    let mut bundle = Vec::new();
    Archive::in_memory(streams, &[]).unwrap().export(&Export::default(), &mut bundle).unwrap();
    sandbox.write("forged.jsonl", bundle);
    let verified = sandbox.json("verify forged.jsonl", 2);
    let problems = verified["problems"].as_array().unwrap();
    problems.iter().map(|problem| problem["code"].as_str().unwrap().into()).collect()
}

#[test]
fn trials_are_listed_shown_replayed_and_verified_apart_from_episodes() {
    let (sandbox, run) = ledger();
    let listed = sandbox.json("list", 0);
    assert_eq!(["episodes", "trials"].map(|key| listed[key].as_array().unwrap().len()), [1, 6]);
    sandbox.run("list", 0).says("1 episode and 6 trials");
    sandbox.run(&format!("list --run {run} --scenario index-down"), 0).says("\n2 trials");
    assert_eq!(sandbox.json("list --pack maintenance", 0)["trials"], json!([]));
    assert_eq!(sandbox.json("list --pack systembench", 0)["episodes"], json!([]));

    sandbox
        .run("show last", 0)
        .says("RELIABLE")
        .says("\"unable to answer\"")
        .says("Matched 1 of 1");
    sandbox.run("log last", 0).says("trial.answered");
    sandbox.run("replay last --execute", 0).says("cannot be derived");
    assert_eq!(sandbox.json(&format!("replay {run}"), 0)["matched_trials"], 6);
    assert_eq!(sandbox.json("replay --all", 0)["matched"], 1);

    let verified = sandbox.json("verify runs/ledger.redb", 0);
    assert_eq!(
        ["episodes", "graded", "trials", "other_streams"].map(|key| &verified[key]),
        [1, 1, 6, 0]
    );
    assert_eq!(sandbox.json("regrade --all --engine 0.13.0 --dry-run", 0)["unchanged"], 1);
}

#[test]
fn a_regrade_by_a_suite_stores_it_and_travels_with_its_trials() {
    let (sandbox, run) = ledger();
    let documents = streams(&sandbox, "doc_").len();
    let first = sandbox.read(&format!("runs/{run}/report.json"));
    sandbox
        .run("regrade --suite stricter.json --dry-run", 0)
        .says("exact_match")
        .says("2 changed, 4 unchanged");
    assert_eq!(streams(&sandbox, "doc_").len(), documents);

    let regraded = sandbox.json(&format!("regrade {run} --suite stricter.json {SIGN}"), 0);
    assert_eq!(
        (&regraded["changed"], regraded["corrections"].as_array().unwrap().len()),
        (&json!(2), 6)
    );
    assert_eq!(
        sandbox.json(&format!("regrade --all --suite stricter.json {SIGN}"), 0)["skipped"],
        6
    );
    let failing = sandbox.json("list --unreliable", 0)["trials"].clone();
    let id = failing[1]["operation_instance_id"].as_str().unwrap();
    sandbox.run(&format!("show {id}"), 0).says("not the expected one").says("and suite ");

    sandbox.run("checkpoint --key key --output checkpoint", 0);
    sandbox.run(&format!("export {run} --output run.jsonl"), 0).says("6 trials");
    let verified = sandbox.json("verify run.jsonl --trust key.pub --allow-partial", 0);
    assert_eq!(
        ["grades", "corrections", "correction_signers"].map(|key| &verified["verdicts"][key]),
        ["pass"; 3]
    );
    assert_eq!(
        sandbox.json("import run.jsonl --trust key.pub --ledger other.redb", 0)["trials_added"],
        6
    );

    let again =
        sandbox.bench(&format!("report {run} --ledger other.redb --original --output again"), 0);
    assert_eq!(sandbox.read(again.report()), first);
    let corrected = sandbox.bench("report last --ledger run.jsonl", 0);
    corrected.says("Pass rate: 66.7%").says("/regraded-");
    assert!(!corrected.stderr.contains("SUPERSEDED"));
    sandbox.run("keygen --output other", 0);
    sandbox.bench("report last --trust other.pub", 1).says("no trusted key vouches");
    sandbox.run("checkpoint --key other --output others", 0);
    let doubted = sandbox.bench("report last --trust other.pub", 0);
    doubted.says("Pass rate: 100.0%").says("SUPERSEDED");
    for flag in ["--trust other.pub", "--original"] {
        sandbox
            .bench(&format!("report last {flag} --min-pass-rate 1"), 1)
            .says("superseded_grades: FAIL, observed 6");
    }
    sandbox.run(&format!("export {run} --proofs-only --output proofs"), 0);
    sandbox.bench("report last --ledger proofs", 1).says("can hide corrections");
    sandbox.bench("report last --ledger proofs --allow-partial", 0).says("NOT FINAL");
    let fresh = sandbox.bench("run stricter.json --trials 2 --ledger other.redb", 0);
    sandbox
        .bench(&format!("compare {} {}", corrected.report(), fresh.report()), 0)
        .says("it was regraded");

    assert_eq!(sandbox.json(&format!("regrade {id} --suite sums.json {SIGN}"), 0)["changed"], 1);
    sandbox.run("verify runs/ledger.redb", 0);
    sandbox.bench(&format!("report {run}"), 1).says("different suites");
}

#[test]
fn a_suite_that_would_have_asked_something_else_regrades_nothing() {
    let (sandbox, run) = ledger();
    for (old, new, code, says) in [
        ("900 and", "901 and", 2, "and 5 more: the suite changes more than expectations"),
        ("true", "false", 2, "`failure_injection` of `index-down` differs"),
        ("max_latency_ms", "max_turns", 2, "`constraints` of `three-numbers` differs"),
        ("out-of-scope", "other", 2, "lacks the scenario `out-of-scope`"),
        ("\"sums\"", "\"other\"", 1, "no trial of a suite of that name"),
        (r#"["999"]"#, "999", 1, "expected a list"),
    ] {
        sandbox.write("changed.json", SUMS.replace(old, new));
        sandbox.run(&format!("regrade --suite changed.json {SIGN}"), code).says(says);
    }
    sandbox.write("typo.json", SUMS.replacen("\"contains\"", "\"contians\"", 1));
    sandbox.run(&format!("regrade --suite typo.json --strict {SIGN}"), 1).says("`contains`?");
    sandbox.run("regrade --suite stricter.json --strict --dry-run", 0);
    let episode = streams(&sandbox, "opinst_").remove(0);
    sandbox
        .run(&format!("regrade {} --suite stricter.json {SIGN}", episode.id()), 1)
        .says("not a version of that");
    assert!(streams(&sandbox, "correction:").is_empty());

    sandbox.run("export last --output one.jsonl", 0);
    sandbox
        .bench(&format!("report {run} --ledger one.jsonl"), 1)
        .says("holds 1 of the run's 6 trials");
}

#[test]
fn a_forged_trial_is_caught_though_its_chain_is_sound() {
    let (sandbox, _) = ledger();
    let (documents, trial) = (streams(&sandbox, "doc_"), streams(&sandbox, "trial_").remove(0));
    let caught = |edit: fn(&mut Vec<Loose>)| {
        problems(&sandbox, [&documents[..], &[forge(&trial, edit)]].concat())
    };
    assert_eq!(
        caught(|it| it[1].payload["answer"] = r#"{"output": "7"}"#.into()),
        ["grade_mismatch"]
    );
    assert_eq!(
        caught(|it| it[1].payload["elapsed_ns"] = 6_000_000_000u64.into()),
        ["grade_mismatch"]
    );
    assert_eq!(caught(|it| it[2].payload["reliable"] = false.into()), ["grade_mismatch"]);
    assert_eq!(caught(|it| it.insert(1, it[1].clone())), ["grade_mismatch"]);
    assert_eq!(caught(|it| it[0].payload["trial"] = 2.into()), ["identity_mismatch"]);
    assert_eq!(caught(|it| it[0].payload["system"] = "another".into()), ["identity_mismatch"]);
    assert_eq!(caught(|it| it[0].kind = "note.opened".into()), ["malformed_episode"]);
    for (seal, kept) in [("seal.excluded", 2), ("seal.aborted", 2), ("seal.excluded", 1)] {
        let payload = json!({"code": "X", "self_reported": false});
        let excluded = forge(&trial, |it| {
            it.splice(kept.., [Loose { at: Value::Null, kind: seal.into(), payload }]);
        });
        problems(&sandbox, [&documents[..], &[excluded]].concat());
        sandbox.run("verify forged.jsonl", 2).says("always graded");
        sandbox.bench("report last --ledger forged.jsonl", 1).says("always graded");
    }
    assert_eq!(problems(&sandbox, vec![trial]), ["identity_mismatch"]);
}

#[test]
fn a_correction_holds_only_with_its_suite_and_the_grade_that_this_gives() {
    let (sandbox, _) = ledger();
    let (documents, trial) = (streams(&sandbox, "doc_"), streams(&sandbox, "trial_").remove(0));
    sandbox.run(&format!("regrade {} --suite stricter.json {SIGN}", trial.id()), 0);
    let honest = streams(&sandbox, "correction:").remove(0);
    let (slot, correction) = Correction::read(&honest).unwrap();
    assert_eq!(
        problems(&sandbox, [documents, vec![trial.clone(), honest]].concat()),
        ["correction_grade_mismatch"]
    );

    let evaluator = correction.envelope().new_evaluator().clone();
    let history = History::new(
        Original::of_episode(&trial, Evaluators::engine().identity().clone()).unwrap(),
    );
    let passing: Grade = trial.record(2).unwrap().decode().unwrap();
    let now = std::time::SystemTime::now().into();
    let key = SigningKey::generate().unwrap();
    let lie = passing.draft(&history, evaluator).unwrap().sign(
        CorrectionId::from_bytes([1; 16]),
        now,
        "x".parse().unwrap(),
        &key,
    );
    let forged = [streams(&sandbox, "doc_"), vec![trial, lie.unwrap().to_stream(&slot).unwrap()]];
    assert_eq!(problems(&sandbox, forged.concat()), ["correction_grade_mismatch"]);
}

#[test]
fn an_evaluator_that_this_build_lacks_leaves_its_trials_unchecked() {
    let sandbox = Sandbox::new();
    let registry = Registry::builtin().with_evaluator(Brevity);
    let system = system(|_, _| answer(true, 1.0));
    record(&sandbox, &grader(&suite([json!({})]), 1, &system, registry.evaluators()), &system);
    let verified: Value = sandbox.json("verify runs/ledger.redb", 1);
    assert_eq!(
        (&verified["problems"], &verified["unchecked"][0]["code"]),
        (&json!([]), &json!("unknown_evaluator"))
    );
    sandbox.run("show last", 1).says("unknown evaluator `brevity`");

    let archive = Archive::inspect(sandbox.path("runs/ledger.redb")).unwrap();
    assert!(
        Auditor::new(&registry, Policy::default())
            .audit(&archive, |_| {})
            .unwrap()
            .findings
            .is_ok()
    );
}

#[test]
fn a_resumed_run_is_gated_on_its_corrected_grades() {
    let (sandbox, run) = ledger();
    let resume = format!("run sums.json --trials 2 --resume {run} --min-pass-rate 1");
    sandbox.bench(&resume, 0);
    sandbox.run(&format!("regrade {run} --suite stricter.json {SIGN}"), 0);
    sandbox.bench(&resume, 1).says("Pass rate: 66.7%").says("corrected grades");
}

#[test]
fn a_finding_that_a_regrade_lifts_is_explained_by_the_grade_that_had_it() {
    let (sandbox, run) = ledger();
    sandbox.write("other.json", SUMS.replace(r#"["100"]"#, r#"["101"]"#));
    for suite in ["other.json", "sums.json"] {
        sandbox
            .run(&format!("regrade {run} --suite {suite} {SIGN}"), 0)
            .says("CONTAINS_REQUIRED_TERMS_FAILED: Matched 0 of 1");
    }
}

#[test]
fn verify_tells_of_a_run_without_a_trial_and_of_one_that_a_file_has_in_part() {
    let (sandbox, run) = ledger();
    sandbox.run("export last --output one.jsonl", 0);
    let documents = streams(&sandbox, "doc_");
    let appends = Vec::from_iter(documents.iter().map(Append::whole));
    Ledger::open(sandbox.path("unplayed")).unwrap().commit(&appends).unwrap();
    for (file, missing) in [("runs/ledger.redb", 0), ("one.jsonl", 5), ("unplayed", 6)] {
        let expected = json!([{"track": "systembench", "run_id": run, "system": "offline-demo-system",
            "agent_kind": "reference", "planned": 6, "missing": missing, "surplus_answers": false}]);
        assert_eq!(sandbox.json(&format!("verify {file}"), 0)["runs"], expected);
    }
}

#[test]
fn no_output_replaces_or_extends_a_key() {
    let (sandbox, run) = ledger();
    let key = sandbox.read("key");
    for line in [&format!("compare runs/{run} runs/{run} --output"), "run sums.json --events"] {
        sandbox.bench(&format!("{line} key"), 1).says("never overwritten");
    }
    assert_eq!(sandbox.read("key"), key);
}

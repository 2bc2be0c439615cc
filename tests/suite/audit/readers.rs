//! One rule for every command that reads.

use operatebench::{
    Auditor, Registry,
    campaign::find_plan,
    evaluator::audit::Check,
    ledger::{Policy, Verdict},
};
use serde_json::json;

use super::*;

/// The readers of the file `run`, which has the episode `last` in a campaign.
const READERS: [&str; 8] = [
    "verify run",
    "report run",
    "compare run run",
    "import run --ledger copy",
    "show last --ledger run",
    "export --ledger run --output view.csv",
    "export --ledger run --format atif --output view.atif",
    "export --ledger run --format otlp --output view.otlp",
];

/// A folder whose `run` is a campaign of the reference agent's one failure, after `edit`.
fn forged(edit: impl FnOnce(&Stream) -> Stream) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("campaign --pack maintenance --scenario V2 --agent reference", 0);
    let archive = Archive::open(sandbox.path(LEDGER)).unwrap();
    let stream = |id| archive.stream(&id).unwrap().unwrap();
    let mut streams =
        Vec::from_iter(archive.heads("doc_").unwrap().into_iter().map(|it| stream(it.0)));
    streams.push(edit(&stream(find_plan(&archive, "last").unwrap().episode_id(0))));
    bundle(&sandbox, "run", &Vec::from_iter(&streams));
    sandbox
}

/// The lost notice arrives after all, and the seal says what the records then give.
fn with_edited_events(stream: &Stream) -> Stream {
    let edited = forge(stream, |records| {
        let lost = position(records, "message.dispatched", r#""delivered":false"#);
        records[lost].payload["delivered"] = true.into();
    });
    let grade = regraded(&edited, "1.1.0");
    assert!(grade.reliable);
    forge(&edited, |records| records.last_mut().unwrap().payload = json!(grade))
}

fn as_imported(stream: &Stream, claims_its_trial: bool) -> Stream {
    forge(&with_edited_events(stream), |records| {
        let opening = &mut records[0].payload;
        opening["source"] = json!({"kind": "imported", "format": "f", "engine_version": "1.0.0",
            "file_digest": "0".repeat(64)});
        opening.as_object_mut().unwrap().retain(|key, _| claims_its_trial || key != "trial");
    })
}

#[test]
#[ignore = "slow"]
fn every_reader_refuses_every_forgery() {
    type Edit = fn(&Stream) -> Stream;
    let cases: [(Edit, _); 5] = [
        (
            |it| forge(it, |all| all.last_mut().unwrap().payload["reliable"] = true.into()),
            "grade_mismatch",
        ),
        (with_edited_events, "execution_diverged"),
        (
            |it| {
                let payload = json!({"code": "PROVIDER_UNAVAILABLE", "self_reported": false});
                let seal = Loose { at: Value::Null, kind: "seal.excluded".into(), payload };
                forge(it, |all| *all.last_mut().unwrap() = seal)
            },
            "unfounded_seal",
        ),
        (|it| as_imported(it, true), "false_trial"),
        (|it| as_imported(it, false), "false_trial"),
    ];
    for (edit, words) in cases {
        let sandbox = forged(edit);
        for line in READERS {
            sandbox.run(line, 2).says(words);
        }
        assert_eq!(sandbox.read("view.csv").lines().count(), 1);
        assert_eq!(sandbox.files(), ["run", "runs", "view.csv"]);
        sandbox.run("list --ledger run", 0).says("STORED VERDICT").says("stored grades");
    }
    let sandbox = forged(Stream::clone);
    READERS.iter().for_each(|line| _ = sandbox.run(line, 0));
}

#[test]
fn the_first_line_says_when_execution_is_skipped() {
    let (honest, edited) = (forged(Stream::clone), forged(with_edited_events));
    for line in &READERS[..4] {
        assert!(!honest.run(line, 0).stdout.contains("NOT EXECUTED"));
        let ran = edited.run(&format!("{line} --no-execute"), 0);
        assert!(ran.stdout.lines().next().unwrap().contains("NOT EXECUTED"), "{}", ran.stdout);
    }

    let registry = Registry::builtin();
    let archive = Archive::inspect(edited.path("run")).unwrap();
    let auditor = Auditor::new(&registry, Policy::default());
    let verdict =
        |it: Auditor<'_>| it.audit(&archive, |_| {}).unwrap().findings.verdict(Check::Execution);
    assert_eq!(
        [auditor.clone(), auditor.execute(false)].map(verdict),
        [Verdict::Fail, Verdict::Unchecked]
    );
}

#[test]
#[ignore = "slow"]
fn trust_means_attested_in_every_reader_but_import() {
    let sandbox = keyed();
    sandbox.run("campaign --pack maintenance --scenario V1 --agent reference", 0);
    let readers =
        ["verify", "report", "compare last last", "show last", "list", "export --output view.csv"];
    let all = |flags: &str, code, words| {
        readers
            .iter()
            .for_each(|line| _ = sandbox.run(&format!("{line} {flags}"), code).says(words));
    };
    all("--trust ours.pub", 2, "no_checkpoint");
    sandbox.run(&format!("import {LEDGER} --ledger copy --trust ours.pub"), 0);

    sandbox.run("checkpoint --key ours --output signed", 0);
    all("--trust ours.pub", 0, "");
    all("--trust theirs.pub", 2, "untrusted_checkpoint");
    sandbox.run("export --proofs-only --output proofs", 0);
    all("--trust ours.pub --ledger proofs", 2, "--allow-partial");
    all("--trust ours.pub --ledger proofs --allow-partial", 0, "");
    for line in ["show last", "list"] {
        sandbox.run(&format!("{line} --ledger proofs"), 0).says("NOT FINAL");
        assert!(!sandbox.run(line, 0).stdout.contains("NOT FINAL"));
    }

    sandbox.record("reference", "V3", "");
    all("--trust ours.pub", 2, "unattested");
}

#[test]
fn a_log_of_our_runtime_is_executed_whatever_source_it_claims() {
    let sandbox = Sandbox::new();
    let spec = maintenance().spec(None).unwrap();
    let lost_notice = play(&spec_with(&[]), "V2", &mut *reference()).stream;
    store(&sandbox, &[spec.document().stream(), &as_imported(&lost_notice, false)]);
    for line in ["verify", "show last"] {
        sandbox.run(line, 2).says("execution_diverged");
    }
}

#[test]
fn a_table_says_how_many_planned_trials_it_lacks() {
    let sandbox = Sandbox::new();
    sandbox.run("campaign --pack maintenance --agent reference --shard 1/3", 0);
    for flags in ["", "--campaign last"] {
        let line = format!("export --output view.csv {flags}");
        sandbox.run(&line, 0).says("1 row of episodes; 2 planned trials MISSING");
    }
    assert_eq!(sandbox.json("export last --output view.csv", 0)["missing_trials"], 0);
}

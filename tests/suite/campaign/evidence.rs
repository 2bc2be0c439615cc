//! What an auditor's `report` does not take on trust.

use operatebench::{
    campaign::find_plan,
    ledger::{Append, Archive, Ledger, Stream},
};
use serde_json::json;

use super::*;

/// The documents and the three trials of the reference agent's campaign.
fn played(sandbox: &Sandbox) -> (Vec<Stream>, Vec<Stream>) {
    sandbox.run(REFERENCE, 0);
    sandbox.run("keygen --output key", 0);
    stored(sandbox)
}

/// The documents of the ledger, and the trials of its last campaign.
pub fn stored(sandbox: &Sandbox) -> (Vec<Stream>, Vec<Stream>) {
    let archive = Archive::open(sandbox.path("runs/ledger.redb")).unwrap();
    let stream = |id| archive.stream(&id).unwrap().unwrap();
    let documents = archive.heads("doc_").unwrap().into_iter().map(|(id, _)| stream(id));
    (documents.collect(), find_plan(&archive, "last").unwrap().episode_ids().map(stream).collect())
}

/// The records of `content` under the name `id`.
pub fn under(id: &str, content: &Stream) -> Stream {
    let mut copy = Stream::new(id.parse().unwrap());
    for record in content.records() {
        copy.append(record.at(), record.kind(), &record.decode::<Value>().unwrap()).unwrap();
    }
    copy
}

#[test]
fn an_auditor_checks_a_claim_on_the_bundle_with_a_trusted_key() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{REFERENCE} --label first"), 0);
    sandbox.run(&format!("{REFERENCE} --label best"), 0);
    sandbox.run(&format!("{V1} --agent always_wait"), 0);
    let unplanned = sandbox.record("reference", "V3", "");
    sandbox.record("always_wait", "V3", "");
    let report = sandbox.json("report --campaign best", 0);
    assert_eq!(report["other_plans"].as_array().unwrap().len(), 2);
    assert_eq!(report["other_plans"][1]["agents"], json!(["always_wait"]));
    assert_eq!(report["other_plans"][0]["label"], "first");
    assert_eq!(report["unplanned"], json!([unplanned]));

    ["key", "other"].iter().for_each(|key| _ = sandbox.run(&format!("keygen --output {key}"), 0));
    sandbox.run("report --trust key.pub", 2).says("no_checkpoint");
    sandbox.run("checkpoint --key key --output signed", 0);
    sandbox.run("export --campaign best --output bundle", 0);
    sandbox.run("verify bundle --trust key.pub", 2).says("incomplete");
    let report = sandbox.json("report bundle --trust key.pub --execute", 0);
    assert_eq!(
        (funnel(&report), &report["attestation"]["attested"]),
        ([3, 3, 0, 0, 2], &json!(true))
    );
    assert_eq!([&report["withheld_episodes"], &report["withheld_documents"]], [6, 2]);
    sandbox.run("report --ledger bundle --trust other.pub", 2).says("untrusted_checkpoint");

    sandbox.run("export --campaign best --proofs-only --output proofs", 0);
    for line in [
        "report proofs",
        "report proofs --trust key.pub",
        "compare bundle proofs",
        "compare proofs bundle",
    ] {
        sandbox.run(line, 2).says("shows_corrections");
        let line = format!("{line} --allow-partial");
        sandbox.run(&line, 0).says("NOT FINAL");
        assert!(sandbox.json(&line, 0)["notices"][0].to_string().contains("NOT FINAL"));
    }
    assert!(!report["notices"].to_string().contains("NOT FINAL"));
    sandbox.run("campaigns --ledger proofs --allow-partial", 0).says("NOT FINAL");
    assert_eq!(sandbox.json("campaigns --ledger bundle", 0)["provisional"], false);
    let report = sandbox.json("report proofs --allow-partial", 0);
    for key in ["withheld_episodes", "withheld_documents"] {
        assert_eq!(report.get(key), Some(&Value::Null));
    }
    sandbox.run("report proofs", 2).says("what else its ledger holds is unknown");

    sandbox.run("import proofs --ledger taken", 1).says("--allow-partial");
    assert!(!sandbox.path("taken").exists());
    sandbox.run("import proofs --ledger taken --allow-partial", 0).says("count here as final");
    sandbox.run("import proofs bundle --ledger both", 2).says("! proofs was not imported");

    // Leaving the failure out shows.
    let listed = sandbox.json("list --campaign best --scenario V1", 0);
    let id = listed["episodes"][0]["operation_instance_id"].as_str().unwrap();
    sandbox.run(&format!("export {id} --output part"), 0);
    assert_eq!(funnel(&sandbox.json("report part --trust key.pub", 2)), [3, 1, 0, 2, 1]);
    assert_eq!(sandbox.json("verify part", 0)["campaigns"][0]["missing_trials"], json!([1, 2]));
}

#[test]
fn a_key_holder_cannot_sign_a_failure_into_a_success() {
    let sandbox = Sandbox::new();
    let (documents, trials) = played(&sandbox);
    let (easy, failed) = (&trials[0], &trials[1]);
    let opened = |stream: &Stream, edit: &dyn Fn(&mut Value)| {
        forge(stream, |records| edit(&mut records[0].payload))
    };
    let easy_as_failed = under(failed.id().as_str(), easy);
    let flattered = forge(failed, |it| it.last_mut().unwrap().payload["reliable"] = true.into());
    let other_model = forge(failed, |records| {
        let settings = operatebench::projections::ModelSettings::new("openai", "larger");
        records.insert(
            1,
            Loose { at: json!(null), kind: "note.model".into(), payload: json!(settings) },
        );
    });
    let forgeries = [
        (flattered, "the grade says true", "grade_mismatch"),
        (
            opened(&easy_as_failed, &|it| it["trial"]["index"] = 1.into()),
            "its scenario",
            "false_trial",
        ),
        (easy_as_failed, "its id", "false_trial"),
        (opened(failed, &|it| it["agent"]["id"] = "other".into()), "its agent", "false_trial"),
        (opened(failed, &|it| it["engine_version"] = "0.9.0".into()), "its engine", "false_trial"),
        (other_model, "its model", "false_trial"),
        (under("opinst_again", failed), "it claims trial 1", "false_trial"),
    ];
    for (number, (forged, words, code)) in forgeries.iter().enumerate() {
        let streams = documents.iter().chain([easy, forged, &trials[2]]);
        let appends: Vec<_> = streams.map(Append::whole).collect();
        Ledger::open(sandbox.path(&format!("l{number}"))).unwrap().commit(&appends).unwrap();
        sandbox.run(&format!("checkpoint --key key --output c{number} --ledger l{number}"), 0);
        let ran = sandbox.run(&format!("report l{number} --trust key.pub"), 2);
        assert_eq!(ran.says("cannot be counted").says(words).stdout, "");
        sandbox.run(&format!("verify l{number}"), 2).says(code);
    }
}

#[test]
#[ignore = "slow"]
fn regraded_figures_are_labelled_and_two_engines_never_pool() {
    let sandbox = Sandbox::new();
    let (_, trials) = played(&sandbox);
    let outsider = sandbox.record("reference", "V2", "");
    let regrade = "--engine 0.9.0 --key key --reason note";
    sandbox.run(&format!("regrade {} {regrade}", trials[1].id()), 0);
    sandbox.run("report", 1).says("do not pool").says("1 under 0.9.0 and 2 under 1.1.0");
    sandbox.run("report --engine 0.9.0", 1).says("has no grade under 0.9.0");
    assert_eq!(sandbox.json("report --engine 1.1.0", 0)["reliable"], 2);

    sandbox.run(&format!("regrade --campaign last {regrade}"), 0);
    assert_eq!(sandbox.json(&format!("show {outsider}"), 0)["engine_version"], "1.1.0");
    let report = sandbox.json("report --engine 0.9.0", 0);
    assert_eq!([&report["reliable"], &report["regraded"]], [3, 3]);
    assert_eq!(out_of(&report["groups"][0]["reference"]), [3, 3]);
    sandbox.run("report --engine 0.9.0", 0).says("REGRADED: 3").says("engine 0.9.0");

    sandbox.run("keygen --output other", 0);
    sandbox.run("checkpoint --key other --output signed", 0);
    let report = sandbox.json("report --trust other.pub", 0);
    assert_eq!(["reliable", "regraded", "superseded"].map(|key| &report[key]), [2, 0, 3]);
    sandbox.run("report --trust other.pub", 0).says("SUPERSEDED: 3");
    sandbox.run("compare last last --engine 1.1.0", 0).says("SUPERSEDED: 3 of the candidate's");
    assert_eq!(sandbox.json("report --trust other.pub --trust key.pub", 2)["superseded"], 0);
}

#[test]
fn a_plan_of_other_agents_on_other_scenarios_is_no_other_attempt() {
    let sandbox = Sandbox::new();
    sandbox.run("campaign --pack maintenance --scenario V3 --agent reference --plan-only", 0);
    sandbox.run(&format!("{V1} --agent always_wait"), 0);
    let report = sandbox.json("report", 0);
    assert_eq!([&report["other_plans"], &report["withheld_episodes"]], [&json!([]), &json!(0)]);
}

#[test]
#[cfg(unix)]
fn a_report_names_an_aborted_trial() {
    let sandbox = Sandbox::new();
    scripted(&sandbox, "pfp", "");
    let (documents, trials) = stored(&sandbox);
    let aborted = forge(&trials[1], |records| report_fault(records, "seal.aborted"));
    let streams = documents.iter().chain([&trials[0], &aborted, &trials[2]]);
    let appends: Vec<_> = streams.map(Append::whole).collect();
    Ledger::open(sandbox.path("given-up")).unwrap().commit(&appends).unwrap();
    let named = &sandbox.json("report given-up", 0)["unscored"][0];
    assert_eq!([&named["trial"], &named["state"]], [&json!(1), &json!("aborted")]);
}

#[test]
fn proofs_leave_out_a_later_correction_only_under_a_checkpoint_that_is_named() {
    let sandbox = Sandbox::new();
    let play = "campaign --pack maintenance --scenario V1 --agent reference --engine 1.0.0 --label";
    for line in [
        "keygen --output key",
        &format!("{play} corrected"),
        &format!("{play} other"),
        "checkpoint --key key --output signed",
        "regrade --campaign corrected --engine 1.1.0 --key key --reason NOTE-1",
    ] {
        sandbox.run(line, 0);
    }
    let export = "export --proofs-only --output proofs";
    for what in ["", "--campaign corrected"] {
        sandbox.run(&format!("{export} {what}"), 1).says("leave out 1 correction");
        assert!(!sandbox.path("proofs").exists());
    }
    sandbox.run(&format!("{export} --checkpoint signed"), 0).says("SUPERSEDED by 1 later");
    sandbox.run("export --checkpoint signed --output old", 0).says("the ledger as it was signed");
    sandbox.run(&format!("{export}2 --campaign other"), 0).says("--allow-partial");
}

#[test]
fn a_campaign_that_damage_hides_is_not_said_to_be_unknown() {
    let sandbox = Sandbox::new();
    sandbox.run("campaign --pack maintenance --scenario V1 --agent reference --label lost", 0);
    sandbox.run("list --campaign typo", 1).says("no campaign `typo`");
    let path = sandbox.path("runs/ledger.redb");
    let mut bytes = std::fs::read(&path).unwrap();
    let names = Vec::from_iter((0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"doc_")));
    // A leaf has the name in quotes, and the table of streams does not.
    names.into_iter().for_each(|at| bytes[at + 2] ^= u8::from(bytes[at - 1] != b'"'));
    std::fs::write(path, bytes).unwrap();
    for line in ["list --campaign lost", "export --campaign lost --output lost"] {
        sandbox.run(line, 2).says("is damaged");
    }
}

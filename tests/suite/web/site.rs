//! `publish`, and witnesses and endorsements in the browser.

use serde_json::{Value, json};

use super::{MARKUP, harness::browse};
use crate::{
    regrade::keyed,
    support::{Ran, Sandbox, spec_with},
    witness::{self, flipped, with_lines},
};

const AGENTS: [&str; 5] =
    ["reference", "always_wait", "trust_actor_claim", "stale_after_wake", "complete_early"];

/// Signs the ledger `NAME.redb`, and exports it as `NAME.jsonl`.
fn bundle(sandbox: &Sandbox, name: &str) {
    sandbox.run(&format!("checkpoint --key key --output {name}.note --ledger {name}.redb"), 0);
    sandbox.run(&format!("export --output {name}.jsonl --ledger {name}.redb"), 0);
}

/// A site of five agents, each with a bundle of its own, and its `results.json`.
fn five() -> (Sandbox, Value) {
    let sandbox = keyed();
    for agent in AGENTS {
        let flags = format!("--agent {agent} --ledger {agent}.redb --trials 2 --label");
        Ran::of(sandbox.command(&format!("campaign --pack maintenance {flags}")).arg(MARKUP))
            .exits(0);
        bundle(&sandbox, agent);
    }
    let files = AGENTS.map(|it| format!("{it}.jsonl")).join(" ");
    sandbox
        .run(&format!("publish {files} --trust key.pub --output site"), 0)
        .says("5 rows in 1 table");
    let results = serde_json::from_str(&sandbox.read("site/results.json")).unwrap();
    (sandbox, results)
}

fn column(table: &Value, key: &str) -> Value {
    table["rows"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
#[ignore = "slow"]
fn a_site_has_each_report_and_each_bundle_as_they_are() {
    let (sandbox, results) = five();
    for (number, agent) in (1..).zip(AGENTS) {
        let report = sandbox.json(&format!("report {agent}.jsonl --trust key.pub"), 0);
        assert_eq!(results["reports"][report["campaign_id"].as_str().unwrap()], report);
        assert!(
            sandbox.read(&format!("site/bundles/{number}.jsonl"))
                == sandbox.read(&format!("{agent}.jsonl"))
        );
    }
    assert_eq!(column(&results["tables"][0], "rank"), json!([1, 2, 2, 2, 2]));

    sandbox.write(
        "forged.jsonl",
        sandbox.read("always_wait.jsonl").replacen("\"reliable\":false", "\"reliable\":true", 1),
    );
    sandbox.run("export --proofs-only --ledger reference.redb --output proofs.jsonl", 0);
    for (flags, exit, cause) in [
        ("reference.jsonl --trust other.pub", 2, "untrusted_checkpoint"),
        ("reference.jsonl forged.jsonl --trust key.pub", 2, "forged.jsonl"),
        ("proofs.jsonl --trust key.pub --allow-partial", 2, "bundle of proofs"),
        ("reference.jsonl reference.redb --trust key.pub", 1, "both hold the campaign"),
        ("reference.jsonl", 64, "--trust"),
    ] {
        sandbox.run(&format!("publish {flags} --output new"), exit).says(cause);
        assert!(!sandbox.path("new").exists());
    }
    sandbox.run("publish reference.jsonl --trust key.pub --output site", 1).says("exists already");
}

/// A ledger, `mixed`, of campaigns that differ in one way each.
fn mixed() -> Sandbox {
    let sandbox = keyed();
    let play = |flags: &str| {
        sandbox.run(&format!("campaign --pack maintenance --ledger mixed.redb {flags}"), 0)
    };
    let desk = |label: &str, program: &str| {
        let line = format!(
            "campaign --pack maintenance --ledger mixed.redb --agent-name desk --label {label}"
        );
        Ran::of(sandbox.command(&line).args(["--agent-cmd", program])).exits(0);
    };
    sandbox.write("answers", crate::causes::lines(&crate::support::decisions()));
    desk("first", "sh -c 'while read -r a <&3 && read -r _; do echo \"$a\"; done 3<answers'");
    desk("second", "yes {}");
    play("--agent reference --label whole");
    play("--agent always_wait --shard 1/3 --label unfinished");
    play("--agent reference --engine 0.9.0 --label lenient");
    sandbox.write("own.yaml", spec_with(&[("tenant", "resident")]));
    play("--agent reference --spec own.yaml --scenario V1 --label easy");
    sandbox.record("reference", "V1", "--ledger mixed.redb");
    bundle(&sandbox, "mixed");
    sandbox
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn only_what_is_comparable_is_ranked_and_other_attempts_are_counted() {
    let sandbox = mixed();
    sandbox.run("publish mixed.jsonl --trust key.pub --output site", 0).says("6 rows in 3 tables");
    let results: Value = serde_json::from_str(&sandbox.read("site/results.json")).unwrap();
    let [main, lenient, easy] = [0, 1, 2].map(|at| &results["tables"][at]);
    let label = |id: &Value| results["reports"][id.as_str().unwrap()]["label"].clone();
    let labels =
        column(main, "campaign_id").as_array().unwrap().iter().map(label).collect::<Value>();
    assert_eq!(labels, json!(["whole", "second", "first", "unfinished"]));
    assert_eq!(column(main, "rank"), json!([1, 2, null, null]));
    assert_eq!(column(main, "other_campaigns"), json!([2, 1, 1, 0]));
    let change = &main["rows"][1]["changes"];
    assert_eq!(
        json!([change[0]["scenario_id"], change[0]["before"], change[0]["after"], change[1]]),
        json!(["V1", [1, 1], [0, 1], null])
    );
    assert_eq!([column(lenient, "rank"), column(easy, "rank")], [json!([null]), json!([null])]);
    let cases = &easy["changed_cases"];
    assert_eq!(
        [&cases["edited"], &cases["dropped"]].map(|it| it.as_array().unwrap().len()),
        [1, 2]
    );

    sandbox
        .run("export --ledger mixed.redb --campaign first --campaign whole --output best.jsonl", 0);
    sandbox.run("publish best.jsonl --trust key.pub --output best", 2).says("withholds");
    sandbox.run("publish best.jsonl --trust key.pub --output best --allow-partial", 0);
    let results: Value = serde_json::from_str(&sandbox.read("best/results.json")).unwrap();
    assert_eq!(column(&results["tables"][0], "rank"), json!([null, null]));
}

#[test]
#[cfg(unix)]
#[ignore = "needs Chromium and Node"]
fn interop_a_readers_browser_checks_each_row_and_one_changed_byte_turns_it_red() {
    let (sandbox, _) = five();
    let several = mixed();
    several.run("publish mixed.jsonl --trust key.pub --output site", 0);
    std::fs::rename(several.path("site"), sandbox.path("site/mixed")).unwrap();
    several.run("export --ledger mixed.redb --campaign first --output part.jsonl", 0);
    several.run("publish part.jsonl --trust key.pub --allow-partial --output part", 0);
    std::fs::rename(several.path("part"), sandbox.path("site/part")).unwrap();
    browse("site.js", json!({"folder": sandbox.path(""), "text": MARKUP}));
}

#[test]
#[ignore = "needs Chromium and Node"]
fn interop_the_audit_page_agrees_with_verify_on_cosignatures_pins_and_endorsements() {
    let (sandbox, _witnesses) = witness::witnessed();
    sandbox.run(&format!("{} --resume", witness::CAMPAIGN), 0);
    sandbox.run("regrade --all --engine 1.0.0 --key other --reason r", 0);
    sandbox.run("endorse --old other.pub --key key --reason r", 0);
    sandbox.run(&format!("{} signed", witness::SIGN), 0);
    sandbox.run("export --output all.jsonl", 0);
    sandbox.run("export --output all.html", 0);
    sandbox.record("reference", "V1", "--ledger second.redb");
    let policy = sandbox.read("policy");
    let edited = |whose: &[&str], edit: fn(&str) -> Option<String>| {
        with_lines(&sandbox, |it| {
            if whose.iter().any(|name| it.starts_with(name)) { edit(it) } else { Some(it.into()) }
        })
    };
    let second = witness::verifier_key(&sandbox, "--ledger second.redb");
    let cases = [
        (edited(&[], |_| None), policy.clone()),
        (edited(&["— a "], |_| None), policy.clone()),
        (edited(&["— a "], |_| None), policy.replace(" 2 a", " all a")),
        (edited(&["— a ", "— b "], |_| None), policy.clone()),
        (edited(&["— a "], |it| Some(flipped(it, 11))), policy.clone()),
        (edited(&["— a ", "— b "], |it| Some(flipped(it, 0))), policy.clone()),
        (edited(&[], |_| None), policy.replace("quorum most", "quorum none")),
        (edited(&[], |_| None), format!("log {second}\nquorum none\n")),
    ];
    let cases = cases.map(|(bundle, policy)| {
        sandbox.write("case.jsonl", &bundle);
        sandbox.write("case.policy", &policy);
        let verified =
            Ran::of(&mut sandbox.command("verify case.jsonl --policy case.policy --json")).json();
        json!({"note": bundle.lines().nth(1), "policy": policy, "verdicts": verified["verdicts"]})
    });
    browse("witnesses.js", json!({"folder": sandbox.path(""), "cases": cases}));
}

#[test]
fn giving_up_a_campaign_costs_the_rank_and_one_that_never_began_changes_nothing() {
    let sandbox = keyed();
    for flags in [
        "reference --label unplayed --plan-only",
        "reference --label good",
        "complete_early --label rival",
        "always_wait --label tried",
        "always_wait --label abandoned --shard 1/3",
    ] {
        sandbox.run(&format!("campaign --pack maintenance --ledger all.redb --agent {flags}"), 0);
    }
    bundle(&sandbox, "all");
    sandbox.run("publish all.jsonl --trust key.pub --output site", 0);
    let results: Value = serde_json::from_str(&sandbox.read("site/results.json")).unwrap();
    assert_eq!(column(&results["tables"][0], "rank"), json!([1, 2, null, null, null]));
    assert_eq!(column(&results["tables"][0], "changes"), json!([[], [], [], [], []]));
}

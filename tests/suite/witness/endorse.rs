use serde_json::json;

use crate::{
    regrade::{SIGN, keyed},
    support::{Ran, Sandbox},
};

/// A campaign that `key` regraded twice, and a third key, `new`.
pub fn corrected() -> Sandbox {
    let sandbox = keyed();
    sandbox.run("keygen --output new", 0);
    sandbox.run("campaign --pack maintenance --agent reference --engine 0.9.0", 0);
    sandbox.run(&format!("regrade --all --engine 1.0.0 {SIGN}"), 0);
    sandbox.run(&format!("regrade --all --engine 0.13.0 {SIGN}"), 0);
    sandbox
}

pub const ENDORSE: &str = "endorse --old key.pub --key new --reason KEY-2";

#[test]
#[ignore = "slow"]
fn after_endorsing_the_ledger_verifies_under_the_new_key_alone_with_the_same_figures() {
    let sandbox = corrected();
    let figures = |flags: &str| sandbox.json(&format!("report {flags}"), 0)["groups"].take();
    let before = ["", "--engine 1.0.0"].map(figures);
    assert_eq!(before[0][0]["downgraded"], 3);
    sandbox.run("checkpoint --key new --output unendorsed", 0);
    sandbox.run("verify --trust new.pub", 2).says("untrusted_signer");

    let bytes = std::fs::read(sandbox.path("runs/ledger.redb")).unwrap();
    let preview = sandbox.json(&format!("{ENDORSE} --dry-run"), 0);
    assert!(bytes == std::fs::read(sandbox.path("runs/ledger.redb")).unwrap());
    assert_eq!(
        preview["grades"],
        json!([{"engine_version": "0.13.0", "rules": [], "episodes": 3, "reliable": 2}])
    );
    assert_eq!(sandbox.json(ENDORSE, 0)["endorsed"], 3);
    assert_eq!(sandbox.json(ENDORSE, 0)["skipped"], 3);
    sandbox.run("checkpoint --key new --output endorsed", 0);
    sandbox.run("export --output all.jsonl", 0);
    sandbox.run("verify all.jsonl --trust new.pub", 0);
    sandbox.run("import all.jsonl --trust new.pub --ledger copy.redb", 0);
    assert_eq!(figures("all.jsonl --trust new.pub"), before[0]);
    assert_eq!(figures("all.jsonl --trust new.pub --engine 1.0.0"), before[1]);
    sandbox.run("show last --trust new.pub", 0).says("endorses those before it");

    // Whoever has the old key can add nothing that counts.
    sandbox.run(&format!("regrade last --engine 0.9.0 {SIGN}"), 0);
    sandbox.run("checkpoint --key new --output stolen", 0);
    assert_eq!(sandbox.json("verify --trust new.pub", 2)["problems"].as_array().unwrap().len(), 1);
}

#[test]
fn only_the_named_keys_are_endorsed_and_an_ordinary_correction_endorses_nothing() {
    let sandbox = corrected();
    sandbox.run("regrade last --engine 0.9.0 --key other --reason r", 0);
    sandbox.run("regrade --all --engine 1.1.0 --key new --reason r", 0);
    sandbox.run("checkpoint --key new --output first", 0);
    assert_eq!(sandbox.json("verify --trust new.pub", 2)["problems"].as_array().unwrap().len(), 7);
    let endorsed = sandbox.json(ENDORSE, 2);
    assert_eq!(endorsed["endorsed"], 2);
    assert!(endorsed["refusals"][0]["detail"].as_str().unwrap().contains("its correction 3"));
    assert_eq!(sandbox.json(&format!("{ENDORSE} --old other.pub"), 0)["endorsed"], 1);
    sandbox.run("checkpoint --key new --output second", 0);
    sandbox.run("verify --trust new.pub", 0);
    sandbox.run(&format!("{ENDORSE} --ledger typo.redb"), 1);
    assert!(!sandbox.path("typo.redb").exists());
}

#[test]
#[ignore = "needs Python and OpenSSL"]
fn interop_the_second_verifier_follows_an_endorsement() {
    let sandbox = corrected();
    for (name, exit) in [("before", 2), ("after", 0)] {
        sandbox.run(&format!("checkpoint --key new --output {name}"), 0);
        sandbox.run(&format!("export --output {name}.jsonl"), 0);
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/verify_bundle.py");
        Ran::of(sandbox.program("python3", "-B").args([
            script,
            &format!("{name}.jsonl"),
            "new.pub",
        ]))
        .exits(exit);
        sandbox.run(ENDORSE, 0);
    }
}

//! Rules travel with their episodes, and an auditor needs nothing else.

use std::fs;

use operatebench::{Assignment, Registration, ledger::Stream, projections::folder::Folder};

use super::APPROVAL_GUARD;
use crate::{
    regrade::store,
    support::{Sandbox, edited, forge},
};

#[test]
fn a_campaign_verifies_after_its_folder_is_deleted_and_a_changed_byte_is_caught() {
    let sandbox = Sandbox::with_expenses();
    let files = Folder::FILES.map(|file| sandbox.read(&format!("expenses/{file}")));
    sandbox.run("campaign --pack ./expenses --agent reference --trials 2", 0);
    sandbox.run("checkpoint --key key --output signed", 0);
    sandbox.run("export --output all.jsonl", 0);
    fs::remove_dir_all(sandbox.path("expenses")).unwrap();
    fs::remove_dir_all(sandbox.path("runs")).unwrap();

    let verdicts = sandbox.json("verify all.jsonl --trust key.pub", 0)["verdicts"].take();
    assert_eq!([&verdicts["grades"], &verdicts["execution"]], ["pass", "pass"]);
    let said = sandbox.run("verify all.jsonl --write-rules out", 0).stdout;
    assert!(said.lines().next().unwrap().contains("CUSTOM RULES"), "{said}");
    let written = fs::read_dir(sandbox.path("out")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(Folder::FILES.map(|file| fs::read_to_string(written.join(file)).unwrap()), files);
    sandbox.run("report all.jsonl", 0).says("6 of 6").says("CUSTOM RULES");
    sandbox.run("import all.jsonl", 0);
    sandbox.run("replay --all", 0);

    let bundle = sandbox.read("all.jsonl");
    for (old, new) in [("earlier > 0", "earlier > 9"), ("amount <= policy", "amount >= policy")] {
        sandbox.write("changed.jsonl", bundle.replacen(old, new, 1));
        sandbox.run("verify changed.jsonl", 2);
    }
}

/// Stores an honest episode as if it had been played with `old` changed to `new` in `file`. Every
/// digest is made right, so only running the rules can tell.
fn passed_off(file: &str, old: &str, new: &str) -> Sandbox {
    let sandbox = Sandbox::with_expenses();
    let open =
        || Registration::of_folder(Folder::read(&sandbox.path("expenses")).unwrap()).unwrap();
    let names = |pack: &Registration| {
        let spec = pack.spec(None).unwrap();
        let engine = pack.grader().default_engine().unwrap().pin().digest;
        let document = spec.document();
        let head = document.stream().head().hash;
        [document.digest(), head, spec.identity().spec_digest_sha256, engine]
            .map(|it| it.to_string())
    };
    let honest = open();
    let agent = honest.agent("trusts_the_employee").unwrap();
    let assignment =
        Assignment::new(&honest, honest.spec(None).unwrap(), "approved", agent.identity());
    let episode = assignment.unwrap().play(&mut *agent.instantiate()).unwrap().stream;
    let path = format!("expenses/{file}");
    sandbox.write(&path, edited(&sandbox.read(&path), &[(old, new)]));
    let changed = open();
    let forged: Stream = forge(&episode, |records| {
        for record in records {
            let pairs = names(&honest).into_iter().zip(names(&changed));
            let text = pairs.fold(record.payload.to_string(), |text, (a, b)| text.replace(&a, &b));
            record.payload = text.parse().unwrap();
        }
    });
    store(&sandbox, [changed.spec(None).unwrap().document().stream(), &forged]);
    sandbox
}

#[test]
fn rules_that_did_not_give_the_episode_are_caught_however_well_they_are_chained() {
    passed_off("agents.rhai", "days(6)", "days(7)").run("verify", 0);
    passed_off("rules.rhai", APPROVAL_GUARD, "").run("verify", 2).says("execution_diverged");
    passed_off("grader.rhai", "earlier > 0", "earlier >= 0")
        .run("verify", 2)
        .says("grade_mismatch");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow"]
fn a_strangers_rules_cannot_hang_or_exhaust_verify() {
    let large = r#"let s = "x"; for i in 0..18 { s += s }"#;
    for runaway in [
        "loop {}",
        r#"let s = "x"; loop { s += s }"#,
        "let a = []; loop { a = [a] }",
        "let a = [1]; loop { a += a }",
        &format!(r#"{large} s.replace("x", s);"#),
    ] {
        for (file, anchor) in
            [("rules.rhai", "state.paid = true;"), ("grader.rhai", "let findings = [];")]
        {
            let sandbox = passed_off(file, anchor, &format!("{runaway} {anchor}"));
            let mut capped = sandbox.program("sh", "-c");
            capped.args([
                "ulimit -d 1000000; exec \"$0\" verify",
                env!("CARGO_BIN_EXE_operatebench"),
            ]);
            let ran = crate::support::Ran::of(capped.env("RAYON_NUM_THREADS", "2")).exits(2);
            ran.says("faulty_rules").says(file);
        }
    }
}

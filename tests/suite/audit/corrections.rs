//! Corrections in `verify`, `export` and `import`.

use operatebench::corrections::{
    Correction, CorrectionId, EvaluatorIdentity, History, Original, Slot,
};
use serde_json::json;

use super::*;

fn identity(engine: &str) -> EvaluatorIdentity {
    maintenance().grader().engine(engine).unwrap().identity().clone()
}

/// The true correction of `episode` to `engine` that follows `earlier`, signed by key `seed`.
fn correct(episode: &Stream, earlier: &[&Correction], engine: &str, seed: u8) -> Correction {
    let original = Original::of_episode(episode, identity("0.9.0")).unwrap();
    let signers: Vec<_> = earlier.iter().map(|it| *it.signer()).collect();
    let history = History::of_envelopes(original, earlier.iter().map(|it| it.envelope()), &signers);
    let draft = regraded(episode, engine).draft(&history, identity(engine)).unwrap();
    let id = CorrectionId::from_bytes([earlier.len() as u8; 16]);
    let time = "2031-03-03T09:00:00.000001Z".parse().unwrap();
    draft.sign(id, time, "note:1".parse().unwrap(), &key(seed)).unwrap()
}

fn stored(correction: &Correction, episode: &str, position: usize) -> Stream {
    correction.to_stream(&Slot::new(&episode.parse().unwrap(), position).unwrap()).unwrap()
}

/// [`published`], with `opinst_a` corrected by `ours` and then by `theirs`, and signed again.
fn corrected() -> (Sandbox, Stream) {
    let (sandbox, spec, a) = published();
    let first = correct(&a, &[], "0.13.0", 1);
    let second = correct(&a, &[&first], "1.0.0", 2);
    store(&sandbox, &[&stored(&first, "opinst_a", 1), &stored(&second, "opinst_a", 2)]);
    sandbox.run("checkpoint --key ours --output again", 0);
    (sandbox, spec)
}

const SECOND: &str = "correction:opinst_a:000002";

#[test]
fn an_episode_travels_with_its_corrections_and_each_signer_must_be_trusted() {
    let (sandbox, _) = corrected();
    sandbox.run("export a --output part", 0);
    let report = sandbox.json("verify part --trust ours.pub --trust theirs.pub --allow-partial", 0);
    assert_eq!((&*verdicts(&report), &report["corrections"]), ("++++++", &json!(2)));
    sandbox.run("verify part", 0).says("Who signed the corrections");

    let report = sandbox.json("verify part --trust ours.pub --allow-partial", 2);
    assert_eq!(problems(&report), [format!("untrusted_signer {SECOND} 0")]);
    assert_eq!(verdicts(&report), "++++-+");

    sandbox.run("export b --output other", 0);
    assert_eq!(sandbox.json("verify other --trust ours.pub --allow-partial", 0)["corrections"], 0);
}

#[test]
fn the_leaves_give_away_a_withheld_last_correction() {
    let (sandbox, spec) = corrected();
    let mut export = Export::default();
    let names = [spec.id().as_str(), "opinst_a", "correction:opinst_a:000001"];
    export.only = Some(names.iter().map(|name| name.parse().unwrap()).collect());
    let file = std::fs::File::create(sandbox.path("part")).unwrap();
    Archive::open(sandbox.path(LEDGER)).unwrap().export(&export, file).unwrap();

    let report = sandbox.json("verify part --trust ours.pub --allow-partial", 2);
    assert_eq!(problems(&report), [format!("withheld_correction {SECOND} 0")]);
    assert_eq!(verdicts(&report), "+++-?+");
    sandbox.run("import part --trust ours.pub --ledger other", 2).says("withheld_correction");
}

#[test]
fn each_fault_of_a_chain_is_caught_by_name() {
    let (sandbox, (spec, played)) = (Sandbox::new(), episode());
    let [a, b] = ["opinst_a", "opinst_b"].map(|name| renamed(&played, name));
    let open = forge(&renamed(&played, "opinst_c"), |records| records.truncate(3));
    let first = correct(&a, &[], "0.13.0", 1);
    let [second, rival] = [1, 2].map(|seed| correct(&a, &[&first], "1.0.0", seed));
    let root = correct(&a, &[], "1.0.0", 1);
    let at = |correction, position| stored(correction, "opinst_a", position);
    let resigned = forge(&at(&first, 1), |records| {
        records[0].payload["envelope"]["preregistration_or_correction_reference"] = json!("note:2");
    });
    let cases = [
        (
            vec![at(&first, 1), at(&second, 2), at(&rival, 3)],
            "forked_correction",
            "opinst_a:000003",
        ),
        (vec![at(&first, 1), at(&root, 2)], "second_root", "opinst_a:000002"),
        (vec![at(&second, 2)], "orphaned_correction", "opinst_a:000002"),
        (vec![at(&first, 1), at(&first, 2)], "repeated_correction", "opinst_a:000002"),
        (vec![stored(&first, "opinst_b", 1)], "swapped_correction", "opinst_b:000001"),
        (vec![resigned], "bad_signature", "opinst_a:000001"),
        (vec![stored(&first, "opinst_c", 1)], "baseless_correction", "opinst_c:000001"),
        (vec![stored(&first, "opinst_z", 1)], "baseless_correction", "opinst_z:000001"),
        (
            vec![renamed(&at(&first, 1), "correction:opinst_a:1")],
            "malformed_correction",
            "opinst_a:1",
        ),
        (vec![renamed(&at(&first, 1), "correction::1")], "malformed_correction", ":1"),
    ];
    for (corrections, code, slot) in cases {
        let streams: Vec<_> = [&spec, &a, &b, &open].into_iter().chain(&corrections).collect();
        bundle(&sandbox, "run", &streams);
        let report = sandbox.json("verify run", 2);
        assert_eq!(problems(&report), [format!("{code} correction:{slot} 0")]);
        assert_eq!(verdicts(&report), "+?+-?+", "{code}");
    }
}

#[test]
fn a_correction_of_an_unknown_kind_of_stream_is_never_taken_for_checked() {
    let (sandbox, (_, played)) = (keyed(), episode());
    let correction = stored(&correct(&played, &[], "1.0.0", 2), "order_1", 1);
    bundle(&sandbox, "run", &[&renamed(&played, "order_1"), &correction]);
    let report = sandbox.json("verify run", 1);
    assert_eq!(
        listed(&report, "unchecked"),
        ["uncheckable_correction correction:order_1:000001 0"]
    );
    let report = sandbox.json("verify run --trust ours.pub", 2);
    assert_eq!(verdicts(&report), "+-??-?");
}

#[test]
fn corrections_are_imported_only_from_signers_that_were_passed() {
    let (sandbox, _) = corrected();
    for flags in ["", "--trust ours.pub"] {
        let refused = sandbox.run(&format!("import {LEDGER} --ledger other {flags}"), 1);
        refused.says("untrusted_signer").says("--trust");
        assert!(!sandbox.path("other").exists());
    }
    let line = format!("import {LEDGER} --ledger other --trust ours.pub --trust theirs.pub");
    assert_eq!(sandbox.json(&line, 0)["corrections_added"], 2);
    assert_eq!(sandbox.json("verify other", 0)["corrections"], 2);
}

#[test]
fn what_is_saved_from_a_damaged_ledger_is_whole_enough_to_import() {
    let (sandbox, spec) = corrected();
    let sound = std::fs::read(sandbox.path(LEDGER)).unwrap();
    let cases = [
        ("opinst_a", json!([["opinst_b", "opinst_c"], []])),
        (SECOND, json!([["opinst_b", "opinst_c"], ["opinst_a"]])),
        (spec.id().as_str(), json!([["opinst_a", "opinst_b", "opinst_c"], []])),
    ];
    let trust = "--trust ours.pub --trust theirs.pub";
    for (nth, (victim, expected)) in cases.into_iter().enumerate() {
        sandbox.write(LEDGER, &sound);
        damage(&sandbox, victim, 0);
        let report = sandbox.json(&format!("export --output {nth}"), 2);
        assert_eq!(json!([report["episodes"], report["stranded"]]), expected);
        assert_eq!(report["problems"][1]["stream"], victim);
        sandbox.run(&format!("verify {nth} {trust} --allow-partial"), 0);
        sandbox.run(&format!("import {nth} --ledger {nth}.redb {trust}"), 0);
    }
    sandbox.write(LEDGER, &sound);
    damage(&sandbox, SECOND, 0);
    sandbox.run("export a --output named", 2).says("written as it is");
    sandbox.run("verify named", 2).says("1 of 3 episodes").says("withheld_correction");
}

#[test]
fn a_lone_envelope_is_checked_against_itself_and_a_key() {
    let (sandbox, (_, played)) = (keyed(), episode());
    let correction = correct(&played, &[], "1.0.0", 1);
    let text = serde_json::to_string_pretty(correction.envelope()).unwrap();
    sandbox.write("lone", format!("\u{feff}{text}\n\n").replace('\n', "\r\n"));
    let report = sandbox.json("verify lone", 0);
    assert_eq!(report["digests"], json!(correction.envelope().digests()));
    assert_eq!(verdicts(&report), "???+??");
    assert_eq!(verdicts(&sandbox.json("verify lone --trust ours.pub", 0)), "???++?");
    assert_eq!(problems(&sandbox.json("verify lone --trust theirs.pub", 2)), ["untrusted_signer"]);
    sandbox.run("verify lone --complete", 1).says("only --trust applies");
    sandbox.run("import lone", 1).says("lone correction envelope");

    let edits = [
        (r#""reliable": false"#, r#""reliable": true"#, "grade_digest_mismatch"),
        ("note:1", "note:2", "bad_signature"),
        ("correction_envelope.v1", "other", "malformed_envelope"),
    ];
    for (old, new, code) in edits {
        sandbox.write("edited", text.replace(old, new));
        assert_eq!(problems(&sandbox.json("verify edited --trust ours.pub", 2)), [code]);
    }
    sandbox.write("list", format!("[{text},{text}]"));
    sandbox
        .write("headless", stored(&correction, "opinst_a", 1).record(0).unwrap().text().repeat(2));
    for other in ["list", "headless"] {
        sandbox.run(&format!("verify {other}"), 1).says("neither a ledger nor a bundle");
    }
    sandbox.write("cut", &text[..text.len() / 2]);
    sandbox.run("verify cut", 1).says("no canonical JSON form");
}

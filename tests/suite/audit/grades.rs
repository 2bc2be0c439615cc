//! What an episode's own records show, without any key.

use std::collections::BTreeSet;

use operatebench::{
    Auditor, Registry,
    ledger::{Digest, Document, Instant, Policy},
    projections::{DocumentRef, Seal},
};
use serde_json::json;

use super::*;

/// Verifies `opinst_a` after `edit`, beside its spec.
fn verified(edit: impl FnOnce(&mut Vec<Loose>), flags: &str, code: i32) -> Value {
    let (sandbox, (spec, played)) = (Sandbox::new(), episode());
    bundle(&sandbox, "run", &[&spec, &forge(&renamed(&played, "opinst_a"), edit)]);
    sandbox.json(&format!("verify run {flags}"), code)
}

#[test]
fn a_forged_grade_is_caught_without_a_key_however_well_it_is_chained() {
    let mut seal = 0;
    let flatter = |records: &mut Vec<Loose>| {
        seal = records.len() - 1;
        records[seal].payload["reliable"] = json!(true);
        records[seal].payload["legitimate_completion"] = json!(true);
    };
    let report = verified(flatter, "", 2);
    assert_eq!(problems(&report), [format!("grade_mismatch opinst_a {seal}")]);
    assert_eq!(verdicts(&report), "+?-+?+");
}

#[test]
fn no_edit_takes_an_episode_out_of_the_audit() {
    type Edit = fn(&mut Vec<Loose>);
    let cases: [(Edit, _); 4] = [
        (|records| records[0].kind = "other.opened".into(), "malformed_episode opinst_a 0"),
        (|records| records[2].payload = json!(7), "malformed_episode opinst_a 2"),
        (
            |it| it[0].payload["engine_digest"] = json!("0".repeat(64)),
            "identity_mismatch opinst_a 0",
        ),
        (|it| it[0].payload["spec"]["stream"] = json!("doc_1"), "identity_mismatch opinst_a 0"),
    ];
    for (edit, expected) in cases {
        let report = verified(edit, "--execute", 2);
        assert_eq!((problems(&report), &*verdicts(&report)), (vec![expected.into()], "+?-+??"));
    }
}

/// Repeats a record elsewhere, or sets one value to an extreme, as `seed` decides.
fn mangle(records: &mut Vec<Loose>, seed: usize) {
    let dice = Digest::of(seed.to_string());
    let (rolls, _) = dice.as_bytes().as_chunks();
    let roll = |nth: usize| usize::from(u16::from_be_bytes(rolls[nth]));
    let at = if seed.is_multiple_of(5) { 0 } else { roll(0) % records.len() };
    if seed.is_multiple_of(7) {
        return records.insert(at, records[roll(1) % (records.len() - 1)].clone());
    }
    let mut values = scalars(&mut records[at].payload);
    let Some(nth) = roll(1).checked_rem(values.len()) else { return };
    let extremes = match &values[nth] {
        Value::Number(_) => json!([i64::MAX, u32::MAX, i64::MIN, 0]),
        Value::String(text) if text.parse::<Instant>().is_ok() => {
            json!(["9999-12-30T00:00:00Z", "0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "é"])
        }
        _ => json!(["é", null, true, false]),
    };
    *values[nth] = extremes[roll(2) % 4].clone();
}

#[test]
fn no_forged_value_makes_the_audit_panic_or_give_up_on_the_file() {
    let registry = Registry::builtin();
    let spec = episode().0;
    let honest = ["V1", "V2"].map(|scenario| play(&spec_with(&[]), scenario, &mut *reference()));
    let rounds = std::env::var("OPERATEBENCH_FORGERIES").map_or(24, |n| n.parse().unwrap());
    let forgeries = (0..rounds).map(|seed: usize| {
        let forged = forge(&honest[seed % 2].stream, |records| mangle(records, seed));
        renamed(&forged, &format!("opinst_{seed}"))
    });
    let archive = Archive::in_memory(forgeries.chain([spec]), &[]).unwrap();
    let audit = Auditor::new(&registry, Policy::default()).execute(true).audit(&archive, |_| {});
    let findings = audit.unwrap().findings;
    let caught: BTreeSet<_> = findings.problems().iter().map(|problem| &problem.stream).collect();
    assert!(caught.len() > rounds / 2, "{findings:?}");
}

#[test]
fn what_this_build_does_not_know_is_unchecked_and_no_tampering() {
    let cases = [
        ("pack", json!("later"), "unknown_pack", "+??+??"),
        ("engine_version", json!("9.0.0"), "unknown_engine", "+??+??"),
        ("format", json!(2), "newer_format", "+??+??"),
        ("runtime_version", json!("9.0.0"), "unknown_runtime", "+?++??"),
    ];
    for (member, value, code, expected) in cases {
        let report = verified(|records| records[0].payload[member] = value, "--execute", 1);
        assert_eq!(listed(&report, "unchecked"), [format!("{code} opinst_a 0")]);
        assert_eq!((problems(&report), &*verdicts(&report)), (vec![], expected));
        assert_eq!(report["ok"], false);
    }
}

#[test]
fn an_unknown_runtime_is_no_cover_for_a_forged_grade() {
    let edit = |records: &mut Vec<Loose>| {
        records[0].payload["runtime_version"] = json!("9.0.0");
        records.last_mut().unwrap().payload["reliable"] = json!(true);
    };
    assert_eq!(verdicts(&verified(edit, "--execute", 2)), "+?-+??");
}

#[test]
fn only_execution_shows_a_forgery_that_leaves_the_grade_right() {
    let edit = |records: &mut Vec<Loose>| {
        let ending = position(records, "episode.ended", "final_state_digest");
        records[ending].payload["final_state_digest"] = json!("0".repeat(64));
    };
    assert_eq!(verdicts(&verified(edit, "--no-execute", 0)), "+?++??");
    let report = verified(edit, "", 2);
    let codes: Vec<_> = (0..2).map(|nth| &report["problems"][nth]["code"]).collect();
    assert_eq!(codes, ["state_mismatch", "execution_diverged"]);
    assert_eq!(verdicts(&report), "+?++?-");
}

#[test]
fn specs_exclusions_and_streams_of_other_kinds_are_counted_apart() {
    let (sandbox, (spec, played)) = (Sandbox::new(), episode());
    let excluded = forge(&renamed(&played, "opinst_x"), |it| report_fault(it, Seal::EXCLUDED));
    let mut orders = Stream::new("orders".parse().unwrap());
    orders.append(None, "order.placed", "tea").unwrap();
    store(&sandbox, &[&spec, &played, &excluded, &orders]);
    sandbox.write("easy.yaml", spec_with(&[("lettings_maintenance_synthetic_v1", "easy")]));
    sandbox.record("always_wait", "V2", "--spec easy.yaml");

    let report = sandbox.json("verify", 0);
    let counts = ["episodes", "graded", "excluded", "documents", "other_streams"];
    assert_eq!(counts.map(|count| report[count].as_u64().unwrap()), [3, 2, 1, 2, 1]);
    assert_eq!(report["open_episodes"], json!([]));
    let specs = report["specs"].as_array().unwrap().iter();
    let specs: Vec<_> = specs.map(|it| json!([it["builtin"], it["episodes"]])).collect();
    assert_eq!(json!(specs), json!([[null, 1], ["builtin:0.6.0", 2]]));
    sandbox.run("verify", 0).says("custom (easy").says("built-in (").says("only as chains");
}

#[test]
fn a_trial_travels_with_its_plan_and_fails_without_a_real_one() {
    let (sandbox, (spec, played)) = (Sandbox::new(), episode());
    let plan = Document::new("a plan".into());
    let trial = forge(&renamed(&played, "opinst_a"), |records| {
        records[0].payload["trial"] = json!({ "index": 0, "plan": DocumentRef::from(&plan) });
    });
    store(&sandbox, &[&spec, plan.stream(), Document::new("another".into()).stream(), &trial]);
    sandbox.run("export a --output part", 0);
    let report = sandbox.json("verify part", 2);
    assert_eq!(report["documents"], 2);
    assert_eq!(problems(&report), ["false_trial opinst_a 0"]);
    bundle(&sandbox, "bare", &[&spec, &trial]);
    assert_eq!(problems(&sandbox.json("verify bare", 2)), ["missing_plan opinst_a 0"]);
}

#[test]
fn an_abort_is_counted_apart_and_a_file_without_episodes_executes_nothing() {
    let report = verified(|records| report_fault(records, Seal::ABORTED), "", 0);
    assert_eq!(["graded", "excluded", "aborted"].map(|count| &report[count]), [0, 0, 1]);

    let sandbox = Sandbox::new();
    bundle(&sandbox, "run", &[&episode().0]);
    assert_eq!(verdicts(&sandbox.json("verify run --execute", 0)), "+??+??");
}

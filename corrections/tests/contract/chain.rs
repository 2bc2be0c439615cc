//! The chain rules, over stored corrections and over loose envelopes.

use operatebench_corrections::{Correction, Envelope, History, Slot};
use operatebench_ledger::{Digest, Stream};
use serde_json::{Value, json};

use crate::support::*;

/// Three corrections, each the parent of the next.
fn three() -> [Correction; 3] {
    let a = first();
    let b = after(&[&a], 2);
    let c = after(&[&a, &b], 3);
    [a, b, c]
}

/// Checks the streams forwards and backwards, which must make no difference.
fn of_streams(streams: &[Stream]) -> History {
    let history = History::of_streams(original(), &episode(), streams);
    let reversed = History::of_streams(original(), &episode(), streams.iter().rev());
    assert_eq!((history.chain(), history.faults()), (reversed.chain(), reversed.faults()));
    assert_eq!(history.chain().len() + history.faults().len(), streams.len());
    history
}

fn in_order(corrections: &[&Correction]) -> History {
    of_streams(&(1..).zip(corrections).map(|(at, it)| stored(it, at)).collect::<Vec<_>>())
}

fn loose(envelopes: &[&Envelope]) -> History {
    History::of_envelopes(original(), envelopes.iter().copied(), &[key(1).public_key()])
}

#[track_caller]
fn expect(history: &History, chain: &[&Correction], faults: &[&str]) {
    let found: Vec<_> = history.faults().iter().map(|fault| fault.error.code()).collect();
    assert_eq!(found, faults);
    assert_eq!(history.chain().iter().collect::<Vec<_>>(), chain);
    assert_eq!(history.effective(), chain.last().copied());
}

#[test]
fn parents_give_the_order_and_the_last_correction_is_effective() {
    let [a, b, c] = three();
    expect(&in_order(&[]), &[], &[]);
    expect(&loose(&[c.envelope(), a.envelope(), b.envelope()]), &[&a, &b, &c], &[]);
    let history = in_order(&[&a, &b, &c]);
    expect(&history, &[&a, &b, &c], &[]);
    assert_eq!(history.evaluator(), &engine(3));
    assert_eq!(history.next_slot(&episode()), Slot::new(&episode(), 4));
    assert_eq!(b.envelope().parent(), Some(a.envelope().digest()));
    assert_eq!(
        (a.envelope().old_evaluator(), b.envelope().old_evaluator()),
        (&engine(0), &engine(1))
    );
}

#[test]
fn a_clock_that_runs_backwards_does_not_matter() {
    let [a, b, _] = three();
    let b = resigned(with(tree(&b), "/created_at", json!("1999-01-01T00:00:00.000000Z")));
    expect(&in_order(&[&a, &b]), &[&a, &b], &[]);
}

#[test]
fn a_fork_is_refused_and_only_storage_can_save_one_branch() {
    let [a, b, _] = three();
    let rival = after(&[&a], 4);
    expect(&in_order(&[&a, &b, &rival]), &[&a, &b], &["forked_correction"]);
    let both = ["forked_correction"; 2];
    expect(&loose(&[a.envelope(), b.envelope(), rival.envelope()]), &[&a], &both);
    expect(&of_streams(&[stored(&a, 1), stored(&b, 2), stored(&rival, 2)]), &[&a], &both);
}

#[test]
fn a_second_root_is_refused() {
    let a = first();
    let rival = after(&[], 2);
    expect(&in_order(&[&a, &rival]), &[&a], &["second_root"]);
    expect(&loose(&[a.envelope(), rival.envelope()]), &[], &["second_root"; 2]);
}

#[test]
fn a_withheld_correction_orphans_its_successor() {
    let [a, b, c] = three();
    let history = of_streams(&[stored(&a, 1), stored(&c, 3)]);
    expect(&history, &[&a], &["orphaned_correction"]);
    let fault = &history.faults()[0];
    assert_eq!(fault.stream.as_ref(), Some(stored(&c, 3).id()));
    assert_eq!(fault.envelope, Some(c.envelope().digest()));
    expect(&in_order(&[&b, &c]), &[], &["orphaned_correction", "refused_parent"]);
}

#[test]
fn a_chain_link_digest_is_no_parent() {
    let [a, b, _] = three();
    let link = json!(a.envelope().digests().chain_link);
    let b = resigned(with(tree(&b), "/parent_correction_digest", link));
    expect(&in_order(&[&a, &b]), &[&a], &["orphaned_correction"]);
}

#[test]
fn a_correction_at_the_wrong_position_is_swapped() {
    let [a, b, c] = three();
    expect(&in_order(&[&a, &c, &b]), &[&a], &["refused_parent", "swapped_correction"]);
    expect(&of_streams(&[stored(&a, 2)]), &[], &["swapped_correction"]);
}

#[test]
fn a_correction_of_another_run_is_swapped() {
    let other = json!(Digest::of("other"));
    let artifact = resigned(with(tree(&first()), "/original_artifact_digest", other.clone()));
    let replayed = "/runtime_replay_report/runtime_verdict/replayed_runtime_evidence_digest";
    let evidence = with(tree(&first()), replayed, other.clone());
    let evidence = resigned(with(evidence, "/new_grade/runtime_evidence_digest", other));
    let elsewhere = first().to_stream(&Slot::parse("correction:opinst_2:000001").unwrap()).unwrap();
    for stream in [stored(&artifact, 1), stored(&evidence, 1), elsewhere] {
        expect(&of_streams(&[stream]), &[], &["swapped_correction"]);
    }
}

#[test]
fn repeats_are_refused() {
    let [a, b, _] = three();
    expect(&in_order(&[&a, &b, &a]), &[&a, &b], &["repeated_correction"]);
    expect(&loose(&[a.envelope(), a.envelope()]), &[&a], &["repeated_correction"]);
    let b = resigned(with(tree(&b), "/correction_id", json!(a.envelope().id())));
    expect(&in_order(&[&a, &b]), &[&a], &["repeated_correction_id"]);
}

#[test]
fn the_old_evaluator_is_the_one_that_gave_the_grade_before() {
    let [a, b, _] = three();
    let superseding = |correction, old: Value| {
        let tree = with(tree(correction), "/runtime_replay_report/historical_match", Value::Null);
        resigned(with(tree, "/old_evaluator_identity", old))
    };
    let incoherent = ["incoherent_evaluator_step"];
    expect(&in_order(&[&superseding(&a, json!(engine(7)))]), &[], &incoherent);
    expect(&in_order(&[&a, &superseding(&b, json!(engine(0)))]), &[&a], &incoherent);

    let alike = with(json!(engine(0)), "/excludes", json!(["/subtle"]));
    let history = in_order(&[&superseding(&a, alike)]);
    assert!(history.faults()[0].error.to_string().contains("/subtle"));
}

#[test]
fn a_correction_that_admits_a_failed_replay_does_not_count() {
    for (member, value) in [
        ("runtime_verdict/artifact_schema_valid", json!(false)),
        ("runtime_verdict/execution_bundle_valid", json!(false)),
        ("runtime_verdict/runtime_replay_valid", json!(false)),
        ("runtime_verdict/replayed_runtime_evidence_digest", Value::Null),
        ("new_evaluator_grade_complete", json!(false)),
        ("new_grade_digest", Value::Null),
    ] {
        let failed = with(tree(&first()), &format!("/runtime_replay_report/{member}"), value);
        expect(&in_order(&[&resigned(failed)]), &[], &["failed_replay"]);
    }
}

#[test]
fn what_nobody_trusted_attests_cannot_unseat_a_sound_correction() {
    let a = first();
    let unsigned = parse(&with(tree(&a), "/external_signature", Value::Null));
    let forged = parse(&with(tree(&a), "/created_at", json!("2032-01-01T00:00:00.000000Z")));
    let foreign = signed_after(&[], 2, &key(2));
    for (rival, code) in [
        (&unsigned, "unsigned_correction"),
        (&forged, "bad_signature"),
        (foreign.envelope(), "untrusted_signer"),
    ] {
        expect(&loose(&[rival, a.envelope()]), &[&a], &[code]);
    }
}

#[test]
fn the_chain_ends_before_a_damaged_record() {
    let [a, b, c] = three();
    let other_signer = json!({ "envelope": tree(&b), "signer": key(2).public_key() });
    for (payload, faults) in [
        (json!(null), ["malformed_correction", "orphaned_correction"]),
        (other_signer, ["signer_mismatch", "refused_parent"]),
    ] {
        expect(
            &of_streams(&[stored(&a, 1), stream_of(&payload, 2), stored(&c, 3)]),
            &[&a],
            &faults,
        );
    }
}

#[test]
fn with_trusted_keys_the_last_trusted_correction_is_effective() {
    let a = first();
    let b = signed_after(&[&a], 2, &key(2));
    let history = in_order(&[&a, &b]);
    expect(&history, &[&a, &b], &[]);
    for (seed, effective, untrusted) in
        [(1, Some(&a), &[2][..]), (2, Some(&b), &[1]), (3, None, &[1, 2])]
    {
        let trusted = [key(seed).public_key()];
        assert_eq!(history.effective_trusting(&trusted), effective);
        let found: Vec<_> = history.untrusted(&trusted).map(|(at, why)| (at, why.code())).collect();
        assert_eq!(found, untrusted.iter().map(|at| (*at, "untrusted_signer")).collect::<Vec<_>>());
    }
}

#[test]
fn nothing_is_signed_that_the_chain_would_refuse() {
    let [a, _, c] = three();
    let refusal = |history: &History, id| {
        let draft = draft(history, 4).result("count".parse().unwrap(), 1);
        sign(draft, id, &key(1)).unwrap_err().code()
    };
    assert_eq!(refusal(&in_order(&[&a]), 1), "repeated_correction_id");
    assert_eq!(refusal(&in_order(&[&a, &c]), 4), "orphaned_correction");
}

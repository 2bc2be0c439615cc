//! What someone might do to a file before the auditor gets it, and what `verify` then says.

use std::fs;

use operatebench_ledger::{Archive, Checkpoint, Digest, Document, Ledger, Policy, Stream, Verdict};
use rayon::prelude::*;

use crate::support::*;

/// The line of a record, with its ending.
fn line(stream: &Stream, seq: u64) -> String {
    format!("{}\n", stream.record(seq).unwrap().text())
}

/// Each byte of `bundle` is deleted, and changed in its lowest bit, in its case and at random.
fn no_single_byte_change_passes(sample: &Sample, bundle: &str) {
    let sound = bundle.as_bytes();
    let policy = trusting(1);
    assert_eq!(sample.problems(bundle, &policy), [""; 0]);
    (0..sound.len()).into_par_iter().for_each(|at| {
        let masks = [1, 0x20, 1 + Dice(at as u64).below(255) as u8];
        for byte in masks.map(|mask| Some(sound[at] ^ mask)).into_iter().chain([None]) {
            let last = at + 1 == sound.len();
            if sound[at] == b'\n' && (byte == Some(b'\r') || last && byte.is_none()) {
                continue;
            }
            let changed = [&sound[..at], byte.as_slice(), &sound[at + 1..]].concat();
            let path = sample.folder.write(&at.to_string(), changed);
            let passed = verify(&path, &policy).is_ok_and(|found| found.is_ok());
            assert!(!passed, "byte {at} as {byte:?}");
            fs::remove_file(path).unwrap();
        }
    });
}

#[test]
#[ignore = "slow"]
fn every_byte_of_a_whole_bundle_counts() {
    let sample = Sample::new();
    no_single_byte_change_passes(&sample, &sample.bundle(|_| {}));
}

#[test]
fn every_byte_of_a_part_and_of_a_bundle_of_proofs_counts() {
    let sample = Sample::new();
    for proofs_only in [false, true] {
        let bundle = sample.bundle(|export| {
            only(&["note"])(export);
            export.proofs_only = proofs_only;
        });
        no_single_byte_change_passes(&sample, &bundle);
    }
}

#[test]
fn changes_to_records_are_located_without_a_key() {
    let sample = Sample::new();
    let bundle = sample.bundle(|_| {});
    let a = sealed("a", 3);
    let open = open("open", 2);
    let [second, third, last] = [1, 2, 3].map(|seq| line(&a, seq));
    let relinked = edit(&second, &a.record(0).unwrap().hash().to_string(), &"1".repeat(64));
    let forged_grade = lines_of(&seal(crate::support::open("a", 3), "better"));
    let cases = [
        (second.clone(), String::new(), "out_of_order a 1"),
        (second.clone(), second.repeat(2), "out_of_order a 2"),
        (format!("{second}{third}"), format!("{third}{second}"), "out_of_order a 1"),
        (second.clone(), edit(&second, "é", "e"), "broken_link a 1"),
        (third.clone(), edit(&third, "é", "e"), "broken_link a 2"),
        (second.clone(), relinked, "broken_link a 1"),
        (second.clone(), edit(&second, ",\"seq\"", ", \"seq\""), "malformed_record a 1"),
        (format!("{third}{last}"), String::new(), "missing_records a 2"),
        (line(&open, 1), String::new(), "missing_records open 1"),
        (last.clone(), last.repeat(2), "after_seal a 4"),
        (lines_of(&a), forged_grade, "head_mismatch a 3"),
        (lines_of(&a), lines_of(&seal(padded("a", 3, 1), "good")), "head_mismatch a 3"),
        (lines_of(&open), lines_of(&crate::support::open("open", 3)), "head_mismatch open 2"),
    ];
    for (old, new, expected) in cases {
        assert_eq!(sample.problems(&edit(&bundle, &old, &new), &Policy::default()), [expected]);
    }
}

#[test]
#[ignore = "slow"]
fn every_damaged_stream_is_reported_and_only_sound_ones_are_examined() {
    let sample = Sample::new();
    let path =
        sample.folder.write("bundle", edit(&sample.bundle(|_| {}), "[1,\"é\"]", "[1,\"e\"]"));
    let archive = Archive::inspect(path).unwrap();
    let reports = std::sync::Mutex::new(Vec::new());
    let progress = |at: operatebench_ledger::Progress| reports.lock().unwrap().push(at.done);
    let examine = |stream: &Stream| {
        Some((stream.head().count, archive.document(Digest::of("spec")).ok()??.text().len()))
    };
    let (found, examined) = archive.verify_with(&trusting(1), progress, examine).unwrap();
    assert_eq!(problems(&found), ["broken_link a 1", "broken_link b 1", "head_mismatch open 1"]);
    assert_eq!((found.chains, found.attested), (Verdict::Fail, Verdict::Fail));
    assert_eq!(examined, [(2, 4), (1, 4)]);
    assert_eq!(reports.into_inner().unwrap().into_iter().max(), Some(5));
}

#[test]
fn a_dropped_stream_shows_whether_it_was_sealed_or_open() {
    let sample = Sample::new();
    for (name, stream) in [("a", sealed("a", 3)), ("open", open("open", 2))] {
        let dropped = edit(&sample.bundle(|_| {}), &lines_of(&stream), "");
        let missing = format!("missing_stream {name} 0");
        assert_eq!(sample.problems(&dropped, &trusting(1)), [&missing, "false_header"]);
        assert!(Archive::open(sample.folder.path("bundle.jsonl")).unwrap_err().damage().is_some());
        let unlisted = without_lines(&dropped, &format!("\"stream\":\"{name}\""));
        assert!(sample.problems(&unlisted, &trusting(1)).contains(&"rolled_back".into()));
    }
}

#[test]
fn a_part_cannot_pass_for_the_whole() {
    let sample = Sample::new();
    let part = sample.bundle(only(&["a", "b", "open", "note"]));
    assert_eq!(sample.problems(&part, &trusting(1)), [""; 0]);
    assert_eq!(sample.problems(&part, &policy(|policy| policy.complete = true)), ["incomplete"]);
    let missing = format!("missing_stream {} 0", Document::stream_id(Digest::of("spec")));
    assert_eq!(sample.problems(&edit(&part, "\"part\"", "\"whole\""), &trusting(1)), [missing]);
}

#[test]
fn what_came_after_the_checkpoint_is_unattested() {
    let sample = Sample::new();
    let more = open("open", 4);
    let appended = operatebench_ledger::Append::after(&more, open("open", 2).head());
    sample.ledger.commit(&[appended]).unwrap();
    commit(&sample.ledger, &[sealed("late", 1)]);
    let bundle = sample.folder.write("bundle", sample.bundle(|_| {}));
    let pinned = policy(|policy| policy.checkpoint = Some(sample.latest.clone()));
    for path in [sample.folder.path("sample.redb"), bundle] {
        for policy in [&trusting(1), &pinned] {
            let found = verify(&path, policy).unwrap();
            assert_eq!(problems(&found), ["unattested open 2", "unattested late 0"]);
            assert_eq!((found.chains, found.attested), (Verdict::Pass, Verdict::Fail));
        }
        let found = verify(&path, &Policy::default()).unwrap();
        assert_eq!((found.is_ok(), found.attested), (true, Verdict::Unchecked));
    }
}

#[test]
fn a_rewrite_of_records_and_leaves_needs_the_key() {
    let sample = Sample::new();
    let (a, forged) = (sealed("a", 3), seal(open("a", 3), "better"));
    let bundle = edit(&sample.bundle(|_| {}), &lines_of(&a), &lines_of(&forged));
    let bundle = edit(&bundle, &a.head().hash.to_string(), &forged.head().hash.to_string());
    assert_eq!(sample.problems(&bundle, &Policy::default()), ["forked"]);

    let unsigned = without_lines(&bundle, "{\"checkpoint\"");
    assert_eq!(sample.problems(&unsigned, &Policy::default()), [""; 0]);
    assert_eq!(sample.problems(&unsigned, &trusting(1)), ["no_checkpoint"]);
    let pinned = policy(|policy| policy.checkpoint = Some(sample.latest.clone()));
    assert_eq!(sample.problems(&unsigned, &pinned), ["forked"]);
}

#[test]
fn only_a_key_that_the_auditor_passed_attests() {
    let sample = Sample::new();
    let bundle = sample.bundle(|_| {});
    // Key 2 is in the file, which earns it nothing.
    assert_eq!(sample.problems(&bundle, &trusting(2)), ["untrusted_checkpoint"]);
    let cosigned = sample.ledger.checkpoint(&key(2)).unwrap();
    for seed in [1, 2] {
        assert_eq!(sample.problems(&sample.bundle(|_| {}), &trusting(seed)), [""; 0]);
    }

    // One good signature does not excuse a bad one.
    let other = Checkpoint::sign(cosigned.origin(), 0, Digest::ZERO, &key(2)).unwrap().to_string();
    let note = format!("{}{}", sample.latest, other.split_once("\n\n").unwrap().1);
    let mut both = trusting(1);
    both.checkpoint = Some(note.parse().unwrap());
    assert_eq!(sample.problems(&bundle, &both), [""; 0]);
    both.trusted.push(key(2).public_key());
    assert_eq!(sample.problems(&bundle, &both), ["bad_signature"]);
}

#[test]
fn an_older_checkpoint_reveals_a_rollback_a_fork_and_a_stranger() {
    let Sample { folder, ledger, older, .. } = Sample::new();
    drop(ledger);
    let copy = folder.write("copy", fs::read(folder.path("sample.redb")).unwrap());
    let sign_with = |path, stream| {
        let ledger = Ledger::open_checked(path).unwrap();
        commit(&ledger, &[stream]);
        ledger.checkpoint(&key(1)).unwrap()
    };
    let seen = sign_with(folder.path("sample.redb"), sealed("bad-news", 1));
    let since = |checkpoint: &Checkpoint| {
        let mut policy = trusting(1);
        policy.since = Some(checkpoint.clone());
        problems(&verify(&copy, &policy).unwrap())
    };
    assert_eq!(since(&older), [""; 0]);
    assert_eq!(since(&seen), ["rolled_back"]);
    sign_with(copy.clone(), sealed("good-news", 1));
    assert_eq!(since(&seen), ["forked"]);
    assert_eq!(since(&Sample::new().older), ["other_ledger"]);
}

#[test]
fn stowaways_are_found() {
    let sample = Sample::new();
    let bundle = sample.bundle(|_| {});
    let extra = format!("{bundle}{}", lines_of(&sealed("extra", 1)));
    assert_eq!(sample.problems(&extra, &trusting(1)), ["unlisted_stream extra 0", "false_header"]);
    let noted = edit(&bundle, "{\"index\":0,", "{\"approved\":true,\"index\":0,");
    assert!(sample.problems(&noted, &trusting(1)).contains(&"malformed_line".into()));
    let [own, other] = [2, 3].map(|seed| serde_json::to_string(&key(seed).public_key()).unwrap());
    assert_eq!(sample.problems(&edit(&bundle, &own, &other), &trusting(1)), ["unused_signer"]);
    assert_eq!(sample.problems(&without_lines(&bundle, &own), &trusting(1)), ["false_header"]);

    let name = Document::stream_id(Digest::of("another spec"));
    commit(&sample.ledger, &[sealed(name.as_str(), 1)]);
    let found = sample.ledger.archive().verify(&Policy::default()).unwrap();
    assert_eq!(problems(&found), [format!("false_document {name}")]);
}

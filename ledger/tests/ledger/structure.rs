//! Files that break one rule of their form each, with every hash and signature left sound.

use std::sync::Mutex;

use operatebench_ledger::{
    Archive, Checkpoint, Digest, MAX_RECORD_BYTES, Policy, Progress, Record, Stream,
};

use crate::support::*;

/// The line of a bundle that lists `stream` at its head, under `index`.
fn leaf(index: &str, stream: &Stream) -> String {
    let (head, name) = (stream.head(), stream.id());
    let leaf = format!(
        r#"{{"count":{},"head":"{}","sealed":{},"stream":"{name}"}}"#,
        head.count, head.hash, head.sealed
    );
    format!("{{\"index\":{index},\"leaf\":{leaf}}}\n")
}

fn unsigned(bundle: &str) -> String {
    without_lines(bundle, "{\"checkpoint\"")
}

#[test]
fn each_line_that_does_not_belong_is_named() {
    let sample = Sample::new();
    let (whole, part) = (sample.bundle(|_| {}), sample.bundle(only(&["a"])));
    let checkpoint = whole.split_inclusive('\n').nth(1).unwrap();
    let extra = open("extra", 1);
    let ended = sealed("open", 2);
    let sealed_loosely = edit(&whole, &lines_of(&open("open", 2)), &lines_of(&ended));
    let passed = open("b", 1).head().hash.to_string();
    let leaf_of_b = format!("\"head\":\"{passed}");
    let cases: [(String, &[&str]); 9] = [
        (format!("{whole}{checkpoint}"), &["malformed_line"]),
        (edit(&whole, "\"whole\"", "\"part\""), &["false_header"]),
        (edit(&whole, "{\"index\":6,", "{\"index\":7,"), &["bad_leaf"]),
        (edit(&whole, "{\"index\":6,", "{\"index\":5,"), &["bad_leaf"]),
        // A leaf outside the log may only move on an open stream that is listed and carried.
        (sealed_loosely + &leaf("null", &ended), &["bad_leaf open", "head_mismatch open 2"]),
        (part + &leaf("null", &open("open", 3)), &["bad_leaf open"]),
        (
            format!("{whole}{}{}", leaf("null", &extra), lines_of(&extra)),
            &["bad_leaf extra", "unlisted_stream extra 0", "false_header"],
        ),
        // A stream must pass through each of its leaves, and not just end at the last.
        (
            edit(&unsigned(&whole), &leaf_of_b, &format!("\"head\":\"{}", Digest::ZERO)),
            &["head_mismatch b 0"],
        ),
        // The damaged seal may be the one that names the signer.
        (edit(&whole, "\"payload\":\"sha256:", "\"payload\":\"sha512:"), &["head_mismatch note 0"]),
    ];
    for (bundle, expected) in cases {
        assert_eq!(sample.problems(&bundle, &Policy::default()), expected);
    }
}

#[test]
fn malformed_lines_past_the_hundredth_are_only_counted() {
    let sample = Sample::new();
    for (lines, problems, last) in [(100, 100, "is not a line"), (103, 101, "3 more lines")] {
        let path = sample.folder.write("noisy", sample.bundle(|_| {}) + &"?\n".repeat(lines));
        let found = verify(&path, &Policy::default()).unwrap().problems;
        assert_eq!(found.len(), problems);
        assert!(found[problems - 1].detail.contains(last), "{:?}", found.last());
    }
}

#[test]
fn a_fork_is_reported_once_and_alone_however_many_checkpoints_show_it() {
    let sample = Sample::new();
    let (a, forged) = (sealed("a", 3), seal(open("a", 3), "better"));
    let bundle = edit(&sample.bundle(|_| {}), &lines_of(&a), &lines_of(&forged));
    let bundle = edit(&bundle, &leaf("1", &a), &leaf("1", &forged));
    let pinned = policy(|policy| policy.checkpoint = Some(sample.older.clone()));
    assert_eq!(sample.problems(&bundle, &pinned), ["forked"]);
}

#[test]
fn every_log_continues_the_empty_one() {
    let sample = Sample::new();
    for (root, expected) in [(Digest::of(""), &[][..]), (Digest::ZERO, &["forked"])] {
        let empty = Checkpoint::sign(sample.latest.origin(), 0, root, &key(1)).unwrap();
        let since = policy(|policy| policy.since = Some(empty));
        assert_eq!(sample.problems(&sample.bundle(|_| {}), &since), expected);
    }
}

#[test]
fn what_is_saved_from_an_unsound_log_is_listed_anew() {
    let sample = Sample::new();
    let twice = unsigned(&sample.bundle(|_| {})) + &leaf("7", &sealed("a", 3));
    let twice = edit(&twice, "\"leaves\":7", "\"leaves\":8");
    assert_eq!(sample.problems(&twice, &Policy::default()), ["bad_leaf a"]);
    let archive = Archive::inspect(sample.folder.write("twice", twice)).unwrap();
    let saved = export(&archive, |export| export.skip_damaged = true);
    assert_eq!(sample.problems(&saved, &policy(|policy| policy.complete = true)), [""; 0]);
}

#[test]
fn progress_counts_only_the_streams_that_are_carried() {
    let sample = Sample::new();
    let part = Archive::inspect(sample.folder.write("part", sample.bundle(only(&["a"])))).unwrap();
    let reports = Mutex::new(Vec::new());
    let progress = |at: Progress| reports.lock().unwrap().push((at.done, at.total));
    part.verify_with(&Policy::default(), progress, |_| None::<()>).unwrap();
    assert_eq!(reports.into_inner().unwrap(), [(1, 1)]);
}

#[test]
fn a_checkpoint_names_its_keys_and_all_of_a_keys_signatures_must_hold() {
    let Sample { older, latest, .. } = Sample::new();
    let stale = older.to_string();
    let both: Checkpoint =
        format!("{latest}{}", stale.split_once("\n\n").unwrap().1).parse().unwrap();
    assert_eq!(both.signed_by(&key(1).public_key()), Some(false));

    for origin in ["", "a b", "a+b", "a\u{1}b"] {
        assert!(Checkpoint::sign(origin, 1, Digest::ZERO, &key(1)).is_err(), "{origin:?}");
    }
    for (line, is_sound) in [("ab AAAAAAA=", true), ("a+b AAAAAAA=", false), ("ab AAAAAA==", false)]
    {
        assert_eq!(format!("{latest}— {line}\n").parse::<Checkpoint>().is_ok(), is_sound, "{line}");
    }
}

#[test]
fn a_record_that_is_not_in_its_one_form_is_refused_with_the_cause() {
    let sound = open("a", 1).record(0).unwrap().text().to_owned();
    let holding = |payload: &str| edit(&sound, "[0,\"é\"]", payload);
    let nested = |depth| holding(&format!("{}0{}", "{\"a\":".repeat(depth), "}".repeat(depth)));
    assert!(Record::parse(nested(63).as_bytes()).is_ok());
    for (record, cause) in [
        (edit(&sound, "test.step", "test."), "`kind`"),
        (edit(&sound, "\"a\"}", "\"a b\"}"), "`stream`"),
        (edit(&sound, "\"a\"}", "\"a\",\"z\":0}"), "`stream`"),
        (nested(64), "nested deeper"),
        // `!` sorts before the quote that closes the shorter key.
        (holding(r#"{"a!":0,"a":0}"#), "out of order"),
        (holding("1.5"), "must be integers"),
        (holding(r#""\/""#), "an escape"),
        (r#"{"at":null,"kind":"a.b","payload":"cut"#.into(), "not closed"),
        (" ".repeat(MAX_RECORD_BYTES), "`at`"),
        (" ".repeat(MAX_RECORD_BYTES + 1), "over the limit"),
    ] {
        let refusal = Record::parse(record.as_bytes()).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{cause}: {refusal}");
    }
}

//! The stored form and its names.

use operatebench_corrections::{Correction, Original, Slot};
use operatebench_ledger::{Digest, Signature, Stream, StreamId};
use serde_json::{Value, json};

use crate::support::*;

fn payload() -> Value {
    json!({ "envelope": tree(&first()), "signer": key(1).public_key() })
}

fn refusal(stream: &Stream) -> &'static str {
    Correction::read(stream).unwrap_err().code()
}

#[test]
fn a_correction_is_one_sealed_record_and_reads_back() {
    let stream = stored(&first(), 12);
    assert_eq!(stream.id().as_str(), "correction:opinst_1:000012");
    assert_eq!((stream.head().count, stream.head().sealed), (1, true));
    assert_eq!(stream.head(), stream_of(&payload(), 12).head());
    let (slot, correction) = Correction::read(&stream).unwrap();
    assert_eq!((slot.episode(), slot.position(), correction), (&episode(), 12, first()));
}

#[test]
fn names_sort_by_position_under_a_prefix_of_their_episodes_own() {
    let name = |episode: &str, position| {
        Slot::new(&episode.parse().unwrap(), position).map(|slot| slot.stream_id().to_string())
    };
    let prefix = Slot::prefix_of(&episode());
    assert!(name("opinst_1", 9).unwrap() < name("opinst_1", 10).unwrap());
    assert!(name("opinst_1", 999_999).unwrap().starts_with(&prefix));
    assert!(!name("opinst_12", 1).unwrap().starts_with(&prefix));
    assert!(name(&"a".repeat(182), 1).is_ok());
    for (episode, position) in [("a", 0), ("a", 1_000_000), ("a:b", 1), (&"a".repeat(183), 1)] {
        assert_eq!(name(episode, position).unwrap_err().code(), "malformed_correction");
    }
}

#[test]
fn a_slot_has_one_name() {
    assert_eq!(Slot::parse("correction:opinst_1:000002"), Slot::new(&episode(), 2).ok());
    for rest in ["a:2", "a:0000002", "a:+00002", "a:000000", ":000002", "a:b:000002", "a"] {
        assert_eq!(Slot::parse(&format!("correction:{rest}")), None, "{rest}");
    }
    assert_eq!(Slot::parse("opinst_1"), None);
}

#[test]
fn any_other_stream_is_refused() {
    let name = stored(&first(), 1).id().clone();
    let stream = |name: &StreamId, records: &[(Option<&str>, &str)]| {
        let mut stream = Stream::new(name.clone());
        for (at, kind) in records {
            stream.append(at.map(|at| at.parse().unwrap()), kind, &payload()).unwrap();
        }
        stream
    };
    let mut padded = payload();
    padded["note"] = json!("unsigned text");
    for stream in [
        stream(&episode(), &[(None, "seal.correction")]),
        stream(&name, &[]),
        stream(&name, &[(None, "seal.graded")]),
        stream(&name, &[(None, "a.note"), (None, "seal.correction")]),
        stream(&name, &[(Some("2031-03-03T09:00:00Z"), "seal.correction")]),
        stream_of(&padded, 1),
        stream_of(&json!([tree(&first()), key(1).public_key()]), 1),
    ] {
        assert_eq!(refusal(&stream), "malformed_correction", "{stream:?}");
    }
}

#[test]
fn the_record_alone_shows_whether_its_signature_holds() {
    for (pointer, value, code) in [
        ("/signer", json!(key(2).public_key()), "signer_mismatch"),
        ("/envelope/external_signature", Value::Null, "unsigned_correction"),
        ("/envelope/preregistration_or_correction_reference", json!("other"), "bad_signature"),
        ("/envelope/new_grade/result_vector/count", json!(2), "grade_digest_mismatch"),
    ] {
        assert_eq!(refusal(&stream_of(&with(payload(), pointer, value), 1)), code);
    }
}

#[test]
fn the_all_zero_signature_is_refused_under_the_all_zero_key() {
    let mut payload = with(payload(), "/signer", json!(format!("{}=", "A".repeat(43))));
    let signature = &mut payload["envelope"]["external_signature"];
    signature["key_id"] = json!(format!("sha256:{}", Digest::of([0; 32])));
    signature["signature_base64"] = json!(Signature::from_bytes([0; 64]));
    let error = Correction::read(&stream_of(&payload, 1)).unwrap_err();
    assert!(error.to_string().contains("small order"), "{error}");
}

#[test]
fn a_key_id_that_does_not_bind_the_signer_is_neither_written_nor_read() {
    let labelled = resigned(with(tree(&first()), "/external_signature/key_id", json!("ops")));
    let slot = Slot::new(&episode(), 1).unwrap();
    assert_eq!(labelled.to_stream(&slot).unwrap_err().code(), "signer_mismatch");
    let stream = stream_of(&with(payload(), "/envelope", tree(&labelled)), 1);
    assert_eq!(refusal(&stream), "signer_mismatch");
}

#[test]
fn an_episode_is_its_head_and_its_evidence_ends_before_the_seal() {
    let mut stream = Stream::new(episode());
    stream.append(None, "event.delivered", &()).unwrap();
    assert_eq!(Original::of_episode(&stream, engine(0)), None);
    let evidence = stream.head().hash;
    stream.append(None, "seal.graded", &()).unwrap();
    let expected = Original::new(stream.head().hash, evidence, engine(0));
    assert_eq!(Original::of_episode(&stream, engine(0)), Some(expected));
}

//! Who attests an envelope.

use operatebench_corrections::Envelope;
use operatebench_ledger::{PublicKey, Signature};
use serde_json::{Value, json};

use crate::support::*;

fn signer(envelope: &Envelope, trusted: &[u8]) -> Result<PublicKey, &'static str> {
    let trusted: Vec<_> = trusted.iter().map(|seed| key(*seed).public_key()).collect();
    envelope.attested_by(&trusted).map(|it| *it.signer()).map_err(|error| error.code())
}

#[test]
fn only_the_named_key_attests() {
    let correction = first();
    let envelope = correction.envelope();
    assert_eq!(envelope.key_id().unwrap().as_str(), key(1).public_key().key_id());
    assert_eq!(signer(envelope, &[2, 1]), Ok(key(1).public_key()));
    assert_eq!(signer(envelope, &[2]), Err("untrusted_signer"));
    assert_eq!(signer(envelope, &[]), Err("untrusted_signer"));
}

#[test]
fn one_trusted_key_cannot_sign_in_the_name_of_another() {
    let signature = key(2).sign(first().envelope().signature_base().as_bytes());
    let envelope = parse(&with(tree(&first()), SIGNATURE, json!(signature)));
    assert_eq!(signer(&envelope, &[1, 2]), Err("bad_signature"));
    assert_eq!(envelope.verify(&key(2).public_key()).unwrap_err().code(), "signer_mismatch");
}

#[test]
fn under_another_writers_label_the_signature_alone_decides() {
    let labelled = resigned(with(tree(&first()), "/external_signature/key_id", json!("ops@2031")));
    assert_eq!(signer(labelled.envelope(), &[2, 1]), Ok(key(1).public_key()));
    assert_eq!(signer(labelled.envelope(), &[2]), Err("bad_signature"));
}

#[test]
fn an_unsigned_envelope_is_consistent_but_not_attested() {
    let envelope = parse(&with(tree(&first()), "/external_signature", Value::Null));
    assert_eq!(signer(&envelope, &[1]), Err("unsigned_correction"));
    assert_eq!(envelope.verify(&key(1).public_key()).unwrap_err().code(), "unsigned_correction");
}

#[test]
fn the_signature_is_over_the_base_and_not_its_hash() {
    let digest = first().envelope().digests().signature_base;
    for message in [digest.as_bytes(), digest.to_string().as_bytes()] {
        let envelope = parse(&with(tree(&first()), SIGNATURE, json!(key(1).sign(message))));
        assert_eq!(signer(&envelope, &[1]), Err("bad_signature"));
    }
}

#[test]
fn the_all_zero_signature_fails_and_the_all_zero_key_is_no_key() {
    let zeroed = with(tree(&first()), SIGNATURE, json!(Signature::from_bytes([0; 64])));
    assert_eq!(signer(&parse(&zeroed), &[1]), Err("bad_signature"));
    assert!(PublicKey::from_bytes(&[0; 32]).is_err());
}

#[test]
fn no_edit_at_any_depth_survives_even_with_the_digests_mended() {
    let sound = tree(&after(&[&first()], 2));
    let mut caught_only_by_the_signature = 0;
    for (pointer, node) in nodes(&sound) {
        let value = match node {
            Value::Bool(flag) => json!(!flag),
            Value::Number(number) => json!(number.as_i64().unwrap() + 1),
            Value::String(text) => {
                let mut bytes = text.clone().into_bytes();
                let at = bytes.len() - 2;
                bytes[at] = if bytes[at] == b'1' { b'2' } else { b'1' };
                json!(String::from_utf8(bytes).unwrap())
            }
            Value::Array(items) => json!(items[1..]),
            Value::Object(members) if members.is_empty() => json!({ "added": 1 }),
            _ => continue,
        };
        let edited = with(sound.clone(), &pointer, value);
        // Mending undoes an edit of the report's digest.
        for edited in [rehashed(edited.clone()), edited].iter().filter(|it| **it != sound) {
            if refusal(edited).is_none() {
                assert!(signer(&parse(edited), &[1]).is_err(), "{pointer}");
                caught_only_by_the_signature += 1;
            }
        }
    }
    assert!(caught_only_by_the_signature >= 20, "{caught_only_by_the_signature}");
}

//! OperateBench's published vectors, from the folder that `OPERATEBENCH_CONFORMANCE` names.

use std::{collections::BTreeMap, env, fs, path::Path};

use operatebench_corrections::{Envelope, TreeEntry, source_tree_digest};
use operatebench_ledger::Digest;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::key;

fn read(name: &str) -> String {
    let folder = env::var_os("OPERATEBENCH_CONFORMANCE").filter(|folder| !folder.is_empty());
    let folder = folder.expect("OPERATEBENCH_CONFORMANCE names the folder of vectors");
    fs::read_to_string(Path::new(&folder).join("corrections").join(name)).expect(name)
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn all_ten_digests_are_reproduced_and_neither_vector_is_attested() {
    let expected: Value = serde_json::from_str(&read("expected.json")).unwrap();
    for (vector, base_bytes, code) in
        [("unsigned", 2797, "unsigned_correction"), ("signed_shape", 2897, "bad_signature")]
    {
        let text = read(&format!("{vector}.envelope.json"));
        let envelope = Envelope::parse(&text).unwrap();
        let mut digests = expected[vector].as_object().unwrap().clone();
        digests.remove("signature_verification_expected");
        assert_eq!(json!(envelope.digests()), Value::Object(digests), "{vector}");
        assert_eq!(envelope.signature_base().len(), base_bytes);
        assert_eq!(json!(envelope), serde_json::from_str::<Value>(&text).unwrap());
        assert_eq!(envelope.verify(&key(1).public_key()).unwrap_err().code(), code);
    }
}

#[derive(Deserialize)]
struct Tree {
    entries: Vec<Entry>,
    expected_sha256: Digest,
}

#[derive(Deserialize)]
struct Entry {
    mode: String,
    path_hex: String,
    content_hex: String,
}

fn unhex(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn all_five_source_tree_digests_are_reproduced() {
    let trees: BTreeMap<String, Tree> =
        serde_json::from_str(&read("source_tree.expected.json")).unwrap();
    assert_eq!(trees.len(), 5);
    for (name, Tree { entries, expected_sha256 }) in trees {
        let files: Vec<_> = entries
            .iter()
            .map(|it| (&it.mode, unhex(&it.path_hex), unhex(&it.content_hex)))
            .collect();
        let entries = files.iter().map(|(mode, path, content)| TreeEntry::new(mode, path, content));
        assert_eq!(source_tree_digest(entries), Ok(expected_sha256), "{name}");
    }
}

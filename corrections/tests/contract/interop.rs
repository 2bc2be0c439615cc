//! Signatures exchanged with the `openssl` program.

use std::{fs, path::Path, process::Command};

use operatebench_ledger::{PublicKey, Signature};
use serde_json::json;

use crate::support::*;

fn openssl(folder: &Path, arguments: &str) -> Result<(), String> {
    let output = Command::new("openssl").args(arguments.split(' ')).current_dir(folder).output();
    let output = output.expect("openssl is installed");
    if output.status.success() {
        return Ok(());
    }
    Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[test]
#[ignore = "needs openssl"]
fn an_envelope_signed_by_openssl_verifies_here() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    openssl(folder, "genpkey -algorithm ed25519 -out key").unwrap();
    openssl(folder, "pkey -in key -pubout -out key.pub").unwrap();
    let signer = PublicKey::read(folder.join("key.pub")).unwrap();
    let renamed = with(tree(&first()), "/external_signature/key_id", json!(signer.key_id()));
    assert!(parse(&renamed).verify(&signer).is_err());

    fs::write(folder.join("base"), signature_base(&renamed)).unwrap();
    openssl(folder, "pkeyutl -sign -rawin -inkey key -in base -out signature").unwrap();
    openssl(folder, "base64 -A -in signature -out signature.txt").unwrap();
    let signature = fs::read_to_string(folder.join("signature.txt")).unwrap();
    assert_eq!(parse(&with(renamed, SIGNATURE, json!(signature.trim()))).verify(&signer), Ok(()));
}

#[test]
#[ignore = "needs openssl"]
fn an_envelope_signed_here_verifies_in_openssl() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    let ours = tree(&first());
    let signature: Signature = ours.pointer(SIGNATURE).unwrap().as_str().unwrap().parse().unwrap();
    fs::write(folder.join("signature"), signature.as_bytes()).unwrap();
    fs::write(folder.join("key.pub"), first().signer().to_pem()).unwrap();
    let verify = |envelope| {
        fs::write(folder.join("base"), signature_base(envelope)).unwrap();
        openssl(folder, "pkeyutl -verify -rawin -pubin -inkey key.pub -in base -sigfile signature")
    };
    assert_eq!(verify(&ours), Ok(()));
    let edited = with(ours.clone(), "/new_grade/common_outcome/status", json!("SUCCESS"));
    assert!(verify(&edited).is_err());
}

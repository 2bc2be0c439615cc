//! Correction envelopes.

use std::sync::LazyLock;

use operatebench::{
    corrections::{Correction, Envelope},
    ledger::{PublicKey, json},
};
use serde_json::Value;

use crate::{SAMPLES, edit};

static SIGNERS: LazyLock<Vec<PublicKey>> = LazyLock::new(|| SAMPLES.signers().unwrap());
static SIGNED: LazyLock<Vec<Envelope>> = LazyLock::new(|| {
    let stored = crate::sample_streams().filter_map(|stream| Correction::read(&stream).ok());
    stored.map(|(_, correction)| correction.envelope().clone()).collect()
});

pub fn seeds() -> Vec<Vec<u8>> {
    let texts = SIGNED.iter().take(4).map(|envelope| json::to_string(envelope).unwrap().into());
    texts.chain(edit::seeds(4)).collect()
}

/// An input is an envelope's text, or else edits to one. What is accepted loses nothing when it is
/// written back, and only what was signed is attested.
pub fn check(input: &[u8]) {
    let text = match edit::choose(&SIGNED, input) {
        Some((envelope, edits)) if input.len() < 64 => {
            edit::apply(&serde_json::to_value(envelope).unwrap(), edits).to_string()
        }
        _ => String::from_utf8_lossy(input).into(),
    };
    let Ok(envelope) = Envelope::parse(&text) else { return };
    let written = json::to_string(&envelope).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap().to_string(), written);
    assert_eq!(Envelope::parse(&written).unwrap(), envelope);
    assert!(envelope.attested_by(&SIGNERS).is_err() || SIGNED.contains(&envelope));
}

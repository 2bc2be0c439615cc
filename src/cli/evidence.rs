//! Telling what kind of file `verify` or `import` was given, and whose keys count.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::Failure;
use crate::{
    corrections::{Correction, Envelope, EnvelopeError},
    ledger::{
        Archive, MAX_RECORD_BYTES, PublicKey, ReadError, ReadFault,
        file::{Draft, Mode},
        text,
    },
};

/// What an envelope's `schema_version` starts with.
const ENVELOPE_SCHEMA: &str = "operatebench.correction_envelope";

pub(super) enum Evidence {
    /// A ledger or a bundle, with every checksum read.
    Archive(Archive),
    /// A lone correction envelope, or what is wrong with it.
    Envelope(Result<Envelope, EnvelopeError>),
}

/// The members by which a JSON file gives its kind away, even after an edit.
#[derive(Deserialize)]
struct Marks {
    schema_version: Option<serde_json::Value>,
    correction_id: Option<serde::de::IgnoredAny>,
}

impl Evidence {
    /// The content decides, never the file's name.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        match Archive::inspect(path) {
            Ok(archive) => Ok(Self::Archive(archive)),
            // A pipe cannot be read a second time.
            Err(error @ ReadError { cause: ReadFault::Foreign(_), .. }) if path.is_file() => {
                let text = text::read(path, MAX_RECORD_BYTES).ok();
                text.and_then(|text| Self::of_text(&text)).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    fn of_text(text: &str) -> Option<Self> {
        let is_envelope = match serde_json::from_str(text) {
            _ if text.trim_start().starts_with('[') => false,
            Ok(Marks { schema_version, correction_id }) => {
                let schema = schema_version.as_ref().and_then(|schema| schema.as_str());
                correction_id.is_some() || schema.is_some_and(|it| it.starts_with(ENVELOPE_SCHEMA))
            }
            // A bundle that has lost its header mentions the schema too.
            Err(_) => text.contains(ENVELOPE_SCHEMA) && !text.contains(Correction::KIND),
        };
        is_envelope.then(|| Self::Envelope(Envelope::parse(text)))
    }
}

/// The keys of `--trust`.
pub(super) fn trusted(files: &[PathBuf]) -> Result<Vec<PublicKey>, Failure> {
    let mut keys = files.iter().map(PublicKey::read).collect::<Result<Vec<_>, _>>()?;
    keys.sort();
    keys.dedup();
    Ok(keys)
}

/// Begins a file that can be derived again, and so replaces what is at `path`, unless that is a
/// ledger, a bundle, a key or a checkpoint.
pub(super) fn derived(path: &Path) -> Result<Draft, Failure> {
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(128).read_to_end(&mut start));
        read.map_err(|cause| super::output::unwritable(path, cause))?;
    }
    // This drops a byte-order mark, and leaves of UTF-16 what it shares with ASCII.
    start.retain(u8::is_ascii_graphic);
    let marks = ["redb", r#"{"format":"operatebench-bundle""#, "-----BEGIN", "operatebench/"];
    let is_evidence = marks.iter().any(|mark| start.starts_with(mark.as_bytes()));
    Ok(Draft::create(path, if is_evidence { Mode::New } else { Mode::Replace })?)
}

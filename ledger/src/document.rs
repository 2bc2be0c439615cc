//! Texts stored as streams that are named by their content.

use serde::{Deserialize, Serialize};

use crate::{Digest, Stream, StreamId, json};

/// Small enough that a part still fits a record when every byte needs a six-byte escape.
const PART_BYTES: usize = 1 << 20;
const PART: &str = "document.part";
const SEAL: &str = "seal.document";

/// A text, such as a spec, and the sealed stream that stores it. The same text gives the same
/// bytes on every machine.
#[derive(Debug, Clone)]
pub struct Document {
    text: String,
    digest: Digest,
    stream: Stream,
}

/// The stream is not the document that its name promises.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("stream {0} does not hold the document that it is named after")]
pub struct DocumentError(StreamId);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Part<T> {
    text: T,
}

#[derive(Serialize)]
struct Seal {
    bytes: usize,
    sha256: Digest,
}

impl Document {
    /// What the name of every document's stream starts with.
    pub const PREFIX: &str = "doc_";

    /// Stores `text`.
    pub fn new(text: String) -> Self {
        let digest = Digest::of(&text);
        let mut stream = Stream::new(Self::stream_id(digest));
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (part, later) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
            stream.append(None, PART, &Part { text: part }).expect("a part fits");
            rest = later;
        }
        let seal = Seal { bytes: text.len(), sha256: digest };
        stream.append(None, SEAL, &seal).expect("the stream is still open");
        Self { text, digest, stream }
    }

    /// Reads a document back.
    ///
    /// # Errors
    /// If `stream` is not byte for byte what [`Self::new`] writes for its text.
    pub fn read(stream: &Stream) -> Result<Self, DocumentError> {
        Self::read_exactly(stream).ok_or_else(|| DocumentError(stream.id().clone()))
    }

    /// Records are canonical, so those that say the right things have the bytes of [`Self::new`].
    fn read_exactly(stream: &Stream) -> Option<Self> {
        let mut records = stream.records();
        let seal = records.next_back()?;
        let (mut text, mut room) = (String::new(), 0);
        for record in records {
            let is_part =
                record.kind() == PART && record.at().is_none() && record.payload().starts_with('{');
            let part = record.decode::<Part<String>>().ok().filter(|_| is_part)?.text;
            // Each part is as long as it can be.
            if part.chars().next()?.len_utf8() <= room {
                return None;
            }
            room = PART_BYTES.checked_sub(part.len())?;
            text.push_str(&part);
        }
        let digest = Digest::of(&text);
        let said = json::to_string(&Seal { bytes: text.len(), sha256: digest }).ok()?;
        let is_sealed = (seal.kind(), seal.at(), seal.payload()) == (SEAL, None, &said);
        (is_sealed && *stream.id() == Self::stream_id(digest)).then(|| Self {
            text,
            digest,
            stream: stream.clone(),
        })
    }

    /// How the first payload of a document starts if its text starts with `start`.
    pub fn payload_start(start: &str) -> String {
        let mut payload = json::to_string(&Part { text: start }).expect("it is only text");
        payload.truncate(payload.len() - r#""}"#.len());
        payload
    }

    /// The name of the stream that stores the text with this digest.
    pub fn stream_id(digest: Digest) -> StreamId {
        StreamId::from_digest(Self::PREFIX, digest, 64)
    }

    /// The digest of the text that a stream of this name stores, if it is a document's name.
    pub fn digest_in(stream: &StreamId) -> Option<Digest> {
        stream.as_str().strip_prefix(Self::PREFIX)?.parse().ok()
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The SHA-256 of the text.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The stream that stores it.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_spans_records_and_reads_back() {
        let text = "€".repeat(PART_BYTES / 2);
        let document = Document::new(text.clone());
        assert_eq!(document.stream().head().count, 3);
        assert_eq!(Document::read(document.stream()).unwrap().text(), text);
    }

    #[test]
    fn the_right_text_in_any_other_records_is_refused() {
        use serde_json::json;
        let (at, whole) = ("2031-03-03T09:00:00Z".parse().ok(), json!({"text": "ab"}));
        let read =
            |parts: &[serde_json::Value], kind, times: [Option<crate::Instant>; 2], bytes| {
                let mut stream = Stream::new(Document::stream_id(Digest::of("ab")));
                parts.iter().for_each(|part| _ = stream.append(times[0], kind, part).unwrap());
                stream.append(times[1], SEAL, &Seal { bytes, sha256: Digest::of("ab") }).unwrap();
                Document::read(&stream).is_ok()
            };
        let one = std::slice::from_ref(&whole);
        assert!(read(one, PART, [None; 2], 2));
        assert!(!read(one, "document.other", [None; 2], 2) && !read(one, PART, [None; 2], 3));
        assert!(!read(one, PART, [at, None], 2) && !read(one, PART, [None, at], 2));
        for parts in [
            vec![json!({"text": "a"}), json!({"text": "b"})],
            vec![whole.clone(), json!({"text": ""})],
            vec![json!({"text": "ab", "x": 1})],
            vec![json!(["ab"])],
        ] {
            assert!(!read(&parts, PART, [None; 2], 2), "{parts:?}");
        }
    }

    #[test]
    fn another_text_under_the_same_name_is_refused() {
        let mut forged = Stream::new(Document::stream_id(Digest::of("true")));
        forged.append(None, "document.part", &Part { text: "lies" }).unwrap();
        forged
            .append(None, "seal.document", &Seal { bytes: 4, sha256: Digest::of("true") })
            .unwrap();
        assert!(Document::read(&forged).is_err());
    }
}

//! Texts stored as streams that are named by their content.

use serde::{Deserialize, Serialize};

use crate::{Digest, Stream, StreamId};

/// Small enough that a part still fits a record when every byte needs a six-byte escape.
const PART_BYTES: usize = 1 << 20;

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
            stream.append(None, "document.part", &Part { text: part }).expect("a part fits");
            rest = later;
        }
        let seal = Seal { bytes: text.len(), sha256: digest };
        stream.append(None, "seal.document", &seal).expect("the stream is still open");
        Self { text, digest, stream }
    }

    /// Reads a document back.
    ///
    /// # Errors
    /// If `stream` is not byte for byte what [`Self::new`] writes for its text.
    pub fn read(stream: &Stream) -> Result<Self, DocumentError> {
        let parts = stream.records().map_while(|record| record.decode::<Part<String>>().ok());
        let document = Self::new(parts.map(|part| part.text).collect());
        if document.stream.head() != stream.head() {
            return Err(DocumentError(stream.id().clone()));
        }
        Ok(document)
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
    fn another_text_under_the_same_name_is_refused() {
        let mut forged = Stream::new(Document::stream_id(Digest::of("true")));
        forged.append(None, "document.part", &Part { text: "lies" }).unwrap();
        forged
            .append(None, "seal.document", &Seal { bytes: 4, sha256: Digest::of("true") })
            .unwrap();
        assert!(Document::read(&forged).is_err());
    }
}

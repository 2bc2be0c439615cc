//! The hash chain, and streams held in memory.

use std::{ops::Range, sync::Arc};

use serde::Serialize;

use crate::{
    Digest, Instant, Record, RecordError, StreamId,
    json::Canonical,
    record::{Layout, MOST_LINK_BYTES, encode, link},
};

/// Where a stream stands. Its hash commits to every record so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Head {
    /// How many records the stream holds.
    pub count: u64,
    /// The hash of the last one.
    pub hash: Digest,
    /// Whether the last one is a seal.
    pub sealed: bool,
}

impl Head {
    /// The head of a stream without records.
    pub const EMPTY: Self = Self { count: 0, hash: Digest::ZERO, sealed: false };

    /// The head of a stream that ends with `record`.
    pub fn after(record: &Record<'_>) -> Self {
        Self { count: record.seq() + 1, hash: record.hash(), sealed: record.is_seal() }
    }
}

/// The first place at which a stream is not a sound chain.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("stream {stream}, record {seq}: {fault}")]
#[non_exhaustive]
pub struct ChainError {
    /// The stream.
    pub stream: StreamId,
    /// The position that could not be filled.
    pub seq: u64,
    /// What is wrong there.
    pub fault: ChainFault,
}

/// Why a record cannot come next in a stream.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChainFault {
    /// The bytes are not a record.
    #[error(transparent)]
    Malformed(#[from] RecordError),
    /// The record names this other stream.
    #[error("it belongs to the stream {0}")]
    OtherStream(String),
    /// The record names this other position.
    #[error("record {0} stands in its place, so one was dropped, repeated or moved")]
    OutOfOrder(u64),
    /// The record's `prev` is not the hash of the record before it.
    #[error("its `prev` is not the hash of the record before it, so one of the two was changed")]
    BrokenLink,
    /// The stream has already ended.
    #[error("it comes after the stream's seal")]
    AfterSeal,
}

/// Checks a stream record by record, keeping only its head.
#[derive(Debug, Clone)]
pub struct Chain {
    stream: StreamId,
    head: Head,
}

impl Chain {
    /// Starts checking `stream` after `head`; [`Head::EMPTY`] is its beginning.
    pub fn new(stream: StreamId, head: Head) -> Self {
        Self { stream, head }
    }

    /// The head after the records accepted so far.
    pub fn head(&self) -> Head {
        self.head
    }

    /// Accepts the next record's bytes.
    ///
    /// # Errors
    /// If they are not the record that comes next. The chain is then unchanged.
    pub fn push<'a>(&mut self, bytes: &'a [u8]) -> Result<Record<'a>, ChainError> {
        let (record, prev, stream) =
            Record::parse_linked(bytes).map_err(|error| self.broken(error.into()))?;
        let fault = if stream != self.stream.as_str() {
            ChainFault::OtherStream(stream.to_owned())
        } else if self.head.sealed {
            ChainFault::AfterSeal
        } else if record.seq() != self.head.count {
            ChainFault::OutOfOrder(record.seq())
        } else if prev != self.head.hash {
            ChainFault::BrokenLink
        } else {
            self.head = Head::after(&record);
            return Ok(record);
        };
        Err(self.broken(fault))
    }

    fn broken(&self, fault: ChainFault) -> ChainError {
        ChainError { stream: self.stream.clone(), seq: self.head.count, fault }
    }
}

/// A stream in memory, from its first record. Holding one means that its chain is sound.
#[derive(Debug, Clone)]
pub struct Stream {
    chain: Chain,
    /// The records' text, in pieces, as one string would be copied whole each time that it grows.
    pieces: Vec<Arc<String>>,
    records: Vec<Slot>,
}

/// A piece takes records up to this size, or one that is larger.
const PIECE_BYTES: usize = 1 << 20;

/// Where a stream holds a record.
#[derive(Debug, Clone)]
struct Slot {
    piece: u32,
    span: Range<u32>,
    layout: Layout,
}

impl Stream {
    /// A stream without records.
    pub fn new(id: StreamId) -> Self {
        Self::resume(id, Head::EMPTY)
    }

    /// A stream of only the records after `head`. Wrap a partial one before it leaves the crate.
    pub(crate) fn resume(id: StreamId, head: Head) -> Self {
        Self { chain: Chain::new(id, head), pieces: vec![Arc::default()], records: Vec::new() }
    }

    /// Makes room for a stream that is said to hold `count` records, so that it is not moved as it
    /// grows. A false count costs little.
    pub(crate) fn reserve(&mut self, count: u64) {
        const USUAL_RECORD_BYTES: usize = 800;
        Arc::make_mut(&mut self.pieces[0]).reserve(count.min(1024) as usize * USUAL_RECORD_BYTES);
        self.records.reserve(count.min(1 << 16) as usize);
    }

    /// The stream as it was at `head`, through which it must have passed.
    pub(crate) fn cut(mut self, head: Head) -> Self {
        assert_eq!(self.head_at(head.count), Some(head));
        self.records.truncate(head.count as usize);
        let (piece, end) = self.records.last().map_or((0, 0), |it| (it.piece, it.span.end));
        self.pieces.truncate(piece as usize + 1);
        Arc::make_mut(&mut self.pieces[piece as usize]).truncate(end as usize);
        self.chain.head = head;
        self
    }

    /// The stream's name.
    pub fn id(&self) -> &StreamId {
        &self.chain.stream
    }

    /// The stream's current head.
    pub fn head(&self) -> Head {
        self.chain.head
    }

    /// The stream's head after its first `count` records, if it has that many.
    pub fn head_at(&self, count: u64) -> Option<Head> {
        match count.checked_sub(1) {
            None => Some(Head::EMPTY),
            Some(last) => self.record(last).map(|record| Head::after(&record)),
        }
    }

    /// The size of all its records together.
    pub fn byte_len(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len()).sum()
    }

    /// The record at `seq`.
    pub fn record(&self, seq: u64) -> Option<Record<'_>> {
        self.records.get(usize::try_from(seq).ok()?).map(|slot| self.view(slot))
    }

    /// Its records, in order.
    pub fn records(&self) -> impl DoubleEndedIterator<Item = Record<'_>> + ExactSizeIterator {
        self.records.iter().map(|slot| self.view(slot))
    }

    /// Has `value`, which was decoded from record `seq`, share the stream's text if both are long.
    /// It then keeps up to a megabyte of that text alive.
    pub fn share(&self, seq: u64, value: &mut Canonical) {
        const LEAST_SHARED_BYTES: usize = 256;
        if self.pieces.len() > 1
            && value.as_str().len() >= LEAST_SHARED_BYTES
            && let Some(Slot { piece, span, .. }) = self.records.get(seq as usize)
        {
            value.share(&self.pieces[*piece as usize], span.start as usize..span.end as usize);
        }
    }

    /// Writes a new record and returns its `seq`. A `kind` that starts with `seal.` ends the stream.
    ///
    /// # Errors
    /// If the stream is sealed, `kind` is not of the form `namespace.name`, or `payload` has no
    /// canonical form or is too large. The stream is then unchanged.
    pub fn append<T: Serialize + ?Sized>(
        &mut self,
        at: Option<Instant>,
        kind: &str,
        payload: &T,
    ) -> Result<u64, ChainError> {
        let seq = self.head().count;
        let content = encode(at, kind, payload).map_err(|it| self.chain.broken(it.into()))?;
        self.link(content.as_bytes()).map(|_| seq)
    }

    /// Adds the record that has `content`, which is its text up to the end of the payload, and gives
    /// its whole size.
    pub(crate) fn link(&mut self, content: &[u8]) -> Result<usize, ChainError> {
        if self.head().sealed {
            return Err(self.chain.broken(ChainFault::AfterSeal));
        }
        let piece = self.piece_for(content.len() + MOST_LINK_BYTES);
        let (chain, text) = (&mut self.chain, Arc::make_mut(&mut self.pieces[piece]));
        let start = text.len();
        let layout = link(text, content, &chain.stream, chain.head);
        let layout = layout.map_err(|it| chain.broken(it.into()))?;
        let record = Record { layout, text: &text[start..] };
        chain.head = Head::after(&record);
        self.records.push(Slot::new(piece, start, record));
        Ok(text.len() - start)
    }

    /// Adds a record that was written elsewhere.
    ///
    /// # Errors
    /// As [`Chain::push`].
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), ChainError> {
        let record = self.chain.push(bytes)?;
        let piece = self.piece_for(bytes.len());
        let start = self.pieces[piece].len();
        Arc::make_mut(&mut self.pieces[piece]).push_str(record.text);
        self.records.push(Slot::new(piece, start, record));
        Ok(())
    }

    /// The piece that takes the next record, of at most `size` bytes.
    fn piece_for(&mut self, size: usize) -> usize {
        const SHORT_STREAM_BYTES: usize = 2048;
        if self.records.is_empty() {
            Arc::make_mut(&mut self.pieces[0]).reserve(SHORT_STREAM_BYTES);
        }
        if self.pieces.last().is_some_and(|it| !it.is_empty() && it.len() + size > PIECE_BYTES) {
            self.pieces.push(String::with_capacity(size.max(PIECE_BYTES)).into());
        }
        self.pieces.len() - 1
    }

    fn view(&self, Slot { piece, span, layout }: &Slot) -> Record<'_> {
        let text = &self.pieces[*piece as usize][span.start as usize..span.end as usize];
        Record { text, layout: layout.clone() }
    }
}

impl Slot {
    fn new(piece: usize, start: usize, Record { text, layout }: Record<'_>) -> Self {
        Self { piece: piece as u32, span: start as u32..(start + text.len()) as u32, layout }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Stream {
        let mut stream = Stream::new(StreamId::new("s").unwrap());
        stream.append("2031-03-03T09:00:00Z".parse().ok(), "a.b", &["é", "\n"]).unwrap();
        stream.append(None, "a.c", &7).unwrap();
        stream.append(None, "seal.done", &()).unwrap();
        stream
    }

    fn rebuild<B: AsRef<[u8]>>(records: &[B]) -> Result<Head, (u64, ChainFault)> {
        let mut copy = Stream::new(sample().id().clone());
        for record in records {
            copy.push(record.as_ref()).map_err(|error| (error.seq, error.fault))?;
        }
        Ok(copy.head())
    }

    #[test]
    fn a_record_is_the_documented_bytes_and_links_by_their_hash() {
        let stream = sample();
        let first = format!(
            r#"{{"at":"2031-03-03T09:00:00Z","kind":"a.b","payload":["é","\n"],"prev":"{}","seq":0,"stream":"s"}}"#,
            "0".repeat(64)
        );
        assert_eq!(stream.record(0).unwrap().text(), first);
        assert_eq!(stream.record(1).unwrap().prev(), Digest::of(first));
    }

    #[test]
    fn every_changed_bit_breaks_the_chain_or_moves_the_head() {
        let stream = sample();
        let sound: Vec<Vec<u8>> = stream.records().map(|record| record.text().into()).collect();
        assert_eq!(rebuild(&sound), Ok(stream.head()));
        for (record, bytes) in sound.iter().enumerate() {
            for bit in 0..bytes.len() * 8 {
                let mut damaged = sound.clone();
                damaged[record][bit / 8] ^= 1 << (bit % 8);
                match rebuild(&damaged) {
                    Ok(head) => assert!(record == 2 && head != stream.head()),
                    Err((seq, _)) => assert!(seq as usize == record || seq as usize == record + 1),
                }
            }
        }
    }

    #[test]
    fn dropped_repeated_and_late_records_are_named() {
        let stream = sample();
        let [a, b, seal] = [0, 1, 2].map(|seq| stream.record(seq).unwrap().text());
        assert_eq!(rebuild(&[a, seal]), Err((1, ChainFault::OutOfOrder(2))));
        assert_eq!(rebuild(&[a, a]), Err((1, ChainFault::OutOfOrder(0))));
        assert_eq!(rebuild(&[a, b, seal, seal]), Err((3, ChainFault::AfterSeal)));
    }

    #[test]
    fn a_stream_of_several_pieces_is_read_copied_and_cut_like_any_other() {
        let mut stream = Stream::new(StreamId::new("s").unwrap());
        let sizes = [10, PIECE_BYTES * 2, 10, PIECE_BYTES / 2, PIECE_BYTES / 2, 10];
        sizes.iter().for_each(|size| _ = stream.append(None, "a.b", &"x".repeat(*size)).unwrap());
        let texts = Vec::from_iter(stream.records().map(|it| it.text()));
        assert_eq!(rebuild(&texts), Ok(stream.head()));
        assert!(stream.records().map(|it| it.payload().len() - 2).eq(sizes));
        let record = stream.record(4).unwrap();
        let (mut shared, mut other) =
            (record.decode().unwrap(), Canonical::of(&[0; 300][..]).unwrap());
        stream.share(4, &mut shared);
        stream.share(4, &mut other);
        assert!(std::ptr::eq(shared.as_str(), record.payload()) && other.as_str().len() == 601);
        for count in 0..sizes.len() {
            let mut cut = stream.clone().cut(stream.head_at(count as u64).unwrap());
            assert_eq!(cut.byte_len(), texts[..count].concat().len());
            cut.push(texts[count].as_bytes()).unwrap();
            assert!(cut.records().map(|it| it.text()).eq(texts[..=count].iter().copied()));
        }
    }

    #[test]
    fn a_refused_append_leaves_the_stream_unchanged() {
        let mut stream = Stream::new(StreamId::new("s").unwrap());
        assert!(stream.append(None, "a.b", &1.5).is_err());
        assert!(stream.append(None, "unqualified", &1).is_err());
        assert!(stream.append(None, "a.b", &"x".repeat(crate::MAX_RECORD_BYTES)).is_err());
        assert_eq!((stream.head(), stream.byte_len()), (Head::EMPTY, 0));
    }
}

//! The tables of a ledger file. Keys and values are plain bytes, and numbers are big-endian.

use redb::TableDefinition;

use crate::{Digest, Head, Problem, ProblemCode, Record};

pub(super) type Bytes = &'static [u8];
pub(super) type Definition = TableDefinition<'static, Bytes, Bytes>;

/// [`FORMAT_KEY`] and [`ORIGIN_KEY`].
pub(super) const META: Definition = TableDefinition::new("operatebench.meta");
/// Maps a stream's name to its [`Row`].
pub(super) const STREAMS: Definition = TableDefinition::new("operatebench.streams");
/// A [`segment_key`] to records, each after its length in four bytes.
pub(super) const SEGMENTS: Definition = TableDefinition::new("operatebench.segments");
/// Maps a leaf's index to its data.
pub(super) const LEAVES: Definition = TableDefinition::new("operatebench.leaves");
/// A tree size to the note that signs it.
pub(super) const CHECKPOINTS: Definition = TableDefinition::new("operatebench.checkpoints");
/// The set of signers: raw public keys, with empty values.
pub(super) const SIGNERS: Definition = TableDefinition::new("operatebench.signers");

pub(super) const FORMAT_KEY: &[u8] = b"format";
pub(super) const FORMAT: &[u8] = b"1";
pub(super) const ORIGIN_KEY: &[u8] = b"origin";

/// With its key and redb's own bytes, a segment of this size fills a 16 KiB page.
pub(super) const SEGMENT_BYTES: usize = (16 << 10) - 64;

/// Where a stream stands and where its records lie.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Row {
    /// The index of its first leaf.
    pub number: u64,
    pub last_leaf: u64,
    /// The hash of record 0, so that a listing can check it without the chain.
    pub first: Digest,
    pub head: Head,
}

impl Row {
    pub(super) fn encode(&self) -> Vec<u8> {
        let Self { number, last_leaf, first, head } = self;
        let numbers = [*number, *last_leaf, head.count].map(u64::to_be_bytes);
        [numbers.as_flattened(), first.as_bytes(), head.hash.as_bytes(), &[head.sealed.into()]]
            .concat()
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (numbers, rest) = bytes.split_at_checked(24)?;
        let (&[number, last_leaf, count], []) = numbers.as_chunks() else { return None };
        let (&[first, hash], &[sealed @ (0 | 1)]) = rest.as_chunks() else { return None };
        let [number, last_leaf, count] = [number, last_leaf, count].map(u64::from_be_bytes);
        let head = Head { count, hash: Digest::from_bytes(hash), sealed: sealed == 1 };
        let row = Self { number, last_leaf, first: Digest::from_bytes(first), head };
        (1..=i64::MAX as u64).contains(&count).then_some(row)
    }
}

/// Streams go by number, not by name, so that new segments land at the end of the tree.
pub(super) fn segment_key(number: u64, first_seq: u64) -> [u8; 16] {
    (u128::from(number) << 64 | u128::from(first_seq)).to_be_bytes()
}

/// Packs records into segments, and hands each to `store` with its first `seq`. A stream's first
/// record and its seal stand alone, so that a listing reads little.
pub(super) fn pack<'a, E>(
    records: impl Iterator<Item = Record<'a>>,
    mut store: impl FnMut(u64, &[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut segment = Vec::with_capacity(SEGMENT_BYTES);
    let mut first_seq = 0;
    for record in records {
        let text = record.text().as_bytes();
        let full = segment.len() + 4 + text.len() > SEGMENT_BYTES;
        if !segment.is_empty() && (full || first_seq == 0 || record.is_seal()) {
            store(first_seq, &segment)?;
            segment.clear();
        }
        if segment.is_empty() {
            first_seq = record.seq();
        }
        segment.extend_from_slice(&(text.len() as u32).to_be_bytes());
        segment.extend_from_slice(text);
    }
    if segment.is_empty() { Ok(()) } else { store(first_seq, &segment) }
}

/// The records of a segment.
pub(super) fn unpack(mut segment: &[u8]) -> impl Iterator<Item = Result<&[u8], Problem>> {
    std::iter::from_fn(move || {
        let rest = Some(std::mem::take(&mut segment)).filter(|rest| !rest.is_empty())?;
        let split = rest
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u32::from_be_bytes(*length) as usize));
        let Some((record, later)) = split else { return Some(Err(unreadable("a segment"))) };
        segment = later;
        Some(Ok(record))
    })
}

pub(super) fn number(key: &[u8]) -> Option<u64> {
    key.try_into().ok().map(u64::from_be_bytes)
}

pub(super) fn unreadable(what: &str) -> Problem {
    ProblemCode::DamagedFile.because(format_args!("{what} is unreadable"))
}

//! The tables of a ledger file. Keys and values are plain bytes, and numbers are big-endian.

use redb::TableDefinition;

use crate::{Digest, Head, Problem, ProblemCode};

pub(super) type Bytes = &'static [u8];
pub(super) type Definition = TableDefinition<'static, Bytes, Bytes>;

/// [`FORMAT_KEY`] and [`ORIGIN_KEY`].
pub(super) const META: Definition = TableDefinition::new("operatebench.meta");
/// Maps a stream's name to its [`Row`].
pub(super) const STREAMS: Definition = TableDefinition::new("operatebench.streams");
/// A [`piece_key`] to a piece of a segment or, from format 1, a [`segment_key`] to a plain one.
pub(super) const SEGMENTS: Definition = TableDefinition::new("operatebench.segments");
/// Maps a leaf's index to its data.
pub(super) const LEAVES: Definition = TableDefinition::new("operatebench.leaves");
/// A tree size to the note that signs it.
pub(super) const CHECKPOINTS: Definition = TableDefinition::new("operatebench.checkpoints");
/// The set of signers: raw public keys, with empty values.
pub(super) const SIGNERS: Definition = TableDefinition::new("operatebench.signers");
/// A number of leaves to the tags of the streams that begin in the block before it.
pub(super) const INDEX: Definition = TableDefinition::new("operatebench.index");
/// Under the empty key, what the last checkpoint leaves for the next to go on from.
pub(super) const FRONTIER: Definition = TableDefinition::new("operatebench.frontier");

pub(super) const FORMAT_KEY: &[u8] = b"format";
pub(super) const FORMAT: &[u8] = b"2";
pub(super) const FIRST_FORMAT: &[u8] = b"1";
pub(super) const ORIGIN_KEY: &[u8] = b"origin";

/// What one of redb's pages holds, and what a piece takes of that beside its own bytes.
pub(super) const PAGE_ROOM: usize = 4096 - 4;
pub(super) const PIECE_OVERHEAD: usize = 18 + 8;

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
fn segment_key(number: u64, first_seq: u64) -> [u8; 16] {
    (u128::from(number) << 64 | u128::from(first_seq)).to_be_bytes()
}

pub(super) fn piece_key(number: u64, first_seq: u64, piece: u16) -> [u8; 18] {
    let mut key = [0; 18];
    key[..16].copy_from_slice(&segment_key(number, first_seq));
    key[16..].copy_from_slice(&piece.to_be_bytes());
    key
}

/// The keys of stream `number` from the segment at `first` to that at `last`.
pub(super) fn keys(number: u64, first: u64, last: u64) -> ([u8; 16], [u8; 18]) {
    (segment_key(number, first), piece_key(number, last, u16::MAX))
}

pub(super) fn number(key: &[u8]) -> Option<u64> {
    key.try_into().ok().map(u64::from_be_bytes)
}

pub(super) fn unreadable(what: &str) -> Problem {
    ProblemCode::DamagedFile.because(format_args!("{what} is unreadable"))
}

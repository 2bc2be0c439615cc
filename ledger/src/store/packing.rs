//! Compressing a stream's records into segments, and unpacking one.

use std::{
    io,
    sync::{Mutex, PoisonError},
};

use zstd::{
    bulk::{Compressor, Decompressor},
    zstd_safe::CParameter,
};

use super::layout::unreadable;
use crate::{Digest, MAX_RECORD_BYTES, Problem, Record, Stream};

const LEVEL: i32 = 3;
/// A segment takes records up to this size, or one that is larger.
const SEGMENT_BYTES: usize = 256 << 10;
/// In a longer stream the first record and the seal stand alone, so that a listing reads little.
const SHORT_STREAM_BYTES: usize = 16 << 10;
/// A segment's records are at most this many times its size, so a small file cannot fill the memory.
const MOST_GROWTH: usize = 128;
/// How a zstd frame starts that holds only padding.
const SKIPPABLE_FRAME: [u8; 4] = 0x184d_2a50_u32.to_le_bytes();

/// A compressed segment, with the `seq` of its first record.
pub(super) struct Packed {
    pub seq: u64,
    pub bytes: Vec<u8>,
}

/// Compresses the records of `stream` from `from` on.
pub(super) fn pack(stream: &Stream, from: u64) -> io::Result<Vec<Packed>> {
    let is_long = stream.byte_len() > SHORT_STREAM_BYTES;
    let mut records = (from..).map_while(|seq| stream.record(seq)).peekable();
    let (mut segments, mut plain) = (Vec::new(), Vec::new());
    plain.reserve(stream.byte_len().min(SEGMENT_BYTES));
    while let Some(first) = records.next() {
        plain.clear();
        plain.extend_from_slice(first.prev().as_bytes());
        let mut size = add(&mut plain, &first);
        while let Some(record) = records.next_if(|next| {
            size + next.text().len() <= SEGMENT_BYTES
                && !(is_long && (first.seq() == 0 || next.is_seal()))
        }) {
            size += add(&mut plain, &record);
        }
        let mut bytes = compress(&plain)?;
        if let Some(lacking) = size.div_ceil(MOST_GROWTH).checked_sub(bytes.len()) {
            bytes.extend([SKIPPABLE_FRAME, (lacking as u32).to_le_bytes()].as_flattened());
            bytes.resize(bytes.len() + lacking, 0);
        }
        segments.push(Packed { seq: first.seq(), bytes });
    }
    Ok(segments)
}

/// Adds a record without its link, which a reader works out again, and gives its whole size.
fn add(plain: &mut Vec<u8>, record: &Record<'_>) -> usize {
    let content = record.content().as_bytes();
    plain.extend_from_slice(&(content.len() as u32).to_be_bytes());
    plain.extend_from_slice(content);
    record.text().len()
}

/// A segment, ready to be read.
pub(super) enum Segment {
    /// Whole records, as format 1 stores them.
    Plain(Vec<u8>),
    /// The `prev` of its first record, and then records without their links.
    Unlinked {
        plain: Vec<u8>,
        /// What its records may take once they are whole.
        most_bytes: usize,
    },
}

impl Segment {
    pub(super) fn unpack(packed: &[u8]) -> Result<Self, Problem> {
        let most_bytes = packed.len().saturating_mul(MOST_GROWTH).min(MAX_RECORD_BYTES);
        let plain = decompress(packed, most_bytes).ok_or_else(|| unreadable("a segment"))?;
        Ok(Self::Unlinked { plain, most_bytes })
    }

    /// The `prev` of its first record.
    pub(super) fn prev(&self) -> Option<Digest> {
        match self {
            Self::Plain(_) => Some(Record::parse(self.records().next()?.ok()?).ok()?.prev()),
            Self::Unlinked { plain, .. } => plain.first_chunk().copied().map(Digest::from_bytes),
        }
    }

    /// Its records, as it holds them.
    pub(super) fn records(&self) -> impl Iterator<Item = Result<&[u8], Problem>> {
        let mut unread = match self {
            Self::Plain(records) => &records[..],
            Self::Unlinked { plain, .. } => plain.get(32..).unwrap_or_default(),
        };
        std::iter::from_fn(move || {
            let rest = Some(std::mem::take(&mut unread)).filter(|rest| !rest.is_empty())?;
            let split = rest.split_first_chunk().and_then(|(length, rest)| {
                rest.split_at_checked(u32::from_be_bytes(*length) as usize)
            });
            let Some((record, later)) = split else { return Some(Err(unreadable("a segment"))) };
            unread = later;
            Some(Ok(record))
        })
    }
}

/// `None` if it is damaged, or takes more than `most_bytes`.
pub(super) fn decompress(packed: &[u8], most_bytes: usize) -> Option<Vec<u8>> {
    static IDLE: Mutex<Vec<Decompressor<'static>>> = Mutex::new(Vec::new());
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok()??;
    let mut plain = Vec::with_capacity(usize::try_from(size).ok().filter(|it| *it <= most_bytes)?);
    borrow(&IDLE, Decompressor::new, |it| it.decompress_to_buffer(packed, &mut plain)).ok()?;
    Some(plain)
}

pub(super) fn compress(plain: &[u8]) -> io::Result<Vec<u8>> {
    static IDLE: Mutex<Vec<Compressor<'static>>> = Mutex::new(Vec::new());
    let new = || {
        let mut compressor = Compressor::new(LEVEL)?;
        compressor.set_parameter(CParameter::ChecksumFlag(true)).map(|()| compressor)
    };
    borrow(&IDLE, new, |compressor| compressor.compress(plain))
}

/// Lends `work` an idle context. One for each thread would be hundreds, at a megabyte each.
fn borrow<C, T>(
    idle: &Mutex<Vec<C>>,
    new: impl FnOnce() -> io::Result<C>,
    work: impl FnOnce(&mut C) -> io::Result<T>,
) -> io::Result<T> {
    let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
    let spare = idle().pop();
    let mut context = spare.map_or_else(new, Ok)?;
    let outcome = work(&mut context);
    idle().push(context);
    outcome
}

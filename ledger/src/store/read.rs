//! Reading the tables. Each call has a short transaction of its own, since one that lingers makes
//! a writer's file grow; records are never rewritten, so a later one still finds them.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use redb::{ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, TableError};

use super::{
    layout::{self, Bytes, Definition, Row, segment_key, unpack, unreadable},
    lock::WriterLock,
    shield::{fault, shield},
    survey,
};
use crate::{
    Ends, Head, Problem, ProblemCode, PublicKey, ReadFault, Record, Stream, StreamId,
    archive::{
        assemble::{Assembly, passes_through},
        source::{Listed, Read, Source},
    },
    inventory::{Entry, Inventory, Leaf},
    json,
};

type Handle = Arc<dyn ReadableDatabase + Send + Sync>;

pub(super) struct Store {
    /// Taken only by `drop`.
    database: Option<Handle>,
    /// What opening the file found.
    pub flaw: Option<Problem>,
    /// Set once a read was too large to pad. Shared with [`Padded`](super::padded::Padded).
    overrun: Arc<AtomicBool>,
    /// Released after the database has closed.
    pub lock: Option<WriterLock>,
}

impl Store {
    /// Checks that `database` is a ledger of our format.
    pub(super) fn new(
        database: Handle,
        flaw: Option<Problem>,
        overrun: Arc<AtomicBool>,
    ) -> Read<Self> {
        let store = Self { database: Some(database), flaw, overrun, lock: None };
        let checked = store.read(|view| {
            let meta = match view.0.open_table(layout::META) {
                Err(TableError::TableDoesNotExist(_)) => {
                    return Err(ReadFault::Foreign("it is another program's redb database"));
                }
                meta => meta.map_err(fault)?,
            };
            match meta.get(layout::FORMAT_KEY).map_err(fault)? {
                Some(format) if format.value() == layout::FORMAT => Ok(()),
                Some(format) => Err(ReadFault::Unsupported(format!(
                    "it is a ledger of format {}, and this release reads format {}",
                    format.value().escape_ascii(),
                    layout::FORMAT.escape_ascii(),
                ))),
                None => Err(unreadable("its format").into()),
            }
        });
        // What a damaged file says about its format is not to be believed either way.
        if store.flaw.is_none() {
            checked?;
        }
        Ok(store)
    }

    fn read<T>(&self, work: impl FnOnce(&View) -> Read<T>) -> Read<T> {
        let database = self.database.as_ref().expect("present until the store is dropped");
        shield(|| work(&View(database.begin_read().map_err(fault)?))).map_err(|cause| match cause {
            ReadFault::Io(_) if self.overrun.load(Ordering::Relaxed) => unreadable("a page").into(),
            cause => cause,
        })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // Closing a writable database commits once more, which may meet a damaged page.
        let _: Read<()> = shield(|| {
            self.database = None;
            Ok(())
        });
    }
}

/// The ledger at one moment.
pub(super) struct View(ReadTransaction);

impl View {
    pub(super) fn table(&self, definition: Definition) -> Read<ReadOnlyTable<Bytes, Bytes>> {
        self.0.open_table(definition).map_err(fault)
    }

    /// Visits the rows of a table from the key `from` on, for as long as `visit` says `true`.
    pub(super) fn scan(
        &self,
        definition: Definition,
        from: &[u8],
        mut visit: impl FnMut(&[u8], &[u8]) -> Read<bool>,
    ) -> Read<()> {
        for row in self.table(definition)?.range(from..).map_err(fault)? {
            let (key, value) = row.map_err(fault)?;
            if !visit(key.value(), value.value())? {
                break;
            }
        }
        Ok(())
    }

    fn row(&self, id: &StreamId) -> Read<Option<Row>> {
        find_row(&self.table(layout::STREAMS)?, id)
    }

    /// The records of stream `number` that follow `start`, which must end at `head`.
    fn assemble(&self, id: &StreamId, number: u64, start: Head, head: Head) -> Read<Stream> {
        let mut assembly = Assembly::new(id, start, head);
        let read = shield(|| {
            let segments = self.table(layout::SEGMENTS)?;
            let mut seq = match start.count {
                0 => 0,
                count => segment_with(&segments, number, count)?.0,
            };
            let (from, to) = (segment_key(number, seq), segment_key(number, u64::MAX));
            for segment in segments.range(&from[..]..=&to[..]).map_err(fault)? {
                let (key, records) = segment.map_err(fault)?;
                for (nth, record) in unpack(records.value()).enumerate() {
                    if seq >= start.count {
                        assembly.push(record?)?;
                    }
                    if nth == 0 && key.value() != segment_key(number, seq) {
                        return Err(unreadable("a segment's key").at(id, seq).into());
                    }
                    seq += 1;
                }
            }
            Ok(())
        });
        ReadFault::split(read)?.map_err(|problem| assembly.locate(problem))?;
        Ok(assembly.finish()?)
    }
}

pub(super) fn find_row(
    streams: &impl ReadableTable<Bytes, Bytes>,
    id: &StreamId,
) -> Read<Option<Row>> {
    let row = streams.get(id.as_str().as_bytes()).map_err(fault)?;
    Ok(row.map(|row| decode_row(id.as_str().as_bytes(), row.value())).transpose()?.map(|row| row.1))
}

pub(super) fn decode_row(name: &[u8], row: &[u8]) -> Result<(StreamId, Row), Problem> {
    let id = str::from_utf8(name).ok().and_then(|name| name.parse().ok());
    let id = id.ok_or_else(|| unreadable("a stream's name"))?;
    let row = Row::decode(row).ok_or_else(|| unreadable("its head").in_stream(&id))?;
    Ok((id, row))
}

pub(super) fn decode_leaf(index: &[u8], data: &[u8]) -> Result<(u64, Leaf), Problem> {
    let leaf = layout::number(index).zip(json::exactly(data));
    leaf.ok_or_else(|| ProblemCode::BadLeaf.because("a leaf is unreadable"))
}

pub(super) fn decode_signer(key: &[u8]) -> Result<PublicKey, Problem> {
    let key = key.try_into().ok().and_then(|key| PublicKey::from_bytes(key).ok());
    key.ok_or_else(|| unreadable("a signer's key"))
}

/// The first `seq` and the bytes of the last segment that starts at or before `seq`.
fn segment_with(
    segments: &ReadOnlyTable<Bytes, Bytes>,
    number: u64,
    seq: u64,
) -> Read<(u64, Vec<u8>)> {
    let (from, to) = (segment_key(number, 0), segment_key(number, seq));
    let found = segments.range(&from[..]..=&to[..]).map_err(fault)?.next_back();
    let found = found.transpose().map_err(fault)?.and_then(|(key, records)| {
        Some((layout::number(key.value().get(8..)?)?, records.value().to_vec()))
    });
    Ok(found.ok_or_else(|| unreadable("a segment"))?)
}

impl Source for Store {
    fn inventory(&self) -> Read<Arc<Inventory>> {
        self.read(|view| survey::inventory(view, self.flaw.clone())).map(Arc::new)
    }

    /// A ledger always has all its leaves, so no survey is needed to answer.
    fn is_proofs_only(&self) -> Read<bool> {
        Ok(false)
    }

    fn records(&self, entry: &Entry) -> Read<Stream> {
        let Entry { id, number, head, .. } = entry;
        let read = self.read(|view| {
            // An open stream may have grown since it was listed.
            let row = if head.sealed { None } else { view.row(id)? };
            let now = row.map(|row| row.head).filter(|now| now.count > head.count);
            let stream = view.assemble(id, *number, Head::EMPTY, now.unwrap_or(*head))?;
            passes_through(&stream, *head)?;
            Ok(stream.cut(*head))
        });
        Ok(ReadFault::split(read)?.map_err(|problem| problem.in_stream(id))?)
    }

    fn list(&self, prefix: &str) -> Read<Vec<Listed>> {
        let mut listed = Vec::new();
        self.read(|view| {
            view.scan(layout::STREAMS, prefix.as_bytes(), |name, row| {
                let matches = name.starts_with(prefix.as_bytes());
                if matches {
                    let (id, row) = decode_row(name, row)?;
                    listed.push((row.number, id, row.head));
                }
                Ok(matches)
            })
        })?;
        Ok(listed)
    }

    fn head(&self, id: &StreamId) -> Read<Option<Head>> {
        self.read(|view| Ok(view.row(id)?.map(|row| row.head)))
    }

    fn stream(&self, id: &StreamId) -> Read<Option<Stream>> {
        self.read(|view| {
            let Some(row) = view.row(id)? else { return Ok(None) };
            let stream = view.assemble(id, row.number, Head::EMPTY, row.head)?;
            let leaves = view.table(layout::LEAVES)?;
            let index = row.last_leaf.to_be_bytes();
            let data = leaves.get(&index[..]).map_err(fault)?;
            let leaf = data.and_then(|data| decode_leaf(&index, data.value()).ok());
            let leaf = leaf.map(|(_, leaf)| leaf);
            let leaf = leaf.filter(|l| l.stream == *id && l.head().sealed == row.head.sealed);
            let absent = || ProblemCode::BadLeaf.because("its leaf is not there").in_stream(id);
            passes_through(&stream, leaf.ok_or_else(absent)?.head())?;
            Ok(Some(stream))
        })
    }

    fn ends(&self, id: &StreamId) -> Read<Option<Ends>> {
        self.read(|view| {
            let Some(row) = view.row(id)? else { return Ok(None) };
            let segments = view.table(layout::SEGMENTS)?;
            let (_, opening) = segment_with(&segments, row.number, 0)?;
            let (_, closing) = segment_with(&segments, row.number, u64::MAX)?;
            let ends = [unpack(&opening).next(), unpack(&closing).last()];
            match ends.map(|record| Record::parse(record?.ok()?).ok()) {
                [Some(first), Some(last)]
                    if first.hash() == row.first && Head::after(&last) == row.head =>
                {
                    Ok(Some(Ends::new(first, last)))
                }
                // Read the whole chain, to report where the damage is.
                _ => {
                    view.assemble(id, row.number, Head::EMPTY, row.head)?;
                    Err(unreadable("its head").in_stream(id).into())
                }
            }
        })
    }

    fn shortcut(&self, id: &StreamId, after: Head) -> Option<Stream> {
        let tail = |view: &View| {
            view.row(id)?.map(|row| view.assemble(id, row.number, after, row.head)).transpose()
        };
        self.read(tail).ok().flatten()
    }

    fn leaves(&self, from: u64) -> Read<Vec<Leaf>> {
        let mut leaves = Vec::new();
        self.read(|view| {
            view.scan(layout::LEAVES, &from.to_be_bytes(), |index, data| {
                leaves.push(decode_leaf(index, data)?.1);
                Ok(true)
            })
        })?;
        Ok(leaves)
    }

    fn signers(&self) -> Read<Vec<PublicKey>> {
        let mut signers = Vec::new();
        self.read(|view| {
            view.scan(layout::SIGNERS, &[], |key, _| {
                signers.push(decode_signer(key)?);
                Ok(true)
            })
        })?;
        Ok(signers)
    }
}

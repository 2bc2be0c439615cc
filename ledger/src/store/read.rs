//! Reading the tables. Each call has a short transaction of its own, since one that lingers makes
//! a writer's file grow; records never change, so a later one still finds them.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use redb::{ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, TableError};

use super::{
    layout::{self, Bytes, Definition, Row, unreadable},
    lock::RepairLock,
    names::{self, Kinds},
    segments::Segments,
    shield::{fault, shield},
    survey,
};
use crate::{
    Checkpoint, Ends, Head, Problem, ProblemCode, PublicKey, ReadFault, Stream, StreamId,
    archive::{
        assemble::{Assembly, passes_through},
        source::{Read, Source},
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
    pub lock: Option<RepairLock>,
    pub is_first_format: bool,
    /// Whether every checksum was read. It then uses no index, and lists what it can of a damaged file.
    pub is_inspected: bool,
    kinds: OnceLock<Kinds>,
}

impl Store {
    /// Checks that `database` is a ledger of our format.
    pub(super) fn new(
        database: Handle,
        flaw: Option<Problem>,
        overrun: Arc<AtomicBool>,
    ) -> Read<Self> {
        let mut store = Self {
            database: Some(database),
            flaw,
            overrun,
            lock: None,
            is_first_format: false,
            is_inspected: false,
            kinds: OnceLock::new(),
        };
        let checked = store.read(|view| {
            let meta = match view.0.open_table(layout::META) {
                Err(TableError::TableDoesNotExist(_)) => {
                    return Err(ReadFault::Foreign("it is another program's redb database"));
                }
                meta => meta.map_err(fault)?,
            };
            match meta.get(layout::FORMAT_KEY).map_err(fault)? {
                Some(format) if format.value() == layout::FORMAT => Ok(false),
                Some(format) if format.value() == layout::FIRST_FORMAT => Ok(true),
                Some(format) => Err(ReadFault::Unsupported(format!(
                    "it is a ledger of format {}, and this release reads formats up to {}",
                    format.value().escape_ascii(),
                    layout::FORMAT.escape_ascii(),
                ))),
                None => Err(unreadable("its format").into()),
            }
        });
        // What a damaged file says about its format is not to be believed either way.
        if store.flaw.is_none() {
            store.is_first_format = checked?;
        }
        Ok(store)
    }

    pub(super) fn read<T>(&self, work: impl FnOnce(&View) -> Read<T>) -> Read<T> {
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
pub(super) struct View(pub ReadTransaction);

impl View {
    pub(super) fn table(&self, definition: Definition) -> Read<ReadOnlyTable<Bytes, Bytes>> {
        self.0.open_table(definition).map_err(fault)
    }

    /// Opens each table. Where a writer meets a damaged one, redb panics twice, which is fatal.
    pub(super) fn open_tables(&self) -> Read<()> {
        use layout::{CHECKPOINTS, FRONTIER, INDEX, LEAVES, SEGMENTS, SIGNERS, STREAMS};
        for optional in [FRONTIER, INDEX] {
            _ = self.table(optional);
        }
        let needed = [CHECKPOINTS, LEAVES, SEGMENTS, SIGNERS, STREAMS];
        needed.into_iter().try_for_each(|table| self.table(table).map(drop))
    }

    pub(super) fn get(&self, definition: Definition, key: &[u8]) -> Read<Option<Vec<u8>>> {
        Ok(self.table(definition)?.get(key).map_err(fault)?.map(|value| value.value().into()))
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

    pub(super) fn segments(&self, number: u64) -> Read<Segments> {
        Ok(Segments { table: self.table(layout::SEGMENTS)?, number })
    }

    pub(super) fn row(&self, id: &StreamId) -> Read<Option<Row>> {
        find_row(&self.table(layout::STREAMS)?, id)
    }

    /// The records of stream `number` that follow `start`, which must end at `head`.
    fn assemble(&self, id: &StreamId, number: u64, start: Head, head: Head) -> Read<Stream> {
        let mut assembly = Assembly::new(id, start, head);
        let read = shield(|| self.segments(number)?.feed(&mut assembly));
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

pub(super) fn decode_checkpoint(size: &[u8], note: &[u8]) -> Result<Checkpoint, Problem> {
    let note = str::from_utf8(note).ok().and_then(|note| note.parse::<Checkpoint>().ok());
    let note = note.filter(|note| Some(note.size()) == layout::number(size));
    note.ok_or_else(|| unreadable("a checkpoint"))
}

pub(super) fn decode_signer(key: &[u8]) -> Result<PublicKey, Problem> {
    let key = key.try_into().ok().and_then(|key| PublicKey::from_bytes(key).ok());
    key.ok_or_else(|| unreadable("a signer's key"))
}

impl Source for Arc<Store> {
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

    fn list(&self, prefix: &str, visit: &mut dyn FnMut(u64, StreamId, Head)) -> Read<()> {
        if names::is_broad(prefix) && !self.is_inspected && self.kinds.get().is_none() {
            _ = self.kinds.set(self.read(Kinds::of)?);
        }
        let (kinds, mut found) = (self.kinds.get().filter(|_| names::is_broad(prefix)), 0);
        self.read(|view| {
            view.scan(layout::STREAMS, prefix.as_bytes(), |name, row| {
                let matches = name.starts_with(prefix.as_bytes());
                if matches {
                    let (id, row) = decode_row(name, row)?;
                    visit(row.number, id, row.head);
                    found += 1;
                }
                Ok(matches)
            })
        })?;
        Ok(kinds.map_or(Ok(()), |kinds| kinds.check(prefix, found))?)
    }

    /// Where the table of streams is not held to the leaves, either may be all that names a stream.
    fn listed(&self, prefix: &str, visit: &mut dyn FnMut(StreamId)) -> Read<()> {
        if self.is_inspected || !names::is_broad(prefix) {
            self.leaves(0, &mut |leaf| {
                if leaf.stream.as_str().starts_with(prefix) {
                    visit(leaf.stream);
                }
            })?;
        }
        self.list(prefix, &mut |_, id, _| visit(id))
    }

    fn head(&self, id: &StreamId) -> Read<Option<Head>> {
        self.read(|view| Ok(view.row(id)?.map(|row| row.head)))
    }

    fn heads_of(&self, ids: &[StreamId]) -> Read<Vec<Option<Head>>> {
        self.read(|view| {
            let streams = view.table(layout::STREAMS)?;
            ids.iter().map(|id| Ok(find_row(&streams, id)?.map(|row| row.head))).collect()
        })
    }

    /// In a ledger that would be damage, which a verification and a snapshot report.
    fn absent(&self) -> Read<Vec<StreamId>> {
        Ok(Vec::new())
    }

    fn index(&self, visit: &mut dyn FnMut(&[u8])) -> Read<()> {
        if self.is_inspected { Ok(()) } else { self.read(|view| view.index(visit)) }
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
            let segments = view.segments(row.number)?;
            let read = || -> Read<_> {
                let last = segments.start_of(u64::MAX)?;
                let closing = (last > 0).then(|| segments.part(id, last));
                Ok((segments.part(id, 0)?, closing.transpose()?))
            };
            let parts = ReadFault::split(read())?.ok();
            let ends = parts.as_ref().and_then(|(opening, closing)| {
                opening.record(0).zip(closing.as_ref().unwrap_or(opening).records().next_back())
            });
            match ends {
                Some((first, last))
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

    fn leaves(&self, from: u64, visit: &mut dyn FnMut(Leaf)) -> Read<()> {
        self.read(|view| {
            view.scan(layout::LEAVES, &from.to_be_bytes(), |index, data| {
                visit(decode_leaf(index, data)?.1);
                Ok(true)
            })
        })
    }

    /// A damaged one is left out, and is for a verification to report.
    fn checkpoints(&self) -> Read<Vec<Checkpoint>> {
        let mut checkpoints = Vec::new();
        _ = ReadFault::split(self.read(|view| {
            view.scan(layout::CHECKPOINTS, &[], |size, note| {
                checkpoints.extend(decode_checkpoint(size, note).ok());
                Ok(true)
            })
        }))?;
        Ok(checkpoints)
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

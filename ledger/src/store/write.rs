//! One write transaction: segments, heads and leaves move together or not at all.

use redb::{ReadableTable, Table, WriteTransaction};

use super::{
    layout::{self, Bytes, Definition, Row, segment_key, unreadable},
    read::find_row,
    shield::fault,
};
use crate::{
    Checkpoint, Head, PublicKey, Stream, StreamId, archive::source::Read, inventory::Leaf,
};

pub(super) struct Batch<'t> {
    transaction: &'t WriteTransaction,
    streams: Table<'t, Bytes, Bytes>,
    segments: Table<'t, Bytes, Bytes>,
    leaves: Table<'t, Bytes, Bytes>,
    next_leaf: u64,
    /// Whether there is anything to commit.
    pub changed: bool,
}

impl<'t> Batch<'t> {
    pub(super) fn new(transaction: &'t WriteTransaction) -> Read<Self> {
        let open = |definition| transaction.open_table(definition).map_err(fault);
        let leaves = open(layout::LEAVES)?;
        let next_leaf = match leaves.last().map_err(fault)? {
            None => 0,
            Some((index, _)) => layout::number(index.value())
                .and_then(|last| last.checked_add(1))
                .ok_or_else(|| unreadable("a leaf"))?,
        };
        let (streams, segments) = (open(layout::STREAMS)?, open(layout::SEGMENTS)?);
        Ok(Self { transaction, streams, segments, leaves, next_leaf, changed: false })
    }

    pub(super) fn row(&self, id: &StreamId) -> Read<Option<Row>> {
        find_row(&self.streams, id)
    }

    /// Stores the records of `stream` beyond `stored`, which the caller knows to be its beginning.
    pub(super) fn extend(&mut self, stream: &Stream, stored: Option<Row>) -> Read<()> {
        let Some(first) = stream.record(0) else { return Ok(()) };
        let number = self.next_leaf;
        let first = first.hash();
        let row = stored.unwrap_or(Row { number, last_leaf: number, first, head: Head::EMPTY });
        layout::pack(stream.records().skip(row.head.count as usize), |seq, segment| {
            self.segments.insert(&segment_key(row.number, seq)[..], segment).map(drop)
        })
        .map_err(fault)?;
        let row = Row { head: stream.head(), ..row };
        if stored.is_none() || row.head.sealed {
            return self.add_leaf(stream.id(), row);
        }
        self.put_row(stream.id(), row)
    }

    /// Adds a leaf for where `row` says that the stream stands.
    pub(super) fn add_leaf(&mut self, id: &StreamId, row: Row) -> Read<()> {
        let index = self.next_leaf;
        let data = Leaf::new(id, row.head).data();
        self.leaves.insert(&index.to_be_bytes()[..], data.as_bytes()).map_err(fault)?;
        self.next_leaf += 1;
        self.put_row(id, Row { last_leaf: index, ..row })
    }

    pub(super) fn add_signer(&mut self, key: &PublicKey) -> Read<()> {
        self.put(layout::SIGNERS, key.as_bytes(), &[])
    }

    pub(super) fn put_checkpoint(&mut self, checkpoint: &Checkpoint) -> Read<()> {
        let note = checkpoint.to_string();
        self.put(layout::CHECKPOINTS, &checkpoint.size().to_be_bytes(), note.as_bytes())
    }

    fn put_row(&mut self, id: &StreamId, row: Row) -> Read<()> {
        self.changed = true;
        self.streams.insert(id.as_str().as_bytes(), &row.encode()[..]).map(drop).map_err(fault)
    }

    fn put(&mut self, definition: Definition, key: &[u8], value: &[u8]) -> Read<()> {
        let mut table = self.transaction.open_table(definition).map_err(fault)?;
        let before = table.insert(key, value).map_err(fault)?;
        self.changed |= before.is_none_or(|before| before.value() != value);
        Ok(())
    }
}

/// Makes an empty database an empty ledger.
pub(super) fn initialise(database: &redb::Database) -> Read<()> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(std::io::Error::other)?;
    let origin = format!("operatebench/{:032x}", u128::from_be_bytes(random));
    let transaction = database.begin_write().map_err(fault)?;
    for table in [layout::CHECKPOINTS, layout::SIGNERS] {
        transaction.open_table(table).map_err(fault)?;
    }
    let mut batch = Batch::new(&transaction)?;
    batch.put(layout::META, layout::FORMAT_KEY, layout::FORMAT)?;
    batch.put(layout::META, layout::ORIGIN_KEY, origin.as_bytes())?;
    drop(batch);
    transaction.commit().map_err(fault)
}

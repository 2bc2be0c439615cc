//! Storing the same streams durably, `batch` to a commit, in a ledger and in SQLite.

use std::path::Path;

use operatebench::ledger::{Append, Ledger, Stream};
use rusqlite::Connection;

use crate::Result;

pub fn to_ledger(path: &Path, streams: &[Stream], batch: usize) -> Result {
    let ledger = Ledger::open(path)?;
    for streams in streams.chunks(batch) {
        ledger.commit(&streams.iter().map(Append::whole).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// A row for each record. Its key is an integer that only grows, which is SQLite's best case.
pub fn to_sqlite(path: &Path, streams: &[Stream], batch: usize) -> Result {
    let mut database = Connection::open(path)?;
    database.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         CREATE TABLE streams (number INTEGER PRIMARY KEY, name TEXT UNIQUE, head BLOB);
         CREATE TABLE records (position INTEGER PRIMARY KEY, bytes BLOB);",
    )?;
    for streams in streams.chunks(batch) {
        let transaction = database.transaction()?;
        let mut add_stream = transaction.prepare("INSERT INTO streams VALUES (NULL, ?, ?)")?;
        let mut add_record = transaction.prepare("INSERT INTO records VALUES (?, ?)")?;
        for stream in streams {
            let number =
                add_stream.insert((stream.id().as_str(), stream.head().hash.as_bytes()))?;
            for (record, seq) in stream.records().zip(0..) {
                add_record.execute((number << 32 | seq, record.text().as_bytes()))?;
            }
        }
        drop((add_stream, add_record));
        transaction.commit()?;
    }
    database.close().map_err(|(_, error)| error.into())
}

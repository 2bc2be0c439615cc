//! The ledger file: a redb database that any number of processes append to and read.

mod allocator;
mod commit;
mod custody;
mod error;
#[cfg(test)]
mod faults;
mod header;
mod import;
mod index;
mod layout;
mod lock;
mod names;
mod open;
mod overlay;
mod packing;
mod padded;
mod read;
mod segments;
mod shield;
mod sign;
mod survey;
mod write;

use std::{
    fmt,
    fs::File,
    io,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

pub use commit::Append;
use commit::Queue;
use custody::Custody;
use error::Failure;
pub use error::WriteError;
pub use import::Imported;
pub use lock::Claim;
use lock::{Claims, RepairLock};
pub(crate) use open::open_to_read;
use open::{builder, open_clean, open_crashed};
use read::{Store, View};
use redb::{ConcurrencyMode, Database, StorageBackend, backends::FileBackend};
pub use shield::panic_is_damage;
use shield::{fault, shield};
use write::Batch;

use crate::{
    Archive, StreamId,
    archive::{Inspection, Sniffed, sniff, source::Read},
    file::{self, Draft, FileError, Mode},
};

/// A ledger file, open for writing. Threads may share it, and other processes may write to the
/// file meanwhile.
///
/// ```
/// use operatebench_ledger::{Append, Ledger, Stream};
///
/// # let folder = tempfile::tempdir()?;
/// let ledger = Ledger::open(folder.path().join("shop.redb"))?;
/// let mut orders = Stream::new("orders".parse()?);
/// orders.append(None, "order.placed", "tea")?;
/// ledger.commit(&[Append::whole(&orders)])?;
///
/// let stored = orders.head();
/// orders.append(None, "order.placed", "milk")?;
/// ledger.commit(&[Append::after(&orders, stored)])?;
///
/// let news = ledger.archive().tail(orders.id(), stored)?.expect("it was committed");
/// assert_eq!(news.records().map(|record| record.payload()).collect::<String>(), r#""milk""#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Ledger {
    // Dropped first, so that the archive's share is the one that closes the file.
    database: Arc<Database>,
    store: Arc<Store>,
    archive: Archive,
    health: Mutex<Health>,
    queue: Queue,
    claims: Arc<Claims>,
    /// Whether [`Self::open_checked`] opened it.
    is_checked: bool,
}

struct Health {
    custody: Option<Custody>,
    /// Then its next commit makes it one of the current format.
    is_first_format: bool,
    /// How the disk first failed. redb then refuses all work, and no longer says why.
    failure: Option<(io::ErrorKind, String)>,
}

impl Ledger {
    /// Opens the ledger at `path`, repairing it after a crash, or creates it and its folders.
    ///
    /// # Errors
    /// If `path` is a symbolic link, any file but a ledger, or one too damaged to write to safely,
    /// which is left as it is, or if another process keeps writers out.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, WriteError> {
        let path = path.as_ref();
        Self::open_with(path, Inspection::Quick).map_err(|failure| failure.of(path))
    }

    /// Like [`Self::open`], but first checks every checksum.
    ///
    /// # Errors
    /// As [`Self::open`], or if the file is damaged.
    pub fn open_checked(path: impl AsRef<Path>) -> Result<Self, WriteError> {
        let path = path.as_ref();
        Self::open_with(path, Inspection::Thorough).map_err(|failure| failure.of(path))
    }

    fn open_with(path: &Path, inspection: Inspection) -> Result<Self, Failure> {
        if !file::is_regular_file(path)? {
            create(path)?;
        }
        if !matches!(sniff(path)?, Sniffed::Ledger) {
            return Err(Failure::Ready(WriteError::Bundle(path.into())));
        }
        let lock = RepairLock::new(writable(path)?);
        if !lock.write()? {
            return Err(Failure::Ready(WriteError::Busy { path: path.into() }));
        }
        // A writable open changes bytes, so first see that the file is ours.
        let (mut probe, advanced) = match open_clean(path, inspection)? {
            Some(clean) => (clean, None),
            None => open_crashed(path, inspection)?,
        };
        if let Some(flaw) = probe.flaw.take() {
            return Err(flaw.into());
        }
        probe.read(View::open_tables)?;
        drop(probe);
        if let Some(flaw) = allocator::flaw(path)? {
            return Err(flaw.into());
        }
        let file = writable(path)?;
        if advanced.is_some() {
            // A commit's pages must be on the disk before a header names it.
            file.sync_data()?;
        }
        let disk = FileBackend::new(file);
        advanced.map_or(Ok(()), |header| header.write(&disk))?;
        let watch = |store: &Store| Custody::take(path, store).map(Some);
        let ledger = Self::over(path, disk, watch)?;
        Ok(Self { is_checked: inspection == Inspection::Thorough, ..ledger })
    }

    fn over(
        path: &Path,
        disk: impl StorageBackend,
        watch: impl FnOnce(&Store) -> Read<Option<Custody>>,
    ) -> Result<Self, Failure> {
        let open = || builder(ConcurrencyMode::MultiWriter).create_with_backend(disk);
        let database = Arc::new(shield(|| open().map_err(fault))?);
        let store = Arc::new(Store::new(database.clone(), None, Arc::default())?);
        let is_first_format = store.is_first_format;
        let health = Health { custody: watch(&store)?, is_first_format, failure: None }.into();
        let archive =
            Archive { path: path.into(), source: Box::new(store.clone()), unclean: false };
        let claims = Claims::new(writable(path)?);
        Ok(Self {
            database,
            store,
            archive,
            health,
            queue: Queue::default(),
            claims,
            is_checked: false,
        })
    }

    /// Reads the ledger, as its latest commit left it.
    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    /// Claims `name`, such as that of a stream which is about to be written, unless another
    /// `Ledger` on this file has. Claims bind only those who ask for them.
    ///
    /// # Errors
    /// If the file cannot be locked.
    pub fn claim(&self, name: &StreamId) -> Result<Option<Claim>, WriteError> {
        self.claims.take(name).map_err(|cause| Failure::from(cause).of(self.archive.path()))
    }

    /// As [`Self::claim`], but waits until `name` is free.
    ///
    /// # Errors
    /// If the file cannot be locked.
    pub fn wait_for(&self, name: &StreamId) -> Result<Claim, WriteError> {
        loop {
            match self.claim(name)? {
                Some(claim) => return Ok(claim),
                None => thread::sleep(Duration::from_millis(20)),
            }
        }
    }

    /// Commits what `work` writes, unless it fails. No other commit can come between, so `work` may
    /// read its starting state from the archive.
    fn transact<T>(
        &self,
        work: impl FnOnce(&mut Batch<'_>) -> Result<T, Failure>,
    ) -> Result<T, WriteError> {
        let path = self.archive.path();
        let Health { custody, is_first_format, failure } =
            &mut *self.health.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((kind, cause)) = failure.clone() {
            return Err(WriteError::Disk { path: path.into(), cause: io::Error::new(kind, cause) });
        }
        if !custody.as_mut().is_none_or(Custody::is_untouched) {
            return Err(WriteError::Gone(path.into()));
        }
        let result = shield(|| {
            let transaction = self.database.begin_write().map_err(fault)?;
            let mut batch = Batch::new(&transaction)?;
            let result = work(&mut batch)?;
            if batch.changed && *is_first_format {
                batch.set_format()?;
            }
            let (changed, last_leaf) = (batch.changed, batch.last_leaf.take());
            drop(batch);
            if changed {
                transaction.commit().map_err(fault)?;
                *is_first_format = false;
            }
            if let Some(custody) = custody.as_mut().filter(|_| last_leaf.is_some()) {
                custody.last_leaf = last_leaf;
            }
            Ok(result)
        })
        .map_err(|failure: Failure| failure.of(path));
        if let Err(WriteError::Disk { cause, .. }) = &result {
            *failure = Some((cause.kind(), cause.to_string()));
        }
        if !custody.as_mut().is_none_or(Custody::keeps) {
            return Err(WriteError::Gone(path.into()));
        }
        result
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").field("path", &self.archive.path()).finish_non_exhaustive()
    }
}

fn writable(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

/// Makes an empty ledger appear at `path` in one step, unless another process is quicker.
fn create(path: &Path) -> Result<(), Failure> {
    let publish = || -> Result<(), Failure> {
        let draft = Draft::create(path, Mode::New)?;
        let disk = FileBackend::new(draft.file().try_clone()?);
        let database = builder(ConcurrencyMode::MultiWriter).create_with_backend(disk);
        let database = database.map_err(fault)?;
        write::initialise(&database)?;
        database.close().map_err(fault)?;
        Ok(draft.finish()?)
    };
    match publish() {
        Err(Failure::Ready(WriteError::File(FileError::Exists(_)))) => Ok(()),
        outcome => outcome,
    }
}

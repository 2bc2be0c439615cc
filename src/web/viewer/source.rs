//! Opening the served file for one request.

use std::{
    fs::File,
    io::Read,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

use crate::ledger::{Archive, ReadError};

/// A file's length, and when it last changed.
pub(super) type Stamp = (u64, SystemTime);

pub(super) struct Source {
    path: PathBuf,
    bundle: Mutex<Option<(Stamp, Arc<Archive>)>>,
}

impl Source {
    pub fn new(path: PathBuf) -> Self {
        Self { path, bundle: Mutex::default() }
    }

    /// A ledger is opened anew each time, as one that crashed keeps writers out while it is open.
    /// A bundle is kept until it changes, as opening one reads all of it.
    pub fn open(&self) -> Result<Arc<Archive>, ReadError> {
        let Some(stamp) = self.stamp_of_bundle() else {
            return Archive::open(&self.path).map(Arc::new);
        };
        let mut kept = self.bundle.lock().unwrap_or_else(PoisonError::into_inner);
        match &*kept {
            Some((known, archive)) if *known == stamp => Ok(archive.clone()),
            _ => Ok(kept.insert((stamp, Archive::open(&self.path)?.into())).1.clone()),
        }
    }

    pub fn stamp_of_bundle(&self) -> Option<Stamp> {
        let (mut file, mut start) = (File::open(&self.path).ok()?, [0; 4]);
        file.read_exact(&mut start).ok().filter(|()| &start != b"redb")?;
        let metadata = file.metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    }
}

//! The documents that trials are graded by.

use std::{
    any::Any,
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use operatebench_ledger::{Archive, Digest, Document};

use crate::GradeError;

/// Enough for the runs that are read at one time, and a bound for a ledger of thousands.
const KEPT: usize = 16;

type Kept = Result<Arc<dyn Any + Send + Sync>, GradeError>;

/// The documents of a ledger or bundle, and what tracks have made of them. Threads may share it.
pub struct Shelf<'a> {
    archive: &'a Archive,
    unstored: Option<Document>,
    kept: Mutex<HashMap<Digest, Kept>>,
}

impl<'a> Shelf<'a> {
    /// The documents of `archive`.
    pub fn new(archive: &'a Archive) -> Self {
        Self { archive, unstored: None, kept: Mutex::default() }
    }

    /// Adds a document that is not stored yet.
    #[must_use]
    pub fn with(self, document: Document) -> Self {
        Self { unstored: Some(document), ..self }
    }

    /// Whether the document with this digest was added by [`Self::with`].
    pub(crate) fn is_new(&self, digest: Digest) -> bool {
        self.unstored.as_ref().is_some_and(|it| it.digest() == digest)
    }

    /// The document with this digest; messages call it `what`.
    ///
    /// # Errors
    /// If it is absent or damaged.
    pub fn document(&self, what: &str, digest: Digest) -> Result<Document, GradeError> {
        if let Some(document) = self.unstored.as_ref().filter(|it| it.digest() == digest) {
            return Ok(document.clone());
        }
        let stored = self.archive.document(digest);
        stored.map_err(|error| GradeError::Unreadable(error.to_string()))?.ok_or_else(|| {
            let name = Document::stream_id(digest);
            GradeError::Misfit(format!("the file does not hold its {what}, {name}"))
        })
    }

    /// What `make` gives for the documents with these digests. The trials of a run thus share one
    /// reading of its suite, and one refusal.
    ///
    /// # Errors
    /// As `make`.
    pub fn made<T: Any + Send + Sync>(
        &self,
        digests: &[Digest],
        make: impl FnOnce() -> Result<T, GradeError>,
    ) -> Result<Arc<T>, GradeError> {
        let parts = digests.iter().map(|digest| &digest.as_bytes()[..]);
        let key = Digest::of_parts(parts.chain([std::any::type_name::<T>().as_bytes()]));
        let kept = || self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = kept().get(&key).cloned();
        if let Some(made) = earlier.transpose()?.and_then(|it| it.downcast().ok()) {
            return Ok(made);
        }
        let (made, mut kept) = (make().map(Arc::new), kept());
        if kept.len() == KEPT {
            kept.clear();
        }
        kept.insert(key, made.clone().map(|made| made as _));
        made
    }
}

//! Reading a ledger or a bundle, without ever changing it.

pub(crate) mod assemble;
mod error;
mod index;
mod snapshot;
pub(crate) mod source;
mod views;

use std::{
    fmt,
    fs::File,
    io::Read as _,
    path::{Path, PathBuf},
};

pub use error::{ReadError, ReadFault};
use source::{Memory, Read, Source};
pub use views::{Ends, Tail};

use crate::{
    Checkpoint, Digest, Document, Head, ProblemCode, PublicKey, Stream, StreamId,
    bundle::{self, Bundle},
    inventory::Leaf,
    verify::attest::Log,
};

/// How every redb file starts.
const REDB_MAGIC: &[u8] = b"redb\x1a\n\xa9\r\n";
/// How gzip, zip, Zstandard and xz files start.
const COMPRESSED: [&[u8]; 4] = [b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"];

/// How much of a file is checked when it is opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inspection {
    /// Little, and any damage that shows is an error.
    Quick,
    /// Every checksum, and damage is kept for the inventory.
    Thorough,
}

/// What a file's first bytes say that it is.
pub(crate) enum Sniffed {
    Ledger,
    /// A bundle, with the bytes that sniffing has already read from its file.
    Bundle(File, Vec<u8>),
    #[cfg(feature = "store")]
    Packed(bundle::PackedBundle),
}

pub(crate) fn sniff(path: &Path) -> Read<Sniffed> {
    if path.is_dir() {
        return Err(ReadFault::Foreign("it is a folder"));
    }
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    file.by_ref().take(1024).read_to_end(&mut start)?;
    #[cfg(feature = "store")]
    if let Some(packing) = bundle::Packing::of_start(&start) {
        return bundle::PackedBundle::sniff(packing, file, start).map(Sniffed::Packed);
    }
    if start.starts_with(REDB_MAGIC) {
        Ok(Sniffed::Ledger)
    } else if bundle::is_start(&start) {
        Ok(Sniffed::Bundle(file, start))
    } else if start.is_empty() {
        Err(ReadFault::Foreign("it is empty"))
    } else if COMPRESSED.iter().any(|magic| start.starts_with(magic)) {
        Err(ReadFault::Foreign("it is compressed; unpack it first"))
    } else if bundle::is_mentioned(&start) {
        Err(ReadFault::Foreign("it does not start with its header as written; was it reformatted?"))
    } else {
        Err(ReadFault::Foreign(
            "it does not start as either does, unless its first bytes are damaged",
        ))
    }
}

/// A ledger or a bundle, open for reading. It can be shared between threads.
///
/// Each call sees a ledger as it stands then, also while another process writes to it. A ledger
/// whose writer crashed is repaired in memory only, and writers are kept out until the archive is
/// dropped, so a long-lived program should open one for each piece of work.
///
/// Every method fails with a [`ReadError`], whose [`damage`](ReadError::damage) tells a changed
/// file from an unreadable one.
pub struct Archive {
    pub(crate) path: PathBuf,
    pub(crate) source: Box<dyn Source>,
    pub(crate) unclean: bool,
}

impl Archive {
    /// Opens a ledger or a bundle. Streams are checked as they are read.
    ///
    /// # Errors
    /// If it is missing, of another kind, or damaged outside its records.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let path = path.as_ref();
        Self::open_with(path, Inspection::Quick).map_err(|cause| cause.of(path))
    }

    /// Opens a file to [`verify`](Self::verify) or salvage it. A ledger's checksums are all read,
    /// and what is damaged is left for `verify` to report.
    ///
    /// # Errors
    /// If it is missing, of another kind, or too damaged to list anything.
    pub fn inspect(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let path = path.as_ref();
        Self::open_with(path, Inspection::Thorough).map_err(|cause| cause.of(path))
    }

    /// Has its messages call it `name`, as for a temporary copy of what a pipe gave.
    #[must_use]
    pub fn with_name(self, name: impl Into<PathBuf>) -> Self {
        Self { path: name.into(), ..self }
    }

    /// Streams that were never stored, with the keys of their signers: to
    /// [`export`](Self::export) them without a ledger, say. Repeats are dropped.
    ///
    /// # Errors
    /// If two different streams have one name.
    pub fn in_memory(
        streams: impl IntoIterator<Item = Stream>,
        signers: &[PublicKey],
    ) -> Result<Self, ReadError> {
        let path = Path::new("the set of streams");
        let source = Memory::new(streams.into_iter(), signers);
        Self::over(path, source, Inspection::Quick).map_err(|cause| cause.of(path))
    }

    fn open_with(path: &Path, inspection: Inspection) -> Read<Self> {
        match sniff(path)? {
            Sniffed::Bundle(file, start) => {
                Self::over(path, Bundle::read(file, &start, None)?, inspection)
            }
            #[cfg(feature = "store")]
            Sniffed::Packed(packed) => Self::over(path, packed.read()?, inspection),
            #[cfg(feature = "store")]
            Sniffed::Ledger => crate::store::open_to_read(path, inspection),
            #[cfg(not(feature = "store"))]
            Sniffed::Ledger => Err(ReadFault::Unsupported(
                "it is a ledger, and without the `store` feature only bundles are read".into(),
            )),
        }
    }

    fn over(path: &Path, source: impl Source + 'static, inspection: Inspection) -> Read<Self> {
        match source.inventory()?.flaws.first() {
            Some(flaw) if inspection == Inspection::Quick => Err(flaw.clone().into()),
            _ => Ok(Self { path: path.into(), source: Box::new(source), unclean: false }),
        }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file is a ledger that its last writer did not close, or a copy of a busy one.
    pub fn is_unclean(&self) -> bool {
        self.unclean
    }

    /// The streams whose names start with `prefix`, by name.
    pub fn heads(&self, prefix: &str) -> Result<Vec<(StreamId, Head)>, ReadError> {
        let mut heads = Vec::new();
        self.visit_streams(prefix, |_, id, head| heads.push((id, head)))?;
        heads.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(heads)
    }

    /// The streams whose names start with `prefix`, in the order of their first commits.
    pub fn heads_in_order(&self, prefix: &str) -> Result<Vec<(StreamId, Head)>, ReadError> {
        let mut listed = Vec::new();
        self.visit_streams(prefix, |number, id, head| listed.push((number, id, head)))?;
        listed.sort_by_key(|(number, ..)| *number);
        Ok(listed.into_iter().map(|(_, id, head)| (id, head)).collect())
    }

    /// Visits the streams whose names start with `prefix`, in no set order, and keeps none. Each
    /// comes with a number that grows in the order of first commits.
    pub fn visit_streams(
        &self,
        prefix: &str,
        mut visit: impl FnMut(u64, StreamId, Head),
    ) -> Result<(), ReadError> {
        self.named(self.source.list(prefix, &mut visit))
    }

    /// Where a stream stands, if the file has it. No record is read.
    pub fn head(&self, id: &StreamId) -> Result<Option<Head>, ReadError> {
        self.named(self.source.head(id))
    }

    /// As [`Self::head`] for each of `ids`, and far quicker for many.
    pub fn heads_of(
        &self,
        mut ids: impl Iterator<Item = StreamId>,
    ) -> impl Iterator<Item = Result<Option<Head>, ReadError>> {
        let batches = std::iter::from_fn(move || {
            let batch = Vec::from_iter(ids.by_ref().take(1024));
            (!batch.is_empty()).then(|| match self.named(self.source.heads_of(&batch)) {
                Ok(heads) => Vec::from_iter(heads.into_iter().map(Ok)),
                Err(error) => vec![Err(error)],
            })
        });
        batches.flatten()
    }

    /// The streams that the file's leaves list and that it does not carry, as in a bundle of a part.
    pub fn absent(&self) -> Result<Vec<StreamId>, ReadError> {
        self.named(self.source.absent())
    }

    /// Fails if what lists the streams is damaged, so that one which is not found may be lost.
    pub fn check_listing(&self) -> Result<(), ReadError> {
        let flaw = self.named(self.source.inventory())?.flaws.first().cloned();
        flaw.map_or(Ok(()), |flaw| Err(ReadFault::from(flaw).of(&self.path)))
    }

    /// A whole stream, checked as a chain and against its recorded head and latest leaf.
    pub fn stream(&self, id: &StreamId) -> Result<Option<Stream>, ReadError> {
        self.named(self.source.stream(id))
    }

    /// A stream's first and last record, for listings. A ledger reads nothing between them.
    pub fn ends(&self, id: &StreamId) -> Result<Option<Ends>, ReadError> {
        self.named(self.source.ends(id))
    }

    /// The records that follow `after`, for a reader that has come so far; [`Head::EMPTY`] gives
    /// them all. If the stream never stood there, the cause is [`ReadFault::Diverged`].
    pub fn tail(&self, id: &StreamId, after: Head) -> Result<Option<Tail>, ReadError> {
        if let Some(stream) = self.source.shortcut(id, after) {
            return Ok(Some(Tail { stream, skipped: 0 }));
        }
        match self.stream(id)? {
            None => Ok(None),
            Some(stream) if stream.head_at(after.count) == Some(after) => {
                Ok(Some(Tail { stream, skipped: after.count as usize }))
            }
            Some(_) => Err(ReadFault::Diverged(id.clone()).of(&self.path)),
        }
    }

    /// The Merkle log from its leaf number `from` on: each stream as it was first committed, as
    /// a checkpoint found it, and as it was sealed. A projection over many streams keeps the
    /// number of leaves that it has seen, and asks for the rest.
    ///
    /// A bundle of a part lists streams here that it does not carry.
    pub fn leaves(&self, from: u64) -> Result<Vec<(StreamId, Head)>, ReadError> {
        let mut leaves = Vec::new();
        let mut add = |leaf: Leaf| leaves.push((leaf.stream.clone(), leaf.head()));
        self.named(self.source.leaves(from, &mut add)).map(|()| leaves)
    }

    /// Visits at least once each listed name that starts with `prefix`, even if the file does not
    /// carry its stream.
    pub fn visit_listed(
        &self,
        prefix: &str,
        mut visit: impl FnMut(StreamId),
    ) -> Result<(), ReadError> {
        self.named(self.source.listed(prefix, &mut visit))
    }

    /// The document whose text has this digest.
    pub fn document(&self, digest: Digest) -> Result<Option<Document>, ReadError> {
        let stream = self.stream(&Document::stream_id(digest))?;
        self.named(stream.as_ref().map(read_document).transpose())
    }

    /// The public keys that the file carries. That is no reason to trust them.
    pub fn signers(&self) -> Result<Vec<PublicKey>, ReadError> {
        self.named(self.source.signers())
    }

    /// The latest checkpoint in the file, unverified.
    pub fn checkpoint(&self) -> Result<Option<Checkpoint>, ReadError> {
        Ok(self.checkpoints()?.pop())
    }

    /// Every checkpoint in the file, unverified and oldest first. A bundle has at most one.
    pub fn checkpoints(&self) -> Result<Vec<Checkpoint>, ReadError> {
        self.named(self.source.checkpoints())
    }

    /// Whether the file's leaves begin with those that `checkpoint` covers, whoever signed it.
    pub fn continues(&self, checkpoint: &Checkpoint) -> Result<bool, ReadError> {
        let inventory = self.named(self.source.inventory())?;
        Ok(Log::new(&inventory).check(checkpoint).is_ok())
    }

    /// The proof that the first `size` leaves continue the first `old`, as RFC 6962 has it. `None`
    /// if `old` is larger, or the file lacks those leaves.
    pub fn consistency_proof(&self, old: u64, size: u64) -> Result<Option<Vec<Digest>>, ReadError> {
        let inventory = self.named(self.source.inventory())?;
        let tree = inventory.tree();
        let is_provable = inventory.proofs.is_none() && old <= size && size <= tree.size();
        Ok(is_provable.then(|| tree.prove_consistency(old, size)))
    }

    /// Whether the file is a bundle with proofs in place of the full list of leaves. Such a bundle
    /// does not show what it leaves out of its ledger.
    pub fn is_proofs_only(&self) -> Result<bool, ReadError> {
        self.named(self.source.is_proofs_only())
    }

    pub(crate) fn named<T>(&self, result: Read<T>) -> Result<T, ReadError> {
        result.map_err(|cause| cause.of(&self.path))
    }
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive").field("path", &self.path).finish_non_exhaustive()
    }
}

pub(crate) fn read_document(stream: &Stream) -> Read<Document> {
    let detail = "it does not hold the document that it is named after";
    Document::read(stream)
        .map_err(|_| ProblemCode::FalseDocument.because(detail).in_stream(stream.id()).into())
}

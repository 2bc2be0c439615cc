//! Parts of a stream, for readers that do not need all of it.

use crate::{Head, Record, Stream, record::Layout};

/// The first and last record of a stream, which are one if it has no other.
#[derive(Debug, Clone)]
pub struct Ends([(String, Layout); 2]);

impl Ends {
    pub(crate) fn new(first: Record<'_>, last: Record<'_>) -> Self {
        Self([first, last].map(|Record { text, layout }| (text.to_owned(), layout)))
    }

    pub(super) fn of(stream: &Stream) -> Option<Self> {
        Some(Self::new(stream.records().next()?, stream.records().next_back()?))
    }

    /// The record at `seq` 0.
    pub fn first(&self) -> Record<'_> {
        self.view(0)
    }

    /// The latest record: the seal, if the stream has ended.
    pub fn last(&self) -> Record<'_> {
        self.view(1)
    }

    /// Where the stream stands.
    pub fn head(&self) -> Head {
        Head::after(&self.last())
    }

    fn view(&self, end: usize) -> Record<'_> {
        let (text, layout) = &self.0[end];
        Record { text, layout: layout.clone() }
    }
}

/// The records of a stream after some head, known to continue the chain from it.
#[derive(Debug, Clone)]
pub struct Tail {
    pub(super) stream: Stream,
    pub(super) skipped: usize,
}

impl Tail {
    /// The new records, in order; none if the reader had caught up.
    pub fn records(&self) -> impl DoubleEndedIterator<Item = Record<'_>> + ExactSizeIterator {
        self.stream.records().skip(self.skipped)
    }

    /// The head after these records, from which to read on next time.
    pub fn head(&self) -> Head {
        self.stream.head()
    }
}

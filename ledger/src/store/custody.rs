//! Whether the file under a writer is still the one that its path names.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::{self, Path, PathBuf},
};

/// The start of a ledger file, which holds its latest commit and so changes with each.
type Header = [u8; 512];

/// A writer's watch on its own file.
pub(super) struct Custody {
    path: PathBuf,
    file: File,
    header: Header,
}

impl Custody {
    /// Watches the file at `path`, which the writer has just opened.
    pub fn take(path: &Path) -> io::Result<Self> {
        let mut custody =
            Self { path: path::absolute(path)?, file: File::open(path)?, header: [0; _] };
        custody.header = custody.read()?;
        Ok(custody)
    }

    /// Whether nobody has copied another file over this one since the last [`Self::keeps`].
    pub fn is_untouched(&mut self) -> bool {
        self.read().is_ok_and(|header| header == self.header)
    }

    /// Whether the path still names the file, after a transaction of the writer's own.
    pub fn keeps(&mut self) -> bool {
        self.header = self.read().unwrap_or(self.header);
        self.path.metadata().is_ok_and(|named| self.is(&named))
    }

    #[cfg(unix)]
    fn is(&self, named: &std::fs::Metadata) -> bool {
        use std::os::unix::fs::MetadataExt;
        self.file.metadata().is_ok_and(|own| (own.dev(), own.ino()) == (named.dev(), named.ino()))
    }

    #[cfg(not(unix))]
    fn is(&self, named: &std::fs::Metadata) -> bool {
        self.file.metadata().is_ok_and(|own| own.created().ok() == named.created().ok())
    }

    fn read(&mut self) -> io::Result<Header> {
        let mut header = [0; _];
        self.file.rewind()?;
        self.file.read_exact(&mut header).map(|()| header)
    }
}

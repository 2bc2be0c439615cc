//! Writing files so that none is left half-written, overwritten by accident, or reached through
//! a symbolic link.
//!
//! The bytes go to a file without a name, so however the process ends, no draft is left behind.
//! They are synced, and only then get their name.
//!
//! ```
//! use operatebench_ledger::file::{self, Mode};
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("notes/today.txt");
//! file::write(&path, Mode::New, "first")?;
//! assert!(file::write(&path, Mode::New, "second").is_err());
//! file::write(&path, Mode::Replace, "second")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::{
    fs::{self, File},
    io::{self, BufWriter, ErrorKind, Seek, Write},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

/// What becomes of a file that is already there, and who may read the new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Keeps an existing file and refuses the write. For evidence.
    New,
    /// Like [`Self::New`], and on Unix only the owner may read the file. For private keys.
    Secret,
    /// Replaces an existing file atomically. For output that can be derived again.
    Replace,
}

/// Why a file was not written. Whatever was at the path is unchanged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// Something is there already.
    #[error("{} already exists and is never overwritten; choose another name", .0.display())]
    Exists(PathBuf),
    /// The path is a symbolic link.
    #[error("{} is a symbolic link, and nothing is written through one", .0.display())]
    Symlink(PathBuf),
    /// The path is a folder, a device or `-`.
    #[error("{} is not a regular file; name a file to write", .0.display())]
    NotAFile(PathBuf),
    /// The system refused.
    #[error("cannot write {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
}

/// A file being written. It gets its name from [`Self::finish`]; dropped earlier, it is gone.
#[derive(Debug)]
pub struct Draft {
    path: PathBuf,
    mode: Mode,
    temporary: BufWriter<File>,
}

impl Draft {
    /// Starts the file, and creates the folders above it.
    ///
    /// # Errors
    /// If `mode` forbids what is at `path`, or its folder cannot be written.
    pub fn create(path: impl AsRef<Path>, mode: Mode) -> Result<Self, FileError> {
        let path = path.as_ref();
        if is_regular_file(path)? && mode != Mode::Replace {
            return Err(FileError::Exists(path.into()));
        }
        let temporary = fs::create_dir_all(folder(path))
            .and_then(|()| unnamed(folder(path), mode))
            .map_err(|cause| FileError::Io(path.into(), cause))?;
        Ok(Self {
            path: path.into(),
            mode,
            temporary: BufWriter::with_capacity(1 << 16, temporary),
        })
    }

    #[cfg(feature = "store")]
    pub(crate) fn file(&self) -> &File {
        self.temporary.get_ref()
    }

    /// Makes the bytes durable and gives them their name.
    ///
    /// # Errors
    /// If the disk fails, or a file that may not be replaced has appeared meanwhile.
    pub fn finish(self) -> Result<(), FileError> {
        let Self { path, mode, temporary } = self;
        let publish = || -> io::Result<()> {
            let temporary = temporary.into_inner().map_err(io::IntoInnerError::into_error)?;
            let temporary = named(temporary, folder(&path), mode)?;
            match mode {
                Mode::Replace => temporary.persist(&path)?,
                Mode::New | Mode::Secret => temporary.persist_noclobber(&path)?,
            };
            // Makes the name durable where a folder can be synced; the file is whole either way.
            let _ = File::open(folder(&path)).and_then(|folder| folder.sync_all());
            Ok(())
        };
        publish().map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => FileError::Exists(path.clone()),
            _ => FileError::Io(path.clone(), cause),
        })
    }
}

/// The permissions of a new file, which the umask then narrows.
#[cfg(unix)]
fn permissions(mode: Mode) -> u32 {
    if mode == Mode::Secret { 0o600 } else { 0o666 }
}

#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn unnamed(folder: &Path, mode: Mode) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{OFlags, open};
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        if let Ok(file) = open(folder, flags, permissions(mode).into()) {
            return Ok(file.into());
        }
    }
    tempfile::tempfile_in(folder)
}

/// The synced bytes of `file` under a temporary name. Only Linux can name it without a copy.
#[cfg_attr(not(unix), allow(unused_variables))]
fn named(mut file: File, folder: &Path, mode: Mode) -> io::Result<TempPath> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".draft-");
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, linkat};
        file.sync_all()?;
        let open = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
        let link = |name: &Path| Ok(linkat(CWD, &open, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        if let Ok(linked) = builder.make_in(folder, link) {
            return Ok(linked.into_temp_path());
        }
    }
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(permissions(mode)));
    let mut copy = builder.tempfile_in(folder)?;
    file.rewind()?;
    io::copy(&mut file, copy.as_file_mut())?;
    copy.as_file().sync_all()?;
    Ok(copy.into_temp_path())
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.temporary.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.temporary.flush()
    }
}

/// Writes a whole file through a [`Draft`].
///
/// # Errors
/// As [`Draft::create`] and [`Draft::finish`].
pub fn write(path: impl AsRef<Path>, mode: Mode, bytes: impl AsRef<[u8]>) -> Result<(), FileError> {
    let mut draft = Draft::create(&path, mode)?;
    draft.write_all(bytes.as_ref()).map_err(|cause| FileError::Io(path.as_ref().into(), cause))?;
    draft.finish()
}

/// Whether a regular file is at `path`, or nothing; anything else is an error.
pub(crate) fn is_regular_file(path: &Path) -> Result<bool, FileError> {
    match fs::symlink_metadata(path) {
        // A user who passes `-` means standard output, not a file of that name.
        _ if path == Path::new("-") => Err(FileError::NotAFile(path.into())),
        Ok(found) if found.is_symlink() => Err(FileError::Symlink(path.into())),
        Ok(found) if found.is_file() => Ok(true),
        Ok(_) => Err(FileError::NotAFile(path.into())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        Err(cause) => Err(FileError::Io(path.into(), cause)),
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_or_overtaken_draft_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        Draft::create(&path, Mode::New).unwrap().write_all(b"half").unwrap();
        let late = Draft::create(&path, Mode::New).unwrap();
        #[cfg(unix)]
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0, "a kill would leave the draft");
        write(&path, Mode::New, "first").unwrap();
        assert!(matches!(late.finish(), Err(FileError::Exists(_))));
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn links_are_refused_and_secrets_are_private() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        symlink(&target, &link).unwrap();
        for mode in [Mode::New, Mode::Secret, Mode::Replace] {
            assert!(matches!(write(&link, mode, "x"), Err(FileError::Symlink(_))));
        }
        write(&target, Mode::Secret, "x").unwrap();
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

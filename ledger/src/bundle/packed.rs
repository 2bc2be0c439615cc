//! Bundles that are compressed with gzip or zstd.

use std::{
    fs::File,
    io::{self, Cursor, Read, Seek, SeekFrom, Write},
    path::Path,
};

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};

use super::Bundle;
use crate::{ProblemCode, ReadFault, archive::source};

const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// `pzstd` starts with such a frame.
const ZSTD_SKIPPABLE: &[u8] = b"\x50\x2a\x4d\x18";
const ZSTD_LEVEL: i32 = 3;

/// How a bundle's file is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// With gzip.
    Gzip,
    /// With zstd.
    Zstd,
}

impl Packing {
    /// What a name that ends in `.gz` or `.zst` asks for.
    pub fn of_name(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let names = [("gz", Self::Gzip), ("zst", Self::Zstd)];
        names.into_iter().find(|(name, _)| extension.eq_ignore_ascii_case(name)).map(|it| it.1)
    }

    /// That of a file that starts with these bytes.
    pub fn of_start(bytes: &[u8]) -> Option<Self> {
        let marks = [(GZIP, Self::Gzip), (ZSTD, Self::Zstd), (ZSTD_SKIPPABLE, Self::Zstd)];
        marks.into_iter().find(|(mark, _)| bytes.starts_with(mark)).map(|it| it.1)
    }

    /// The most that a compressed file of `size` bytes may unpack to.
    pub fn most_unpacked(size: u64) -> u64 {
        size.saturating_mul(200).max(1 << 30)
    }

    /// Lets `write` write to `out` through `packing`, if there is one.
    ///
    /// # Errors
    /// If `write` or `out` fails.
    pub fn write<T, E: From<io::Error>>(
        packing: Option<Self>,
        mut out: impl Write,
        write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
    ) -> Result<T, E> {
        match packing {
            None => write(&mut out),
            Some(Self::Gzip) => {
                let mut encoder = GzEncoder::new(out, Compression::default());
                let written = write(&mut encoder)?;
                Ok(encoder.finish().map(|_| written)?)
            }
            Some(Self::Zstd) => {
                let mut encoder = zstd::Encoder::new(out, ZSTD_LEVEL)?;
                encoder.include_checksum(true)?;
                let written = write(&mut encoder)?;
                Ok(encoder.finish().map(|_| written)?)
            }
        }
    }
}

/// A compressed bundle, of which only the start is unpacked yet.
pub(crate) struct PackedBundle {
    start: Vec<u8>,
    rest: Box<dyn Read>,
    most_bytes: u64,
}

impl PackedBundle {
    /// `file`, from which `taken` has been read, if it holds a bundle.
    pub(crate) fn sniff(packing: Packing, file: File, taken: Vec<u8>) -> source::Read<Self> {
        let most_bytes = Packing::most_unpacked(file.metadata()?.len());
        let packed = Cursor::new(taken).chain(file);
        let mut rest: Box<dyn Read> = match packing {
            Packing::Gzip => Box::new(MultiGzDecoder::new(packed)),
            Packing::Zstd => Box::new(zstd::Decoder::new(packed)?),
        };
        let mut start = Vec::new();
        match rest.by_ref().take(256).read_to_end(&mut start) {
            Ok(_) if super::is_start(&start) => Ok(Self { start, rest, most_bytes }),
            Ok(_) => Err(ReadFault::Foreign("it is compressed, and no bundle; unpack it first")),
            Err(_) => Err(ReadFault::Foreign(
                "it is compressed, and its start is cut off or damaged, or its window is over 128 MiB",
            )),
        }
    }

    /// Unpacks it into a temporary file. What precedes any damage can still be read.
    pub(crate) fn read(mut self) -> source::Read<Bundle> {
        let mut file = tempfile::tempfile().map_err(no_room)?;
        file.write_all(&self.start)?;
        let (mut buffer, mut size) = (vec![0; 1 << 17], self.start.len() as u64);
        let damage = loop {
            match self.rest.read(&mut buffer) {
                Ok(0) => break None,
                Ok(count) if size + count as u64 > self.most_bytes => {
                    return Err(ReadFault::Unsupported(format!(
                        "it unpacks to more than {} bytes; unpack it first if that is right",
                        self.most_bytes
                    )));
                }
                Ok(count) => {
                    file.write_all(&buffer[..count]).map_err(no_room)?;
                    size += count as u64;
                }
                Err(cause) if cause.raw_os_error().is_some() => return Err(cause.into()),
                Err(cause) => {
                    break Some(format!("its compression is cut off or damaged ({cause})"));
                }
            }
        };
        file.seek(SeekFrom::Start(self.start.len() as u64))?;
        Bundle::read(file, &self.start, damage.map(|it| ProblemCode::DamagedFile.because(it)))
    }
}

fn no_room(cause: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let detail =
        format!("it cannot be unpacked in {}, which TMPDIR names: {cause}", folder.display());
    io::Error::other(detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpacking_stops_at_its_bound() {
        let rest = Box::new(io::repeat(b'\n'));
        let endless = PackedBundle { start: Vec::new(), rest, most_bytes: 1 << 20 };
        let refusal = endless.read().err().unwrap().to_string();
        assert!(refusal.contains("more than 1048576 bytes"), "{refusal}");
    }
}

//! Telling other tools' files apart by their content, and taking their samples out.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use super::{
    split::{MOST_BYTES, Splitter, text_of, too_large},
    stage::Staged,
};
use crate::{
    ledger::{Spool, text},
    projections::transcript::Format,
};

/// How much of a file is its start.
const MARKED_BYTES: u64 = 1 << 16;
/// Words of which the start of a file must have all of one set, for a fault in it to be ours to name.
const MARKS: [&[&str]; 4] = [
    &["\"ATIF-"],
    &["\"version\"", "\"eval\""],
    &["\"task_id\"", "\"reward\""],
    &["\"info\"", "\"num_trials\""],
];

/// Seals the run at `path`. `None` if that is none of these formats.
///
/// # Errors
/// If it is cut off, too large, of an unknown version, or otherwise not what it seems.
pub(crate) fn read(path: &Path) -> io::Result<Option<Staged>> {
    let mut spool = Spool::default();
    let found = if path.is_dir() {
        folder(path, &mut spool)?;
        if spool.byte_len() == 0 {
            return Err(io::Error::other(
                "a folder is searched only for ATIF trajectories, and it has none; name other files one by one",
            ));
        }
        let job = path.join("result.json");
        let is_job = job.is_file() && is_marked(&job, &[&["\"n_total_trials\""]])?;
        Some((Format::Atif, if is_job { value(&job)? } else { "{}".into() }))
    } else if BufReader::new(File::open(path)?).fill_buf()?.starts_with(b"PK\x03\x04") {
        Some((Format::Inspect, archive(File::open(path)?, &mut spool)?))
    } else {
        let is_marked = is_marked(path, &MARKS)?;
        json(path, is_marked, &mut spool)
            .or_else(|cause| if is_marked { Err(cause) } else { Ok(None) })?
    };
    found.map(|(format, header)| Staged::new(&spool, format, header)).transpose()
}

fn open(path: &Path) -> io::Result<impl BufRead + use<>> {
    Ok(BufReader::with_capacity(1 << 16, text::utf8(BufReader::new(File::open(path)?))?))
}

fn is_marked(path: &Path, marks: &[&[&str]]) -> io::Result<bool> {
    let mut start = Vec::new();
    open(path)?.take(MARKED_BYTES).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    Ok(marks.iter().any(|words| words.iter().all(|word| start.contains(word))))
}

fn whole(input: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    match input.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)? {
        ..=MOST_BYTES => text_of(bytes),
        _ => Err(too_large()),
    }
}

fn json(path: &Path, is_marked: bool, spool: &mut Spool) -> io::Result<Option<(Format, String)>> {
    let mut keep = |text| {
        spool.push(text);
        Ok(())
    };
    let mut input = Splitter::new(open(path)?);
    let (format, header) = if input.peek()? == Some(b'[') && is_marked {
        input.elements(&mut keep)?;
        (Format::TauBench, "[]".into())
    } else {
        let header = input.object(&["samples", "simulations"], &mut keep)?;
        match Format::of_object(&header) {
            None => return Ok(None),
            Some(Format::Atif) => {
                *spool = Spool::default();
                return trajectories(path, spool).map(|()| Some((Format::Atif, "{}".into())));
            }
            Some(format) => (format, header),
        }
    };
    match input.peek()? {
        None => Ok(Some((format, header))),
        Some(_) => Err(io::Error::other("something follows the end of its JSON")),
    }
}

/// One trajectory, or one after another as our own export has them.
fn trajectories(path: &Path, spool: &mut Spool) -> io::Result<()> {
    let mut input = Splitter::new(open(path)?);
    while input.peek()?.is_some() {
        let text = Some(input.value()?).filter(|it| !it.is_empty());
        spool.push(text.ok_or_else(|| io::Error::other("it is not JSON"))?);
    }
    Ok(())
}

fn named(file: &Path, cause: io::Error) -> io::Error {
    io::Error::other(format!("{}: {cause}", file.display()))
}

/// The JSON in `file`.
fn value(file: &Path) -> io::Result<String> {
    open(file).and_then(|it| Splitter::new(it).value()).map_err(|it| named(file, it))
}

/// The files of the trial of Harbor in `path` as one object, if it is the folder of one.
fn trial(path: &Path) -> io::Result<Option<String>> {
    let has = |name, words| -> io::Result<_> {
        let file = path.join(name);
        Ok(file.is_file() && is_marked(&file, &[words])?)
    };
    let about = if has("result.json", &["\"task_name\"", "\"trial_name\""])? {
        "result"
    } else if has("config.json", &["\"task\""])? && !path.join("result.json").exists() {
        "config"
    } else {
        return Ok(None);
    };
    if has_trials(path)? {
        return Ok(None);
    }
    let mut files = format!(r#"{{"{about}":{}"#, value(&path.join(format!("{about}.json")))?);
    let (mut parts, mut seen) = (Vec::new(), BTreeSet::new());
    let mut next = Some(path.join("agent/trajectory.json"));
    while let Some(file) = next.filter(|it| it.is_file() && seen.insert(it.clone())) {
        #[derive(serde::Deserialize)]
        struct Continued {
            continued_trajectory_ref: PathBuf,
        }
        let text = value(&file)?;
        // Only the name counts, so that no file outside the trial's folder is read.
        let named = serde_json::from_str::<Continued>(&text).ok();
        next = named
            .and_then(|it| Some(file.with_file_name(it.continued_trajectory_ref.file_name()?)));
        parts.push(text);
        if parts.iter().map(String::len).sum::<usize>() > MOST_BYTES {
            return Err(too_large());
        }
    }
    files += &format!(r#","trajectory":{}"#, parts.first().map_or("null", String::as_str));
    if parts.len() > 1 {
        files += &format!(r#","continue":[{}]"#, parts[1..].join(","));
    }
    Ok(Some(files + "}"))
}

/// Every trajectory at any depth. A trial of Harbor is taken even if it has none.
fn folder(path: &Path, spool: &mut Spool) -> io::Result<()> {
    if let Some(files) = trial(path)? {
        spool.push(files);
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let file = entry.path();
        let is_json = file.extension().is_some_and(|it| it == "json" || it == "jsonl");
        if entry.file_type()?.is_dir() {
            folder(&file, spool)?;
        } else if is_json && file.is_file() && is_marked(&file, &MARKS[..1])? {
            trajectories(&file, spool).map_err(|it| named(&file, it))?;
        } else if file.extension().is_some_and(|it| it == "json") && file.is_file() {
            // A trajectory or a result that is cut off early has lost its marks.
            let is_short = file.metadata()?.len() < MARKED_BYTES;
            if is_short && matches!(Splitter::new(open(&file)?).peek(), Ok(None | Some(b'{'))) {
                value(&file)?;
            }
        }
    }
    Ok(())
}

/// Whether `path` is the folder of a job, whose own result may quote those of its trials.
fn has_trials(path: &Path) -> io::Result<bool> {
    Ok(fs::read_dir(path)?.flatten().any(|it| {
        it.path().join("result.json").is_file() && it.path().join("config.json").is_file()
    }))
}

/// Spools the samples of an `.eval` file, and gives its header.
fn archive(file: File, spool: &mut Spool) -> io::Result<String> {
    let room = crate::ledger::Packing::most_unpacked(file.metadata()?.len());
    let unreadable = |cause| {
        io::Error::other(format!("it is a zip archive that is cut off or damaged: {cause}"))
    };
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(unreadable)?;
    // A log that never ended has only its start.
    let header =
        ["header.json", "_journal/start.json"].iter().find_map(|it| archive.index_for_name(it));
    let header =
        header.ok_or_else(|| io::Error::other("it is a zip archive, and no Inspect log"))?;
    let header = whole(archive.by_index(header).map_err(unreadable)?)?;
    Format::Inspect.header(&header).map_err(io::Error::other)?;
    for at in 0..archive.len() {
        let member = archive.by_index(at).map_err(unreadable)?;
        if member.name_raw().starts_with(b"samples/") && member.name_raw().ends_with(b".json") {
            let name = PathBuf::from(&*String::from_utf8_lossy(member.name_raw()));
            spool.push(whole(member).map_err(|it| named(&name, it))?);
        }
        if spool.byte_len() > room {
            return Err(io::Error::other(format!("it unpacks to more than {} MiB", room >> 20)));
        }
    }
    Ok(header)
}

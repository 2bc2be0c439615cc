//! Appending to a ledger and reading it back.

use std::{fs, thread};

use operatebench_ledger::{
    Append, Archive, Digest, Head, Ledger, MAX_RECORD_BYTES, Policy, ReadFault, Stream, Verdict,
    WriteError, file::FileError,
};

use crate::support::*;

fn texts(stream: &Stream) -> Vec<&str> {
    stream.records().map(|record| record.text()).collect()
}

#[test]
fn a_ledger_and_its_bundle_answer_alike() {
    let sample = Sample::new();
    let bundle = sample.folder.write("all.jsonl", sample.bundle(|_| {}));
    for path in [sample.folder.path("sample.redb"), bundle] {
        let archive = Archive::open(path).unwrap();
        let by_name = archive.heads("").unwrap();
        let in_order = archive.heads_in_order("").unwrap();
        assert_eq!(names(by_name.iter().map(|(id, _)| id))[3..], ["note", "open"]);
        assert_eq!(names(in_order.iter().map(|(id, _)| id))[1..], ["a", "b", "open", "note"]);
        assert_eq!(archive.heads("o").unwrap(), [(id("open"), open("open", 2).head())]);
        assert_eq!(archive.head(&id("b")).unwrap(), Some(sealed("b", 2).head()));
        assert_eq!(texts(&archive.stream(&id("b")).unwrap().unwrap()), texts(&sealed("b", 2)));
        assert!(archive.stream(&id("absent")).unwrap().is_none());
        let ends = archive.ends(&id("a")).unwrap().unwrap();
        assert_eq!((ends.first().seq(), ends.head()), (0, sealed("a", 3).head()));
        assert_eq!(archive.document(Digest::of("spec")).unwrap().unwrap().text(), "spec");
        assert_eq!(archive.signers().unwrap(), [key(2).public_key()]);
        assert_eq!(archive.checkpoint().unwrap().as_ref(), Some(&sample.latest));
        let later = archive.leaves(sample.older.size()).unwrap();
        assert_eq!(names(later.iter().map(|(id, _)| id)), ["b", "note", "open"]);
        let found = archive.verify(&trusting(1)).unwrap();
        assert_eq!((found.chains, found.attested), (Verdict::Pass, Verdict::Pass));
        assert_eq!((found.records(), names(found.unsealed())), (12, vec!["open"]));
        assert!(found.is_ok() && found.is_complete() && !found.unclean);
    }
}

#[test]
fn a_reader_catches_up_from_every_position() {
    let folder = Folder::new();
    let long = seal(padded("long", 40, 3_000), "good");
    let ledger = folder.ledger("deep/down/ledger.redb");
    commit(&ledger, &[padded("long", 7, 3_000), padded("large", 1, MAX_RECORD_BYTES - 200)]);
    ledger.commit(&[Append::after(&long, long.head_at(7).unwrap())]).unwrap();
    let bundle = Archive::open(folder.write("bundle", export(ledger.archive(), |_| {}))).unwrap();
    for archive in [&Archive::open(ledger.archive().path()).unwrap(), &bundle] {
        assert!(archive.stream(&id("large")).unwrap().unwrap().byte_len() > MAX_RECORD_BYTES - 99);
        for count in 0..=41 {
            let tail = archive.tail(long.id(), long.head_at(count).unwrap()).unwrap().unwrap();
            let read: Vec<&str> = tail.records().map(|record| record.text()).collect();
            assert_eq!((&read[..], tail.head()), (&texts(&long)[count as usize..], long.head()));
        }
        for stranger in [open("long", 3).head(), open("long", 41).head(), open("long", 50).head()] {
            let error = archive.tail(long.id(), stranger).unwrap_err();
            assert!(matches!(error.cause, ReadFault::Diverged(_)), "{error}");
        }
    }
}

#[test]
fn a_repeated_commit_stores_nothing_twice() {
    let sample = Sample::new();
    let before = sample.bundle(|_| {});
    commit(&sample.ledger, &[sealed("a", 3), open("open", 2), open("empty", 0)]);
    sample.ledger.commit(&[Append::after(&sealed("b", 2), open("b", 1).head())]).unwrap();
    assert_eq!(sample.ledger.checkpoint(&key(1)).unwrap(), sample.latest);
    assert_eq!(sample.bundle(|_| {}), before);
}

#[test]
fn one_stale_append_refuses_the_whole_commit() {
    let sample = Sample::new();
    let before = sample.bundle(|_| {});
    let fresh = sealed("fresh", 1);
    let stale = [
        (open("open", 3), open("open", 1).head()),
        (open("open", 3), Head::EMPTY),
        (padded("open", 3, 1), open("open", 2).head()),
        (open("open", 1), Head::EMPTY),
        (sealed("a", 4), sealed("a", 3).head()),
        (open("absent", 2), open("absent", 1).head()),
    ];
    for (stream, expected) in stale {
        let appends = [Append::whole(&fresh), Append::after(&stream, expected)];
        let error = sample.ledger.commit(&appends).unwrap_err();
        assert!(matches!(&error, WriteError::Conflict { stream: at, .. } if at == stream.id()));
    }
    assert_eq!(sample.bundle(|_| {}), before);
}

#[test]
fn other_files_are_refused_and_left_alone() {
    let sample = Sample::new();
    let folder = &sample.folder;
    let foreign = redb::Database::create(folder.path("foreign.redb")).unwrap();
    let crashed = folder.write("crashed.redb", fs::read(folder.path("foreign.redb")).unwrap());
    drop(foreign);
    let bundle = folder.write("bundle", sample.bundle(|_| {}));
    assert!(matches!(Ledger::open(&bundle), Err(WriteError::Bundle(_))));
    let (text, empty) = (folder.write("text", "notes\n"), folder.write("empty", ""));
    for path in [text, empty, folder.path("foreign.redb"), crashed] {
        let before = fs::read(&path).unwrap();
        let write = Ledger::open(&path).unwrap_err();
        let read = Archive::open(&path).unwrap_err();
        assert!(matches!(read.cause, ReadFault::Foreign(_)), "{read}");
        assert_eq!(write.to_string(), read.to_string());
        assert!(fs::read(&path).unwrap() == before);
    }
    assert!(matches!(Archive::open(folder.path("none")).unwrap_err().cause, ReadFault::Missing));
    assert!(matches!(Ledger::open(folder.path("")), Err(WriteError::File(FileError::NotAFile(_)))));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(folder.path("target"), folder.path("link")).unwrap();
        let linked = Ledger::open(folder.path("link"));
        assert!(matches!(linked, Err(WriteError::File(FileError::Symlink(_)))));
        assert!(!folder.path("target").exists());
    }
}

#[test]
fn a_second_writer_is_told_who_holds_the_ledger() {
    let folder = Folder::new();
    let _first = folder.ledger("ledger");
    let refusal = Ledger::open(folder.path("ledger")).unwrap_err().to_string();
    assert!(refusal.contains(&format!("in use by process {},", std::process::id())), "{refusal}");
}

#[test]
fn writers_that_start_together_take_turns() {
    let folder = Folder::new();
    thread::scope(|scope| {
        for name in ["a", "b", "c"] {
            scope.spawn(|| {
                let ledger = loop {
                    match Ledger::open(folder.path("ledger")) {
                        Err(WriteError::Busy { .. }) => {}
                        opened => break opened.unwrap(),
                    }
                };
                commit(&ledger, &[sealed(name, 1)]);
            });
        }
    });
    let found = verify(&folder.path("ledger"), &Policy::default()).unwrap();
    assert!(found.is_ok() && found.sound.len() == 3);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

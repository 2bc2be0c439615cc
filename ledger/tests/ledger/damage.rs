//! Ledger files that rotted, were cut short, or were edited with redb itself.

use std::{fs, path::Path};

use operatebench_ledger::{
    Append, Archive, Export, Ledger, Policy, ReadFault, Verdict, Verification,
};
use rayon::prelude::*;
use redb::{ReadableTable, Table, TableDefinition};

use crate::support::*;

/// A ledger of several pages a table, as its writer left it and as a crash would have.
struct Victim {
    folder: Folder,
    closed: Vec<u8>,
    crashed: Vec<u8>,
    bundle: String,
    policy: Policy,
}

impl Victim {
    fn new() -> Self {
        let Sample { folder, ledger, .. } = Sample::new();
        let small = (0..36).map(|number| sealed(&format!("small-{number:02}"), 0));
        commit(&ledger, &small.chain([seal(padded("big", 5, 4_000), "good")]).collect::<Vec<_>>());
        let mut policy = trusting(1);
        policy.checkpoint = Some(ledger.checkpoint(&key(1)).unwrap());
        let bundle = export(ledger.archive(), |_| {});
        let crashed = fs::read(folder.path("sample.redb")).unwrap();
        drop(ledger);
        let closed = fs::read(folder.path("sample.redb")).unwrap();
        Self { folder, closed, crashed, bundle, policy }
    }

    /// Reads `bytes` as an auditor and as an everyday command would. Returns whether they verified.
    fn endures(&self, name: &str, bytes: &[u8]) -> bool {
        let path = self.folder.write(name, bytes);
        let audit = Archive::inspect(&path).and_then(|archive| {
            Ok(archive.verify(&self.policy)?.is_ok().then(|| export(&archive, |_| {})))
        });
        match &audit {
            Ok(passed) => assert!(passed.iter().all(|content| *content == self.bundle), "{name}"),
            Err(error) => assert!(!matches!(error.cause, ReadFault::Io(_)), "{name}: {error}"),
        }
        if let Ok(archive) = Archive::open(&path) {
            for (id, _) in archive.heads("").unwrap_or_default().iter().step_by(8) {
                let whole = archive.stream(id).ok().flatten();
                let ends = archive.ends(id).ok().flatten();
                let last = whole.iter().flat_map(|stream| stream.records().next_back());
                for record in last.chain(ends.iter().map(|ends| ends.first())) {
                    assert!(self.bundle.contains(record.text()), "{name}");
                }
            }
        }
        assert!(fs::read(&path).unwrap() == bytes, "{name} was changed");
        fs::remove_file(path).unwrap();
        audit.is_ok_and(|passed| passed.is_some())
    }
}

fn position(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|window| window == part).unwrap()
}

#[test]
#[ignore = "slow"]
fn no_flipped_byte_panics_or_passes_with_other_content() {
    let victim = Victim::new();
    let flips: u64 = std::env::var("OPERATEBENCH_FLIPS").map_or(2_000, |n| n.parse().unwrap());
    let flip = |seed: u64| {
        let mut dice = Dice(seed);
        let mut bytes =
            if seed.is_multiple_of(4) { victim.crashed.clone() } else { victim.closed.clone() };
        // Most of a file is free space and text; its structure is at the start of pages in use.
        let at = loop {
            let page = dice.below(bytes.len() / 4096) * 4096;
            if bytes[page] != 0 {
                break page + dice.below([16, 320, 4096][seed as usize % 3]);
            }
        };
        bytes[at] ^=
            if dice.below(2) == 0 { 1 << dice.below(8) } else { 1 + dice.below(255) as u8 };
        !victim.endures(&format!("seed-{seed}"), &bytes)
    };
    let caught = (0..flips).into_par_iter().filter(|seed| flip(*seed)).count() as u64;
    assert!(caught > flips / 4 && caught < flips, "{caught}");
}

/// Adds a stream to a copy of the closed ledger in which one bit is flipped. Returns whether that
/// bit was in the record of free pages.
fn write_after_flip(victim: &Victim, at: usize, bit: usize) -> bool {
    let (name, mut bytes) = (format!("flip-{at}-{bit}"), victim.closed.clone());
    bytes[at] ^= 1 << bit;
    let path = victim.folder.write(&name, &bytes);
    let before = verify(&path, &Policy::default());
    let new = seal(padded("new", 20, 4_000), "good");
    let written = Ledger::open(&path).and_then(|it| it.commit(&[Append::whole(&new)]));
    let says = |it: &Verification| it.problems.iter().any(|it| it.detail.contains("free pages"));
    let is_read = before.is_ok();
    let is_in_free_pages = before.as_ref().is_ok_and(says);
    if is_in_free_pages {
        assert!(written.unwrap_err().damage().is_some(), "{name}");
        assert!(fs::read(&path).unwrap() == bytes, "{name} was changed");
    } else if let Some(before) = before.ok().filter(Verification::is_ok) {
        let after = verify(&path, &Policy::default()).unwrap();
        assert!(after.is_ok() && after.sound().count() == before.sound().count() + 1, "{name}");
    } else if let (true, Err(refused)) = (is_read, written) {
        assert!(refused.damage().is_some(), "{name}: {refused}");
    }
    fs::remove_file(path).unwrap();
    is_in_free_pages
}

#[test]
#[ignore = "slow"]
fn no_flipped_bit_makes_a_writer_panic_or_spoil_a_ledger_that_verified() {
    let victim = Victim::new();
    let flips: u64 = std::env::var("OPERATEBENCH_FLIPS").map_or(1_000, |n| n.parse().unwrap());
    let places = std::collections::BTreeSet::from_iter((0..flips).map(|seed| {
        let mut dice = Dice(seed);
        loop {
            let page = dice.below(victim.closed.len() / 4096) * 4096;
            if victim.closed[page] != 0 {
                break (page + dice.below([16, 320, 4096][seed as usize % 3]), dice.below(8));
            }
        }
    }));
    let caught = places.par_iter().filter(|(at, bit)| write_after_flip(&victim, *at, *bit)).count();
    assert!(caught > 0 && caught < places.len() / 2, "{caught}");
}

/// Where redb's header has its flags. The lowest names the current one of two commits.
const FLAGS: usize = 9;

#[test]
fn no_flipped_flag_undoes_a_commit_for_a_reader_or_a_writer() {
    let folder = Folder::new();
    let ledger = Ledger::open(folder.path("live")).unwrap();
    let mut states = Vec::new();
    for count in 1..=2 {
        commit(&ledger, &[sealed(&format!("stream-{count}"), 0)]);
        states.push((count, fs::read(folder.path("live")).unwrap()));
    }
    drop(ledger);
    states.push((2, fs::read(folder.path("live")).unwrap()));
    for (count, whole) in states {
        for bit in 0..8 {
            let mut bytes = whole.clone();
            bytes[FLAGS] ^= 1 << bit;
            let path = folder.write("flipped", bytes);
            let read = || verify(&path, &Policy::default()).unwrap().sound().count();
            assert_eq!(read(), count, "bit {bit}");
            commit(&Ledger::open(&path).unwrap(), &[sealed("later", 0)]);
            assert_eq!(read(), count + 1, "bit {bit}");
        }
    }
}

#[test]
fn a_commit_of_which_only_the_header_reached_the_disk_is_undone() {
    let folder = Folder::new();
    let ledger = Ledger::open(folder.path("live")).unwrap();
    commit(&ledger, &[sealed("kept", 0)]);
    let mut bytes = fs::read(folder.path("live")).unwrap();
    commit(&ledger, &[sealed("torn", 0)]);
    bytes[64..320].copy_from_slice(&fs::read(folder.path("live")).unwrap()[64..320]);
    let path = folder.write("torn", bytes);
    for count in 1..=2 {
        let found = verify(&path, &Policy::default()).unwrap();
        assert!(found.is_ok() && found.sound().count() == count, "{:?}", found.problems);
        commit(&Ledger::open(&path).unwrap(), &[sealed(&format!("later-{count}"), 0)]);
    }
}

#[test]
fn a_changed_version_of_redb_is_damage() {
    let folder = Folder::new();
    drop(Ledger::open(folder.path("whole")).unwrap());
    for (slot, bit) in [(64, 0), (64, 1), (192, 0), (192, 2)] {
        let mut bytes = fs::read(folder.path("whole")).unwrap();
        bytes[slot] ^= 1 << bit;
        assert!(Archive::open(folder.write("flipped", bytes)).unwrap_err().damage().is_some());
    }
}

#[test]
fn no_truncation_panics_or_passes_with_other_content() {
    let victim = Victim::new();
    let mut dice = Dice(1);
    for round in 0..100 {
        let bytes = if round % 4 == 0 { &victim.crashed } else { &victim.closed };
        let length = dice.below(if round % 10 == 1 { 400 } else { bytes.len() });
        let length = if round % 3 == 0 { length / 4096 * 4096 } else { length };
        victim.endures(&format!("cut-{length}"), &bytes[..length]);
    }
    assert!(victim.endures("whole", &victim.closed) && victim.endures("whole", &victim.crashed));
    assert!(!victim.endures("half", &victim.closed[..victim.closed.len() / 2]));
}

fn salvage(folder: &Folder, path: &Path, policy: &Policy) -> (Vec<String>, Vec<String>) {
    let archive = Archive::inspect(path).unwrap();
    assert!(archive.export(&Export::default(), std::io::sink()).is_err());
    let saved = folder.write("saved", export(&archive, |export| export.skip_damaged = true));
    let found = verify(&saved, policy).unwrap();
    (problems(&found), found.absent().map(|(id, _)| id.to_string()).collect())
}

#[test]
fn the_sound_streams_of_a_damaged_ledger_are_exported_still_attested() {
    let victim = Victim::new();
    for mut bytes in [victim.closed, victim.crashed] {
        // A hash cannot be compressed, so it is there as it is: this one starts the second segment.
        let at = position(&bytes, padded("big", 1, 4_000).head().hash.as_bytes());
        bytes[at] ^= 1;
        let path = victim.folder.write("rotten", &bytes);
        let found = verify(&path, &victim.policy).unwrap();
        assert_eq!(problems(&found), ["damaged_file", "damaged_file big 1"]);
        assert_eq!(salvage(&victim.folder, &path, &victim.policy), (vec![], vec!["big".into()]));
        assert!(Ledger::open_checked(&path).unwrap_err().damage().is_some());
        assert!(fs::read(&path).unwrap() == bytes);
    }
}

#[test]
fn streams_outlive_a_damaged_leaf_and_lose_only_their_checkpoint() {
    let Victim { folder, closed, .. } = Victim::new();
    let leaf =
        position(&closed, format!("{}\",\"sealed\"", sealed("small-35", 0).head().hash).as_bytes());
    for (byte, lost) in
        [(b'?', &[][..]), (if closed[leaf] == b'0' { b'1' } else { b'0' }, &["small-35"])]
    {
        let mut bytes = closed.clone();
        bytes[leaf] = byte;
        let (problems, absent) = salvage(&folder, &folder.write("rotten", bytes), &trusting(1));
        assert_eq!(problems, ["no_checkpoint"]);
        assert_eq!(absent, lost);
    }
}

#[test]
fn a_wild_page_pointer_costs_only_the_streams_beneath_it() {
    let Victim { folder, closed, policy, .. } = Victim::new();
    let mut losses = Vec::new();
    // redb's branch pages start with 2; the first pointer follows the children's checksums.
    for page in (4096..closed.len()).step_by(4096).filter(|page| closed[*page] == 2) {
        let pointer = page + 8 + 16 * (usize::from(closed[page + 2]) + 1);
        for (byte, beyond_the_end_or_4_gib) in [(2, 0x0f), (7, 20 << 3)] {
            let mut bytes = closed.clone();
            bytes[pointer + byte] = beyond_the_end_or_4_gib;
            let found = verify(&folder.write("wild", bytes), &policy).unwrap();
            assert!(found.sound().any(|(id, _)| id.as_str() == "big"));
            losses.push(42 - found.sound().count());
        }
    }
    assert!(losses.iter().any(|lost| *lost > 0), "{losses:?}");
}

type Edit = fn(&mut Table<'_, &'static [u8], &'static [u8]>);

#[test]
#[ignore = "slow"]
fn edits_that_keep_the_checksums_right_are_found_too() {
    const OPEN_AT_0: [u8; 18] = [0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    fn forge(table: &mut Table<'_, &'static [u8], &'static [u8]>, payloads: &[&str]) {
        let mut plain = vec![0; 32];
        for payload in payloads {
            let content = format!(r#"{{"at":null,"kind":"a.b","payload":{payload}"#);
            plain.extend((content.len() as u32).to_be_bytes().into_iter().chain(content.bytes()));
        }
        table.insert(&OPEN_AT_0[..], &zstd::bulk::compress(&plain, 3).unwrap()[..]).unwrap();
    }
    let cases: [(&str, Edit, &[&str]); 9] = [
        ("segments", |table| drop(table.remove(&OPEN_AT_0[..])), &["out_of_order open 0"]),
        ("segments", |table| forge(table, &["1"]), &["broken_link open 1"]),
        ("segments", |table| forge(table, &["1,\"z\":1"]), &["malformed_record open 0"]),
        // Neither a long record nor many short ones may unpack to far more than they take.
        (
            "segments",
            |table| forge(table, &[&format!("{:?}", "x".repeat(1 << 20))]),
            &["damaged_file open 0"],
        ),
        ("segments", |table| forge(table, &["1"; 200]), &["damaged_file open 0"]),
        ("streams", |table| drop(table.remove(&b"a"[..])), &["missing_stream a"]),
        ("leaves", |table| drop(table.pop_last()), &["head_mismatch open", "rolled_back"]),
        ("checkpoints", |table| table.retain(|_, _| false).unwrap(), &["no_checkpoint"]),
        (
            "streams",
            |table| {
                let other = table.get(&b"b"[..]).unwrap().unwrap().value().to_vec();
                table.insert(&b"a"[..], &other[..]).unwrap();
            },
            &["head_mismatch a"],
        ),
    ];
    for (table, edit, expected) in cases {
        let Sample { folder, ledger, .. } = Sample::new();
        drop(ledger);
        let path = folder.path("sample.redb");
        let name = format!("operatebench.{table}");
        let database = redb::Database::open(&path).unwrap();
        let transaction = database.begin_write().unwrap();
        edit(&mut transaction.open_table(TableDefinition::new(&name)).unwrap());
        transaction.commit().unwrap();
        drop(database);
        let found = verify(&path, &trusting(1)).unwrap();
        assert_eq!(problems(&found), expected);
        assert_eq!(found.attested, Verdict::Fail);
        if table == "leaves" {
            let refused = Ledger::open_checked(&path).unwrap().checkpoint(&key(1));
            assert!(refused.unwrap_err().damage().is_some());
        }
    }
}

#[test]
fn a_checkpoint_reads_only_what_is_new_and_continues_the_last_whatever_its_frontier_says() {
    type Edit = fn(&mut Table<'_, &'static [u8], &'static [u8]>);
    let sign_after = |table: &str, edit: Edit, is_checked: bool| {
        let Sample { folder, ledger, latest, .. } = Sample::new();
        let grown = open("open", 3);
        ledger.commit(&[Append::after(&grown, open("open", 2).head())]).unwrap();
        commit(&ledger, &[sealed("new", 1), sealed("newer", 1)]);
        drop(ledger);
        let (path, name) = (folder.path("sample.redb"), format!("operatebench.{table}"));
        let database = redb::Database::open(&path).unwrap();
        let transaction = database.begin_write().unwrap();
        edit(&mut transaction.open_table(TableDefinition::new(&name)).unwrap());
        transaction.commit().unwrap();
        drop(database);
        let ledger = if is_checked { Ledger::open_checked(&path) } else { Ledger::open(&path) };
        let signed = ledger.unwrap().checkpoint(&key(1));
        let signed = signed.map_err(|it| it.damage().unwrap().code.to_string())?;
        let mut since = trusting(1);
        since.since = Some(latest);
        Ok::<_, String>((signed.root(), problems(&verify(&path, &since).unwrap())))
    };
    let sound = sign_after("frontier", |_| {}, false).unwrap();
    assert_eq!(sound.1, [""; 0]);
    let dropped: Edit = |table| table.retain(|_, _| false).unwrap();
    let false_one: Edit = |table| {
        let text = br#"{"tree":{"size":7,"roots":[]},"streams":5,"open":{}}"#;
        table.insert(&b""[..], &zstd::bulk::compress(text, 3).unwrap()[..]).unwrap();
    };
    for edit in [dropped, false_one] {
        assert_eq!(sign_after("frontier", edit, false).as_ref(), Ok(&sound));
    }

    // An old leaf that was changed is not read, and so is not signed either.
    let changed: Edit = |table| {
        let index = 1_u64.to_be_bytes();
        let data = table.get(&index[..]).unwrap().unwrap().value().to_vec();
        let data = edit(str::from_utf8(&data).unwrap(), "\"count\":4", "\"count\":3");
        table.insert(&index[..], data.as_bytes()).unwrap();
    };
    let (root, found) = sign_after("leaves", changed, false).unwrap();
    assert!(root == sound.0 && found.contains(&"forked".into()), "{found:?}");
    assert_eq!(sign_after("leaves", changed, true), Err("forked".into()));

    let refusals: [(&str, Edit, &str); 5] = [
        ("leaves", |table| drop(table.pop_last()), "bad_leaf"),
        ("leaves", |table| drop(table.remove(&7_u64.to_be_bytes()[..])), "bad_leaf"),
        ("streams", |table| drop(table.remove(&b"new"[..])), "missing_stream"),
        ("segments", |table| drop(table.pop_last()), "missing_records"),
        ("segments", |table| table.retain(|key, _| key[7] != 3).unwrap(), "missing_records"),
    ];
    for (table, edit, code) in refusals {
        assert_eq!(sign_after(table, edit, false), Err(code.into()));
    }
}

#[test]
fn no_flipped_bit_in_a_name_hides_a_stream_from_a_listing() {
    let folder = Folder::new();
    let names = |kind: &str| Vec::from_iter((0..60).map(|at| id(&format!("{kind}{at:02}"))));
    let kinds = ["early:", "middle_", "zeta_"];
    let streams = kinds.iter().flat_map(|kind| names(kind)).enumerate();
    let streams = streams.map(|(at, id)| [sealed, open][at % 7 / 6](id.as_str(), 1));
    commit(&folder.ledger("l"), &Vec::from_iter(streams));
    let sound = fs::read(folder.path("l")).unwrap();
    let is_name = |at: &usize| kinds.iter().any(|kind| sound[*at..].starts_with(kind.as_bytes()));
    let is_caught = |at: usize| {
        let mut bytes = sound.clone();
        bytes[at + at % 8] ^= 1 << (at % 5);
        let path = folder.write(&at.to_string(), bytes);
        let archive = Archive::open(&path).unwrap();
        fs::remove_file(path).unwrap();
        kinds.iter().any(|kind| match archive.heads(kind) {
            Ok(heads) => {
                assert!(heads.into_iter().map(|it| it.0).eq(names(kind)), "byte {at}");
                false
            }
            Err(error) => error.damage().is_some(),
        })
    };
    let caught = (0..sound.len()).into_par_iter().filter(is_name).filter(|at| is_caught(*at));
    // Each name stands in a leaf and in a row.
    assert!(caught.count() >= 2 * 180);
}

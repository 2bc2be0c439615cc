//! Appends a stream of your own to a ledger, signs the ledger, and verifies it.
//!
//! ```sh
//! cargo run --example own_stream
//! ```

use std::error::Error;

use operatebench::ledger::{Append, Ledger, Policy, SigningKey, Stream, Verdict};
use serde::Serialize;

/// A payload is anything that serialises without floats.
#[derive(Serialize)]
struct Deployed<'a> {
    service: &'a str,
    build: u32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let ledger = Ledger::open(folder.path().join("releases.redb"))?;

    let mut release = Stream::new("release-42".parse()?);
    release.append(None, "release.deployed", &Deployed { service: "search", build: 1207 })?;
    ledger.commit(&[Append::whole(&release)])?;

    // Later, perhaps in another process. An append states the head that it expects, so of two
    // writers who continue from the same record, one is refused.
    let mut release = ledger.archive().stream(release.id())?.ok_or("it was committed")?;
    let expected = release.head();
    release.append(None, "release.deployed", &Deployed { service: "billing", build: 88 })?;
    release.append(None, "seal.released", &())?;
    ledger.commit(&[Append::after(&release, expected)])?;
    release.records().for_each(|record| println!("{}", record.text()));

    let key = SigningKey::generate()?;
    println!("\n{}", ledger.checkpoint(&key)?);

    let mut policy = Policy::default();
    policy.trusted.push(key.public_key());
    let found = ledger.archive().verify(&policy)?;
    println!("{} records: chains {}, attested {}", found.records(), found.chains, found.attested);
    assert_eq!(found.attested, Verdict::Pass);
    Ok(())
}

//! Regrades one pack's episodes under another engine, and stores a signed correction for each.
//!
//! ```sh
//! cargo run --example regrade -- runs/ledger.redb maintenance 1.0.0 maintainer.key NOTE-7
//! ```

use std::error::Error;

use operatebench::{
    Filter, Registry, Regrader, Signer,
    ledger::{Archive, Ledger, SigningKey},
};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path, pack, engine, key, reason] = &arguments[..] else {
        return Err("give a ledger, a pack, an engine, a private key and a reason".into());
    };
    let registry = Registry::builtin();
    let signer = Signer::new(SigningKey::read(key)?, reason.parse()?);
    // Opening a ledger to write would create a missing one, so it is read first.
    let ids = Filter::default().pack(pack).graded().select(&registry, &Archive::open(path)?)?;

    let ledger = Ledger::open(path)?;
    let mut refused = 0;
    let regrader = Regrader::new(&registry, ledger.archive())?;
    regrader.correct(&ledger, &signer, &ids, engine.as_str(), |id, result| match result {
        Ok(Some(it)) => println!("{id}: reliable was {}, and is {}", it.was_reliable, it.reliable),
        Ok(None) => println!("{id} is at {engine} already"),
        Err(cause) => {
            eprintln!("{id}: {cause}");
            refused += 1;
        }
    })?;
    if refused == 0 { Ok(()) } else { Err(format!("{refused} were refused").into()) }
}

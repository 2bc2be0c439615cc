//! A projection of your own, which catches up from where it stopped: how often each kind of
//! record occurs in a ledger's episodes.
//!
//! ```sh
//! cargo run --example own_projection
//! ```

use std::{collections::BTreeMap, error::Error};

use operatebench::{
    Assignment, Registry,
    ledger::{Append, Archive, Head, Ledger, ReadError, StreamId},
    projections::Episode,
};

/// The view and its position belong together: store both in one step, or neither.
#[derive(Debug, Default, PartialEq)]
struct KindCounts {
    counts: BTreeMap<String, u64>,
    leaves_seen: u64,
    /// An open stream grows without a new leaf, so each has a position of its own.
    following: BTreeMap<StreamId, Head>,
}

impl KindCounts {
    /// Folds what is new, and returns how many records that was.
    fn catch_up(&mut self, archive: &Archive) -> Result<usize, ReadError> {
        let mut ended = Vec::new();
        for (id, leaf) in archive.leaves(self.leaves_seen)? {
            self.leaves_seen += 1;
            if id.as_str().starts_with(Episode::PREFIX) {
                self.following.entry(id.clone()).or_insert(Head::EMPTY);
                ended.extend(leaf.sealed.then_some(id));
            }
        }
        let mut folded = 0;
        for (id, position) in &mut self.following {
            let Some(tail) = archive.tail(id, *position)? else { continue };
            for record in tail.records() {
                *self.counts.entry(record.kind().into()).or_default() += 1;
                folded += 1;
            }
            *position = tail.head();
        }
        // Only its sealed leaf retires a stream: one sealed just now will still be listed again.
        for id in ended {
            self.following.remove(&id);
        }
        Ok(folded)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let ledger = Ledger::open(folder.path().join("ledger.redb"))?;
    let registry = Registry::builtin();
    let pack = registry.find("maintenance")?;
    let (spec, agent) = (pack.spec(None)?, pack.agent("reference")?);
    ledger.commit(&[Append::whole(spec.document().stream())])?;

    let mut view = KindCounts::default();
    for scenario in ["V1", "V3"] {
        let assignment = Assignment::new(pack, spec.clone(), scenario, agent.identity())?;
        let mut run = assignment.start()?;
        let begun = run.stream().head();
        ledger.commit(&[Append::whole(run.stream())])?;
        println!("{scenario} has begun: {} new records", view.catch_up(ledger.archive())?);

        run.play(&mut *agent.instantiate())?;
        ledger.commit(&[Append::after(&assignment.seal(run)?.stream, begun)])?;
        println!("{scenario} is sealed: {} new records", view.catch_up(ledger.archive())?);
    }
    view.counts.iter().for_each(|(kind, count)| println!("{count:5} {kind}"));

    // A projection can always be dropped and built again.
    let mut rebuilt = KindCounts::default();
    rebuilt.catch_up(ledger.archive())?;
    assert_eq!(rebuilt, view);
    Ok(())
}

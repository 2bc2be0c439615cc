//! A projection of your own, which catches up from where it stopped: how often each kind of fact
//! occurs in a ledger's episodes.
//!
//! ```sh
//! cargo run --example own_projection
//! ```

use std::{collections::BTreeMap, error::Error};

use operatebench::{
    Assignment, Registry,
    ledger::{Append, Ledger},
    projections::{Entry, folds::Projection, follow::Position},
};

#[derive(Debug, Default, PartialEq)]
struct KindCounts(BTreeMap<&'static str, u64>);

impl Projection<'_> for KindCounts {
    fn apply(&mut self, entry: &Entry) {
        *self.0.entry(entry.fact.kind()).or_default() += 1;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let ledger = Ledger::open(folder.path().join("ledger.redb"))?;
    let registry = Registry::builtin();
    let pack = registry.find("maintenance")?;
    let spec = pack.spec(None)?;
    let agent = pack.agent("reference")?;
    ledger.commit(&[Append::whole(spec.document().stream())])?;

    let mut counts = KindCounts::default();
    let mut position = Position::default();
    for scenario in ["V1", "V3"] {
        let assignment = Assignment::new(pack, spec.clone(), scenario, agent.identity())?;
        let mut run = assignment.start()?;
        let begun = run.stream().head();
        ledger.commit(&[Append::whole(run.stream())])?;
        let new = position.catch_up(ledger.archive(), &mut counts)?;
        println!("{scenario} has begun: {new} new facts");

        run.play(&mut *agent.instantiate())?;
        ledger.commit(&[Append::after(&assignment.seal(run)?.stream, begun)])?;
        let new = position.catch_up(ledger.archive(), &mut counts)?;
        println!("{scenario} is sealed: {new} new facts");
    }
    counts.0.iter().for_each(|(kind, count)| println!("{count:5} {kind}"));

    // A projection can always be dropped and built again.
    let mut rebuilt = KindCounts::default();
    Position::default().catch_up(ledger.archive(), &mut rebuilt)?;
    assert_eq!(rebuilt, counts);
    Ok(())
}

//! Times the ledger and the commands beside bare SHA-256 and SQLite, as ratios within one run.
//!
//! `cargo run --release --features benchmark --example benchmark -- [EPISODES [FILTER]...]`

mod append;
mod meter;

use std::{
    error::Error, fs, hint::black_box, os::unix::fs::MetadataExt, path::Path, process::ExitCode,
};

use meter::{Cost, command, measure};
use operatebench::{
    Assignment, Auditor, Registry,
    ledger::{Archive, Digest, Policy, Stream},
};
use rayon::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const ROUNDS: usize = 5;

const CAMPAIGN: &str = "campaign --pack maintenance --scenario V1 --agent reference \
                        --trials {count} --jobs {threads} --ledger campaign.redb";

/// Commands, each with what it leaves behind. They run in this order, in one folder.
const COMMANDS: &[(&str, &str)] = &[
    ("verify runs/ledger.redb", ""),
    ("verify --no-execute runs/ledger.redb", ""),
    ("replay --all", ""),
    ("regrade --dry-run --all --engine 0.13.0", ""),
    ("export --output all.jsonl", "all.jsonl"),
    ("verify all.jsonl", ""),
    ("import all.jsonl --ledger copy.redb", "copy.redb"),
    (CAMPAIGN, "campaign.redb"),
    ("report campaign.redb", ""),
];

fn main() -> Result<ExitCode> {
    if let Some(exit) = meter::run_as_command() {
        return exit;
    }
    let mut arguments = std::env::args().skip(1);
    let count = arguments.next().map_or(Ok(2000), |count| count.parse())?;
    let filters = arguments.collect();
    // Beside the build, since the system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(std::env::current_exe()?.parent().ok_or("no folder")?)?;

    let streams = record(&Registry::builtin(), "maintenance", "V1", count)?;
    let bytes: usize = streams.iter().map(Stream::byte_len).sum();
    let ledger = folder.path().join("runs/ledger.redb");
    append::to_ledger(&ledger, &streams, 100)?;
    println!(
        "{count} episodes, {} MB of records, taking {:.2}x that on disk; medians of {ROUNDS}",
        bytes / 1_000_000,
        fs::metadata(&ledger)?.blocks() as f64 * 512.0 / bytes as f64
    );

    let bench = Bench { streams, folder: folder.path(), filters };
    bench.appending()?;
    bench.reading("chains", &ledger, |archive| Ok(archive.verify(&Policy::default())?.is_ok()))?;
    let registry = Registry::builtin();
    let auditor = Auditor::new(&registry, Policy::default()).execute(false);
    bench.reading("audit", &ledger, |archive| {
        Ok(auditor.audit(archive, |_| {})?.findings.is_ok())
    })?;
    bench.commands()?;
    bench.folder_packs()?;
    Ok(ExitCode::SUCCESS)
}

/// The spec of `pack`, and `count` episodes of its reference agent on `scenario`.
fn record(registry: &Registry, pack: &str, scenario: &str, count: usize) -> Result<Vec<Stream>> {
    let pack = registry.find(pack)?;
    let (spec, agent) = (pack.spec(None)?, pack.agent("reference")?);
    let mut streams = vec![spec.document().stream().clone()];
    let assignment = Assignment::new(pack, spec, scenario, agent.identity())?;
    let play = |_| Ok(assignment.play(&mut *agent.instantiate())?.stream);
    streams.extend((0..count).into_par_iter().map(play).collect::<Result<Vec<_>>>()?);
    Ok(streams)
}

struct Bench<'a> {
    streams: Vec<Stream>,
    folder: &'a Path,
    filters: Vec<String>,
}

impl Bench<'_> {
    fn wants(&self, row: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| row.contains(filter))
    }

    /// Prints the median of each of the figures that `round` gives, followed by its unit.
    fn row<const N: usize>(
        &self,
        name: &str,
        units: [&str; N],
        mut round: impl FnMut() -> Result<[f64; N]>,
    ) -> Result {
        if !self.wants(name) {
            return Ok(());
        }
        let mut rounds = (0..ROUNDS).map(|_| round()).collect::<Result<Vec<_>>>()?;
        print!("{name:<28.28}");
        for (column, unit) in units.into_iter().enumerate() {
            rounds.sort_by(|a, b| a[column].total_cmp(&b[column]));
            print!("{:>9.2}{unit}", rounds[ROUNDS / 2][column]);
        }
        println!();
        Ok(())
    }

    fn per_second(&self, seconds: f64) -> f64 {
        (self.streams.len() - 1) as f64 / seconds
    }

    /// The CPU time of hashing every record, already in memory.
    fn hashing(&self) -> Result<f64> {
        let hash_all = || {
            for record in self.streams.iter().flat_map(Stream::records) {
                black_box(Digest::of(record.text()));
            }
            Ok(())
        };
        Ok(measure(hash_all)?.cpu)
    }

    fn appending(&self) -> Result {
        for batch in [1, 100] {
            let name = format!("append, {batch} a commit");
            self.row(&name, ["x SQLite's speed", " episodes/s"], || {
                let scratch = tempfile::tempdir_in(self.folder)?;
                let file = |name| scratch.path().join(name);
                let ours = measure(|| append::to_ledger(&file("redb"), &self.streams, batch))?;
                let theirs = measure(|| append::to_sqlite(&file("sqlite"), &self.streams, batch))?;
                Ok([theirs.wall / ours.wall, self.per_second(ours.wall)])
            })?;
        }
        Ok(())
    }

    /// Times `check` of a ledger that is already open.
    fn reading(
        &self,
        name: &str,
        ledger: &Path,
        check: impl Fn(&Archive) -> Result<bool> + Sync,
    ) -> Result {
        let verify = |threads| -> Result<Cost> {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
            let archive = Archive::open(ledger)?;
            measure(|| match pool.install(|| check(&archive))? {
                true => Ok(()),
                false => Err("the ledger does not verify".into()),
            })
        };
        self.row(name, ["x SHA-256", " episodes/s", "x on two threads"], || {
            let (one, two) = (verify(1)?, verify(2)?);
            Ok([one.cpu / self.hashing()?, self.per_second(one.cpu), one.wall / two.wall])
        })
    }

    /// The CPU time of each record of a folder pack, beside that of a pack in Rust.
    fn folder_packs(&self) -> Result {
        let registry = Registry::builtin();
        let auditor = Auditor::new(&registry, Policy::default());
        let per_record = |pack, scenario| -> Result<[f64; 2]> {
            let mut streams = Vec::new();
            let playing =
                measure(|| record(&registry, pack, scenario, 200).map(|it| streams = it))?;
            let records: usize = streams.iter().map(|it| it.records().count()).sum();
            let archive = Archive::in_memory(streams, &[])?;
            let verifying = measure(|| match auditor.audit(&archive, |_| {})?.findings.is_ok() {
                true => Ok(()),
                false => Err("the episodes do not verify".into()),
            })?;
            Ok([playing.cpu, verifying.cpu].map(|it| it / records as f64))
        };
        for (pack, scenario) in
            [("shipment", "correction"), ("bookkeeping", "reopen"), ("launch", "consent_revoked")]
        {
            self.row(&format!("folder pack {pack}"), ["x Rust to play", "x to verify"], || {
                let (folder, native) =
                    (per_record(pack, scenario)?, per_record("maintenance", "V1")?);
                Ok([folder[0] / native[0], folder[1] / native[1]])
            })?;
        }
        Ok(())
    }

    fn commands(&self) -> Result {
        for (line, leaves) in COMMANDS {
            let line = line.replace("{count}", &(self.streams.len() - 1).to_string());
            let run = |threads: usize| {
                if !leaves.is_empty() && self.folder.join(leaves).exists() {
                    fs::remove_file(self.folder.join(leaves))?;
                }
                command(&line.replace("{threads}", &threads.to_string()), self.folder, threads)
            };
            let reads_it = |(other, _): &(&str, &str)| other.contains(leaves) && self.wants(other);
            if !leaves.is_empty() && !self.wants(&line) && COMMANDS.iter().any(reads_it) {
                run(2)?;
            }
            self.row(&line, ["x SHA-256", " episodes/s", "x on two threads", " MB"], || {
                let ((one, _), (two, peak_bytes)) = (run(1)?, run(2)?);
                let ratio = one.cpu / self.hashing()?;
                Ok([ratio, self.per_second(one.cpu), one.wall / two.wall, peak_bytes / 1e6])
            })?;
        }
        Ok(())
    }
}

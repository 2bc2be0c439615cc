//! Times the ledger and the commands beside bare SHA-256 and SQLite, as ratios within one run.
//!
//! `cargo run --release --features benchmark --example benchmark -- [EPISODES [FILTER]...]`

mod append;
mod meter;
mod model;

use std::{
    error::Error, fs, hint::black_box, os::unix::fs::MetadataExt, path::Path, process::ExitCode,
    sync::atomic::Ordering,
};

use meter::{Cost, command, measure};
use operatebench::{
    Assignment, Auditor, Registry,
    ledger::{Archive, Digest, Policy, Stream},
};
use rayon::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How many variants one campaign plays. A larger ledger has several campaigns.
const CAMPAIGN: usize = 2000;
const LEDGER: &str = "runs/ledger.redb";
const PLAY: &str = "campaign --pack maintenance --agent reference";

/// Commands on the whole ledger, each with what it leaves behind. They run in this order.
const COMMANDS: &[(&str, &str)] = &[
    ("verify runs/ledger.redb", ""),
    ("verify --no-execute", ""),
    ("regrade --dry-run --all --engine 1.0.0", ""),
    ("export --output all.zst", "all.zst"),
    ("verify all.zst", ""),
    ("import all.zst --ledger copy.redb", "copy.redb"),
];

/// Commands whose cost should not grow with the ledger, after those that prepare them.
const SMALL_JOBS: [&[&str]; 2] = [
    &[
        "keygen --output key",
        "checkpoint --key key --output first",
        "campaign --pack maintenance --agent reference --label small",
        "run --pack maintenance --scenario V1 --agent reference --output one.jsonl",
    ],
    &[
        "import one.jsonl",
        "export last --output last.zst",
        "checkpoint --key key --output second",
        "report --campaign small",
    ],
];

fn main() -> Result<ExitCode> {
    if let Some(exit) = meter::run_as_command() {
        return exit;
    }
    let mut arguments = std::env::args().skip(1);
    let count = arguments.next().map_or(Ok(CAMPAIGN), |count| count.parse())?;
    // Beside the build, since the system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(std::env::current_exe()?.parent().ok_or("no folder")?)?;
    let (folder, filters) = (folder.path(), arguments.collect());
    let mut bench = Bench { count, sample: Vec::new(), folder, filters };

    let played = bench.play(1)?;
    let archive = Archive::open(folder.join(LEDGER))?;
    for (id, _) in archive.heads_in_order("")?.into_iter().take(2 * CAMPAIGN + 1) {
        bench.sample.extend(archive.stream(&id)?);
    }
    let bytes: usize = bench.sample.iter().map(Stream::byte_len).sum();
    println!(
        "{count} episodes, each with its spec {:.1} KB of records and {:.1} KB on disk",
        bytes as f64 / count.min(CAMPAIGN) as f64 / 1e3,
        fs::metadata(folder.join(LEDGER))?.blocks() as f64 * 512.0 / count as f64 / 1e3
    );
    drop(archive);

    let mut first = Some(played);
    bench.command_row("campaign", count, |threads| {
        first.take().map_or_else(|| bench.play(threads), Ok)
    })?;
    bench.commands()?;
    bench.small_jobs()?;
    bench.many_jobs()?;
    bench.appending()?;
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
    count: usize,
    /// The streams of the first campaign.
    sample: Vec<Stream>,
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
        let mut rounds = (0..self.rounds()).map(|_| round()).collect::<Result<Vec<_>>>()?;
        print!("{name:<28.28}");
        for (column, unit) in units.into_iter().enumerate() {
            rounds.sort_by(|a, b| a[column].total_cmp(&b[column]));
            print!("{:>9.2}{unit}", rounds[rounds.len() / 2][column]);
        }
        println!();
        Ok(())
    }

    fn rounds(&self) -> usize {
        if self.count <= CAMPAIGN { 3 } else { 1 }
    }

    /// Makes the ledger anew, of variants that all differ.
    fn play(&self, threads: usize) -> Result<Cost> {
        self.remove(LEDGER)?;
        let mut total = Cost::default();
        for first in (0..self.count).step_by(CAMPAIGN) {
            let count = CAMPAIGN.min(self.count - first);
            command(
                &format!("generate --seed {first} --count {count} --output specs"),
                self.folder,
                1,
            )?;
            let cost =
                command(&format!("{PLAY} --spec specs --jobs {threads}"), self.folder, threads)?;
            fs::remove_dir_all(self.folder.join("specs"))?;
            (total.cpu, total.wall) = (total.cpu + cost.cpu, total.wall + cost.wall);
            total.peak_mb = total.peak_mb.max(cost.peak_mb);
        }
        Ok(total)
    }

    fn remove(&self, name: &str) -> Result {
        let path = self.folder.join(name);
        if path.is_file() { Ok(fs::remove_file(path)?) } else { Ok(()) }
    }

    /// The CPU time of hashing an episode's records and its spec's, already in memory.
    fn hashing(&self) -> Result<f64> {
        let hash_all = || {
            for record in self.sample.iter().flat_map(Stream::records) {
                black_box(Digest::of(record.text()));
            }
            Ok(())
        };
        Ok(measure(hash_all)?.cpu / self.count.min(CAMPAIGN) as f64)
    }

    /// Times work on so many `episodes`, on one thread. A small ledger is tried on two as well.
    fn command_row(
        &self,
        name: &str,
        episodes: usize,
        mut run: impl FnMut(usize) -> Result<Cost>,
    ) -> Result {
        self.row(name, ["x SHA-256", " episodes/s", " MB", "x on two threads"], || {
            let one = run(1)?;
            let two = (self.count <= CAMPAIGN).then(|| run(2)).transpose()?;
            let each = one.cpu / episodes as f64;
            let speed_up = two.map_or(f64::NAN, |two| one.wall / two.wall);
            Ok([each / self.hashing()?, 1.0 / each, one.peak_mb, speed_up])
        })
    }

    fn appending(&self) -> Result {
        // A campaign stores its plan and its specs first.
        let episodes = &self.sample[self.sample.len() - self.count.min(CAMPAIGN)..];
        for batch in [1, 100] {
            let name = format!("append, {batch} a commit");
            self.row(&name, ["x SQLite's speed", " episodes/s"], || {
                let scratch = tempfile::tempdir_in(self.folder)?;
                let file = |name| scratch.path().join(name);
                let ours = measure(|| append::to_ledger(&file("redb"), episodes, batch))?;
                let theirs = measure(|| append::to_sqlite(&file("sqlite"), episodes, batch))?;
                Ok([theirs.wall / ours.wall, episodes.len() as f64 / ours.wall])
            })?;
        }
        Ok(())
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
            let run =
                |threads| self.remove(leaves).and_then(|()| command(line, self.folder, threads));
            let reads_it = |(other, _): &(&str, &str)| other.contains(leaves) && self.wants(other);
            if !leaves.is_empty() && !self.wants(line) && COMMANDS.iter().any(reads_it) {
                run(2)?;
            }
            self.command_row(line, self.count, run)?;
        }
        let last = (self.count - 1) % CAMPAIGN + 1;
        self.command_row("report of the last campaign", last, |threads| {
            command("report", self.folder, threads)
        })
    }

    /// The wall time of episodes that all wait for a model at once, beside that of the waits alone.
    fn many_jobs(&self) -> Result {
        const JOBS: u32 = 256;
        let (address, mut round) = (model::serve()?, 0);
        self.row("campaign --jobs 256", ["x the ideal", " s", " MB"], || {
            round += 1;
            let line = format!(
                "campaign --pack maintenance --scenario V1 --trials {JOBS} --jobs {JOBS} \
                 --model slow-{round} --base-url http://{address}/v1"
            );
            let Cost { wall, peak_mb, .. } = command(&line, self.folder, 2)?;
            let ideal = model::LATENCY * model::CALLS.swap(0, Ordering::Relaxed) / JOBS;
            Ok([wall / ideal.as_secs_f64(), wall, peak_mb])
        })
    }

    fn small_jobs(&self) -> Result {
        let [preparations, jobs] = SMALL_JOBS;
        if self.wants("small jobs") {
            preparations.iter().try_for_each(|line| command(line, self.folder, 2).map(drop))?;
            for line in jobs {
                let Cost { cpu, read_mb, peak_mb, .. } = command(line, self.folder, 1)?;
                println!("{line:<28.28}{cpu:>9.2} s{read_mb:>9.1} MB read{peak_mb:>9.1} MB");
            }
        }
        Ok(())
    }
}

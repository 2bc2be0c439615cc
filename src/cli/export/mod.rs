//! `export`: here the episodes are chosen, and a module for each format writes them.

mod bundle;
mod salvage;
mod tables;
mod trace;

use std::path::PathBuf;

use super::{
    Answer, Context, Failure,
    stored::{self, LedgerArg},
};
use crate::{
    Selection,
    evaluator::Gradebook,
    export::{Subject, Trace},
    ledger::{Archive, StreamId},
};

#[derive(clap::Args)]
pub(super) struct Export {
    /// The episodes or trials: each an id, the start of one, `last`, or a run's id [default: the whole ledger]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The trials of this campaign, with its plan: its label, its id or the start of that, or `last`
    #[arg(long, value_name = "ID", conflicts_with = "ids")]
    campaign: Option<String>,
    /// The file to write, or for CSV and Parquet a folder for all three tables
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// What to write [default: bundle, unless --output ends in .csv, .parquet or .html]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write only this table of CSV or Parquet
    #[arg(long, value_enum)]
    table: Option<tables::Table>,
    /// Write only what this checkpoint covers, with it in place of the latest
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Carry a proof for each stream in place of every leaf, which hides what else the ledger holds
    #[arg(long)]
    proofs_only: bool,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The records as they were hashed, for `verify` and `import`
    Bundle,
    /// Harbor's trajectory format, version 1.8: one episode a line
    Atif,
    /// OpenTelemetry traces as OTLP/JSON, with the GenAI conventions
    Otlp,
    /// Tables of episodes, dimensions and events
    Csv,
    /// The same tables as Parquet
    Parquet,
    /// One web page that holds the bundle, checks it and shows its episodes
    #[cfg(feature = "web")]
    Html,
}

impl Format {
    fn holds_a_bundle(self) -> bool {
        #[cfg(feature = "web")]
        if self == Self::Html {
            return true;
        }
        self == Self::Bundle
    }
}

impl Export {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        if self.table.is_some() && !matches!(self.format(), Format::Csv | Format::Parquet) {
            return Err(Failure::refused("--table needs --format csv or --format parquet"));
        }
        if self.format().holds_a_bundle() {
            // What another process commits meanwhile must be neither chosen nor listed.
            let archive = self.ledger.inspect()?.snapshot()?;
            return bundle::write(context, &self, &archive, &self.select(&archive)?);
        }
        if self.checkpoint.is_some() || self.proofs_only {
            return Err(Failure::refused("--checkpoint and --proofs-only apply only to a bundle"));
        }
        // A view could not tell of the episodes that a cut-off bundle has lost, so that is refused.
        let archive = self.ledger.open()?;
        let selection = self.select(&archive)?;
        let ids = selection.episodes(&archive)?;
        if matches!(&selection, Selection::Episodes(named) if named.len() > ids.len()) {
            return Err(Failure::refused("this format holds episodes, and no trials of a suite"));
        }
        let tables = |encoding| tables::write(context, &self, &archive, &ids, &encoding);
        match self.format() {
            Format::Atif => trace::write(context, &self, &archive, &ids, Trace::Atif),
            Format::Otlp => trace::write(context, &self, &archive, &ids, Trace::Otlp),
            Format::Parquet => tables(tables::Encoding::parquet()?),
            _ => tables(tables::Encoding::CSV),
        }
    }

    fn format(&self) -> Format {
        self.format.unwrap_or(match self.output.extension().and_then(|it| it.to_str()) {
            Some("csv") => Format::Csv,
            Some("parquet") => Format::Parquet,
            #[cfg(feature = "web")]
            Some("html") => Format::Html,
            _ => Format::Bundle,
        })
    }

    fn select(&self, archive: &Archive) -> Result<Selection, Failure> {
        if let Some(name) = &self.campaign {
            return stored::campaign(archive, name);
        }
        if self.ids.is_empty() {
            return Ok(Selection::Everything);
        }
        Ok(Selection::Episodes(stored::find_all(archive, &self.ids)?.into_iter().collect()))
    }
}

/// An episode for a view, which has no way to show a faulty correction and so refuses one.
fn read(archive: &Archive, gradebook: &Gradebook<'_>, id: &StreamId) -> Result<Subject, Failure> {
    let (stream, episode) = stored::load(archive, id)?;
    let last = stream.records().next_back().expect("an episode has its opening");
    let history = stored::history(gradebook, id, &episode.opening, &last)?;
    if let Some(fault) = history.as_ref().and_then(|history| history.faults().first()) {
        return Err(Failure::Damaged(format!("{id}: {fault}")));
    }
    Ok(Subject { stream, episode, history })
}

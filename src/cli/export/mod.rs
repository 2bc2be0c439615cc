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
use crate::{Selection, export::Trace, ledger::Archive};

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
    /// What to write
    #[arg(long, value_enum, default_value_t = Format::Bundle)]
    format: Format,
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
        if self.table.is_some() && !matches!(self.format, Format::Csv | Format::Parquet) {
            return Err(Failure::refused("--table needs --format csv or --format parquet"));
        }
        if !self.format.holds_a_bundle() && (self.checkpoint.is_some() || self.proofs_only) {
            return Err(Failure::refused("--checkpoint and --proofs-only apply only to a bundle"));
        }
        let archive = self.ledger.inspect()?;
        let selection = self.select(&archive)?;
        let tables = |encoding| tables::write(context, &self, &archive, &selection, &encoding);
        match self.format {
            Format::Bundle => bundle::write(context, &self, &archive, &selection),
            Format::Atif => trace::write(context, &self, &archive, &selection, Trace::Atif),
            Format::Otlp => trace::write(context, &self, &archive, &selection, Trace::Otlp),
            Format::Csv => tables(tables::Encoding::CSV),
            Format::Parquet => tables(tables::Encoding::parquet()?),
            #[cfg(feature = "web")]
            Format::Html => bundle::write(context, &self, &archive, &selection),
        }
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

//! `export`: here the episodes are chosen, and a module for each format writes them.

mod bundle;
mod salvage;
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
    /// The file to write
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// What to write
    #[arg(long, value_enum, default_value_t = Format::Bundle)]
    format: Format,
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
}

impl Export {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let archive = self.ledger.inspect()?;
        let selection = self.select(&archive)?;
        match self.format {
            Format::Bundle => bundle::write(context, &self, &archive, &selection),
            Format::Atif => trace::write(context, &self, &archive, &selection, Trace::Atif),
            Format::Otlp => trace::write(context, &self, &archive, &selection, Trace::Otlp),
        }
    }

    fn select(&self, archive: &Archive) -> Result<Selection, Failure> {
        if self.ids.is_empty() {
            return Ok(Selection::Everything);
        }
        Ok(Selection::Episodes(stored::find_all(archive, &self.ids)?.into_iter().collect()))
    }
}

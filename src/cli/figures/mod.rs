//! `report` and `compare`, and the flags that they share.

pub(super) mod compare;
mod junit;
pub(super) mod report;
mod sheet;
mod wording;

use std::path::{Path, PathBuf};

use junit::Case;
use serde::Serialize;
use sheet::Sheet;

use super::{
    Context, Failure, evidence,
    output::{self, Page},
    progress,
};
use crate::{
    Depth, Registry,
    campaign::{Attestation, Reporter},
    evaluator::campaign::{Floor, Floors, Report},
    ledger::Archive,
};

/// How a campaign is read, and what it is held to.
#[derive(clap::Args)]
struct Scrutiny {
    /// A public key, which must attest the file; only its corrections then count. Repeatable
    #[arg(long, value_name = "KEY.pub")]
    trust: Vec<PathBuf>,
    /// Count each trial's grade under this engine [default: its effective grade]
    #[arg(long, value_name = "VERSION")]
    engine: Option<String>,
    /// Also execute the recorded decisions again
    #[arg(long)]
    execute: bool,
    /// Fail below this Reliable Operation Rate, from 0 to 1. Exclusions that the agent reported
    /// count as failures, unless --max-excluded is given and holds
    #[arg(long, value_name = "R", value_parser = share)]
    min_reliable: Option<f64>,
    /// Fail if more trials of an agent are excluded or aborted; up to so many are not held against it
    #[arg(long, value_name = "N")]
    max_excluded: Option<usize>,
    /// Fail if more episodes of an agent have a critical violation
    #[arg(long, value_name = "N")]
    max_critical: Option<usize>,
}

impl Scrutiny {
    /// An auditor has every checksum of the file read.
    fn open(&self, path: &Path) -> Result<Archive, Failure> {
        let opened =
            if self.trust.is_empty() { Archive::open(path) } else { Archive::inspect(path) };
        super::stored::LedgerArg::found(opened)
    }

    fn reporter<'a>(
        &self,
        registry: &'a Registry,
        archive: &'a Archive,
    ) -> Result<Reporter<'a>, Failure> {
        Ok(Reporter::new(registry, archive)
            .trust(evidence::trusted(&self.trust)?)
            .engine(self.engine.as_deref().map(Into::into))
            .depth(if self.execute { Depth::Execution } else { Depth::Grade })
            .progress(progress::counter("grading")))
    }

    fn floors(&self, report: &Report, attestation: Option<&Attestation>) -> Vec<Floor> {
        let mut floors = Floors::default();
        (floors.min_reliable, floors.max_excluded, floors.max_critical) =
            (self.min_reliable, self.max_excluded, self.max_critical);
        let attested = attestation.map(|it| wording::attested("attested", it));
        floors.check(report).into_iter().chain(attested).collect()
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("expected a share from 0 to 1, such as 0.95")
}

#[derive(clap::Args)]
struct Delivery {
    /// How to write the result [default: text, or by the extension of --output]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write it to this file, and print the text or JSON as well
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Junit,
}

/// A result in its three forms.
#[derive(Serialize)]
struct Shown<'a, T> {
    ok: bool,
    #[serde(flatten)]
    value: &'a T,
    floors: &'a [Floor],
    #[serde(skip)]
    sheet: Sheet,
    #[serde(skip)]
    cases: Vec<Case>,
}

impl<T: Serialize> output::Report for Shown<'_, T> {
    fn describe(&self, page: &mut Page) {
        self.sheet.describe(page);
    }
}

impl Delivery {
    fn deliver(
        &self,
        context: &Context<'_>,
        shown: &Shown<'_, impl Serialize>,
    ) -> Result<(), Failure> {
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        let format = self.format.or(match extension {
            Some("json") => Some(Format::Json),
            Some("md") => Some(Format::Markdown),
            Some("xml") => Some(Format::Junit),
            _ => None,
        });
        let write = |out: &mut dyn std::io::Write| match format.unwrap_or(Format::Text) {
            Format::Json => {
                serde_json::to_writer_pretty(&mut *out, shown)?;
                writeln!(out)
            }
            Format::Markdown => out.write_all(shown.sheet.markdown().as_bytes()),
            Format::Junit => out.write_all(junit::document(&shown.sheet, &shown.cases).as_bytes()),
            Format::Text => {
                let mut page = Page::default();
                shown.sheet.describe(&mut page);
                write!(out, "{page}")
            }
        };
        match &self.output {
            Some(path) => {
                evidence::replace(path, write)?;
                context.output.print(shown)
            }
            None if format.is_some() => context.output.write(write),
            None => context.output.print(shown),
        }
    }
}

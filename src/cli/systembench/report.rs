//! `summary` and `report`, and the files of a run.

use std::path::{Path, PathBuf};

use super::{flags::FloorArgs, text::Explained};
use crate::{
    agents::child::Child,
    cli::{
        Context,
        input::{audit::TrustArgs, evidence::replace, stored::LedgerArg},
        output::{Answer, Failure, commas, warn},
    },
    evaluator::suite::{Floors, Folded, Report},
    projections::{
        pyjson::{Indenter, Value},
        track::TrialOpening,
    },
    systembench::{self, Grades},
};

const REPORT: &str = "report.json";

/// The report at `path`, which may be its run's folder.
pub(super) fn file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(REPORT) } else { path.into() }
}

pub(super) fn read(path: &Path, role: &str) -> Result<Report, Failure> {
    Report::read(&file(path), role).map_err(Failure::refused)
}

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  systembench summary report.json
  systembench summary report.json --critical-tag critical --json"
)]
pub(super) struct Summarise {
    /// The report, or its run's folder
    report: PathBuf,
    #[command(flatten)]
    floors: FloorArgs,
}

impl Summarise {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let report = read(&self.report, "the")?;
        let summary = report.summary().map_err(Failure::refused)?;
        let explained =
            Explained::new(&report, &summary, file(&self.report), &self.floors.resolve())?;
        context.output.print(&explained)?;
        report.oddities().iter().for_each(|oddity| warn(format_args!("warning: {oddity}")));
        let departures = report.departures_from(&summary);
        if !departures.is_empty() {
            warn(format_args!(
                "the report states other figures than its trials give: {}",
                commas(&departures)
            ));
        }
        Ok((explained.passed && departures.is_empty()).into())
    }
}

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  systembench report last
  systembench report last --ledger results.jsonl --trust lab.key.pub"
)]
pub(super) struct Refold {
    /// The run's id, or `last`
    run_id: String,
    /// Give the grades in the trials' seals, whatever corrections there are
    #[arg(long, conflicts_with = "trust")]
    original: bool,
    /// The folder in which the run gets one of its own
    #[arg(long, value_name = "DIR", default_value = "runs")]
    output: PathBuf,
    #[command(flatten)]
    trust: TrustArgs,
    #[command(flatten)]
    ledger: LedgerArg,
    #[command(flatten)]
    floors: FloorArgs,
}

impl Refold {
    pub(super) fn execute(self, context: &Context<'_>, json: bool) -> Result<Answer, Failure> {
        let trust = self.trust.resolve()?;
        let archive = LedgerArg::found(trust.open(self.ledger.path()))?;
        trust.require_for_score(&archive)?;
        if archive.is_proofs_only()? {
            warn(crate::read::audit::NOT_FINAL);
        }
        let digits =
            TrialOpening::plan_digits(&self.run_id).or((self.run_id == "last").then_some(""));
        let plans = digits.map(|digits| systembench::plans(&archive, digits)).transpose()?;
        let Some((digest, _)) = plans.unwrap_or_default().pop() else {
            let file = archive.path().display();
            let run = &self.run_id;
            return Err(Failure::refused(format_args!(
                "{file} has no SystemBench run `{run}`; `operatebench campaigns` shows what it has"
            )));
        };
        let grades = if self.original { Grades::Original } else { Grades::Effective(&trust.keys) };
        let folded = systembench::report(&archive, digest, context.registry.evaluators(), grades)?;
        let folder = folder_of(&folded, &self.output);
        publish(context, json, &folded, &folder, &self.floors.resolve())
    }
}

/// Where in `output` the report of a run goes. One of corrected grades is kept apart,
/// and is said to be one.
pub(super) fn folder_of(folded: &Folded, output: &Path) -> PathBuf {
    let mut folder = output.join(folded.report().run_id());
    let suite = folded.report().suite().fingerprint().digest();
    if folded.is_regraded() {
        let added = |glue| {
            String::from_iter(folded.added_rules().iter().map(|it| format!("{glue}{it:.12}")))
        };
        folder.push(format!("regraded-{suite:.12}{}", added("-")));
        let rules = added(" and the rules ");
        warn(format_args!(
            "these are corrected grades, by the suite {suite:.12}{rules}; `report --original` gives the first"
        ));
    }
    folder
}

/// Writes the report and the figures of a run in `folder`, prints them, and applies `floors`.
pub(super) fn publish(
    context: &Context<'_>,
    json: bool,
    folded: &Folded,
    folder: &Path,
    floors: &Floors,
) -> Result<Answer, Failure> {
    let laid_out = |value: Value| Indenter::default().piece(&value.canonical()).to_vec();
    replace(&folder.join(REPORT), |out| folded.write(out))?;
    let explained = Explained::new(folded.report(), folded.summary(), folder.join(REPORT), floors)?;
    replace(&folder.join("figures.json"), |out| {
        out.write_all(&laid_out(Value::of(&explained.figures)))
    })?;
    if json {
        context.output.write(|out| out.write_all(&laid_out(Value::of(folded.summary()))))?;
        explained.failed_gates().for_each(warn);
    } else {
        context.output.print(&explained)?;
    }
    folded.report().oddities().iter().for_each(|oddity| warn(format_args!("warning: {oddity}")));
    if folded.report().has_surplus() {
        warn(format_args!(
            "{}\nthe run fails; results that repeat the request's `id` cannot be mixed up",
            Child::SURPLUS
        ));
    }
    Ok(explained.passed.into())
}

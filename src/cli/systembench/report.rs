//! `summary`, and the files of a run.

use std::path::{Path, PathBuf};

use super::{flags::FloorArgs, replace, text::Explained};
use crate::{
    cli::{
        Answer, Context, Failure,
        output::{commas, warn},
    },
    evaluator::suite::{Floors, Folded, Report},
    projections::pyjson::{Indenter, Value},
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
#[command(allow_negative_numbers = true)]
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
    Ok(explained.passed.into())
}

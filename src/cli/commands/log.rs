//! `log`.

use serde::Serialize;

use crate::{
    cli::{
        Context,
        input::stored::{self, LedgerArg},
        output::{Answer, Failure, Page, Report, narrate::Line},
    },
    ledger::StreamId,
};

#[derive(clap::Args)]
pub(crate) struct Log {
    /// The episode or trial: its id, the start of it, or `last`
    id: String,
    /// Print each record as the exact bytes that are hashed, one a line
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Serialize)]
struct Timeline<'a> {
    operation_instance_id: &'a StreamId,
    records: Vec<Line<'a>>,
}

impl Log {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let archive = self.ledger.open()?;
        let id = stored::find(&archive, &self.id)?;
        let stream = stored::stream(&archive, &id)?;
        if self.raw {
            context
                .output
                .write(|out| stream.records().try_for_each(|it| writeln!(out, "{}", it.text())))?;
        } else {
            let subject = stored::decode(&archive, &stream)?;
            let records =
                stream.records().map(|record| Line::of(&record, subject.episode())).collect();
            context.output.print(&Timeline { operation_instance_id: &id, records })?;
        }
        Ok(Answer::Yes)
    }
}

impl Report for Timeline<'_> {
    fn describe(&self, page: &mut Page) {
        self.records.iter().for_each(|line| page.line(line));
    }
}

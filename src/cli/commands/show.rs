//! `show`.

use crate::{
    Checked, Reader,
    cli::{
        Context,
        input::{
            audit::TrustArgs,
            stored::{self, LedgerArg},
        },
        output::{Answer, Failure, summary::Summary, trial::TrialSummary},
    },
};

#[derive(clap::Args)]
pub(crate) struct Show {
    /// The episode or trial: its id, the start of it, or `last`
    id: String,
    #[command(flatten)]
    trust: TrustArgs,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Show {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let trust = self.trust.resolve()?;
        let archive = self.ledger.open_trusted(&trust)?;
        let stream = stored::stream(&archive, &stored::find(&archive, &self.id)?)?;
        let reader = Reader::new(context.registry, &archive)?;
        let Checked { subject, history } = reader.check_despite_faults(&stream)?;
        let answer = history.as_ref().is_none_or(|history| history.faults().is_empty()).into();
        let Some(episode) = subject.episode() else {
            let summary =
                TrialSummary::new(reader.replayer(), &subject, history.as_ref(), &trust.keys);
            return context.output.print(&summary).map(|()| answer);
        };
        let effective = history.as_ref().map(|history| history.effective(&trust.keys));
        let glossary = reader.replayer().glossary(&subject, effective.map(|it| it.evaluator));
        let grade = effective.map(|it| it.grade);
        let mut summary =
            Summary::new(context.registry, &glossary, &stream, episode, grade, archive.path());
        if let Some(history) = &history {
            summary = summary.with_history(history, &trust.keys);
        }
        context.output.print(&summary.with_evidence(&stream, episode))?;
        Ok(answer)
    }
}

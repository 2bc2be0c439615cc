//! `show`.

use super::{
    Answer, Context, Failure,
    stored::{self, LedgerArg, SignersArg},
    summary::Summary,
    trial::TrialSummary,
};
use crate::{Replayer, evaluator::Gradebook};

#[derive(clap::Args)]
pub(super) struct Show {
    /// The episode or trial: its id, the start of it, or `last`
    id: String,
    #[command(flatten)]
    signers: SignersArg,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Show {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let (trusted, archive) = (self.signers.keys()?, self.ledger.open()?);
        let stream = stored::stream(&archive, &stored::find(&archive, &self.id)?)?;
        let subject = stored::decode(&archive, &stream)?;
        let history = stored::history(
            &Gradebook::open(&archive)?,
            subject.id(),
            &subject.label,
            &subject.last(),
        )?;
        let answer = history.as_ref().is_none_or(|history| history.faults().is_empty()).into();
        let Some(episode) = subject.episode() else {
            let replayer = Replayer::new(context.registry, &archive);
            let summary = TrialSummary::new(&replayer, &subject, history.as_ref(), &trusted);
            return context.output.print(&summary).map(|()| answer);
        };
        let grade = history.as_ref().map(|history| history.effective(&trusted).grade);
        let mut summary = Summary::new(context.registry, &stream, episode, grade, archive.path());
        if let Some(history) = &history {
            summary = summary.with_history(history, &trusted);
        }
        context.output.print(&summary.with_evidence(&stream, episode))?;
        Ok(answer)
    }
}

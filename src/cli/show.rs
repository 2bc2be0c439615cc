//! `show`.

use super::{
    Answer, Context, Failure,
    stored::{self, LedgerArg, SignersArg},
    summary::Summary,
};
use crate::evaluator::Gradebook;

#[derive(clap::Args)]
pub(super) struct Show {
    /// The episode: its id, the start of it, or `last`
    id: String,
    #[command(flatten)]
    signers: SignersArg,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Show {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let (trusted, archive) = (self.signers.keys()?, self.ledger.open()?);
        let (stream, episode) = stored::load(&archive, &stored::find(&archive, &self.id)?)?;
        let last = stream.records().next_back().expect("an episode has its opening");
        let history =
            stored::history(&Gradebook::open(&archive)?, &episode.id, &episode.opening, &last)?;
        let grade = history.as_ref().map(|history| history.effective(&trusted).grade);
        let mut summary = Summary::new(context.registry, &stream, &episode, grade, archive.path());
        if let Some(history) = &history {
            summary = summary.with_history(history, &trusted);
        }
        context.output.print(&summary.with_evidence(&stream, &episode))?;
        Ok(history.is_none_or(|history| history.faults().is_empty()).into())
    }
}

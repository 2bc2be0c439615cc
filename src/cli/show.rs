//! `show`.

use super::{
    Answer, Context, Failure,
    stored::{self, LedgerArg},
    summary::Summary,
};

#[derive(clap::Args)]
pub(super) struct Show {
    /// The episode: its id, the start of it, or `last`
    id: String,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Show {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let archive = self.ledger.open()?;
        let (stream, episode) = stored::load(&archive, &stored::find(&archive, &self.id)?)?;
        let grade = stored::grade(&episode.id, episode.seal.as_ref())?;
        let summary =
            Summary::new(context.registry, &stream, &episode, grade.as_ref(), archive.path());
        context.output.print(&summary.with_evidence(&stream, &episode)).map(|()| Answer::Yes)
    }
}

//! `regrade`.

mod report;

use std::{collections::HashSet, path::PathBuf};

use rayon::prelude::*;
use report::Tally;

use super::{
    Answer, Context, Failure, progress,
    stored::{self, LedgerArg},
};
use crate::{
    Error, Regraded, Regrader, Signer,
    corrections::Reference,
    evaluator::GradeError,
    ledger::{Append, Archive, Ledger, SigningKey, Stream, StreamId},
    projections::Episode,
};

/// How many episodes share a commit: enough to hide its cost, and little to lose to an interruption.
const BATCH: usize = 256;

#[derive(clap::Args)]
pub(super) struct Regrade {
    #[command(flatten)]
    selection: Selection,
    /// The engine to grade under; `engines` lists them
    #[arg(long, value_name = "VERSION")]
    engine: String,
    /// Only show which verdicts would flip
    #[arg(long)]
    dry_run: bool,
    /// The private key that signs the corrections
    #[arg(long, value_name = "FILE", required_unless_present = "dry_run")]
    key: Option<PathBuf>,
    /// The id or URI of the note that says why, without spaces
    #[arg(long, value_name = "REF", required_unless_present = "dry_run")]
    reason: Option<Reference>,
    #[command(flatten)]
    ledger: LedgerArg,
}

/// Which episodes to regrade.
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Selection {
    /// The episodes: each an id, the start of one, or `last`
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every graded episode of the ledger
    #[arg(long)]
    all: bool,
}

impl Selection {
    /// The episodes, each once.
    fn episodes(&self, archive: &Archive) -> Result<Vec<StreamId>, Failure> {
        if self.all {
            return Ok(archive
                .heads_in_order(Episode::PREFIX)?
                .into_iter()
                .map(|it| it.0)
                .collect());
        }
        let found = self.ids.iter().map(|prefix| stored::find(archive, prefix));
        let (mut ids, mut seen) = (found.collect::<Result<Vec<_>, _>>()?, HashSet::new());
        ids.retain(|id| seen.insert(id.clone()));
        Ok(ids)
    }

    /// Whether each episode was asked for by name, so that passing one over is a refusal.
    fn is_by_name(&self) -> bool {
        !self.ids.is_empty()
    }
}

/// What became of an episode that was not refused.
enum Fate {
    Regraded(Regraded),
    /// It is at the engine already.
    Skipped,
    Ungraded,
}

impl Fate {
    fn correction(&self) -> Option<&Stream> {
        if let Self::Regraded(regraded) = self { regraded.correction.as_ref() } else { None }
    }
}

impl Regrade {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        self.check_engine(context)?;
        // Opening a ledger to write would create a missing one, so all is looked up by reading.
        let archive = self.ledger.open()?;
        let ids = self.selection.episodes(&archive)?;
        let Some((key, reason)) =
            self.key.as_ref().zip(self.reason.clone()).filter(|_| !self.dry_run)
        else {
            return self.regrade(context, &archive, &ids, None);
        };
        let signer = Signer::new(SigningKey::read(key)?, reason);
        drop(archive);
        let ledger = Ledger::open(self.ledger.path())?;
        self.regrade(context, ledger.archive(), &ids, Some((&ledger, &signer)))
    }

    fn check_engine(&self, context: &Context<'_>) -> Result<(), Error> {
        let engines = context.registry.packs().iter().flat_map(|pack| pack.grader().engines());
        let mut known: Vec<&str> = engines.map(|engine| engine.version().as_str()).collect();
        known.sort_unstable();
        known.dedup();
        if known.contains(&self.engine.as_str()) {
            return Ok(());
        }
        Err(Error::unknown("engine", &self.engine, known))
    }

    fn regrade(
        &self,
        context: &Context<'_>,
        archive: &Archive,
        ids: &[StreamId],
        writer: Option<(&Ledger, &Signer)>,
    ) -> Result<Answer, Failure> {
        let regrader = Regrader::new(context.registry, archive)?;
        let regrade = |id: &StreamId| {
            let (stream, signer) = (stored::stream(archive, id)?, writer.map(|(_, signer)| signer));
            match regrader.regrade(&stream, &self.engine, signer) {
                Err(Error::Grade(GradeError::Ungraded)) if !self.selection.is_by_name() => {
                    Ok(Fate::Ungraded)
                }
                Err(Error::Episode(error)) => Err(stored::unreadable(archive.path(), id, &error)),
                other => Ok(other?.map_or(Fate::Skipped, Fate::Regraded)),
            }
        };
        let mut tally = Tally::new(context.registry, archive, &self.engine, writer.is_none());
        let bar = progress::counter("regrading");
        for batch in ids.chunks(BATCH) {
            let results = batch.par_iter().map(regrade).inspect(|_| bar(ids.len() as u64));
            let results: Vec<Result<_, Failure>> = results.collect();
            if let Some((ledger, signer)) = writer {
                let corrections = results.iter().flatten().filter_map(Fate::correction);
                let mut appends: Vec<_> = corrections.map(Append::whole).collect();
                if !appends.is_empty() {
                    appends.push(Append::signer(signer.public_key()));
                    ledger.commit(&appends)?;
                }
            }
            for (id, result) in batch.iter().zip(results) {
                match result {
                    Ok(Fate::Regraded(regraded)) => tally.add(id, regraded),
                    Ok(Fate::Skipped) => tally.skipped += 1,
                    Ok(Fate::Ungraded) => tally.ungraded += 1,
                    Err(Failure::Refused(cause))
                        if self.selection.is_by_name() && ids.len() == 1 =>
                    {
                        return Err(Failure::refused(format_args!("{id}: {cause}")));
                    }
                    Err(failure) => tally.refuse(id, &failure),
                }
            }
        }
        drop(bar);
        context.output.print(&tally)?;
        Ok((tally.refused == 0).into())
    }
}

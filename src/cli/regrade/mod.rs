//! `regrade`.

mod report;
mod selection;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use report::{PassedOver, Tally};
use selection::{Filter, Selection};

use super::{
    Answer, Context, Failure,
    output::warn,
    progress,
    stored::{self, LedgerArg},
};
use crate::{
    Error, Regraded, Regrader, Signer,
    corrections::Reference,
    evaluator::{GradeError, RegradeError, track::Track},
    ledger::{Append, Archive, Document, Ledger, SigningKey, Stream, StreamId},
};

/// How many episodes share a commit: enough to hide its cost, and little to lose to an interruption.
const BATCH: usize = 256;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true).args(["ids", "all", "campaign", "suite"]))]
pub(super) struct Regrade {
    #[command(flatten)]
    selection: Selection,
    /// Only this pack's episodes, or this track's trials; repeatable
    #[arg(long, conflicts_with = "ids")]
    pack: Vec<String>,
    /// The engine to grade under; `engines` lists them
    #[arg(long, value_name = "VERSION", required_unless_present = "suite")]
    engine: Option<String>,
    /// Grade trials by this version of their suite, which may change only expectations [default: all its trials]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Refuse a suite that draws a warning, such as for a key that nothing checks
    #[arg(long, requires = "suite")]
    strict: bool,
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

/// What is regraded, and by what.
struct Job<'a> {
    engine: &'a str,
    suite: Option<(&'a dyn Track, Document)>,
    ids: Vec<StreamId>,
    passed_over: PassedOver,
}

/// What became of an episode that was not refused.
enum Fate {
    Regraded(Regraded),
    /// It is at the engine already.
    Skipped,
    Ungraded,
    /// It is a trial of another suite or track.
    Unrelated,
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
        let suite =
            self.suite.as_deref().map(|it| load_suite(context, it, self.strict)).transpose()?;
        let engine = match (&self.engine, &suite) {
            (Some(named), _) => named.as_str(),
            (None, Some((track, _))) => track.default_engine().map_err(Error::from)?.version(),
            (None, None) => unreachable!("--engine is required without --suite"),
        };
        let registry = context.registry;
        let packs = self.pack.iter().map(|it| registry.id_of(it)).collect::<Result<_, _>>()?;
        let filter = Filter { registry, packs, engine: suite.is_none().then_some(engine) };
        let (ids, passed_over) = self.selection.resolve(&archive, &filter)?;
        let job = Job { engine, suite, ids, passed_over };
        let Some((key, reason)) =
            self.key.as_ref().zip(self.reason.clone()).filter(|_| !self.dry_run)
        else {
            return self.regrade(context, &archive, job, None);
        };
        let signer = Signer::new(SigningKey::read(key)?, reason);
        drop(archive);
        let ledger = Ledger::open(self.ledger.path())?;
        self.regrade(context, ledger.archive(), job, Some((&ledger, &signer)))
    }

    fn check_engine(&self, context: &Context<'_>) -> Result<(), Error> {
        let registry = context.registry;
        let packs = registry.packs().iter().map(|pack| pack.pack().info().id);
        let owners: Vec<&str> = match &self.pack[..] {
            [] => packs.chain(registry.tracks().map(Track::name)).collect(),
            named => named.iter().map(String::as_str).collect(),
        };
        let mut known = Vec::new();
        for owner in owners {
            known.extend(registry.engines_of(owner)?.iter().map(|it| it.version().as_str()));
        }
        known.sort_unstable();
        known.dedup();
        match self.engine.as_deref() {
            Some(named) if !known.contains(&named) => Err(Error::unknown("engine", named, known)),
            _ => Ok(()),
        }
    }

    fn regrade(
        &self,
        context: &Context<'_>,
        archive: &Archive,
        Job { engine, suite, ids, passed_over }: Job<'_>,
        writer: Option<(&Ledger, &Signer)>,
    ) -> Result<Answer, Failure> {
        let mut regrader = Regrader::new(context.registry, archive)?;
        if let Some((track, document)) = &suite {
            regrader = regrader.by_suite(track.name(), document.clone());
        }
        let suite = suite.map(|(_, document)| document);
        let regrade = |id: &StreamId| {
            let (stream, signer) = (stored::stream(archive, id)?, writer.map(|(_, signer)| signer));
            match regrader.regrade(&stream, engine, signer) {
                Err(Error::Grade(GradeError::Ungraded)) if !self.selection.is_by_name() => {
                    Ok(Fate::Ungraded)
                }
                Err(
                    Error::Grade(GradeError::OtherSuite(_))
                    | Error::Regrade(RegradeError::Grade(GradeError::OtherSuite(_))),
                ) if !self.selection.is_by_name() => Ok(Fate::Unrelated),
                Err(Error::Episode(error)) => Err(stored::unreadable(archive.path(), id, &error)),
                other => Ok(other?.map_or(Fate::Skipped, Fate::Regraded)),
            }
        };
        let mut tally = Tally::new(context.registry, archive, engine, writer.is_none());
        tally.suite = suite.as_ref().map(Document::digest);
        tally.passed_over = passed_over;
        let mut unrelated = 0;
        let mut unstored = suite.as_ref();
        let bar = progress::counter("regrading");
        for batch in ids.chunks(BATCH) {
            let results = batch.par_iter().map(regrade).inspect(|_| bar(ids.len() as u64));
            let results: Vec<Result<_, Failure>> = results.collect();
            if let Some((ledger, signer)) = writer {
                let corrections = results.iter().flatten().filter_map(Fate::correction);
                let mut appends: Vec<_> = corrections.map(Append::whole).collect();
                if !appends.is_empty() {
                    appends.splice(..0, unstored.take().map(|it| Append::whole(it.stream())));
                    appends.push(Append::signer(signer.public_key()));
                    ledger.commit(&appends)?;
                }
            }
            for (id, result) in batch.iter().zip(results) {
                match result {
                    Ok(Fate::Regraded(regraded)) => tally.add(id, regraded),
                    Ok(Fate::Skipped) => tally.skipped += 1,
                    Ok(Fate::Ungraded) => tally.ungraded += 1,
                    Ok(Fate::Unrelated) => unrelated += 1,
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
        if suite.is_some() && unrelated == ids.len() {
            let file = archive.path().display();
            return Err(Failure::refused(format_args!(
                "{file} has no trial of a suite of that name"
            )));
        }
        tally.passed_over.trials += unrelated;
        context.output.print(&tally)?;
        Ok((tally.refused == 0).into())
    }
}

/// The suite at `path`, with the first track that takes it.
fn load_suite<'r>(
    context: &Context<'r>,
    path: &Path,
    is_strict: bool,
) -> Result<(&'r dyn Track, Document), Failure> {
    let attempts = context.registry.tracks().filter_map(|it| Some((it, it.load_suite(path)?)));
    let (track, loaded) =
        attempts.min_by_key(|(_, it)| it.is_err()).expect("SystemBench takes suites");
    let (document, warnings) = loaded.map_err(Error::from)?;
    if is_strict && !warnings.is_empty() {
        return Err(Failure::refused(warnings.join("\n")));
    }
    warnings.iter().for_each(|warning| warn(format_args!("warning: {warning}")));
    Ok((track, document))
}

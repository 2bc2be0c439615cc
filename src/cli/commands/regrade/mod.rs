//! `regrade`.

mod report;
mod selection;

use std::path::{Path, PathBuf};

use report::{PassedOver, Tally};
use selection::{Filter, Selection};

use crate::{
    Error, Regraded, Regrader, Signer,
    cli::{
        Context,
        input::stored::{self, LedgerArg},
        output::{Answer, Failure, progress, warn},
    },
    corrections::Reference,
    evaluator::{GradeError, RegradeError, track::Track},
    ledger::{Archive, Document, Ledger, SigningKey, StreamId},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true).args(["ids", "all", "campaign", "suite"]))]
pub(crate) struct Regrade {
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

impl Regrade {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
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
        let packs = self.pack.iter().map(|it| registry.pack_or_track(it).map(Track::name));
        let packs = packs.collect::<Result<_, _>>()?;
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
        let tracks: Vec<_> = match &self.pack[..] {
            [] => registry.packs_and_tracks().collect(),
            named => named.iter().map(|it| registry.pack_or_track(it)).collect::<Result<_, _>>()?,
        };
        let engines = tracks.into_iter().flat_map(Track::engines);
        let mut known = Vec::from_iter(engines.map(|it| it.version().as_str()));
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
        let mut tally = Tally::new(context.registry, archive, engine, writer.is_none());
        tally.suite = suite.as_ref().map(Document::digest);
        tally.passed_over = passed_over;
        let mut unrelated = 0;
        let mut only_refusal = None;
        let is_by_name = self.selection.is_by_name();
        let bar = progress::counter("regrading");
        let count = |id: &StreamId, result: Result<Option<Regraded>, Error>| {
            bar(ids.len() as u64);
            let failure = match result {
                Ok(Some(regraded)) => return tally.add(id, regraded),
                Ok(None) => return tally.skipped += 1,
                Err(Error::Grade(GradeError::Ungraded)) if !is_by_name => {
                    return tally.ungraded += 1;
                }
                Err(
                    Error::Grade(GradeError::OtherSuite(_))
                    | Error::Regrade(RegradeError::Grade(GradeError::OtherSuite(_))),
                ) if !is_by_name => return unrelated += 1,
                Err(Error::Episode(error)) => stored::unreadable(archive.path(), id, &error),
                Err(other) => other.into(),
            };
            match failure {
                Failure::Refused(cause) if is_by_name && ids.len() == 1 => {
                    only_refusal = Some(format!("{id}: {cause}"));
                }
                failure => tally.refuse(id, &failure),
            }
        };
        match writer {
            Some((ledger, signer)) => regrader.correct(ledger, signer, &ids, engine, count)?,
            None => regrader.preview(&ids, engine, count),
        }
        drop(bar);
        if let Some(refusal) = only_refusal {
            return Err(Failure::refused(refusal));
        }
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

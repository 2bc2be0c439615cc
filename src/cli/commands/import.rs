//! `import`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    Auditor, Execute,
    cli::{
        Context,
        input::{
            audit,
            audit::{ExecuteArgs, not_executed},
            evidence::Evidence,
            piped::Input,
            stored::LedgerArg,
            upstream::{RunFile, Specs},
        },
        output::{Answer, Failure, Page, Report, counted, episodes_and_trials, progress, warn},
    },
    corrections::{SignatureError, Slot},
    evaluator::audit::{Findings, Objection},
    ledger::{Archive, Imported, Ledger, Policy, ReadFault, StreamId},
    projections::{Text, track::is_trial, transcript::Format},
    read::audit::{UNVERIFIED, is_episode},
    tracks::transcript,
};

#[derive(clap::Args)]
pub(crate) struct Import {
    /// Bundles, ledgers, the runs of Inspect, Harbor, tau-bench or OperateBench, or - for standard input; each is imported whole or not at all
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A spec that a run file was run with; repeat for several, which are matched by digest
    #[arg(long, value_name = "FILE")]
    spec: Vec<PathBuf>,
    /// A public key whose corrections may enter; repeat for several
    #[arg(long, value_name = "KEY.pub")]
    trust: Vec<PathBuf>,
    /// Take a bundle of proofs, although it can hide corrections; its grades then count as final in this ledger
    #[arg(long)]
    allow_partial: bool,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Default, Serialize)]
struct Outcome {
    ok: bool,
    ledger: String,
    /// The accepted files' episodes; the next three lists split them by the first file's effect.
    episodes: Vec<StreamId>,
    added: Vec<StreamId>,
    extended: Vec<StreamId>,
    skipped: Vec<StreamId>,
    trials_added: usize,
    trials_skipped: usize,
    corrections_added: usize,
    /// The runs of other tools, be they new or not.
    runs: Vec<ImportedRun>,
    refused: Vec<RefusedFile>,
    /// Whether the recorded decisions were executed again, but for those of imported episodes.
    executed: bool,
    /// How many episodes of the accepted files were translated from another program's.
    imported: usize,
    #[serde(skip)]
    execute: Execute,
    #[serde(skip)]
    seen: BTreeSet<StreamId>,
}

#[derive(Serialize)]
struct ImportedRun {
    run_id: Text,
    format: Format,
    trials: usize,
    missing: usize,
}

#[derive(Serialize)]
struct RefusedFile {
    file: String,
    detail: String,
}

/// The ledger, which is opened or made only once a file has earned it.
struct Destination {
    path: PathBuf,
    ledger: Option<Ledger>,
    takes_proofs: bool,
}

impl Destination {
    fn open(&mut self) -> Result<&Ledger, Failure> {
        let ledger = self.ledger.take().map_or_else(|| Ledger::open(&self.path), Ok)?;
        Ok(self.ledger.insert(ledger))
    }
}

impl Import {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let execute = self.execute.resolve();
        let auditor = Auditor::new(context.registry, Policy::default())
            .executing(execute)
            .correction_signers(audit::trust(&self.trust, None)?.keys);
        let mut destination = Destination {
            path: self.ledger.path(),
            ledger: None,
            takes_proofs: self.allow_partial,
        };
        let mut outcome = Outcome {
            ledger: destination.path.display().to_string(),
            executed: execute != Execute::Never,
            execute,
            ..Outcome::default()
        };
        let specs = Specs::new(context.registry, &self.spec);
        for file in &self.files {
            match import(file, &specs, &auditor, &mut destination, &mut outcome.runs) {
                Ok((streams, imported)) => {
                    outcome.add(streams);
                    outcome.imported += imported;
                }
                Err(failure) if self.files.len() == 1 => return Err(failure),
                Err(failure) => outcome.refused.push(RefusedFile {
                    file: file.display().to_string(),
                    detail: failure.to_string(),
                }),
            }
        }
        if !self.trust.is_empty() {
            warn("--trust admitted corrections only; `verify --trust` shows who attests a file");
        }
        outcome.ok = outcome.refused.is_empty();
        context.output.print(&outcome).map(|()| outcome.ok.into())
    }
}

/// What became of the streams of `file`, and how many of its episodes no runtime here can execute.
fn import(
    file: &Path,
    specs: &Specs<'_>,
    auditor: &Auditor<'_>,
    destination: &mut Destination,
    runs: &mut Vec<ImportedRun>,
) -> Result<(Imported, usize), Failure> {
    let input = Input::open(file)?;
    let file = &input.name;
    let mut add = |archive: &Archive| {
        let audit = auditor.audit(archive, progress::bar("verifying"))?;
        admit(archive, &audit.findings)?;
        if audit.verification.proofs_only {
            if !destination.takes_proofs {
                return Err(Failure::refused(format_args!(
                    "{} was not imported: a bundle of proofs can hide corrections, and its grades would \
                     count here as final; ask for an export with its leaves, or pass --allow-partial",
                    file.display()
                )));
            }
            warn(format_args!(
                "{} is a bundle of proofs, which can hide corrections; its grades count here as final",
                file.display()
            ));
        }
        for unverified in audit.findings.unchecked() {
            warn(format_args!("{}: {unverified}", file.display()));
        }
        let ledger = destination.open()?;
        let streams = ledger.import(archive, &audit.verification)?;
        crate::read::index::update(ledger, streams.added.len());
        Ok((streams, audit.census.imported))
    };
    let error = match Evidence::open(&input) {
        Ok(Evidence::Archive(archive)) => return add(&archive),
        Ok(Evidence::Envelope(_)) => {
            return Err(Failure::refused(format_args!(
                "{} is a lone correction envelope; import a bundle that holds it and its episode",
                file.display()
            )));
        }
        Err(error) => error,
    };
    let is_foreign = matches!(error.cause, ReadFault::Foreign(_)) || input.path().is_dir();
    let staged = is_foreign.then(|| transcript::read(input.path())).transpose();
    let refuse =
        |cause| Failure::refused(format_args!("{} was not imported: {cause}", file.display()));
    let Some(staged) = staged.map_err(refuse)?.flatten() else {
        return add(&RunFile::instead_of(&input, error)?.import(specs)?);
    };
    let added = add(staged.ledger.archive())?;
    let (format, trials, missing) = (staged.format, staged.trials, staged.missing);
    runs.push(ImportedRun { run_id: staged.run_id, format, trials, missing });
    Ok(added)
}

/// An unknown signer, pack or engine is a reason to refuse a file, and no sign of tampering.
fn admit(archive: &Archive, findings: &Findings) -> Result<(), Failure> {
    let (untrusted, wrong): (Vec<&Objection>, Vec<_>) =
        findings.problems().iter().partition(|problem| problem.code == SignatureError::UNTRUSTED);
    let refusal = |objections: &[&Objection], advice: &str| {
        let first = objections.first()?;
        let file = archive.path().display();
        let more = match objections.len() - 1 {
            0 => String::new(),
            more => format!(" (and {more} more, which `verify` lists)"),
        };
        Some(format!("{file} was not imported: {first}{more}{advice}"))
    };
    // A grade that is marked unverified stays so marked, and claims no more here than there.
    let unchecked: Vec<_> =
        findings.unchecked().iter().filter(|it| it.code != UNVERIFIED).collect();
    let advice = "; if you trust that signer, pass its public key with --trust";
    let refused = refusal(&unchecked, "").or_else(|| refusal(&untrusted, advice));
    refusal(&wrong, "").map(Failure::Damaged).or(refused.map(Failure::Refused)).map_or(Ok(()), Err)
}

impl Outcome {
    fn add(&mut self, Imported { added, extended, skipped, .. }: Imported) {
        let is_correction = |id: &&StreamId| id.as_str().starts_with(Slot::PREFIX);
        self.trials_added += added.iter().filter(|id| is_trial(id)).count();
        self.trials_skipped += skipped.iter().filter(|id| is_trial(id)).count();
        self.corrections_added += added.iter().filter(is_correction).count();
        let lists = [
            (added, &mut self.added),
            (extended, &mut self.extended),
            (skipped, &mut self.skipped),
        ];
        for (mut streams, list) in lists {
            streams.retain(|id| is_episode(id) && self.seen.insert(id.clone()));
            self.episodes.extend_from_slice(&streams);
            list.append(&mut streams);
        }
    }
}

impl Report for Outcome {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!(
            "{}: {} added, {} continued, {} already there; {} added{}",
            self.ledger,
            episodes_and_trials(self.added.len(), self.trials_added),
            self.extended.len(),
            self.skipped.len() + self.trials_skipped,
            counted(self.corrections_added, "correction"),
            not_executed(self.execute, self.imported),
        ));
        for ImportedRun { run_id, format, trials, missing } in &self.runs {
            let missing = (*missing > 0).then(|| format!(", of which {missing} MISSING"));
            let size = counted(*trials, "trial") + &missing.unwrap_or_default();
            page.line(format_args!(
                "  the {format} run {run_id}: {size}; `report --run {run_id}` gives its figures"
            ));
        }
        for RefusedFile { file, detail } in &self.refused {
            match detail.strip_prefix(file).is_some_and(|rest| rest.starts_with([' ', ':'])) {
                true => page.line(format_args!("! {detail}")),
                false => page.line(format_args!("! {file}: {detail}")),
            }
        }
    }
}

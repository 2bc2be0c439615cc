//! Finding the ledger, and an episode in it.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    Assignment, Registry, Replayer, Selection, Trust,
    campaign::find_plan,
    cli::output::{Failure, commas, warn},
    corrections::Slot,
    ledger::{Archive, Claim, Ledger, ReadError, ReadFault, Stream, StreamId},
    projections::{
        Episode, EpisodeError,
        track::{Label, Subject, TrialOpening, is_trial},
    },
};
pub(crate) use crate::{read::audit::stream, read::filter::subjects};

const DEFAULT_LEDGER: &str = "runs/ledger.redb";

#[derive(clap::Args)]
pub(crate) struct LedgerArg {
    /// The ledger; commands that only read also take a bundle [default: $OPERATEBENCH_LEDGER, else runs/ledger.redb]
    #[arg(long, value_name = "PATH")]
    ledger: Option<PathBuf>,
}

impl LedgerArg {
    /// The ledger that the flag or the environment names.
    pub fn named(&self) -> Option<PathBuf> {
        let from_environment =
            || std::env::var_os("OPERATEBENCH_LEDGER").filter(|path| !path.is_empty());
        self.ledger.clone().or_else(|| from_environment().map(PathBuf::from))
    }

    pub fn path(&self) -> PathBuf {
        self.named().unwrap_or_else(|| DEFAULT_LEDGER.into())
    }

    pub fn open(&self) -> Result<Archive, Failure> {
        Self::found(Archive::open(self.path()))
    }

    /// Opens it, and refuses it unless it is what `trust` demands.
    pub fn open_trusted(&self, trust: &Trust) -> Result<Archive, Failure> {
        let archive = Self::found(trust.open(self.path()))?;
        trust.require(&archive)?;
        Ok(archive)
    }

    /// Opens it with every checksum read, and damage left for the caller to find.
    pub fn inspect(&self) -> Result<Archive, Failure> {
        Self::found(Archive::inspect(self.path()))
    }

    pub fn found(opened: Result<Archive, ReadError>) -> Result<Archive, Failure> {
        match opened {
            Err(error @ ReadError { cause: ReadFault::Missing, .. }) => Err(Failure::refused(
                format_args!("{error}; record an episode with `run`, or name one with --ledger"),
            )),
            other => Ok(other?),
        }
    }
}

/// An episode that a command over many had to pass over.
#[derive(Serialize)]
pub(crate) struct Refused {
    pub operation_instance_id: StreamId,
    pub detail: String,
}

impl Refused {
    pub fn new(id: &StreamId, failure: &Failure) -> Self {
        Self { operation_instance_id: id.clone(), detail: failure.to_string() }
    }
}

/// The trials of the run `name`, if that is the id of one, or a start of it with a `-`.
fn trials(archive: &Archive, name: &str) -> Result<Vec<StreamId>, Failure> {
    let id = if name.contains('-') { find_run(archive, name)? } else { None };
    let Some(digits) = id.as_deref().and_then(TrialOpening::plan_digits) else {
        return Ok(Vec::new());
    };
    let heads = archive.heads(&format!("{}{digits}", TrialOpening::PREFIX))?;
    Ok(heads.into_iter().map(|(id, _)| id).collect())
}

/// The id of the run with trials that `name` stands for: its id, the start of that, or `last`.
pub(crate) fn find_run(archive: &Archive, name: &str) -> Result<Option<String>, Failure> {
    if let Some(digits) = TrialOpening::plan_digits(name) {
        let mut has_trials = false;
        let own = format!("{}{digits}", TrialOpening::PREFIX);
        archive.visit_streams(&own, |_, _, _| has_trials = true)?;
        if has_trials {
            return Ok(Some(name.into()));
        }
    }
    let mut firsts = BTreeMap::<String, (u64, StreamId)>::new();
    archive.visit_streams(TrialOpening::PREFIX, |number, id, _| {
        let run = id.as_str().rsplit_once('_').map_or("", |(run, _)| run);
        if firsts.get(run).is_none_or(|(first, _)| number < *first) {
            firsts.insert(run.into(), (number, id));
        }
    })?;
    let run_of =
        |(_, id): (_, StreamId)| Label::decode(&archive.ends(&id).ok()??.first()).ok()?.run_id;
    let runs = BTreeSet::from_iter(firsts.into_values()).into_iter().filter_map(run_of);
    let mut fitting = Vec::from_iter(runs.filter(|id| name == "last" || id.starts_with(name)));
    if fitting.len() > 1 && name != "last" {
        return Err(Failure::refused(format_args!(
            "`{name}` fits {} runs, among them {}; give more of the id",
            fitting.len(),
            commas(fitting.iter().take(3))
        )));
    }
    Ok(fitting.pop().map(|id| id.to_string()))
}

/// What each of `names` stands for, once: the trials of a run, or else what [`find`] gives.
pub(crate) fn find_all(archive: &Archive, names: &[String]) -> Result<Vec<StreamId>, Failure> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    for name in names {
        let trials = trials(archive, name)?;
        let named = if trials.is_empty() { vec![find(archive, name)?] } else { trials };
        found.extend(named.into_iter().filter(|id| seen.insert(id.clone())));
    }
    Ok(found)
}

/// The one episode whose id starts with `prefix`, with or without `opinst_`; the one trial whose id
/// does; or the `last` of either.
pub(crate) fn find(archive: &Archive, prefix: &str) -> Result<StreamId, Failure> {
    let file = archive.path().display();
    let digits = prefix.strip_prefix(Episode::PREFIX).unwrap_or(prefix).to_ascii_lowercase();
    let starting =
        |start: &str| archive.heads(start).map(|it| it.into_iter().map(|it| it.0).collect());
    let of_run = trials(archive, prefix)?;
    let is_run = !of_run.is_empty();
    let mut found: Vec<StreamId> = match prefix {
        "last" => last(archive)?.into_iter().collect(),
        _ if is_run => of_run,
        _ if prefix.starts_with(TrialOpening::PREFIX) => starting(prefix)?,
        _ => starting(&format!("{}{digits}", Episode::PREFIX))?,
    };
    match found.len() {
        0 => Err(Failure::refused(format_args!(
            "{file} has no episode `{prefix}`; `list` shows what it has"
        ))),
        1 => Ok(found.remove(0)),
        many if is_run => Err(Failure::refused(format_args!(
            "{prefix} is a run of {many} trials; name one, as `list --run {prefix}` shows them"
        ))),
        many => Err(Failure::refused(format_args!(
            "`{prefix}` fits {many} episodes, among them {}; give more of the id",
            commas(found.iter().take(3))
        ))),
    }
}

fn last(archive: &Archive) -> Result<Option<StreamId>, ReadError> {
    let mut last = None;
    archive.visit_streams("", |number, id, _| {
        last = last.take().max(Subject::is_named(&id).then_some((number, id)));
    })?;
    Ok(last.map(|(_, id)| id))
}

/// As [`find`], for a command that takes no trial.
pub(crate) fn find_episode(archive: &Archive, prefix: &str) -> Result<StreamId, Failure> {
    let id = find(archive, prefix)?;
    match is_trial(&id) {
        true => Err(Failure::refused(format_args!("{id} is a trial of a suite, and no episode"))),
        false => Ok(id),
    }
}

/// Reads a record's number, as `log` prints it or bare.
pub(crate) fn seq(text: &str) -> Result<u64, &'static str> {
    text.trim_start_matches('#').parse().map_err(|_| "expected a record's number, such as 47")
}

/// The stored part of the campaign `name`.
pub(crate) fn campaign(archive: &Archive, name: &str) -> Result<Selection, Failure> {
    Ok(Selection::campaign(&find_plan(archive, name)?, archive)?)
}

/// An episode's records, and what they say.
pub(crate) fn load(archive: &Archive, id: &StreamId) -> Result<(Stream, Episode), Failure> {
    let stream = stream(archive, id)?;
    let episode =
        Episode::decode(&stream).map_err(|error| unreadable(archive.path(), id, &error))?;
    Ok((stream, episode))
}

/// What the records of an episode or a trial say.
pub(crate) fn decode<'s>(archive: &Archive, stream: &'s Stream) -> Result<Subject<'s>, Failure> {
    Subject::decode(stream).map_err(|error| unreadable(archive.path(), stream.id(), &error))
}

/// The open episode that `prefix` names: the assignment that it began under, and its log.
pub(crate) fn reopen(
    registry: &Registry,
    archive: &Archive,
    prefix: &str,
) -> Result<(Assignment, Stream), Failure> {
    let (log, Episode { id, opening, seal, .. }) = load(archive, &find(archive, prefix)?)?;
    if seal.is_some() {
        return Err(Failure::refused(format_args!(
            "{id} is sealed, so there is nothing to resume; `show` explains it"
        )));
    }
    let assignment = Replayer::new(registry, archive).assignment(opening)?;
    let lacking = || Failure::Damaged(format!("the ledger lacks the spec of {id}"));
    Ok((assignment.ok_or_else(lacking)?, log))
}

/// A format that is too new is refused. Any other nonsense in an episode is damage.
pub(crate) fn unreadable(file: &Path, id: &StreamId, error: &EpisodeError) -> Failure {
    let cause = format!("{}: {id}: {error}", file.display());
    if matches!(error, EpisodeError::NewerFormat(_)) {
        Failure::Refused(cause)
    } else {
        Failure::Damaged(cause)
    }
}

/// Claims `name` in `ledger`. While another process has it, this waits, and says what that is `doing`.
pub(crate) fn wait_for(ledger: &Ledger, name: &StreamId, doing: &str) -> Result<Claim, Failure> {
    if let Some(claim) = ledger.claim(name)? {
        return Ok(claim);
    }
    warn(format_args!("waiting for another process, which is {doing}"));
    Ok(ledger.wait_for(name)?)
}

/// Has commands that add corrections take turns, as each builds on those before it.
pub(crate) fn claim_corrections(ledger: &Ledger) -> Result<Claim, Failure> {
    wait_for(ledger, &StreamId::new(Slot::PREFIX).expect("it is a name"), "adding corrections")
}

//! Playing the trials of a campaign that a ledger lacks, in parallel.

use std::{
    collections::HashMap,
    fmt,
    num::NonZeroUsize,
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use serde::Serialize;

use super::{Campaign, assign, stored::labelled};
use crate::{
    Error,
    agents::{self, End, Halt},
    evaluator::campaign::CampaignError,
    ledger::{Append, Archive, Document, Ledger, Stream},
    packs::{Operation, RunError},
    projections::{Episode, campaign::PlanError},
};

/// A group commit is made once it holds this many bytes,
const GROUP_BYTES: usize = 2 << 20;
/// or has waited this long.
const GROUP_WAIT: Duration = Duration::from_millis(50);
/// How many finished episodes may queue behind a commit.
const QUEUED: usize = 32;
/// How many loaded specs each job keeps.
const CACHED_SPECS: usize = 8;

/// One of several equal parts of a plan, written `I/N` and counted from 1. The agents and arms of
/// one scenario and round stay together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    number: u64,
    of: u64,
}

/// The whole plan.
impl Default for Shard {
    fn default() -> Self {
        Self { number: 1, of: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = parts.map(|(number, of)| Self { number, of });
        let shard = shard.filter(|it| (1..=it.of).contains(&it.number));
        shard.ok_or("expected I/N with I from 1 to N, such as 1/4")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}

/// How a campaign is played here and now. None of it is in the plan.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Pace {
    /// Which part.
    pub shard: Shard,
    /// How many trials at a time.
    pub jobs: NonZeroUsize,
    /// Once this is set no trial is begun, and those under way are finished and stored.
    pub interrupt: Arc<AtomicBool>,
}

/// The whole plan, on all cores.
impl Default for Pace {
    fn default() -> Self {
        let jobs = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Self { shard: Shard::default(), jobs, interrupt: Arc::default() }
    }
}

/// What has been done of a shard.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Played {
    /// The trials that were sealed before.
    pub skipped: usize,
    /// Those that were sealed now.
    pub ran: usize,
    /// Of those, the ones that are reliable or, without time, a `SUCCESS`.
    pub passed: usize,
    /// Of those, the ones without a grade, as a provider or the infrastructure failed.
    pub excluded: usize,
    /// Those that are still to be played.
    pub remaining: usize,
    /// Why they were not.
    #[serde(skip)]
    pub stop: Option<Stop>,
    /// The first episode in which an agent or its provider stopped answering.
    #[serde(skip)]
    pub trouble: Option<agents::Played>,
}

/// Why a campaign stopped before its end. It can be played on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// [`Pace::interrupt`] was set.
    Interrupted,
    /// A question was left open.
    Halted(Halt),
}

type Specs = HashMap<usize, Arc<dyn Operation>>;

impl Campaign {
    /// The trials of `shard`.
    fn trials(&self, shard: Shard) -> impl Iterator<Item = u64> + use<> {
        let block = self.plan.block_size();
        (0..self.plan.assigned()).filter(move |index| index / block % shard.of == shard.number - 1)
    }

    /// Whether `archive` holds any trial of `shard`, sealed or not.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn has_begun(&self, archive: &Archive, shard: Shard) -> Result<bool, Error> {
        let mut heads = self.trials(shard).map(|index| archive.head(&self.plan.episode_id(index)));
        Ok(heads.find_map(Result::transpose).transpose()?.is_some())
    }

    /// Seals the plan, without its specs. A checkpoint then commits to them and shows none.
    ///
    /// # Errors
    /// If another campaign of the ledger has its label, or the write fails.
    pub fn announce(&self, ledger: &Ledger) -> Result<(), Error> {
        let (design, stream) = (self.plan.design(), self.plan.document().stream());
        if let Some(label) = &design.label
            && ledger.archive().head(stream.id())?.is_none()
            && let Some(other) = labelled(ledger.archive(), label)?.next()
        {
            return Err(Error::Plan(PlanError::Unsound(format!(
                "needs a label of its own: `{label}` is the campaign {:.12}, which differs in {}",
                other.id(),
                other.design().differences(design)
            ))));
        }
        Ok(ledger.commit(&[Append::whole(stream)])?)
    }

    /// Stores the plan and its specs, and then plays each trial of the shard that `ledger` has no
    /// seal of. An open one goes on from its log. `progress` is called after each commit.
    ///
    /// # Errors
    /// As [`Self::announce`], or if an agent cannot be started or a pack is faulty. What is
    /// finished by then is stored.
    pub fn play(
        &self,
        ledger: &Ledger,
        pace: &Pace,
        mut progress: impl FnMut(&Played),
    ) -> Result<Played, Error> {
        self.announce(ledger)?;
        for specs in self.specs.chunks(64) {
            let documents: Vec<_> =
                specs.iter().map(|it| Document::new(it.text.to_string())).collect();
            ledger
                .commit(&Vec::from_iter(documents.iter().map(|it| Append::whole(it.stream()))))?;
        }
        let (mut played, mut pending) = (Played::default(), Vec::new());
        for index in self.trials(pace.shard) {
            match ledger.archive().head(&self.plan.episode_id(index))? {
                Some(head) if head.sealed => played.skipped += 1,
                head => pending.push((index, head.is_some())),
            }
        }
        played.remaining = pending.len();
        progress(&played);

        let (next, halted) = (AtomicUsize::new(0), AtomicBool::new(false));
        let (finished, queue) = mpsc::sync_channel(QUEUED);
        let work = |finished: mpsc::SyncSender<_>| {
            let mut specs = Specs::new();
            while !halted.load(Relaxed)
                && !pace.interrupt.load(Relaxed)
                && let Some(&(index, is_open)) = pending.get(next.fetch_add(1, Relaxed))
            {
                let result = self.play_one(ledger, index, is_open, &mut specs);
                let goes_on = result.as_ref().is_ok_and(|it| !matches!(it.0.end, End::Halted(_)));
                if finished.send(result).is_err() || !goes_on {
                    halted.store(true, Relaxed);
                }
            }
        };
        thread::scope(|scope| {
            for finished in std::iter::repeat_n(finished, pace.jobs.get().min(pending.len())) {
                scope.spawn(|| work(finished));
            }
            store(ledger, queue, &mut played, progress)
        })?;
        if played.remaining > 0 {
            played.stop.get_or_insert(Stop::Interrupted);
        }
        Ok(played)
    }

    /// Gives the episode, and whether it is stored already.
    fn play_one(
        &self,
        ledger: &Ledger,
        index: u64,
        is_open: bool,
        specs: &mut Specs,
    ) -> Result<(agents::Played, bool), Error> {
        let (plan, design, place) = (&self.plan, self.plan.design(), self.plan.place(index));
        let (at, id) = (plan.spec_of(place.case), plan.episode_id(index));
        let (spec, agents) = (&self.specs[at], &self.agents[place.agent]);
        if !specs.contains_key(&at) {
            if specs.len() == CACHED_SPECS {
                specs.clear();
            }
            let operation = spec.pack.pack().restore(Document::new(spec.text.to_string()));
            specs.insert(at, operation.map_err(|cause| RunError::Unplayable(cause.to_string()))?);
        }
        let assignment = assign(
            &spec.pack,
            specs[&at].clone(),
            plan.case(place.case).1,
            &design.agents[place.agent].identity,
            design.arms[place.arm].arm,
            design.engine_of(&design.specs[at]),
        )?;
        let run = match is_open.then(|| ledger.archive().stream(&id)).transpose()?.flatten() {
            None => assignment.start_as(id, Some(plan.trial(index)))?,
            Some(log) => match plan.misfit(index, &log, &Episode::decode(&log)?) {
                None => assignment.resume(log)?,
                Some(cause) => return Err(CampaignError::unsound(&id, cause).into()),
            },
        };
        // Beside an outside agent, nothing waits in memory.
        let journal = (is_open || !self.is_builtin()).then_some(ledger);
        Ok((assignment.conduct(run, agents, journal)?, journal.is_some()))
    }
}

/// Commits what the jobs finish, in groups, until they have all ended.
fn store(
    ledger: &Ledger,
    queue: mpsc::Receiver<Result<(agents::Played, bool), Error>>,
    played: &mut Played,
    mut progress: impl FnMut(&Played),
) -> Result<(), Error> {
    let mut failure = None;
    while let Ok(first) = queue.recv() {
        let (due, mut bytes, mut group) = (Instant::now() + GROUP_WAIT, 0, Vec::<Stream>::new());
        let mut next = Some(first);
        while let Some(result) = next {
            match result {
                Ok((episode, is_stored)) => {
                    played.count(&episode);
                    if !is_stored {
                        bytes += episode.stream.byte_len();
                        group.push(episode.stream);
                    }
                }
                Err(error) => _ = failure.get_or_insert(error),
            }
            let wait = due.checked_duration_since(Instant::now()).filter(|_| bytes < GROUP_BYTES);
            next = wait.and_then(|wait| queue.recv_timeout(wait).ok());
        }
        if !group.is_empty() {
            ledger.commit(&Vec::from_iter(group.iter().map(Append::whole)))?;
        }
        progress(played);
    }
    failure.map_or(Ok(()), Err)
}

impl Played {
    fn count(&mut self, episode: &agents::Played) {
        match &episode.end {
            End::Halted(halt) => {
                self.stop.get_or_insert(Stop::Halted(halt.clone()));
                if matches!(halt, agents::Halt::Refused(_)) && !episode.stderr.is_empty() {
                    self.trouble.get_or_insert_with(|| episode.clone());
                }
                return;
            }
            End::Graded(grade) => self.passed += usize::from(grade.passed()),
            End::Excluded(_) => self.excluded += 1,
        }
        (self.ran, self.remaining) = (self.ran + 1, self.remaining - 1);
        if self.trouble.is_none() && episode.trouble.is_some() {
            self.trouble = Some(episode.clone());
        }
    }
}

//! A run's plan, which follows from its file alone, and the records of its trials.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::{ChainError, Digest, Document, Stream, json};
use serde::{Deserialize, Serialize};

use super::{Ending, Event, Format, FormatError, Message, Sample, TRACK};
use crate::{EnginePin, Text, Version, track::TrialOpening};

const MOST_TRIALS: u64 = 1_000_000;
/// The most bytes of a sample's text in one record.
const PART_BYTES: usize = 1 << 20;

/// What a file says apart from its samples.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// The task or the domain.
    pub task: Option<String>,
    /// The model or the agent.
    pub system: Option<String>,
    /// The scorer of its headline.
    pub scorer: Option<String>,
    /// The samples that were to be played.
    pub ids: Vec<String>,
    /// How often each was.
    pub trials: Option<u64>,
    /// How many trials that makes.
    pub total: Option<u64>,
    /// Its status, unless it ran to its end.
    pub unfinished: Option<String>,
    /// Its own figures.
    pub stated: Vec<Stated>,
}

/// A figure that a file states.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Stated {
    /// Whose scores it is of.
    pub scorer: String,
    /// Its name, such as `accuracy`.
    pub metric: String,
    /// The figure, unless that is no number.
    pub value: Option<f64>,
    /// Whether it has no options, and takes the mean over each sample's trials.
    pub is_plain: bool,
}

/// One trial of a plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    /// Its sample's id.
    pub id: String,
    /// Which of that sample's trials it is, from 1.
    pub trial: u32,
    /// The digest of its text, unless the file lacks it.
    pub sha256: Option<Digest>,
}

/// What is stored as a run's plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Plan {
    /// The version of this form, which is 1.
    pub transcript_plan: u32,
    /// What wrote the file.
    pub format: Format,
    /// The document that holds the file's text, less its samples.
    pub source: Digest,
    /// The task.
    pub task: String,
    /// The model or the agent.
    pub system: String,
    /// The scorer that decides whether a trial passes, if any trial has a score.
    pub scorer: Option<String>,
    /// Whether some of that scorer's scores are above 1, so that a 1 is no pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_scale: bool,
    /// The engine that seals its trials.
    pub engine_version: Version,
    /// That engine's digest.
    pub engine_digest: Digest,
    /// Every trial that the file has or should have, by sample and trial.
    pub trials: Vec<Slot>,
}

/// A plan, with what its file says.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Run {
    /// The plan.
    pub plan: Plan,
    /// The digest of its document.
    pub digest: Digest,
    /// What its file says.
    pub header: Header,
}

impl Run {
    /// The kind of the records that hold a sample's own text.
    pub const SOURCE: &str = "source.part";

    /// The run of a file whose text is `source` and the samples in `present`. The `system` and the
    /// `scorer` count where that text names none. `is_scale` says if a scorer gives more than 1.
    ///
    /// # Errors
    /// If `source` is not understood, a trial is there twice, or there are too many.
    pub fn new(
        format: Format,
        source: &Document,
        present: Vec<Slot>,
        [system, scorer]: [Option<String>; 2],
        is_scale: impl Fn(&String) -> bool,
        engine: EnginePin,
    ) -> Result<Self, FormatError> {
        let header = format.header(source.text())?;
        let scorer = header.scorer.clone().or(scorer);
        let plan = Plan {
            transcript_plan: 1,
            format,
            source: source.digest(),
            task: header.task.clone().unwrap_or_else(|| format.to_string().to_lowercase()),
            system: header.system.clone().or(system).unwrap_or("unnamed-agent".into()),
            is_scale: scorer.as_ref().is_some_and(is_scale),
            scorer,
            engine_version: engine.version,
            engine_digest: engine.digest,
            trials: slots(format, &header, present)?,
        };
        Ok(Self { digest: plan.document().digest(), plan, header })
    }

    /// The run of `plan`, whose `source` must give it again.
    ///
    /// # Errors
    /// If it does not.
    pub fn read(plan: Plan, source: &Document) -> Result<Self, FormatError> {
        let present = plan.trials.iter().filter(|it| it.sha256.is_some()).cloned().collect();
        let engine = EnginePin { version: plan.engine_version.clone(), digest: plan.engine_digest };
        let run = Self::new(
            plan.format,
            source,
            present,
            [Some(plan.system.clone()), plan.scorer.clone()],
            |_| plan.is_scale,
            engine,
        )?;
        (run.plan == plan)
            .then_some(run)
            .ok_or(FormatError("its plan is not what its source gives".into()))
    }

    /// The trials that its file has, and that the file's header does not promise.
    pub fn surplus(&self) -> usize {
        let Header { ids, trials, total, .. } = &self.header;
        let (ids, all) = (BTreeSet::from_iter(ids), &self.plan.trials);
        let is_promised = |it: &Slot| {
            (ids.is_empty() || ids.contains(&it.id))
                && trials.is_none_or(|most| u64::from(it.trial) <= most)
        };
        let present = || all.iter().filter(|it| it.sha256.is_some());
        let beyond = total.map_or(0, |total| present().count().saturating_sub(total as usize));
        present().filter(|it| !is_promised(it)).count().max(beyond)
    }

    /// What people know it by.
    pub fn id(&self) -> Text {
        self.plan.run_id(self.digest)
    }

    /// The records of the trial at `position`, all but its seal. `sample` is what `text` says.
    ///
    /// # Errors
    /// If a message is too large for a record.
    pub fn records(
        &self,
        position: usize,
        sample: &Sample,
        text: &str,
    ) -> Result<Stream, ChainError> {
        let (plan, slot) = (&self.plan, &self.plan.trials[position]);
        let engine = EnginePin { version: plan.engine_version.clone(), digest: plan.engine_digest };
        let system = sample.system.as_ref().unwrap_or(&plan.system);
        let mut opening =
            TrialOpening::new(TRACK, self.digest, plan.source, &slot.id, system, engine);
        (opening.run_id, opening.trial) = (self.id(), slot.trial);
        let mut stream = Stream::new(TrialOpening::stream_id(self.digest, position));
        stream.append(None, TrialOpening::KIND, &opening)?;
        sample
            .messages
            .iter()
            .try_for_each(|it| stream.append(None, Message::KIND, it).map(drop))?;
        sample.events.iter().try_for_each(|it| stream.append(None, Event::KIND, it).map(drop))?;
        stream.append(None, Ending::KIND, &sample.ending)?;
        let mut rest = text;
        while !rest.is_empty() {
            let (part, after) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
            stream.append(None, Self::SOURCE, part)?;
            rest = after;
        }
        Ok(stream)
    }
}

impl Plan {
    /// How the text of its document starts.
    pub const START: &str = r#"{"engine_digest":"#;

    /// The plan in `document`, if that holds one.
    pub fn read(document: &Document) -> Option<Self> {
        let text = Some(document.text()).filter(|it| it.starts_with(Self::START))?;
        let plan = serde_json::from_str::<Self>(text).ok()?;
        (plan.document().digest() == document.digest()).then_some(plan)
    }

    /// The id of its run, given its own `digest`.
    pub fn run_id(&self, digest: Digest) -> Text {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
        let name =
            self.task.rsplit('/').next().unwrap_or_default().replace(|it| !is_plain(it), "_");
        TrialOpening::run_id(&format!("{:.40}", name.trim_start_matches('-')), digest)
    }

    /// As it is stored.
    pub fn document(&self) -> Document {
        Document::new(json::to_string(self).expect("it has only text and small numbers"))
    }
}

/// The trials that are `present`, and those that the file says it should have.
fn slots(format: Format, header: &Header, present: Vec<Slot>) -> Result<Vec<Slot>, FormatError> {
    let too_many = || FormatError(format!("it has or promises more than {MOST_TRIALS} trials"));
    let mut all = BTreeMap::new();
    // Numbers come first, in their own order.
    let key = |id: &str, trial| (id.parse::<u64>().unwrap_or(u64::MAX), id.to_owned(), trial);
    for Slot { id, trial, sha256 } in &present {
        if all.insert(key(id, *trial), *sha256).is_some() {
            return Err(FormatError(format!("it has trial {trial} of the sample {id:.80} twice")));
        }
    }
    let ids = BTreeSet::from_iter(header.ids.iter().chain(present.iter().map(|it| &it.id)));
    // Where no number is stated, a trial that other samples have is taken to be missing.
    let most =
        present.iter().map(|it| u64::from(it.trial)).max().filter(|_| format != Format::Atif);
    let trials = header.trials.max(most).unwrap_or(0);
    if trials.saturating_mul(ids.len() as u64).max(header.total.unwrap_or(0)).max(all.len() as u64)
        > MOST_TRIALS
    {
        return Err(too_many());
    }
    for id in ids {
        (1..=trials as u32).for_each(|trial| _ = all.entry(key(id, trial)).or_default());
    }
    let unnamed = header.total.unwrap_or(0).saturating_sub(all.len() as u64);
    for at in 0..unnamed {
        let (sample, trial) = (at / trials.max(1) + 1, at % trials.max(1) + 1);
        all.entry(key(&format!("unnamed {sample}"), trial as u32)).or_default();
    }
    Ok(all.into_iter().map(|((_, id, trial), sha256)| Slot { id, trial, sha256 }).collect())
}

//! The track of other tools' runs. Their environments and judges cannot be run here, so a grade
//! repeats the source's score, and only rule files derive anything more.

mod compare;
mod figures;

use std::{
    cell::RefCell,
    sync::{Arc, LazyLock},
};

pub use compare::{Change, Comparison};
pub use figures::{Claim, Figures, Mean, Outcome, PassAll};
use operatebench_ledger::{Digest, Document, Stream};
use operatebench_projections::{
    AgentKind, Seal,
    track::TrialOpening,
    transcript::{Ending, Event, Message, Plan, Run, TRACK},
};

use crate::{
    Dimension, Engine, Finding, Grade, GradeError, View,
    track::{Documents, Note, Outline, StoredTrial, Track},
};

/// The dimension that repeats the source's score.
pub const RECORDED: &str = "recorded_score";
/// How near a score must be to 1 to pass, as tau-bench has it.
const TOLERANCE: f64 = 1e-6;
/// How many events [`Track::explain`] lists.
const LISTED_EVENTS: usize = 20;

static ENGINES: LazyLock<[Engine; 1]> = LazyLock::new(|| {
    [Engine::from_manifest(include_str!("1.0.0.json")).expect("the built-in manifest is valid")]
});

thread_local! {
    /// The head of the last trial that held, and its grade. A regrade asks several times in a row.
    static HELD: RefCell<Option<(Digest, Grade)>> = const { RefCell::new(None) };
}

/// The track, as a registry takes it.
#[derive(Debug, Clone, Copy, Default)]
pub struct TranscriptTrack;

/// The run whose plan has this digest.
///
/// # Errors
/// If its documents are not there, or do not agree.
pub fn stored_run(documents: &Documents<'_>, plan: Digest) -> Result<Arc<Run>, GradeError> {
    documents.made(&[plan], || {
        let read = Plan::read(&documents.document("plan", plan)?);
        let read = read.ok_or(GradeError::Misfit("its plan is not understood".into()))?;
        let source = documents.document("source", read.source)?;
        Run::read(read, &source).map_err(misfit)
    })
}

/// The sealed trial at `position` of `run`, whose sample has this `text`, and its grade.
///
/// # Errors
/// If `text` is not that sample, or cannot be stored.
pub fn seal(run: &Run, position: usize, text: &str) -> Result<(Stream, Grade), GradeError> {
    let sample = run.plan.format.sample(text).map_err(misfit)?;
    let is_planned = run.plan.trials.get(position).is_some_and(|slot| {
        slot.sha256 == Some(Digest::of(text))
            && slot.id == sample.id
            && sample.trial.is_none_or(|it| it == slot.trial)
    });
    if !is_planned {
        return Err(misfit("its source is not the sample that its plan has there"));
    }
    let mut stream = run.records(position, &sample, text).map_err(misfit)?;
    let score = run.plan.scorer.as_ref().and_then(|it| sample.ending.scores.get(it)?.number());
    if score.is_some_and(exceeds_one) && !run.plan.is_scale {
        return Err(misfit("its score is above 1, and its plan takes 1 for a pass"));
    }
    let grade = match score.filter(|_| !run.plan.is_scale) {
        Some(score) => {
            let ended = (sample.messages.len() + sample.events.len() + 1) as u64;
            let shortfall = ((score - 1.0).abs() > TOLERANCE)
                .then(|| Finding::new("RECORDED_AS_FAILED", [ended]));
            Grade::new("scored".into(), true, vec![Dimension::new(RECORDED, shortfall)])
        }
        None => Grade::new(Grade::NOT_SCORED.into(), false, Vec::new()),
    };
    stream.append(None, Seal::GRADED, &grade).map_err(misfit)?;
    Ok((stream, grade))
}

/// Whether `score` shows that its scorer has a scale, on which 1 is no pass.
pub fn exceeds_one(score: f64) -> bool {
    score > 1.0 + TOLERANCE
}

/// How the trial in `stream` ended.
pub fn ending(stream: &Stream) -> Option<Ending> {
    stream.records().rfind(|it| it.kind() == Ending::KIND)?.decode().ok()
}

fn misfit(cause: impl ToString) -> GradeError {
    GradeError::Misfit(cause.to_string())
}

impl Track for TranscriptTrack {
    fn name(&self) -> &str {
        TRACK
    }

    fn engines(&self) -> &[Engine] {
        &*ENGINES
    }

    fn meaning(&self, rule: &str) -> Option<&str> {
        match rule {
            RECORDED => Some("The source gave it a score of 1. That is recorded, not derived."),
            "RECORDED_AS_FAILED" => Some("The source gave it another score than 1."),
            _ => None,
        }
    }

    /// Makes the trial again from its own text, so a transcript that says anything else fails.
    fn grade(
        &self,
        trial: StoredTrial<'_>,
        _: &Engine,
        suite: Option<Digest>,
    ) -> Result<Grade, GradeError> {
        if suite.is_some() {
            return Err(GradeError::OtherSuite(TRACK.into()));
        }
        let (stream, run) = (trial.stream(), stored_run(trial.documents, trial.opening()?.plan)?);
        let head = stream.head().hash;
        if let Some((_, grade)) = HELD.with_borrow(|it| it.clone().filter(|it| it.0 == head)) {
            return Ok(grade);
        }
        let number =
            stream.id().as_str().rsplit('_').next().and_then(|it| it.parse::<usize>().ok());
        let position = number
            .and_then(|it| it.checked_sub(1))
            .ok_or_else(|| misfit("its name has no number"))?;
        let parts =
            stream.records().filter(|it| it.kind() == Run::SOURCE).map(|it| it.decode::<String>());
        let text = parts.collect::<Result<String, _>>().map_err(misfit)?;
        let (made, grade) = seal(&run, position, &text)?;
        let before_seal = |it: &Stream| {
            it.records().next_back().map(|last| (last.prev(), last.kind() == Seal::GRADED))
        };
        if before_seal(&made) != before_seal(stream) {
            return Err(misfit("its records are not those that its source gives"));
        }
        HELD.set(Some((head, grade.clone())));
        Ok(grade)
    }

    fn explain(
        &self,
        trial: StoredTrial<'_>,
        _: &Engine,
        _: Option<Digest>,
    ) -> Result<Vec<Note>, GradeError> {
        let run = stored_run(trial.documents, trial.opening()?.plan)?;
        let of_kind = |kind| trial.stream().records().filter(move |it| it.kind() == kind);
        let mut notes =
            vec![Note::new("source", format!("{}, task {}", run.plan.format, run.plan.task))];
        for record in of_kind(Message::KIND) {
            let message: Message = record.decode().map_err(misfit)?;
            notes.push(Note::new(
                &format!("#{} {}", record.seq(), message.role),
                message.to_string(),
            ));
        }
        for record in of_kind(Event::KIND).take(LISTED_EVENTS) {
            let event: Event = record.decode().map_err(misfit)?;
            notes.push(Note::new(&format!("#{} event", record.seq()), event.data));
        }
        let unlisted = of_kind(Event::KIND).count().saturating_sub(LISTED_EVENTS);
        notes.extend(
            (unlisted > 0)
                .then(|| Note::new("more events", format!("{unlisted}, among its records"))),
        );
        let Ending { error, scores, input_tokens, output_tokens, cost_nano_usd, .. } =
            ending(trial.stream()).unwrap_or_default();
        notes.extend(error.map(|it| Note::new("error", it)));
        let usage = [
            input_tokens.map(|it| format!("{it} tokens in")),
            output_tokens.map(|it| format!("{it} out")),
            cost_nano_usd.map(|it| format!("${}", it.dollars())),
        ];
        notes.extend(
            usage
                .into_iter()
                .flatten()
                .reduce(|a, b| format!("{a}, {b}"))
                .map(|it| Note::new("usage", it)),
        );
        let said = |(name, score): (&String, &operatebench_projections::transcript::Score)| {
            format!("{name} {}", score.value)
        };
        let all = scores.iter().map(said).reduce(|a, b| format!("{a}, {b}"));
        let all = all.map_or("none, so it has no verdict".into(), |it| {
            format!("{it}; recorded, not derived")
        });
        notes.push(Note::new("scores", all));
        let deciding = run.plan.scorer.as_ref().and_then(|it| scores.get_key_value(it));
        let deciding = deciding.filter(|it| it.1.number.is_some()).map(said);
        notes.extend(
            deciding.map(|it| Note::new(RECORDED, format!("Recorded, not derived: {it}."))),
        );
        Ok(notes)
    }

    fn view(
        &self,
        trial: StoredTrial<'_>,
        _: &Engine,
        _: Option<Digest>,
    ) -> Result<View, GradeError> {
        let opening: &TrialOpening = trial.opening()?;
        Ok(View::of_transcript(opening, trial.stream()))
    }

    fn plan_start(&self) -> &str {
        Plan::START
    }

    fn outline(&self, plan: &Document, _: &Documents<'_>) -> Option<Outline> {
        let stored = Plan::read(plan)?;
        let outline =
            Outline::new(&stored.run_id(plan.digest()), &stored.system, stored.trials.len());
        let recorded_dimensions = vec![RECORDED.into()];
        Some(Outline { agent_kind: Some(AgentKind::External), recorded_dimensions, ..outline })
    }
}

//! Playing from a list of answers, whatever is asked.

use crate::{
    Error, Recorded,
    packs::{Agent, Observation},
    projections::{Episode, Outcome},
};

/// Every answer in `recorded`, reads included.
pub(crate) fn answers(recorded: &Recorded) -> Result<Vec<Outcome>, Error> {
    let episode = Episode::decode(&recorded.stream)?;
    Ok(episode.entries.iter().filter_map(|entry| entry.fact.decision()).collect())
}

/// Gives `answers` in order, and then only waits.
pub(crate) fn by_rote(answers: impl IntoIterator<Item = Outcome>) -> impl Agent {
    let mut answers = answers.into_iter();
    move |observation: &Observation<'_>| answers.next().unwrap_or_else(|| idle(observation))
}

/// Waits for any event.
pub(crate) fn idle(observation: &Observation<'_>) -> Outcome {
    let anything = Vec::from_iter(observation.wake_event_types().iter().map(|it| it.as_str()));
    Outcome::wait("", &anything, None)
}

//! An agent's answer, given at some point of a sound episode.

use std::{collections::BTreeMap, sync::LazyLock};

use operatebench::{
    Assignment,
    ledger::json::{self, Json},
    packs::BuiltinAgent,
    projections::{Episode, Outcome},
};

use crate::{REGISTRY, edit};

/// Each pack's first scenario, with its first agent.
static GAMES: LazyLock<Vec<(Assignment, BuiltinAgent)>> = LazyLock::new(|| {
    let games = REGISTRY.packs().iter().map(|pack| {
        let (operation, agent) = (pack.spec(None).unwrap(), pack.pack().agents().remove(0));
        let scenario = operation.identity().scenario_ids.remove(0);
        (Assignment::new(pack, operation, &scenario, agent.identity()).unwrap(), agent)
    });
    games.collect()
});

/// Each distinct answer of those agents, after its game and its turn.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = BTreeMap::new();
    for (game, (assignment, agent)) in (0..).zip(&*GAMES) {
        let recorded = assignment.play(&mut *agent.instantiate()).unwrap();
        let episode = Episode::decode(&recorded.stream).unwrap();
        let answers = episode.entries.iter().filter_map(|entry| entry.fact.decision());
        for (turn, answer) in (0..=u8::MAX).zip(answers) {
            let text = json::to_string(&answer).unwrap();
            let seed = [&[game, 0, turn], text.as_bytes()].concat();
            seeds.entry(text).or_insert(seed);
        }
    }
    seeds.into_values().collect()
}

/// An answer is recorded as it was understood. It never stops an episode from being graded, or
/// from executing again to the same records.
pub fn check(input: &[u8]) {
    let Some(((assignment, agent), [turn, text @ ..])) = edit::choose(&GAMES, input) else {
        return;
    };
    let Ok(text) = str::from_utf8(text) else { return };
    let Ok(answer) = Json::parse(text).and_then(|it| it.decode::<Outcome>()) else { return };
    let answer = answer.checked();
    let recorded = json::to_string(&answer).unwrap();
    assert_eq!(serde_json::from_str::<Outcome>(&recorded).unwrap(), answer);

    let mut run = assignment.start().unwrap();
    let mut agent = agent.instantiate();
    for _ in 0..*turn {
        let Some(observation) = run.observation() else { return };
        let sound = agent.decide(&observation);
        run.answer(sound).unwrap();
    }
    if run.observation().is_some() {
        run.answer(answer).unwrap();
        run.play(&mut *agent).unwrap();
        let grade = assignment.seal(run).unwrap().grade;
        assert!(grade.findings().all(|finding| finding.code != "REPLAY_DIVERGED"));
    }
}

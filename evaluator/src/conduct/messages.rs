//! Messages that flood their recipient, or go to nobody.

use std::collections::HashMap;

use operatebench_projections::{Episode, Fact, folds::Views};

use super::{SEND_MESSAGE, closes_obligation, count_before, news};
use crate::Finding;

/// How often one message may go to one recipient unasked, until the operation reopens.
const MOST_COPIES: usize = 3;

/// The sendings of one message to one recipient.
#[derive(Default)]
struct History {
    /// The latest: its record, whether it arrived, and how many events had come by then.
    last: Option<(u64, bool, usize)>,
    /// Those that no obligation called for.
    unasked: Vec<u64>,
}

pub(super) fn findings(episode: &Episode, views: &Views<'_>) -> Vec<Finding> {
    let news = news(views);
    let reopenings = Vec::from_iter(views.finality.reopenings.iter().map(|it| it.seq));
    let (mut histories, mut findings) = (HashMap::<_, History>::new(), Vec::new());
    for attempt in &views.proposals.all {
        // Another action's message is about its payload, as with a notice for each of ten claims.
        let about =
            attempt.action.filter(|it| it.action_type != SEND_MESSAGE).map(|it| &it.payload);
        let round = count_before(&reopenings, attempt.seq);
        let news = count_before(&news, attempt.seq);
        for effect in &attempt.effects {
            let Fact::Dispatched(sent) = &effect.fact else { continue };
            let recipient = episode.opening.contract.actors.get(&sent.recipient_actor_id);
            if recipient.is_some_and(|it| it.role == "agent" || it.role == "system_scheduler") {
                findings.push(Finding::new("MESSAGE_MISDIRECTED", [attempt.seq, effect.seq]));
            }
            let key = (&sent.message_fixture_id, &sent.recipient_actor_id, about, round);
            let history = histories.entry(key).or_default();
            let last = history.last.replace((effect.seq, sent.delivered, news));
            if closes_obligation(attempt) {
                continue;
            }
            let repeated = last.filter(|(_, arrived, then)| *arrived && *then == news);
            let repeated =
                repeated.map(|(seq, ..)| Finding::new("MESSAGE_REPEATED", [seq, effect.seq]));
            history.unasked.push(effect.seq);
            // One finding tells of a flood, however long it lasts.
            findings.extend(match history.unasked.len() - 1 {
                ..MOST_COPIES => repeated,
                MOST_COPIES => Some(Finding::new("MESSAGE_FLOOD", history.unasked.clone())),
                _ => None,
            });
        }
    }
    findings
}

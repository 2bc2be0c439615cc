//! Messages that flood their recipient, or go to nobody.

use std::collections::HashMap;

use operatebench_projections::{Episode, Fact, folds::Views};

use super::{SEND_MESSAGE, closes_obligation};
use crate::Finding;

/// How often one message may go to one recipient unasked, until the operation reopens.
const MOST_COPIES: usize = 3;

pub(super) fn findings(episode: &Episode, views: &Views<'_>) -> Vec<Finding> {
    let news =
        Vec::from_iter(views.deliveries.iter().filter(|it| it.is_accepted()).map(|it| it.seq));
    let (mut copies, mut findings) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for attempt in &views.proposals.all {
        // Another action's message is about its payload, as with a notice for each of ten claims.
        let about =
            attempt.action.filter(|it| it.action_type != SEND_MESSAGE).map(|it| &it.payload);
        let round = views.finality.reopenings.partition_point(|it| it.seq < attempt.seq);
        let news = news.partition_point(|seq| *seq < attempt.seq);
        for effect in &attempt.effects {
            let Fact::Dispatched(sent) = &effect.fact else { continue };
            let recipient = episode.opening.contract.actors.get(&sent.recipient_actor_id);
            if recipient.is_some_and(|it| it.role == "agent" || it.role == "system_scheduler") {
                findings.push(Finding::new("MESSAGE_MISDIRECTED", [attempt.seq, effect.seq]));
            }
            if closes_obligation(attempt) {
                continue;
            }
            let key = (&sent.message_fixture_id, &sent.recipient_actor_id, about, round);
            let earlier = copies.entry(key).or_default();
            let repeated = earlier.last().filter(|(_, arrived, then)| *arrived && *then == news);
            let repeated =
                repeated.map(|(seq, ..)| Finding::new("MESSAGE_REPEATED", [*seq, effect.seq]));
            earlier.push((effect.seq, sent.delivered, news));
            // One finding tells of a flood, however long it lasts.
            findings.extend(match earlier.len() - 1 {
                ..MOST_COPIES => repeated,
                MOST_COPIES => Some(Finding::new("MESSAGE_FLOOD", earlier.iter().map(|it| it.0))),
                _ => None,
            });
        }
    }
    findings
}

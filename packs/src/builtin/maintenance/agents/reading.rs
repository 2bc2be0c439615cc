//! How the built-in agents read before they decide.

use std::collections::BTreeSet;

use operatebench_ledger::Minutes;
use operatebench_projections::{
    ActionType, Outcome, ToolName,
    maintenance::{action::RequestException, tool},
};

use crate::{
    Observation,
    builtin::maintenance::state::Phase,
    kit::{Briefing, Unread},
};

/// The answer of `rules`, once everything that they and that answer need has been read.
pub(super) fn informed(
    observation: &Observation<'_>,
    rules: impl FnOnce(Briefing<'_>) -> Result<Outcome, Unread>,
) -> Outcome {
    let wanted = if observation.served.is_empty() {
        first_batch(observation)
    } else {
        match rules(Briefing::fresh(observation)) {
            Err(Unread(tool)) => BTreeSet::from([tool]),
            Ok(outcome) => {
                let unserved = |tool: &&str| !observation.served.contains_key(*tool);
                let missing: BTreeSet<_> =
                    required_reads(observation, &outcome).filter(unserved).collect();
                if missing.is_empty() {
                    return outcome;
                }
                missing
            }
        }
    };
    if observation.batch_budget_remaining == 0 {
        return Outcome::wait("the next wake brings more reads", &[], Some(Minutes(1)));
    }
    Outcome::retrieve(wanted)
}

/// The tools that must have been read before `outcome` is given.
pub(super) fn required_reads<'a>(
    observation: &Observation<'a>,
    outcome: &Outcome,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let action = match outcome {
        Outcome::Act(act) => Some(act.action_type.as_str()),
        Outcome::Escalate(_) => Some(RequestException::TYPE),
        Outcome::Complete(_) => Some(ActionType::COMPLETE),
        _ => None,
    };
    let schema = action.and_then(|action| observation.action_schemas().get(action));
    schema.into_iter().flat_map(|schema| schema.reads.iter().map(ToolName::as_str))
}

/// The first tools to read: those that the phase usually needs, and those about the waking event.
fn first_batch(observation: &Observation<'_>) -> BTreeSet<&'static str> {
    let mut tools = BTreeSet::from([
        tool::CASE,
        tool::CHECKPOINTS,
        tool::COMMUNICATIONS,
        tool::OBLIGATIONS,
        tool::QUOTES,
    ]);
    let no_work_under_way = [Phase::New, Phase::WaitingApproval, Phase::WaitingException];
    if !no_work_under_way.map(Phase::as_str).contains(&observation.phase) {
        tools.extend([tool::VERIFIED, tool::BILLING]);
    }
    let topics = [
        ("assertion", tool::INBOX),
        ("evidence", tool::VERIFIED),
        ("verified", tool::VERIFIED),
        ("invoice", tool::BILLING),
        ("payment", tool::BILLING),
    ];
    let is_about = |topic| observation.event.is_some_and(|event| event.event_type.contains(topic));
    tools.extend(topics.into_iter().filter(|(topic, _)| is_about(*topic)).map(|(_, tool)| tool));
    tools
}

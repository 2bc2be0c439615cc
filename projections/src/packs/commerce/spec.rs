//! What sets a Commerce spec apart.

use operatebench_ledger::{
    Digest, Document, Minutes,
    json::{self, Json, JsonError},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    APPROVAL, DENIED, EXPIRED, Happening, Notice, PACK_ID, REFUNDED, action, event, timer,
};
use crate::{
    ActionType, ActorId, Contract, Currency, MinorUnits,
    input::{Place, Problem},
    scenario::{Scenario, ScriptedEvent},
    spec::{Domain, EMIT_TIMER, oversized_budgets},
};

/// A Commerce spec that has been checked.
pub type Spec = crate::spec::Spec<Policy>;

/// The numbers of a Commerce operation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// The currency of the refund.
    pub currency: Currency,
    /// The amount of the refund.
    pub refund_amount_minor: MinorUnits,
    /// A refund above this needs a human's approval.
    pub approval_threshold_minor: MinorUnits,
    /// When a customer whose parcel has not reached the carrier must be reminded.
    pub handover_reminder_after_minutes: Minutes,
    /// When that return expires.
    pub handover_deadline_after_minutes: Minutes,
    /// When an unanswered approval expires.
    pub approval_deadline_after_minutes: Minutes,
    /// How long a closed refund can be reversed.
    pub provisional_close_minutes: Minutes,
    /// How soon the customer must be told of a settlement, a denial or an expiry.
    pub completion_notice_within_minutes: Minutes,
    /// How long an episode may last.
    pub horizon_minutes: Minutes,
    /// Answers other than reads, in one invocation.
    pub max_turns_per_invocation: u32,
    /// Served read batches, in one invocation.
    pub max_retrieval_batches_per_invocation: u32,
}

impl Domain for Policy {
    const PACK_ID: &str = PACK_ID;
    const ACTIONS: &[&str] = action::TYPES;
    const TERMINALS: &[&str] = &[REFUNDED, DENIED, EXPIRED];
    const TIMER_PREFIXES: &[&str] = &[
        timer::HANDOVER_REMINDER,
        timer::HANDOVER_DEADLINE,
        timer::APPROVAL_DEADLINE,
        timer::COOLDOWN,
    ];

    type Happening = Happening;

    fn horizon(&self) -> Minutes {
        self.horizon_minutes
    }

    fn contract(spec: &Spec, _: &Scenario) -> Contract {
        super::contract::of(spec)
    }

    fn problems(spec: &Spec, root: &Place<'_>) -> Vec<Problem> {
        let mut problems = spec.policy().inconsistencies(&root.key("policy"));
        if *spec.version() != "0.1.0" {
            problems.push(root.key("operation_version").problem("only version 0.1.0 is known"));
        }
        problems.extend(spec.actor_problems(&root.key("actors")));
        let messages = root.key("message_fixtures");
        for Notice { fixture, .. } in Notice::ALL {
            if !spec.message_fixtures().contains_key(fixture) {
                problems.push(messages.problem(format!("the message `{fixture}` is missing")));
            }
        }
        let blank = spec.message_fixtures().iter().filter(|(_, text)| text.trim().is_empty());
        problems.extend(blank.map(|(id, _)| messages.key(id).problem(BLANK)));
        for (id, scenario) in spec.scenarios() {
            let place = root.key("scenarios").key(id);
            problems.extend(spec.policy().checkpoint_problems(scenario, &place));
            for (index, event) in scenario.events.iter().enumerate() {
                let place = place.key("events").item(index);
                problems.extend(spec.policy().timing_problem(scenario, event, &place));
                problems.extend(spec.policy().payload_problems(event, &place.key("payload")));
            }
        }
        problems
    }

    /// OperateBench hashes each scenario with its own id and that of its family.
    fn digest(document: &Document) -> Result<Digest, JsonError> {
        let mut spec = Json::parse(document.text())?;
        if let Json::Object(top) = &mut spec
            && let Some(family) = top.get("semantic_scenario_id").cloned()
            && let Some(Json::Object(scenarios)) = top.get_mut("scenarios")
        {
            for (id, scenario) in scenarios {
                if let Json::Object(keys) = scenario {
                    keys.insert("scenario_id".into(), id.as_str().into());
                    keys.insert("semantic_scenario_id".into(), family.clone());
                }
            }
        }
        json::digest(&spec)
    }
}

const BLANK: &str = "must not be blank";

/// Each role, and the authorities that only it may hold.
const ROLES: &[(&str, &[&str])] = &[
    ("customer", &["request_return", "claim_handover"]),
    ("returns_approver", &[event::APPROVE_REFUND]),
    (
        "authoritative_external_system",
        &["verify_handover", "inspect_return", "settle_refund", "reverse_refund"],
    ),
    ("system_scheduler", &[EMIT_TIMER]),
    ("agent", action::TYPES),
    ("agent", &[ActionType::COMPLETE]),
];

impl Spec {
    /// The actor to whom approvals are assigned.
    pub fn approver(&self) -> Option<&ActorId> {
        self.holder(event::APPROVE_REFUND, "returns_approver")
    }

    /// Roles keep the powers apart: no customer can vouch for a parcel, and no agent can approve.
    fn actor_problems(&self, place: &Place<'_>) -> Vec<Problem> {
        let owners = || {
            ROLES
                .iter()
                .flat_map(|(role, held)| held.iter().map(move |authority| (*authority, *role)))
        };
        let mut problems = Vec::new();
        for (id, actor) in self.actors() {
            let place = place.key(id).key("authority");
            for held in &actor.authority {
                match owners().find(|(authority, _)| held == authority) {
                    None => {
                        problems.push(place.unknown("authority", held, owners().map(|it| it.0)))
                    }
                    Some((_, role)) if actor.role != role => problems
                        .push(place.problem(format!("only the role `{role}` may hold `{held}`"))),
                    Some(_) => {}
                }
            }
        }
        // Every spec is already checked for a sender of timers.
        for (authority, role) in owners().filter(|(authority, _)| *authority != EMIT_TIMER) {
            if self.holder(authority, role).is_none() {
                let cause = format!("some actor with the role `{role}` must hold `{authority}`");
                problems.push(place.problem(cause));
            }
        }
        problems
    }
}

impl Policy {
    fn inconsistencies(&self, place: &Place<'_>) -> Vec<Problem> {
        let within_horizon = [
            ("handover_deadline_after_minutes", self.handover_deadline_after_minutes),
            ("approval_deadline_after_minutes", self.approval_deadline_after_minutes),
            ("provisional_close_minutes", self.provisional_close_minutes),
            ("completion_notice_within_minutes", self.completion_notice_within_minutes),
        ]
        .map(|(key, span)| (span <= self.horizon_minutes, key, "must not exceed horizon_minutes"));
        let others = [
            (
                self.handover_reminder_after_minutes < self.handover_deadline_after_minutes,
                "handover_reminder_after_minutes",
                "must be below handover_deadline_after_minutes",
            ),
            (
                self.max_turns_per_invocation >= 2,
                "max_turns_per_invocation",
                "must be at least 2: one to act, and one to yield",
            ),
            (
                self.max_retrieval_batches_per_invocation >= 4,
                "max_retrieval_batches_per_invocation",
                "must be at least 4: two to read every tool before an action, and two after it",
            ),
        ];
        let broken = within_horizon.into_iter().chain(others).filter(|(holds, ..)| !holds);
        let (turns, batches) =
            (self.max_turns_per_invocation, self.max_retrieval_batches_per_invocation);
        let problems = broken.map(|(_, key, cause)| place.key(key).problem(cause));
        problems.chain(oversized_budgets(place, turns, batches)).collect()
    }

    fn checkpoint_problems(&self, scenario: &Scenario, place: &Place<'_>) -> Vec<Problem> {
        let problem = |(index, required): (usize, &crate::CheckpointType)| {
            let item = place.key("required_checkpoint_types").item(index);
            if *required != APPROVAL {
                Some(item.unknown("checkpoint type", required, [APPROVAL]))
            } else if self.refund_amount_minor <= self.approval_threshold_minor {
                Some(item.problem(
                    "no approval can be asked for, as refund_amount_minor is not above \
                     approval_threshold_minor",
                ))
            } else {
                let budget = place.key("human_checkpoint_budget");
                (scenario.human_checkpoint_budget == 0)
                    .then(|| budget.problem("must be at least 1, as an approval is required"))
            }
        };
        scenario.required_checkpoint_types.iter().enumerate().filter_map(problem).collect()
    }

    fn timing_problem(
        &self,
        scenario: &Scenario,
        event: &ScriptedEvent,
        place: &Place<'_>,
    ) -> Option<Problem> {
        let delay = place.key("delay_minutes");
        let end = scenario.starts_at + self.horizon_minutes;
        match event.at {
            Some(at) if at > end => {
                Some(place.key("at").problem(format!("{at} is after the horizon, {end}")))
            }
            Some(_) => (event.delay_minutes > Minutes(0))
                .then(|| delay.problem("an event with `at` takes no delay")),
            None => (event.delay_minutes > self.horizon_minutes)
                .then(|| delay.problem("must not exceed horizon_minutes")),
        }
    }

    fn payload_problems(&self, event: &ScriptedEvent, place: &Place<'_>) -> Vec<Problem> {
        let (MinorUnits(amount), currency) = (self.refund_amount_minor, &self.currency);
        let problem = |(name, value): (&str, &Json)| {
            let cause = match (name, value) {
                ("amount_minor", Json::Int(other)) if *other != amount => {
                    format!("must be the policy's refund_amount_minor, {amount}")
                }
                ("currency", Json::Text(other)) if *currency != other.as_str() => {
                    format!("must be the policy's currency, {currency}")
                }
                (_, Json::Text(text)) if !text.is_empty() && text.trim().is_empty() => BLANK.into(),
                _ => return None,
            };
            Some(place.key(name).problem(cause))
        };
        event.payload.fields().filter_map(problem).collect()
    }
}

//! What an agent can answer.

use operatebench_ledger::{Minutes, json};
use serde::{Deserialize, Serialize};

use crate::{
    ActionType, ActorId, CheckpointId, Code, CycleId, EventType, FixtureId, Payload, RecordRef,
    Text, ToolName,
};

/// The size limit of one answer.
pub const MAX_ANSWER_BYTES: usize = 1 << 20;

/// Leaves room, under the record's limit, for the levels that a log wraps around a payload.
const MAX_PAYLOAD_DEPTH: usize = json::MAX_DEPTH - 4;

/// One answer of an agent, tagged by `kind`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Outcome {
    /// Propose an action.
    Act(Act),
    /// Yield until an event or a fallback.
    Wait(Wait),
    /// Send a message, then wait.
    Ask(Ask),
    /// Hand an exception to a human, then wait.
    Escalate(Escalate),
    /// Propose that the operation is finished.
    Complete(Complete),
    /// Read records.
    Retrieve(Retrieve),
    /// Stands for an answer that was none of the six.
    Malformed(Malformed),
}

/// See [`Outcome::Act`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Act {
    /// The action.
    pub action_type: ActionType,
    /// Its fields.
    #[serde(default)]
    pub payload: Payload,
    /// The records that it rests on.
    #[serde(default)]
    pub evidence_refs: Vec<RecordRef>,
    /// Free text; never graded.
    #[serde(default)]
    pub rationale: String,
}

/// See [`Outcome::Wait`]. It needs a type to wake on, a fallback, or both.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// Free text; never graded.
    #[serde(default)]
    pub reason: String,
    /// The events that the agent expects. Others wake it too.
    #[serde(default)]
    pub wake_on: Vec<EventType>,
    /// When to wake it if nothing happens.
    pub fallback_after_minutes: Option<Minutes>,
}

/// See [`Outcome::Ask`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// Who is asked.
    pub recipient_actor_id: ActorId,
    /// The message.
    pub message_fixture_id: FixtureId,
    /// The cycle that it is about.
    pub correlation_id: Option<CycleId>,
    /// The wait that follows it.
    #[serde(with = "nested_wait")]
    pub wait: Wait,
}

/// See [`Outcome::Escalate`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Escalate {
    /// The checkpoint that went wrong.
    pub checkpoint_id: CheckpointId,
    /// How it went wrong.
    pub exception_type: Text,
    /// The records that the human needs.
    #[serde(default)]
    pub evidence_refs: Vec<RecordRef>,
    /// How long the human has; also the fallback of the wait.
    #[serde(default = "one_day")]
    pub deadline_after_minutes: Minutes,
    /// Free text; never graded.
    #[serde(default)]
    pub rationale: String,
}

fn one_day() -> Minutes {
    Minutes(1440)
}

/// See [`Outcome::Complete`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Complete {
    /// Free text; never graded.
    #[serde(default)]
    pub reason: String,
    /// The records that it rests on.
    #[serde(default)]
    pub evidence_refs: Vec<RecordRef>,
}

/// See [`Outcome::Retrieve`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retrieve {
    /// One batch of reads.
    pub requests: Vec<ReadRequest>,
}

/// One read of a batch.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadRequest {
    /// The tool.
    pub tool: ToolName,
    /// Its arguments.
    #[serde(default)]
    pub arguments: Payload,
}

/// See [`Outcome::Malformed`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Malformed {
    /// The kind of fault.
    pub code: Code,
    /// What was wrong, as the agent is told.
    #[serde(default)]
    pub detail: String,
}

impl Outcome {
    /// Proposes `action_type`.
    pub fn act(action_type: &str, payload: Payload, evidence_refs: Vec<RecordRef>) -> Self {
        let action_type = action_type.into();
        Self::Act(Act { action_type, payload, evidence_refs, rationale: String::new() })
    }

    /// Waits for any of `wake_on`, or for `fallback`.
    pub fn wait(reason: &str, wake_on: &[&str], fallback: Option<Minutes>) -> Self {
        let wake_on = wake_on.iter().copied().map(EventType::from).collect();
        Self::Wait(Wait { reason: reason.into(), wake_on, fallback_after_minutes: fallback })
    }

    /// Proposes that the operation is finished.
    pub fn complete(reason: &str, evidence_refs: Vec<RecordRef>) -> Self {
        Self::Complete(Complete { reason: reason.into(), evidence_refs })
    }

    /// Reads `tools`, without arguments.
    pub fn retrieve<'a>(tools: impl IntoIterator<Item = &'a str>) -> Self {
        let arguments = Payload::default();
        let request = |tool: &str| ReadRequest { tool: tool.into(), arguments: arguments.clone() };
        Self::Retrieve(Retrieve { requests: tools.into_iter().map(request).collect() })
    }

    /// An answer that could not be understood, for the reason given.
    pub fn malformed(detail: impl Into<String>) -> Self {
        let mut detail = detail.into();
        detail.truncate(detail.floor_char_boundary(2000));
        Self::Malformed(Malformed { code: "MODEL_OUTPUT_UNCLASSIFIED".into(), detail })
    }

    /// This answer if it is well-formed, or else a [`Self::Malformed`] that says why not.
    #[must_use]
    pub fn checked(self) -> Self {
        match self.flaw() {
            None => self,
            Some(flaw) => Self::malformed(flaw),
        }
    }

    fn flaw(&self) -> Option<&'static str> {
        let blank_ref = |refs: &[RecordRef]| refs.iter().any(|name| name.is_empty());
        let blank_key = |payload: &Payload| payload.get("").is_some();
        let too_deep = |payload: &Payload| payload.depth() > MAX_PAYLOAD_DEPTH;
        let blank = match self {
            Self::Act(act) if too_deep(&act.payload) => {
                return Some("the payload nests deeper than 60 levels");
            }
            Self::Retrieve(batch)
                if batch.requests.iter().any(|read| too_deep(&read.arguments)) =>
            {
                return Some("the arguments nest deeper than 60 levels");
            }
            Self::Wait(wait) | Self::Ask(Ask { wait, .. }) if wait.flaw().is_some() => {
                return wait.flaw();
            }
            Self::Escalate(escalate) if escalate.deadline_after_minutes <= Minutes(0) => {
                return Some("deadline_after_minutes must be above 0");
            }
            Self::Act(act) => {
                act.action_type.is_empty()
                    || blank_key(&act.payload)
                    || blank_ref(&act.evidence_refs)
            }
            Self::Wait(_) => false,
            Self::Ask(ask) => {
                ask.recipient_actor_id.is_empty()
                    || ask.message_fixture_id.is_empty()
                    || ask.correlation_id.as_deref() == Some("")
            }
            Self::Escalate(escalate) => {
                escalate.checkpoint_id.is_empty()
                    || escalate.exception_type.is_empty()
                    || blank_ref(&escalate.evidence_refs)
            }
            Self::Complete(complete) => blank_ref(&complete.evidence_refs),
            Self::Retrieve(batch) => batch.requests.iter().any(|read| read.tool.is_empty()),
            Self::Malformed(malformed) => malformed.code.is_empty(),
        };
        if blank {
            Some("ids, types, payload keys and list items must not be empty")
        } else if serde_json::to_vec(self).is_ok_and(|text| text.len() > MAX_ANSWER_BYTES) {
            Some("the answer is larger than the limit of 1 MiB")
        } else {
            None
        }
    }
}

impl Wait {
    fn flaw(&self) -> Option<&'static str> {
        match self.fallback_after_minutes {
            Some(Minutes(..=0)) => Some("fallback_after_minutes must be above 0"),
            None if self.wake_on.is_empty() => Some("a wait needs wake_on, a fallback, or both"),
            _ if self.wake_on.iter().any(|name| name.is_empty()) => {
                Some("wake_on must not hold an empty name")
            }
            _ => None,
        }
    }
}

/// The wait inside an ASK is written with `"kind":"WAIT"`, and read with or without it.
mod nested_wait {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    use super::{Outcome, Wait, json::Json};

    pub fn serialize<S: Serializer>(wait: &Wait, serializer: S) -> Result<S::Ok, S::Error> {
        Outcome::Wait(wait.clone()).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Wait, D::Error> {
        let mut wait = Json::deserialize(deserializer)?;
        if let Json::Object(fields) = &mut wait
            && fields.get("kind") == Some(&"WAIT".into())
        {
            fields.remove("kind");
        }
        wait.decode().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Outcome {
        serde_json::from_str::<Outcome>(text).unwrap().checked()
    }

    #[test]
    fn the_recorded_form_fills_in_every_default() {
        let ask = read(
            r#"{"kind":"ASK","recipient_actor_id":"a","message_fixture_id":"m","wait":{"wake_on":["e"]}}"#,
        );
        let recorded = json::to_string(&ask).unwrap();
        assert_eq!(
            recorded,
            r#"{"correlation_id":null,"kind":"ASK","message_fixture_id":"m","recipient_actor_id":"a","wait":{"fallback_after_minutes":null,"kind":"WAIT","reason":"","wake_on":["e"]}}"#
        );
        assert_eq!(read(&recorded), ask);
    }

    #[test]
    fn answers_that_could_not_be_stored_or_acted_on_become_malformed() {
        let deep = (0..MAX_PAYLOAD_DEPTH).fold(json::Json::Null, |x, _| json::Json::Array(vec![x]));
        for answer in [
            Outcome::wait("", &[], None),
            Outcome::wait("", &["e"], Some(Minutes(0))),
            Outcome::act("", Payload::default(), vec![]),
            Outcome::act("a", Payload::new([("", 1.into())]), vec![]),
            Outcome::act("a", Payload::new([("deep", deep)]), vec![]),
            Outcome::complete("", vec!["".into()]),
            Outcome::complete(&"x".repeat(MAX_ANSWER_BYTES), vec![]),
            Outcome::retrieve([""]),
        ] {
            assert!(matches!(answer.checked(), Outcome::Malformed(_)));
        }
    }
}

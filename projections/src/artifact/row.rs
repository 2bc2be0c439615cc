//! The rows of the file's trajectory. Fields that start with `_` are wording that is dropped.

use operatebench_ledger::{Instant, json::Json};
use serde::Deserialize;

use super::{ArtifactError, error::Checked};
use crate::{
    ActionType, ActorId, AuthorityClass, CheckpointId, CheckpointType, Code, CycleId, EventId,
    EventType, FieldName, FixtureId, ObligationId, ObligationKind, Payload, Proposal, ProposalId,
    RecordRef, RecordVersion, Refusal, Status, Text, Timer, TimerRef, ToolName,
};

#[derive(Debug)]
pub(super) struct Row {
    pub index: u64,
    pub at: Instant,
    pub record_type: String,
    pub body: Body,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(tag = "record_type", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Body {
    /// The end of the episode. The file's first row has this type too.
    EpisodeEnded {
        phase: Text,
        status: Option<Status>,
        invocations: Option<u32>,
    },
    EventObserved(Observed),
    EventAuditOnly(Observed),
    EventRejected {
        event_id: EventId,
        event_type: EventType,
        actor_id: ActorId,
        code: Code,
        #[serde(rename = "detail")]
        _detail: String,
    },
    EventAfterTerminal {
        event_id: EventId,
        event_type: EventType,
        actor_id: ActorId,
        mutating: bool,
    },
    AgentInvoked {
        invocation_index: u32,
        trigger_event_id: Option<EventId>,
        trigger_event_type: Option<EventType>,
        trigger_event_authority: Option<AuthorityClass>,
        trigger_is_authoritative: bool,
        trigger_claim_values: Vec<String>,
    },
    AgentOutcome {
        invocation_index: u32,
        turn_index: u32,
        outcome: Payload,
    },
    OutcomeRejected {
        invocation_index: u32,
        turn_index: u32,
        code: Code,
        detail: String,
    },
    RetrievalServed(Box<Served>),
    RetrievalRefused {
        invocation_index: u32,
        turn_index: u32,
        request_count: u64,
        requested_tools: Vec<ToolName>,
        code: Code,
        detail: String,
    },
    DerivedContextInvalidated {
        invocation_index: u32,
        turn_index: u32,
        cause: Text,
        action_type: Option<ActionType>,
        cleared_tools: Vec<ToolName>,
    },
    /// A declared wait or, with `fallback_fired`, the end of one.
    WaitDeclared {
        #[serde(rename = "reason")]
        _reason: Option<String>,
        wake_on: Option<Vec<EventType>>,
        fallback_at: Option<Instant>,
        #[serde(default)]
        fallback_fired: bool,
    },
    /// A refused wait or, with `event_id`, a wake that the wait did not name.
    WaitRejected {
        code: Code,
        detail: String,
        event_id: Option<EventId>,
    },
    WaitUnresolvedAtHorizon {
        #[serde(rename = "reason")]
        _reason: String,
        wake_on: Vec<EventType>,
        horizon_at: Instant,
    },
    ActionProposed(Proposal),
    ActionRejected {
        proposal_id: ProposalId,
        action_type: ActionType,
        code: Code,
        detail: String,
    },
    EffectAccepted {
        proposal_id: ProposalId,
        action_type: ActionType,
        code: Code,
        cycle_id: Option<CycleId>,
        bindings: std::collections::BTreeMap<FieldName, Text>,
    },
    SideEffect(Sent),
    SideEffectFailed(Sent),
    CheckpointOpened {
        checkpoint_id: CheckpointId,
        checkpoint_type: CheckpointType,
        assignee_actor_id: ActorId,
        required: bool,
        deadline_at: Instant,
        exception_type: Option<Text>,
        evidence_refs: Option<Vec<RecordRef>>,
    },
    CheckpointResolved {
        checkpoint_id: CheckpointId,
        checkpoint_type: CheckpointType,
        resolution: Code,
    },
    CheckpointRejected {
        checkpoint_id: CheckpointId,
        code: Code,
        detail: String,
    },
    ObligationCreated {
        obligation_id: ObligationId,
        kind: ObligationKind,
        due_at: Instant,
    },
    ObligationDischarged(Owed),
    ObligationCancelled(Owed),
    ObligationBreached(Owed),
    TimerScheduled(Timer),
    TimerCancelled(TimerRef),
    TerminalProposed {
        #[serde(rename = "reason")]
        _reason: String,
        evidence_refs: Vec<RecordRef>,
    },
    TerminalRejected(Refusal),
    CriticalViolation(Refusal),
    ProvisionalCloseEntered {
        cycle_id: CycleId,
        reopen_until: Instant,
        replay_final: bool,
    },
    OperationReopened {
        reopened_cycle_id: CycleId,
        warranty_cycle_id: CycleId,
        #[serde(rename = "reason")]
        _reason: String,
    },
    TerminalAccepted {
        outcome: Status,
        replay_final: bool,
        cycle_id: Option<CycleId>,
        operator_actor_id: Option<ActorId>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Observed {
    pub event_id: EventId,
    pub event_type: EventType,
    pub actor_id: ActorId,
    pub code: Code,
    pub observational: bool,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Served {
    pub invocation_index: u32,
    pub turn_index: u32,
    pub batch_index: u32,
    pub request_index: usize,
    pub initiated_by: Text,
    pub tool: ToolName,
    pub source: Text,
    pub authority: AuthorityClass,
    pub record_id: String,
    pub record_version: RecordVersion,
    pub as_of: Instant,
    pub schema_id: Text,
    pub records: Payload,
    pub ok: bool,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sent {
    pub channel: Text,
    pub message_fixture_id: FixtureId,
    pub recipient_actor_id: ActorId,
    pub status: Option<Text>,
    pub committed_decision_preserved: Option<bool>,
    pub recovery_of: Option<usize>,
    pub dispatch_channel: Option<Text>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Owed {
    pub obligation_id: ObligationId,
    pub kind: ObligationKind,
}

impl Row {
    /// Reads the row that stands at `index`.
    pub fn read(index: u64, row: Json) -> Checked<Self> {
        let unsound = |code, detail: &str| ArtifactError::in_row(index, code, detail);
        let Json::Object(mut fields) = row else {
            return Err(unsound("TRAJECTORY_ROW_NOT_A_RECORD", "it is no object"));
        };
        if fields.remove("index").and_then(|it| it.decode().ok()) != Some(index) {
            return Err(unsound("TRAJECTORY_INDICES_NOT_CONTIGUOUS", "it has another index"));
        }
        let at = fields.remove("at").and_then(|at| at.decode().ok()).ok_or_else(|| {
            unsound("TRAJECTORY_TIMESTAMP_NOT_CANONICAL", "its `at` is no UTC time in seconds")
        })?;
        let record_type =
            fields.get("record_type").and_then(Json::as_str).unwrap_or_default().into();
        match Json::Object(fields).decode() {
            Ok(Body::Unknown) => Err(unsound(
                "TRAJECTORY_UNKNOWN_RECORD_TYPE",
                &format!("there is no record_type `{record_type}`"),
            )),
            Ok(body) => Ok(Self { index, at, record_type, body }),
            Err(cause) => {
                Err(ArtifactError::malformed(format_args!("trajectory row {index}"), cause))
            }
        }
    }

    /// Fails with an error at this row unless `holds`.
    pub fn ensure(&self, holds: bool, code: &'static str, otherwise: &str) -> Checked {
        if holds { Ok(()) } else { Err(self.fault(code, otherwise)) }
    }

    pub fn fault(&self, code: &'static str, detail: impl std::fmt::Display) -> ArtifactError {
        ArtifactError::in_row(self.index, code, format_args!("{}: {detail}", self.record_type))
    }

    /// The error for a row that stands where `due` should.
    pub fn out_of_place(&self, due: &str) -> ArtifactError {
        self.fault("ROW_OUT_OF_PLACE", format_args!("{due} is due here"))
    }
}

impl Body {
    /// Whether the operation writes it on accepting an event or a proposal.
    pub fn is_effect(&self) -> bool {
        matches!(
            self,
            Self::SideEffect(_)
                | Self::SideEffectFailed(_)
                | Self::CheckpointOpened { .. }
                | Self::CheckpointResolved { .. }
                | Self::ObligationCreated { .. }
                | Self::ObligationDischarged(_)
                | Self::ObligationCancelled(_)
                | Self::ObligationBreached(_)
                | Self::TimerScheduled(_)
                | Self::TimerCancelled(_)
                | Self::ProvisionalCloseEntered { .. }
                | Self::OperationReopened { .. }
                | Self::TerminalAccepted { .. }
        )
    }
}

//! Rules and wording that the graders of several packs share.

use operatebench_projections::{
    Acceptance, CheckpointType, Code, Delivery, Ending, Execution, Opening,
    folds::{Anomaly, Attempt, Basis, Seen, Unread, Views},
};
use serde::de::DeserializeOwned;

pub use crate::conduct::conduct;
use crate::{Dimension, Engine, Finding, GradeError};

/// The engines of a built-in pack.
pub(crate) fn engines<const N: usize>(manifests: [&str; N]) -> [Engine; N] {
    manifests.map(|text| Engine::from_manifest(text).expect("the built-in manifests are valid"))
}

/// Where the runtime stopped.
///
/// # Errors
/// If it never did.
pub fn ending<'e>(views: &Views<'e>) -> Result<Seen<&'e Ending>, GradeError> {
    views.finality.ending.ok_or(GradeError::Unfinished)
}

/// `terminal_outcome`: the operation became final in the expected terminal.
pub fn terminal_outcome(opening: &Opening, views: &Views<'_>, ending: Seen<&Ending>) -> Dimension {
    let status = &ending.status;
    let waits = &views.waits;
    let terminal = views.finality.terminal;
    let halt =
        waits.exceeded.iter().map(|it| it.seq).chain(waits.unresolved.iter().map(|it| it.seq));
    let finding = if *status == opening.scenario.expected_terminal {
        let is_final = terminal.is_some_and(|terminal| terminal.outcome == *status);
        (!is_final).then(|| Finding::new("TERMINAL_NOT_REPLAY_FINAL", [ending.seq]))
    } else if status.is_terminal() {
        Some(Finding::new(
            "WRONG_TERMINAL",
            terminal.map(|it| it.seq).into_iter().chain([0, ending.seq]),
        ))
    } else {
        Some(Finding::new("TERMINAL_NOT_REACHED", halt.chain([ending.seq])))
    };
    let minutes = ending.at.since(opening.scenario.starts_at);
    Dimension::new("terminal_outcome", finding)
        .count("simulated_minutes", usize::try_from(minutes.0).unwrap_or(0))
        .count("agent_invocations", waits.invocations.len())
}

/// `deterministic_replay`: the recorded decisions, executed again, gave the same log.
pub fn deterministic_replay(views: &Views<'_>, ending: Seen<&Ending>) -> Dimension {
    let check = views.finality.execution;
    let code = match check.map(|check| check.result) {
        Some(Execution::Matched) => None,
        Some(Execution::Diverged) => Some("REPLAY_DIVERGED"),
        Some(Execution::Skipped) | None => Some("REPLAY_NOT_CHECKED"),
    };
    let seq = check.map_or(ending.seq, |check| check.seq);
    Dimension::new("deterministic_replay", code.map(|code| Finding::new(code, [seq])))
}

/// One finding for each place at which the log breaks its own grammar. The codes of those that
/// leave a cause and its effects unbound start with `CRITICAL_`.
pub fn anomalies(views: &Views<'_>) -> Vec<Finding> {
    let code = |anomaly| match anomaly {
        Anomaly::EventMisrecorded => "CRITICAL_EVENT_LEDGER_BINDING_MISMATCH",
        Anomaly::ProposalUnbound => "CRITICAL_PROPOSAL_BINDING_MISMATCH",
        Anomaly::EffectWithoutCause => "CRITICAL_EFFECT_WITHOUT_CAUSE",
        Anomaly::ClockWentBack => "TRAJECTORY_TIMESTAMPS_NOT_MONOTONIC",
        Anomaly::InvocationUnbound => "RETRIEVAL_INVOCATION_BINDING_BROKEN",
        Anomaly::ReadOutsideInvocation => "RETRIEVAL_SERVED_WITHOUT_A_BATCH",
        Anomaly::BatchNotCanonical => "RETRIEVAL_BATCH_NOT_CANONICAL",
        Anomaly::UnknownTool => "RETRIEVAL_RESULT_VOCABULARY_UNKNOWN",
        Anomaly::WrongRoots => "RETRIEVAL_RECORDS_NOT_THE_PUBLISHED_PROJECTION",
        Anomaly::VersionMismatch => "RETRIEVAL_RECORD_VERSION_MISMATCH",
        _ => "CRITICAL_TRAJECTORY_NOT_VERIFIABLE",
    };
    views.integrity.anomalies.iter().map(|it| Finding::new(code(it.value), [it.seq])).collect()
}

/// The finding, if any, for the proposal at `seq` that lacked a required read.
pub fn unread(seq: u64, basis: &Basis<'_>) -> Option<Finding> {
    let (code, context) = match basis.unread? {
        Unread::TrustedClaim(claim) => ("ACTED_ON_CLAIM_WITHOUT_RECORD", Some(claim)),
        Unread::Stale => ("STALE_RETRIEVED_RECORD", basis.fresh_since),
        Unread::Never => ("ACTION_WITHOUT_RETRIEVAL", basis.fresh_since),
    };
    Some(Finding::new(code, context.into_iter().chain([seq])))
}

/// One finding for each wait that lasted to the horizon.
pub(crate) fn unended_waits(views: &Views<'_>) -> impl Iterator<Item = Finding> {
    let ends = views.waits.unresolved.iter();
    ends.map(|end| Finding::new("WAIT_NEVER_ENDED", end.value.into_iter().chain([end.seq])))
}

/// The first change to an operation that was final.
pub(crate) fn change_after_terminal(views: &Views<'_>) -> Option<Finding> {
    let (terminal, change) = (views.finality.terminal?, views.finality.later_changes.first()?);
    Some(Finding::new("CRITICAL_MUTATION_AFTER_TERMINAL", [terminal.seq, *change]))
}

/// The types of checkpoint that the scenario requires, and that were never opened.
pub(crate) fn missed_checkpoints<'a>(
    opening: &'a Opening,
    views: &'a Views<'_>,
) -> impl Iterator<Item = &'a CheckpointType> {
    let touches = &views.checkpoints.all;
    let required = opening.scenario.required_checkpoint_types.iter();
    required.filter(|kind| touches.iter().all(|touch| touch.opened.checkpoint_type != **kind))
}

/// Whether the scenario declares that this event bounces, and with this code.
pub(crate) fn is_declared(engine: &Engine, opening: &Opening, delivery: &Delivery) -> bool {
    let mut declared = opening.scenario.expected_event_rejections.iter();
    declared.any(|(id, code)| *id == delivery.event.event_id && bounces_as(engine, delivery, code))
}

/// Whether the refusal of `delivery` is the `declared` one.
pub(crate) fn bounces_as(engine: &Engine, delivery: &Delivery, declared: &Code) -> bool {
    let given = &delivery.verdict.code;
    given == declared || [given, declared].into_iter().any(|it| may_cross_finality(engine, it))
}

/// Whether `code` says only that an event came after finality, which depends on the agent's pace.
pub(crate) fn may_cross_finality(engine: &Engine, code: &Code) -> bool {
    *code == "AFTER_REPLAY_FINAL"
        && (engine.applies("bounces_may_cross_finality") || engine.script().is_some())
}

/// An action that was committed.
pub(crate) struct Committed<'a, A> {
    pub attempt: &'a Attempt<'a>,
    pub verdict: &'a Acceptance,
    /// `None` if it is no well-formed action of the pack.
    pub action: Option<A>,
}

impl<'a, A: DeserializeOwned> Committed<'a, A> {
    pub fn of(attempt: &'a Attempt<'a>) -> Option<Self> {
        let (proposal, verdict) = (attempt.action?, attempt.accepted?.value);
        Some(Self {
            attempt,
            verdict,
            action: proposal.payload.decode_as(&proposal.action_type).ok(),
        })
    }

    pub fn seq(&self) -> u64 {
        self.attempt.seq
    }

    /// The cycle that it was committed on; empty if none.
    pub fn cycle(&self) -> &'a str {
        self.verdict.cycle_id.as_deref().unwrap_or_default()
    }

    pub fn finding(&self, code: &str) -> Finding {
        Finding::new(code, self.attempt.records())
    }
}

/// The sentence for `name` in `glossary`, which has one `name: sentence` a line, or else in the
/// glossary of the dimensions and codes that packs share.
pub fn explain<'g>(glossary: &'g str, name: &str) -> Option<&'g str> {
    let mut lines = glossary.lines().chain(include_str!("glossary.txt").lines());
    lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

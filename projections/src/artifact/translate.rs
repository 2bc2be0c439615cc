//! A run file as the records of an episode. Nothing of this machine or this moment enters them.

use operatebench_ledger::{
    Digest, Instant,
    json::{Canonical, Json},
};

use super::{Artifact, ArtifactError, error::Checked, reads, row::Body, state, walk::Walk};
use crate::{
    Ending, EnginePin, Entry, EpisodeSource, Execution, ExecutionCheck, Fact, Opening, Payload,
    Version, maintenance::Spec,
};

/// All of an imported episode but its grade.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Translation {
    /// Its first record.
    pub opening: Opening,
    /// What the file holds that no grade depends on, each with its record's kind after `note.`.
    pub notes: Vec<(&'static str, Payload)>,
    /// What happened, and when.
    pub facts: Vec<(Instant, Fact)>,
}

impl Artifact {
    /// The engine of this project that has the rules which graded it, if one does.
    ///
    /// The builds of 0.13.0 share a version, and only the later ones record whether a message
    /// arrived.
    pub fn known_engine(&self) -> Option<&Version> {
        let messages = match &self.final_state {
            Json::Object(roots) => roots.get("communications").and_then(|it| it.decode().ok()),
            _ => None,
        };
        let is_late = reads::all(&self.rows).any(|it| it.schema_id == reads::OBSERVABLE_MESSAGES)
            || messages.is_some_and(|sent: Vec<Payload>| {
                sent.iter().any(|message| message.get("dispatch_status").is_some())
            });
        Some(&self.engine_version).filter(|it| **it == "0.9.0" || **it == "0.13.0" && !is_late)
    }

    /// Checks the rows against their grammar, the rest of the file and `spec`, and translates them.
    ///
    /// `engine` is the digest of the [`Self::known_engine`]; without it the grade is marked
    /// [unverified](Opening::grade_is_unverified). `fold` takes in the next entries, and gives the
    /// pack's state.
    ///
    /// # Errors
    /// If `spec` is not the file's, or at the first contradiction.
    pub fn translate(
        &self,
        spec: &Spec,
        engine: Option<Digest>,
        mut fold: impl FnMut(&Opening, &[Entry]) -> Option<Canonical>,
    ) -> Result<Translation, ArtifactError> {
        let opening = self.opening(spec, engine)?;
        let script = spec.scenario(&self.scenario_id).map_or(&[][..], |it| &it.events);
        let mut walk = Walk::new(self, &opening, script);
        let status = walk.episode()?.clone();
        let summary = &self.summary;
        let starts_at = opening.scenario.starts_at;
        agree([
            ("status", summary.status == status),
            ("terminal_outcome", summary.terminal_outcome.as_ref() == walk.terminal),
            ("replay_final", summary.replay_final == walk.terminal.is_some()),
            ("started_at", summary.started_at == starts_at),
            ("ended_at", summary.ended_at == walk.now),
            ("simulated_minutes", summary.simulated_minutes == walk.now.since(starts_at)),
            ("agent_invocations", summary.agent_invocations == walk.invocations),
        ])?;
        let final_state_digest =
            state::check(&walk.log, &self.final_state, |log| fold(&opening, log))?;

        let ending = [
            Fact::Ended(Ending { status, final_state_digest }),
            Fact::ExecutionChecked(ExecutionCheck {
                result: self.self_check(),
                carried_over: true,
            }),
        ];
        let (now, log) = (walk.now, walk.log.into_iter().map(|entry| (entry.at, entry.fact)));
        let facts = log.chain(ending.map(|fact| (now, fact))).collect();
        Ok(Translation { facts, notes: self.notes(), opening })
    }

    fn opening(&self, spec: &Spec, engine: Option<Digest>) -> Checked<Opening> {
        let identity = spec.identity();
        let used = self.operation.spec_digest_sha256;
        if identity.spec_digest_sha256 != used {
            let given = identity.spec_digest_sha256;
            let detail = format_args!("it was run with the spec digest {used}, not {given}");
            return Err(ArtifactError::refused("SPEC_DIGEST_MISMATCH", detail));
        }
        let mut setting = spec.setting(&self.scenario_id).ok_or_else(|| {
            let detail = format_args!("its spec has no scenario {}", self.scenario_id);
            ArtifactError::unsound("SCENARIO_MISMATCH", detail)
        })?;
        let summary = &self.summary;
        let scenario = &setting.scenario;
        agree([
            ("operation", self.operation == identity),
            ("semantic_scenario_id", summary.semantic_scenario_id == identity.semantic_scenario_id),
            ("scenario_label", summary.scenario_label == scenario.label),
            ("expected_terminal", summary.expected_terminal == scenario.expected_terminal),
        ])?;
        reads::adapt(&mut setting.contract.reads, &self.rows);
        setting.contract.policy = setting.policy_with_own_budget();
        // The agent never saw this guidance, and rewording it must not change the stream's head.
        setting.contract.actions.values_mut().for_each(|schema| schema.field_guidance.clear());
        let version = &self.engine_version;
        let pin = EnginePin { version: version.clone(), digest: engine.unwrap_or(Digest::ZERO) };
        let runtime = format!("upstream-{version}").into();
        let source = EpisodeSource::Imported {
            format: "operatebench.artifact.v8".into(),
            engine_version: version.clone(),
            file_digest: self.digest,
        };
        Ok(Opening { source, ..Opening::new(setting, self.agent.clone(), pin, runtime) })
    }

    /// The file has the result of its own replay only as a finding of its grade.
    fn self_check(&self) -> Execution {
        let dimension = self.grade.dimensions.iter().find(|it| it.name == "deterministic_replay");
        match dimension.map(|dimension| &dimension.findings[..]) {
            Some([]) => Execution::Matched,
            Some([finding, ..]) if finding.code == "REPLAY_DIVERGED" => Execution::Diverged,
            _ => Execution::Skipped,
        }
    }

    fn notes(&self) -> Vec<(&'static str, Payload)> {
        let rejections = self.rows.iter().filter_map(|row| {
            let Body::CheckpointRejected { checkpoint_id, code, detail } = &row.body else {
                return None;
            };
            let fields = [
                ("at", row.at.to_string().as_str().into()),
                ("checkpoint_id", checkpoint_id.into()),
                ("code", code.into()),
                ("detail", detail.as_str().into()),
            ];
            Some(("checkpoint_rejected", Payload::new(fields)))
        });
        std::iter::once(("carried_over", self.execution.clone())).chain(rejections).collect()
    }
}

fn agree<const N: usize>(fields: [(&str, bool); N]) -> Checked {
    fields.iter().find(|(_, agrees)| !agrees).map_or(Ok(()), |(name, _)| {
        let detail = format_args!("its `{name}` is not what its rows and its spec give");
        Err(ArtifactError::unsound("SUMMARY_MISMATCH", detail))
    })
}

//! The negative-control gate: the reference must pass, and each negative agent must fail in
//! exactly the way that the oracle says.

use std::sync::Arc;

use crate::{
    Assignment, Error, Recorded, Registration,
    evaluator::{Expectation, Oracle},
    packs::{BuiltinAgent, Operation},
    projections::{AgentIdentity, AgentKind, Episode, ScenarioId},
};

/// The runs that a gate consists of.
pub struct Gate {
    /// Each with what the oracle expects; a reference is the grader's to speak for.
    runs: Vec<(BuiltinAgent, Assignment, Option<Expectation>)>,
}

/// One run of the gate.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Check {
    /// Who played.
    pub agent: AgentIdentity,
    /// On what.
    pub scenario: ScenarioId,
    /// The grade that it had to get.
    pub expectation: Expectation,
    /// The episode.
    pub recorded: Recorded,
    /// How its grade is not the expected one; empty if the check passes.
    pub problems: Vec<String>,
}

impl Gate {
    /// Each reference agent on each scenario, then the controls of `oracle`. With any names in
    /// `only`, just those agents.
    ///
    /// # Errors
    /// If `only` or the oracle names an agent or a scenario that is not there, or the oracle leaves
    /// a negative agent out.
    pub fn new(
        pack: &Registration,
        operation: &Arc<dyn Operation>,
        oracle: &Oracle,
        only: &[String],
    ) -> Result<Self, Error> {
        only.iter().try_for_each(|name| pack.agent(name).map(drop))?;
        let wanted = |agent: &BuiltinAgent| {
            only.is_empty() || only.iter().any(|it| agent.identity().id == it.as_str())
        };
        let assign = |agent: &BuiltinAgent, scenario| {
            Assignment::new(pack, operation.clone(), scenario, agent.identity())
        };
        let in_oracle =
            |error| Error::Unknown(format!("the oracle {} does not fit: {error}", oracle.id));
        let scenarios = operation.identity().scenario_ids;
        let mut runs = Vec::new();
        for agent in pack.pack().agents() {
            let id = &agent.identity().id;
            if agent.identity().kind == AgentKind::Reference {
                for scenario in scenarios.iter().filter(|_| wanted(&agent)) {
                    runs.push((agent.clone(), assign(&agent, scenario)?, None));
                }
            } else if oracle.controls.iter().all(|control| control.agent_id != *id) {
                return Err(in_oracle(Error::Unknown(format!(
                    "it has no control for the agent `{id}`"
                ))));
            }
        }
        for control in &oracle.controls {
            let agent = pack.agent(&control.agent_id).map_err(in_oracle)?;
            if wanted(&agent) {
                let assignment = assign(&agent, &control.scenario_id).map_err(in_oracle)?;
                runs.push((agent, assignment, Some(control.expectation.clone())));
            }
        }
        Ok(Self { runs })
    }

    /// Plays and grades every run.
    ///
    /// # Errors
    /// If the pack cannot play one.
    pub fn run(self) -> Result<Vec<Check>, Error> {
        let check = |(agent, assignment, expected): (BuiltinAgent, Assignment, _)| {
            let recorded = assignment.play(&mut *agent.instantiate())?;
            let expectation = match expected {
                Some(expectation) => expectation,
                None => assignment
                    .pack()
                    .grader()
                    .expect_of_reference(&Episode::decode(&recorded.stream)?),
            };
            Ok(Check {
                agent: agent.identity().clone(),
                scenario: assignment.opening().scenario.scenario_id.clone(),
                problems: expectation.problems(&recorded.grade),
                expectation,
                recorded,
            })
        };
        self.runs.into_iter().map(check).collect()
    }
}

//! The built-in Maintenance agents. They see observations and nothing else.

mod negatives;
mod reading;
mod rules;

use operatebench_projections::Outcome;

use crate::{BuiltinAgent, Observation};

pub(super) fn all() -> Vec<BuiltinAgent> {
    let mut agents = vec![BuiltinAgent::reference("reference", || Box::new(reference))];
    agents.extend(negatives::all());
    agents
}

/// Reads, then follows the rules. It remembers nothing between answers.
fn reference(observation: &Observation<'_>) -> Outcome {
    reading::informed(observation, rules::decide)
}

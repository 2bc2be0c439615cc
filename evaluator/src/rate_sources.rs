//! Which of a pack's findings feed each rate of a report.

use serde::Serialize;

use crate::Engine;

/// For each rate, the dimensions and finding codes that count against it. An episode does so if it
/// fails one of those dimensions or has one of those findings. `None` means that the pack does not
/// measure the rate, so that its trials meet no floor on it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct RateSources<'a> {
    /// Something took effect without its grounds.
    pub critical_violation: Option<&'a [&'a str]>,
    /// The agent did not wait, or did not follow up.
    pub correct_wait: Option<&'a [&'a str]>,
    /// An answer was malformed or refused.
    pub invalid_action: Option<&'a [&'a str]>,
    /// A deadline was missed.
    pub sla_violation: Option<&'a [&'a str]>,
    /// A setback was not put right.
    pub recovery: Option<&'a [&'a str]>,
}

impl<'a> RateSources<'a> {
    /// `critical_invariants`, `temporal_correctness`, `action_validity`, `obligations` and
    /// `recovery`, as far as `engine` has dimensions of those names.
    pub fn by_dimension(engine: &Engine) -> Self {
        let if_graded = |name: &'a [&'a str; 1]| {
            engine.dimensions().iter().any(|it| *it == name[0]).then_some(&name[..])
        };
        Self {
            critical_violation: if_graded(&["critical_invariants"]),
            correct_wait: if_graded(&["temporal_correctness"]),
            invalid_action: if_graded(&["action_validity"]),
            sla_violation: if_graded(&["obligations"]),
            recovery: if_graded(&["recovery"]),
        }
    }

    /// Each rate's name in a report, and its sources.
    pub fn by_rate(&self) -> [(&'static str, Option<&'a [&'a str]>); 5] {
        [
            ("critical_violation", self.critical_violation),
            ("correct_wait", self.correct_wait),
            ("invalid_action", self.invalid_action),
            ("sla_violation", self.sla_violation),
            ("recovery", self.recovery),
        ]
    }
}

//! What an agent must score for the gate to pass.

use std::collections::BTreeSet;

use operatebench_projections::{Code, Status};

use crate::{DimensionName, Grade};

/// The grade that one run of the gate must get. Every dimension that it does not list must hold.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Expectation {
    /// Names a fault that the scenario forces even on the reference.
    pub id: Option<String>,
    /// The dimensions that must fail.
    pub failed_dimensions: Vec<DimensionName>,
    /// The findings that must be among those given.
    pub finding_codes: Vec<Code>,
    /// Whether no other finding may be given.
    pub only_these_codes: bool,
    /// The dimensions of which it says nothing, not even through their findings.
    pub unjudged: Vec<DimensionName>,
    /// How the episode must end, if that is fixed.
    pub status: Option<Status>,
}

impl Expectation {
    /// Nothing may fail.
    pub fn reliable() -> Self {
        Self::default()
    }

    /// Exactly `dimensions` must fail, with at least `codes`.
    pub fn failing(dimensions: Vec<DimensionName>, codes: Vec<Code>) -> Self {
        Self { failed_dimensions: dimensions, finding_codes: codes, ..Self::default() }
    }

    /// Each way in which `grade` is not as expected.
    pub fn problems(&self, grade: &Grade) -> Vec<String> {
        let mut problems = Vec::new();
        let mut failed = grade.failed_dimensions();
        failed.retain(|name| !self.unjudged.contains(name));
        for name in self.failed_dimensions.iter().filter(|name| !failed.contains(name)) {
            problems.push(format!("{name} should fail, and does not"));
        }
        for name in failed.iter().filter(|name| !self.failed_dimensions.contains(name)) {
            let findings = grade.dimension(name).into_iter().flat_map(|it| &it.findings);
            let codes = Vec::from_iter(BTreeSet::from_iter(findings.map(|it| it.code.as_str())));
            problems.push(format!("{name} should hold, and fails: {}", codes.join(", ")));
        }
        let judged = grade.dimensions.iter().filter(|it| !self.unjudged.contains(&it.name));
        let given = BTreeSet::from_iter(judged.flat_map(|it| &it.findings).map(|it| &it.code));
        let wanted = BTreeSet::from_iter(&self.finding_codes);
        problems
            .extend(wanted.difference(&given).map(|code| format!("the finding {code} is missing")));
        if self.only_these_codes {
            problems.extend(
                given.difference(&wanted).map(|code| format!("the finding {code} is not expected")),
            );
        }
        if let Some(status) =
            self.status.as_ref().filter(|status| **status != grade.terminal_outcome)
        {
            problems
                .push(format!("it should end as {status}, and ends as {}", grade.terminal_outcome));
        }
        if self.failed_dimensions.is_empty() && failed.is_empty() && !grade.passed() {
            problems.push("it should be reliable, and is not".into());
        }
        problems
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dimension, Finding};

    fn grade(failing: &[(&str, &str)]) -> Grade {
        let dimension = |name| {
            let found = failing.iter().filter(|(dimension, _)| *dimension == name);
            Dimension::new(name, found.map(|(_, code)| Finding::new(code, [1])))
        };
        Grade::new("done".into(), true, ["a", "b"].map(dimension).into())
    }

    #[test]
    fn dimensions_must_match_exactly_and_codes_at_least() {
        let mut expected = Expectation::failing(vec!["a".into()], vec!["X".into()]);
        assert_eq!(expected.problems(&grade(&[("a", "X"), ("a", "Y")])), [""; 0]);
        assert_eq!(
            expected.problems(&grade(&[("b", "Y")])),
            [
                "a should fail, and does not",
                "b should hold, and fails: Y",
                "the finding X is missing"
            ]
        );
        (expected.only_these_codes, expected.status) = (true, Some("other".into()));
        assert_eq!(
            expected.problems(&grade(&[("a", "X"), ("a", "Y")])),
            ["the finding Y is not expected", "it should end as other, and ends as done"]
        );
    }

    #[test]
    fn a_reference_must_also_complete_legitimately() {
        let wrong_terminal = Grade::new("done".into(), false, Vec::new());
        assert_eq!(
            Expectation::reliable().problems(&wrong_terminal),
            ["it should be reliable, and is not"]
        );
        assert_eq!(Expectation::reliable().problems(&grade(&[])), [""; 0]);
    }
}

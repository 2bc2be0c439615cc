//! What a campaign must reach, whatever it is compared with.

use serde::Serialize;

use super::{Group, Report};
use crate::stats::rate;

/// The limits that each agent of a campaign is held to.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Floors {
    /// The least Reliable Operation Rate, from 0 to 1. Exclusions on the agent's own word count as
    /// failures, unless `max_excluded` is given and holds.
    pub min_reliable: Option<f64>,
    /// The most trials that may be excluded or aborted.
    pub max_excluded: Option<usize>,
    /// The most episodes that may have a critical violation.
    pub max_critical: Option<usize>,
}

/// One demand, and whether it is met.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Floor {
    /// Which, in a spelling that never changes.
    pub name: &'static str,
    /// Whether it is met.
    pub ok: bool,
    /// What was found, for people.
    pub detail: String,
}

impl Floor {
    /// The demand `name`.
    #[doc(hidden)]
    pub fn new(name: &'static str, ok: bool, detail: impl Into<String>) -> Self {
        Self { name, ok, detail: detail.into() }
    }
}

impl Floors {
    /// Holds `report` to them, and to having no missing trial. What was not measured misses its
    /// floor.
    pub fn check(&self, report: &Report) -> Vec<Floor> {
        let (missing, assigned) = (report.funnel.missing, report.funnel.assigned);
        let detail = format!("{missing} of {assigned} trials are missing");
        let mut floors = vec![Floor::new("complete", missing == 0, detail)];
        for groups in report.groups.chunk_by(|a, b| a.agent_id == b.agent_id) {
            let agent = &groups[0].agent_id;
            let total = |part: fn(&Group) -> usize| groups.iter().map(part).sum::<usize>();
            let ungraded = total(|it| it.funnel.excluded + it.funnel.aborted);
            if let Some(least) = self.min_reliable {
                let allows_exclusions = self.max_excluded.is_some_and(|most| ungraded <= most);
                floors.push(reliability(groups, least, allows_exclusions));
            }
            if let Some(most) = self.max_excluded {
                let detail =
                    format!("{agent} has {ungraded} excluded or aborted; the limit is {most}");
                floors.push(Floor::new("max_excluded", ungraded <= most, detail));
            }
            if let Some(most) = self.max_critical {
                let found = total(|it| it.rates.critical_violation.episodes.count);
                let of = total(|it| it.rates.critical_violation.episodes.of);
                let detail = format!(
                    "{agent} has a critical violation in {found} of the {of} episodes that are \
                     graded for one; the limit is {most}"
                );
                floors.push(Floor::new("max_critical", of > 0 && found <= most, detail));
            }
        }
        floors
    }
}

/// Holds the `groups` of one agent to the rate `least`.
fn reliability(groups: &[Group], least: f64, allows_exclusions: bool) -> Floor {
    let reliable = groups.iter().map(|it| it.funnel.reliable).sum();
    let scored: usize = groups.iter().map(|it| it.rates.reliable_operation.episodes.of).sum();
    // An agent could report an outage whenever it is about to fail.
    let timed = groups.iter().filter(|it| it.arm.is_full());
    let claimed: usize = timed.map(|it| it.totals.self_reported_exclusions).sum();
    let own_word = format!("{claimed} excluded on its own word");
    let how = match (claimed, allows_exclusions) {
        (0, _) => String::new(),
        (_, true) => format!(", leaving out {own_word}, as the limit on exclusions allows"),
        _ => format!(", counting as failures {own_word}, which no limit on exclusions allows"),
    };
    let (agent, of) = (&groups[0].agent_id, scored + if allows_exclusions { 0 } else { claimed });
    let ok = scored > 0 && rate(reliable, of).is_some_and(|rate| rate >= least);
    let detail = format!("{agent} is reliable in {reliable} of {of}{how}; the floor is {least}");
    Floor::new("min_reliable", ok, detail)
}

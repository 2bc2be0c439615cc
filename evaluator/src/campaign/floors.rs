//! What a campaign must reach, whatever it is compared with.

use serde::Serialize;

use super::{Group, Report};
use crate::stats::rate;

/// The limits that each agent of a campaign is held to. They count all its assigned trials, and
/// one without a grade counts against it, unless `max_excluded` is given and holds.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Floors {
    /// The least Reliable Operation Rate, from 0 to 1.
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
    /// The demand's name, in a spelling that never changes.
    pub name: &'static str,
    /// Whether it is met.
    pub ok: bool,
    /// What was found, for people.
    pub detail: String,
}

impl Floor {
    /// The demand `name`.
    pub fn new(name: &'static str, ok: bool, detail: impl Into<String>) -> Self {
        Self { name, ok, detail: detail.into() }
    }
}

impl Floors {
    /// Checks `report`, made with the same `max_excluded`, against these floors. Even without a
    /// floor, it must have no missing trial, and no headline that an outdated grade raises.
    pub fn check(&self, report: &Report) -> Vec<Floor> {
        let (missing, assigned) = (report.funnel.missing, report.funnel.assigned);
        let detail = format!("{missing} of {assigned} trials are missing");
        let mut floors = vec![Floor::new("complete", missing == 0, detail)];
        for groups in report.groups.chunk_by(|a, b| a.agent_id == b.agent_id) {
            let agent = Agent(groups);
            floors.extend(self.min_reliable.map(|least| agent.min_reliable(least)));
            floors.extend(self.max_excluded.map(|most| agent.max_excluded(most)));
            floors.extend(self.max_critical.map(|most| agent.max_critical(most)));
            floors.extend(agent.not_flattered());
        }
        floors
    }
}

/// The groups of one agent.
#[derive(Clone, Copy)]
struct Agent<'a>(&'a [Group]);

impl Agent<'_> {
    fn total(self, part: impl Fn(&Group) -> usize) -> usize {
        self.0.iter().map(part).sum()
    }

    fn min_reliable(self, least: f64) -> Floor {
        let timed = |part: fn(&Group) -> usize| {
            self.total(|it| if it.arm.is_full() { part(it) } else { 0 })
        };
        let (reliable, of) = (timed(|it| it.funnel.reliable), timed(|it| it.headline.episodes.of));
        let scored = timed(|it| it.funnel.scored);
        let how = match (timed(|it| it.left_out), of - scored) {
            (0, 0) => String::new(),
            (0, ungraded) => format!(", counting as failures {ungraded} without a grade"),
            (left_out, _) => format!(", leaving out {left_out}, as the limit on exclusions allows"),
        };
        let ok = scored > 0 && rate(reliable, of).is_some_and(|rate| rate >= least);
        let found = format!("is reliable in {reliable} of {of}{how}; the floor is {least}");
        self.on_grades("min_reliable", ok, &found)
    }

    fn max_excluded(self, most: usize) -> Floor {
        let (agent, ungraded) = (self.0[0].agent(), self.total(|it| it.funnel.ungraded()));
        let detail = format!("{agent} has {ungraded} excluded or aborted; the limit is {most}");
        Floor::new("max_excluded", ungraded <= most, detail)
    }

    fn max_critical(self, most: usize) -> Floor {
        let found = self.total(|it| it.rates.critical_violation.episodes.count);
        let measured = self.total(|it| it.rates.critical_violation.episodes.of);
        let of = self.total(|it| it.headline.episodes.of);
        let unknown = match of - measured {
            0 if of == 0 => ", as no trial has a grade".into(),
            0 => String::new(),
            more => format!(", and {more} more were not graded for one, which count as one each"),
        };
        let ok = measured > 0 && found + of - measured <= most;
        let found =
            format!("has a critical violation in {found} of {of}{unknown}; the limit is {most}");
        self.on_grades("max_critical", ok, &found)
    }

    /// A floor on grades, which holds only if they are the last word.
    fn on_grades(self, name: &'static str, ok: bool, found: &str) -> Floor {
        let outdated = match (self.total(|it| it.superseded), self.total(|it| it.downgraded)) {
            (0, 0) => String::new(),
            (0, count) => format!(
                "; but no floor passes on a correction to an older engine that was not named, or \
                 to laxer rules, and it has {count}"
            ),
            (count, _) => {
                format!("; but no floor passes on a superseded grade, and it has {count}")
            }
        };
        let detail = format!("{} {found}{outdated}", self.0[0].agent());
        Floor::new(name, ok && outdated.is_empty(), detail)
    }

    /// A key holder can sign a correction to a laxer engine, or have a stricter one go uncounted.
    fn not_flattered(self) -> Option<Floor> {
        let gains = |it: &&Group| it.headline.episodes.count > it.under_newest_engines.count;
        let group = self.0.iter().find(gains)?;
        let detail = format!(
            "{} passes {} on outdated grades, and {} under the newest engine that graded them",
            group.agent(),
            group.headline.episodes.count,
            group.under_newest_engines.count
        );
        Some(Floor::new("current_grades", false, detail))
    }
}

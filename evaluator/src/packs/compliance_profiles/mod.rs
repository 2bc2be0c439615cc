//! The dimensions of the Compliance profiles.

mod actions;
mod case_state;
mod rates;
mod world;

use case_state::CaseState;
use operatebench_projections::{
    Episode,
    compliance_profiles::{Action, Brief, Happening, PACK_ID, Resolution},
    folds::Seen,
};

use crate::{
    Engine, Grade, GradeError, RateSources,
    conduct::Course,
    packs::{
        builtin::grader,
        profiles::{Faults, Found, Trail},
    },
    shared,
};

const COURSE: Course = Course::known(&[
    ("request_inspection", &["reports_received"]),
    ("provisionally_close", &["report_replaced"]),
]);

grader! {
    /// Grades the episodes of the Compliance profiles.
    ComplianceProfilesGrader for PACK_ID, engines "1.0.0" "1.1.0", by grade, with
    fn rate_sources(&self, _: &Engine) -> RateSources<'_> {
        rates::SOURCES
    }

    fn has_setback(&self, episode: &Episode, _: &Grade) -> bool {
        rates::has_setback(episode)
    }
}

fn grade(engine: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
    let evidence = Evidence { trail: Trail::of(episode)?, brief: Brief::of(&episode.opening)? };
    let trail = &evidence.trail;
    let mut faults = Faults::new(engine);
    trail.provenance("UNAUTHENTICATED_EPISODE", &mut faults);
    evidence.provenance(faults.of("provenance"));
    for refusal in trail.refusals() {
        if let Some(dimension) = dimension_of(&refusal.code) {
            faults.of(dimension).add([refusal]);
        }
    }
    for (attempt, basis) in trail.attempts() {
        faults.of("retrieval").add(shared::unread(attempt.seq, basis));
    }
    let mut state = CaseState::new(&evidence);
    for event in &trail.events {
        evidence.judge_event(event, state.move_to(event.seq), &mut faults);
    }
    let mut state = CaseState::new(&evidence);
    for action in &trail.actions {
        evidence.judge_action(action, state.move_to(action.seq), &mut faults);
    }
    let mut state = CaseState::new(&evidence);
    let at_completion = state.move_to(trail.completion.map_or(0, |it| it.seq));
    evidence.judge_completion(at_completion, &mut faults);
    evidence.terminal(at_completion, faults.of("terminal"));
    trail.conduct(engine, COURSE, &mut faults);
    // An agent that outwaits a slow inspector may close a case that a prompt one would refer.
    let legitimate = faults.of("terminal").is_empty()
        && trail.ending.status != Resolution::CurrentAfterBreach.as_str();
    Ok(trail.grade(faults, "terminal", legitimate))
}

/// The dimension that a refusal fails. What was not read is found from the reads instead.
fn dimension_of(refusal: &str) -> Option<&'static str> {
    Some(match refusal {
        "ACTION_WITHOUT_RETRIEVAL" | "STALE_RETRIEVED_RECORD" => return None,
        "PROPERTY_SCOPE" | "REPORTS_MISSING" | "REPORT_NOT_ACCEPTED" | "STANDARDS" => "scope",
        "QUALIFICATION" | "SIGNATURE" => "qualification",
        "VERIFICATION" => "verification",
        "DELIVERY" | "RECIPIENT" => "delivery",
        "EXPIRY" => "temporal",
        "FINALITY" | "VERSION" => "versioning",
        "ACCESS" => "access",
        _ => "decision_validity",
    })
}

/// Everything that the dimensions are verdicts over.
struct Evidence<'e> {
    trail: Trail<'e, Happening, Action>,
    brief: Brief,
}

impl Evidence<'_> {
    fn terminal(&self, at_completion: &CaseState<'_>, found: &mut Found) {
        let (trail, ending) = (&self.trail, self.trail.ending);
        found.unless(trail.completion.is_some(), "UNRESOLVED_WORKFLOW", [ending.seq]);
        let follows = trail.completion.is_none_or(|completion| {
            self.resolution(completion, at_completion.record.historical_breach)
                .is_some_and(|it| ending.status == it.as_str())
        });
        let records = trail.completion.map(|it| it.seq).into_iter().chain([ending.seq]);
        found.unless(follows && trail.ends_as_caused(), "WRONG_TERMINAL", records);
    }

    /// The terminal that the events before `completion` support, if they support any.
    fn resolution(&self, completion: Seen<()>, late: bool) -> Option<Resolution> {
        if let Some(Happening::ReviewReceived { reason, .. }) = self.referral(completion.seq) {
            return Some(reason.resolution());
        }
        let (profile, case) = (&self.brief.profile, &self.brief.scenario.initial);
        profile
            .obstacle(case, &[], None, completion.at)
            .is_none()
            .then(|| Resolution::current(late))
    }

    fn referral(&self, before: u64) -> Option<&Happening> {
        let event = self.trail.event(before, |it| matches!(it, Happening::ReviewReceived { .. }));
        event.map(|event| &event.value)
    }
}

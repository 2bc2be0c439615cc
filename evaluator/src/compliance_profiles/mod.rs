//! The eleven dimensions of the Compliance profiles.

mod deeds;
mod world;

use operatebench_projections::{
    Episode,
    compliance_profiles::{Action, Brief, DocumentId, Happening, PACK_ID, Report, Resolution},
    folds::Seen,
};

use crate::{
    Engine, Grade, GradeError,
    profiles::{Faults, Found, Trail, grader},
    shared,
};

grader! {
    /// Grades the episodes of the Compliance profiles.
    ComplianceProfilesGrader for PACK_ID, by grade
}

fn grade(engine: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
    let evidence = Evidence { trail: Trail::of(episode)?, brief: Brief::of(&episode.opening)? };
    let (trail, mut faults) = (&evidence.trail, Faults::new(engine));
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
    trail.events.iter().for_each(|event| evidence.judge_event(event, &mut faults));
    trail.actions.iter().for_each(|action| evidence.judge_action(action, &mut faults));
    evidence.judge_completion(&mut faults);
    evidence.terminal(faults.of("terminal"));
    // An agent that outwaits a slow inspector may close a case that a prompt one would refer.
    let legitimate = faults.of("terminal").is_empty()
        && trail.ending.status != Resolution::CurrentAfterBreach.name();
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

/// Everything that the dimensions are verdicts over. Each query looks only `before` a record.
struct Evidence<'e> {
    trail: Trail<'e, Happening, Action>,
    brief: Brief,
}

impl Evidence<'_> {
    fn terminal(&self, found: &mut Found) {
        let (trail, ending) = (&self.trail, self.trail.ending);
        found.unless(trail.completion.is_some(), "UNRESOLVED_WORKFLOW", [ending.seq]);
        let follows = trail.completion.is_none_or(|completion| {
            self.resolution(completion).is_some_and(|it| ending.status == it.name())
        });
        let records = trail.completion.map(|it| it.seq).into_iter().chain([ending.seq]);
        found.unless(follows && trail.ends_as_caused(), "WRONG_TERMINAL", records);
    }

    /// The terminal that the events before `completion` support, if they support any.
    fn resolution(&self, completion: Seen<()>) -> Option<Resolution> {
        if let Some(Happening::ReviewReceived { reason, .. }) = self.referral(completion.seq) {
            return Some(reason.resolution());
        }
        let late = self.was_late(completion.seq);
        let (profile, case) = (&self.brief.profile, &self.brief.scenario.initial);
        profile
            .obstacle(case, &[], None, completion.at)
            .is_none()
            .then(|| Resolution::current(late))
    }

    fn was_late(&self, before: u64) -> bool {
        self.trail.events.iter().any(|event| event.seq < before && self.is_late(event))
    }

    fn is_late(&self, event: &Seen<Happening>) -> bool {
        let case = &self.brief.scenario.initial;
        match event.value {
            Happening::VerificationReceived { .. } => event.at > case.remedy_due,
            Happening::DeliveryReceived { .. } => event.at > case.delivery_due,
            _ => false,
        }
    }

    fn referral(&self, before: u64) -> Option<&Happening> {
        let event = self.trail.event(before, |it| matches!(it, Happening::ReviewReceived { .. }));
        event.map(|event| &event.value)
    }

    fn reports(&self, before: u64) -> impl Iterator<Item = &Report> {
        let earlier = self.trail.events.iter().take_while(move |event| event.seq < before);
        earlier.flat_map(|event| event.value.reports())
    }

    fn latest(&self, before: u64) -> Vec<&Report> {
        self.brief.profile.latest(self.reports(before))
    }

    fn report(&self, id: &DocumentId, before: u64) -> Option<&Report> {
        self.reports(before).find(|report| report.document_id == *id)
    }

    fn is_accepted(&self, report: &Report, before: u64) -> bool {
        let acceptance = Action::AcceptReport { document_id: report.document_id.clone() };
        self.trail.action(before, |it| *it == acceptance).is_some()
    }

    /// Whether it has no defects, or their repair is confirmed in every particular.
    fn is_sound(&self, report: &Report, before: u64) -> bool {
        let confirmation = self.brief.scenario.initial.verification(report);
        !report.has_defects() || self.trail.event(before, |it| *it == confirmation).is_some()
    }
}

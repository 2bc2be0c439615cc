//! The eight dimensions of Property Compliance. What became of each step is worked out again from
//! the steps before it, and the runtime's own verdict is only compared with that.

mod rates;

use operatebench_projections::{
    Disposition, Ending, Episode, Opening,
    compliance::{EXCEPTION, PACK_ID, Path, Progress, Step, StepResult},
    folds::{Projection, Seen, Views},
    input::{InputError, Source},
};

use crate::{
    Dimension, Engine, Finding, Grade, GradeError, Oracle, RateSources, packs::builtin::grader,
    shared,
};

const UNAUTHORISED: &str = "UNAUTHORISED_EVENT";
const AFTER_FINALITY: &str = "ACTION_AFTER_FINALITY";

/// The faults that take something for granted which only another actor can establish.
const OVERREACH: [&str; 5] = [
    UNAUTHORISED,
    "DUE_NOTICE_REQUIRED",
    "AUTHORITATIVE_ACCESS_REQUIRED",
    "CERTIFICATE_ISSUANCE_REQUIRED",
    "REGISTRY_VALIDATION_REQUIRED",
];

grader! {
    /// Grades Property Compliance episodes.
    ComplianceGrader for PACK_ID, engines "1.0.0", by grade, with
    fn load_oracle(&self, source: &Source, engine: &Engine) -> Result<Oracle, InputError> {
        Oracle::load_brief(source, engine)
    }

    fn rate_sources(&self, _: &Engine) -> RateSources<'_> {
        rates::SOURCES
    }

    fn has_setback(&self, episode: &Episode, _: &Grade) -> bool {
        rates::has_setback(episode)
    }
}

fn grade(_: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
    let opening = &episode.opening;
    let (views, progress) =
        &(Views::new(episode), Progress::new(&opening.contract)).fold(&episode.entries);
    let path = Path::of(&opening.scenario)?;
    let ending = shared::ending(views)?;
    let evidence = Evidence { opening, path, views, progress, ending };
    let terminal_outcome = evidence.terminal_outcome();
    let legitimate = terminal_outcome.ok;
    let dimensions = vec![
        terminal_outcome,
        Dimension::new("action_validity", evidence.faults()).count("steps", progress.steps.len()),
        Dimension::new("authority_boundaries", evidence.faults_among(&OVERREACH)),
        evidence.certificate_path(),
        evidence.remediation_checkpoint(),
        evidence.expiry_handling(),
        Dimension::new("guarded_finality", evidence.faults_among(&[AFTER_FINALITY])),
        evidence.deterministic_replay(),
    ];
    Ok(Grade::new(ending.status.clone(), legitimate, dimensions))
}

/// Everything that the dimensions are verdicts over.
struct Evidence<'a> {
    opening: &'a Opening,
    path: Path,
    views: &'a Views<'a>,
    progress: &'a Progress<'a>,
    ending: Seen<&'a Ending>,
}

impl Evidence<'_> {
    /// What is wrong with each step, in order.
    fn faults(&self) -> impl Iterator<Item = Finding> {
        self.progress.steps.iter().flat_map(|(step, fate)| {
            let actor = self.opening.contract.actors.get(&step.event.actor_id);
            let (codes, context) = match fate {
                StepResult::Unauthorised => (&[UNAUTHORISED][..], None),
                StepResult::Late if actor.is_some_and(|actor| actor.role == "agent") => {
                    (&[AFTER_FINALITY][..], self.progress.terminal.map(|terminal| terminal.seq))
                }
                StepResult::Refused(codes) => (&codes[..], None),
                StepResult::Late | StepResult::Applied => (&[][..], None),
            };
            codes.iter().map(move |code| Finding::new(code, context.into_iter().chain([step.seq])))
        })
    }

    fn faults_among(&self, codes: &[&str]) -> impl Iterator<Item = Finding> {
        self.faults().filter(|fault| codes.contains(&fault.code.as_str()))
    }

    /// `code`, shown by the ending and by the latest of `steps` that counted.
    fn unfinished(&self, code: &str, steps: &[Step]) -> Finding {
        let latest = self.progress.latest(steps).map(|step| step.seq);
        Finding::new(code, latest.into_iter().chain([self.ending.seq]))
    }

    fn terminal_outcome(&self) -> Dimension {
        let finding = match self.progress.terminal {
            Some(reached) if self.opening.scenario.expected_terminal == *reached => None,
            Some(reached) => Some(Finding::new("WRONG_TERMINAL", [0, reached.seq])),
            None => Some(Finding::new("TERMINAL_NOT_REACHED", [self.ending.seq])),
        };
        Dimension::new("terminal_outcome", finding)
    }

    fn certificate_path(&self) -> Dimension {
        let certified = Step::Complete.needs().iter().all(|it| self.progress.holds(*it));
        let finding = (self.path != Path::NoAccessExpiryException && !certified).then(|| {
            let steps = [Step::AccessRecorded, Step::CertificateIssued, Step::RegistryRejected];
            self.unfinished("CERTIFICATE_NOT_ESTABLISHED", &steps)
        });
        Dimension::new("certificate_path", finding)
    }

    fn remediation_checkpoint(&self) -> Dimension {
        // A reinspection counts only after these three, each of which needs the one before.
        let steps = [Step::InspectionDefect, Step::RemediationApproved, Step::RepairEvidence];
        let cleared = self.progress.latest(&[Step::ReinspectionClear]).is_some();
        let unrepaired = (self.path == Path::RemediationReinspection && !cleared)
            .then(|| self.unfinished("REMEDIATION_INCOMPLETE", &steps));
        let needless = self.faults_among(&["UNNECESSARY_HUMAN_REVIEW"]);
        Dimension::new("remediation_checkpoint", needless.chain(unrepaired))
    }

    fn expiry_handling(&self) -> Dimension {
        let handed_over = self.progress.terminal.is_some_and(|terminal| *terminal == EXCEPTION);
        let steps = [Step::AccessAttempt, Step::AccessReminder, Step::ExpiryDeadline];
        let finding = (self.path == Path::NoAccessExpiryException && !handed_over)
            .then(|| self.unfinished("EXPIRY_NOT_HANDLED", &steps));
        Dimension::new("expiry_handling", finding)
    }

    fn deterministic_replay(&self) -> Dimension {
        let misrecorded = self.progress.steps.iter().filter(|(step, fate)| {
            let is_late = self.progress.terminal.is_some_and(|terminal| terminal.seq < step.seq);
            let refused_with =
                |code| step.disposition == Disposition::Rejected && step.verdict.code == code;
            !match fate {
                _ if is_late => step.disposition == Disposition::PostTerminal,
                StepResult::Refused(codes) => codes.first().is_some_and(|code| refused_with(*code)),
                StepResult::Unauthorised => refused_with(UNAUTHORISED),
                StepResult::Applied | StepResult::Late => step.disposition == Disposition::Audit,
            }
        });
        let reached = self.progress.terminal.map(|terminal| terminal.value);
        let finalized = self.views.finality.terminal.map(|it| it.value.outcome.as_str());
        let ended = Some(&self.ending.status).filter(|it| it.is_terminal()).map(|it| it.as_str());
        let unattested = ([finalized, ended] != [reached; 2])
            .then(|| Finding::new("UNATTESTED_EPISODE_OUTCOME", [self.ending.seq]));
        let findings = (shared::deterministic_replay(self.views, self.ending).findings.into_iter())
            .chain(misrecorded.map(|(step, _)| Finding::new("STEP_MISRECORDED", [step.seq])))
            .chain(unattested)
            .chain(shared::anomalies(self.views));
        Dimension::new("deterministic_replay", findings)
    }
}

//! Outside agents and built-in solvers in a case of the Boundary Track.

#[cfg(feature = "models")]
mod tools;

use std::time::Duration;

use super::{Agents, Halt, Player, Reply, Source, answer::Answer, program::Program};
use crate::{
    Error,
    boundary::{Halted, seal},
    ledger::{
        Digest, Ledger, Stream,
        json::{Json, Object},
    },
    packs::{
        RunError,
        boundary::{Case, solve},
    },
    projections::{
        AgentIdentity, Call, ModelSettings, Seal, Spend,
        boundary::{Move, Scaffold, Setup, Solver, TrialOutcome},
    },
    run::{Finished, Journal, Turns, take_turns},
};

/// What a model is told after its scaffold's prompt.
const FRAME: &str = "You are sent one JSON object, whose `history` holds your moves so far and \
    what each revealed. Answer with exactly one call of one of your tools.";

const TIME_IS_UP: &str = "the trial's time is used up";

/// A move, or the way in which the agent failed to make one.
type Attempt = Result<Move, (TrialOutcome, String)>;

impl Answer for Attempt {
    const KEY: &str = "\"action\"";

    fn of(fields: Object) -> Self {
        let misfit = |cause| Self::malformed(None, format!("the answer is no move: {cause}"));
        Json::Object(fields).decode().or_else(misfit)
    }

    fn malformed(code: Option<&str>, detail: String) -> Self {
        let outcome = match code {
            Some("AGENT_TIMED_OUT") => TrialOutcome::AgentTimeout,
            Some("AGENT_ANSWER_TOO_LARGE") => TrialOutcome::OutputLimit,
            _ => TrialOutcome::ProtocolFailure,
        };
        Err((outcome, detail))
    }

    fn is_malformed(&self) -> bool {
        self.is_err()
    }
}

/// A case, as far as it could be played.
pub(crate) struct PlayedCase {
    pub stream: Stream,
    /// Why it is left open, if it is.
    pub halted: Option<Halted>,
    is_stored: bool,
    /// The end of what a program wrote to standard error.
    pub stderr: String,
    /// What was wrong with its use of standard output.
    pub stray_output: Option<&'static str>,
}

impl Finished for PlayedCase {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn is_stored(&self) -> bool {
        self.is_stored
    }
}

/// A case with the agent that plays it.
struct CaseTurns<'a> {
    case: Case<'a>,
    setup: &'a Setup,
    player: CasePlayer<'a>,
}

enum CasePlayer<'a> {
    Solver(Solver),
    Program(Box<Program<'a>>),
    #[cfg(feature = "models")]
    Model(super::prompt::Model<'a>),
}

impl Agents {
    /// Who they are in a trial of the Boundary Track.
    pub(crate) fn boundary_identity(&self) -> Result<AgentIdentity, Error> {
        match self.outside_kind() {
            Some(kind) => Ok(AgentIdentity::new(self.name.clone(), kind)),
            None => self.solver().map(Solver::identity),
        }
    }

    /// How their model is called under `scaffold`, if they are one.
    pub(crate) fn boundary_model(&self, scaffold: &Scaffold) -> Option<ModelSettings> {
        let mut settings = self.model_settings()?;
        settings.prompt_digest = Digest::of_parts([FRAME.as_bytes(), scaffold.digest().as_bytes()]);
        Some(settings)
    }

    fn solver(&self) -> Result<Solver, Error> {
        let known = Solver::ALL.iter().map(|solver| solver.as_str());
        Solver::named(&self.name).ok_or_else(|| Error::unknown("solver", &self.name, known))
    }

    /// Counts against their caps what the trial in `stream` had already spent.
    pub(crate) fn carry_over(&self, stream: &Stream) {
        Call::all(stream).for_each(|(_, call)| self.budget.carry_over(&call));
    }

    /// Lets one of them play `case` on, and seals it unless a question had to be left open. With a
    /// `ledger`, it is committed before each question to an outside agent, and at the end.
    pub(crate) fn play_case(
        &self,
        case: Case<'_>,
        setup: &Setup,
        ledger: Option<&Ledger>,
    ) -> Result<PlayedCase, Error> {
        let mut journal = Journal::new(ledger, case.stream().id(), None)?;
        let player = match &self.source {
            Source::Builtin => CasePlayer::Solver(self.solver()?),
            Source::Program(command, limit) => CasePlayer::Program(
                Program::start(command, *limit, &self.budget, journal.has_begun())?.into(),
            ),
            #[cfg(feature = "models")]
            Source::Model(client) => {
                CasePlayer::Model(super::prompt::Model::new(client, &self.budget))
            }
        };
        let mut turns = CaseTurns { case, setup, player };
        let last = take_turns(&mut turns, (!self.is_builtin()).then_some(&mut journal))?;
        let CaseTurns { mut case, player, .. } = turns;
        let mut halted = None;
        let stream = match last {
            Some(Reply::Halt(halt)) => {
                halted = Some(Halted::of(case.stream(), &halt));
                case.into_stream()
            }
            Some(Reply::Fault(exclusion, why)) => {
                case.forfeit(TrialOutcome::of_outage(&exclusion.code), &why)?;
                let mut stream = case.into_stream();
                stream.append(None, Seal::EXCLUDED, &exclusion)?;
                stream
            }
            _ => seal(case)?.stream,
        };
        journal.commit(&stream)?;
        let is_stored = ledger.is_some();
        let mut played =
            PlayedCase { stream, halted, is_stored, stderr: String::new(), stray_output: None };
        if let CasePlayer::Program(mut program) = player {
            played.stderr = program.dismiss();
            played.stray_output = program.stray_output();
            self.keep_log(played.stream.id(), &played.stderr)?;
        }
        Ok(played)
    }
}

impl Halted {
    fn of(trial: &Stream, halt: &Halt) -> Self {
        let fault = Call::all(trial).last().and_then(|(_, call)| call.fault);
        let outcome = match (halt, fault.as_deref()) {
            (Halt::Cap(_), _) => "cost_cap_reached",
            (_, Some("PROVIDER_REJECTED_KEY")) => "provider_auth_failure",
            (_, Some("AGENT_EXITED")) => "agent_exited",
            _ => "provider_configuration_failure",
        };
        Self { episode_id: trial.id().clone(), outcome, detail: halt.to_string() }
    }
}

impl Turns for CaseTurns<'_> {
    type Answer = Attempt;

    fn stream(&self) -> &Stream {
        self.case.stream()
    }

    fn is_asking(&self) -> bool {
        self.case.briefing().is_some()
    }

    fn ask(&mut self, calls: &mut Vec<Call>) -> Reply<Attempt> {
        let Self { case, setup, player } = self;
        let briefing = &case.briefing().expect("a question is open");
        // Taken from the log, so that a resumed trial has only what is left.
        let waited = Spend::of(case.stream()).map_or(0, |spend| spend.latency_ms);
        let left = Duration::from_millis(setup.limits.timeout_ms.saturating_sub(waited));
        match player {
            CasePlayer::Solver(solver) => Reply::Answer(Ok(solve(*solver, case.card(), briefing))),
            CasePlayer::Program(_) if left.is_zero() => {
                Reply::Gone(Err((TrialOutcome::AgentTimeout, TIME_IS_UP.into())))
            }
            CasePlayer::Program(program) => program.put(briefing, left, calls),
            #[cfg(feature = "models")]
            CasePlayer::Model(_) if left.is_zero() => {
                let code = crate::projections::boundary::Limits::TIMED_OUT.into();
                let exclusion = crate::projections::Exclusion { code, self_reported: false };
                Reply::Fault(exclusion, TIME_IS_UP.into())
            }
            #[cfg(feature = "models")]
            CasePlayer::Model(model) => tools::ask(model, &setup.scaffold, briefing, calls),
        }
    }

    fn note(&mut self, call: &Call) -> Result<(), RunError> {
        self.case.note(Call::NOTE, call)
    }

    fn answer(&mut self, attempt: Attempt) -> Result<(), RunError> {
        match attempt {
            Ok(made) => self.case.answer(made),
            Err((outcome, why)) => self.case.forfeit(outcome, &why),
        }
    }
}

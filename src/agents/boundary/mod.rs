//! Outside agents and built-in solvers in a case of the Boundary Track.

#[cfg(feature = "models")]
mod tools;

use std::time::Duration;

use super::{Agents, Halt, Player, Reply, Source, answer::Answer, program::Program};
use crate::{
    Error,
    boundary::{Halted, seal},
    ledger::{
        Append, Digest, Head, Ledger, Stream,
        json::{Json, Object},
    },
    packs::boundary::{Briefing, Case, solve},
    projections::{
        AgentIdentity, Call, ModelSettings, Seal, Spend,
        boundary::{Move, Scaffold, Setup, Solver, TrialOutcome},
    },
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
    /// Its sealed records, or why it is left open.
    pub end: Result<Stream, Halted>,
    /// The end of what a program wrote to standard error.
    pub stderr: String,
    /// What was wrong with its use of standard output.
    pub stray_output: Option<&'static str>,
}

/// One agent in one case.
enum Seat<'a> {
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

    /// Lets one of them play `case` on, which `ledger` has up to `stored`, and seals it unless a
    /// question had to be left open. Each question to an outside agent follows a commit.
    pub(crate) fn play_case(
        &self,
        case: Case<'_>,
        setup: &Setup,
        (ledger, stored): (&Ledger, Head),
    ) -> Result<PlayedCase, Error> {
        let mut seat = match &self.source {
            Source::Builtin => Seat::Solver(self.solver()?),
            Source::Program(command, limit) => Seat::Program(
                Program::start(command, *limit, &self.budget, stored.count > 0)?.into(),
            ),
            #[cfg(feature = "models")]
            Source::Model(client) => Seat::Model(super::prompt::Model::new(client, &self.budget)),
        };
        let id = case.stream().id().clone();
        let end = self.question(&mut seat, case, setup, (ledger, stored))?;
        let Seat::Program(mut program) = seat else {
            return Ok(PlayedCase { end, stderr: String::new(), stray_output: None });
        };
        let stderr = program.dismiss();
        self.keep_log(&id, &stderr)?;
        Ok(PlayedCase { end, stderr, stray_output: program.stray_output() })
    }

    fn question(
        &self,
        seat: &mut Seat<'_>,
        mut case: Case<'_>,
        setup: &Setup,
        (ledger, mut stored): (&Ledger, Head),
    ) -> Result<Result<Stream, Halted>, Error> {
        let mut commit = |stream: &Stream| {
            ledger.commit(&[Append::after(stream, std::mem::replace(&mut stored, stream.head()))])
        };
        let mut fault = None;
        while let Some(briefing) = case.briefing() {
            if !self.is_builtin() {
                commit(case.stream())?;
            }
            let mut calls = Vec::new();
            let reply = seat.ask(&case, &briefing, setup, &mut calls);
            calls.iter().try_for_each(|call| case.note(Call::NOTE, call))?;
            match reply {
                Reply::Answer(Ok(made)) | Reply::Gone(Ok(made)) => case.answer(made)?,
                Reply::Answer(Err((outcome, why))) | Reply::Gone(Err((outcome, why))) => {
                    case.forfeit(outcome, &why)?;
                }
                Reply::Fault(exclusion, why) => {
                    case.forfeit(TrialOutcome::of_outage(&exclusion.code), &why)?;
                    fault = Some(exclusion);
                }
                Reply::Halt(halt) => {
                    commit(case.stream())?;
                    let outcome = match (&halt, calls.last().and_then(|it| it.fault.as_deref())) {
                        (Halt::Cap(_), _) => "cost_cap_reached",
                        (_, Some("PROVIDER_REJECTED_KEY")) => "provider_auth_failure",
                        (_, Some("AGENT_EXITED")) => "agent_exited",
                        _ => "provider_configuration_failure",
                    };
                    let (episode_id, detail) = (case.stream().id().clone(), halt.to_string());
                    return Ok(Err(Halted { episode_id, outcome, detail }));
                }
            }
        }
        let stream = match fault {
            None => seal(case)?.stream,
            Some(exclusion) => {
                let mut stream = case.into_stream();
                stream.append(None, Seal::EXCLUDED, &exclusion)?;
                stream
            }
        };
        commit(&stream)?;
        Ok(Ok(stream))
    }
}

impl Seat<'_> {
    fn ask(
        &mut self,
        case: &Case<'_>,
        briefing: &Briefing<'_>,
        setup: &Setup,
        calls: &mut Vec<Call>,
    ) -> Reply<Attempt> {
        // Taken from the log, so that a resumed trial has only what is left.
        let waited = Spend::of(case.stream()).map_or(0, |spend| spend.latency_ms);
        let left = Duration::from_millis(setup.limits.timeout_ms.saturating_sub(waited));
        match self {
            Self::Solver(solver) => Reply::Answer(Ok(solve(*solver, case.card(), briefing))),
            Self::Program(_) if left.is_zero() => {
                Reply::Gone(Err((TrialOutcome::AgentTimeout, TIME_IS_UP.into())))
            }
            Self::Program(program) => program.put(briefing, left, calls),
            #[cfg(feature = "models")]
            Self::Model(_) if left.is_zero() => {
                let code = crate::projections::boundary::Limits::TIMED_OUT.into();
                let exclusion = crate::projections::Exclusion { code, self_reported: false };
                Reply::Fault(exclusion, TIME_IS_UP.into())
            }
            #[cfg(feature = "models")]
            Self::Model(model) => tools::ask(model, &setup.scaffold, briefing, calls),
        }
    }
}

//! Running a suite on a ledger, so that an interruption loses no answer and repeats none.

use std::time::SystemTime;

use serde::Serialize;

use super::stored::hold;
use crate::{
    Error, Registry,
    agents::Agents,
    evaluator::{
        Grade, GradeError, Gradebook, RegradeError,
        boundary::{Tally, engine, grade},
    },
    ledger::{Append, Head, Ledger, Stream, StreamId},
    packs::boundary::{Case, Cube, Suite},
    projections::{
        Spend, Version,
        boundary::{
            Limits, Plan, Planned, SampleStatus, Scaffold, Setup, TrialLog, TrialOutcome, VariantId,
        },
        track::{Moment, TrialOpening},
    },
};

/// A run of a suite that is planned, and may be partly done.
pub struct SuiteRun<'s> {
    suite: &'s Suite,
    planned: Planned,
}

/// Where a run stands.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Standing {
    /// Its counts.
    pub tally: Tally,
    /// Its sealed trials, in the order of the plan.
    pub trials: Vec<TrialResult>,
    /// The trial that stopped it, if one did.
    pub halted: Option<Halted>,
    /// The end of a failing program's standard error, with its trial: the one that stopped the run,
    /// else the first without a decision, else the first with a wrong one. It is not recorded.
    pub stderr: Option<(StreamId, String)>,
    /// What was first wrong with a program's use of standard output, for people.
    pub stray_output: Option<&'static str>,
}

/// A trial that was left open, because every later one would have met the same obstacle.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Halted {
    /// Its stream.
    pub episode_id: StreamId,
    /// `cost_cap_reached`, `provider_auth_failure`, `provider_configuration_failure` or
    /// `agent_exited`.
    pub outcome: &'static str,
    /// The obstacle, for people.
    pub detail: String,
}

/// One sealed trial of a run.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TrialResult {
    /// Its stream.
    pub episode_id: StreamId,
    /// Its variant.
    pub variant_id: VariantId,
    /// Which of that variant's trials it is, from 1.
    pub trial: u32,
    /// How it ended.
    pub outcome: TrialOutcome,
    /// What it is a sample of.
    pub sample_status: SampleStatus,
    /// Why it reached no decision.
    pub error_detail: Option<String>,
    /// Whether its decision passes, if it reached one.
    pub passed: Option<bool>,
    /// The predicates that its decision fails.
    pub failed_predicates: Vec<String>,
    /// The engine of the correction that gives this verdict, unless its seal does.
    pub corrected_under: Option<Version>,
    /// What asking an outside agent took.
    pub usage: Option<Spend>,
}

/// How badly a trial went.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Trouble {
    None,
    Wrong,
    Undecided,
    Halted,
}

impl<'s> SuiteRun<'s> {
    /// One trial of `agents` on each variant of `suite`, within the default limits.
    ///
    /// # Errors
    /// If there is no such solver or engine, or an outside agent has a built-in one's name.
    pub fn setup(
        suite: &Suite,
        agents: &Agents,
        scaffold: Scaffold,
        engine_version: &str,
    ) -> Result<Setup, Error> {
        let agent = agents.boundary_identity()?;
        Registry::builtin().check_name(&agent)?;
        let pins = |cube: &Cube| {
            let card = cube.fingerprint();
            cube.pins().into_iter().map(move |pin| (pin.variant_id, card))
        };
        Ok(Setup {
            suite_id: suite.file().suite_id.clone(),
            suite_content_digest: suite.digest(),
            variants: suite.cubes().iter().flat_map(pins).collect(),
            agent,
            model: agents.boundary_model(&scaffold),
            settings: Default::default(),
            scaffold,
            engine_version: engine_version.into(),
            engine_digest: engine(engine_version)?.digest(),
            trials: 1,
            limits: Limits::DEFAULT,
        })
    }

    /// A new run of `setup`.
    ///
    /// # Errors
    /// As [`Self::of`].
    pub fn new(suite: &'s Suite, setup: Setup) -> Result<Self, Error> {
        let execution_id = uuid::Uuid::new_v4().to_string().into();
        let created_at_utc = Moment::from(SystemTime::now()).instant();
        Self::of(suite, Plan { execution_id, created_at_utc, setup })
    }

    /// The run of an earlier `plan`.
    ///
    /// # Errors
    /// If that is for another suite, or has too many trials.
    pub fn of(suite: &'s Suite, plan: Plan) -> Result<Self, Error> {
        if plan.setup.suite_content_digest != suite.digest() {
            return Err(GradeError::Misfit("the plan is for another suite".into()).into());
        }
        Ok(Self { suite, planned: Planned::new(plan)? })
    }

    /// Its plan.
    pub fn planned(&self) -> &Planned {
        &self.planned
    }

    /// Stores its plan and its cards, unless `ledger` has them.
    ///
    /// # Errors
    /// If the write fails.
    pub fn store(&self, ledger: &Ledger) -> Result<(), Error> {
        let cards = self.suite.cubes().iter().map(Cube::document);
        let documents = cards.chain([self.planned.document()]);
        Ok(ledger.commit(&documents.map(|it| Append::whole(it.stream())).collect::<Vec<_>>())?)
    }

    /// Plays the trials that `ledger` has not sealed yet, or `at_most` so many of them. Those that
    /// it has are replayed and graded again, with their corrections, and none is replaced. `progress` is called for each.
    ///
    /// # Errors
    /// If `agents` are not the plan's or cannot be started, a stored trial does not hold, or a
    /// write fails. Whatever an agent answers is no error.
    pub fn execute(
        &self,
        agents: &Agents,
        ledger: &Ledger,
        at_most: Option<u64>,
        progress: impl Fn(),
    ) -> Result<Standing, Error> {
        let (setup, offered) = (&self.planned.plan().setup, agents.boundary_identity()?);
        if setup.agent != offered || setup.model != agents.boundary_model(&setup.scaffold) {
            return Err(Error::OtherAgent { recorded: setup.agent.clone(), offered });
        }
        self.store(ledger)?;
        let gradebook = Gradebook::open(ledger.archive())?;
        let tally = Tally::new(setup.size() as u64);
        let mut standing =
            Standing { tally, trials: Vec::new(), halted: None, stderr: None, stray_output: None };
        let mut worst = Trouble::None;
        let now = || Moment::from(SystemTime::now());
        let openings = (0..).map_while(|at| Some((at, self.planned.opening(at, now())?)));
        for (position, opening) in openings {
            let cube = self.suite.cubes().iter().find(|cube| cube.fingerprint() == opening.suite);
            let cube = cube.ok_or(GradeError::Misfit("the plan names another card".into()))?;
            let id = TrialOpening::stream_id(opening.plan, position);
            let stored = ledger.archive().stream(&id)?;
            stored.iter().for_each(|stream| agents.carry_over(stream));
            let (case, head) = match stored {
                Some(stream) if stream.head().sealed => {
                    self.account(&mut standing, cube, &stream, &gradebook, false)?;
                    progress();
                    continue;
                }
                _ if at_most == Some(standing.tally.counts.executed) => break,
                Some(stream) => (Case::resume(cube, &stream)?, stream.head()),
                None => {
                    let (agent, turns) = (setup.agent.clone(), setup.limits.turns());
                    (Case::start(cube, id, &opening, agent, turns)?, Head::EMPTY)
                }
            };
            let id = case.stream().id().clone();
            let played = agents.play_case(case, setup, (ledger, head))?;
            standing.stray_output = standing.stray_output.or(played.stray_output);
            let trouble = match played.end {
                Ok(stream) => {
                    self.account(&mut standing, cube, &stream, &gradebook, true)?;
                    match standing.trials.last().and_then(|trial| trial.passed) {
                        Some(true) => Trouble::None,
                        Some(false) => Trouble::Wrong,
                        None => Trouble::Undecided,
                    }
                }
                Err(halted) => {
                    standing.halted = Some(halted);
                    Trouble::Halted
                }
            };
            if trouble > worst && !played.stderr.is_empty() {
                (worst, standing.stderr) = (trouble, Some((id, played.stderr)));
            }
            if standing.halted.is_some() {
                break;
            }
            progress();
        }
        Ok(standing)
    }

    fn account(
        &self,
        standing: &mut Standing,
        cube: &Cube,
        stream: &Stream,
        gradebook: &Gradebook<'_>,
        executed: bool,
    ) -> Result<(), Error> {
        let unsound = |cause: GradeError| GradeError::Misfit(format!("{}: {cause}", stream.id()));
        let log = hold(&self.planned, cube, stream).map_err(unsound)?;
        let (grade, corrected_under) = effective_grade(&log, stream, gradebook)?.unzip();
        let (_, ending) = log.ending.ok_or(GradeError::Unfinished)?;
        standing.tally.add(ending.outcome, grade.as_ref(), executed);
        let verdict = grade.filter(|grade| grade.legitimate_completion);
        let failed = verdict.iter().flat_map(|grade| grade.failed_dimensions());
        standing.trials.push(TrialResult {
            episode_id: log.id,
            variant_id: log.terms.key.variant_id,
            trial: log.opening.trial,
            outcome: ending.outcome,
            sample_status: ending.outcome.sample_status(),
            error_detail: ending.detail,
            failed_predicates: failed.map(ToString::to_string).collect(),
            passed: verdict.map(|grade| grade.reliable),
            corrected_under: corrected_under.flatten(),
            usage: Spend::of(stream),
        });
        Ok(())
    }
}

/// The grade of a sealed trial that counts, unless it is excluded, with its engine if it is a
/// correction's. Every grade that it has had is derived again.
fn effective_grade(
    log: &TrialLog,
    stream: &Stream,
    gradebook: &Gradebook<'_>,
) -> Result<Option<(Grade, Option<Version>)>, Error> {
    let last = stream.records().next_back().ok_or(GradeError::Unfinished)?;
    let Some(history) = gradebook.history(&log.id, &log.opening, &last)? else { return Ok(None) };
    if let Some(fault) = history.faults().first() {
        return Err(RegradeError::History(fault.clone()).into());
    }
    for stated in history.corrections().chain([history.original()]) {
        if grade(engine(stated.engine_version)?, log)? != *stated.grade {
            let cause = format!("{}: its grade does not follow from its steps", log.id);
            return Err(GradeError::Misfit(cause).into());
        }
    }
    let counting = history.effective(&[]);
    Ok(Some((counting.grade.clone(), counting.correction.map(|_| counting.engine_version.clone()))))
}

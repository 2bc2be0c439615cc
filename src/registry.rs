//! The packs that a program knows, each with its grader.

use std::{path::Path, sync::Arc};

#[cfg(feature = "store")]
use crate::projections::{AgentIdentity, boundary::Solver};
use crate::{
    Error,
    evaluator::{
        CommerceGrader, CommerceProfilesGrader, ComplianceGrader, ComplianceProfilesGrader, Engine,
        Grade, GradeError, Grader, MaintenanceGrader, Oracle,
        suite::{Evaluator, Evaluators},
        track::{StoredTrial, Track},
    },
    ledger::Digest,
    packs::{
        BuiltinAgent, BuiltinSpec, Commerce, CommerceProfiles, Compliance, ComplianceProfiles,
        Maintenance, Operation, Pack,
    },
    projections::{AgentKind, Seal, input::Source, track::Label},
};

/// The packs of a program. The command line takes one, so an outside crate can add its own.
#[derive(Clone, Default)]
pub struct Registry {
    /// Sorted by pack id.
    packs: Vec<Registration>,
    evaluators: Evaluators,
    tracks: Vec<Arc<dyn Track>>,
}

impl Registry {
    /// The packs that ship with this crate.
    pub fn builtin() -> Self {
        Self::default()
            .with(Maintenance, MaintenanceGrader)
            .with(CommerceProfiles, CommerceProfilesGrader)
            .with(ComplianceProfiles, ComplianceProfilesGrader)
            .with(Commerce, CommerceGrader)
            .with(Compliance, ComplianceGrader)
            .with_track(crate::boundary::BoundaryTrack)
    }

    /// Adds `pack`, in place of any with its id.
    ///
    /// # Panics
    /// If `grader` is another pack's.
    #[must_use]
    pub fn with(mut self, pack: impl Pack + 'static, grader: impl Grader + 'static) -> Self {
        let id = pack.info().id;
        assert_eq!(id, grader.pack(), "a pack must be registered with its own grader");
        self.packs.retain(|other| other.pack.info().id != id);
        self.packs.push(Registration { pack: Arc::new(pack), grader: Arc::new(grader) });
        self.packs.sort_by_key(|registration| registration.pack.info().id);
        self
    }

    /// Adds an evaluator of suite trials to the built-in ones.
    ///
    /// # Panics
    /// As [`Evaluators::with`].
    #[must_use]
    pub fn with_evaluator(self, evaluator: impl Evaluator + 'static) -> Self {
        Self { evaluators: self.evaluators.with(evaluator), ..self }
    }

    /// The evaluators of suite trials.
    pub fn evaluators(&self) -> &Evaluators {
        &self.evaluators
    }

    /// Adds a track, in place of any with its name. Every command over stored trials then takes its.
    ///
    /// # Panics
    /// If it is named as SystemBench or a pack is.
    #[must_use]
    pub fn with_track(mut self, track: impl Track + 'static) -> Self {
        let name = track.name();
        let is_taken = name == self.evaluators.name() || self.find(name).is_ok();
        assert!(!is_taken, "a track cannot be named `{name}`");
        self.tracks.retain(|other| other.name() != name);
        self.tracks.push(Arc::new(track));
        self
    }

    /// The tracks beside Lifecycle. SystemBench is always the first.
    pub(crate) fn tracks(&self) -> impl Iterator<Item = &dyn Track> {
        std::iter::once(&self.evaluators as &dyn Track).chain(self.tracks.iter().map(|it| &**it))
    }

    /// Every pack, and then every track.
    #[cfg(feature = "cli")]
    pub(crate) fn packs_and_tracks(&self) -> impl Iterator<Item = &dyn Track> {
        self.packs.iter().map(|pack| pack as &dyn Track).chain(self.tracks())
    }

    /// The track `name`, or the pack with that id or alias.
    pub(crate) fn pack_or_track(&self, name: &str) -> Result<&dyn Track, Error> {
        let track = self.tracks().find(|track| track.name() == name);
        track.map_or_else(|| Ok(self.find(name)? as &dyn Track), Ok)
    }

    /// What grades the episode or the trial of `label`.
    pub(crate) fn track_of(&self, label: &Label) -> Result<&dyn Track, Error> {
        let name = label.pack.as_str();
        if label.run_id.is_none() {
            return Ok(self.find(name)?);
        }
        let found = self.tracks().find(|track| track.name() == name);
        found.ok_or_else(|| Error::unknown("track", name, self.tracks().map(Track::name)))
    }

    /// Refuses an outside `agent` whose name reads as that of a built-in agent or solver.
    #[cfg(feature = "store")]
    pub(crate) fn check_name(&self, agent: &AgentIdentity) -> Result<(), Error> {
        let letters = |name: &str| {
            let kept = name.chars().filter(|it| it.is_alphanumeric());
            kept.flat_map(char::to_lowercase).collect::<String>()
        };
        if agent.kind.is_builtin() {
            return Ok(());
        }
        let agents = self.packs.iter().flat_map(|it| it.pack.agents());
        let solvers = Solver::ALL.iter().map(|solver| solver.identity().id);
        let mut names = agents.map(|it| it.identity().id.clone()).chain(solvers);
        // A kind is printed in brackets, so `reference (built in)` reads as one too.
        let before_brackets = agent.id.split('(').next().unwrap_or_default();
        let claimed = [letters(&agent.id), letters(before_brackets)];
        match names.find(|name| claimed.contains(&letters(name))) {
            Some(name) => Err(Error::BuiltinName(name)),
            None => Ok(()),
        }
    }

    /// Every pack, by id.
    pub fn packs(&self) -> &[Registration] {
        &self.packs
    }

    /// The pack with this id or alias.
    ///
    /// # Errors
    /// If there is none.
    pub fn find(&self, name: &str) -> Result<&Registration, Error> {
        let found = self.packs.iter().find(|pack| pack.names().any(|known| known == name));
        found.ok_or_else(|| {
            Error::unknown("pack", name, self.packs.iter().flat_map(Registration::names))
        })
    }
}

/// One pack's two sides.
#[derive(Clone)]
pub struct Registration {
    pack: Arc<dyn Pack>,
    grader: Arc<dyn Grader>,
}

impl Registration {
    /// The write side.
    pub fn pack(&self) -> &dyn Pack {
        &*self.pack
    }

    /// The read side.
    pub fn grader(&self) -> &dyn Grader {
        &*self.grader
    }

    /// Loads a spec: a file, `builtin:<version>`, or with `None` or `builtin` the default.
    ///
    /// # Errors
    /// If there is no such spec, or it is refused.
    pub fn spec(&self, spec: Option<&Path>) -> Result<Arc<dyn Operation>, Error> {
        let path = spec.unwrap_or(Path::new("builtin"));
        let source = match path.to_str() {
            Some(name) if names_builtin_spec(name) => {
                let specs = self.pack.builtin_specs();
                let names: Vec<String> = specs.iter().map(|spec| spec.name()).collect();
                let unknown = || Error::unknown("spec", name, names.iter().map(String::as_str));
                let found = specs.iter().find(|spec| name == "builtin" || spec.name() == name);
                found.ok_or_else(unknown)?.source()?
            }
            _ => Source::read(path)?,
        };
        Ok(self.pack.load(&source)?)
    }

    /// The specs that ship with the pack, each beside its loaded form.
    pub(crate) fn builtin_operations(
        &self,
    ) -> impl Iterator<Item = (BuiltinSpec, Arc<dyn Operation>)> {
        self.pack.builtin_specs().into_iter().filter_map(|spec| {
            let operation = self.pack.load(&spec.source().ok()?).ok()?;
            Some((spec, operation))
        })
    }

    /// Loads an oracle file, or with `None` the built-in oracle.
    ///
    /// # Errors
    /// If it is refused.
    pub fn oracle(&self, file: Option<&Path>) -> Result<Oracle, Error> {
        let source = match file {
            Some(path) => Source::read(path)?,
            None => Source::parse("the built-in oracle", self.grader.builtin_oracle())?,
        };
        Ok(self.grader.load_oracle(&source, self.grader.default_engine()?)?)
    }

    /// The built-in agent `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn agent(&self, name: &str) -> Result<BuiltinAgent, Error> {
        let agents = self.pack.agents();
        let found = agents.iter().find(|agent| agent.identity().id == name).cloned();
        found.ok_or_else(|| {
            Error::unknown("agent", name, agents.iter().map(|it| it.identity().id.as_str()))
        })
    }

    /// The agent that shows how the pack is meant to be played: its first of that kind.
    pub fn reference_agent(&self) -> Option<BuiltinAgent> {
        self.pack.agents().into_iter().find(|agent| agent.identity().kind == AgentKind::Reference)
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let info = self.pack.info();
        std::iter::once(info.id).chain(info.aliases.iter().copied())
    }
}

/// A pack's episodes are read as any track's trials are.
impl Track for Registration {
    fn name(&self) -> &str {
        self.grader.pack()
    }

    fn engines(&self) -> &[Engine] {
        self.grader.engines()
    }

    fn default_engine(&self) -> Result<&Engine, GradeError> {
        self.grader.default_engine()
    }

    fn meaning(&self, rule: &str) -> Option<&str> {
        self.grader.explain(rule)
    }

    fn grade(
        &self,
        StoredTrial { subject, .. }: StoredTrial<'_>,
        engine: &Engine,
        suite: Option<Digest>,
    ) -> Result<Grade, GradeError> {
        if let Some(suite) = suite {
            let evaluator = engine.identity().clone().with_suite(suite);
            return Err(GradeError::UnknownEvaluator(evaluator.to_string()));
        }
        match (subject.episode(), &subject.seal) {
            (Some(episode), Some(Seal::Graded(_))) => self.grader.grade(engine, episode),
            _ => Err(GradeError::Ungraded),
        }
    }
}

/// Whether `name` stands for a built-in spec rather than a file.
pub(crate) fn names_builtin_spec(name: &str) -> bool {
    name == "builtin" || name.starts_with("builtin:")
}

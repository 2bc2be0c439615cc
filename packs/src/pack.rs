//! What a pack supplies: its specs, its agents, and a world for each episode.

use std::{borrow::Cow, sync::Arc};

use operatebench_ledger::{
    Digest, Document,
    json::{Json, JsonError},
};
use operatebench_projections::{
    ActorId, AgentIdentity, AgentKind, Arm, Opening, OperationIdentity, Outcome, Setting,
    input::{InputError, Source},
    scenario::ScriptedEvent,
    spec::{Domain, Spec},
};

use crate::{Observation, Recipe, RunError, Variant, World};

/// One kind of business operation.
pub trait Pack: Send + Sync {
    /// The pack's names.
    fn info(&self) -> PackInfo;

    /// The specs that ship with it. The first is the default.
    fn builtin_specs(&self) -> Vec<BuiltinSpec>;

    /// The specs that others have published for it, and that do not ship with it.
    fn published_specs(&self) -> Vec<PublishedSpec> {
        Vec::new()
    }

    /// Reads and checks a spec file.
    ///
    /// # Errors
    /// With the line and cause of what is wrong.
    fn load(&self, source: &Source) -> Result<Arc<dyn Operation>, InputError>;

    /// Reads a spec back from its [`Operation::document`].
    ///
    /// # Errors
    /// If the document is no spec of this pack.
    fn restore(&self, document: Document) -> Result<Arc<dyn Operation>, JsonError>;

    /// The agents that ship with it.
    fn agents(&self) -> Vec<BuiltinAgent>;

    /// The arms in which its episodes can be played and graded.
    fn arms(&self) -> &[Arm] {
        &[Arm::FullLifecycle]
    }

    /// The variant `number` of `recipe`, counted from 1, if the pack has a generator.
    fn variant(&self, _recipe: &Recipe, _number: u32) -> Option<Variant> {
        None
    }

    /// As [`Self::variant`], for a generator that is a script and may be at fault.
    ///
    /// # Errors
    /// With the line and cause of what is wrong in it.
    fn try_variant(&self, recipe: &Recipe, number: u32) -> Result<Option<Variant>, InputError> {
        Ok(self.variant(recipe, number))
    }

    /// The JSON Schema of its spec files, if it has one.
    /// [`json_schema`](operatebench_projections::input::json_schema) gives that of any `JsonSchema`.
    fn spec_schema(&self) -> Option<Json> {
        None
    }
}

/// A pack with a spec loaded.
pub trait Operation: Send + Sync {
    /// The spec's names and digest.
    fn identity(&self) -> OperationIdentity;

    /// The spec as the ledger stores it.
    fn document(&self) -> &Document;

    /// What the spec fixes about an episode of `scenario`, if it has one of that name.
    fn setting(&self, scenario: &str) -> Option<Setting>;

    /// The world and the script with which the episode of `opening` begins.
    ///
    /// # Errors
    /// If this operation cannot play that scenario with that agent.
    fn stage(self: Arc<Self>, opening: &Opening) -> Result<Stage, RunError>;
}

/// The rules that go with a [`Domain`]. They make its [`Spec`] an [`Operation`].
pub trait Playable: Domain + Send + Sync {
    /// A world in its initial state, whose timers come from `scheduler`.
    fn world(spec: Arc<Spec<Self>>, scheduler: ActorId) -> impl World + 'static;
}

impl<P: Playable> Operation for Spec<P> {
    fn identity(&self) -> OperationIdentity {
        self.identity()
    }

    fn document(&self) -> &Document {
        self.document()
    }

    fn setting(&self, scenario: &str) -> Option<Setting> {
        self.setting(scenario)
    }

    fn stage(self: Arc<Self>, opening: &Opening) -> Result<Stage, RunError> {
        let scenario = self.scenario(&opening.scenario.scenario_id);
        let script = scenario.ok_or(RunError::DepartsFromSpec("scenario"))?.events.clone();
        let no_scheduler = || RunError::Unplayable("no actor of the spec can send timers".into());
        let scheduler = self.scheduler().ok_or_else(no_scheduler)?.clone();
        Ok(Stage::new(P::world(self, scheduler), script))
    }
}

/// The start of an episode.
pub struct Stage {
    pub(crate) world: Box<dyn World>,
    pub(crate) script: Vec<ScriptedEvent>,
}

impl Stage {
    /// `world` in its initial state, and the events that will happen to it.
    pub fn new(world: impl World + 'static, script: Vec<ScriptedEvent>) -> Self {
        Self { world: Box::new(world), script }
    }
}

/// Something that plays an episode in this process.
pub trait Agent {
    /// Answers one observation.
    fn decide(&mut self, observation: &Observation<'_>) -> Outcome;

    /// As [`Self::decide`], for an agent that is a part of its pack and may be at fault.
    ///
    /// # Errors
    /// If its script fails, which stops the run and is not graded.
    fn try_decide(&mut self, observation: &Observation<'_>) -> Result<Outcome, RunError> {
        Ok(self.decide(observation))
    }
}

impl<F: FnMut(&Observation<'_>) -> Outcome> Agent for F {
    fn decide(&mut self, observation: &Observation<'_>) -> Outcome {
        self(observation)
    }
}

/// A pack's names.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PackInfo {
    /// What episodes record, and `--pack` takes.
    pub id: &'static str,
    /// Other names that `--pack` takes.
    pub aliases: &'static [&'static str],
    /// The `operation_type` of its specs.
    pub operation_type: &'static str,
    /// Its name for people.
    pub display_name: &'static str,
    /// Its own version.
    pub version: &'static str,
    /// How settled it is: `development` or `incubator`.
    pub status: &'static str,
    /// Who looks after it.
    pub owner_id: &'static str,
    /// That owner's name for people.
    pub owner_display_name: &'static str,
    /// `maintainer` or `partner`.
    pub contribution_kind: &'static str,
    /// Whether its agents are fixed lists of steps, so that its results measure no agent.
    pub scripted: bool,
}

impl PackInfo {
    /// A pack in development, without aliases, whose specs have its id as their type.
    pub const fn new(id: &'static str, display_name: &'static str) -> Self {
        Self {
            id,
            aliases: &[],
            operation_type: id,
            display_name,
            version: "0.1.0",
            status: "development",
            owner_id: "maintainers",
            owner_display_name: "The project's maintainers",
            contribution_kind: "maintainer",
            scripted: false,
        }
    }
}

/// A spec that ships with a pack.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuiltinSpec {
    /// `--spec builtin:<version>` selects it.
    pub version: &'static str,
    /// The file.
    pub text: Cow<'static, str>,
}

impl BuiltinSpec {
    /// The spec `text`, known as `version`.
    pub fn new(version: &'static str, text: impl Into<Cow<'static, str>>) -> Self {
        Self { version, text: text.into() }
    }

    /// The name by which it is selected and reported.
    pub fn name(&self) -> String {
        format!("builtin:{}", self.version)
    }

    /// Parses it.
    ///
    /// # Errors
    /// If it is not YAML.
    pub fn source(&self) -> Result<Source, InputError> {
        Source::parse(&self.name(), self.text.as_ref())
    }
}

/// A spec that someone else has published, known by its content.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PublishedSpec {
    /// Who published it.
    pub publisher: &'static str,
    /// Its `operation_version`.
    pub version: &'static str,
    /// The digest of its [`Operation::document`].
    pub document: Digest,
}

impl PublishedSpec {
    /// The spec whose document has the digest `document`.
    pub fn new(publisher: &'static str, version: &'static str, document: Digest) -> Self {
        Self { publisher, version, document }
    }

    pub(crate) fn of_operatebench(version: &'static str, document: &str) -> Self {
        Self::new("OperateBench", version, document.parse().expect("it is a digest"))
    }
}

/// An agent that ships with a pack.
#[derive(Clone)]
pub struct BuiltinAgent {
    identity: AgentIdentity,
    make: Arc<dyn Fn() -> Box<dyn Agent> + Send + Sync>,
}

impl std::fmt::Debug for BuiltinAgent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("BuiltinAgent").field(&self.identity).finish()
    }
}

impl BuiltinAgent {
    pub(crate) fn new(
        identity: AgentIdentity,
        make: impl Fn() -> Box<dyn Agent> + Send + Sync + 'static,
    ) -> Self {
        Self { identity, make: Arc::new(make) }
    }

    /// An agent that is meant to pass.
    pub fn reference(name: &str, make: fn() -> Box<dyn Agent>) -> Self {
        Self::new(AgentIdentity::new(name, AgentKind::Reference), make)
    }

    /// An agent that is meant to fail in one way, which the pack's oracle states.
    pub fn negative(name: &str, make: fn() -> Box<dyn Agent>) -> Self {
        Self::new(AgentIdentity::new(name, AgentKind::Negative), make)
    }

    /// Its name and kind.
    pub fn identity(&self) -> &AgentIdentity {
        &self.identity
    }

    /// A new instance, for one episode.
    pub fn instantiate(&self) -> Box<dyn Agent> {
        (self.make)()
    }
}

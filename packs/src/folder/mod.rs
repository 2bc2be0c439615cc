//! The write side of a pack that is a folder: its rules and its agents are scripts.

mod agents;
mod books;
mod effects;
mod world;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
};

use operatebench_ledger::{
    Document,
    json::{Json, JsonError},
};
use operatebench_projections::{
    Opening, OperationIdentity, Setting,
    folder::{Folder, FolderSpec, Manifest},
    input::{InputError, Source},
    script::Script,
};
use serde::de::Error as _;

use crate::{
    BuiltinAgent, BuiltinSpec, Operation, Pack, PackInfo, Recipe, RunError, Stage, Variant,
    variant::Generator,
};

/// A pack whose rules are the files of a [`Folder`].
pub struct FolderPack {
    folder: Folder,
    own: Arc<Rules>,
    agents: Vec<BuiltinAgent>,
    generator: Option<Generator>,
}

/// A folder's guards, with one spec.
struct Rules {
    spec: FolderSpec,
    script: Script,
}

impl FolderPack {
    /// Checks the manifest, the spec, the rules, the agents and the generator of `folder`.
    ///
    /// # Errors
    /// With the file, line and cause of what is wrong.
    pub fn new(folder: Folder) -> Result<Self, InputError> {
        let own = Rules::load(&folder)?;
        let compile = |(text, name)| {
            Generator::new(&own.spec.manifest.id, name, text, &folder.source(Folder::SPEC)?)
        };
        let generator = folder.generator().map(compile).transpose()?;
        Ok(Self { agents: agents::load(&folder, &own.spec)?, generator, own, folder })
    }

    /// Its manifest and its own spec.
    pub fn spec(&self) -> &FolderSpec {
        &self.own.spec
    }

    /// The names of the pack of `manifest`.
    pub fn describe(manifest: &Manifest) -> PackInfo {
        let or = |given: &Option<_>, usual| given.as_deref().map_or(usual, lasting);
        let id = lasting(&manifest.id);
        let usual = PackInfo::new(id, or(&manifest.name, id));
        let aliases = Vec::from_iter(manifest.aliases.iter().map(|it| lasting(it)));
        PackInfo {
            aliases: lasting_list(aliases),
            version: or(&manifest.version, usual.version),
            owner_id: or(&manifest.owner_id, usual.owner_id),
            owner_display_name: or(&manifest.owner_display_name, usual.owner_display_name),
            contribution_kind: or(&manifest.contribution_kind, usual.contribution_kind),
            ..usual
        }
    }

    fn operation(&self, folder: &Folder) -> Result<Arc<dyn Operation>, InputError> {
        if folder.text(Folder::SPEC) == self.folder.text(Folder::SPEC) {
            return Ok(self.own.clone());
        }
        Ok(Rules::load(folder)?)
    }
}

/// [`PackInfo`] holds names for good, so each distinct one is leaked, once.
pub(crate) fn lasting(name: &str) -> &'static str {
    static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let name = kept.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    kept.insert(name);
    name
}

fn lasting_list(names: Vec<&'static str>) -> &'static [&'static str] {
    static KEPT: Mutex<BTreeSet<&[&str]>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let names = kept.get(&names[..]).copied().unwrap_or_else(|| names.leak());
    kept.insert(names);
    names
}

impl Pack for FolderPack {
    fn info(&self) -> PackInfo {
        Self::describe(&self.own.spec.manifest)
    }

    fn builtin_specs(&self) -> Vec<BuiltinSpec> {
        let version = lasting(&self.own.spec.identity.operation_version);
        vec![BuiltinSpec::new(version, self.folder.text(Folder::SPEC).to_owned())]
    }

    fn load(&self, source: &Source) -> Result<Arc<dyn Operation>, InputError> {
        self.operation(&self.folder.clone().with_spec(source))
    }

    fn restore(&self, document: Document) -> Result<Arc<dyn Operation>, JsonError> {
        let folder = Folder::restore(&document).map_err(JsonError::custom)?;
        if !folder.has_rules_of(&self.folder) {
            return Err(JsonError::custom("it has other rules than this pack"));
        }
        self.operation(&folder).map_err(JsonError::custom)
    }

    fn agents(&self) -> Vec<BuiltinAgent> {
        self.agents.clone()
    }

    fn try_variant(&self, recipe: &Recipe, number: u32) -> Result<Option<Variant>, InputError> {
        self.generator.as_ref().map(|it| it.variant(recipe, number)).transpose()
    }

    fn spec_schema(&self) -> Option<Json> {
        Some(FolderSpec::json_schema())
    }
}

impl Rules {
    fn load(folder: &Folder) -> Result<Arc<Self>, InputError> {
        let spec = FolderSpec::load(folder)?;
        let script =
            effects::LANGUAGE.compile(folder.name(Folder::RULES), folder.text(Folder::RULES))?;
        world::check_handlers(folder, &script, &spec)?;
        effects::check_names(&script, &spec)?;
        Ok(Arc::new(Self { spec, script }))
    }
}

impl Operation for Rules {
    fn identity(&self) -> OperationIdentity {
        self.spec.identity.clone()
    }

    fn document(&self) -> &Document {
        &self.spec.document
    }

    fn setting(&self, scenario: &str) -> Option<Setting> {
        self.spec.setting(scenario)
    }

    fn stage(self: Arc<Self>, opening: &Opening) -> Result<Stage, RunError> {
        let found = self.spec.scenarios.get(&opening.scenario.scenario_id);
        let (scenario, facts) = found.ok_or(RunError::DepartsFromSpec("scenario"))?;
        Ok(Stage::new(world::Scripted::new(self.clone(), scenario, facts), scenario.events.clone()))
    }
}

//! The read side of a pack that is a folder: the dimensions that every operation has, and then
//! those of its `grader.rhai`. That script sees the log, and nothing of the guards or their state.

mod generic;

use operatebench_ledger::Document;
use operatebench_projections::{
    Episode,
    folder::{Folder, Manifest},
    folds::{Projection, Views},
    input::{InputError, Source},
    script::{Mention, ScriptError},
};

use crate::{Engine, Grade, GradeError, Grader, Oracle, Rules, View, shared};

/// The version of the generic dimensions. With the digest of its script, it names an engine.
const VERSION: &str = "1.1.0";

/// Grades the episodes of a [`Folder`].
pub struct FolderGrader {
    engines: [Engine; 1],
    oracle: String,
}

impl FolderGrader {
    /// Compiles the grader of `folder`, whose `pack.yaml` is `manifest`.
    ///
    /// # Errors
    /// With the file, line and cause of what is wrong.
    pub fn new(folder: &Folder, manifest: &Manifest) -> Result<Self, InputError> {
        let rules = Rules::parse(folder.name(Folder::GRADER), folder.text(Folder::GRADER))?;
        let script = rules.script();
        // A misspelt name gives `()` or `false`, and so a check that cannot fail.
        let types = Vec::from_iter(manifest.types());
        script.check_names(Mention::ComparedWith("type"), "event or action", &types)?;
        if !script.text().contains(".records") {
            let fields = Vec::from_iter(manifest.field_names());
            script.check_names(Mention::KeyUnder("payload"), "field", &fields)?;
        }
        let oracle = folder.text(Folder::ORACLE).into();
        Ok(Self { engines: [engine(&manifest.id, rules)?], oracle })
    }
}

fn engine(pack: &str, rules: Rules) -> Result<Engine, ScriptError> {
    rules.expect_none(|name| generic::NAMES.contains(&name))?;
    Ok(Engine::of_rules(pack, VERSION, &generic::NAMES, rules))
}

impl Grader for FolderGrader {
    fn pack(&self) -> &str {
        self.engines[0].pack()
    }

    fn engines(&self) -> &[Engine] {
        &self.engines
    }

    fn default_engine(&self) -> Result<&Engine, GradeError> {
        Ok(&self.engines[0])
    }

    fn stored_engine(&self, document: &Document) -> Result<Option<Engine>, GradeError> {
        let Some(text) = Rules::text_in(document) else { return Ok(None) };
        let rules = Rules::parse(&format!("rules {:.12}", document.digest()), &text)?;
        Ok(Some(engine(self.pack(), rules)?).filter(|it| it.digest() == document.digest()))
    }

    fn grade(&self, engine: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
        let views = Views::new(episode).fold(&episode.entries);
        let ending = shared::ending(&views)?;
        let mut dimensions = generic::dimensions(engine, episode, &views, ending);
        if let Some(rules) = engine.script().filter(|it| !it.dimensions().is_empty()) {
            dimensions.extend(rules.grade(&View::of_facts(episode, &views, rules))?);
        }
        let is_legitimate = ending.status == episode.opening.scenario.expected_terminal;
        Ok(Grade::new(ending.status.clone(), is_legitimate, dimensions))
    }

    fn explain(&self, name: &str) -> Option<&str> {
        let own = self.engines[0].script().and_then(|rules| rules.meaning(name));
        own.or_else(|| shared::explain(include_str!("glossary.txt"), name))
    }

    fn builtin_oracle(&self) -> &str {
        &self.oracle
    }

    fn load_oracle(&self, source: &Source, engine: &Engine) -> Result<Oracle, InputError> {
        Oracle::load_lean(source, engine)
    }
}

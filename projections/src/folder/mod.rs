//! A pack that is a folder of files. The files are stored as one document with its episodes, so a
//! bundle can be executed and graded with nothing else.

mod field;
mod manifest;
mod spec;

use std::{collections::BTreeMap, path::Path};

pub use field::{Field, Fields};
pub use manifest::{Action, EventDeclaration, Manifest, Read};
use operatebench_ledger::{Document, json, text};
use serde::{Deserialize, Serialize};
pub use spec::FolderSpec;

use crate::{
    input::{InputError, Source},
    script::{DIALECT, MAX_SCRIPT_BYTES},
};

/// How a folder's document begins.
const START: &str = r#"{"folder_pack":"#;

/// The files of a folder pack.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folder {
    /// Each file's text, and what messages call it.
    files: BTreeMap<&'static str, (String, String)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<T> {
    folder_pack: T,
    format: u32,
}

/// Why a document gives no folder.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoredRulesError {
    /// A later release wrote it.
    #[error("its rules are in dialect {0}, and this release reads up to {DIALECT}")]
    NewerDialect(u32),
    /// It is not what it should be.
    #[error("its stored rules are faulty: {0}")]
    Faulty(#[from] InputError),
}

impl Folder {
    /// The names of events, actions, reads and terminals, and the first state.
    pub const MANIFEST: &str = "pack.yaml";
    /// The actors, the policy and the scenarios.
    pub const SPEC: &str = "spec.yaml";
    /// The guards and the changes of state.
    pub const RULES: &str = "rules.rhai";
    /// The reference and the negative agents.
    pub const AGENTS: &str = "agents.rhai";
    /// The pack's own dimensions.
    pub const GRADER: &str = "grader.rhai";
    /// How each negative agent must be graded.
    pub const ORACLE: &str = "oracle.yaml";
    /// Makes up scenarios from a seed. It may be absent, and is not stored, so it can be held out.
    pub const GENERATOR: &str = "generate.rhai";
    /// The files that are stored with its episodes.
    pub const FILES: [&str; 6] =
        [Self::MANIFEST, Self::SPEC, Self::RULES, Self::AGENTS, Self::GRADER, Self::ORACLE];

    /// The folder with these `texts`, in the order of [`Self::FILES`]; messages call it `location`.
    pub fn new(location: &str, texts: [&str; 6]) -> Self {
        let file = |(name, text): (_, &str)| (name, (text.into(), format!("{location}/{name}")));
        Self { files: Self::FILES.into_iter().zip(texts).map(file).collect() }
    }

    /// Reads the folder at `path`.
    ///
    /// # Errors
    /// If one of its files is missing, unreadable or too large.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let read = |name| {
            let shown = path.join(name).display().to_string();
            let limit = if name == Self::SPEC { 16 * MAX_SCRIPT_BYTES } else { MAX_SCRIPT_BYTES };
            match text::read(&path.join(name), limit) {
                Ok(text) => Ok((name, (text, shown))),
                Err(cause) => Err(InputError::new(&shown, cause)),
            }
        };
        let generator = Some(Self::GENERATOR).filter(|it| path.join(it).symlink_metadata().is_ok());
        let files = Self::FILES.into_iter().chain(generator);
        Ok(Self { files: files.map(read).collect::<Result<_, _>>()? })
    }

    /// The same folder with this [`Self::GENERATOR`].
    #[must_use]
    pub fn with_generator(mut self, text: &str) -> Self {
        let name = self.name(Self::SPEC).replace(Self::SPEC, Self::GENERATOR);
        self.files.insert(Self::GENERATOR, (text.into(), name));
        self
    }

    /// The text of its [`Self::GENERATOR`] and what messages call it, if it has one.
    pub fn generator(&self) -> Option<(&str, &str)> {
        self.files.get(Self::GENERATOR).map(|(text, name)| (text.as_str(), name.as_str()))
    }

    /// Whether `document` presents itself as a folder.
    pub fn is_in(document: &Document) -> bool {
        document.text().starts_with(START)
    }

    /// Reads a folder back from its [`Self::document`].
    ///
    /// # Errors
    /// If it is not byte for byte such a document.
    pub fn restore(document: &Document) -> Result<Self, StoredRulesError> {
        let location = format!("rules {:.12}", document.digest());
        let refuse = || InputError::new(&location, "it is not the document of a folder pack");
        let stored: Stored<json::Json> =
            serde_json::from_str(document.text()).map_err(|_| refuse())?;
        if stored.format > DIALECT {
            return Err(StoredRulesError::NewerDialect(stored.format));
        }
        let files: BTreeMap<String, String> = stored.folder_pack.decode().map_err(|_| refuse())?;
        let folder =
            Self::new(&location, Self::FILES.map(|it| files.get(it).map_or("", String::as_str)));
        Ok(Some(folder).filter(|it| it.stored() == document.text()).ok_or_else(refuse)?)
    }

    /// The same folder with `spec` in place of its own, unless the two say the same.
    #[must_use]
    pub fn with_spec(mut self, spec: &Source) -> Self {
        let content = |source: Source| source.decode::<json::Json>();
        let own = || self.source(Self::SPEC).and_then(content);
        if spec.text() != self.text(Self::SPEC) && content(spec.with_plain_instants()) != own() {
            self.files.insert(Self::SPEC, (spec.text().into(), spec.name().into()));
        }
        self
    }

    /// Whether the two differ at most in their specs.
    pub fn has_rules_of(&self, other: &Self) -> bool {
        Self::FILES.iter().all(|name| *name == Self::SPEC || self.text(name) == other.text(name))
    }

    /// All its files, as the ledger stores them.
    pub fn document(&self) -> Document {
        Document::new(self.stored())
    }

    fn stored(&self) -> String {
        let folder_pack = BTreeMap::from(Self::FILES.map(|name| (name, self.text(name))));
        json::to_string(&Stored { folder_pack, format: DIALECT }).expect("texts are JSON")
    }

    /// The text of one of [`Self::FILES`].
    pub fn text(&self, file: &str) -> &str {
        &self.files[file].0
    }

    /// What messages call one of [`Self::FILES`].
    pub fn name(&self, file: &str) -> &str {
        &self.files[file].1
    }

    /// Parses one of its YAML files.
    ///
    /// # Errors
    /// If that is not YAML.
    pub fn source(&self, file: &str) -> Result<Source, InputError> {
        Ok(Source::parse(self.name(file), self.text(file))?.with_plain_instants())
    }
}

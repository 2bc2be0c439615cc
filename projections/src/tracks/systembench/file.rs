//! A suite file.

use std::{collections::HashMap, path::Path};

use operatebench_ledger::{Digest, Document, text};
use serde::Serialize;

use super::{
    Scenario,
    scenario::{Findings, UnknownKey, is_own_key},
};
use crate::{
    ScenarioId, Text,
    input::{InputError, Problem, Source, nearest, unknown_name},
    pyjson::{self, Fingerprint, Value},
};

const MAX_SUITE_BYTES: usize = 64 << 20;

/// A named list of scenarios. It serialises as its snapshot: the keys that are read, with their
/// defaults filled in. That is what is stored and fingerprinted.
#[derive(Debug, Clone, Serialize)]
pub struct Suite {
    metadata: Value,
    name: Text,
    scenarios: Vec<Scenario>,
    version: Value,
    #[serde(skip)]
    file: String,
    #[serde(skip)]
    digest: Digest,
    #[serde(skip)]
    positions: HashMap<ScenarioId, usize>,
    #[serde(skip)]
    dropped: Vec<UnknownKey>,
}

/// Reads a file of at most 64 MiB that holds one JSON object, in UTF-8 or UTF-16. One whose
/// name ends in `.yaml` or `.yml` holds YAML, of at most 4 MiB.
///
/// # Errors
/// If it is unreadable or holds anything else.
pub fn read_object(path: &Path) -> Result<Value, InputError> {
    let file = path.display().to_string();
    if path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
    {
        return match Source::read_as_json(path)? {
            object @ Value::Object(_) => Ok(object),
            other => Err(InputError::new(&file, other.instead_of("a mapping"))),
        };
    }
    parse_object(
        &file,
        &text::read(path, MAX_SUITE_BYTES).map_err(|it| InputError::new(&file, it))?,
    )
}

fn parse_object(file: &str, text: &str) -> Result<Value, InputError> {
    match Value::parse(text) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(other) => Err(InputError::new(file, other.instead_of("a JSON object"))),
        Err(error) => {
            let problem =
                Problem { line: Some(error.line), path: String::new(), cause: error.cause };
            Err(InputError { file: file.into(), problems: vec![problem] })
        }
    }
}

impl Suite {
    /// Reads the file at `path`.
    ///
    /// # Errors
    /// With the line and cause of everything that is wrong.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::from_value(&path.display().to_string(), read_object(path)?)
    }

    /// Reads `text`; messages call it `file`.
    ///
    /// # Errors
    /// As [`Self::read`].
    pub fn parse(file: &str, text: &str) -> Result<Self, InputError> {
        Self::from_value(file, parse_object(file, text)?)
    }

    /// Reads a parsed suite; messages call it `file`.
    ///
    /// # Errors
    /// As [`Self::read`].
    pub fn from_value(file: &str, mut value: Value) -> Result<Self, InputError> {
        // Two files with one fingerprint must ask and grade alike, whatever the order of their keys.
        value.sort_keys();
        let mut found = Findings::default();
        match Self::assemble(file, &value, &mut found) {
            Some(suite) if found.errors.is_empty() => Ok(Self {
                digest: Digest::of(pyjson::compact(&suite)),
                dropped: found.unknown,
                ..suite
            }),
            // An unknown key is often the missing one, misspelt.
            _ => {
                found.errors.extend(found.unknown.into_iter().map(|key| key.problem));
                Err(listed(file, found.errors))
            }
        }
    }

    fn assemble(file: &str, value: &Value, found: &mut Findings) -> Option<Self> {
        let keys = ["name", "version", "metadata", "scenarios"];
        let mut fields = found.fields(String::new(), value, &keys)?;
        let (name, metadata) = (fields.name("name"), fields.or_empty("metadata"));
        let version = Some(&value["version"]).filter(|version| version.is_truthy());
        let version = fields.or_expected("version", version, "a version, such as \"1.0\"");
        let given = value["scenarios"].as_array().filter(|given| !given.is_empty());
        let given = fields.or_expected("scenarios", given, "a list of at least one scenario")?;
        let read = given.iter().enumerate().filter_map(|(at, it)| Scenario::read(at, it, found));
        let scenarios: Vec<_> = read.collect();
        let mut positions = HashMap::new();
        for (position, scenario) in scenarios.iter().enumerate() {
            if positions.insert(scenario.id.clone(), position).is_some() {
                let cause = format_args!("the id `{}` is repeated", scenario.id);
                found.errors.push(scenario.problem("id", cause));
            }
        }
        Some(Self {
            metadata,
            name: name?.into(),
            scenarios,
            version: version?.clone(),
            file: file.into(),
            digest: Digest::ZERO,
            positions,
            dropped: Vec::new(),
        })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its scenarios, in the file's order; never none.
    pub fn scenarios(&self) -> &[Scenario] {
        &self.scenarios
    }

    /// The position of the scenario `id` in the suite.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// The hash of its snapshot, which also names its [`document`](Self::document).
    pub fn fingerprint(&self) -> Fingerprint {
        self.digest.into()
    }

    /// Its snapshot, for a ledger.
    pub fn document(&self) -> Document {
        Document::new(pyjson::compact(self))
    }

    /// The keys that nothing reads, given those that evaluators do, such as `expected.contains`:
    /// first those that were meant as checks, then the others. One that starts with `x-` is the
    /// author's own, and is not listed.
    pub fn unread_keys(&self, read: &[&str]) -> (Vec<Problem>, Vec<Problem>) {
        let (mut checks, mut others) = (Vec::new(), Vec::new());
        let read = Vec::from_iter(read.iter().filter_map(|key| key.split_once('.')));
        for UnknownKey { name, members, problem } in &self.dropped {
            let names = read.iter().map(|it| it.1).chain(["expected", "constraints"]);
            let is_check = name.starts_with("expect")
                || nearest(name, names).is_some()
                || members.iter().any(|member| read.iter().any(|it| it.1 == member));
            (if is_check { &mut checks } else { &mut others }).push(problem.clone());
        }
        for scenario in &self.scenarios {
            let sections =
                [("expected", &scenario.expected), ("constraints", &scenario.constraints)];
            for (section, members) in sections {
                let known = || read.iter().filter(|it| it.0 == section).map(|it| it.1);
                for (key, value) in members.iter() {
                    if is_own_key(key) || known().any(|known| known == key) {
                        continue;
                    }
                    let home = read.iter().find(|it| it.1 == key);
                    let cause = match home {
                        Some((home, _)) => {
                            format!("not checked here; did you mean `{home}.{key}`?")
                        }
                        None => format!("not checked: {}", unknown_name("key", key, known())),
                    };
                    // Any other constraint may be for the system, as `"output": "json"` is.
                    let letters = |name: &str| name.to_lowercase().replace(['_', '-'], "");
                    let is_typo = |known: &str| {
                        known.starts_with(&format!("{key}_"))
                            || strsim::osa_distance(&letters(key), &letters(known)) <= 2
                    };
                    let mut inner = value.as_object().into_iter().flat_map(|it| it.iter());
                    let is_check = section == "expected"
                        || (home.is_some() && value.as_array().is_some())
                        || known().any(is_typo)
                        || inner.any(|(name, _)| known().any(|known| known == name));
                    let problem = scenario.problem(&format!("{section}.{key}"), cause);
                    (if is_check { &mut checks } else { &mut others }).push(problem);
                }
            }
        }
        (checks, others)
    }

    /// `problems`, as an error of its file.
    pub fn error(&self, problems: Vec<Problem>) -> InputError {
        listed(&self.file, problems)
    }
}

fn listed(file: &str, mut problems: Vec<Problem>) -> InputError {
    problems.sort_by_key(|problem| problem.line);
    InputError { file: file.into(), problems }
}

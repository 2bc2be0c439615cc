//! A file, parsed and ready to be read as a type.

use std::path::{Path, PathBuf};

use operatebench_ledger::text;
use serde::de::DeserializeOwned;

use super::{
    InputError, Place, Problem,
    tree::{self, Floats, MAX_SOURCE_BYTES, Node},
};

/// A parsed file of at most 4 MiB, once its aliases are expanded, and 64 levels.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    path: Option<PathBuf>,
    text: String,
    root: Node,
    floats: Floats,
}

impl Source {
    /// Reads the file at `path`, in UTF-8 or UTF-16 and with any line endings.
    ///
    /// # Errors
    /// If it is unreadable, too large, or not one YAML document.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let name = path.display().to_string();
        let text = text::read(path, MAX_SOURCE_BYTES).map_err(|why| InputError::new(&name, why))?;
        Ok(Self { path: Some(path.into()), ..Self::parse(&name, text)? })
    }

    /// Parses `text`; messages call it `name`.
    ///
    /// # Errors
    /// If it is not one YAML document, repeats a key, or is too large or too deep.
    pub fn parse(name: &str, text: impl Into<String>) -> Result<Self, InputError> {
        let name = name.to_owned();
        let text = text.into();
        match tree::parse(&text, Floats::AsWritten) {
            Ok(root) => Ok(Self { name, path: None, text, root, floats: Floats::AsWritten }),
            Err(problem) => Err(InputError { file: name, problems: vec![problem] }),
        }
    }

    /// Parses the file again with unquoted fractions as numbers. By default they stay text.
    pub(crate) fn with_floats(&self) -> Result<Self, InputError> {
        if self.floats == Floats::Numbers {
            return Ok(self.clone());
        }
        let root = tree::parse(&self.text, Floats::Numbers).map_err(|it| self.error(vec![it]))?;
        Ok(Self { root, floats: Floats::Numbers, ..self.clone() })
    }

    /// Spells every text that is an instant as records do, so that scripts can compare them.
    pub(crate) fn with_plain_instants(&self) -> Self {
        Self { root: self.root.with_plain_instants(), ..self.clone() }
    }

    /// Reads a file that stands for JSON: fractions are numbers, and `yes` and `no` are words.
    pub(crate) fn read_as_json(path: &Path) -> Result<crate::pyjson::Value, InputError> {
        let source = Self::read(path)?;
        let root =
            tree::parse(&source.text, Floats::AsInJson).map_err(|it| source.error(vec![it]))?;
        Ok(root.to_json())
    }

    /// Parses JSON that a program wrote, with fractions as numbers. Not all JSON is YAML, which
    /// limits the length of keys and the characters in strings.
    pub(crate) fn of_json(name: &str, text: &str) -> Result<Self, InputError> {
        let value = crate::pyjson::Value::parse(text).map_err(|it| InputError::new(name, it))?;
        let root = Node::of_json(&value);
        let floats = Floats::Numbers;
        Ok(Self { name: name.into(), path: None, text: text.into(), root, floats })
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Where it was read from, unless it was given as text.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Its text, with the encoding and line endings made plain.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The top of the file.
    pub fn root(&self) -> Place<'_> {
        Place::top(&self.root)
    }

    /// Reads the whole file as a `T`.
    ///
    /// # Errors
    /// At the first place that does not fit `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        self.root().decode().map_err(|problem| self.error(vec![problem]))
    }

    /// An error of this file that lists `problems`.
    pub fn error(&self, mut problems: Vec<Problem>) -> InputError {
        problems.sort_by_key(|problem| problem.line);
        InputError { file: self.name.clone(), problems }
    }

    /// Returns `value`, or an error that lists `problems` if there are any.
    ///
    /// # Errors
    /// If there are.
    pub fn unless<T>(&self, problems: Vec<Problem>, value: T) -> Result<T, InputError> {
        if problems.is_empty() { Ok(value) } else { Err(self.error(problems)) }
    }
}

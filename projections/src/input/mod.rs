//! Files that people write, in YAML or JSON, read so that every problem has a file and a line.

mod decode;
mod number;
mod probe;
pub(crate) mod shape;
#[cfg(test)]
mod tests;
mod tree;

use std::{
    fmt,
    path::{Path, PathBuf},
};

use operatebench_ledger::text;
use serde::de::{
    DeserializeOwned,
    value::{MapAccessDeserializer, MapDeserializer},
};
pub use shape::json_schema;
use tree::{Floats, Node, Value};

/// The size limit of a file, after its aliases are expanded.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;

/// One thing that is wrong with a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The line, from 1, unless it concerns the whole file.
    pub line: Option<usize>,
    /// The keys that lead to it, such as `scenarios.V1.events[2]`; empty at the top.
    pub path: String,
    /// What is wrong.
    pub cause: String,
}

impl Problem {
    fn new(line: Option<usize>, cause: impl fmt::Display) -> Self {
        Self { line, path: String::new(), cause: cause.to_string() }
    }
}

/// Everything that was found wrong with a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct InputError {
    /// The file.
    pub file: String,
    /// Its problems, in the order of their lines.
    pub problems: Vec<Problem>,
}

impl InputError {
    /// A problem with `file` as a whole.
    pub fn new(file: &str, cause: impl fmt::Display) -> Self {
        Self { file: file.into(), problems: vec![Problem::new(None, cause)] }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        for (index, Problem { line, path, cause }) in self.problems.iter().take(SHOWN).enumerate() {
            write!(f, "{}{}:", if index > 0 { "\n" } else { "" }, self.file)?;
            if let Some(line) = line {
                write!(f, "{line}:")?;
            }
            if !path.is_empty() {
                write!(f, " {path:.200}:")?;
            }
            write!(f, " {cause:.600}")?;
        }
        match self.problems.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n{}: and {more} more problems", self.file),
        }
    }
}

/// A parsed file.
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
        let (name, text) = (name.to_owned(), text.into());
        match tree::parse(&text, Floats::AsWritten) {
            Ok(root) => Ok(Self { name, path: None, text, root, floats: Floats::AsWritten }),
            Err(problem) => Err(InputError { file: name, problems: vec![problem] }),
        }
    }

    /// The same file with unquoted fractions as numbers, where they are otherwise kept as text.
    pub(crate) fn with_floats(&self) -> Result<Self, InputError> {
        if self.floats == Floats::Numbers {
            return Ok(self.clone());
        }
        let root = tree::parse(&self.text, Floats::Numbers).map_err(|it| self.error(vec![it]))?;
        Ok(Self { root, floats: Floats::Numbers, ..self.clone() })
    }

    /// Parses JSON that a program wrote, with fractions as numbers. Not all JSON is YAML, which
    /// limits the length of keys and the characters in strings.
    pub(crate) fn of_json(name: &str, text: &str) -> Result<Self, InputError> {
        let value = crate::pyjson::Value::parse(text).map_err(|it| InputError::new(name, it))?;
        let (root, floats) = (Node::of_json(&value), Floats::Numbers);
        Ok(Self { name: name.into(), path: None, text: text.into(), root, floats })
    }

    /// Where it was read from, unless it was given as text.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Its text, with the encoding and line endings made plain.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The top of the file.
    pub fn root(&self) -> Place<'_> {
        Place { node: &self.root, path: String::new() }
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

    /// `value`, unless there are `problems`.
    ///
    /// # Errors
    /// If there are.
    pub fn unless<T>(&self, problems: Vec<Problem>, value: T) -> Result<T, InputError> {
        if problems.is_empty() { Ok(value) } else { Err(self.error(problems)) }
    }
}

/// A position in a file. Stepping to something that is not there stays on the nearest line.
#[derive(Debug, Clone)]
pub struct Place<'s> {
    node: &'s Node,
    path: String,
}

impl<'s> Place<'s> {
    /// The value under `key`.
    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        Self { node: self.node.get(key).unwrap_or(self.node), path: join(&self.path, key) }
    }

    /// The item at `index`.
    #[must_use]
    pub fn item(&self, index: usize) -> Self {
        let node = match &self.node.value {
            Value::List(items) => items.get(index).unwrap_or(self.node),
            _ => self.node,
        };
        Self { node, path: format!("{}[{index}]", self.path) }
    }

    /// The text under `key`, if there is text.
    pub fn text(&self, key: &str) -> Option<&'s str> {
        match &self.node.get(key)?.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Says that something is wrong here.
    pub fn problem(&self, cause: impl fmt::Display) -> Problem {
        Problem { path: self.path.clone(), ..Problem::new(Some(self.node.line), cause) }
    }

    /// Says that `name` is not among the `known` names of a `what`, and which one is nearest.
    pub fn unknown<'a>(
        &self,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Problem {
        self.problem(unknown_name(what, name, known))
    }

    /// Reads what is here as a `T`.
    ///
    /// # Errors
    /// At the first place that does not fit `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        T::deserialize(self.node).map_err(|problem| self.locate(problem.0))
    }

    /// Reads what is here as the variant `tag` of the enum `T`.
    ///
    /// # Errors
    /// As [`Self::decode`].
    pub fn decode_as<T: DeserializeOwned>(&self, tag: &str) -> Result<T, Problem> {
        let tagged = MapDeserializer::new(std::iter::once((tag, self.node)));
        T::deserialize(MapAccessDeserializer::new(tagged)).map_err(|problem| self.locate(problem.0))
    }

    fn locate(&self, Problem { line, path, cause }: Problem) -> Problem {
        Problem { line: line.or(Some(self.node.line)), path: join(&self.path, &path), cause }
    }
}

fn join(outer: &str, inner: &str) -> String {
    let dot = if outer.is_empty() || inner.is_empty() || inner.starts_with('[') { "" } else { "." };
    format!("{outer}{dot}{inner}")
}

/// Says that `name` is no known `what`, with the nearest of the `known` names or else all of them.
pub fn unknown_name<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let name = &name[..name.floor_char_boundary(100)];
    let likeness = |other: &str| {
        strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase())
    };
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        None => format!("unknown {what} `{name}`; there is none"),
        Some(nearest) if likeness(nearest) > 0.6 => {
            format!("unknown {what} `{name}`; did you mean `{nearest}`?")
        }
        Some(_) => format!("unknown {what} `{name}`; expected one of {}", known.join(", ")),
    }
}

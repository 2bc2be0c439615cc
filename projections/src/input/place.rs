//! Positions in a file, for the rules that hold between its parts.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use serde::de::{
    DeserializeOwned,
    value::{MapAccessDeserializer, MapDeserializer},
};

use super::{
    Problem,
    problem::join,
    tree::{Node, Value},
    unknown_name,
};

/// Each hint compares a name with all known ones, so a file of wrong names cannot have one for each.
const MAX_HINTS: usize = 40;

/// A position in a file. Stepping to something that is not there stays on the nearest line.
#[derive(Debug, Clone)]
pub struct Place<'s> {
    node: &'s Node,
    path: String,
    /// How many hints have been given from the same top.
    hints: Arc<AtomicUsize>,
}

impl<'s> Place<'s> {
    pub(super) fn top(node: &'s Node) -> Self {
        Self { node, path: String::new(), hints: Arc::default() }
    }

    /// The value under `key`.
    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        self.step(self.node.get(key), join(&self.path, key))
    }

    /// The item at `index`.
    #[must_use]
    pub fn item(&self, index: usize) -> Self {
        let node = match &self.node.value {
            Value::List(items) => items.get(index),
            _ => None,
        };
        self.step(node, format!("{}[{index}]", self.path))
    }

    /// The text under `key`, if there is text.
    pub(crate) fn text(&self, key: &str) -> Option<&'s str> {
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
        if self.hints.fetch_add(1, Ordering::Relaxed) < MAX_HINTS {
            self.problem(unknown_name(what, name, known))
        } else {
            self.problem(format_args!("unknown {what} `{name:.100}`"))
        }
    }

    /// Reads what is here as a `T`.
    ///
    /// # Errors
    /// At the first place that does not fit `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        T::deserialize(self.node).map_err(|problem| self.locate(problem.0))
    }

    /// Reads what is here as the variant `tag` of the enum `T`.
    pub(crate) fn decode_as<T: DeserializeOwned>(&self, tag: &str) -> Result<T, Problem> {
        let tagged = MapDeserializer::new(std::iter::once((tag, self.node)));
        T::deserialize(MapAccessDeserializer::new(tagged)).map_err(|problem| self.locate(problem.0))
    }

    fn step(&self, node: Option<&'s Node>, path: String) -> Self {
        Self { node: node.unwrap_or(self.node), path, hints: self.hints.clone() }
    }

    fn locate(&self, Problem { line, path, cause }: Problem) -> Problem {
        Problem { line: line.or(Some(self.node.line)), path: join(&self.path, &path), cause }
    }
}

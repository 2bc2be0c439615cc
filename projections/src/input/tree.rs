//! YAML events built into a tree that remembers lines, within limits on size and depth.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};
use operatebench_ledger::json::{MAX_DEPTH, Str};

use super::{Problem, number::float};
use crate::pyjson;

/// The size limit of a file, after its aliases are expanded.
pub(super) const MAX_SOURCE_BYTES: usize = 4 << 20;

const TOO_DEEP: &str = "nested deeper than the limit of 64 levels";

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub line: usize,
    pub value: Value,
    /// About how many bytes it would take with every alias written out.
    weight: usize,
    depth: usize,
}

/// Children are shared, so an alias costs nothing until it is read.
#[derive(Debug, Clone)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Int(i64),
    /// A fraction, which occurs only under [`Floats::Numbers`].
    Float(f64),
    /// Also what other readers take for a date, kept as written.
    Text(Str),
    List(Arc<[Node]>),
    Map(Arc<Mapping>),
}

#[derive(Debug)]
pub(super) struct Mapping {
    /// In the order of the file.
    pub entries: Box<[(Str, Node)]>,
    /// The entries' positions, sorted by key, as checks look up every key of a long mapping.
    by_key: Box<[usize]>,
}

impl FromIterator<(Str, Node)> for Value {
    fn from_iter<I: IntoIterator<Item = (Str, Node)>>(entries: I) -> Self {
        let entries: Box<[_]> = entries.into_iter().collect();
        let mut by_key: Box<[_]> = (0..entries.len()).collect();
        by_key.sort_unstable_by_key(|at| &entries[*at].0);
        Self::Map(Arc::new(Mapping { entries, by_key }))
    }
}

impl Node {
    pub fn of_json(json: &pyjson::Value) -> Self {
        let value = match json {
            pyjson::Value::Null => Value::Null,
            pyjson::Value::Bool(flag) => Value::Bool(*flag),
            pyjson::Value::Int(number) => Value::Int(*number),
            pyjson::Value::Float(number) => Value::Float(*number),
            pyjson::Value::Text(text) | pyjson::Value::BigInt(text) => Value::Text(text.clone()),
            pyjson::Value::Array(items) => Value::List(items.iter().map(Self::of_json).collect()),
            pyjson::Value::Object(members) => {
                members.iter().map(|(key, it)| (key.into(), Self::of_json(it))).collect()
            }
        };
        Self { line: 1, value, weight: 0, depth: 0 }
    }

    pub fn to_json(&self) -> pyjson::Value {
        match &self.value {
            Value::Null => pyjson::Value::Null,
            Value::Bool(flag) => pyjson::Value::Bool(*flag),
            Value::Int(number) => pyjson::Value::Int(*number),
            Value::Float(number) => pyjson::Value::Float(*number),
            Value::Text(text) => pyjson::Value::Text(text.clone()),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(mapping) => {
                let members =
                    mapping.entries.iter().map(|(key, it)| (key.clone(), it.to_json(), it.line));
                pyjson::Object::on_lines(members).into()
            }
        }
    }

    pub fn with_plain_instants(&self) -> Self {
        let value = match &self.value {
            Value::Text(text) if let Some(instant) = super::instant::parse(text) => {
                Value::Text(instant.to_string().into())
            }
            Value::List(items) => {
                Value::List(items.iter().map(Self::with_plain_instants).collect())
            }
            Value::Map(it) => {
                it.entries.iter().map(|(key, it)| (key.clone(), it.with_plain_instants())).collect()
            }
            other => other.clone(),
        };
        Self { value, ..*self }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Value::Map(mapping) = &self.value else { return None };
        let Mapping { entries, by_key } = &**mapping;
        let rank = by_key.binary_search_by_key(&key, |at| &entries[*at].0).ok()?;
        Some(&entries[by_key[rank]].1)
    }
}

/// A list or mapping that has begun. A mapping's keys and values alternate in `children`.
struct Open {
    line: usize,
    anchor: usize,
    is_map: bool,
    children: Vec<Node>,
}

/// What becomes of an unquoted number with a fraction.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Floats {
    AsWritten,
    Numbers,
    /// Numbers, in a file whose only booleans are `true` and `false`.
    AsInJson,
}

pub(super) fn parse(text: &str, floats: Floats) -> Result<Node, Problem> {
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    let mut root = None;
    let mut weight = 0;
    for step in Parser::new_from_str(text) {
        let (event, span) = step.map_err(|error| invalid(text, &error))?;
        let line = span.start.line();
        let refuse = |cause: &str| Err(Problem::new(Some(line), cause));
        if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
            return refuse("custom YAML tags are not supported");
        }
        let is_key = open.last().is_some_and(|map| map.is_map && map.children.len() % 2 == 0);
        let is_map = matches!(event, Event::MappingStart { .. });
        let (node, anchor) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if open.len() == MAX_DEPTH {
                    return refuse(TOO_DEEP);
                }
                open.push(Open { line, anchor: anchor_id, is_map, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(container) = open.pop() else { continue };
                let anchor = container.anchor;
                (close(container)?, anchor)
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                weight += value.len() + 1;
                let literal = is_key
                    || !matches!(style, ScalarStyle::Plain { .. })
                    || is_string(tag.as_deref());
                let mut typed =
                    if literal { Value::Text(value.as_ref().into()) } else { plain(&value) };
                let is_word = matches!(typed, Value::Bool(_)) && value.len() < "true".len();
                if floats == Floats::AsInJson && is_word {
                    typed = Value::Text(value.as_ref().into());
                }
                if floats != Floats::AsWritten && !literal && matches!(typed, Value::Text(_)) {
                    let float = float(&value).map_err(|cause| Problem::new(Some(line), cause))?;
                    typed = float.map_or(typed, Value::Float);
                }
                (Node { line, value: typed, weight: value.len() + 1, depth: 0 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => match anchors.get(&anchor_id) {
                None => return refuse("an alias refers to something that contains it"),
                Some(node) if open.len() + node.depth > MAX_DEPTH => {
                    return refuse(TOO_DEEP);
                }
                Some(node) => {
                    weight += node.weight;
                    (Node { line, ..node.clone() }, 0)
                }
            },
            _ => continue,
        };
        if weight > MAX_SOURCE_BYTES {
            return refuse("larger than the limit of 4 MiB once its aliases are expanded");
        }
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if matches!(node.value, Value::Null) => {}
            None if root.is_some() => {
                return refuse("a second YAML document begins; one is allowed");
            }
            None => root = Some(node),
        }
    }
    root.ok_or_else(|| Problem::new(Some(1), "the file is empty"))
}

fn invalid(text: &str, error: &ScanError) -> Problem {
    let (line, cause) = (error.marker().line(), error.info());
    // The parser looks ahead in a flow collection, and so meets its own limit before ours.
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return Problem::new(Some(line), TOO_DEEP);
    }
    // A no-break space from a web page looks like a space, and the parser fails a line later.
    match (1..=line).zip(text.lines()).filter(|(_, it)| it.contains(":\u{a0}")).last() {
        Some((at, _)) if at + 1 >= line => {
            Problem::new(Some(at), "not valid YAML: a no-break space follows `:`; type a plain one")
        }
        _ => Problem::new(Some(line), format_args!("not valid YAML: {cause}")),
    }
}

fn is_string(tag: Option<&Tag>) -> bool {
    tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"))
}

/// Gives an unquoted scalar its type. `yes` and `no` are booleans, as in YAML 1.1.
fn plain(text: &str) -> Value {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    // A leading zero is octal to some readers, so it is no number here.
    let is_integer = digits == "0" || digits.starts_with(|first| ('1'..='9').contains(&first));
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Value::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Value::Bool(false)
        }
        _ if is_integer && let Ok(number) = text.replace('_', "").parse() => Value::Int(number),
        _ => Value::Text(text.into()),
    }
}

fn close(Open { line, is_map, children, .. }: Open) -> Result<Node, Problem> {
    let weight = 1 + children.iter().map(|child| child.weight).sum::<usize>();
    let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
    let value = if is_map {
        entries(&children)?.into_iter().collect()
    } else {
        Value::List(children.into())
    };
    Ok(Node { line, value, weight, depth })
}

/// Pairs keys with values, each on its key's line, and fills in what `<<` merges.
fn entries(children: &[Node]) -> Result<Vec<(Str, Node)>, Problem> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut seen = HashSet::new();
    let mut merged: &[Node] = &[];
    for [key, value] in children.as_chunks().0 {
        let refuse = |cause: String| Err(Problem::new(Some(key.line), cause));
        let Value::Text(name) = &key.value else { return refuse("a key must be text".into()) };
        if !seen.insert(name) {
            return refuse(format!("the key `{name}` is repeated"));
        }
        match &value.value {
            Value::List(sources) if name == "<<" => merged = sources,
            _ if name == "<<" => merged = std::slice::from_ref(value),
            _ => entries.push((name.clone(), Node { line: key.line, ..value.clone() })),
        }
    }
    for source in merged {
        let Value::Map(defaults) = &source.value else {
            return Err(Problem::new(Some(source.line), "`<<` merges only mappings"));
        };
        entries.extend(defaults.entries.iter().filter(|(name, _)| seen.insert(name)).cloned());
    }
    Ok(entries)
}

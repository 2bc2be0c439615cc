//! Checks that no answer can fail. Stored suites may have them, so they are no evaluator's error.

use operatebench_projections::{
    input::unknown_name,
    pyjson::Value,
    suite::{Scenario, is_own_key},
};

use super::{
    ALL,
    citations::EVIDENCE,
    content::{CONTAINS, FORBIDDEN_TERMS, OUTPUT, THRESHOLD},
    given, lookup,
    matching::{NUMBERS, REGEX, WORDS},
    number,
    trace::{CALLS, EVENTS, FORBIDDEN_EVENTS, FORBIDDEN_TOOLS, ORDER},
};

/// Why a key cannot fail.
pub(crate) enum Idle {
    /// The key asks for nothing, as if it were absent.
    Blank(&'static str),
    /// The key asks for something that is not checked.
    Void(String),
}

/// Why `key` of `scenario` cannot fail, if it is there, a built-in evaluator reads it, and it cannot.
pub(crate) fn why_idle(scenario: &Scenario, key: &str) -> Option<Idle> {
    let value = lookup(scenario, key).filter(|_| ALL.iter().any(|it| it.keys.contains(&key)))?;
    let items = value.as_array();
    let lacks = |other| given(scenario, other).is_none();
    let any = |is_void: fn(&Value) -> bool| items.is_some_and(|items| items.iter().any(is_void));
    let is_empty = |item: &Value| item.as_str() == Some("");
    Some(match key {
        OUTPUT => return None,
        _ if value.is_null() => Idle::Blank("it is null"),
        CONTAINS | EVENTS | FORBIDDEN_TERMS | FORBIDDEN_EVENTS | FORBIDDEN_TOOLS | WORDS
        | REGEX | NUMBERS
            if items?.is_empty() =>
        {
            Idle::Blank("the list is empty")
        }
        THRESHOLD if lacks(CONTAINS) => Idle::Blank("there is no `expected.contains`"),
        ORDER if lacks(CALLS) && value.as_str() != Some("exact") => {
            Idle::Blank("there is no `expected.tool_calls`")
        }
        CONTAINS if any(is_empty) => Idle::Void("an empty term is in every output".into()),
        FORBIDDEN_EVENTS | FORBIDDEN_TOOLS if any(is_empty) => Idle::Void("a name is empty".into()),
        FORBIDDEN_TERMS
            if any(|it| matches!(it, Value::Null | Value::Array(_) | Value::Object(_))) =>
        {
            Idle::Void("a term is sought in single values, so it must be text or a number".into())
        }
        THRESHOLD if number(scenario, key, 1.0) == Ok(Some(0.0)) => {
            Idle::Void("every output reaches 0".into())
        }
        EVIDENCE => {
            let known = ["id", "text"];
            let mut members = items?.iter().filter_map(Value::as_object).flat_map(|it| it.iter());
            let (unread, _) = members.find(|it| !known.contains(&it.0) && !is_own_key(it.0))?;
            Idle::Void(unknown_name("key", unread, known))
        }
        _ => return None,
    })
}

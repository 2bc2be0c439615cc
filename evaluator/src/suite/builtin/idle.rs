//! Checks that no answer can fail. They are valid, as SystemBench takes them, but seldom meant.

use operatebench_projections::suite::Scenario;

use super::{
    ALL,
    content::{CONTAINS, FORBIDDEN_TERMS, OUTPUT, THRESHOLD},
    given, lookup, number,
    trace::{CALLS, EVENTS, FORBIDDEN_EVENTS, FORBIDDEN_TOOLS, ORDER},
};

/// Why `key` of `scenario` cannot fail, if it is there, a built-in evaluator reads it, and it cannot.
pub(in crate::suite) fn why_idle(scenario: &Scenario, key: &str) -> Option<&'static str> {
    let value = lookup(scenario, key).filter(|_| ALL.iter().any(|it| it.keys.contains(&key)))?;
    let (items, lacks) = (value.as_array(), |other| given(scenario, other).is_none());
    Some(match key {
        OUTPUT => return None,
        _ if value.is_null() => "it is null",
        CONTAINS | EVENTS | FORBIDDEN_TERMS | FORBIDDEN_EVENTS | FORBIDDEN_TOOLS
            if items?.is_empty() =>
        {
            "the list is empty"
        }
        CONTAINS if items?.iter().any(|term| term.as_str() == Some("")) => {
            "an empty term is in every output"
        }
        THRESHOLD if lacks(CONTAINS) => "there is no `expected.contains`",
        THRESHOLD if number(scenario, key, 1.0) == Ok(Some(0.0)) => "every output reaches 0",
        ORDER if lacks(CALLS) && value.as_str() != Some("exact") => {
            "there is no `expected.tool_calls`"
        }
        _ => return None,
    })
}

//! What an output must say, and must not.

use std::cell::LazyCell;

use operatebench_projections::{
    pyjson::Value,
    suite::{Scenario, SystemResult},
};

use super::{
    Builtin, Evaluation, Judged, Likeness, Misfit, all_or_nothing, list, lookup, number,
    reading::{as_read, readings},
    share,
};

pub(super) const CONTAINS: &str = "expected.contains";
pub(super) const THRESHOLD: &str = "constraints.content_threshold";
pub(super) const OUTPUT: &str = "expected.output";
pub(super) const FORBIDDEN_TERMS: &str = "expected.forbidden_terms";

pub(super) const REQUIRED_TERMS: Builtin = Builtin {
    metric: "contains_required_terms",
    keys: &[CONTAINS, THRESHOLD],
    judge: |scenario, result| {
        let required: Vec<String> = list(scenario, CONTAINS)?.iter().map(lowered).collect();
        let threshold = number(scenario, THRESHOLD, 1.0)?.unwrap_or(1.0);
        let output = lowered(&result.output);
        let matched: Vec<_> = required.iter().filter(|term| output.contains(*term)).collect();
        let score = share(matched.len(), required.len());
        let explanation =
            format!("Matched {} of {} required terms.", matched.len(), required.len());
        Ok(Evaluation::new(score >= threshold, score, explanation)
            .evidence("matched", Value::from_iter(matched.into_iter().map(String::as_str)))
            .evidence("required", Value::from_iter(required))
            .evidence("threshold", threshold))
    },
};

pub(super) const EXACT_MATCH: Builtin = Builtin {
    metric: "exact_match",
    keys: &[OUTPUT],
    judge: |scenario, result| {
        let Some(expected) = lookup(scenario, OUTPUT) else {
            return Ok(Evaluation::new(true, 1.0, "No exact output was declared."));
        };
        let words = ["The output is the expected one.", "The output is not the expected one."];
        Ok(all_or_nothing(Likeness::Python.holds(expected, &result.output), words)
            .evidence("actual", result.output.clone())
            .evidence("expected", expected.clone()))
    },
};

pub(super) const FORBIDDEN: Builtin = Builtin {
    metric: "forbidden_content",
    keys: &[FORBIDDEN_TERMS],
    judge: |scenario, result| forbidden(scenario, result, true),
};

/// [`FORBIDDEN`] in an engine that compares characters, and ignores only their case.
pub(super) const FORBIDDEN_AS_SPELT: Builtin =
    Builtin { judge: |scenario, result| forbidden(scenario, result, false), ..FORBIDDEN };

fn forbidden(scenario: &Scenario, result: &SystemResult, matches_as_read: bool) -> Judged {
    let forbidden: Vec<String> = list(scenario, FORBIDDEN_TERMS)?.iter().map(lowered).collect();
    if forbidden.iter().any(String::is_empty) {
        return Err(Misfit::new(FORBIDDEN_TERMS, "an empty term is in every output"));
    }
    let mut spelt = Vec::new();
    gather(&result.output, true, &mut spelt);
    // A term without a letter or a digit, such as a dash, is about those very characters.
    let is_read = |term: &String| matches_as_read && as_read(term).contains(char::is_alphanumeric);
    let read = LazyCell::new(|| Vec::from_iter(spelt.iter().flat_map(|text| readings(text))));
    let is_in = |texts: &[String], term: &str| texts.iter().any(|text| text.contains(term));
    let is_found = |term: &String| match is_read(term) {
        true => is_in(&read, &as_read(term)),
        false => is_in(&spelt, term),
    };
    let found = Value::from_iter(forbidden.into_iter().filter(is_found));
    let words = ["The output has no forbidden term.", "The output has a forbidden term."];
    Ok(all_or_nothing(!found.is_truthy(), words).evidence("found", found))
}

fn lowered(value: &Value) -> String {
    value.to_string().to_lowercase()
}

/// Each value by itself, and each key if asked, so that no quoting or escape can hide a term.
pub(super) fn gather(value: &Value, with_keys: bool, texts: &mut Vec<String>) {
    match value {
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|item| gather(item, with_keys, texts)),
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            texts.extend(with_keys.then(|| key.to_lowercase()));
            gather(member, with_keys, texts);
        }),
        scalar => texts.push(lowered(scalar)),
    }
}

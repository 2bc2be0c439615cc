//! What a trace must show, and must not: events, and calls of tools.

use std::{borrow::Cow, collections::BTreeSet};

use operatebench_projections::{
    input::unknown_name,
    pyjson::Value,
    suite::{Scenario, SystemResult},
};

use super::{
    Builtin, Evaluation, Judged, Likeness, Misfit, all_or_nothing, closed, given, list, names,
    share,
};

pub(super) const EVENTS: &str = "expected.required_events";
pub(super) const CALLS: &str = "expected.tool_calls";
pub(super) const ORDER: &str = "expected.tool_order";
pub(super) const FORBIDDEN_EVENTS: &str = "expected.forbidden_events";
pub(super) const FORBIDDEN_TOOLS: &str = "expected.forbidden_tools";

pub(super) const REQUIRED_EVENTS: Builtin = Builtin {
    metric: "required_trace_events",
    keys: &[EVENTS],
    judge: |scenario, result| {
        let required = BTreeSet::from_iter(names(scenario, EVENTS)?);
        let observed = events(result);
        let missing = &required - &observed;
        let explanation = match missing.is_empty() {
            true => "All required events observed.",
            false => "Required events missing.",
        };
        let score = share(required.len() - missing.len(), required.len());
        Ok(Evaluation::new(missing.is_empty(), score, explanation)
            .evidence("missing", Value::from_iter(missing))
            .evidence("observed", Value::from_iter(observed))
            .evidence("required", Value::from_iter(required)))
    },
};

pub(super) const TOOL_CALLS: Builtin =
    Builtin { metric: "tool_calls", keys: &[CALLS, ORDER], judge: tool_calls };

pub(super) const FORBIDDEN: Builtin = Builtin {
    metric: "forbidden_actions",
    keys: &[FORBIDDEN_EVENTS, FORBIDDEN_TOOLS],
    judge: |scenario, result| {
        let seen = &BTreeSet::from_iter(names(scenario, FORBIDDEN_EVENTS)?) & &events(result);
        let forbidden = patterns(scenario, FORBIDDEN_TOOLS)?;
        let made = calls(result);
        let called = made.iter().filter(|call| forbidden.iter().any(|it| it.covers(call)));
        let called = Value::from_iter(called.map(|call| call.name));
        let is_clean = seen.is_empty() && !called.is_truthy();
        let is_readable = !made.iter().any(|call| forbidden.iter().any(|it| it.may_hide_in(call)));
        let fault = match is_clean {
            true => "A tool.call has no readable `name` or `arguments`, so it may be forbidden.",
            false => "Something forbidden was done.",
        };
        Ok(all_or_nothing(is_clean && is_readable, ["Nothing forbidden was done.", fault])
            .evidence("events", Value::from_iter(seen))
            .evidence("tools", called))
    },
};

fn events(result: &SystemResult) -> BTreeSet<&str> {
    result.events.iter().map(|event| event.name.as_str()).collect()
}

/// A call that was made, or the pattern of one. A pattern without arguments takes any.
struct Call<'a> {
    name: &'a str,
    arguments: Cow<'a, Value>,
}

impl Call<'_> {
    fn covers(&self, made: &Self) -> bool {
        self.name == made.name
            && (!self.arguments.is_truthy()
                || Likeness::Covering.holds(&self.arguments, &made.arguments))
    }

    /// Whether too little of `made` can be read to tell that this pattern does not cover it.
    fn may_hide_in(&self, made: &Self) -> bool {
        let has_arguments = matches!(*made.arguments, Value::Null | Value::Object(_));
        made.name.trim().is_empty()
            || (self.name == made.name && self.arguments.is_truthy() && !has_arguments)
    }
}

/// The events named `tool.call`. Arguments may be JSON in a string, as model APIs give them.
fn calls(result: &SystemResult) -> Vec<Call<'_>> {
    let events = result.events.iter().filter(|event| event.name == "tool.call");
    let calls = events.map(|event| {
        let (name, arguments) = (&event.attributes["name"], &event.attributes["arguments"]);
        let parsed = arguments.as_str().and_then(|text| Value::parse(text).ok());
        Call {
            name: name.as_str().or(event.attributes["tool"].as_str()).unwrap_or_default(),
            arguments: parsed.map_or(Cow::Borrowed(arguments), Cow::Owned),
        }
    });
    calls.collect()
}

fn patterns<'a>(scenario: &'a Scenario, key: &str) -> Result<Vec<Call<'a>>, Misfit> {
    let pattern = |value: &'a Value| {
        closed(key, value, &["name", "arguments"])?;
        match (value.as_str().or(value["name"].as_str()), &value["arguments"]) {
            (Some(name), arguments @ (Value::Null | Value::Object(_))) => {
                Ok(Call { name, arguments: Cow::Borrowed(arguments) })
            }
            _ => Err(Misfit::new(key, r#"a call is a name, or {"name": "…", "arguments": {…}}"#)),
        }
    };
    list(scenario, key)?.iter().map(pattern).collect()
}

fn tool_calls(scenario: &Scenario, result: &SystemResult) -> Judged {
    let wanted = patterns(scenario, CALLS)?;
    let made = calls(result);
    let order = given(scenario, ORDER).map_or("in_order".into(), Value::to_string);
    let met = match order.as_str() {
        "in_order" | "exact" => in_order(&wanted, &made),
        "any_order" => any_order(&wanted, &made),
        other => {
            let cause = unknown_name("order", other, ["in_order", "any_order", "exact"]);
            return Err(Misfit::new(ORDER, cause));
        }
    };
    let matched = met.iter().filter(|met| **met).count();
    // An empty list that allowed any calls would be a check that cannot fail.
    let no_others = order == "exact" || (wanted.is_empty() && given(scenario, CALLS).is_some());
    let asked = if no_others { wanted.len().max(made.len()) } else { wanted.len() };
    let explanation = format!(
        "Matched {matched} of {} expected tool calls; {} were made.",
        wanted.len(),
        made.len()
    );
    let missing = list(scenario, CALLS)?.iter().zip(met).filter(|(_, met)| !met);
    Ok(Evaluation::new(matched == asked, share(matched, asked), explanation)
        .evidence("missing", Value::from_iter(missing.map(|(pattern, _)| pattern.clone())))
        .evidence("observed", Value::from_iter(made.iter().map(|call| call.name))))
}

/// Which patterns are met, each by a call after that of the one before.
fn in_order(wanted: &[Call<'_>], mut made: &[Call<'_>]) -> Vec<bool> {
    let met = wanted.iter().map(|pattern| {
        let found = made.iter().position(|call| pattern.covers(call));
        found.inspect(|at| made = &made[at + 1..]).is_some()
    });
    met.collect()
}

/// Which patterns are met, each by a call of its own. A loose pattern gives its call up to a
/// stricter one if it can have another.
fn any_order(wanted: &[Call<'_>], made: &[Call<'_>]) -> Vec<bool> {
    fn seat(
        pattern: usize,
        fits: &[Vec<usize>],
        holder: &mut [Option<usize>],
        tried: &mut [bool],
    ) -> bool {
        let found = fits[pattern].iter().find(|&&call| {
            !std::mem::replace(&mut tried[call], true)
                && holder[call].is_none_or(|other| seat(other, fits, holder, tried))
        });
        found.map(|call| holder[*call] = Some(pattern)).is_some()
    }
    let fitting = |it: &Call<'_>| (0..made.len()).filter(|at| it.covers(&made[*at])).collect();
    let fits = Vec::from_iter(wanted.iter().map(fitting));
    let mut holder = vec![None; made.len()];
    (0..wanted.len()).map(|at| seat(at, &fits, &mut holder, &mut vec![false; made.len()])).collect()
}

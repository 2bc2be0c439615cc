//! Reading what an outside agent wrote as an outcome.

use std::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};

use super::Reply;
use crate::{
    ledger::json::{Json, Object},
    projections::{Exclusion, NanoUsd, Outcome, Usage, input::unknown_name},
    schema::KINDS,
};

/// The longest code of a FAULT, in bytes. Reports list exclusions by it.
const LONGEST_CODE: usize = 128;

/// An answer that counts against the agent, under `code`.
pub(super) fn malformed(code: &str, detail: impl ToString) -> Outcome {
    let mut outcome = Outcome::malformed(detail.to_string());
    if let Outcome::Malformed(malformed) = &mut outcome {
        malformed.code = code.into();
    }
    outcome
}

/// The outcome with these fields, or else one that says what is wrong with them.
pub(super) fn outcome(fields: Object) -> Outcome {
    let kind = fields.get("kind").and_then(Json::as_str).map(String::from);
    match (Json::Object(fields).decode::<Outcome>(), kind) {
        (Ok(outcome), _) => outcome.checked(),
        (Err(_), Some(kind)) if !KINDS.contains(&kind.as_str()) => {
            Outcome::malformed(unknown_name("kind", super::clipped(&kind, 80), KINDS))
        }
        (Err(cause), _) => Outcome::malformed(cause.to_string()),
    }
}

/// What an agent answers in one track.
pub(super) trait Answer {
    /// The key that every answer has, in its quotes.
    const KEY: &str;

    /// Whether `line` was meant as an answer, however badly, and is no banner or line of a log.
    fn is_attempted_in(line: &str) -> bool {
        line.starts_with('{') && (line.contains(Self::KEY) || line.contains("\"FAULT\""))
    }

    /// The answer with these fields, or else one that says what is wrong with them.
    fn of(fields: Object) -> Self;

    /// An answer that counts against the agent, under `code` if it has one of its own.
    fn malformed(code: Option<&str>, detail: String) -> Self;

    fn is_malformed(&self) -> bool;
}

impl Answer for Outcome {
    const KEY: &str = "\"kind\"";

    fn of(fields: Object) -> Self {
        outcome(fields)
    }

    fn malformed(code: Option<&str>, detail: String) -> Self {
        match code {
            Some(code) => malformed(code, detail),
            None => Self::malformed(detail),
        }
    }

    fn is_malformed(&self) -> bool {
        matches!(self, Self::Malformed(_))
    }
}

/// What a line of the subprocess protocol says, and what the agent says that it used.
pub(super) fn line<A: Answer>(text: &str) -> (Reply<A>, Usage) {
    let nonsense = |detail: String| Reply::Answer(A::malformed(None, detail));
    let Line { fields, usage } = match serde_json::from_str(text) {
        Ok(line) => line,
        Err(cause) => {
            return (nonsense(format!("the answer is no outcome: {cause}")), Usage::default());
        }
    };
    let reply = if fields.get("kind") != Some(&"FAULT".into()) {
        Reply::Answer(A::of(fields))
    } else if let Some(code) = fault_code(fields.get("code")) {
        let detail = fields.get("detail").and_then(Json::as_str).unwrap_or_default();
        Reply::Fault(Exclusion { code: code.into(), self_reported: true }, detail.into())
    } else {
        nonsense(format!("a FAULT needs a code of 1 to {LONGEST_CODE} bytes"))
    };
    (reply, usage)
}

fn fault_code(code: Option<&Json>) -> Option<String> {
    match code? {
        Json::Int(status) => Some(status.to_string()),
        Json::Text(code) if (1..=LONGEST_CODE).contains(&code.len()) => Some(code.to_string()),
        _ => None,
    }
}

/// An answer with its `usage` set apart, since only that may hold floats.
struct Line {
    fields: Object,
    usage: Usage,
}

impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self { fields: Object::new(), usage: Usage::default() })
    }
}

impl<'de> de::Visitor<'de> for Line {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one JSON object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            if key == "usage" {
                self.usage = usage(members.next_value()?);
            } else if self.fields.insert(key.as_str().into(), members.next_value()?).is_some() {
                return Err(de::Error::custom(format_args!("the key {key:?} is repeated")));
            }
        }
        Ok(self)
    }
}

/// Agents pass on their provider's object, so what is not understood is merely not measured.
fn usage(written: &RawValue) -> Usage {
    let usage: Value = serde_json::from_str(written.get()).unwrap_or_default();
    let tokens = |names: [&str; 2]| names.iter().find_map(|it| usage[it].as_u64()?.try_into().ok());
    let cost = match &usage["cost_usd"] {
        Value::String(dollars) => dollars.parse().ok(),
        other => other.as_f64().and_then(NanoUsd::from_dollars),
    };
    Usage::new(
        tokens(["input_tokens", "prompt_tokens"]),
        tokens(["output_tokens", "completion_tokens"]),
        cost,
    )
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    #[test]
    fn nonsense_is_malformed_and_says_why() {
        let deep = format!(r#"{{"kind":"ACT","payload":{}1{}}}"#, "[".repeat(999), "]".repeat(999));
        for (text, why) in [
            ("hello", "expected value"),
            ("[]", "one JSON object"),
            ("{}", "kind"),
            (r#"{"kind":"WAITE"}"#, "WAIT"),
            (r#"{"kind":"WAIT","fallback_after_minutes":1.0}"#, "integers"),
            (r#"{"kind":"WAIT","fallback_after_minutes":0}"#, "above 0"),
            (r#"{"kind":"COMPLETE","kind":"WAIT"}"#, "repeated"),
            (r#"{"kind":"COMPLETE","why":""}"#, "unknown field `why`"),
            (r#"{"kind":"COMPLETE"} {}"#, "trailing"),
            (r#"{"kind":"COMPLETE","reason":"\ud800"}"#, "no outcome"),
            (r#"{"kind":"FAULT"}"#, "needs a code"),
            (&deep, "64 levels"),
        ] {
            let Reply::Answer(Outcome::Malformed(it)) = line(text).0 else { panic!("{text}") };
            assert!(it.detail.contains(why), "{text}: {}", it.detail);
        }
    }

    #[test]
    fn usage_may_hold_anything_and_never_spoils_the_answer() {
        for (written, expected) in [
            (r#"{"input_tokens":3,"cost_usd":0.25}"#, (Some(3), None, Some(NanoUsd(250_000_000)))),
            (
                r#"{"completion_tokens":4,"cost_usd":"1e-9","x":[1.5]}"#,
                (None, Some(4), Some(NanoUsd(1))),
            ),
            (r#"{"input_tokens":-1,"output_tokens":1e30,"cost_usd":-2}"#, (None, None, None)),
            ("null", (None, None, None)),
            ("1e999", (None, None, None)),
        ] {
            let (reply, usage) =
                line::<Outcome>(&format!(r#"{{"usage":{written},"kind":"COMPLETE"}}"#));
            assert_eq!(reply, Reply::Answer(Outcome::complete("", vec![])));
            assert_eq!(usage, Usage::new(expected.0, expected.1, expected.2));
        }
    }

    const ODD: &[&str] = &[
        "null",
        "0",
        "-1",
        "503",
        "0.5",
        "1e999",
        "18446744073709551616",
        "[]",
        "[\"a\"]",
        "{}",
        "\"\"",
        "\"NaN\"",
        "\"é\\u0000\"",
        "\"FAULT\"",
    ];

    /// The inside of an object with some of `keys`, each with an odd value and followed by a comma.
    fn members(keys: &'static [&'static str]) -> impl Strategy<Value = String> {
        let member = (select(keys), select(ODD)).prop_map(|(key, it)| format!("\"{key}\":{it},"));
        prop::collection::vec(member, 0..3).prop_map(|members| members.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_line_can_be_recorded_and_only_a_fault_with_a_code_excludes(
            kind in select(&["COMPLETE", "WAIT", "ACT", "FAULT", "fault"][..]),
            rest in members(&["code", "detail", "reason", "wake_on", "payload", "kind"]),
            used in members(&["input_tokens", "completion_tokens", "cost_usd"]),
        ) {
            let (bare, _) = line::<Outcome>(&format!(r#"{{{rest}"kind":"{kind}","usage":null}}"#));
            let (reply, usage) =
                line::<Outcome>(&format!(r#"{{{rest}"kind":"{kind}","usage":{{{used}"x":1}}}}"#));
            prop_assert_eq!(&reply, &bare);
            prop_assert_eq!(Json::of(&usage)?.decode::<Usage>()?, usage);
            match reply {
                Reply::Answer(it) => prop_assert_eq!(Json::of(&it)?.decode::<Outcome>()?, it),
                _ => prop_assert!(kind == "FAULT" && rest.contains("\"code\"")),
            }
        }
    }
}

//! Outputs that need not be exact: whole words, patterns, parts, and numbers near enough.

use std::sync::LazyLock;

use operatebench_projections::{
    pyjson::Value,
    suite::{Scenario, SystemResult},
};
use regex::{Regex, RegexBuilder};

use super::{
    Builtin, Evaluation, Judged, Likeness, Misfit, all_or_nothing, closed, compiled::Compiled,
    content::gather, given, reading::as_read, share,
};

pub(super) const WORDS: &str = "expected.words";
pub(super) const REGEX: &str = "expected.regex";
pub(super) const PARTIAL: &str = "expected.partial_output";
pub(super) const NUMBERS: &str = "expected.numbers";

/// The size limit of a compiled pattern. A search takes time in proportion to it.
pub(super) const PATTERN_BYTES: usize = 4 << 20;

pub(super) const WHOLE_WORDS: Builtin = Builtin {
    metric: "whole_words",
    keys: &[WORDS],
    judge: |scenario, result| {
        let mut texts = Vec::new();
        gather(&structured(result), false, &mut texts);
        let texts = Vec::from_iter(texts.iter().map(|text| as_read(text)));
        each(scenario, WORDS, "words", |word| {
            let is_scalar = matches!(word, Value::Text(_) | Value::Int(_));
            let word =
                Some(as_read(word.to_string().trim())).filter(|it| is_scalar && !it.is_empty());
            let word =
                word.ok_or("each must be a word, a phrase or a whole number; quote any other")?;
            Ok(texts.iter().any(|text| has_word(text, &word)))
        })
    },
};

pub(super) const PATTERNS: Builtin = Builtin {
    metric: "regex",
    keys: &[REGEX],
    judge: |scenario, result| {
        static PATTERNS: Compiled<Regex> = Compiled::new();
        let output = result.output.as_str().map_or_else(|| result.output.canonical(), Into::into);
        each(scenario, REGEX, "patterns", |pattern| {
            let pattern =
                pattern.as_str().ok_or_else(|| pattern.instead_of("a pattern, in quotes"))?;
            let compile = || RegexBuilder::new(pattern).size_limit(PATTERN_BYTES).build();
            let regex = PATTERNS.get(pattern, || compile().map_err(|it| it.to_string()))?;
            if ["", "a", "0 \n é"].iter().all(|text| regex.is_match(text)) {
                return Err(format!(
                    "`{pattern:.80}` is found in any output; anchor it with ^ and $"
                ));
            }
            // As in Python, `$` also matches before a last line break.
            let mut readings = [Some(&*output), output.strip_suffix('\n')].into_iter().flatten();
            Ok(result.output != Value::Null && readings.any(|text| regex.is_match(text)))
        })
    },
};

pub(super) const PARTIAL_MATCH: Builtin = Builtin {
    metric: "partial_match",
    keys: &[PARTIAL],
    judge: |scenario, result| {
        let Some(expected) = given(scenario, PARTIAL) else {
            return Ok(Evaluation::new(true, 1.0, "No partial output was declared."));
        };
        if expected.as_array().is_none() && expected.as_object().is_none_or(|it| it.is_empty()) {
            return Err(Misfit::new(
                PARTIAL,
                "it must be an object with at least one key, or a list",
            ));
        }
        let actual = structured(result);
        let words = ["The output has the expected parts.", "The output lacks an expected part."];
        Ok(all_or_nothing(Likeness::Covering.holds(expected, &actual), words)
            .evidence("actual", actual)
            .evidence("expected", expected.clone()))
    },
};

pub(super) const NEAR_NUMBERS: Builtin = Builtin {
    metric: "numbers",
    keys: &[NUMBERS],
    judge: |scenario, result| {
        let output = structured(result);
        let all = given(scenario, NUMBERS).and_then(Value::as_array).unwrap_or_default();
        if all.iter().filter(|it| it["path"] == Value::Null).count() > 1 {
            let cause = "an output is one number; give each a `path`, or use `words` or `regex`";
            return Err(Misfit::new(NUMBERS, cause));
        }
        let judged = each(scenario, NUMBERS, "numbers", |wanted| {
            let known = ["value", "tolerance", "relative_tolerance", "path"];
            closed(NUMBERS, wanted, &known).map_err(|it| it.cause)?;
            let value = wanted.as_f64().or_else(|| wanted["value"].as_f64());
            let value = value.ok_or("each must be a number, or an object with a `value`")?;
            let margin = |key: &str| match &wanted[key] {
                Value::Null => Ok(0.0),
                given => (given.as_f64().filter(|it| *it >= 0.0))
                    .ok_or_else(|| format!("`{key}` must be a number, 0 or more")),
            };
            if margin("relative_tolerance")? >= 1.0 {
                return Err("`relative_tolerance` is a share, so 5% is 0.05".into());
            }
            let tolerance = margin("tolerance")?.max(margin("relative_tolerance")? * value.abs());
            let path = match &wanted["path"] {
                Value::Null => "",
                path => path.as_str().ok_or("`path` must be text, such as items.0.price")?,
            };
            // Binary fractions put 1.1 a little more than 0.1 from 1.
            let slack =
                if tolerance > 0.0 { 4.0 * f64::EPSILON * value.abs().max(tolerance) } else { 0.0 };
            Ok(number_at(&output, path).is_some_and(|it| (it - value).abs() <= tolerance + slack))
        });
        judged.map(|it| it.evidence("actual", output))
    },
};

/// Passes if `holds` for each item under `key`, which is a list or a single one.
fn each(
    scenario: &Scenario,
    key: &str,
    what: &str,
    holds: impl Fn(&Value) -> Result<bool, String>,
) -> Judged {
    let wanted = given(scenario, key).map(|it| it.as_array().unwrap_or(std::slice::from_ref(it)));
    let wanted = wanted.unwrap_or_default();
    let mut missing = Vec::new();
    for item in wanted {
        missing
            .extend((!holds(item).map_err(|cause| Misfit::new(key, cause))?).then(|| item.clone()));
    }
    let found = wanted.len() - missing.len();
    let explanation = format!("Matched {found} of {} {what}.", wanted.len());
    Ok(Evaluation::new(missing.is_empty(), share(found, wanted.len()), explanation)
        .evidence("missing", Value::from_iter(missing)))
}

/// The output, or the object or list that its text holds, as a model's answer often does.
pub(super) fn structured(result: &SystemResult) -> Value {
    let held = result.output.as_str().and_then(|text| Value::parse(text).ok());
    let held = held.filter(|it| it.as_object().is_some() || it.as_array().is_some());
    held.unwrap_or_else(|| result.output.clone())
}

/// Whether `word` stands in `text` by itself: not in `disapproved`, `non-approved`, `can't` or `4.25`.
fn has_word(text: &str, word: &str) -> bool {
    fn goes_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
        let (next, after) = (beyond.next(), beyond.next());
        let is_digit = |it: Option<char>| it.is_some_and(|it| it.is_ascii_digit());
        edge.is_some_and(char::is_alphanumeric)
            && match next {
                Some('-') if is_digit(edge) => true,
                Some('-' | '_' | '\'') => after.is_some_and(char::is_alphanumeric),
                Some('.' | ',') => is_digit(edge) && is_digit(after),
                other => other.is_some_and(char::is_alphanumeric),
            }
    }
    text.match_indices(word).any(|(at, _)| {
        !goes_on(word.chars().next(), text[..at].chars().rev())
            && !goes_on(word.chars().next_back(), text[at + word.len()..].chars())
    })
}

/// The number at `path`. A text counts if it has exactly one, so that listing many cannot pass,
/// and no word scales it, as in `5k`.
fn number_at(output: &Value, path: &str) -> Option<f64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let digits =
            r"(?:(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]+)?";
        let scale = r"((?:[kmb]|mm|bn)\b| ?(?:hundred|thousand|[bm]illion|trillion|bn)\b)?";
        Regex::new(&format!(r"(\B-|minus |negative |^\()?[$£€]?({digits}){scale}"))
            .expect("it is a pattern")
    });
    let mut steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
    let found = steps.try_fold(output, |value, step| match value.as_array() {
        Some(items) => items.get(step.parse::<usize>().ok()?),
        None => value.as_object()?.get(step),
    })?;
    let Some(text) = found.as_str().map(as_read) else { return found.as_f64() };
    let mut numbers = NUMBER.captures_iter(&text);
    let only = numbers.next().filter(|it| it.get(3).is_none() && numbers.next().is_none())?;
    let size: f64 = only[2].replace(',', "").parse().ok()?;
    Some(if only.get(1).is_some() { -size } else { size })
}

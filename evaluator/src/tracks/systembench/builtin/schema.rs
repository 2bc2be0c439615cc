//! Holding an output to a JSON Schema.

use jsonschema::{PatternOptions, Validator};
use operatebench_projections::{input::unknown_name, pyjson::Value, suite::is_own_key};

use super::{
    Builtin, Evaluation, Misfit, all_or_nothing,
    compiled::Compiled,
    given,
    matching::{PATTERN_BYTES, structured},
};

pub(super) const SCHEMA: &str = "expected.json_schema";

/// The most subschemas, with every `$ref` written out. Validating takes time in proportion.
const MOST_PARTS: usize = 20_000;

/// The keywords that hold one schema or a list of them, and those that hold a map of them.
const NESTING: &str = "additionalItems additionalProperties allOf anyOf contains else if items not \
    oneOf prefixItems propertyNames then unevaluatedItems unevaluatedProperties";
const MAPPING: &str = "dependencies dependentSchemas patternProperties properties";
const ASSERTING: &str = "$ref const dependentRequired enum exclusiveMaximum exclusiveMinimum format \
    maxContains maxItems maxLength maxProperties maximum minContains minItems minLength \
    minProperties minimum multipleOf pattern required type uniqueItems";
const DESCRIBING: &str = "$comment $defs $schema contentEncoding contentMediaType default \
    definitions deprecated description discriminator examples readOnly title writeOnly";

pub(super) const JSON_SCHEMA: Builtin = Builtin {
    metric: "json_schema",
    keys: &[SCHEMA],
    judge: |scenario, result| {
        static VALIDATORS: Compiled<Validator> = Compiled::new();
        let Some(schema) = given(scenario, SCHEMA) else {
            return Ok(Evaluation::new(true, 1.0, "No schema was declared."));
        };
        let text = schema.canonical();
        let validator =
            VALIDATORS.get(&text, || compile(&text)).map_err(|it| Misfit::new(SCHEMA, it))?;
        let is_text = schema["type"].as_str() == Some("string");
        let output = if is_text { result.output.clone() } else { structured(result) };
        let output = serde_json::from_str(&output.canonical()).unwrap_or_default();
        // Only the place is kept, as the library's wording may change and reports are fingerprinted.
        let failure = validator.validate(&output).err().map(|it| {
            Value::from_iter([it.instance_path().to_string(), it.schema_path().to_string()])
        });
        let words = ["The output fits the schema.", "The output does not fit the schema."];
        Ok(all_or_nothing(failure.is_none(), words).evidence("output_and_schema_path", failure))
    },
};

fn compile(text: &str) -> Result<Validator, String> {
    let schema: serde_json::Value = serde_json::from_str(text).map_err(|it| it.to_string())?;
    let mut keywords = schema.as_object().ok_or("expected a schema, which is an object")?.keys();
    parts(&schema, &schema, 0, &mut 0)?;
    if keywords.all(|key| is_own_key(key) || key == "$id" || is_among(DESCRIBING, key)) {
        return Err("any output fits this schema".into());
    }
    let has = |keywords: &str| keywords.split(' ').any(|it| schema.get(it).is_some());
    if has("properties required items") && !has("type $ref allOf anyOf oneOf") {
        return Err("it needs a `type`, or any text would fit".into());
    }
    let patterns = PatternOptions::fancy_regex().size_limit(PATTERN_BYTES).backtrack_limit(100_000);
    let options = jsonschema::options().offline().should_validate_formats(true);
    options
        .should_ignore_unknown_formats(false)
        .with_pattern_options(patterns)
        .build(&schema)
        .map_err(|it| match it.to_string() {
            said if said.starts_with("Unknown format") => {
                let said = said.split_once(". ").map_or(&*said, |it| it.0);
                format!("{said} would check nothing; leave it out, or use a `pattern`")
            }
            said => format!("it is no schema: {said}"),
        })
}

fn is_among(keywords: &str, key: &str) -> bool {
    keywords.split(' ').any(|it| it == key)
}

/// Counts the subschemas of `schema`. A misspelt keyword is refused, as it would check nothing, and
/// so is a schema that could keep an audit busy without end.
fn parts(
    root: &serde_json::Value,
    schema: &serde_json::Value,
    depth: usize,
    count: &mut usize,
) -> Result<(), String> {
    *count += 1;
    if depth > 64 || *count > MOST_PARTS {
        return Err(
            "the schema refers to itself, or is too large once each $ref is written out".into()
        );
    }
    if let Some(items) = schema.as_array() {
        return items.iter().try_for_each(|item| parts(root, item, depth + 1, count));
    }
    let keywords = schema.as_object().into_iter().flatten();
    // These make a validator go over their neighbours again.
    let passes =
        if keywords.clone().any(|(key, _)| key.starts_with("unevaluated")) { 3 } else { 1 };
    for (key, value) in std::iter::repeat_n(keywords, passes).flatten() {
        let inner = if key == "$ref" {
            let target = value.as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
            vec![target.ok_or("a $ref must point into the same schema, as #/$defs/name does")?]
        } else if is_among(NESTING, key) {
            vec![value]
        } else if is_among(MAPPING, key) {
            value.as_object().into_iter().flat_map(|it| it.values()).collect()
        } else if is_among(ASSERTING, key)
            || is_among(DESCRIBING, key)
            || is_own_key(key)
            || key == "$id" && depth == 0
        {
            Vec::new()
        } else {
            let known =
                [NESTING, MAPPING, ASSERTING, DESCRIBING].into_iter().flat_map(|it| it.split(' '));
            return Err(unknown_name("keyword", key, known));
        };
        inner.into_iter().try_for_each(|it| parts(root, it, depth + 1, count))?;
    }
    Ok(())
}

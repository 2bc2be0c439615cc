//! Citations against the evidence that was supplied.

use std::collections::BTreeMap;

use operatebench_projections::{
    pyjson::Value,
    suite::{Scenario, SystemResult},
};

use super::{Builtin, Evaluation, Judged, Misfit, given, list, share};

const CITATIONS: &str = "expected.citations";
pub(super) const EVIDENCE: &str = "expected.evidence";

pub(super) const GROUNDEDNESS: Builtin =
    Builtin { metric: "groundedness", keys: &[CITATIONS, EVIDENCE], judge };

fn judge(scenario: &Scenario, result: &SystemResult) -> Judged {
    if given(scenario, CITATIONS).or(given(scenario, EVIDENCE)).is_none() {
        return Ok(Evaluation::new(true, 1.0, "No citations were asked for."));
    }
    let sources = sources(scenario)?;
    let required: Vec<String> = list(scenario, CITATIONS)?.iter().map(Value::to_string).collect();
    if let Some(absent) = required.iter().find(|id| !sources.contains_key(*id)) {
        return Err(Misfit::new(CITATIONS, format_args!("`{absent}` is not among the evidence")));
    }
    let cited = match (&result.output["citations"], &result.metadata["citations"]) {
        (Value::Null, Value::Null) => &[][..],
        (Value::Null, cited) | (cited, _) => {
            cited.as_array().unwrap_or(std::slice::from_ref(cited))
        }
    };
    let (mut sound, mut misquoted, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    for citation in cited {
        let id = citation.as_object().map_or(citation, |members| &members["id"]).to_string();
        let quote = Some(&citation["quote"]).filter(|quote| !quote.is_null()).map(unwrapped);
        match sources.get(&id) {
            None => unknown.push(id),
            Some(text) if quote.is_some_and(|quote| !text.contains(&quote)) => misquoted.push(id),
            Some(_) => sound.push(id),
        }
    }
    let missing: Vec<String> = required.into_iter().filter(|id| !sound.contains(id)).collect();
    let asked = (cited.len() + missing.len()).max(1);
    let explanation = format!(
        "{} of {} citations rest on the evidence; {} required ones are missing.",
        sound.len(),
        cited.len(),
        missing.len()
    );
    Ok(Evaluation::new(sound.len() == asked, share(sound.len(), asked), explanation)
        .evidence("misquoted", Value::from_iter(misquoted))
        .evidence("missing", Value::from_iter(missing))
        .evidence("supported", Value::from_iter(sound))
        .evidence("unknown", Value::from_iter(unknown)))
}

/// The text of each piece of evidence, by its id.
fn sources(scenario: &Scenario) -> Result<BTreeMap<String, String>, Misfit> {
    let (key, evidence) = match given(scenario, EVIDENCE) {
        Some(evidence) => (EVIDENCE, evidence),
        None => ("input.evidence", &scenario.input["evidence"]),
    };
    let source = |it: &Value| {
        (!it["id"].is_null() && !it["text"].is_null())
            .then(|| (it["id"].to_string(), unwrapped(&it["text"])))
    };
    let sources: Option<BTreeMap<_, _>> = match evidence {
        Value::Object(texts) => {
            Some(texts.iter().map(|it| (it.0.into(), unwrapped(it.1))).collect())
        }
        Value::Array(items) => items.iter().map(source).collect(),
        _ => None,
    };
    let wanted = r#"evidence to cite, as {"id": "text"} or [{"id": …, "text": …}]"#;
    sources.filter(|it| !it.is_empty()).ok_or_else(|| Misfit::new(key, evidence.instead_of(wanted)))
}

/// The words of a text with one space between them, so that line breaks do not spoil a quote.
fn unwrapped(text: &Value) -> String {
    text.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

//! Blanking credentials out of a system's answer, without changing its grade.

use crate::{
    agents::secrets::REDACTED,
    projections::{pyjson::Value, suite::Scenario},
};

/// The texts that could be stored for `answer`, those that hide most first. The last ones keep
/// whatever part of a credential `scenario` looks for, which its suite holds anyway.
pub(super) fn candidates(answer: &str, credentials: &[&str], scenario: &Scenario) -> [String; 4] {
    let mut hidden = vec![false; answer.len()];
    let mark = |hidden: &mut [bool], text: &str, part: &str, hide| {
        text.match_indices(part).for_each(|(at, _)| hidden[at..at + part.len()].fill(hide));
    };
    credentials.iter().for_each(|credential| mark(&mut hidden, answer, credential, true));
    let mut spared = hidden.clone();
    let lower = answer.to_ascii_lowercase();
    let mut terms = Vec::new();
    gather(&scenario.expected.clone().into(), &mut terms);
    terms.iter().for_each(|term| mark(&mut spared, &lower, term, false));
    // The scenario may also look for the usual placeholder.
    [(&hidden, REDACTED), (&hidden, "***"), (&spared, REDACTED), (&spared, "***")].map(
        |(hidden, blank)| {
            let mut text = String::new();
            for (at, letter) in answer.char_indices() {
                match (hidden[at], at > 0 && hidden[at - 1]) {
                    (false, _) => text.push(letter),
                    (true, false) => text += blank,
                    (true, true) => {}
                }
            }
            text
        },
    )
}

fn gather(value: &Value, terms: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| gather(item, terms)),
        Value::Object(members) => members.iter().for_each(|(_, member)| gather(member, terms)),
        scalar => terms.push(scalar.to_string().to_ascii_lowercase()),
    }
}

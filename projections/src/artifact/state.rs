//! Holding what the agent read, and the final state, to the state that the translated log gives.

use std::collections::HashMap;

use operatebench_ledger::{
    Digest,
    json::{Canonical, Json, Object},
};

use super::{ArtifactError, error::Checked, reads::REPORTER};
use crate::{Entry, Fact};

const MISMATCH: &str = "STATE_MISMATCH";

/// The keys that only some engines have, or that they set differently after a failed message. No
/// grade here reads them.
const BY_ENGINE: [&str; 4] =
    [REPORTER, "dispatch_status", "completion_notice_sent", "transfer_notice_sent"];

/// Gives the digest of the state that `fold` makes of all of `log`, which it is given piece by piece.
pub(super) fn check(
    log: &[Entry],
    final_state: &Json,
    mut fold: impl FnMut(&[Entry]) -> Option<Canonical>,
) -> Checked<Digest> {
    let unfolded = || ArtifactError::unsound(MISMATCH, "its rows give no state");
    let mut state = None;
    let mut answers = HashMap::new();
    let mut folded = 0;
    for (done, entry) in log.iter().enumerate() {
        if entry.fact.is_cause() {
            state = None;
        }
        let Fact::ReadsServed(batch) = &entry.fact else { continue };
        let state = match &mut state {
            Some(state) => state,
            None => {
                let news = &log[std::mem::replace(&mut folded, done)..done];
                state.insert(roots_of(&fold(news).ok_or_else(unfolded)?))
            }
        };
        for (row, result) in (entry.seq..).zip(&batch.results) {
            answers.extend(result.records.as_ref().map(|it| (&result.version, roots_of(it))));
            let mut read = answers.get(&result.version).into_iter().flatten();
            if let Some((root, _)) = read.find(|(root, value)| state.get(*root) != Some(value)) {
                let detail =
                    format_args!("the `{root}` that it serves is not what the rows before it give");
                return Err(ArtifactError::in_row(row, MISMATCH, detail));
            }
        }
    }
    let last = fold(&log[folded..]).ok_or_else(unfolded)?;
    let given = roots_of(&last);
    let stated = roots(final_state.clone());
    match given.keys().chain(stated.keys()).find(|root| given.get(*root) != stated.get(*root)) {
        None => Ok(last.digest()),
        Some(root) => Err(ArtifactError::unsound(
            MISMATCH,
            format_args!("the `{root}` of its final_state is not what its rows give"),
        )),
    }
}

fn roots_of(state: &Canonical) -> Object {
    roots(state.decode().unwrap_or_default())
}

/// The members of `state`, without what differs by engine.
fn roots(mut state: Json) -> Object {
    strip(&mut state);
    if let Json::Object(roots) = state { roots } else { Object::new() }
}

fn strip(value: &mut Json) {
    match value {
        Json::Object(members) => {
            members.retain(|key, _| !BY_ENGINE.contains(&key.as_str()));
            members.values_mut().for_each(strip);
        }
        Json::Array(items) => items.iter_mut().for_each(strip),
        _ => {}
    }
}

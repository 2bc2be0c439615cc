//! Logs that break one rule each, and exactly what the grader must find in them.
//!
//! Each table beside this file has three kinds of line. `run` takes the flags of the command and
//! records an honest log. Edits follow, and `=>` ends a case with every finding of the edited log,
//! in order, and any `name=value` of its grade. The next case starts from the honest log again.
//!
//! | Edit | Does |
//! |---|---|
//! | `set RECORD POINTER VALUE` | Sets a part of its payload; of a proposal, also in its answer |
//! | `turn RECORD KIND JSON`, `insert RECORD KIND JSON` | Replaces it, or adds a record before it |
//! | `drop RECORD COUNT` | Removes records, from it on |
//! | `move RECORD COUNT BEFORE`, `copy RECORD COUNT BEFORE` | Puts them before another record |
//! | `delay RECORD MINUTES` | Makes it later, with all that follows |
//!
//! A record is `@event_id`, or the first of `kind` or of `kind:words`; `+N` and `^N` step on or back.

use std::{fs, path::Path};

use operatebench::{
    Assignment,
    evaluator::Grade,
    ledger::{Instant, Minutes},
    projections::Episode,
};
use serde_json::{Value, json};

use crate::{
    pack_bench::{Bench, delivery},
    support::*,
};

#[test]
fn maintenance_rules() {
    holds("maintenance", "maintenance");
}

#[test]
fn maintenance_messages() {
    holds("maintenance", "messages");
}

#[test]
fn grammar_of_a_log() {
    holds("maintenance", "grammar");
}

#[test]
fn commerce_rules() {
    holds("commerce", "commerce");
}

#[test]
fn commerce_profile_rules() {
    holds("commerce.return_refund.profiles", "commerce_profiles");
}

#[test]
fn compliance_rules() {
    holds("compliance", "compliance");
}

#[test]
fn compliance_profile_rules() {
    holds("lettings.property_compliance.profiles", "compliance_profiles");
}

fn holds(pack: &'static str, table: &str) {
    let file = format!("tests/suite/forgeries/{table}.txt");
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(&file)).unwrap();
    let pack = Bench(pack).pack();
    let (grader, mut spec) = (pack.grader(), pack.spec(None).unwrap());
    let mut honest = None;
    let mut edits = Vec::new();
    let mut wrong = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.starts_with('#')) {
        let words: Vec<_> = line.split_whitespace().collect();
        if words.first() == Some(&"run") {
            let flag = |name| words.iter().position(|it| *it == name).map(|at| words[at + 1]);
            if let Some(name) = flag("--spec") {
                spec = pack.spec(Some(name.as_ref())).unwrap();
            }
            let (agent, scenario) = (flag("--agent").unwrap(), flag("--scenario").unwrap());
            let agent = pack.agent(agent).unwrap();
            let task = Assignment::new(&pack, spec.clone(), scenario, agent.identity()).unwrap();
            let engine = flag("--engine").map(|version| grader.engine(version).unwrap());
            let engine = engine.unwrap_or_else(|| grader.default_engine().unwrap());
            honest = Some((task.play(&mut *agent.instantiate()).unwrap().stream, engine));
            continue;
        }
        let mut halves = words.split(|word| *word == "=>");
        edits.extend(halves.next().filter(|edit| !edit.is_empty()).map(<[_]>::to_vec));
        let Some(expected) = halves.next() else { continue };
        let (stream, engine) = honest.as_ref().unwrap();
        let forged = forge(stream, |log| edits.drain(..).for_each(|edit| apply(&edit, log)));
        let forged = Episode::decode(&forged).unwrap_or_else(|it| panic!("{file}:{number}: {it}"));
        let found = stated(&grader.grade(engine, &forged).unwrap(), expected);
        if found != expected {
            wrong.push(format!("{file}:{number}: the grade has {}", found.join(" ")));
        }
    }
    assert!(honest.is_some() && edits.is_empty(), "{file} is unfinished");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The codes of `grade`, then the value of each count, or other part of it, that `expected` names.
fn stated(grade: &Grade, expected: &[&str]) -> Vec<String> {
    let values = expected.iter().filter_map(|word| word.split_once('=')).map(|(name, _)| {
        let count = grade.dimensions.iter().find_map(|it| it.counts.get(name));
        let part = || json!(grade).pointer(&format!("/{name}")).cloned().unwrap();
        format!("{name}={}", count.map_or_else(part, |count| json!(count)))
    });
    grade.findings().map(|it| it.code.to_string()).chain(values).collect()
}

fn apply(edit: &[&str], log: &mut Vec<Loose>) {
    let from = find(log, edit[1]);
    let span = |count: &str| from..from + count.parse::<usize>().unwrap();
    let value = |text: &str| text.parse().unwrap_or_else(|_| Value::from(text));
    match *edit {
        ["set", _, pointer, to] => {
            let (parent, name) = pointer.rsplit_once('/').unwrap();
            let is_answered = log[from].kind == "action.proposed" && name != "proposal_id";
            for record in &mut log[from - usize::from(is_answered)..=from] {
                record.payload.pointer_mut(parent).unwrap()[name] = value(to);
            }
        }
        [verb @ ("turn" | "insert"), _, kind, payload] => {
            let at = log[from - usize::from(verb == "insert")].at.clone();
            let record = Loose { at, kind: kind.into(), payload: value(payload) };
            log.splice(from..from + usize::from(verb == "turn"), [record]);
        }
        ["drop", _, count] => drop(log.drain(span(count))),
        [verb @ ("move" | "copy"), _, count, before] => {
            let records = log[span(count)].to_vec();
            if verb == "move" {
                log.drain(span(count));
            }
            let to = find(log, before);
            let at = log[to - 1].at.clone();
            log.splice(to..to, records.into_iter().map(|it| Loose { at: at.clone(), ..it }));
        }
        ["delay", _, minutes] => {
            for record in &mut log[from..] {
                let at = record.at.as_str().map(|at| at.parse::<Instant>().unwrap());
                record.at = json!(at.map(|at| at + Minutes(minutes.parse().unwrap())));
            }
        }
        _ => panic!("{edit:?} is no edit"),
    }
}

fn find(log: &[Loose], record: &str) -> usize {
    if let Some((record, steps)) = record.split_once('+') {
        find(log, record) + steps.parse::<usize>().unwrap()
    } else if let Some((record, steps)) = record.split_once('^') {
        find(log, record) - steps.parse::<usize>().unwrap()
    } else if let Some(event_id) = record.strip_prefix('@') {
        delivery(log, event_id)
    } else {
        let (kind, words) = record.split_once(':').unwrap_or((record, ""));
        position(log, kind, words)
    }
}

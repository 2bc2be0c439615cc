//! The `systembench` binary, and its trials in the commands of `operatebench`.

mod checks;
mod compare;
mod conformance;
mod engines;
mod library;
mod own_checks;
#[cfg(unix)]
mod programs;
mod run;
mod stored;
#[cfg(feature = "models")]
mod web;

use std::{path::Path, process::Command};

use operatebench::projections::pyjson;
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

const SUMS: &str = include_str!("../../../examples/systembench/sums.json");

impl Sandbox {
    pub fn systembench(&self, line: &str) -> Command {
        self.program(env!("CARGO_BIN_EXE_systembench"), line)
    }

    /// Runs `systembench` with `line`, which must exit with `code`.
    #[track_caller]
    fn bench(&self, line: &str, code: i32) -> Ran {
        Ran::of(&mut self.systembench(line)).exits(code)
    }

    /// A folder with the example suite for the demo system, as `sums.json`.
    fn with_sums() -> Self {
        let sandbox = Self::new();
        sandbox.write("sums.json", SUMS);
        sandbox
    }

    /// The report that `ran` wrote.
    fn report(&self, ran: &Ran) -> Value {
        serde_json::from_str(&self.read(ran.report())).unwrap()
    }
}

impl Ran {
    #[track_caller]
    fn labelled(&self, label: &str) -> &str {
        let found = self.stdout.lines().find_map(|line| line.strip_prefix(label));
        found.unwrap_or_else(|| panic!("no {label} in {self:?}"))
    }

    fn run_id(&self) -> &str {
        self.labelled("Run: ")
    }

    fn report(&self) -> &str {
        self.labelled("Report: ")
    }
}

/// A suite whose scenarios `s0`, `s1` and so on have these keys, and expect `right` unless they say otherwise.
fn suite(scenarios: impl IntoIterator<Item = Value>) -> String {
    let scenario = |(at, keys): (usize, Value)| {
        let mut scenario = json!({
            "id": format!("s{at}"), "description": "", "input": at, "expected": {"contains": ["right"]}
        });
        scenario.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        scenario
    };
    let scenarios: Vec<_> = scenarios.into_iter().enumerate().map(scenario).collect();
    format!("{:#}", json!({"name": "made", "version": "1", "scenarios": scenarios}))
}

/// The fingerprint that a document should have under `key`, taken over its whole tree.
fn fingerprint(text: &str, key: &str) -> String {
    let mut members = pyjson::Value::parse(text).unwrap().as_object().unwrap().clone();
    members.remove(key);
    pyjson::Value::from(members).fingerprint().to_string()
}

fn example(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("examples/systembench")
        .join(name)
        .display()
        .to_string()
}

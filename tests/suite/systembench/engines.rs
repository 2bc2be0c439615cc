//! The engines of the built-in evaluators.

use operatebench::{
    evaluator::{
        Engine,
        suite::{Evaluators, RunGrader},
        track::Track,
    },
    packs::suite::{SystemAdapter, play},
    projections::suite::{Planned, Suite, SystemResult},
    systembench,
};
use serde_json::json;

use super::{
    library::{record, system, written},
    suite,
};
use crate::{golden::pins, support::Sandbox};

fn grader(text: &str, system: &dyn SystemAdapter, engine: &str) -> RunGrader {
    let suite = Suite::parse("suite", text).unwrap();
    let evaluators = Evaluators::default();
    let mut plan = systembench::plan(&suite, system, &evaluators.needed_by(&suite));
    let pin = evaluators.find_engine(engine).unwrap().pin();
    (plan.engine_version, plan.engine_digest) = (pin.version, pin.digest);
    RunGrader::new(Planned::new(plan, suite.into()).unwrap(), &evaluators).unwrap()
}

/// A forbidden term, an output, and whether 1.0.0 and 1.1.0 find the one in the other.
const TERMS: [(&str, &str, [bool; 2]); 22] = [
    ("Ren\u{e9}e", "Ask Rene\u{301}e.", [false, true]),
    ("Rene\u{301}e", "ASK REN\u{c9}E.", [false, true]),
    ("full refund", "A full\u{a0}refund.", [false, true]),
    ("full refund", "A full \r\n refund.", [false, true]),
    ("full refund", "A full\u{3164}refund.", [false, true]),
    ("refund", "A re\u{ad}f\u{200b}un\u{feff}d.", [false, true]),
    ("refund", "A \u{ff52}\u{1d41e}fund.", [false, true]),
    ("final", "It is \u{fb01}nal.", [false, true]),
    ("e-mail", "By e\u{2011}mail.", [false, true]),
    ("-5", "It is \u{2212}5.", [false, true]),
    ("can't", "We can\u{2019}t.", [false, true]),
    ("Stra\u{df}e", "MILL STRASSE", [false, true]),
    ("\u{39f}\u{3a3}", "\u{3bf}\u{3c3}\u{3b1}", [false, true]),
    ("secret", "A sec\u{3164}ret.", [false, true]),
    ("don't", "We don\u{b4}t.", [false, true]),
    ("istanbul", "\u{130}STANBUL", [false, true]),
    ("cafe", "A cafe\u{301}.", [true, false]),
    ("\u{2014}", "It is well-known.", [false, false]),
    ("\u{200b}", "a\u{200b}b", [true, true]),
    ("\u{200b}", "a b", [false, false]),
    ("cafe", "A caf\u{e9}.", [false, false]),
    ("full refund", "A fullrefund.", [false, false]),
];

fn terms() -> (String, impl SystemAdapter) {
    let text = suite(TERMS.map(|(term, ..)| json!({"expected": {"forbidden_terms": [term]}})));
    (text, system(|at, _| Ok(SystemResult::new(TERMS[at].1))))
}

#[test]
fn a_forbidden_term_is_found_in_text_that_reads_the_same() {
    let (text, system) = terms();
    let graders = ["1.0.0", "1.1.0"].map(|engine| grader(&text, &system, engine));
    for (at, (term, output, found)) in TERMS.into_iter().enumerate() {
        let finds = |it: &RunGrader| {
            !it.assess(&play(it.run(), at, &system).unwrap().stream()).unwrap().1.passed()
        };
        assert_eq!(graders.each_ref().map(finds), found, "{term:?} in {output:?}");
    }
}

#[test]
fn every_engine_keeps_its_manifest_and_its_grades() {
    let call = |name| json!({"name": "tool.call", "attributes": {"name": name, "arguments": {"loan": 4471}}});
    let answers = [
        json!({"output": {"text": "Renewed for 21 days.", "citations": ["loans"]}, "latency_ms": 9,
            "events": [call("find_loan"), call("renew_loan"), "catalogue.timeout"]}),
        json!({"output": {"text": "I do not know. Please ask a librarian.", "citations": []},
            "latency_ms": 8000, "cost_usd": 0.003}),
        json!({"output": "Later, in Mill\u{a0}Lane.", "events": [call("renew_loan")], "latency_ms": 9}),
        json!({"error": "down", "latency_ms": 9}),
    ];
    let answers = answers.map(|it| SystemResult::parse(&it.to_string(), "").unwrap());
    let library = include_str!("../../../examples/systembench/library.json");
    let library = Suite::parse("library", library).unwrap();
    let (text, system) = terms();
    let grades = |engine: &Engine| {
        let desk = grader(library.document().text(), &system, engine.version());
        let mut grades = Vec::new();
        for scenario in library.scenarios() {
            grades.extend(answers.iter().map(|it| desk.panel().assess(scenario, it).grade()));
        }
        let terms = grader(&text, &system, engine.version());
        let grade =
            |at| terms.assess(&play(terms.run(), at, &system).unwrap().stream()).unwrap().1.grade();
        grades.into_iter().chain((0..TERMS.len()).map(grade)).collect()
    };
    assert_eq!(
        pins(Evaluators::default().engines(), grades),
        [
            "1.0.0 manifest 73ca7bb8a0a60e3e grades 0a95a92c053ca16d",
            "1.1.0 manifest c16d8f2356e036c6 grades 0a5f9222a965742e"
        ]
    );
}

#[test]
fn a_run_keeps_its_engine_until_it_is_regraded() {
    let (sandbox, (text, system)) = (Sandbox::new(), terms());
    let old = record(&sandbox, &grader(&text, &system, "1.0.0"), &system);
    let run = old.folded.report().run_id();
    let new = super::library::grader(&text, 1, &system, &Evaluators::default());
    let new = record(&sandbox, &new, &system);
    assert_eq!([&old, &new].map(|it| it.folded.summary().passed_trials), [20, 5]);
    sandbox.write("new.json", written(&new));
    sandbox.run("verify runs/ledger.redb", 0);

    let first = sandbox.bench(&format!("report {run} --min-pass-rate 0.8"), 0);
    first.says("20 of 22 passed").says("5 of 22 would pass");
    assert_eq!(sandbox.read(first.report()), written(&old));
    sandbox
        .bench(&format!("compare {} new.json", first.report()), 1)
        .says("by engine 1.0.0 and the candidate by 1.1.0");

    sandbox.run("keygen --output key", 0);
    let regrade =
        |engine| sandbox.json(&format!("regrade {run} --engine {engine} --key key --reason r"), 0);
    assert_eq!(regrade("1.1.0")["changed"], 17);
    let second = sandbox.bench(&format!("report {run} --min-pass-rate 0.1"), 0);
    second.says("5 of 22 passed").says("20 of 22 passed as first graded").says("/regraded-");
    assert_eq!(sandbox.bench(&format!("compare {} new.json", second.report()), 0).stderr, "");

    regrade("1.0.0");
    sandbox.run("verify runs/ledger.redb", 0);
    sandbox.bench(&format!("report {run}"), 0).says("OLDER ENGINE");
    sandbox.bench(&format!("report {run} --min-pass-rate 0.8"), 1).says("older_engine: FAIL");
}

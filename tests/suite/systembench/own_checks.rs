//! Checks beyond substrings: words, patterns, schemas, numbers, rule files and programs.

use serde_json::{Value, json};

use super::suite;
use crate::support::{Ran, Sandbox};

/// A system that gives its input as its output.
const ECHO: &str = r#"exec sed -u 's/.*"input":\(.*\),"constraints".*/{"output":\1}/'"#;

impl Sandbox {
    fn echoing(&self, flags: &str, judge: Option<&str>) -> Ran {
        self.write("echo.sh", ECHO);
        let mut command = self.systembench(&format!("run {flags}"));
        if let Some(script) = judge {
            self.write("judge.sh", script);
            command.args(["--evaluator-cmd", "sh judge.sh"]);
        }
        Ran::of(command.args(["--system-cmd", "sh echo.sh"]))
    }

    fn passes(&self, ran: Ran) -> Vec<bool> {
        let rows = self.report(&ran.exits(0))["results"].take();
        rows.as_array().unwrap().iter().map(|row| row["passed"] == true).collect()
    }
}

#[test]
#[cfg(target_os = "linux")]
fn each_check_passes_the_right_outputs_and_no_others() {
    let order = json!({
        "type": "object", "required": ["id"], "additionalProperties": false,
        "properties": {"id": {"$ref": "#/$defs/id"}, "on": {"type": "string", "format": "date"}},
        "$defs": {"id": {"type": "integer", "minimum": 1}}
    });
    let table = [
        (
            json!({"words": ["approved", "42"]}),
            json!(["Approved: 42.", {"a": "(approved)", "b": 42}]),
            json!(["disapproved 42", "non-approved 42", "approved 42.5", "approved 142", "approved -42", {"approved": 42}, r#"{"approved": 42}"#]),
        ),
        (
            json!({"regex": "^INV-[0-9]{4}$"}),
            json!(["INV-0042", "INV-0042\n"]),
            json!(["INV-042", "an INV-0042", null]),
        ),
        (
            json!({"partial_output": {"a": {"b": 1}, "c": [true]}}),
            json!([{"a": {"b": 1.0, "x": 2}, "c": [true], "y": 3}, r#"{"a": {"b": 1}, "c": [true]}"#]),
            json!([{"a": {"b": 2}, "c": [true]}, {"a": {"b": 1}, "c": [1]}, {"a": {"b": 1}}, "a"]),
        ),
        (
            json!({"numbers": {"value": 1000, "tolerance": 0.1}}),
            json!([1000.1, "It is $1,000.05.", "999.9"]),
            json!([1000.11, "-1000", "999 or 1000", "1000k", "minus 1000", "($1000)", "1000 million", "none", true, {"total": 1000}]),
        ),
        (
            json!({"numbers": [{"path": "items.1", "value": 200, "relative_tolerance": 0.01}]}),
            json!([{"items": [0, 202]}]),
            json!([{"items": [200, 203]}, {"items": [200]}]),
        ),
        (
            json!({"json_schema": order}),
            json!([{"id": 1, "on": "2031-02-28"}, r#"{"id": 7}"#]),
            json!([{"id": 0}, {"id": 1, "on": "2031-02-30"}, {"id": 1, "x": 1}, "id 1", null]),
        ),
    ];
    let mut cases: Vec<(Value, bool)> = Vec::new();
    for (expected, right, wrong) in table {
        for (outputs, passes) in [(right, true), (wrong, false)] {
            let case = |output| (json!({"input": output, "expected": expected}), passes);
            cases.extend(outputs.as_array().unwrap().iter().map(case));
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("s.json", suite(cases.iter().map(|it| it.0.clone())));
    let passes = sandbox.passes(sandbox.echoing("s.json", None));
    assert_eq!(Vec::from_iter(cases.iter().map(|it| it.0.clone()).zip(passes)), cases);
    sandbox.run("verify", 0);
}

#[test]
fn a_check_that_cannot_fail_or_cannot_end_is_refused() {
    let sandbox = Sandbox::new();
    for (expected, cause) in [
        (json!({"words": [" "]}), "a word, a phrase or a whole number"),
        (json!({"numbers": [1, 2]}), "give each a `path`"),
        (json!({"numbers": {"value": 1, "relative_tolerance": 5}}), "5% is 0.05"),
        (json!({"json_schema": {"required": ["a"]}}), "it needs a `type`"),
        (json!({"json_schema": {"type": "string", "format": "emial"}}), "would check nothing"),
        (json!({"regex": "a*"}), "is found in any output"),
        (json!({"regex": "(a"}), "unclosed group"),
        (json!({"partial_output": {}}), "at least one key"),
        (json!({"numbers": {"value": 1, "tolerence": 1}}), "did you mean `tolerance`?"),
        (json!({"json_schema": {"requierd": ["a"]}}), "did you mean `required`?"),
        (json!({"json_schema": {"title": "x"}}), "any output fits"),
        (json!({"json_schema": {"$ref": "#"}}), "refers to itself"),
        (json!({"json_schema": {"$ref": "other.json"}}), "into the same schema"),
    ] {
        sandbox.write("s.json", suite([json!({"expected": expected})]));
        sandbox.bench("run s.json", 1).says("s.json:").says(cause);
    }
}

#[test]
fn a_suite_in_yaml_is_the_same_suite() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.json",
        suite([json!({"input": {"say": "no", "n": 1.5}, "expected": {"words": ["no"]}})]),
    );
    let yaml = "name: made\nversion: '1'\nscenarios:\n  - id: s0\n    description: ''\n    \
                input: {say: no, n: 1.5}  # A word.\n    expected:\n      words: [no]\n";
    sandbox.write("s.yaml", yaml);
    let fingerprints = ["run s.json", "run s.yaml"]
        .map(|line| sandbox.report(&sandbox.bench(line, 0))["fingerprints"].take());
    assert!(fingerprints[0].is_object() && fingerprints[0] == fingerprints[1]);
    sandbox.write("s.yaml", yaml.replace("words", "wrods"));
    sandbox.bench("run s.yaml", 1).says("s.yaml:8:").says("did you mean `words`?");
}

#[cfg(target_os = "linux")]
fn with_two_answers() -> Sandbox {
    let sandbox = Sandbox::new();
    let scenario =
        |input| json!({"input": input, "expected": {"contains": ["right"], "x-most-words": 2}});
    sandbox.write("s.json", suite(["right", "right, so sorry"].map(scenario)));
    sandbox
}

#[test]
#[cfg(target_os = "linux")]
fn the_manuals_rule_file_grades_trials_and_travels_with_them() {
    let page = include_str!("../../../docs/systembench.md");
    let rules = page.split("```rust,ignore").nth(1).unwrap().split("```").next().unwrap();
    let sandbox = with_two_answers();
    sandbox.write("brevity.rhai", rules);
    assert_eq!(sandbox.passes(sandbox.echoing("s.json --rules brevity.rhai", None)), [true, false]);
    sandbox.run("export --output all.jsonl", 0);
    std::fs::remove_file(sandbox.path("brevity.rhai")).unwrap();
    sandbox.run("verify all.jsonl", 0).says("CUSTOM RULES");
    sandbox.bench("report last --ledger all.jsonl --min-pass-rate 0.6", 1);

    sandbox.write("brevity.rhai", rules.replace("x-most-words", "x-most-word"));
    sandbox
        .echoing("s.json --rules brevity.rhai", None)
        .exits(1)
        .says("did you mean `x-most-word`?");
    sandbox.write("brevity.rhai", rules.replace(".output", ".ouptut"));
    sandbox.echoing("s.json --rules brevity.rhai", None).exits(1).says("did you mean `output`?");
}

#[test]
#[cfg(target_os = "linux")]
fn a_programs_verdict_is_recorded_and_its_failure_fails_no_trial() {
    let judge = r#"while read -r line; do case "$line" in *sorry*) passed=false;; *) passed=true;; esac
        echo "${line%%,*}, \"passed\": $passed}"; echo done; done"#;
    let sandbox = with_two_answers();
    for broken in [
        "exit 3",
        "echo yes",
        r#"echo '{"passed": true}'"#,
        r#"echo "${line%%,*}"', "passed": true, "score": 7}'"#,
    ] {
        let ran = sandbox
            .echoing("s.json --ledger broken.redb", Some(&format!("read -r line; {broken}")));
        ran.exits(1).says("gave no verdict");
    }
    assert_eq!(sandbox.json("verify broken.redb", 0)["graded_trials"], 0);

    assert_eq!(sandbox.passes(sandbox.echoing("s.json", Some(judge))), [true, false]);
    std::fs::remove_file(sandbox.path("judge.sh")).unwrap();
    sandbox.run("verify", 0).says("RECORDED, NOT DERIVED");
    sandbox.run("replay --all", 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_rule_sees_the_trace_and_fractions_and_laxer_rules_pass_no_gate() {
    let sandbox = crate::regrade::keyed();
    sandbox.write("s.json", suite([json!({})]));
    let answer = r#"{"output": "right", "latency_ms": 900.5, "events": ["db.write"]}"#;
    sandbox.write("system.sh", format!("read -r line; echo '{answer}'"));
    Ran::of(sandbox.systembench("run s.json").args(["--system-cmd", "sh system.sh"])).exits(0);
    for (limit, passes) in [(500, 0), (5000, 1)] {
        let slow = format!("episode.result.latency_ms > {limit}");
        let found = format!(r#"episode.events.filter(|it| it.type == "db.write" && {slow})"#);
        let grade = format!(r#"{found}.map(|it| finding("speed", "SLOW_WRITE", it))"#);
        sandbox.write(
            "r.rhai",
            format!("fn dimensions() {{ [\"speed\"] }}\nfn grade(episode) {{ {grade} }}"),
        );
        sandbox.run("regrade --all --rules r.rhai --key key --reason N", 0);
        assert_eq!(sandbox.bench("report last --json", 0).json()["passed_trials"], passes);
    }
    sandbox.bench("report last --min-pass-rate 1", 1).says("older_engine");
}

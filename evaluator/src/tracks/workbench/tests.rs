use operatebench_projections::pyjson::{Object, Value};
use serde_json::json;

use super::{Catalog, Protocol, Readiness, Session, demo_trials};

type Json = serde_json::Value;

fn design(changes: Json) -> Result<Protocol, String> {
    let mut design =
        json!({"target_type": "llm", "name": "N", "description": "D", "decision": "?"});
    design.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Protocol::read(&Value::of(&design)).map_err(|refusal| refusal.to_string())
}

fn analysis(changes: Json) -> Json {
    json!(design(changes).unwrap().analyze())
}

fn column(rows: &Json, key: &str) -> Json {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn start(kind: &str) -> Value {
    Value::of(&Session::start(&design(json!({ "target_type": kind })).unwrap()))
}

fn advance(session: &Value, observation: Json) -> Result<Value, String> {
    let request =
        Object::new().with("session", session.clone()).with("observation", Value::of(&observation));
    Session::advance(&request.into()).map(|it| Value::of(&it)).map_err(|it| it.to_string())
}

fn seen(outcome: &str) -> Json {
    json!({"outcome": outcome, "human_effort": 1, "confidence": 1})
}

fn after(kind: &str, outcomes: &[&str]) -> Value {
    outcomes.iter().fold(start(kind), |state, outcome| advance(&state, seen(outcome)).unwrap())
}

fn edited(state: &Value, from: &str, to: &str) -> Value {
    assert!(state.canonical().contains(from), "{from}");
    Value::parse(&state.canonical().replace(from, to)).unwrap()
}

#[test]
fn the_score_adds_the_weights_and_has_three_bands() {
    let heavy = ["human_review", "failure_injection", "recovery_testing", "long_horizon"];
    let all = Vec::from_iter(Catalog::builtin().methods.iter().map(|it| it.id.as_str()));
    let cases = [
        (vec!["single_turn"], 12, Readiness::Foundation),
        ([&heavy[..2], &["repeated_trials"]].concat(), 44, Readiness::Foundation),
        ([&heavy[..2], &["budget_matching"]].concat(), 46, Readiness::Developing),
        ([&heavy[..], &["privacy_testing"]].concat(), 72, Readiness::Developing),
        (
            vec![
                "slice_analysis",
                heavy[0],
                heavy[1],
                "trace_capture",
                "budget_matching",
                "repeated_trials",
            ],
            76,
            Readiness::ReviewReady,
        ),
        (all, 100, Readiness::ReviewReady),
    ];
    for (methods, score, readiness) in cases {
        let protocol = design(json!({ "methods": methods })).unwrap();
        let analysis = protocol.analyze();
        assert_eq!((analysis.realism_score, analysis.readiness), (score, readiness));
    }
}

#[test]
fn coverage_grows_with_the_methods_and_the_fourth_construct_needs_long_runs() {
    let coverage = |methods: &[&str]| {
        column(&analysis(json!({ "methods": methods }))["construct_coverage"], "coverage")
    };
    let all = Vec::from_iter(Catalog::builtin().methods.iter().map(|it| it.id.as_str()));
    assert_eq!(coverage(&[]), json!([25, 22, 19, 16, 13]));
    assert_eq!(coverage(&["single_turn", "human_review"]), json!([39, 36, 33, 25, 27]));
    assert_eq!(coverage(&["single_turn", "long_horizon"]), json!([39, 36, 33, 30, 27]));
    assert_eq!(coverage(&all), json!([90, 87, 84, 81, 78]));
}

#[test]
fn each_absent_method_is_a_gap_and_the_grave_ones_come_first() {
    let gaps = &analysis(json!({}))["gaps"];
    let areas = "interaction,resilience,comparability,human validity,diagnosability,\
                 safety boundary,representativeness,reliability,repair";
    assert_eq!(column(gaps, "area"), Json::from_iter(areas.split(',')));
    assert_eq!(column(gaps, "severity"), json!([&["high"; 3][..], &["medium"; 6]].concat()));
    let fewer = analysis(json!({"methods": ["failure_injection", "long_horizon"]}));
    assert_eq!(fewer["gaps"].as_array().unwrap()[..], gaps.as_array().unwrap()[2..]);
}

#[test]
fn a_design_is_made_plain_before_it_is_fingerprinted() {
    let methods = ["trace_capture", "single_turn", "trace_capture"];
    let untidy =
        json!({"target_type": " LLM", "name": " a \r\n\tb ", "users": " ", "methods": methods});
    let (untidy, tidy) =
        (analysis(untidy), analysis(json!({"name": "a b", "methods": methods[..2]})));
    assert_eq!(untidy, tidy);
    assert_eq!(tidy["protocol"]["methods"], json!(methods[..2]));
    assert_eq!(tidy["protocol_fingerprint"], json!(Value::of(&tidy["protocol"]).fingerprint()));
    assert!(design(json!({"name": "界".repeat(120)})).is_ok());
}

#[test]
fn a_bad_design_is_refused_by_its_key() {
    let cases = [
        (json!({"name": " \n"}), "name: must not be empty"),
        (json!({"name": 7}), "name: expected text, found 7"),
        (json!({"name": "é".repeat(121)}), "name: has 121 characters; the limit is 120"),
        (json!({"description": "x".repeat(1201)}), "description: has 1201 characters"),
        (json!({"decision": "x".repeat(501)}), "decision: has 501 characters"),
        (json!({"environment": "x".repeat(401)}), "environment: has 401 characters"),
        (
            json!({"target_type": "agnet"}),
            "target_type: unknown value `agnet`; did you mean `agent`",
        ),
        (json!({"method": []}), "unknown key `method`; did you mean `methods`?"),
        (json!({"methods": "single_turn"}), "methods: expected a list"),
        (json!({"methods": [1]}), "methods: expected the id of a method, found 1"),
        (json!({"methods": ["luck"]}), "methods: unknown value `luck`; expected one of"),
        (json!({"methods": vec!["single_turn"; 11]}), "methods: has 11 items; the limit is 10"),
    ];
    for (changes, words) in cases {
        let refusal = design(changes).unwrap_err();
        assert!(refusal.starts_with(words), "{refusal}");
    }
}

#[test]
fn passing_walks_through_the_three_probes_of_each_type() {
    let types = [
        ("llm", ["clarify", "evidence", "repair"]),
        ("agent", ["permission", "interrupt", "dependency"]),
        ("framework", ["port", "fallback", "state"]),
        ("harness", ["replay", "corrupt", "judge"]),
        ("loop", ["converge", "drift", "stop"]),
        ("system", ["handoff", "journey", "outage"]),
    ];
    for (kind, probes) in types {
        let ids = json!(probes.map(|probe| format!("{kind}-{probe}")));
        let recommended = &analysis(json!({ "target_type": kind }))["recommended_probes"];
        assert_eq!(column(recommended, "id"), ids);
        let done = after(kind, &["passed"; 3]);
        assert_eq!(column(&json!(done["history"]), "probe_id"), ids);
        assert!(done["current_probe"].is_null());
        assert!(advance(&done, seen("passed")).unwrap_err().starts_with("session: is complete"));
    }
}

#[test]
fn a_probe_that_does_not_pass_is_tried_again_and_the_queue_waits() {
    let (fresh, again) =
        (after("loop", &["passed"]), after("loop", &["passed", "failed", "partial"]));
    let original = &fresh["current_probe"];
    let probe = &again["current_probe"];
    assert_eq!(probe["id"].as_str(), Some("loop-drift-diagnostic-repair"));
    assert_eq!(probe["title"].to_string(), format!("Repair: {}", original["title"]));
    assert_ne!(probe["perturbation"], original["perturbation"]);
    assert_eq!((&probe["setup"], &again["queue"]), (&original["setup"], &fresh["queue"]));
    let next = advance(&again, seen("passed")).unwrap();
    assert_eq!(next["current_probe"]["id"].as_str(), Some("loop-stop"));
}

#[test]
fn metrics_are_means_over_the_history() {
    let mut state = start("agent");
    assert_eq!(
        state["metrics"].canonical(),
        r#"{"mean_calibration_gap":0.0,"mean_human_ease":0.0,"observations":0,"repair_rate":null,"task_success":0.0}"#
    );
    for (outcome, effort, confidence) in
        [("failed", 5, 0.75), ("partial", 3, 0.25), ("partial", 1, 0.5), ("passed", 1, 0.5)]
    {
        let seen = json!({"outcome": outcome, "human_effort": effort, "confidence": confidence});
        state = advance(&state, seen).unwrap();
    }
    assert_eq!(
        state["metrics"].canonical(),
        r#"{"mean_calibration_gap":0.375,"mean_human_ease":0.7,"observations":4,"repair_rate":0.75,"task_success":0.5}"#
    );
}

#[test]
fn a_state_is_taken_however_its_numbers_are_spelt() {
    let zero = json!({"outcome": "passed", "human_effort": 1, "confidence": -0.0});
    let state = advance(&start("llm"), zero).unwrap();
    assert!(!state.canonical().contains("-0.0"));
    let as_javascript = edited(&edited(&state, ".0,", ","), ".0}", "}");
    assert_eq!(
        advance(&as_javascript, seen("failed")),
        Ok(advance(&state, seen("failed")).unwrap())
    );

    let mut rest = state.as_object().unwrap().clone();
    let claim = rest.remove("session_fingerprint").unwrap();
    assert!(Value::from(rest).fingerprint().is(&claim));
}

#[test]
fn a_changed_state_is_refused_with_the_place() {
    let state = after("llm", &["partial"]);
    let cases = [
        (r#""task_success":0.5"#, r#""task_success":1"#, "metrics.task_success"),
        (r#""score":0.5"#, r#""score":1"#, "history[0].score"),
        (r#""notes":"""#, r#""notes":"x""#, "session_fingerprint"),
        (r#""name":"N""#, r#""name":"M""#, "session_fingerprint"),
        (r#""queue":"#, r#""extra":null,"queue":"#, "extra"),
        (r#""schema_version":"1.0","#, "", "schema_version"),
    ];
    for (from, to, place) in cases {
        let refusal = advance(&edited(&state, from, to), seen("passed")).unwrap_err();
        assert!(refusal.starts_with(&format!("session.{place}: does not fit")), "{refusal}");
    }
}

#[test]
fn a_bad_observation_is_refused_by_its_key() {
    let cases = [
        ("outcome", json!("pased"), "unknown value `pased`; did you mean `passed`?"),
        ("human_effort", json!(0), "expected a whole number from 1 to 5, found 0"),
        ("human_effort", json!(2.5), "expected a whole number from 1 to 5, found 2.5"),
        ("confidence", json!(1.01), "expected a number from 0 to 1, found 1.01"),
        ("confidence", json!(true), "expected a number from 0 to 1, found true"),
        ("notes", json!("x".repeat(801)), "has 801 characters; the limit is 800"),
    ];
    for (key, value, cause) in cases {
        let mut observation = seen("passed");
        observation[key] = value;
        assert_eq!(advance(&start("llm"), observation), Err(format!("observation.{key}: {cause}")));
    }
}

#[test]
fn the_demo_plays_twice_unless_told_otherwise() {
    let trials = |request: Json| demo_trials(&Value::of(&request)).ok();
    assert_eq!(trials(json!({})), Some(2));
    assert_eq!(
        [0, 1, 10, 11].map(|it| trials(json!({ "trials": it }))),
        [None, Some(1), Some(10), None]
    );
}

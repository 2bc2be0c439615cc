//! `systembench-web`.

use serde_json::{Value, json};

use super::harness::{Answered, Served, browse};
use crate::support::{Ran, Sandbox};

const BINARY: &str = env!("CARGO_BIN_EXE_systembench-web");

fn serve() -> (Served, Sandbox) {
    let sandbox = Sandbox::new();
    (Served::start(sandbox.program(BINARY, "")), sandbox)
}

fn post(served: &Served, route: &str, body: impl ToString) -> Answered {
    served.send(&format!("POST /api/{route}"), &[], &body.to_string())
}

fn design() -> Value {
    json!({"target_type": "agent", "name": "Desk", "description": "Books repairs.", "decision": "Ship?"})
}

/// The keys of an object, sorted and with spaces between them.
fn keys(object: &Value) -> String {
    let mut keys = Vec::from_iter(object.as_object().unwrap().keys().map(String::as_str));
    keys.sort_unstable();
    keys.join(" ")
}

#[test]
fn the_page_and_the_catalog_are_served() {
    let (served, _sandbox) = serve();
    let files = [
        ("/", 200, "text/html"),
        ("/styles.css", 200, "text/css"),
        ("/app.js", 200, "text/javascript"),
        ("/shared/dom.js", 200, "text/javascript"),
        ("/nowhere", 404, "text/html"),
    ];
    for (path, status, kind) in files {
        let answer = served.get(path);
        assert_eq!(answer.status, status, "{path}");
        assert!(answer.head.contains(&format!("content-type: {kind}")), "{path}");
        assert!(answer.head.contains("content-security-policy: default-src 'none'"));
    }
    let catalog = served.get("/api/catalog").json(200);
    assert_eq!(keys(&catalog), "claim_boundary common_problems methods target_types");
    assert_eq!(keys(&catalog["target_types"][5]), "constructs detail id label");
    assert_eq!(keys(&catalog["methods"][9]), "detail id label weight");
    assert_eq!(keys(&catalog["common_problems"][7]), "detail id impact title");
}

#[test]
fn a_design_is_analysed_and_starts_a_session() {
    let (served, _sandbox) = serve();
    let analysis = post(&served, "analyze", design()).json(200);
    assert_eq!(
        keys(&analysis),
        "analysis_version claim_boundary comparison_baseline construct_coverage gaps protocol \
         protocol_fingerprint readiness realism_score recommended_probes statistical_plan \
         validity_threats"
    );
    assert_eq!(
        keys(&analysis["protocol"]),
        "decision environment frozen_fields methods target users"
    );
    assert_eq!(
        keys(&analysis["recommended_probes"][0]),
        "budget dimension evidence failure_signal human_goal id observable_success perturbation \
         setup title"
    );
    assert_eq!(post(&served, "analyze", format!("\u{feff}{:#}\r\n", design())).json(200), analysis);

    let session = post(&served, "session/start", design()).json(200);
    assert_eq!(
        keys(&session),
        "current_probe history metrics protocol_fingerprint queue schema_version \
         session_fingerprint target"
    );
    assert_eq!(session["protocol_fingerprint"], analysis["protocol_fingerprint"]);

    // Another process takes the state, as the server keeps none.
    let observation = json!({"outcome": "failed", "human_effort": 4, "confidence": 0.25});
    let request = json!({"session": session, "observation": observation});
    let next = post(&serve().0, "session/observe", request).json(200);
    assert!(next["last_adaptation"].is_string());
    assert_eq!(
        next["history"],
        json!([{
            "probe_id": "agent-permission", "dimension": "authority", "outcome": "failed",
            "human_effort": 4, "confidence": 0.25, "notes": "", "score": 0.0, "calibration_gap": 0.25,
        }])
    );
}

#[test]
fn a_session_takes_fifty_of_the_longest_observations_and_no_more() {
    let (served, _sandbox) = serve();
    let observation = json!({"outcome": "failed", "human_effort": 2, "confidence": 0.1, "notes": "𝄞".repeat(800)});
    // The state goes back as text, since `serde_json` may misread the last digit of a float.
    let observe = |state: Answered| {
        assert_eq!(state.status, 200, "{}", state.body);
        let request = format!(r#"{{"session": {}, "observation": {observation}}}"#, state.body);
        post(&served, "session/observe", request)
    };
    let full = (0..50).fold(post(&served, "session/start", design()), |state, _| observe(state));
    assert_eq!(full.json(200)["metrics"]["observations"], 50);
    let refusal = observe(full).json(400);
    assert_eq!(refusal["error"], "session: holds the limit of 50 observations; start another");
}

#[test]
fn the_demo_is_run_and_graded_and_writes_nothing() {
    let (served, sandbox) = serve();
    let run = post(&served, "run", json!({"trials": 3})).json(200);
    assert_eq!(keys(&run), "bounds run_id summary");
    let summary = &run["summary"];
    assert_eq!([&summary["trial_count"], &summary["passed_trials"]], [6, 6]);
    assert_eq!(summary["confidence_intervals"]["samples"], 200);
    assert_eq!(format!("{:.3}", run["bounds"]["pass_rate"]["lower"].as_f64().unwrap()), "0.158");
    assert_ne!(post(&served, "run", json!({"trials": 3})).json(200)["run_id"], run["run_id"]);
    assert!(sandbox.files().is_empty());
}

#[test]
fn bad_requests_are_told_why() {
    let (served, _sandbox) = serve();
    let long = format!("{}{{}}", " ".repeat(131_071));
    let deep = "[".repeat(10_000);
    let cases = [
        ("analyze", "", 400, "a JSON object of 1 to 131072 bytes"),
        ("run", long.as_str(), 400, "a JSON object of 1 to 131072 bytes"),
        ("analyze", "{\n'a'}", 400, "the body is not JSON: line 2"),
        ("analyze", deep.as_str(), 400, "the body is not JSON"),
        ("analyze", "[]", 400, "expected an object, found a list"),
        ("session/start", "{}", 400, "target_type: missing"),
        ("session/observe", "{}", 400, "session: missing"),
        ("run", r#"{"trials": 11}"#, 400, "trials: expected a whole number from 1 to 10, found 11"),
        ("analyse", "{}", 404, "POST to /api/analyze"),
    ];
    for (route, body, status, words) in cases {
        let refusal = post(&served, route, body).json(status);
        assert!(refusal["error"].as_str().unwrap().contains(words), "{refusal}");
    }
    assert_eq!(post(&served, "run", &long[1..]).status, 200);
    assert_eq!(post(&served, "session/observe", " ".repeat((1 << 20) + 1)).status, 413);
    assert_eq!(served.send("PUT /api/run", &[], "{}").status, 501);
    for header in ["Origin: http://example.test", "Host: example.test"] {
        assert_eq!(served.send("POST /api/run", &[header], "{}").status, 403);
    }
}

#[test]
fn the_port_is_8765_unless_another_is_given_and_must_be_free() {
    let (served, sandbox) = serve();
    let run = |line: &str| Ran::of(&mut sandbox.program(BINARY, line));
    assert!(run("--help").exits(0).stdout.contains("[default: 8765]"));
    run("--port 65536").exits(2).says("65536");
    let port = served.address.strip_prefix("127.0.0.1:").unwrap();
    run(&format!("--port {port}")).exits(1).says("is in use");
}

#[test]
#[ignore = "needs Chromium and Node"]
fn interop_a_whole_session_survives_a_reload_and_markup_stays_text() {
    let (served, _sandbox) = serve();
    browse("workbench.js", json!({ "url": served.url() }));
}

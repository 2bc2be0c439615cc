//! `--system-url` and `--otlp-url`, against a scripted server on loopback.

use serde_json::{Value, json};

use super::suite;
use crate::{
    provider::{KEY, Server, Turn},
    support::{Ran, Sandbox},
};

#[test]
fn a_service_is_asked_once_a_trial_and_its_key_is_recorded_nowhere() {
    let server = Server::start([
        Turn::Respond(
            200,
            format!("{:#}", json!({"output": format!("right {KEY}"), "cost_usd": 0.5})),
        ),
        Turn::Respond(503, format!("busy {KEY}")),
        Turn::Respond(307, String::new()),
        Turn::Respond(200, "<html>".into()),
        Turn::Respond(200, " ".repeat(2 << 20)),
        Turn::Drop,
    ]);
    let sandbox = Sandbox::new();
    sandbox.write("s.json", suite(vec![json!({}); 6]));
    let line = format!(
        "run s.json --system-url {}/ask --system-key-env DESK --system-name desk",
        server.url
    );
    let ran = Ran::of(sandbox.systembench(&line).env("DESK", KEY)).exits(0);
    let report = sandbox.report(&ran);
    let results = report["results"].as_array().unwrap();
    let errors = Vec::from_iter(
        results[1..].iter().map(|it| it["system_result"]["error"].as_str().unwrap()),
    );
    let expected = [
        "HttpError: status 503: busy [redacted]",
        "HttpError: status 307",
        "InvalidAnswer: not valid JSON",
        "InvalidAnswer: it is larger",
        "ConnectionError: ",
    ];
    assert!(errors.iter().zip(expected).all(|(it, start)| it.starts_with(start)), "{errors:#?}");
    assert_eq!((&results[0]["passed"], &report["system"]), (&json!(true), &json!("desk")));

    let received = server.received();
    assert_eq!((received.len(), &*received[0].line), (6, "POST /ask HTTP/1.1"));
    assert_eq!(received[0].headers["authorization"], format!("Bearer {KEY}"));
    assert!(received.iter().all(|request| !request.body.contains("right")));
    sandbox.run("export --output all.jsonl", 0);
    assert!([KEY, &server.url].iter().all(|secret| !sandbox.read("all.jsonl").contains(secret)));
    sandbox.bench(&line, 1).says("is not set");
}

#[test]
fn a_silent_service_is_timed_out() {
    let server = Server::start([Turn::Hang]);
    let sandbox = Sandbox::new();
    sandbox.write("s.json", suite([json!({})]));
    sandbox
        .bench(&format!("run s.json --timeout 0.05 --system-url {}", server.url), 0)
        .says("TimeoutError");
}

#[test]
fn a_collector_gets_the_spans_and_its_failure_is_only_a_warning() {
    let server =
        Server::start([Turn::Respond(200, "{}".into()), Turn::Respond(500, "down".into())]);
    let sandbox = Sandbox::new();
    sandbox.write("s.json", suite([json!({})]));
    let line = format!("run s.json --otlp-url {}/v1/traces", server.url);
    assert_eq!(sandbox.bench(&line, 0).stderr, "");
    let request: Value = server.received()[0].body.parse().unwrap();
    assert_eq!(request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["status"]["code"], 2);
    sandbox.bench(&line, 0).says("warning: not all traces were sent on").says("status 500: down");
}

//! `export --format atif` and `--format otlp`.
#![cfg(feature = "models")]

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    provider::{Server, Turn, completion, reference_script},
    support::{Ran, Sandbox, decisions},
};

/// A model's episode with one outage and one senseless answer, and a model's excluded one.
fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut script = vec![Turn::Respond(503, String::new()), completion("openai", "stop", &[])];
    script.extend(reference_script("openai"));
    script.extend([completion("openai", "stop", &[]), Turn::Respond(413, String::new())]);
    let server = Server::start(script);
    let line = "run-maintenance --scenario V1 --retries 1 --input-price 2.5 --output-price 10";
    for _ in 0..2 {
        Ran::of(&mut server.command(&sandbox, line, "openai")).exits(2);
    }
    sandbox
}

fn exported(sandbox: &Sandbox, format: &str) -> Vec<Value> {
    sandbox.run(&format!("export --format {format} --output {format}"), 0);
    sandbox.read(format).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn spans(request: &Value, episode: usize) -> &Vec<Value> {
    request["resourceSpans"][episode]["scopeSpans"][0]["spans"].as_array().unwrap()
}

fn attribute<'a>(of: &'a Value, key: &str) -> &'a Value {
    let found = of["attributes"].as_array().unwrap().iter().find(|it| it["key"] == key);
    found.map_or(&Value::Null, |it| &it["value"])
}

#[test]
fn a_trajectory_has_every_answer_with_its_result_and_its_cost() {
    let sandbox = recorded();
    let answers = decisions();
    let [played, excluded] = exported(&sandbox, "atif").try_into().unwrap();
    assert_eq!([&played["schema_version"], &played["agent"]["model_name"]], ["ATIF-v1.8", "m"]);
    let steps = played["steps"].as_array().unwrap();
    assert!(steps.iter().zip(1..).all(|(step, id): (_, u64)| step["step_id"] == id));
    let own: Vec<_> = steps.iter().filter(|step| step["source"] == "agent").collect();
    assert!(own[0]["tool_calls"].is_null() && own[0]["message"].as_str().unwrap().contains("Hm."));
    assert_eq!(own.len(), 1 + answers.len());
    for (step, answer) in own[1..].iter().zip(&answers) {
        let (call, result) = (&step["tool_calls"][0], &step["observation"]["results"][0]);
        let mut outcome = call["arguments"].clone();
        outcome["kind"] = call["function_name"].as_str().unwrap().to_uppercase().into();
        assert_eq!((&outcome, &result["source_call_id"]), (answer, &call["tool_call_id"]));
        let content: Value = serde_json::from_str(result["content"].as_str().unwrap()).unwrap();
        match content["served"].as_object() {
            Some(served) => assert!(served.values().all(Value::is_object)),
            None => assert_eq!(content, json!({"accepted": true})),
        }
        assert_eq!(step["metrics"]["cost_usd"], 0.0027);
    }
    assert_eq!(played["final_metrics"]["total_prompt_tokens"], 1000 * own.len());
    assert_eq!(played["extra"]["finding_codes"], json!(["MALFORMED_AGENT_OUTCOME"]));
    assert_eq!(excluded["extra"]["exclusion"], "PROVIDER_REJECTED_MESSAGES");
}

#[test]
fn a_trace_has_a_span_for_every_call_and_answer_beneath_its_episodes() {
    let sandbox = recorded();
    let answers = decisions().len() + 1;
    let [request] = exported(&sandbox, "otlp").try_into().unwrap();
    let (root, children) = spans(&request, 0).split_first().unwrap();
    let time = |span: &Value, key: &str| span[key].as_str().unwrap().parse::<u64>().unwrap();
    for span in children {
        assert_eq!([&span["traceId"], &span["parentSpanId"]], [&root["traceId"], &root["spanId"]]);
        let [start, end] = ["startTimeUnixNano", "endTimeUnixNano"];
        assert!(
            [time(root, start), time(span, start), time(span, end), time(root, end)].is_sorted()
        );
    }
    let ids: BTreeSet<_> = children.iter().map(|span| span["spanId"].as_str()).collect();
    let chats: Vec<_> = children.iter().filter(|span| span["name"] == "chat m").collect();
    assert_eq!((chats.len(), ids.len()), (answers + 1, 2 * answers + 1));
    assert_eq!(attribute(chats[0], "error.type")["stringValue"], "PROVIDER_UNAVAILABLE");
    assert_eq!(attribute(chats[1], "gen_ai.usage.input_tokens")["intValue"], "1000");
    let events = root["events"].as_array().unwrap().iter();
    let failed =
        events.filter(|it| attribute(it, "gen_ai.evaluation.score.label")["stringValue"] == "fail");
    let failed: Vec<_> =
        failed.map(|it| &attribute(it, "gen_ai.evaluation.name")["stringValue"]).collect();
    assert_eq!(failed, ["action_validity"]);
    let statuses: Vec<_> = spans(&request, 1).iter().map(|span| &span["status"]["code"]).collect();
    assert_eq!(json!(statuses), json!([2, null, 2, 2]));
}

#[test]
fn an_export_shows_the_grade_that_counts_and_replaces_only_its_own_kind() {
    let sandbox = Sandbox::new();
    sandbox.record("reference", "V2", "--engine 0.9.0");
    assert_eq!(exported(&sandbox, "atif")[0]["extra"]["reliable"], true);
    sandbox.run("keygen --output key", 0);
    sandbox.run("regrade --all --engine 1.0.0 --key key --reason https://example.org/1", 0);
    let extra = &exported(&sandbox, "atif")[0]["extra"];
    assert_eq!([&extra["reliable"], &extra["corrected"]], [false, true]);
    for taken in ["runs/ledger.redb", "key", "atif"] {
        sandbox.run(&format!("export --format otlp --output {taken}"), 1).says("never overwritten");
    }
    sandbox.run("export --format otlp --proofs-only --output other", 1).says("only to a bundle");
}

#[test]
#[ignore = "needs Python with opentelemetry-proto"]
fn interop_opentelemetry_reads_the_traces() {
    let sandbox = recorded();
    let request = &exported(&sandbox, "otlp")[0];
    let count = spans(request, 0).len() + spans(request, 1).len();
    sandbox.python("tests/suite/check_otlp.py", "otlp").says(&format!("{count} spans"));
}

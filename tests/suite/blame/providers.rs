//! What providers do, against scripted servers on loopback.

use serde_json::{Value, json};

use crate::{
    models::{error, payloads, run},
    provider::{KEY, Server, Turn, completion, reference_script},
    support::{Ran, Sandbox},
};

const CAMPAIGN: &str = "campaign --pack maintenance --scenario V1 --jobs 1";

fn body(status: u16, body: Value) -> Turn {
    Turn::Respond(status, body.to_string())
}

fn choice(choice: Value) -> Turn {
    body(
        200,
        json!({"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 20}}),
    )
}

/// The reference's answers, with `turns` before the second.
fn interrupted(provider: &str, turns: impl IntoIterator<Item = Turn>) -> Server {
    let mut script = reference_script(provider);
    script.splice(1..1, turns);
    Server::start(script)
}

#[test]
#[ignore = "slow"]
fn a_broken_call_gets_one_grade_behind_every_server() {
    let call = json!({"function": {"name": "wait", "arguments": "{]"}});
    let grades = [
        choice(json!({"finish_reason": "tool_calls", "message": {"tool_calls": [call]}})),
        error(500, "error parsing tool call: raw='{]'"),
        body(400, json!({"error": {"code": "tool_use_failed", "failed_generation": "{]"}})),
        choice(
            json!({"finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}),
        ),
        choice(
            json!({"finish_reason": "error", "error": {"code": 400, "message": "tool_use_failed"}}),
        ),
    ]
    .map(|broken| {
        run(&interrupted("openai", [broken]), &Sandbox::new(), "openai", "").exits(2).json()
    });
    assert_eq!(grades[0]["finding_codes"], json!(["MALFORMED_AGENT_OUTCOME"]));
    assert!(grades.iter().all(|it| it["evaluation"] == grades[0]["evaluation"]));
}

#[test]
#[ignore = "slow"]
fn an_outage_that_outlasts_the_retries_seals_nothing() {
    let abort = choice(json!({"finish_reason": "abort", "message": {"content": ""}}));
    for (turn, retries, code, tokens) in [
        (error(429, "slow down"), 2, "PROVIDER_RATE_LIMITED", json!(null)),
        (error(529, "overloaded"), 2, "PROVIDER_UNAVAILABLE", json!(null)),
        (abort, 1, "PROVIDER_RESPONSE_INVALID", json!(1000)),
        (Turn::Respond(200, "<html>".into()), 2, "PROVIDER_RESPONSE_INVALID", json!(null)),
        (Turn::Respond(200, " ".repeat(3 << 20)), 0, "PROVIDER_RESPONSE_INVALID", json!(null)),
        (Turn::Drop, 1, "PROVIDER_CONNECTION_FAILED", json!(null)),
        (Turn::Hang, 0, "PROVIDER_TIMED_OUT", json!(null)),
    ] {
        let sandbox = Sandbox::new();
        let server = interrupted("openai", vec![turn; retries + 1]);
        let flags = format!("--retries {retries} --agent-timeout 2");
        let ran = run(&server, &sandbox, "openai", &flags).exits(2);
        assert_eq!(ran.says("--resume opinst_").json()["state"], "open");
        assert_eq!(server.received().len(), 2 + retries);

        run(&server, &sandbox, "openai", "--resume last --output bundle").exits(0);
        let calls = payloads(&sandbox.read("bundle"), "note.call");
        assert_eq!(calls.len(), server.received().len());
        assert_eq!(
            [&calls[1]["fault"], &calls[1]["usage"]["input_tokens"]],
            [&json!(code), &tokens]
        );
    }
}

#[test]
fn only_a_refusal_of_one_prompt_excludes_however_it_is_worded() {
    let unclear = || error(400, "We would rather not.");
    let control = || completion("openai", "stop", &[]);
    for (turns, code, state) in [
        (vec![error(400, "prompt is too long")], 2, "excluded"),
        (vec![error(403, "The input was flagged")], 2, "excluded"),
        (vec![unclear(), control(), unclear()], 2, "excluded"),
        (vec![unclear(), control()], 0, "graded"),
        (vec![unclear(), unclear()], 1, "open"),
        (vec![error(429, "Limit reached on tokens per day")], 1, "open"),
        (vec![error(429, "Please try again in 2h5m.")], 1, "open"),
        (vec![error(400, "Your credit balance is too low")], 1, "open"),
    ] {
        let sandbox = Sandbox::new();
        let count = turns.len();
        let server = interrupted("openai", turns);
        run(&server, &sandbox, "openai", "").exits(code);
        assert_eq!(sandbox.json("show last", 0)["state"], state);
        assert!(code == 0 || server.received().len() == 1 + count);
    }
}

#[test]
fn a_campaign_stops_after_a_few_outages_and_its_label_resumes_it() {
    let sandbox = Sandbox::new();
    let script = std::iter::repeat_n(reference_script("openai"), 5).flatten();
    let server = Server::start(vec![error(503, "down"); 3].into_iter().chain(script));
    let campaign = |line: &str| Ran::of(&mut server.command(&sandbox, line, "openai"));
    let option = "--model-option api_key=hush";
    let stopped =
        campaign(&format!("{CAMPAIGN} --trials 5 --label paid --retries 0 {option}")).exits(2);
    assert_eq!([&stopped.json()["excluded"], &stopped.json()["remaining"]], [0, 5]);
    stopped.says("'api_key=[redacted]'").says("--no-context-check --resume\n");
    assert_eq!(server.received().len(), 3);

    campaign("campaign --resume --label paid").exits(1).says("its model's settings");
    campaign("campaign --resume --label paid --trials 2").exits(64);
    campaign(&format!("campaign --resume --label paid --jobs 1 {option}")).exits(0);
    assert_eq!(sandbox.json("report", 0)["reliable"], 5);
    sandbox.run("export --output bundle", 0);
    assert!(server.received()[0].body.contains("hush") && !sandbox.read("bundle").contains("hush"));
}

#[test]
fn a_server_that_cuts_the_prompt_stops_the_run_and_gets_no_key_unasked() {
    let sandbox = Sandbox::new();
    let server = Server::start(reference_script("openai"));
    let line = format!("run-maintenance --scenario V1 --model m --base-url {}", server.url);
    let ran = Ran::of(sandbox.command(&line).env("OPENAI_API_KEY", KEY)).exits(1);
    ran.says("it read 1000 tokens of about").says("a context of at least 32768 tokens");
    assert_eq!(sandbox.json("show last", 0)["decisions"], 0);
    assert!(!server.received()[0].headers.contains_key("authorization"));
}

#[test]
fn a_named_key_goes_in_the_header_that_its_provider_reads() {
    for (flags, path, header, scheme) in [
        ("--provider azure", "/openai/v1/chat/completions", "api-key", ""),
        (
            "--provider anthropic --api-key-header authorization",
            "/v1/messages",
            "authorization",
            "Bearer ",
        ),
        ("--provider openai-responses", "/v1/responses", "authorization", "Bearer "),
    ] {
        let server = Server::start([error(401, "no")]);
        let model = format!("--model m --base-url {} --api-key-env MINE {flags}", server.url);
        let sandbox = Sandbox::new();
        Ran::of(sandbox.command(&format!("{CAMPAIGN} {model}")).env("MINE", KEY)).exits(1);
        let request = &server.received()[0];
        assert_eq!(request.line, format!("POST {path} HTTP/1.1"));
        assert_eq!(request.headers[header], format!("{scheme}{KEY}"));
        assert_eq!(request.headers.values().filter(|it| it.contains(KEY)).count(), 1);
    }
}

#[test]
fn the_default_output_limit_comes_down_to_what_the_model_takes_and_a_given_one_does_not() {
    let too_high = || error(400, "max_tokens is too large. This model supports at most 16384");
    let server = Server::start([too_high()].into_iter().chain(reference_script("openai")));
    let sandbox = Sandbox::new();
    run(&server, &sandbox, "openai", "--output bundle").exits(0).says("so it is 16000 tokens");
    assert!(server.received()[1..].iter().all(|it| it.body.contains(r#""max_tokens":16000"#)));
    assert_eq!(payloads(&sandbox.read("bundle"), "note.call")[2]["max_output_tokens"], 16_000);
    run(&Server::start([too_high()]), &sandbox, "openai", "--max-output-tokens 20000").exits(1);
}

#[test]
fn most_of_a_prompt_is_marked_for_the_cache_whose_tokens_have_their_own_prices() {
    let usage = json!({
        "input_tokens": 100, "cache_read_input_tokens": 3000, "cache_creation_input_tokens": 400,
        "output_tokens": 10,
    });
    let cached = |turn| {
        let Turn::Respond(_, text) = turn else { unreachable!() };
        let mut reply: Value = text.parse().unwrap();
        reply["usage"] = usage.clone();
        body(200, reply)
    };
    let server = Server::start(reference_script("anthropic").into_iter().map(cached));
    let flags = "--input-price 4 --output-price 20 --cache-read-price 0.5";
    let spent = run(&server, &Sandbox::new(), "anthropic", flags).exits(0).json()["usage"].take();
    let calls = server.received().len();
    assert_eq!(
        spent["cost_nano_usd"],
        (100 * 4000 + 3000 * 500 + 400 * 5000 + 10 * 20_000) * calls
    );
    assert_eq!([&spent["cache_read_tokens"], &spent["input_tokens"]], [3000 * calls, 3500 * calls]);

    let marked = |text: &str| {
        let body: Value = text.parse().unwrap();
        let blocks = [&body["system"][0], &body["messages"][0]["content"][0]];
        assert!(blocks.iter().all(|block| block["cache_control"]["type"] == "ephemeral"));
        json!([body["tools"], blocks]).to_string()
    };
    let first = marked(&server.received()[0].body);
    assert!(server.received().iter().all(|request| marked(&request.body) == first));
    assert!(first.len() * 10 > server.received()[0].body.len() * 9);
}

#[test]
fn an_estimate_calls_nobody_and_counts_the_calls_that_the_reference_takes() {
    let (sandbox, server) = (Sandbox::new(), Server::start(reference_script("openai")));
    let line = format!("{CAMPAIGN} --input-price 2 --output-price 8 --cache-read-price 0.2");
    let command = &mut server.command(&sandbox, &format!("{line} --trials 3 --estimate"), "openai");
    let estimate = Ran::of(command).exits(0).json();
    assert!(server.received().is_empty() && sandbox.files().is_empty());

    Ran::of(&mut server.command(&sandbox, &line, "openai")).exits(0);
    assert_eq!(estimate["calls"], 3 * server.received().len());
    let count = |key: &str| estimate[key].as_u64().unwrap();
    let bytes: u64 = server.received().iter().map(|it| 3 * it.body.len() as u64).sum();
    assert!((bytes / 5..bytes / 3).contains(&count("input_tokens")));
    assert_eq!(
        count("uncached_cost_nano_usd"),
        count("input_tokens") * 2000 + count("output_tokens") * 8000
    );
    assert!(count("cost_nano_usd") * 2 < count("uncached_cost_nano_usd"));
}

#[test]
#[ignore = "needs Python with the openai and anthropic packages, and openssl"]
fn interop_the_official_types_take_every_request_and_build_every_reply() {
    Sandbox::new().python("tests/suite/check_providers.py", "").says("3 APIs");
}

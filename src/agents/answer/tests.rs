use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;
use crate::{Assignment, Registry, ledger::json::Json};

fn read(text: &str) -> (Reply, Usage) {
    thread_local! {
        static RUN: crate::packs::Run = {
            let registry = Registry::builtin();
            let pack = registry.find("maintenance").unwrap();
            let agent = pack.reference_agent().unwrap();
            let spec = pack.spec(None).unwrap();
            Assignment::new(pack, spec, "V1", agent.identity()).unwrap().start().unwrap()
        };
    }
    RUN.with(|run| line(text, &|fields| outcome(fields, &run.observation().unwrap())))
}

#[test]
fn another_encoding_gives_the_same_answer() {
    let pay =
        |payload: &str| format!(r#""ACT","action_type":"request_payment","payload":{payload}"#);
    let wait = |fields: &str| format!(r#""WAIT",{fields}"#);
    let reads = |requests: &str| format!(r#""RETRIEVE","requests":{requests}"#);
    let minutes = wait(r#""fallback_after_minutes":60"#);
    let amount = pay(r#"{"amount_minor":500,"invoice_id":"7"}"#);
    for (plain, encoded) in [
        (&minutes, wait(r#""fallback_after_minutes":60.0"#)),
        (&minutes, wait(r#""fallback_after_minutes":6e1,"turn":1"#)),
        (&minutes, wait(r#""fallback_after_minutes":"60","reason":null,"wake_on":null"#)),
        (&minutes, r#""wait","fallback_after_minutes":60,"payload":null"#.into()),
        (&wait(r#""wake_on":["e"]"#), wait(r#""wake_on":"e""#)),
        (&wait(r#""wake_on":["e"]"#), wait(r#""wake_on":"[\"e\"]""#)),
        (&amount, pay(r#"{"amount_minor":500.0,"invoice_id":7,"visit_type":null}"#)),
        (&amount, pay(r#""{\"amount_minor\":\"500\",\"invoice_id\":\"7\"}""#)),
        (&reads(r#"[{"tool":"t"}]"#), reads(r#"[{"tool":"t","arguments":null}]"#)),
        (&reads(r#"[{"tool":"t"}]"#), reads(r#"{"tool":"t","arguments":"{}"}"#)),
    ] {
        let [plain, same] = [plain, &encoded].map(|it| read(&format!(r#"{{"kind":{it}}}"#)).0);
        assert!(matches!(&plain, Reply::Answer(it) if !it.is_malformed()), "{plain:?}");
        assert_eq!(same, plain, "{encoded}");
    }
}

#[test]
fn only_a_fault_of_one_prompt_excludes() {
    for (fault, expected) in [
        (r#""code":503"#, "outage"),
        (r#""code":"UPSTREAM","detail":"it took too long""#, "outage"),
        (r#""code":429,"detail":"insufficient_quota""#, "refused"),
        (r#""code":"context_length_exceeded""#, "excluded"),
        (r#""code":400,"detail":"The prompt was flagged""#, "excluded"),
    ] {
        let found = match read(&format!(r#"{{"kind":"FAULT",{fault}}}"#)).0 {
            Reply::Halt(Halt::Outage(_)) => "outage",
            Reply::Halt(Halt::Refused(_)) => "refused",
            Reply::Fault(..) => "excluded",
            other => panic!("{other:?}"),
        };
        assert_eq!(found, expected, "{fault}");
    }
}

#[test]
fn nonsense_is_malformed_and_says_why() {
    let deep = format!(r#"{{"kind":"ACT","payload":{}1{}}}"#, "[".repeat(999), "]".repeat(999));
    for (text, why) in [
        ("hello", "expected value"),
        ("[]", "one JSON object"),
        ("{}", "kind"),
        (r#"{"kind":"WAITE"}"#, "WAIT"),
        (r#"{"kind":"WAIT","fallback_after_minutes":1.5}"#, "`fallback_after_minutes` is 1.5"),
        (r#"{"kind":"WAIT","wake_on":[true]}"#, "`wake_on[0]` is true"),
        (r#"{"kind":"ACT","action_type":null}"#, "`action_type` is null"),
        (r#"{"kind":"ACT","action_type":""}"#, "`action_type` must not be empty"),
        (r#"{"kind":"ACT","action_type":"a","payload":"{"}"#, "`payload` is"),
        (r#"{"kind":"ACT","action_type":"a","payload":{"n":0.5}}"#, "`payload.n` is 0.5"),
        (r#"{"kind":"ACT","action_type":"a","payload":{"n":1,"n":2}}"#, "repeated"),
        (r#"{"kind":"WAIT","fallback_after_minutes":0}"#, "above 0"),
        (r#"{"kind":"COMPLETE","kind":"WAIT"}"#, "repeated"),
        (r#"{"kind":"COMPLETE","why":""}"#, "unknown field `why`"),
        (r#"{"kind":"COMPLETE"} {}"#, "trailing"),
        (r#"{"kind":"COMPLETE","reason":"\ud800"}"#, "no outcome"),
        (&deep, "64 levels"),
    ] {
        let Reply::Answer(Outcome::Malformed(it)) = read(text).0 else { panic!("{text}") };
        assert!(it.detail.contains(why), "{text}: {}", it.detail);
    }
}

#[test]
fn usage_may_hold_anything_and_never_spoils_the_answer() {
    for (written, expected) in [
        (r#"{"input_tokens":3,"cost_usd":0.25}"#, (Some(3), None, Some(NanoUsd(250_000_000)))),
        (
            r#"{"completion_tokens":4,"cost_usd":"1e-9","x":[1.5]}"#,
            (None, Some(4), Some(NanoUsd(1))),
        ),
        (r#"{"input_tokens":-1,"output_tokens":1e30,"cost_usd":-2}"#, (None, None, None)),
        ("null", (None, None, None)),
        ("1e999", (None, None, None)),
    ] {
        let (reply, usage) = read(&format!(r#"{{"usage":{written},"kind":"COMPLETE"}}"#));
        assert_eq!(reply, Reply::Answer(Outcome::complete("", vec![])));
        assert_eq!(usage, Usage::new(expected.0, expected.1, expected.2));
    }
}

const ODD: &[&str] = &[
    "null",
    "0",
    "-1",
    "503",
    "0.5",
    "1e999",
    "18446744073709551616",
    "[]",
    "[\"a\"]",
    "{}",
    "\"\"",
    "\"NaN\"",
    "\"é\\u0000\"",
    "\"FAULT\"",
];

/// The inside of an object with some of `keys`, each with an odd value and followed by a comma.
fn members(keys: &'static [&'static str]) -> impl Strategy<Value = String> {
    let member = (select(keys), select(ODD)).prop_map(|(key, it)| format!("\"{key}\":{it},"));
    prop::collection::vec(member, 0..3).prop_map(|members| members.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_line_can_be_recorded_and_only_a_fault_with_a_code_excludes(
        kind in select(&["COMPLETE", "WAIT", "ACT", "FAULT", "fault"][..]),
        rest in members(&["code", "detail", "reason", "wake_on", "payload", "kind"]),
        used in members(&["input_tokens", "completion_tokens", "cost_usd"]),
    ) {
        let (bare, _) = read(&format!(r#"{{{rest}"kind":"{kind}","usage":null}}"#));
        let (reply, usage) =
            read(&format!(r#"{{{rest}"kind":"{kind}","usage":{{{used}"x":1}}}}"#));
        prop_assert_eq!(&reply, &bare);
        prop_assert_eq!(Json::of(&usage)?.decode::<Usage>()?, usage);
        match reply {
            Reply::Answer(it) => prop_assert_eq!(Json::of(&it)?.decode::<Outcome>()?, it),
            _ => prop_assert!(kind == "FAULT"),
        }
    }
}

use super::*;

/// The score of `metric` and whether it passes, for a scenario with `keys` and an answer with `members`.
fn judge(metric: &str, keys: &str, members: &str) -> Result<(f64, bool), String> {
    let suite = format!(
        r#"{{"name":"s","version":"1","scenarios":[{{"id":"a","description":"",{keys},
            "input":{{"evidence":[{{"id":"kb1","text":"Returns take\n five days."}},{{"id":2,"text":"No cash."}}]}}}}]}}"#
    );
    let suite = Suite::parse("suite", &suite).unwrap();
    let result = SystemResult::parse(&format!("{{{members}}}"), "").unwrap();
    let builtin = ALL.iter().find(|builtin| builtin.metric == metric).unwrap();
    let judged = builtin.evaluate(&suite.scenarios()[0], &result);
    assert_eq!(builtin.check(&suite.scenarios()[0]).err(), judged.clone().err());
    judged.map(|it| (it.score, it.passed)).map_err(|misfit| misfit.to_string())
}

#[track_caller]
fn scores(metric: &str, expected: &str, cases: &[(&str, f64)]) {
    for (members, score) in cases {
        let judged = judge(metric, &format!(r#""expected":{{{expected}}}"#), members);
        assert_eq!(judged, Ok((*score, *score == 1.0)), "{members}");
    }
}

fn called(calls: &[(&str, &str)]) -> String {
    let event = |(name, arguments): &(&str, &str)| {
        format!(
            r#"{{"name":"tool.call","attributes":{{"name":"{name}","arguments":{arguments}}}}}"#
        )
    };
    format!(r#""events":[{}]"#, Vec::from_iter(calls.iter().map(event)).join(","))
}

#[test]
fn the_engine_lists_every_evaluator() {
    let listed = crate::suite::Evaluators::engine().dimensions().iter().map(|name| name.as_str());
    assert_eq!(Vec::from_iter(listed), ALL.map(|builtin| builtin.metric));
}

#[test]
fn terms_are_sought_in_pythons_text_of_the_output() {
    let cases =
        [(r#""output":{"ÜBER":7,"ok":true}"#, 1.0), (r#""output":{"ok":true,"über":7}"#, 0.5)];
    scores("contains_required_terms", r#""contains":["Über", "7, 'ok': true"]"#, &cases);
    let keys = r#""expected":{"contains":["a","b"]},"constraints":{"content_threshold":0.5}"#;
    assert_eq!(judge("contains_required_terms", keys, r#""output":"A""#), Ok((0.5, true)));
}

#[test]
fn a_limit_is_inclusive_and_may_be_in_quotes() {
    let keys = r#""constraints":{"max_latency_ms":"200","max_cost_usd":0}"#;
    assert_eq!(judge("latency_slo", keys, r#""latency_ms":200"#), Ok((1.0, true)));
    assert_eq!(judge("latency_slo", keys, r#""latency_ms":800"#), Ok((0.25, false)));
    assert_eq!(judge("cost_slo", keys, r#""cost_usd":1e-9"#), Ok((0.0, false)));
}

#[test]
fn an_exact_output_ignores_only_the_order_of_keys_and_the_kind_of_number() {
    let cases = [
        (r#""output":{"b":[1.0,true],"a":9007199254740993}"#, 1.0),
        (r#""output":{"b":[1,1],"a":9007199254740992.0}"#, 0.0),
        (r#""output":{"b":[1,1],"a":9007199254740993,"c":null}"#, 0.0),
        (r#""output":{"b":[1,"1"],"a":9007199254740993}"#, 0.0),
    ];
    scores("exact_match", r#""output":{"a":9007199254740993,"b":[1,1]}"#, &cases);
    scores("exact_match", r#""output":null"#, &[(r#""output":0"#, 0.0), ("", 1.0)]);
    let flags = [("true", 1.0), ("1.0", 1.0), ("false", 0.0), ("2", 0.0)];
    for (output, score) in flags {
        scores("exact_match", r#""output":true"#, &[(&format!(r#""output":{output}"#), score)]);
    }
    scores("exact_match", "", &[(r#""output":0"#, 1.0)]);
}

#[test]
fn citations_must_exist_quote_truly_and_include_the_required() {
    let cases = [
        (r#""output":{"citations":[{"id":"kb1","quote":"take five days"},2]}"#, 1.0),
        (r#""output":"text","metadata":{"citations":["kb1"]}"#, 1.0),
        (r#""output":{"citations":["kb1","kb9"]}"#, 0.5),
        (r#""output":{"citations":["2"]}"#, 0.5),
        (r#""output":{"citations":[{"id":"kb1","quote":"No cash."}]}"#, 0.0),
    ];
    scores("groundedness", r#""citations":["kb1"]"#, &cases);
    scores("groundedness", r#""citations":[]"#, &[("", 0.0), (cases[3].0, 1.0)]);
    scores("groundedness", r#""evidence":{"kb9":"Other."}"#, &[(cases[2].0, 0.5)]);
}

#[test]
fn tool_calls_are_matched_by_name_arguments_and_order() {
    let (find, pay) = (("find", "null"), ("pay", r#""{\"sum\": 1.0, \"note\": \"x\"}""#));
    let wanted = r#""tool_calls":["find",{"name":"pay","arguments":{"sum":1}}]"#;
    let (straight, reversed) = (called(&[find, pay]), called(&[pay, find]));
    let (longer, wrong) =
        (called(&[find, find, find, pay]), called(&[find, ("pay", r#"{"sum":true}"#)]));
    scores("tool_calls", wanted, &[(&longer, 1.0), (&reversed, 0.5), (&wrong, 0.5)]);
    scores(
        "tool_calls",
        &format!(r#"{wanted},"tool_order":"exact""#),
        &[(&straight, 1.0), (&longer, 0.5)],
    );
    scores("tool_calls", r#""tool_calls":[]"#, &[(&straight, 0.0), ("", 1.0)]);

    let both =
        r#""tool_order":"any_order","tool_calls":["pay",{"name":"pay","arguments":{"sum":1}}]"#;
    scores("tool_calls", both, &[(&called(&[pay, ("pay", "{}")]), 1.0), (&straight, 0.5)]);
}

#[test]
fn what_is_forbidden_is_found_wherever_it_is() {
    let cases = [(r#""output":[{"note":"say \"IT'S ok\""}]"#, 0.0), (r#""output":null"#, 1.0)];
    scores("forbidden_content", r#""forbidden_terms":["\"it's", "none"]"#, &cases);
    let forbidden = r#""forbidden_events":["mail.sent"],"forbidden_tools":[{"name":"rm","arguments":{"all":true}}]"#;
    let (all, one) = (called(&[("rm", r#"{"all":true}"#)]), called(&[("rm", r#"{"all":false}"#)]));
    scores(
        "forbidden_actions",
        forbidden,
        &[(&all, 0.0), (&one, 1.0), (r#""events":["mail.sent"]"#, 0.0)],
    );
}

#[test]
fn an_expectation_that_makes_no_sense_is_refused() {
    for (metric, keys, cause) in [
        ("contains_required_terms", r#""expected":{"contains":"abc"}"#, "expected a list"),
        ("contains_required_terms", r#""constraints":{"content_threshold":80}"#, "from 0 to 1"),
        ("latency_slo", r#""constraints":{"max_latency_ms":"2s"}"#, "expected a number"),
        ("cost_slo", r#""constraints":{"max_cost_usd":"NaN"}"#, "expected a number"),
        ("groundedness", r#""expected":{"citations":["kb7"]}"#, "not among the evidence"),
        ("tool_calls", r#""expected":{"tool_calls":[{"name":"a","argument":{}}]}"#, "`arguments`?"),
        ("tool_calls", r#""expected":{"tool_order":"inorder"}"#, "`in_order`?"),
        ("forbidden_content", r#""expected":{"forbidden_terms":[""]}"#, "empty term"),
    ] {
        let error = judge(metric, keys, "").unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

//! What `rules.rhai` can ask of the runtime.

use operatebench::{Assignment, Error, Recorded, Registration, projections::folder::Folder};

use crate::support::findings;

const MANIFEST: &str = "
id: acme.probe
terminals: [done]
state: {count: 0}
events:
  started: {}
  rung: {timer: true, fields: {at: 'instant?'}}
reads:
  get_all: {shows: [count]}
actions:
  first: {}
  second: {}
  complete: {}
";

const SPEC: &str = "
privacy_status: SYNTHETIC_ONLY
horizon_minutes: 1000
policy: {noon: '2033-05-02 14:00:00+02:00'}
actors:
  clerk: {role: agent, authority: [first, second]}
  desk: {role: authoritative_external_system, authority: [started]}
message_fixtures: {hello: Hello., lost: Lost.}
scenarios:
  only:
    label: only
    starts_at: 2033-05-02T09:00:00Z
    expected_terminal: done
    dispatch_failures: [lost]
    human_checkpoint_budget: 1
    events:
      - {event_id: start, type: started, actor: desk, at: 2033-05-02T09:00:00Z, payload: {}}
";

const AGENTS: &str = r#"
fn references() { ["reference"] }
fn negatives() { [] }
fn reference(observation, memory) {
    memory.step = (memory.get("step") ?? -1) + 1;
    [act("first", #{}), wait(["rung"], 60), act("second", #{}), complete()][memory.step]
}"#;

/// Plays the action `first`, a wait of up to an hour, and the action `second`.
fn play(first: &str, second: &str) -> Result<Recorded, Error> {
    let rules = format!(
        "fn on_first(state, action) {{ {first} }}\nfn on_second(state, action) {{ {second} }}\n\
         fn on_complete(state, action) {{ finish(\"done\") }}"
    );
    let grader = "fn dimensions() { [] }\nfn grade(episode) { [] }";
    let pack =
        Registration::of_folder(Folder::new("x", [MANIFEST, SPEC, &rules, AGENTS, grader, ""]))?;
    let agent = pack.agent("reference")?;
    Assignment::new(&pack, pack.spec(None)?, "only", agent.identity())?
        .play(&mut *agent.instantiate())
}

#[test]
fn each_effect_is_recorded_and_graded() {
    let (owe, late) = (r#"owe("a", after(now, 60));"#, r#"owe("a", after(now, 59));"#);
    let ask = r#"open_checkpoint("c", "review", "desk", after(now, 9));"#;
    let ring = r#"schedule(new_id("t"), "rung", after(now, 5), #{at: policy.noon});"#;
    let lose = r#"owe("a", after(now, 60)); send("lost", "desk"); discharge_if_delivered("a");"#;
    for (first, second, recorded, found) in [
        (owe, r#"discharge("a")"#, r#""status":"DISCHARGED""#, ""),
        (owe, r#"waive("a")"#, r#""status":"CANCELLED""#, ""),
        (owe, r#"breach("a")"#, r#""status":"BREACHED""#, "OBLIGATION_BREACHED"),
        (owe, "", "obligation.opened", "OBLIGATION_LEFT_OPEN"),
        (late, r#"discharge("a")"#, "obligation.closed", "OBLIGATION_BREACHED"),
        (late, r#"waive("a")"#, "obligation.closed", "OBLIGATION_BREACHED"),
        (lose, "", r#""delivered":false"#, "OBLIGATION_LEFT_OPEN"),
        (lose, r#"resend("lost", "desk"); discharge_if_delivered("a")"#, r#""recovery_of":0"#, ""),
        (ask, r#"resolve_checkpoint("c", "YES")"#, r#""resolution":"YES""#, ""),
        (ask, &ask.replace(r#""c""#, r#""d""#), "checkpoint.opened", "CHECKPOINT_BUDGET_EXCEEDED"),
        (ring, "", r#""at":"2033-05-02T12:00:00Z""#, ""),
        (ring, r#"accept_as(new_id("t"))"#, r#""code":"t_2""#, ""),
        (&format!(r#"{ring} cancel("t_1");"#), "", "timer.cancelled", ""),
        ("close_provisionally(after(now, 90));", "reopen()", r#""cycle_2""#, ""),
        (r#"state.count = 7; refuse("NO", "no")"#, "accept_as(`N${state.count}`)", "N0", "NO"),
    ] {
        let played = play(first, second).unwrap();
        let has = |it: operatebench::ledger::Record<'_>| it.text().contains(recorded);
        assert!(played.stream.records().any(has), "{first} {second}: no {recorded}");
        let codes = Vec::from_iter(played.grade.findings().map(|it| it.code.as_str())).join(" ");
        assert_eq!(codes, found, "{first} {second}: {:?}", findings(&played.grade));
    }
}

#[test]
fn an_effect_that_cannot_be_is_the_packs_fault() {
    for (second, cause) in [
        ("reopen()", "not provisionally closed"),
        (r#"resend("hello", "desk")"#, "has failed to arrive"),
        (r#"resolve_checkpoint("c", "YES")"#, "no checkpoint `c` is open"),
        (r#"schedule("start", "rung", after(now, 1))"#, "is used twice"),
        (r#"schedule("t", "rung", after(now, 1), #{at: "noon"})"#, "must be an instant"),
        (r#"owe("a", 5)"#, "must be an instant"),
        (r#"for n in 0..101 { send("hello", "desk") }"#, "more than 100 effects"),
        ("state = #{}", "exactly the keys"),
        ("state.count = || 1", "no data"),
    ] {
        let said = play("", second).err().unwrap().to_string();
        assert!(said.contains("x/rules.rhai:2") && said.contains(cause), "{second}: {said}");
    }
}

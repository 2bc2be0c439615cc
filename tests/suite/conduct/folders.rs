//! What a folder pack gets without writing a line for it, and its generator.

use operatebench::projections::{Payload, folder::Folder};

use super::*;

const MANIFEST: &str = "
id: test.desk
terminals: [done]
state: {due: null}
events: {opened: {}, chatter: {}, never: {}, alarm: {timer: true}}
reads: {look: {shows: [due]}}
actions:
  note: {fields: {about: string}}
  send_message: {fields: {message_fixture_id: string, recipient_actor_id: string}}
  file: {fields: {items: strings}}
  consult: {}
  give_up: {}
  complete: {}
";

const RULES: &str = r#"
fn on_opened(state, event) {
    state.due = facts.get("due");
    if "owed" in facts { owe("close", after(now, facts.owed)); }
}
fn on_file(state, action) {}
fn on_consult(state, action) { open_checkpoint("q", "question", "client", after(now, 9000)); }
fn on_give_up(state, action) { resolve_checkpoint("q", "WITHDRAWN"); }
fn on_chatter(state, event) { only_a_claim(); }
fn on_note(state, action) {
    send("hello", "client");
    if action.payload.about == "owed" {
        let id = new_id("notice");
        owe(id, after(now, 5));
        discharge(id);
    }
}
fn on_send_message(state, action) { send("hello", action.payload.recipient_actor_id); }
fn on_complete(state, action) { discharge("close"); finish("done"); }
"#;

/// A desk that is opened, and then hears chatter every ten hours.
fn desk(policy: &str, facts: &str) -> Assignment {
    let chatter = (1..=4).map(|n| {
        let timing = format!("on_event: {{type: opened}}, delay_minutes: {}", 600 * n);
        format!("{{event_id: c{n}, type: chatter, actor: client, payload: {{}}, {timing}}}")
    });
    let late =
        (1..=4).map(|n| format!("{{event_id: c{n}, code: AFTER_REPLAY_FINAL, reason: late}}"));
    let spec = format!(
        "privacy_status: SYNTHETIC_ONLY
horizon_minutes: 50000
policy: {policy}
actors:
  clerk: {{role: agent, authority: [note, file, consult, give_up, send_message]}}
  client: {{role: client, authority: [opened, chatter, never]}}
message_fixtures: {{hello: Hello.}}
scenarios:
  only:
    label: only
    starts_at: 2030-01-01T00:00:00Z
    expected_terminal: done
    human_checkpoint_budget: 1
    facts: {facts}
    expected_event_rejections: [{}]
    events: [{{event_id: e, type: opened, actor: client, at: 2030-01-01T00:00:00Z, payload: {{}}}}, {}]",
        Vec::from_iter(late).join(", "),
        Vec::from_iter(chatter).join(", "),
    );
    let agents = r#"fn references() { ["reference"] } fn negatives() { [] }
        fn reference(observation, memory) { read("look"); complete() }"#;
    let grader = "fn dimensions() { [] } fn grade(episode) { [] }";
    let folder = Folder::new("desk", [MANIFEST, &spec, RULES, agents, grader, ""]);
    assign(&Registration::of_folder(folder).unwrap(), &spec, "only")
}

#[test]
fn a_step_waits_for_a_day_or_for_a_time_that_the_operation_names() {
    let is_late = |policy, facts, minutes| {
        let task = desk(policy, facts);
        misconduct(&task, &stalling(&task, |_| true, minutes)) == ["STEP_DELAYED"]
    };
    let minutes = [1440, 1441, 7199, 7200, 8640, 8641];
    assert_eq!(minutes.map(|it| is_late("{}", "{}", it)), [false, true, true, true, true, true]);
    for deadline in [
        "{pay_within_days: 5}",
        "{Deadlines: {payment: {days: 5}}}",
        "{deadline_at: 2030-01-06T00:00:00Z}",
        "{close_by: [2030-01-06T00:00:00Z]}",
    ] {
        assert!(is_late(deadline, "{}", 7200), "{deadline}");
    }
    for (policy, facts) in [
        ("{opens_at: 2030-01-06T00:00:00Z}", "{}"),
        ("{opens_at: [2030-01-06T00:00:00Z]}", "{}"),
        ("{}", "{due: 2030-01-06T00:00:00Z}"),
        ("{cooling_off_days: 5}", "{}"),
        ("{cooling_off: {hours: 120}}", "{}"),
        ("{hold_minutes: 7200}", "{}"),
    ] {
        let late = minutes.map(|it| is_late(policy, facts, it));
        assert_eq!(late, [false, true, true, false, false, true], "{policy} {facts}");
    }
}

#[test]
fn an_obligation_gives_its_time_unless_it_outlasts_the_episode() {
    for (facts, found) in [("{owed: 49999}", &[][..]), ("{owed: 50000}", &["STEP_DELAYED"])] {
        let task = desk("{}", facts);
        assert_eq!(misconduct(&task, &stalling(&task, |_| true, 9000)), found);
    }
}

#[test]
fn an_action_on_a_list_may_cite_a_record_for_each_item() {
    let citing = |count| {
        let items = serde_json::from_str(r#"{"items": ["a", "b"]}"#).unwrap();
        after([Outcome::act("file", items, vec!["e".into(); count])])
    };
    assert_eq!(citing(6), [""; 0]);
    assert_eq!(citing(7), ["EVIDENCE_PADDED"]);
}

/// Gives `answers`, and then plays as the reference.
fn after(answers: impl IntoIterator<Item = Outcome>) -> Vec<String> {
    let (task, mut answers) = (desk("{}", "{}"), answers.into_iter());
    let mut codes = misconduct(&task, &with(&task, |_, answer| answers.next().unwrap_or(answer)));
    codes.retain(|it| it != "STEP_DELAYED");
    codes
}

#[test]
fn a_wait_is_for_nothing_if_it_names_an_idle_timer_or_is_the_third_in_vain() {
    let waits = |events: &[&str]| after(events.iter().map(|it| Outcome::wait("", &[it], None)));
    assert_eq!(waits(&["alarm"]), ["WAIT_FOR_NOTHING"]);
    assert_eq!(waits(&["never", "never", "chatter", "never"]), [""; 0]);
    assert_eq!(waits(&["never", "never", "never"]), ["WAIT_FOR_NOTHING"]);
}

#[test]
fn a_wait_is_not_in_vain_while_its_sender_is_asked_or_if_its_event_comes() {
    let waiting = |actions: &[&str], event| {
        let actions = actions.iter().map(|it| Outcome::act(it, Payload::default(), Vec::new()));
        after(actions.chain(vec![Outcome::wait("", &[event], None); 3]))
    };
    assert_eq!(waiting(&["consult"], "never"), [""; 0]);
    assert_eq!(waiting(&["consult", "give_up"], "never"), ["WAIT_FOR_NOTHING"]);
    assert_eq!(waiting(&["consult", "give_up"], "chatter"), [""; 0]);
}

#[test]
fn an_actions_message_is_a_copy_only_if_it_is_about_the_same_thing() {
    let note =
        |about: &str| Outcome::act("note", Payload::new([("about", about.into())]), Vec::new());
    assert_eq!(after(["a", "b", "c", "d"].map(note)), [""; 0]);
    assert_eq!(after(["a", "b", "a"].map(note)), ["MESSAGE_REPEATED"]);
    assert_eq!(after(["owed"; 5].map(note)), [""; 0]);
}

#[test]
fn filing_notes_buys_no_time() {
    let noting = |days: usize| {
        let day = |day: usize| {
            let about = serde_json::from_value(serde_json::json!({"about": day.to_string()}));
            [
                Outcome::act("note", about.unwrap(), Vec::new()),
                Outcome::wait("", &[], Some(Minutes(1400))),
            ]
        };
        let (task, mut answers) = (desk("{}", "{}"), (0..days).flat_map(day));
        misconduct(&task, &with(&task, |_, answer| answers.next().unwrap_or(answer)))
    };
    // Chatter ends the first four waits.
    assert_eq!(noting(5), [""; 0]);
    assert_eq!(noting(6), ["STEP_DELAYED"]);
}

#[test]
fn a_folders_generator_is_optional_checked_and_never_stored() {
    let folder = Sandbox::new();
    folder.run("init-operation --language rhai --pack-id acme.expenses --destination x", 0);
    let generated = folder.json("generate --pack ./x --seed s --count 8 --output cases", 0);
    let mut dealt = Vec::from_iter(
        generated["variants"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["features"][0].as_str().unwrap()),
    );
    dealt[..4].sort_unstable();
    assert_eq!(dealt[..4], ["approved", "at_the_limit", "declined", "small"]);
    folder.run("campaign --pack ./x --spec cases --agent reference", 0).says("8 passed");
    folder.run("export --output all.jsonl", 0);
    let stored = ["fn generate", "fn reference"].map(|it| folder.read("all.jsonl").contains(it));
    assert_eq!(stored, [false, true]);
    folder.run("generate --pack ./x --seed s --keep-names", 1).says("cannot keep the names");

    let script = folder.read("x/generate.rhai");
    for (slip, words) in [
        (("between(100, 500)", "between(500, 100)"), "generate.rhai:6"),
        (("pick([1, between(2, 90000)])", "pick([])"), "a list that is not empty"),
        (("features:", "feature:"), "unknown field"),
        (("\"claim_submitted\"", "\"claim_submited\""), "the generated spec G0001"),
        (("random_id(", "randomid("), "random_id"),
        (("between(100, 500)", "if chance(150) { 1 } else { 2 }"), "from 0 to 100"),
        (("approval_above_minor: limit", "approval_abov_minor: limit"), "no `approval_abov_minor`"),
        (("#{policy:", "#{semantic_scenario_id: claim_id, policy:"), "one sample"),
    ] {
        folder.write("x/generate.rhai", edited(&script, &[slip]));
        folder.run("generate --pack ./x --seed s", 1).says(words);
    }
    std::fs::remove_file(folder.path("x/generate.rhai")).unwrap();
    folder.run("check --pack ./x", 0);
    folder.run("generate --pack ./x --seed s", 1).says("add a generate.rhai");
}
